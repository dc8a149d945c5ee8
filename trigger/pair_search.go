package trigger

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// pairTally is how many pairs a worker finds between two looks at the limit.
const pairTally = 4096

// pairSearcher finds the pairs that have a member in a layer that changed, and
// leaves them with its workers.
type pairSearcher struct {
	hub       *cut.Hub
	pool      eval.Pool[pairWorker]
	confirmer pairConfirmer

	// What the current pairs were found in. With no options, nothing is known.
	foundWith *PairOptions
	foundAt   uint64 // the cut
	states    []store.StateID

	// The evaluation in progress.
	changed  zones.LayerSet // pairs with no member in one of these carry over
	since    uint64         // the cut that those were found in, if the options are the same
	known    bool
	halo     bool // the index has one
	sparse   bool // only the movers' pairs are looked for
	movers   int  // about how many there are
	old      pairSet
	searches int
	limit    int
	tallied  atomic.Int64 // pairs found by all workers, short by up to pairTally each

	// The search in progress: a layer against itself or another.
	sides [2]pairSide
	join  query.Join
	// mirrored says that an entry of each side's layer may also play the other
	// side's part, so that a pair could be found twice.
	mirrored bool
	claimed  atomic.Int64   // groups of the first side's entries that workers have taken
	changes  cut.Changes    // of one side,
	synced   []syncedVolume // and of its volumes;
	moving   int            // that side is this
}

type pairSide struct {
	layer   zones.LayerID
	view    *store.View
	filter  store.Filter
	volumes *Volumes // nil unless they count by their true shapes
}

type pairWorker struct {
	ps           *pairSearcher
	found        []pairKey
	change       query.Change
	outer, inner query.Scan
	ids          []uint64 // around one mover
	movers       *[3]mover
	admitted     int // of them, in the present range
	pairRefiner
}

func (ps *pairSearcher) init(hub *cut.Hub) {
	ps.hub = hub
	ps.pool.Init(hub, "trigger.pairs", func(w *pairWorker) { w.ps = ps })
}

// noteChanges works out which layers differ from those that the current pairs
// were found in, and reports whether that can matter.
func (ps *pairSearcher) noteChanges(o *PairOptions) bool {
	c := &ps.hub.Cut
	ps.changed, ps.states = 0, withLen(ps.states, len(c.Now.Layers))
	for i := range c.Now.Layers {
		if i == len(ps.states) {
			ps.states = append(ps.states, store.StateID{})
		}
		if state := c.Now.Layers[i].View.StateID(); state != ps.states[i] {
			ps.states[i] = state
			ps.changed |= 1 << i
		}
	}
	for _, vs := range o.Oriented {
		if vs.shown > ps.foundAt { // a volume can turn and keep its detection box
			ps.changed |= zones.Only(vs.Layer())
		}
	}
	if ps.known = o == ps.foundWith && o.Test == nil; !ps.known || ps.changed == 1<<len(c.Now.Layers)-1 {
		ps.changed = ^zones.LayerSet(0)
	}
	ps.since, ps.foundAt = ps.foundAt, c.Seq
	return ps.changed&(eval.Layers(o.Filter)|eval.Layers(*cmp.Or(o.Against, &o.Filter))) != 0
}

// search returns how many it found, and whether it looked around the movers only. It
// gives up soon after passing the limit.
func (ps *pairSearcher) search(o *PairOptions, old pairSet, limit int) (found int, sparse bool) {
	ps.old, ps.limit, ps.sparse = old, limit, ps.known && ps.fewMoved(o)
	if found = ps.searchLayers(o); ps.sparse && found > limit { // it finds some pairs twice
		ps.sparse, ps.searches = false, 0
		found = ps.searchLayers(o)
	}
	ps.old = pairSet{}
	return found, ps.sparse
}

func (ps *pairSearcher) searchLayers(o *PairOptions) (found int) {
	ps.tallied.Store(0)
	ps.halo = ps.hub.Copies.Load() != 0
	for w := range ps.pool.All {
		w.found, w.admitted = w.found[:0], 0
	}
	other := cmp.Or(o.Against, &o.Filter)
	first, second, layers := eval.Layers(o.Filter), eval.Layers(*other), ps.hub.Cut.Now.Layers
	for a := range layers {
		for b := range layers {
			if first>>a&(second>>b)&1 == 0 || ps.changed&(1<<a|1<<b) == 0 {
				continue
			}
			ps.sides = [2]pairSide{ps.side(o, a, &o.Filter), ps.side(o, b, other)}
			ps.mirrored = first>>b&(second>>a)&1 != 0
			ps.searchSides()
		}
	}
	ps.sides, ps.join, ps.changes, ps.synced = [2]pairSide{}, query.Join{}, cut.Changes{}, nil // they would keep old versions alive
	for w := range ps.pool.All {
		found, w.outer, w.inner = found+len(w.found), query.Scan{}, query.Scan{}
		if w.movers != nil {
			clear(w.movers[:])
		}
		clear(w.bodies)
	}
	return found
}

