package trigger

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// visitWorker is one goroutine's share of the visits.
type visitWorker struct {
	v *visitor

	// Of one evaluation. What is read of every worker after it comes first.
	serial                 uint64
	failed                 []uint32
	kinds                  [Dwell + 1]uint64
	queries, staticQueries int
	largest                int        // number of occupants
	changes                []change   // the events,
	full                   [][]change // and earlier buffers of them

	space  *visitSpace
	found  []uint64 // the present region's new occupants, layer after layer
	near   []uint64 // what is in its exit margin, in one layer
	lists  []list
	passed []zones.Hit
	differ
}

// visitSpace is the bulk of a worker's scratch space. A set of few regions borrows it
// for each evaluation.
type visitSpace struct {
	probes      [3]probe // of the present region and the next two
	hints       [1 << hintBits]uint8
	found, came []uint64 // for a worker that has none
}

var spareSpaces parallel.Spares[visitSpace]

const (
	borrowingMost = 256  // regions
	lentMost      = 4096 // IDs in those lists; a worker keeps longer ones
)

// begin makes the worker ready for a range of the present evaluation.
func (w *visitWorker) begin() {
	w.resetOnce()
	if w.space != nil {
		return
	}
	s := spareSpaces.Get()
	if w.space, w.hints = s, &s.hints; w.found == nil {
		w.found, w.came, s.found, s.came = s.found, s.came, nil, nil
	}
}

// rest ends the worker's part in an evaluation, even if it had none.
func (w *visitWorker) rest() {
	w.resetOnce()
	if len(w.v.table.regions) > borrowingMost || w.space == nil {
		return
	}
	if s := w.space; cap(w.found)+cap(w.came) <= lentMost {
		s.found, s.came, w.found, w.came = w.found, w.came, nil, nil
	}
	spareSpaces.Put(w.space)
	w.space, w.hints = nil, nil
}

// eventsPerBuffer is where a worker starts another buffer. Growing one for a
// crowd's events would take several times their memory.
const eventsPerBuffer = 1 << 20

// list is one layer's part of visitWorker.found.
type list struct {
	layer zones.LayerID
	end   int
	same  bool // the layer was not queried, and the region keeps its list
}

// resetOnce drops what is left of an earlier evaluation.
func (w *visitWorker) resetOnce() {
	if w.serial == w.v.serial {
		return
	}
	if w.serial == 1 { // all who were inside entered at the first, which says nothing of the usual need
		w.changes = nil
	}
	if need := w.largest + len(w.changes) + 1024; eval.Oversized(cap(w.found)+cap(w.near)+cap(w.went)+cap(w.passed), need) {
		w.found, w.near, w.passed, w.came, w.went, w.table = nil, nil, nil, nil, nil, nil
	}
	w.changes, w.full, w.failed = eval.Reuse(w.changes, len(w.changes)+1024), nil, nil
	w.serial, w.kinds, w.queries, w.staticQueries, w.largest = w.v.serial, [Dwell + 1]uint64{}, 0, 0, 0
}

// visit evaluates one region. Everything that can call a user's shape comes
// before the region is changed, so a failure there loses no event.
func (w *visitWorker) visit(slot uint32, p *probe) {
	v, t := w.v, w.v.table
	if len(w.changes) > eventsPerBuffer {
		w.full, w.changes = append(w.full, w.changes), make([]change, 0, eventsPerBuffer*5/4)
	}
	r, first := t.regions[slot], len(w.changes)
	w.found, w.lists = w.found[:0], w.lists[:0]
	if w.passed = w.passed[:0]; r.def.Swept && r.live {
		w.passed = v.sweeper.passes.of(slot).appendEntries(w.passed, r)
	}
	queried := !r.live || t.stale.has(slot)
	if queried {
		w.query(r, p)
	} else {
		w.retest(slot, r)
	}

	enters := 0
	for i := first; i < len(w.changes); i++ { // copying an event that was just written would stall
		enters += bit(w.changes[i].kind == Enter)
	}
	r.enters, r.leaves = int32(enters), int32(len(w.changes)-first-enters)
	if queried {
		r.keep(w)
		w.largest = max(w.largest, len(w.found)+len(w.near))
	} else {
		r.amend(w.changes[first:])
	}
	if r.enters != r.leaves {
		r.occupancy.Add(r.enters - r.leaves)
	}
	if r.def.Dwell > 0 || r.def.Swept || t.mustVisit.sharedHas(slot) {
		w.addDwellsAndPasses(slot, first)
	}
	if t.explains {
		w.explain(r, w.changes[first:])
	}
	w.kinds[Enter] += uint64(r.enters)
	w.kinds[Leave] += uint64(r.leaves)
	r.out = span{w, int32(len(w.full)), int32(first), int32(len(w.changes) - first)}
	r.serial, r.last, r.edited, r.redefined, r.fresh = v.serial, v.tick, false, false, false
}

