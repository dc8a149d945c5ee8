package peer

import (
	"slices"

	"github.com/tidwall/rtree"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Fences indexes the regions instead of the entities, and probes them with each
// mover's old and new box. It keeps no occupants and answers no queries.
type Fences struct {
	workerList
	scene *scene.Scene
	index rtree.RTreeG[int32]
	last  []geom.Box // by slot
}

// NewFences starts from the scene as it is now: those inside give no Enter.
func NewFences(s *scene.Scene, workers int) *Fences {
	f := &Fences{workerList: make(workerList, workers), scene: s, last: slices.Clone(s.Boxes)}
	for r := range s.Regions {
		lo, hi := s.Ground(&s.Regions[r].Bounds)
		f.index.Insert(lo, hi, int32(r))
	}
	return f
}

// Tick finds the events that the changes cause.
func (f *Fences) Tick(c *scene.Changes) {
	f.reset()
	f.each(&c.Moved, func(own *scratch, i int, from, to *geom.Box) {
		// A short move needs one search, around both ends.
		lo, hi := f.scene.Ground(from)
		l, h := f.scene.Ground(to)
		lo, hi = [2]float64{min(lo[0], l[0]), min(lo[1], l[1])}, [2]float64{max(hi[0], h[0]), max(hi[1], h[1])}
		f.index.Search(lo, hi, func(_, _ [2]float64, r int32) bool {
			region := &f.scene.Regions[r]
			if inside := region.Overlaps(to); inside != region.Overlaps(from) {
				own.events = append(own.events, Event{c.Moved.IDs[i], r, inside})
			}
			return true
		})
	})
	f.each(&c.Teleported, func(own *scratch, i int, from, to *geom.Box) {
		f.report(own, Event{ID: c.Teleported.IDs[i]}, from, to)
		f.report(own, Event{ID: c.Teleported.IDs[i], Enter: true}, to, from)
	})
	f.each(&c.Added, func(own *scratch, i int, from, to *geom.Box) {
		f.report(own, Event{ID: c.Removed[i]}, from, nil)
		f.report(own, Event{ID: c.Added.IDs[i], Enter: true}, to, nil)
	})
}

func (f *Fences) each(w *scene.Writes, visit func(own *scratch, i int, from, to *geom.Box)) {
	goloop.For(len(f.workerList), len(w.Slots), 64, func(worker, lo, hi int) {
		for i := lo; i < hi; i++ {
			last := &f.last[w.Slots[i]]
			visit(&f.workerList[worker], i, last, &w.Boxes[i])
			*last = w.Boxes[i]
		}
	})
}

// report gives e for each region that holds in, but not notIn if there is one.
func (f *Fences) report(own *scratch, e Event, in, notIn *geom.Box) {
	lo, hi := f.scene.Ground(in)
	f.index.Search(lo, hi, func(_, _ [2]float64, r int32) bool {
		if region := &f.scene.Regions[r]; region.Overlaps(in) && (notIn == nil || !region.Overlaps(notIn)) {
			e.Region = r
			own.events = append(own.events, e)
		}
		return true
	})
}