func (ps *pairSearcher) side(o *PairOptions, layer int, f *zones.Filter) pairSide {
	s := pairSide{layer: zones.LayerID(layer), view: &ps.hub.Cut.Now.Layers[layer].View, filter: eval.Filter(f)}
	for _, vs := range o.Oriented {
		if vs.Layer() == s.layer {
			s.volumes = vs
		}
	}
	return s
}

// searchSides joins two trees page by page if one filter serves both, and
// otherwise queries the second with each entry that the first filter admits.
func (ps *pairSearcher) searchSides() {
	a, b := &ps.sides[0], &ps.sides[1]
	work := a.view.Len() + b.view.Len()
	switch {
	case a.filter == b.filter && ps.mirrored && a.layer > b.layer:
		return
	case ps.sparse:
		ps.searchAroundMovers()
	case a.view.Len() == 0 || b.view.Len() == 0:
		return
	case a.filter != b.filter:
		ps.claimed.Store(0)
		ps.pool.Run(ps.pool.Workers(), grainFor(ps.pool.Workers(), work), (*pairWorker).probeAll)
	default:
		ps.join = query.Join{A: *a.view, B: *b.view, Self: a.layer == b.layer, Filter: a.filter}
		ps.pool.Run(ps.join.Parts(), grainFor(ps.join.Parts(), work), (*pairWorker).joinRange)
	}
	ps.searches++
}

func (ps *pairSearcher) overflowed() bool { return ps.tallied.Load() > int64(ps.limit) }

func (w *pairWorker) joinRange(lo, hi int) {
	for part := lo; part < hi && !w.ps.overflowed(); part++ {
		w.ps.join.Each(part, w.add)
	}
	w.refine()
}

// probeAll walks all the groups of the first side, which come in the same
// order for every worker, and takes those that no other has.
func (w *pairWorker) probeAll(_, _ int) {
	ps, side := w.ps, &w.ps.sides[0]
	defer w.refine()
	w.outer.SetBox(everywhere(), side.filter)
	w.outer.Start(side.view)
	mine := ps.claimed.Add(1)
	for group := int64(1); w.outer.Next(); group++ {
		if group < mine {
			continue
		}
		w.outer.Prefetch()
		for lane := range store.Lanes(&w.outer.Lanes) {
			if r := w.outer.Record(lane); ps.overflowed() || !w.probe(&r) {
				return
			}
		}
		mine = ps.claimed.Add(1)
	}
}

// probe pairs an entry of the first side with those of the second.
func (w *pairWorker) probe(r *write.Record) bool {
	a, b, s := &w.ps.sides[0], &w.ps.sides[1], &w.inner
	self, both := zones.Hit{ID: r.ID, Layer: a.layer}, w.ps.mirrored && b.filter.Admits(r)
	s.SetBox(r.Box, b.filter)
	for s.Start(b.view); s.Next(); {
		for lane := range store.Lanes(&s.Lanes) {
			// Where each member finds the other the lower one reports, which also
			// keeps an entry from pairing with itself.
			if both && self.Compare(zones.Hit{ID: s.IDs[lane], Layer: b.layer}) >= 0 {
				if other := s.Record(lane); a.filter.Admits(&other) {
					continue
				}
			}
			if !w.add(r.ID, s.IDs[lane]) {
				return false
			}
		}
	}
	return true
}

// add takes an ID of each side whose boxes overlap, and reports whether to go on.
func (w *pairWorker) add(a, b uint64) bool {
	if sides := &w.ps.sides; sides[0].volumes == nil && sides[1].volumes == nil {
		return w.keep(a, b)
	}
	w.candidates = append(w.candidates, [2]uint64{a, b})
	return len(w.candidates) < pairBatch || w.refine()
}

// keep records a pair, and reports whether to go on.
func (w *pairWorker) keep(a, b uint64) bool {
	ps := w.ps
	k := pairOf(zones.Hit{ID: a, Layer: ps.sides[0].layer}, zones.Hit{ID: b, Layer: ps.sides[1].layer})
	if ps.halo && ledByCopy(ps.hub, k) {
		return true
	}
	if ps.sparse && !ps.old.has(k) {
		k.Tag = uint32(Enter)
	}
	return w.list(k)
}

func (w *pairWorker) list(k pairKey) bool {
	if len(w.found) == cap(w.found) { // append's small steps would leave four times the size as garbage
		w.found = slices.Grow(w.found, len(w.found)+64)
	}
	w.found = w.found[:len(w.found)+1]
	to := &w.found[len(w.found)-1] // field by field, since copying a key that was just made would stall
	to.ID, to.Other, to.Layer, to.OtherLayer, to.Tag = k.ID, k.Other, k.Layer, k.OtherLayer, k.Tag
	return len(w.found)%pairTally != 0 || w.ps.tallied.Add(pairTally) <= int64(w.ps.limit)
}
