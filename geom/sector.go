package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// A sector is the part of a disc that lies counter-clockwise from its right
// edge to its left, together with both edges. The edges are segments with
// float64 ends on or just past the circle. So a box meets the sector exactly
// when it meets an edge, or its point nearest the apex is in disc and wedge.

// The openings of a wedge.
const (
	shut   = iota // no wider than its edges
	narrow        // below half a turn: inside both edges
	wide          // half a turn or more: inside either edge
)

// Sector returns a slice of a disc on the ground: its apex is at origin and
// its middle points along angle. view is the full opening, from 0 to 2π.
func Sector(origin Vec, angle, view, radius float64) Shape {
	if err := firstError(checkVec("sector origin", origin), checkFinite("sector angle", angle),
		checkLength("view angle", view), checkLength("sector radius", radius)); err != nil {
		return refuse(err)
	}
	if view > 2*math.Pi*(1+0x1p-22) { // lets a full turn through in float32, too
		return refuse(invalid("view angle %v is more than 2π radians", view))
	}
	if view >= 2*math.Pi || radius == 0 {
		return Circle(origin, radius)
	}
	angle = withinTurn(angle)
	half := float64(view / 2)
	right, left := rim(angle-half, radius), rim(angle+half, radius)
	if !right.finite() || !left.finite() {
		return refuse(invalid("sector radius %v is beyond the range of float64", radius))
	}
	if view == math.Pi {
		left = Vec{}.Sub(right)
	}
	// Edges that nearly coincide may have been rounded past each other.
	switch opening := openingOf(right, left); {
	case view < 1 && opening == wide:
		left = right
	case view > 5 && opening != wide:
		return Circle(origin, radius)
	}
	s := groundShape(kindSector, origin)
	s.setSector(radius, right, left)
	if origin.abs().sum()+radius < huge {
		return s
	}
	return s.fitted()
}

// rim returns the end of the edge at angle, which is never short of radius.
func rim(angle, radius float64) Vec { return rimAlong(heading(angle), radius) }

func rimAlong(d Vec, radius float64) Vec {
	switch {
	case d.X == 0 || d.Y == 0:
		return d.Scale(radius)
	case radius < 0x1p-1000: // subnormal ends round too coarsely for a relative push
		e := d.Scale(1 + 0x1p-49).Scale(radius)
		return e.Add(Vec{X: math.Copysign(math.SmallestNonzeroFloat64, d.X), Y: math.Copysign(math.SmallestNonzeroFloat64, d.Y)})
	}
	return d.Scale(1 + 0x1p-49).Scale(radius)
}

func openingOf(right, left Vec) int {
	if right == left {
		return shut
	}
	if right == (Vec{}).Sub(left) {
		return wide
	}
	switch turn := side(Vec{}, right, left, Vec{}); {
	case turn > 0:
		return narrow
	case turn == 0 && (right.X > 0) == (left.X > 0) && (right.Y > 0) == (left.Y > 0):
		return shut
	}
	return wide
}

func (s *Shape) setSector(radius float64, right, left Vec) {
	s.p = [11]float64{radius, right.X, right.Y, left.X, left.Y, float64(openingOf(right, left))}
	b := Rect(min(0, right.X, left.X), min(0, right.Y, left.Y), max(0, right.X, left.X), max(0, right.Y, left.Y))
	if s.inOpening(right.X >= 0, left.X <= 0) {
		b.Max.Y = max(b.Max.Y, radius)
	}
	if s.inOpening(right.X <= 0, left.X >= 0) {
		b.Min.Y = min(b.Min.Y, -radius)
	}
	if s.inOpening(right.Y <= 0, left.Y >= 0) {
		b.Max.X = max(b.Max.X, radius)
	}
	if s.inOpening(right.Y >= 0, left.Y <= 0) {
		b.Min.X = min(b.Min.X, -radius)
	}
	s.setDerivedBounds(b)
}

// sectorEdges returns the right end, the apex and the left end.
func (s *Shape) sectorEdges() [3]Vec {
	return [3]Vec{{X: s.p[1], Y: s.p[2]}, {}, {X: s.p[3], Y: s.p[4]}}
}

// inOpening combines the answers for the two edges.
func (s *Shape) inOpening(insideRight, insideLeft bool) bool {
	return s.p[5] == narrow && insideRight && insideLeft || s.p[5] == wide && (insideRight || insideLeft)
}

// inWedge reports whether the finite ground point p is between the edges.
func (s *Shape) inWedge(p Vec) bool {
	at, e := s.plane.flat(s.at), s.sectorEdges()
	return s.inOpening(side(e[1], e[0], p, at) >= 0, side(e[1], e[2], p, at) <= 0)
}

func (s *Shape) sectorOverlaps(flat *Box) bool {
	at, radius := s.plane.flat(s.at), s.p[0]
	p := flat.nearest(at)
	if d := p.Sub(at); d.Dot(d) > radius*radius*(1+slack)+dust {
		return false
	}
	return inBall(at, p, radius) && s.inWedge(p) || s.touchesSectorEdge(flat)
}

func (s *Shape) sectorCovers(flat *Box) bool {
	return ballCovers(flat.farthest(s.plane.flat(s.at)), s.p[0]) && s.inWedge(flat.Min) && !s.touchesSectorEdge(flat)
}

func (s *Shape) touchesSectorEdge(flat *Box) bool {
	var q probe
	edges := s.sectorEdges()
	return q.aim(s, flat) && q.touches(edges[:], XY)
}

// wedge is the directions that a sector covers.
type wedge struct {
	right, left Vec
	opening     int
}

func (s *Shape) wedge() wedge {
	e := s.sectorEdges()
	return wedge{e[0], e[2], int(s.p[5])}
}

// reaches is span.reaches for a point that must also be in the wedge.
func (w *wedge) reaches(c *exact.Calc, during span, p *[3]line, square exact.Num) bool {
	pastRight := p[0].scale(c.Of(w.right.Y)).sub(p[1].scale(c.Of(w.right.X)))
	pastLeft := p[1].scale(c.Of(w.left.X)).sub(p[0].scale(c.Of(w.left.Y)))
	other := during
	switch w.opening {
	case narrow:
		return during.keep(c, pastRight) && during.keep(c, pastLeft) && during.reaches(c, p, square)
	case wide:
		return during.keep(c, pastRight) && during.reaches(c, p, square) ||
			other.keep(c, pastLeft) && other.reaches(c, p, square)
	}
	return false
}
