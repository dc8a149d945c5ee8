package trigger

import (
	"cmp"
	"math"
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// pairTally is how many pairs a worker finds between two looks at the limit.
const pairTally = 4096

// pairSearch is the state of one search: a layer against itself or another.
type pairSearch struct {
	workers  []*pairWorker
	searches int
	limit    int
	tallied  atomic.Int64 // pairs found by all workers, short by up to pairTally each

	sides [2]pairSide
	join  query.Join
	// mirrored says that an entry of each side's layer may also play the other
	// side's part, so that a pair could be found twice.
	mirrored bool
	claimed  atomic.Int64 // groups of the first side's entries that workers have taken
}

type pairSide struct {
	layer   zones.LayerID
	view    *store.View
	filter  store.Filter
	volumes *Volumes // nil unless they count by their oriented boxes
}

type pairWorker struct {
	ps           *Pairs
	found        [pairBuckets][]pairKey
	count        int
	outer, inner query.Scan
	pairRefiner
}

func pairLayers(f *zones.Filter) zones.LayerSet { return cmp.Or(f.Layers, ^zones.LayerSet(0)) }

// search leaves with the workers the pairs that have a member in a changed
// layer, and returns their number. It gives up soon after passing the limit.
func (ps *Pairs) search(o *PairOptions, before int) (found int) {
	ps.tallied.Store(0)
	for _, w := range ps.workers {
		if w != nil {
			w.count = 0
			for i := range w.found {
				w.found[i] = pairEmptied(w.found[i], before/pairBuckets)
			}
		}
	}
	other := cmp.Or(o.Against, &o.Filter)
	first, second, layers := pairLayers(&o.Filter), pairLayers(other), ps.hub.Cut.Now.Layers
	for a := range layers {
		for b := range layers {
			if first>>a&(second>>b)&1 == 0 || ps.changed&(1<<a|1<<b) == 0 || layers[a].View.Len() == 0 || layers[b].View.Len() == 0 {
				continue
			}
			ps.sides = [2]pairSide{ps.side(o, a, &o.Filter), ps.side(o, b, other)}
			ps.mirrored = first>>b&(second>>a)&1 != 0
			ps.searchSides()
		}
	}
	ps.sides, ps.join = [2]pairSide{}, query.Join{} // they would keep old versions alive
	for _, w := range ps.workers {
		if w != nil {
			found += w.count
			w.outer, w.inner = query.Scan{}, query.Scan{}
			clear(w.bodies)
		}
	}
	return found
}

func (ps *Pairs) side(o *PairOptions, layer int, f *zones.Filter) pairSide {
	s := pairSide{layer: zones.LayerID(layer), view: &ps.hub.Cut.Now.Layers[layer].View}
	s.filter = store.Filter{Any: f.Any, All: f.All, None: f.None, SkipDisabled: true}
	for _, vs := range o.Oriented {
		if vs.Layer() == s.layer {
			s.volumes = vs
		}
	}
	return s
}

// searchSides joins two trees page by page if one filter serves both, and
// otherwise queries the second with each entry that the first filter admits.
func (ps *Pairs) searchSides() {
	a, b := &ps.sides[0], &ps.sides[1]
	small := a.view.Len()+b.view.Len() < pairParallel
	switch {
	case a.filter != b.filter:
		ps.claimed.Store(0)
		if small {
			ps.probeSome(0, 1, 0)
		} else {
			ps.runner.Run(len(ps.workers), 1, ps.probeRange)
		}
	case ps.mirrored && a.layer > b.layer:
		return
	default:
		ps.join = query.Join{A: *a.view, B: *b.view, Self: a.layer == b.layer, Filter: a.filter}
		if small {
			ps.joinSome(0, ps.join.Parts(), 0)
		} else {
			ps.runner.Run(ps.join.Parts(), 1, ps.joinRange)
		}
	}
	ps.searches++
}

func (ps *Pairs) worker(i int) *pairWorker {
	if ps.workers[i] == nil {
		ps.workers[i] = &pairWorker{ps: ps}
	}
	return ps.workers[i]
}

func (ps *Pairs) overflowed() bool { return ps.tallied.Load() > int64(ps.limit) }

func (ps *Pairs) joinSome(lo, hi, worker int) {
	w := ps.worker(worker)
	for part := lo; part < hi && !ps.overflowed(); part++ {
		ps.join.Each(part, w.add)
	}
	w.settle()
}

// probeSome walks all the groups of the first side, which come in the same
// order for every worker, and takes those that no other has.
func (ps *Pairs) probeSome(_, _, worker int) {
	w, side := ps.worker(worker), &ps.sides[0]
	defer w.settle()
	far := geom.Vec{X: math.Inf(1), Y: math.Inf(1), Z: math.Inf(1)}
	w.outer.SetBox(geom.Box{Min: far.Scale(-1), Max: far}, side.filter)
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
	w.doubtful = append(w.doubtful, [2]uint64{a, b})
	return len(w.doubtful) < pairBatch || w.settle()
}

// keep records a pair, and reports whether to go on.
func (w *pairWorker) keep(a, b uint64) bool {
	ps := w.ps
	k := pairOf(zones.Hit{ID: a, Layer: ps.sides[0].layer}, zones.Hit{ID: b, Layer: ps.sides[1].layer})
	found := &w.found[ps.current.bucketOf(k)]
	*found = append(*found, k)
	w.count++
	return w.count%pairTally != 0 || ps.tallied.Add(pairTally) <= int64(ps.limit)
}
