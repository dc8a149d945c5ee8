package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// CanNear reports whether s supports [Shape.Near]. Every valid shape does,
// except a custom shape that is not a [Nearer].
func (s Shape) CanNear() bool {
	if s.kind == kindCustom {
		_, ok := s.ref.custom.(Nearer)
		return ok
	}
	return s.kind != kindInvalid
}

// Near reports whether b, which may be infinite, is within the straight-line
// distance margin of s, height included. The answer is exact, and true only if
// b overlaps [Shape.NearBounds]. If margin is not positive, or unless
// [Shape.CanNear], it is that of [Shape.Overlaps].
//
// For a geographic shape, margin and heights are in metres, and the answer is
// right to within the rounding that [GeoCorridor] states.
func (s Shape) Near(b Box, margin float64) bool {
	if s.overlaps(&b) {
		return true
	}
	if !(margin > 0) || !b.ordered() || !s.CanNear() {
		return false
	}
	if s.isGeo() {
		return s.geoNear(&b, margin)
	}
	if math.IsInf(margin, 1) {
		return true
	}
	bounds, world := s.bounds(), finiteWorld()
	if !bounds.Grow(margin).Overlaps(b) || !world.Overlaps(b) || !world.Overlaps(bounds) {
		return false
	}
	if s.kind == kindCustom {
		nearer, ok := s.ref.custom.(Nearer)
		return ok && nearer.Near(s.toCustom(b), margin)
	}
	if !(b.Size().sum() < huge) {
		b = clampFinite(b.nearestPart(bounds))
	}
	if s.kind == kindCuboid || s.kind == kindFrustum {
		if where := s.roughlyNear(b, margin); where != undecided {
			return where != outside
		}
	}
	var c exact.Calc
	for {
		if yes := s.near(&c, b, margin); c.Settled() {
			return yes
		}
	}
}

// apart returns the distance between two intervals.
func apart(c *exact.Calc, lo, hi, otherLo, otherHi float64) exact.Num {
	switch {
	case lo > otherHi:
		return c.Diff(lo, otherHi)
	case otherLo > hi:
		return c.Diff(otherLo, hi)
	}
	return exact.Num{}
}

// near is given a finite box that is clear of s.
func (s *Shape) near(c *exact.Calc, b Box, margin float64) bool {
	square := c.Of(margin).Square()
	switch s.kind {
	case kindBox, kindArea:
		o := s.box()
		d := vector{
			apart(c, b.Min.X, b.Max.X, o.Min.X, o.Max.X),
			apart(c, b.Min.Y, b.Max.Y, o.Min.Y, o.Max.Y),
			apart(c, b.Min.Z, b.Max.Z, o.Min.Z, o.Max.Z),
		}
		return c.LessEq(d.dot(&d), square)
	case kindSphere:
		d := offset(c, b.nearest(s.at), s.at)
		return c.LessEq(d.dot(&d), c.Of(s.p[0]).Add(c.Of(margin)).Square())
	case kindCuboid, kindFrustum:
		return s.solidNear(c, b, square)
	case kindCapsule:
		return s.capsuleNear(c, b, margin)
	default:
	}

	// What the difference in height leaves of the margin applies on the ground.
	var flat Box
	bottom, top := s.footprint(&b, &flat)
	if square = square.Sub(apart(c, bottom, top, s.lo, s.hi).Square()); c.Sign(square) < 0 {
		return false
	}
	if s.kind == kindStadium {
		return s.capsuleOverlaps(&flat) || s.stadiumNear(c, &flat, square)
	}
	at := s.plane.flat(s.at)
	if s.kind == kindCircle || s.kind == kindSector {
		p := flat.nearest(at)
		if d := offset(c, p, at); (s.kind == kindCircle || s.inWedge(p)) && withinRim(c, d.dot(&d), c.Of(s.p[0]), square) {
			return true
		}
	} else if (bottom > s.hi || top < s.lo) && s.againstRings(&flat) != outside {
		return true
	}
	lo, hi := offset(c, flat.Min, at), offset(c, flat.Max, at)
	for e := s.edgesIn(flat.Grow(margin)); e.advance(); {
		from, to := exactly(c, e.a), exactly(c, e.b)
		if nearSegment(c, 2, &lo, &hi, &from, &to, square) {
			return true
		}
	}
	return false
}
