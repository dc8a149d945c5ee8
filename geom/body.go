package geom

import "math"

// Body is a box, sphere or capsule in the form in which it can be tested against
// another. [Shape.Body] makes one, and the zero Body is the point at the origin.
// It is immutable and safe for concurrent use.
type Body struct {
	// A body is every point within radius of its core. The core of a round one is
	// the segment from at + lo to at + hi. A box has no radius, and is at plus its
	// axes, each taken from lo to hi times.
	at, lo, hi Vec
	radius     float64
	boxed      bool
	axes       [3]Vec
}

var worldAxes = [3]Vec{{X: 1}, {Y: 1}, {Z: 1}}

// bodyHints names the body that stands in for a ground shape, where there is one.
var bodyHints = [kindCount]string{
	kindArea:    "; in 2D, use Box.Shape for an Area",
	kindCircle:  "; in 2D, use a Sphere for a Circle",
	kindQuad:    "; in 2D, use a Cuboid for a RotatedRect",
	kindStadium: "; in 2D, use a Capsule for a Stadium",
}

// Body returns s as a body. It must be a finite [Box.Shape], a [Cuboid], a
// [Sphere] or a [Capsule]. In 2D, the last two serve as circle and stadium.
func (s Shape) Body() (b Body, err error) {
	switch s.kind {
	case kindInvalid:
		err = s.Err()
	case kindBox:
		if err = s.box().Check(); err == nil {
			b.setAligned(s.at, s.vec(0))
		}
	case kindCuboid:
		half := Vec{s.hi, s.p[9], s.p[10]}
		b.at, b.lo, b.hi, b.boxed = s.at, half.Scale(-1), half, true
		b.axes[0], b.axes[1], b.axes[2] = s.vec(0), s.vec(3), s.vec(6)
	case kindSphere:
		b.at, b.radius = s.at, s.p[0]
	case kindCapsule:
		b.at, b.lo, b.hi, b.radius = s.at, s.vec(0), s.vec(3), s.p[6]
	default:
		err = invalid("a body is a box, Cuboid, Sphere or Capsule, and not the shape that spans %v%s", s.bounds(), bodyHints[s.kind])
	}
	return b, err
}

func (b *Body) setAligned(lo, hi Vec) { b.lo, b.hi, b.boxed, b.axes = lo, hi, true, worldAxes }

// Bounds returns the axis-aligned box around b. It is never too small.
func (b *Body) Bounds() Box {
	switch {
	case !b.boxed && b.lo == (Vec{}) && b.hi == (Vec{}):
		return Point(b.at).Grow(b.radius)
	case !b.boxed:
		return Box{b.lo.least(b.hi), b.lo.most(b.hi)}.Grow(b.radius).plus(Point(b.at))
	case b.lo == b.hi.Scale(-1):
		return enclose(b.at, &b.axes, b.hi)
	}
	return Box{b.lo, b.hi} // only an aligned box is off its own centre
}

// Overlaps reports whether b and o share a point, exactly.
func (b *Body) Overlaps(o *Body) bool {
	m := meeting{a: b, b: o}
	if m.start(); m.sharp() {
		return !m.separated()
	}
	if m.inRange() {
		_, gap := m.closest(m.apart)
		length := math.Sqrt(gap.Dot(gap))
		if length < m.radius-m.tolerance {
			return true
		}
		if length > m.tolerance && m.clearance(gap, m.apart) > (m.radius+m.tolerance)*length {
			return false
		}
	}
	return m.withinExactly()
}

// isPoint reports whether the core is one point.
func (b *Body) isPoint() bool { return b.lo == b.hi }

// frame returns the axes of a box, or of a point taken as one.
func (b *Body) frame() *[3]Vec {
	if b.boxed {
		return &b.axes
	}
	return &worldAxes
}

// middle returns the centre of the core, from at.
func (b *Body) middle() Vec {
	sum := b.lo.Add(b.hi)
	if b.boxed && sum != (Vec{}) {
		sum = combine(&b.axes, sum)
	}
	return sum.Scale(0.5)
}

// half returns a box's half sizes, or the way from a segment's middle to its end.
func (b *Body) half() Vec { return b.hi.Sub(b.lo).Scale(0.5) }

// reach returns how far the core extends from its middle along n, times n's length.
func (b *Body) reach(half, n Vec) float64 {
	if b.boxed {
		return project(&b.axes, n).abs().Dot(half)
	}
	return math.Abs(n.Dot(half))
}

func project(axes *[3]Vec, v Vec) Vec { return Vec{v.Dot(axes[0]), v.Dot(axes[1]), v.Dot(axes[2])} }

func (b *Body) size() float64 { return b.lo.abs().sum() + b.hi.abs().sum() + b.radius }

// meeting is a body a, which may move along a ray, and a body b that stands still.
// Its floats estimate the answer. They say so only if they clear the tolerance,
// which allows for axes that are not quite at right angles.
type meeting struct {
	a, b *Body
	ray  *Ray // nil if a stands still too; otherwise a is relative to its origin

	shift        Vec // from a.at to b.at, at the start
	apart        Vec // from a's middle to b's
	halfA, halfB Vec
	radius       float64 // of both together
	direction    Vec     // of the ray, at length 1, or zero
	length       float64 // of the ray, cut short well past b
	scale        float64 // no less than any distance that matters
	tolerance    float64
}

// start works out the rest from a, b and ray. Setting those here would move them to the heap.
func (m *meeting) start() {
	a, b, ray := m.a, m.b, m.ray
	if ray == nil {
		m.shift = b.at.Sub(a.at)
		m.measure(m.shift.abs().sum())
		return
	}
	from := b.at.Sub(ray.Origin())
	m.shift = from.Sub(a.at)
	if m.measure(from.abs().sum() + a.at.abs().sum()); ray.length > 0 {
		m.direction, m.length = ray.way().unit(), min(ray.length, 2*m.scale)
	}
}

func (m *meeting) measure(offset float64) {
	a, b := m.a, m.b
	m.apart, m.halfA, m.halfB = m.shift.Add(b.middle()).Sub(a.middle()), a.half(), b.half()
	m.radius, m.scale = a.radius+b.radius, offset+a.size()+b.size()
	m.tolerance = 2 * slack * m.scale
}

// inRange reports whether products of four lengths stay within float64.
func (m *meeting) inRange() bool { return m.scale > 0x1p-150 && m.scale < 0x1p150 }

// sharp reports whether both are boxes or points.
func (m *meeting) sharp() bool {
	return m.radius == 0 && (m.a.boxed || m.a.isPoint()) && (m.b.boxed || m.b.isPoint())
}

// clearance returns the room between the cores along n, times n's length. Whatever
// n is, they are at least that far apart.
func (m *meeting) clearance(n, apart Vec) float64 {
	return n.Dot(apart) - m.a.reach(m.halfA, n) - m.b.reach(m.halfB, n)
}

// way returns the direction of r at any length, rounded.
func (r *Ray) way() Vec {
	aim := Vec{r.aim[0], r.aim[1], r.aim[2]}
	if r.segment {
		return aim.Sub(r.Origin())
	}
	return aim
}
