package geom

import "math"

// A float filter answers only when its result clears a tolerance, and leaves
// the rest to package exact.
const (
	// slack is the tolerance relative to the operands: 512 roundings, where no
	// filter loses more than about two hundred, fused or not.
	slack = 0x1p-44
	// dust is the absolute tolerance, which covers underflow.
	dust = 0x1p-900
	// Above huge, a value may have overflowed on the way.
	huge = 0x1p900
)

type kind uint8

// These numbers are part of the binary encoding. Each comment lists Shape.p.
const (
	kindInvalid     kind = iota
	kindBox              // Max; Min is in Shape.at
	kindArea             // the same
	kindCircle           // radius
	kindSphere           // radius
	kindQuad             // four corners on the ground
	kindSector           // radius, the ends of both edges; derived: opening, bounds
	kindPolygon          // nothing
	kindCuboid           // forward, left and up axes, half width, half height
	kindFrustum          // the same, with the halves taken at distance 1
	kindGeo              // longitude, latitude, metres; derived: three terms, bounds
	kindCustom           // derived: bounds
	kindCapsule          // both ends, radius
	kindStadium          // the same
	kindGeoPolygon       // derived: bounds
	kindGeoCorridor      // metres; derived: bounds
	kindCount
)

// Shape is a closed set of points that can be tested against boxes. It is an
// immutable value, safe for concurrent use. Compare shapes with [Shape.Equal].
//
// A constructor that is given a bad argument returns an invalid Shape, which
// overlaps nothing, stays invalid through every modifier and reports the
// reason from [Shape.Err]. The zero Shape is invalid too.
type Shape struct {
	ref   *shared // first, where package trigger looks for what to prefetch
	kind  kind
	plane Plane
	// at is the origin. All other geometry is relative to it, and the two are
	// summed exactly, so a shape keeps its form however far it is moved.
	at Vec
	// lo and hi are the heights of a ground shape, or the extent of a cuboid or
	// frustum along its forward axis.
	lo, hi float64
	p      [11]float64
}

// shared is what does not fit in a Shape. Copies share it, and never write it.
type shared struct {
	err     error
	polygon *polygon
	custom  CustomShape
}

func refuse(err error) Shape { return Shape{ref: &shared{err: err}} }

// Err returns why s is invalid, or nil.
func (s Shape) Err() error {
	switch {
	case s.kind != kindInvalid:
		return nil
	case s.ref == nil:
		return errZeroShape
	}
	return s.ref.err
}

// Shape returns the shape that is exactly b, in all three dimensions. b may be
// infinite.
func (b Box) Shape() Shape {
	if !b.Min.atMost(b.Max) {
		return refuse(b.refusal(true))
	}
	return Shape{kind: kindBox, at: b.Min, p: [11]float64{b.Max.X, b.Max.Y, b.Max.Z}}
}

func (s *Shape) box() Box            { return Box{s.at, s.vec(0)} }
func (s *Shape) setBox(b Box)        { s.at = b.Min; s.setVec(0, b.Max) }
func (s *Shape) vec(i int) Vec       { return Vec{s.p[i], s.p[i+1], s.p[i+2]} }
func (s *Shape) setVec(i int, v Vec) { s.p[i], s.p[i+1], s.p[i+2] = v.X, v.Y, v.Z }

// IsBox reports whether [Shape.Bounds] is the shape exactly, so that testing
// against the bounds is enough.
func (s Shape) IsBox() bool { return s.kind == kindBox || s.kind == kindArea }

// Bounds returns a box around s that is never too small. For a ground shape
// with no height range it is infinite along the height axis. An invalid shape
// has the zero Box.
func (s Shape) Bounds() Box { return s.bounds() }

func (s *Shape) bounds() Box {
	switch s.kind {
	case kindInvalid:
		return Box{}
	case kindBox, kindArea:
		return s.box()
	case kindSphere, kindCircle:
		return s.ballBounds()
	case kindCuboid, kindFrustum:
		return s.solidBounds()
	case kindCapsule:
		return s.coreBounds()
	case kindCustom:
		return Box{s.vec(0), s.vec(3)}.plus(Point(s.at))
	default:
		return s.plane.box(s.groundBounds())
	}
}

// place is where a box lies with respect to a shape.
type place uint8

const (
	outside  place = iota
	touching       // they overlap; the box may or may not be inside
	inside
	undecided // only from a filter
)

// Overlaps reports whether s and b share a point. The answer is exact, so it
// is true for every box that contains a box for which it is true. b may have
// infinite sides. A box with a NaN, or with Min above Max, overlaps nothing.
func (s Shape) Overlaps(b Box) bool { return s.overlaps(&b) }

