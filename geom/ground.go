package geom

import (
	"fmt"
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// Plane is the ground plane that 2D shapes lie on.
type Plane uint8

// The ground planes. On either, an angle turns from +X toward the plane's
// second axis.
const (
	XY Plane = iota // Z is height; the default
	XZ              // Y is height
)

// String returns "XY" or "XZ".
func (p Plane) String() string {
	switch p {
	case XY:
		return "XY"
	case XZ:
		return "XZ"
	}
	return fmt.Sprintf("Plane(%d)", uint8(p))
}

// vec converts between world coordinates and ground coordinates, in which Z is
// always the height. It is its own inverse, as is box.
func (p Plane) vec(v Vec) Vec {
	if p == XZ {
		return Vec{v.X, v.Z, v.Y}
	}
	return v
}

func (p Plane) box(b Box) Box { return Box{p.vec(b.Min), p.vec(b.Max)} }

// flat returns v in ground coordinates, at height 0.
func (p Plane) flat(v Vec) Vec {
	if p == XZ {
		return Vec{X: v.X, Y: v.Z}
	}
	return Vec{X: v.X, Y: v.Y}
}

// Area returns an axis-aligned rectangle on the ground, through every height.
// Its sides may be infinite. On the XZ plane, minY and maxY bound Z.
func Area(minX, minY, maxX, maxY float64) Shape {
	lo, hi := Vec{minX, minY, math.Inf(-1)}, Vec{maxX, maxY, math.Inf(1)}
	if !lo.atMost(hi) {
		return refuse(Box{lo, hi}.refusal(true))
	}
	return Shape{kind: kindArea, at: lo, p: [11]float64{hi.X, hi.Y, hi.Z}}
}

func groundShape(k kind, at Vec) Shape {
	return Shape{kind: k, at: at, lo: math.Inf(-1), hi: math.Inf(1)}
}

// onGround reports whether s is a footprint with heights in lo and hi.
func (s *Shape) onGround() bool {
	const kinds = 1<<kindCircle | 1<<kindQuad | 1<<kindSector | 1<<kindPolygon | 1<<kindGeo | 1<<kindStadium | 1<<kindGeoPolygon | 1<<kindGeoCorridor
	return kinds>>s.kind&1 != 0
}

// Plane returns the plane that a ground shape lies on, and XY for any other.
func (s Shape) Plane() Plane { return s.plane }

// On returns a ground shape laid on plane p. Positions given as a [Vec] stay
// world positions, whose height is ignored: on XZ a circle is centred on its
// centre's X and Z. For a 3D or custom shape the result is invalid.
func (s Shape) On(p Plane) Shape {
	switch {
	case s.kind == kindInvalid:
		return s
	case p > XZ:
		return refuse(invalid("ground plane %v is unknown", p))
	case s.kind == kindArea:
		s.setBox(p.box(s.plane.box(s.box())))
		s.plane = p
		return s
	case !s.onGround():
		return refuse(invalid("On(%v) needs a ground shape, not a 3D or custom one", p))
	case s.kind == kindPolygon && p == XZ:
		if b := s.ref.polygon.nodes[0].box; b.Min.Z == b.Max.Z && b.Min.Y != b.Max.Y {
			return refuse(invalid("polygon on XZ has Z = %v at every vertex; give its vertices as X and Z", b.Min.Z))
		}
	}
	s.plane = p
	return s.fitted()
}

// Heights returns a ground shape that reaches from height lo to height hi,
// both included; either may be infinite. For a 3D or custom shape the result
// is invalid.
func (s Shape) Heights(lo, hi float64) Shape {
	switch {
	case s.kind == kindInvalid:
		return s
	case !(lo <= hi) || lo > math.MaxFloat64 || hi < -math.MaxFloat64:
		return refuse(invalid("heights %v to %v are not a range", lo, hi))
	case s.kind == kindArea:
		b := s.plane.box(s.box())
		b.Min.Z, b.Max.Z = lo, hi
		s.setBox(s.plane.box(b))
	case s.onGround():
		s.lo, s.hi = lo, hi
	default:
		return refuse(invalid("Heights(%v, %v) needs a ground shape, not a 3D or custom one", lo, hi))
	}
	return s
}

// groundBounds returns the bounds in ground coordinates, except of a circle.
func (s *Shape) groundBounds() Box {
	var b Box
	switch p := &s.p; s.kind {
	case kindQuad:
		b = Rect(min(p[0], p[2], p[4], p[6]), min(p[1], p[3], p[5], p[7]), max(p[0], p[2], p[4], p[6]), max(p[1], p[3], p[5], p[7]))
	case kindPolygon:
		b = s.plane.box(s.ref.polygon.nodes[0].box)
	case kindStadium:
		b = s.coreBounds()
		b.Min.Z, b.Max.Z = s.lo, s.hi
		return b
	default:
		b = s.derivedBounds()
	}
	at := s.plane.flat(s.at)
	return Box{
		Vec{exact.AddDown(b.Min.X, at.X), exact.AddDown(b.Min.Y, at.Y), s.lo},
		Vec{exact.AddUp(b.Max.X, at.X), exact.AddUp(b.Max.Y, at.Y), s.hi},
	}
}

// derivedBounds returns what a sector or geographic shape keeps of its bounds.
func (s *Shape) derivedBounds() Box { return Rect(s.p[6], s.p[7], s.p[8], s.p[9]) }

func (s *Shape) setDerivedBounds(b Box) {
	s.p[6], s.p[7], s.p[8], s.p[9] = b.Min.X, b.Min.Y, b.Max.X, b.Max.Y
}

// footprint sets flat to b in ground coordinates at height 0, and returns its
// heights. A Box is too large for registers, so hot paths do not return one.
func (s *Shape) footprint(b, flat *Box) (bottom, top float64) {
	lo, hi := s.plane.vec(b.Min), s.plane.vec(b.Max)
	flat.Min, flat.Max = Vec{X: lo.X, Y: lo.Y}, Vec{X: hi.X, Y: hi.Y}
	return lo.Z, hi.Z
}

func (s *Shape) groundOverlaps(b *Box) bool {
	var flat Box
	lo, hi := s.footprint(b, &flat)
	if lo > s.hi || hi < s.lo {
		return false
	}
	switch s.kind {
	case kindSector:
		return s.sectorOverlaps(&flat)
	case kindStadium:
		return s.capsuleOverlaps(&flat)
	case kindGeo, kindGeoPolygon, kindGeoCorridor:
		return s.geoTouches(&flat)
	default:
		return s.againstRings(&flat) != outside
	}
}

func (s *Shape) groundCovers(b *Box) bool {
	var flat Box
	lo, hi := s.footprint(b, &flat)
	if lo < s.lo || hi > s.hi || !flat.Min.finite() || !flat.Max.finite() {
		return false
	}
	switch s.kind {
	case kindSector:
		return s.sectorCovers(&flat)
	case kindStadium:
		return s.capsuleCovers(&flat)
	case kindGeo:
		return s.geoCovers(&flat)
	case kindGeoPolygon:
		return s.againstMap(&flat) == inside
	case kindGeoCorridor:
		return false
	default:
		return s.againstRings(&flat) == inside
	}
}