// addDwellsAndPasses completes a region's events, which start at first.
func (w *visitWorker) addDwellsAndPasses(slot uint32, first int) {
	r, plain := w.v.table.regions[slot], len(w.changes)
	if r.def.Dwell > 0 && r.live {
		r.dwell(w, w.changes[first:], w.v.tick)
	}
	w.addPasses(r, w.changes[first:plain])
	if len(w.changes) > plain {
		slices.SortFunc(w.changes[first:], func(a, b change) int {
			return cmp.Or(a.hit().Compare(b.hit()), cmp.Compare(a.kind, b.kind))
		})
	}
	w.v.table.mustVisit.sharedSet(slot, r.waiting.len() > 0)
}

// query finds a region's occupants and appends its Enters and Leaves, in order.
func (w *visitWorker) query(r *region, p *probe) {
	var had zones.LayerSet
	for i := range 1 + len(r.more) {
		if set := r.set(i); len(set.ids) > 0 {
			had |= 1 << set.layer
		}
	}
	for rest := p.watched | had; rest != 0; rest &= rest - 1 {
		layer := lowest(rest)
		old, first := r.occupantsIn(layer), len(w.found)
		var view *store.View
		if p.watched>>layer&1 != 0 {
			if p.changed>>layer&1 == 0 {
				w.lists = append(w.lists, list{layer, first, true})
				continue
			}
			view = &w.v.hub.Cut.Now.Layers[layer].View
			w.queries++
			w.staticQueries += int(w.v.watcher.static >> layer & 1)
			if layer != lowest(p.changed) {
				p.Start(view)
			}
			w.found, w.near = p.AppendIDs(w.found, w.near[:0])
			if f := r.def.Follow; f != nil && r.def.skips(zones.Hit{ID: f.ID, Layer: layer}) {
				w.found = w.found[:first+len(slices.DeleteFunc(w.found[first:], func(id uint64) bool { return id == f.ID }))]
			}
		}
		w.compare(old, w.found[first:])
		if view != nil && r.def.ExitMargin > 0 {
			w.keepInMargin(r, layer)
		}
		w.emit(layer)
		if view != nil {
			w.lists = append(w.lists, list{layer, len(w.found), false})
		}
	}
}

// keepInMargin keeps the leavers that are still within the exit margin.
func (w *visitWorker) keepInMargin(r *region, layer zones.LayerID) {
	sorted := len(w.went) > 64
	if sorted {
		slices.Sort(w.near)
	}
	w.went = slices.DeleteFunc(w.went, func(id uint64) (stays bool) {
		if sorted {
			_, stays = slices.BinarySearch(w.near, id)
		} else {
			stays = slices.Contains(w.near, id)
		}
		stays = stays && !r.def.skips(zones.Hit{ID: id, Layer: layer})
		if stays {
			w.found = append(w.found, id)
		}
		return stays
	})
}

// Up to fewChanges, comparing each ID with every other costs less than a sort's
// mispredicted branches.
const fewChanges = 20

// emit turns came and went into events, in the order of their IDs.
func (w *visitWorker) emit(layer zones.LayerID) {
	came, went := w.came, w.went
	if n := len(came) + len(went); n <= fewChanges {
		first, ids := len(w.changes), append(came, went...) //nolint:gocritic // came's spare room is the scratch space
		w.came, w.changes = ids[:0], slices.Grow(w.changes, n)[:first+n]
		for i, id := range ids {
			rank := first
			for _, other := range ids {
				rank += bit(other < id)
			}
			w.changes[rank] = change{id, layer, Enter + Kind(bit(i >= len(came))), 0}
		}
		return
	}
	slices.Sort(came)
	slices.Sort(went)
	for len(came)+len(went) > 0 {
		if len(went) == 0 || len(came) > 0 && came[0] < went[0] {
			w.changes, came = append(w.changes, change{came[0], layer, Enter, 0}), came[1:]
		} else {
			w.changes, went = append(w.changes, change{went[0], layer, Leave, 0}), went[1:]
		}
	}
}
