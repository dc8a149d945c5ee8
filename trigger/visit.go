package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// worker is one goroutine's share of an evaluation.
type worker struct {
	id      int32
	changes []change // the events, until the next evaluation
	passes  []pass
	kinds   [Dwell + 1]uint64

	queries, staticQueries int

	probes  [3]probe // of the present region and the next two
	scan    query.Scan
	change  query.Change
	near    []uint32 // the regions around that change
	found   []uint64 // the present region's new occupants, layer after layer
	lists   []list
	holding bitset // see held
	differ
}

// list is one layer's part of worker.found.
type list struct {
	layer zones.LayerID
	end   int
	same  bool // the layer was not queried, and the region keeps its list
}

func (rs *Regions) worker(id int) *worker {
	if rs.workers[id] == nil {
		rs.workers[id] = &worker{id: int32(id)}
	}
	return rs.workers[id]
}

func (w *worker) reset() {
	const kept = 1 << 14
	if cap(w.changes) > kept && len(w.changes) < cap(w.changes)/4 { // a burst has passed
		w.changes = make([]change, 0, cap(w.changes)/2)
	}
	w.probes = [len(w.probes)]probe{} // they would keep old versions alive
	w.changes, w.kinds, w.queries, w.staticQueries = w.changes[:0], [Dwell + 1]uint64{}, 0, 0
}

// visit evaluates one region. Everything that can call a user's shape comes
// before the region is changed, so a panic there loses no event.
func (rs *Regions) visit(w *worker, slot uint32, p *probe) {
	r, first := &rs.regions[slot], len(w.changes)
	w.found, w.lists = w.found[:0], w.lists[:0]
	queried := !r.live || rs.stale.has(slot)
	if queried {
		rs.query(w, r, p)
	}

	enters := 0
	for i := first; i < len(w.changes); i++ { // copying an event that was just written would stall
		enters += bit(w.changes[i].kind == Enter)
	}
	r.enters, r.leaves = int32(enters), int32(len(w.changes)-first-enters)
	if queried {
		r.keep(w)
	}
	if r.def.Dwell > 0 || r.def.Swept || rs.restless.sharedHas(slot) {
		rs.extras(w, slot, first)
	}
	w.kinds[Enter] += uint64(r.enters)
	w.kinds[Leave] += uint64(r.leaves)
	r.out = span{w.id, int32(first), int32(len(w.changes) - first)}
	r.serial, r.last, r.edited, r.fresh = rs.serial, rs.tick, false, false
}

// query finds a region's occupants and appends its Enters and Leaves, in order.
func (rs *Regions) query(w *worker, r *region, p *probe) {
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
			view = &rs.hub.Cut.Now.Layers[layer].View
			w.queries++
			w.staticQueries += int(rs.static >> layer & 1)
			if layer != lowest(p.changed) {
				p.Start(view)
			}
			w.found = p.AppendIDs(w.found)
			if f := r.def.Follow; f != nil && r.def.skips(zones.Hit{ID: f.ID, Layer: layer}) {
				w.found = w.found[:first+len(slices.DeleteFunc(w.found[first:], func(id uint64) bool { return id == f.ID }))]
			}
		}
		w.compare(old, w.found[first:])
		if view != nil && r.def.ExitMargin > 0 {
			w.holdBack(r, view, layer)
		}
		w.emit(layer)
		if view != nil {
			w.lists = append(w.lists, list{layer, len(w.found), false})
		}
	}
}

// holdBack keeps the leavers that are still within the exit margin.
func (w *worker) holdBack(r *region, view *store.View, layer zones.LayerID) {
	w.went = slices.DeleteFunc(w.went, func(id uint64) bool {
		e, present := view.Get(id)
		stays := !r.def.skips(zones.Hit{ID: id, Layer: layer}) && r.standing(&e, present) != outside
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
func (w *worker) emit(layer zones.LayerID) {
	came, went := w.came, w.went
	if n := len(came) + len(went); n <= fewChanges {
		first, ids := len(w.changes), append(came, went...) //nolint:gocritic // came's spare room is the scratch space
		w.came, w.changes = ids[:0], slices.Grow(w.changes, n)[:first+n]
		for i, id := range ids {
			rank := first
			for _, other := range ids {
				rank += bit(other < id)
			}
			w.changes[rank] = change{id, layer, Enter + Kind(bit(i >= len(came)))}
		}
		return
	}
	slices.Sort(came)
	slices.Sort(went)
	for len(came)+len(went) > 0 {
		if len(went) == 0 || len(came) > 0 && came[0] < went[0] {
			w.changes, came = append(w.changes, change{came[0], layer, Enter}), came[1:]
		} else {
			w.changes, went = append(w.changes, change{went[0], layer, Leave}), went[1:]
		}
	}
}

func (r *region) occupantsIn(layer zones.LayerID) []uint64 {
	for i := range 1 + len(r.more) {
		if set := r.set(i); set.layer == layer {
			return set.ids
		}
	}
	return nil
}

// keep makes what the worker found the region's occupants.
func (r *region) keep(w *worker) {
	if !r.listsMatch(w.lists) {
		sets := make([]occupants, max(1, len(w.lists)))
		for i, l := range w.lists {
			sets[i] = occupants{r.occupantsIn(l.layer), l.layer}
		}
		if r.first, r.more = sets[0], nil; len(sets) > 1 {
			r.more = sets[1:]
		}
	}
	first := 0
	for i, l := range w.lists {
		if set, n := r.set(i), l.end-first; !l.same {
			// Room for the usual swing of a count, which grows with its root.
			room := n + n/4 + 24
			if n > cap(set.ids) || cap(set.ids) > 4*room {
				set.ids = make([]uint64, 0, room)
			}
			set.ids = append(set.ids[:0], w.found[first:l.end]...)
		}
		first = l.end
	}
	if r.enters != r.leaves {
		r.occupancy.Add(r.enters - r.leaves)
	}
}

func (r *region) listsMatch(lists []list) bool {
	if len(lists) == 0 {
		return r.first.ids == nil && r.more == nil
	}
	if len(lists) != 1+len(r.more) {
		return false
	}
	for i, l := range lists {
		if r.set(i).layer != l.layer {
			return false
		}
	}
	return true
}
