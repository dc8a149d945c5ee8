package fov

import (
	"cmp"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
)

type rank struct {
	distance float64
	index    int
}

func (w *worker) byDistance(found []Seen, eye geom.Vec) []rank {
	w.ranks = w.ranks[:0]
	for i := range found {
		w.ranks = append(w.ranks, rank{query.Distance(found[i].Box, eye, eye), i})
	}
	slices.SortFunc(w.ranks, func(a, b rank) int {
		if a.distance != b.distance {
			return cmp.Compare(a.distance, b.distance)
		}
		s, t := &found[a.index], &found[b.index]
		return cmp.Or(cmp.Compare(s.ID, t.ID), cmp.Compare(s.Layer, t.Layer))
	})
	return w.ranks
}

// seeNearest is see for a shape that holds far more than l keeps. It looks ever farther
// from the eye, one band of distances at a time, until it has enough.
func (w *worker) seeNearest(h *hits, l *sight, o *observer) {
	extent, step := w.survey(l)
	start, size := extent.Distance(l.eye), extent.Size()
	w.found = w.found[:0]
	for round, room, done := 0, l.nearest, -1.0; room > 0 && !math.IsInf(done, 1); round, step = round+1, 2*step {
		if round == 8 || round > 0 && step == 0 { // no sooner, as one outlier makes the extent huge
			step = max(step, max(size.X, size.Y, size.Z)/(1<<20))
		}
		reach, first := start+step, len(w.found)
		w.scan.Set(&l.shape, l.margin, eval.Filter(&l.filter))
		// A distance is rounded, so the box is a little larger.
		if around := geom.Point(l.eye).Grow(reach*(1+1e-9) + 1e-300); reach > done && !around.Contains(extent) {
			w.scan.Clip(around)
		} else {
			reach = math.Inf(1)
		}
		w.collect(h, l, math.MaxInt)
		w.appendHits(h, l)
		band := slices.DeleteFunc(w.found[first:], func(s Seen) bool {
			d := query.Distance(s.Box, l.eye, l.eye)
			return d <= done || d > reach
		})
		w.found, done = w.found[:first+len(band)], reach
		w.resolveMargin(l, o, first)
		room = w.choose(l, l.test, first, room)
		w.mergeFrom(first)
	}
}

// survey returns a box that every entry in l's reach touches, and a distance from the
// eye within which there are a few more entries than l keeps.
func (w *worker) survey(l *sight) (extent geom.Box, distance float64) {
	best := query.BestRanked(w.nearest[:0], l.nearest+l.nearest/4+2)
	var search query.Nearest
	search.SetBox(geom.Point(l.eye), best.K, math.Inf(1))
	world := eval.Bounds(w.candidate.world, l.filter.Layers)
	for layer, view := range layers(w.candidate.world, l.filter) {
		search.Filter, search.Layer = eval.Filter(&l.filter), uint32(layer)
		search.Run(view, best.Keep)
	}
	w.nearest = best.Sorted()
	lo, hi := world.Min, world.Max
	clamp := func(v geom.Vec) geom.Vec {
		return geom.Vec{X: min(max(v.X, lo.X), hi.X), Y: min(max(v.Y, lo.Y), hi.Y), Z: min(max(v.Z, lo.Z), hi.Z)}
	}
	bounds := l.shape.Bounds().Grow(l.margin)
	return geom.Box{Min: clamp(bounds.Min), Max: clamp(bounds.Max)}, w.nearest[len(w.nearest)-1].Distance
}

// mergeFrom puts w.found in order, given that it is before first and from there on. Of
// equal entries the earlier stays in front.
func (w *worker) mergeFrom(first int) {
	w.spare = append(w.spare[:0], w.found[first:]...)
	for later, to := w.spare, len(w.found)-1; len(later) > 0; to-- {
		if last := &later[len(later)-1]; first > 0 && precedes(last, &w.found[first-1]) {
			first--
			w.found[to] = w.found[first]
		} else {
			w.found[to], later = *last, later[:len(later)-1]
		}
	}
}