func (s *Shape) overlaps(b *Box) bool {
	if !b.Min.atMost(b.Max) {
		return false
	}
	switch s.kind {
	case kindInvalid:
		return false
	case kindBox, kindArea:
		return s.at.atMost(b.Max) && b.Min.atMost(s.vec(0))
	case kindCircle:
		return s.circleOverlaps(b)
	case kindSphere:
		return inBall(s.at, b.nearest(s.at), s.p[0])
	case kindCuboid, kindFrustum:
		return s.solidOverlaps(b)
	case kindCapsule:
		return s.capsuleOverlaps(b)
	case kindCustom:
		return s.bounds().Overlaps(*b) && s.ref.custom.Overlaps(s.toCustom(*b))
	default:
		return s.groundOverlaps(b)
	}
}

// Covers reports true only if b lies wholly inside s. It is a shortcut for
// searches, and may say false for a box that is inside but reaches the edge.
func (s Shape) Covers(b Box) bool { return s.covers(&b) }

func (s *Shape) covers(b *Box) bool {
	if !b.Min.atMost(b.Max) {
		return false
	}
	switch s.kind {
	case kindInvalid:
		return false
	case kindBox, kindArea:
		return s.at.atMost(b.Min) && b.Max.atMost(s.vec(0))
	case kindCircle:
		return s.circleCovers(b)
	case kindSphere:
		return ballCovers(b.farthest(s.at), s.p[0])
	case kindCuboid, kindFrustum:
		where, _ := s.againstFaces(b)
		return where == inside
	case kindCapsule:
		return s.capsuleCovers(b)
	case kindCustom:
		c, ok := s.ref.custom.(Coverer)
		return ok && s.bounds().Contains(*b) && c.Covers(s.toCustom(*b))
	default:
		return s.groundCovers(b)
	}
}

// Equal reports whether s and t have the same kind and the same values. Equal
// shapes give the same answers. Custom shapes are equal if they come from one
// call of [Custom], or wrap equal values that are not pointers.
func (s Shape) Equal(t Shape) bool {
	a, b := s.ref, t.ref
	s.ref, t.ref = nil, nil
	switch {
	case s != t:
		return false
	case a == b:
		return true
	case s.kind == kindPolygon, s.kind == kindGeoPolygon, s.kind == kindGeoCorridor:
		return a.polygon.equal(b.polygon)
	case s.kind == kindCustom:
		return equalCustom(a.custom, b.custom)
	}
	return false
}

// Translate returns s moved by d, its height range included. Only the origin
// is rounded, so follow a moving entry by translating the same original each
// time. It does not allocate, even for a polygon. A [GeoPolygon] or [GeoCorridor]
// moves only in height.
func (s Shape) Translate(d Vec) Shape {
	if s.kind == kindInvalid {
		return s
	}
	if err := checkVec("translation", d); err != nil {
		return refuse(err)
	}
	if s.IsBox() {
		s.setBox(s.box().Translate(d))
		return s
	}
	ground := s.plane.vec(d)
	if s.onGround() {
		s.lo, s.hi = s.lo+ground.Z, s.hi+ground.Z
	}
	if s.kind == kindGeo {
		s.setGeo(wrapLongitude(s.p[0]+ground.X), min(max(s.p[1]+ground.Y, -90), 90), s.p[2])
	} else if !s.isGeo() {
		s.at = s.at.Add(d)
	} else if ground.X != 0 || ground.Y != 0 {
		return refuse(invalid("a geographic polygon or corridor is fixed to the Earth, and cannot be moved by (%v, %v)", ground.X, ground.Y))
	}
	return s.fitted()
}

// fitted returns s, or a refusal if it has left the range of float64. Tests
// rely on that range to cut infinite boxes down to finite ones.
func (s *Shape) fitted() Shape {
	if err := checkVec("shape origin", s.at); err != nil {
		return refuse(err)
	}
	if s.onGround() && (s.lo > math.MaxFloat64 || s.hi < -math.MaxFloat64) {
		return refuse(invalid("heights %v to %v hold no finite height", s.lo, s.hi))
	}
	var b Box
	switch s.kind {
	case kindCapsule, kindStadium:
		if core := s.core(); !(core.at.abs().sum()+core.size() < huge) {
			b = core.Bounds()
		}
	case kindQuad, kindSector, kindPolygon:
		b = s.groundBounds()
		b.Min.Z, b.Max.Z = 0, 0
	case kindCuboid, kindFrustum:
		if s.at.abs().sum()+s.reach() < huge {
			return *s
		}
		b = s.solidBounds()
	default:
	}
	if !b.finite() {
		return refuse(invalid("shape spans %v to %v, beyond the range of float64", b.Min, b.Max))
	}
	return *s
}
