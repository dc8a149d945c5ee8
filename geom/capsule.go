package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
	"github.com/vicinity/vicinity/internal/form"
)

// Capsule returns every point within radius of the segment from a to b. In 2D, use
// [Stadium] to search every height.
func Capsule(a, b Vec, radius float64) Shape {
	return Shape{kind: kindCapsule}.withCore(a, b, radius, Sphere)
}

// Stadium returns a capsule on the ground: every point within radius of the segment
// from a to b, through every height.
func Stadium(a, b Vec, radius float64) Shape {
	return groundShape(kindStadium, Vec{}).withCore(a, b, radius, Circle)
}

func (s Shape) withCore(a, b Vec, radius float64, ball func(Vec, float64) Shape) Shape {
	switch {
	case !a.finite() || !b.finite() || !isLength(radius):
		return refuse(firstError(checkVec("capsule start", a), checkVec("capsule end", b), checkLength("capsule radius", radius)))
	case a == b:
		return ball(a, radius)
	}
	s.setVec(0, a)
	s.setVec(3, b)
	s.p[6] = radius
	return s.fitted()
}

// core returns a capsule, or a stadium's footprint in ground coordinates.
func (s *Shape) core() Body {
	if s.kind == kindStadium {
		return Body{at: s.plane.flat(s.at), lo: s.plane.flat(s.vec(0)), hi: s.plane.flat(s.vec(3)), radius: s.p[6]}
	}
	return Body{at: s.at, lo: s.vec(0), hi: s.vec(3), radius: s.p[6]}
}

func (s *Shape) coreBounds() Box {
	core := s.core()
	return core.Bounds()
}

// capsuleOverlaps serves a stadium too, given a box's footprint. So does capsuleCovers.
func (s *Shape) capsuleOverlaps(b *Box) bool {
	core, part := s.core(), *b
	if !(b.Size().sum() < 0x1p20*(core.half().abs().sum()+core.radius)) { // a vast box would swamp the tolerance
		bounds := core.Bounds()
		if !bounds.Overlaps(part) {
			return false
		}
		part = b.nearestPart(bounds)
	}
	var box Body
	box.setAligned(part.Min, part.Max)
	return core.Overlaps(&box)
}

func (s *Shape) capsuleCovers(b *Box) bool {
	core := s.core()
	middle, half := core.middle(), core.half()
	lo, hi := b.Min.Sub(core.at), b.Max.Sub(core.at)
	scale := lo.abs().sum() + hi.abs().sum() + core.size()
	for i := range 8 {
		p := Vec{[...]float64{lo.X, hi.X}[i&1], [...]float64{lo.Y, hi.Y}[i>>1&1], [...]float64{lo.Z, hi.Z}[i>>2]}.Sub(middle)
		if !(p.Sub(half.Scale(share(p.Dot(half), half.Dot(half)))).Len() < core.radius-slack*scale-dust) {
			return false
		}
	}
	return true
}

// capsuleNear is given a finite box.
func (s *Shape) capsuleNear(c *exact.Calc, b Box, margin float64) bool {
	lo, hi, from, to := offset(c, b.Min, s.at), offset(c, b.Max, s.at), exactly(c, s.vec(0)), exactly(c, s.vec(3))
	return nearSegment(c, 3, &lo, &hi, &from, &to, c.Of(s.p[6]).Add(c.Of(margin)).Square())
}

// stadiumNear reports whether a footprint that is clear of the stadium's is within √square
// of it. The closest points then include an end of the core or a corner of the box.
func (s *Shape) stadiumNear(c *exact.Calc, flat *Box, square exact.Num) bool {
	core := s.core()
	lo, hi, radius := offset(c, flat.Min, core.at), offset(c, flat.Max, core.at), c.Of(core.radius)
	ends := [2]vector{exactly(c, core.lo), exactly(c, core.hi)}
	for _, p := range ends {
		d := vector{p[0].Max(lo[0]).Min(hi[0]).Sub(p[0]), p[1].Max(lo[1]).Min(hi[1]).Sub(p[1])}
		if withinRim(c, d.dot(&d), radius, square) {
			return true
		}
	}
	way := ends[1].minus(&ends[0])
	for _, corner := range [...]vector{lo, hi, {lo[0], hi[1]}, {hi[0], lo[1]}} {
		d := corner.minus(&ends[0])
		if d = d.plus(d.dot(&way).Fraction(way.dot(&way)).Neg(), &way); withinRim(c, d.dot(&d), radius, square) {
			return true
		}
	}
	return false
}

// capsuleCrosses is for a path from the core's origin, on the first axes. If the box is
// not within the radius at the first or last moment, and does not meet the core, then it
// is closest at an end of the core or with one of its own corners.
func (s *Shape) capsuleCrosses(c *exact.Calc, p *path, during span, axes int) bool {
	core := s.core()
	from, to, square := exactly(c, core.lo), exactly(c, core.hi), c.Of(core.radius).Square()
	if p.meetsSegment(c, during, &from, &to, axes) {
		return true
	}
	for _, end := range [...]*vector{&from, &to} {
		way := approach{axes: axes, square: square}
		for i := range axes {
			way.lo[i], way.hi[i] = p.lo[i].minus(end[i]), p.hi[i].minus(end[i])
		}
		if way.arrives(c, during, 0) {
			return true
		}
	}
	for corner := range 1 << axes {
		var first, last vector
		for i := range axes {
			l := [...]line{p.lo[i], p.hi[i]}[corner>>i&1]
			first[i], last[i] = l.at(during.first), l.at(during.last)
		}
		if start := first.minus(&from); cellWithin(c, &start, []vector{last.minus(&first), from.minus(&to)}, square) {
			return true
		}
	}
	return false
}

// meetsSegment reports whether the box touches a segment, on the first axes.
func (p *path) meetsSegment(c *exact.Calc, during span, from, to *vector, axes int) bool {
	way := to.minus(from)
	for i := range 3 {
		var n vector
		if n[i] = c.Of(1); i < axes && !p.across(c, &during, &n, from[i].Min(to[i]), from[i].Max(to[i])) {
			return false
		}
		if n = n.cross(&way); (axes == 3 || i == 2) && !n.alongAxis() && !p.across(c, &during, &n, n.dot(from), n.dot(from)) {
			return false
		}
	}
	return true
}

// capsuleOutline returns the ring around a core that is given in ground coordinates.
func capsuleOutline(a, b Vec, radius float64) []Vec {
	var ring []Vec
	angle := math.Atan2(b.Y/2-a.Y/2, b.X/2-a.X/2)
	for i, end := range [...]Vec{b, a} {
		for _, p := range arc(angle+(float64(i)-0.5)*math.Pi, math.Pi, radius) {
			ring = append(ring, p.Add(end))
		}
	}
	return ring
}

// capsuleFaces sets faces that enclose a capsule or stadium, around the middle of its core.
func (s *Shape) capsuleFaces(faces *form.Faces) bool {
	core := s.core()
	half := core.half()
	if !isDirection(half) {
		return false
	}
	axes, rounding := Look(half, Vec{Z: 1}).axes(), slack*(core.size()+core.at.abs().sum())
	for i := range faces {
		n := axes[i/2].Scale(float64(1 - i&1*2))
		faces[i].Normal, faces[i].Level = n.array(), core.reach(half, n)+core.radius+rounding
	}
	return true
}
