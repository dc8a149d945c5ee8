package fov

import (
	"cmp"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// These are in metres, and only steer the search.
const halfRoundTheEarth, oneDegree = 20e6, 111e3

type rank struct {
	distance float64
	index    int
}

// distance returns how far a box is from the eye: in metres along the ground if the shape is geographic.
func (l *sight) distance(b *geom.Box) float64 {
	if !l.shape.IsGeo() {
		return query.Distance(*b, l.eye, l.eye)
	}
	return geom.Box{Min: l.onMap(b.Min), Max: l.onMap(b.Max)}.GeoDistance(l.onMap(l.eye))
}

// onMap returns the longitude and latitude of a position.
func (l *sight) onMap(p geom.Vec) geom.Vec {
	if l.shape.Plane() == geom.XZ {
		return geom.Vec{X: p.X, Y: p.Z}
	}
	return p
}

func (w *worker) byDistance(found []Seen, l *sight) []rank {
	w.ranks = w.ranks[:0]
	for i := range found {
		w.ranks = append(w.ranks, rank{l.distance(&found[i].Box), i})
	}
	order := func(a, b rank) int {
		if a.distance != b.distance {
			return cmp.Compare(a.distance, b.distance)
		}
		s, t := &found[a.index], &found[b.index]
		return cmp.Or(cmp.Compare(s.ID, t.ID), cmp.Compare(s.Layer, t.Layer))
	}
	if len(found) > 32 {
		slices.SortFunc(w.ranks, order)
		return w.ranks
	}
	for i, r := range w.ranks { // an insertion sort that seldom makes a call
		for ; i > 0 && (r.distance < w.ranks[i-1].distance || r.distance == w.ranks[i-1].distance && order(r, w.ranks[i-1]) < 0); i-- {
			w.ranks[i] = w.ranks[i-1]
		}
		w.ranks[i] = r
	}
	return w.ranks
}

// around returns a box that every entry within a distance of the eye touches. A
// distance is rounded, so the box is a little larger.
func (l *sight) around(distance float64) geom.Box {
	if !l.shape.IsGeo() {
		return geom.Point(l.eye).Grow(distance*(1+1e-9) + 1e-300)
	}
	eye := l.onMap(l.eye)
	if at, err := geom.GeoPoint(eye.X, eye.Y); err == nil && distance < halfRoundTheEarth {
		return geom.GeoCircle(at.Min.X, at.Min.Y, distance*(1+1e-9)+1e-6).On(l.shape.Plane()).Bounds()
	}
	return geom.Box{}.Grow(math.Inf(1))
}

// seeNearest is see for a shape that holds far more than l keeps. It looks ever farther
// from the eye, one band of distances at a time, until it has enough. A band that holds
// far more than the one before is left to takeRanked.
func (w *worker) seeNearest(h *hits, l *sight, o *observer) {
	room, done, held := l.nearest, -1.0, 0
	if !h.tooMany {
		held = len(h.IDs)
		room, done = w.takeBand(h, l, o, done, room), h.reach
	}
	if room > 0 {
		extent := w.extent(l)
		start, size := l.distance(&extent), extent.Size()
		step := (done - start) * 1.5
		if !(step > 0) {
			step = w.survey(l)
		}
		for round := 0; room > 0 && !math.IsInf(done, 1); round, step = round+1, 2*step {
			if round == 8 || round > 0 && step == 0 { // no sooner, as one outlier makes the extent huge
				step = max(step, max(size.X, size.Y, size.Z)/(1<<20))
			}
			if h.reach = start + step; !(h.reach > done) || l.around(h.reach).Contains(extent) {
				h.reach = math.Inf(1)
			}
			budget := math.MaxInt
			if l.canRank() {
				budget = 16*min(l.nearest+held, 1<<26) + 64
			}
			if w.collect(h, l, budget); h.tooMany {
				room = w.takeRanked(h, l, o, done, room)
				break
			}
			held = len(h.IDs)
			room, done = w.takeBand(h, l, o, done, room), h.reach
		}
	}
	// The next time, about as far again will do.
	if w.guess *= 1.15; room > 0 {
		w.guess = 0
	}
}

// takeBand adds to w.found the nearest of the hits beyond some distance, and returns the room left.
func (w *worker) takeBand(h *hits, l *sight, o *observer, beyond float64, room int) int {
	first, n := len(w.found), len(w.found)
	w.appendHits(h, l)
	for i := first; i < len(w.found); i++ {
		if d := l.distance(&w.found[i].Box); d > beyond && d <= h.reach {
			w.found[n] = w.found[i]
			n++
		}
	}
	w.found, w.guess = w.found[:n], h.reach/1.15
	w.resolveMargin(l, o, first)
	if room = w.choose(l, l.test, first, room); first > 0 {
		w.mergeFrom(first)
	}
	return room
}

// extent returns a box that every entry in l's shape and margin touches.
func (w *worker) extent(l *sight) geom.Box {
	world, _ := w.candidate.world.Bounds(uint64(l.filter.Layers))
	bounds := l.shape.NearBounds(l.margin)
	lo, hi := world.Min, world.Max
	clamp := func(v geom.Vec) geom.Vec {
		return geom.Vec{X: min(max(v.X, lo.X), hi.X), Y: min(max(v.Y, lo.Y), hi.Y), Z: min(max(v.Z, lo.Z), hi.Z)}
	}
	return geom.Box{Min: clamp(bounds.Min), Max: clamp(bounds.Max)}
}

// survey returns a distance from the eye within which there are a few more entries than l keeps.
func (w *worker) survey(l *sight) float64 {
	best := query.BestRanked(w.nearest[:0], l.nearest+l.nearest/4+2)
	var search query.Nearest
	search.SetBox(geom.Point(l.eye), best.K, math.Inf(1))
	for layer, view := range layers(w.candidate.world, l.filter) {
		search.Filter, search.Layer = eval.Filter(&l.filter), uint32(layer)
		search.Run(view, best.Keep)
	}
	if w.nearest = best.Sorted(); len(w.nearest) == 0 { // all have gone since the guess was made
		return math.Inf(1)
	}
	distance := w.nearest[len(w.nearest)-1].Distance
	if l.shape.IsGeo() {
		distance *= oneDegree
	}
	return distance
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
