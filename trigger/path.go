package trigger

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// path is a box that moves and resizes in a straight line. It serves to prune a
// search, so it is a little larger than the true one, to cover rounding.
type path struct{ x, y, z axisPath }

// axisPath is where the two sides start along one axis, and how far they go.
type axisPath struct{ lo, hi, loTravel, hiTravel float64 }

// padding returns far more than the rounding error of sums of such numbers. It is
// infinite where they could overflow.
func padding(a, b, c, d float64) float64 {
	largest := max(math.Abs(a), math.Abs(b), math.Abs(c), math.Abs(d))
	if largest > 1e300 {
		return math.Inf(1)
	}
	return largest*1e-13 + 1e-300
}

func pathOf(from, to geom.Box) path {
	axis := func(lo, hi, toLo, toHi float64) axisPath {
		pad := padding(lo, hi, toLo, toHi)
		return axisPath{lo - pad, hi + pad, toLo - lo, toHi - hi}
	}
	return path{
		axis(from.Min.X, from.Max.X, to.Min.X, to.Max.X),
		axis(from.Min.Y, from.Max.Y, to.Min.Y, to.Max.Y),
		axis(from.Min.Z, from.Max.Z, to.Min.Z, to.Max.Z),
	}
}

// mayTouch narrows the time in which the path can be at b, side by side. A NaN,
// from infinite sides, narrows nothing.
func (p *path) mayTouch(b geom.Box) bool {
	first, last := 0.0, 1.0
	within := func(travel, gap float64) { // time * travel <= gap
		switch t := gap / travel; {
		case travel > 0 && t < last:
			last = t
		case travel < 0 && t > first:
			first = t
		case travel == 0 && gap < 0:
			last = -1
		}
	}
	within(p.x.loTravel, b.Max.X-p.x.lo)
	within(-p.x.hiTravel, p.x.hi-b.Min.X)
	within(p.y.loTravel, b.Max.Y-p.y.lo)
	within(-p.y.hiTravel, p.y.hi-b.Min.Y)
	within(p.z.loTravel, b.Max.Z-p.z.lo)
	within(-p.z.hiTravel, p.z.hi-b.Min.Z)
	return first <= last
}

// move returns the bounds of a swept follower at both ends of its shift, padded.
func (r *region) move() (from, to geom.Box) {
	to, by := finiteBox(r.shape.Bounds()), r.shift // infinite sides come back through the padding
	side := func(at, by, sign float64) float64 { return at + sign*padding(at, by, 0, 0) }
	to.Min = geom.Vec{X: side(to.Min.X, by.X, -1), Y: side(to.Min.Y, by.Y, -1), Z: side(to.Min.Z, by.Z, -1)}
	to.Max = geom.Vec{X: side(to.Max.X, by.X, 1), Y: side(to.Max.Y, by.Y, 1), Z: side(to.Max.Z, by.Z, 1)}
	if from = to.Translate(by.Scale(-1)); r.shape.IsGeo() && (from.Min.X < -180 || from.Max.X > 180) {
		from.Min.X, from.Max.X, to.Min.X, to.Max.X = -180, 180, -180, 180 // it came from the other end of the map
	}
	return from, to
}

// shortWay returns what to add to a step in longitude to take it the short way round.
func shortWay(step float64) geom.Vec {
	if math.Abs(step) <= 180 {
		return geom.Vec{}
	}
	return geom.Vec{X: -math.Copysign(360, step)}
}

// shifted returns where a box was with respect to a swept follower, before its shift.
func (r *region) shifted(b geom.Box) geom.Box {
	if b = b.Translate(r.shift); r.shape.IsGeo() {
		return b.Translate(shortWay(b.Center().X))
	}
	return b
}

// fewAlong is how many hits a search along a path takes from the box around it.
// That box is searched faster, but around a long diagonal it holds the whole world.
const fewAlong = 64

// pathSearch is scratch space for finding what lies along a path.
type pathSearch struct {
	scan query.Scan
	hits []write.Record
}

// along returns the entries that f admits and that a moving box may touch. Unless
// whole records are asked for, it may give only their IDs.
func (s *pathSearch) along(view *store.View, from, to geom.Box, f store.Filter, whole bool) []write.Record {
	s.hits, s.scan.Boxes = s.hits[:0], whole
	s.scan.SetBox(from.Union(to), f)
	for s.scan.Start(view); s.scan.Next(); {
		if len(s.hits)+s.scan.Len() > fewAlong {
			return s.walk(view, pathOf(from, to), f)
		}
		for lane := range store.Lanes(&s.scan.Lanes) {
			if whole {
				s.hits = append(s.hits, s.scan.Record(lane))
			} else {
				s.hits = append(s.hits, write.Record{ID: s.scan.IDs[lane]})
			}
		}
	}
	return s.hits
}

func (s *pathSearch) walk(view *store.View, p path, f store.Filter) []write.Record {
	s.hits = s.hits[:0]
	query.Visit(view, f, func(b geom.Box, _ int) bool { return p.mayTouch(b) }, func(e write.Record) bool {
		if p.mayTouch(e.Box) {
			s.hits = append(s.hits, e)
		}
		return true
	})
	return s.hits
}
