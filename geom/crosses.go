package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// CanCross reports whether s supports [Shape.Crosses]. Every valid shape does,
// except a custom shape that is not a [Crosser].
func (s Shape) CanCross() bool {
	if s.kind == kindCustom {
		_, ok := s.ref.custom.(Crosser)
		return ok
	}
	return s.kind != kindInvalid
}

// Crosses reports whether a box that moves and resizes linearly from one box
// to another touches s at some moment, both ends included. The answer is
// exact. An infinite side counts as the largest float64. Unless
// [Shape.CanCross], only the two ends are tested.
//
// For a geographic shape the move is straight in longitude and latitude, and the
// short way round. It is rounded, and both ends must be on the map.
func (s Shape) Crosses(from, to Box) bool {
	if s.isGeo() {
		return from.ordered() && to.ordered() && s.geoCrosses(from, to)
	}
	whole := from.Union(to)
	switch {
	case !from.ordered() || !to.ordered() || !s.overlaps(&whole):
		return false
	case s.overlaps(&to) || s.overlaps(&from):
		return true
	case !s.CanCross():
		return false
	}
	if !whole.finite() {
		from, to = clampFinite(from), clampFinite(to)
	}
	if s.kind == kindCustom {
		crosser, ok := s.ref.custom.(Crosser)
		return ok && crosser.Crosses(s.toCustom(from), s.toCustom(to))
	}
	var c exact.Calc
	for {
		if yes := s.crosses(&c, from, to); c.Settled() {
			return yes
		}
	}
}

func clampFinite(b Box) Box {
	world := finiteWorld()
	return Box{world.nearest(b.Min), world.nearest(b.Max)}
}

// crosses is given two boxes that are clear of s.
func (s *Shape) crosses(c *exact.Calc, from, to Box) bool {
	var way approach
	during := always(c)
	switch s.kind {
	case kindBox, kindArea:
		b := s.box()
		way.set(c, from, to, Vec{})
		return b.Overlaps(finiteWorld()) && way.between(c, &during, 0, b.Min.X, b.Max.X) &&
			way.between(c, &during, 1, b.Min.Y, b.Max.Y) && way.between(c, &during, 2, b.Min.Z, b.Max.Z)
	case kindSphere:
		way.set(c, from, to, s.at)
		way.axes, way.square = 3, c.Of(s.p[0]).Square()
		return way.arrives(c, during, 0)
	case kindCuboid, kindFrustum:
		way.set(c, from, to, s.at)
		return s.solidMeets(c, &way.path)
	case kindCapsule:
		way.set(c, from, to, s.at)
		return s.capsuleCrosses(c, &way.path, during, 3)
	default:
	}

	from, to = s.plane.box(from), s.plane.box(to)
	way.set(c, from, to, s.plane.flat(s.at))
	if !way.between(c, &during, 2, s.lo, s.hi) {
		return false
	}
	if s.kind == kindStadium {
		return s.capsuleCrosses(c, &way.path, during, 2)
	}
	whole := from.Union(to)
	for e := s.edgesIn(whole); e.advance(); {
		if way.meetsEdge(c, during, e.a, e.b) {
			return true
		}
	}
	if s.kind == kindCircle || s.kind == kindSector {
		way.axes, way.square = 2, c.Of(s.p[0]).Square()
		if s.kind == kindSector {
			way.wedged, way.wedge = true, s.wedge()
		}
		return way.arrives(c, during, 0)
	}
	// Having met no edge, the box was inside for all of its time at the right
	// height or for none of it. An end at that height has shown which.
	if from.Min.Z <= s.hi && from.Max.Z >= s.lo || to.Min.Z <= s.hi && to.Max.Z >= s.lo {
		return false
	}
	return s.encloses(c, whole, way.lo[0].at(during.first), way.lo[1].at(during.first))
}

// encloses applies the even-odd rule to a point that is in the box, relative
// to the origin, and on no edge.
func (s *Shape) encloses(c *exact.Calc, within Box, x, y exact.Num) bool {
	within.Max.X = math.Inf(1)
	odd, part := false, int32(0)
	for e := s.edgesIn(within); e.advance(); {
		if e.part != part && odd {
			break
		}
		part = e.part
		dx, dy := x.Sub(c.Of(e.a.X)), y.Sub(c.Of(e.a.Y))
		if upward := c.Sign(dy) > 0; upward == c.LessEq(y, c.Of(e.b.Y)) &&
			upward == c.LessEq(c.Diff(e.b.Y, e.a.Y).Mul(dx), c.Diff(e.b.X, e.a.X).Mul(dy)) {
			odd = !odd
		}
	}
	return odd
}
