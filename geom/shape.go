package geom

import "math"

// A float filter answers only when its result clears a tolerance, and leaves
// the rest to package exact.
const (
	// slack is the tolerance relative to the operands: 512 roundings, where no
	// filter makes more than about a hundred, fused or not.
	slack = 0x1p-44
	// dust is the absolute tolerance, which covers underflow.
	dust = 0x1p-900
	// Above huge, a value may have overflowed on the way.
	huge = 0x1p900
)

type kind uint8

// These numbers are part of the binary encoding.
const (
	kindInvalid kind = iota
	kindBox
	kindArea
	kindCircle
	kindSphere
)

// Shape is a closed set of points that can be tested against boxes.
type Shape struct {
	ref    *shared
	kind   kind
	plane  Plane
	at     Vec
	lo, hi float64
	p      [11]float64
}

type shared struct{ err error }

// Plane is the ground plane that 2D shapes lie on.
type Plane uint8

// The ground planes.
const (
	XY Plane = iota // Z is height; the default
	XZ              // Y is height
)

func refuse(err error) Shape { return Shape{ref: &shared{err: err}} }

// Shape returns the shape that is exactly b, which may be infinite.
func (b Box) Shape() Shape {
	if !b.ordered() {
		return refuse(b.refusal(true))
	}
	return Shape{kind: kindBox, at: b.Min, p: [11]float64{b.Max.X, b.Max.Y, b.Max.Z}}
}

// Area returns an axis-aligned rectangle on the ground, through every height.
func Area(minX, minY, maxX, maxY float64) Shape {
	s := Box{Vec{minX, minY, math.Inf(-1)}, Vec{maxX, maxY, math.Inf(1)}}.Shape()
	if s.kind == kindBox {
		s.kind = kindArea
	}
	return s
}

// Circle returns a disc on the ground, through every height.
func Circle(center Vec, radius float64) Shape {
	if err := firstError(checkVec("circle center", center), checkLength("circle radius", radius)); err != nil {
		return refuse(err)
	}
	return Shape{kind: kindCircle, at: center, p: [11]float64{radius}}
}

// Sphere returns a solid ball.
func Sphere(center Vec, radius float64) Shape {
	s := Circle(center, radius)
	if s.kind == kindCircle {
		s.kind = kindSphere
	}
	return s
}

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

// IsBox reports whether Bounds is the shape exactly.
func (s Shape) IsBox() bool { return s.kind == kindBox || s.kind == kindArea }

// Bounds returns a box around s.
func (s Shape) Bounds() Box {
	if s.IsBox() {
		return Box{s.at, Vec{s.p[0], s.p[1], s.p[2]}}
	}
	b := Point(s.at).Grow(s.p[0])
	if s.kind == kindCircle {
		b.Min.Z, b.Max.Z = math.Inf(-1), math.Inf(1)
	}
	return b
}

// Overlaps reports whether s and b share a point.
func (s Shape) Overlaps(b Box) bool {
	if s.IsBox() {
		return s.Bounds().Overlaps(b)
	}
	g := b.gap(s.at)
	if s.kind == kindCircle {
		g.Z = 0
	}
	return s.kind != kindInvalid && g.Len() <= s.p[0]
}

// Covers reports true only if b lies wholly inside s.
func (s Shape) Covers(b Box) bool { return s.IsBox() && s.Bounds().Contains(b) }

// Equal reports whether s and t were built alike.
func (s Shape) Equal(t Shape) bool { return s == t }
