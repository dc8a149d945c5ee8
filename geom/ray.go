package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// Ray is a half-line or a segment. It is immutable and safe for concurrent
// use. The zero Ray is invalid.
type Ray struct {
	origin [3]float64
	aim    [3]float64 // a ray's direction or a segment's end, as given
	// stretch is the distance travelled per unit of each axis: negative going
	// down the axis, 0 if the ray keeps that coordinate.
	stretch [3]float64
	length  float64
	segment bool
	valid   bool
	extreme bool // a stretch overflowed
	err     error
}

// NewRay returns the half-line from origin along direction, which need not
// have length 1 but must not be zero.
func NewRay(origin, direction Vec) (r Ray) {
	if !origin.finite() || !direction.finite() {
		return Ray{err: firstError(checkVec("ray origin", origin), checkVec("ray direction", direction))}
	}
	if direction == (Vec{}) {
		return Ray{err: invalid("ray direction (0, 0, 0) is zero")}
	}
	r.length = math.Inf(1)
	r.set(origin, direction, direction)
	return r
}

// Segment returns the ray that starts at from and stops at to, both included.
// If they are equal it is that one point.
func Segment(from, to Vec) (r Ray) {
	d := to.Sub(from)
	if !d.finite() {
		return Ray{err: firstError(checkVec("segment start", from), checkVec("segment end", to), checkVec("segment extent", d))}
	}
	r.length, r.segment = d.Len(), true
	r.set(from, to, d)
	return r
}

// set writes one number at a time, since copying an array that was just filled stalls the processor.
func (r *Ray) set(origin, aim, d Vec) {
	r.origin[0], r.origin[1], r.origin[2], r.aim[0], r.aim[1], r.aim[2] = origin.X, origin.Y, origin.Z, aim.X, aim.Y, aim.Z
	largest := d.largest()
	norm := d.over(largest).Len()
	stretch := func(x float64) float64 {
		if x == 0 {
			return 0
		}
		return largest / x * norm
	}
	k := Vec{stretch(d.X), stretch(d.Y), stretch(d.Z)}
	r.stretch[0], r.stretch[1], r.stretch[2], r.extreme, r.valid = k.X, k.Y, k.Z, !k.finite(), true
}

// Err returns why r is invalid, or nil. An invalid ray hits nothing.
func (r Ray) Err() error {
	if !r.valid && r.err == nil {
		return errZeroRay
	}
	return r.err
}

// Origin returns where r starts.
func (r Ray) Origin() Vec { return Vec{r.origin[0], r.origin[1], r.origin[2]} }

// At returns the point at the given distance along r, such as that of a hit.
func (r Ray) At(distance float64) Vec {
	p := r.origin
	for i, k := range r.stretch {
		if k != 0 {
			p[i] += distance / k
		}
	}
	return Vec{p[0], p[1], p[2]}
}

// Hit reports whether r touches b, which may be infinite, and how far from the
// origin it first does: 0 from inside. Hit or miss is exact. The distance is
// in world units and rounded, but a box that contains another is never farther.
func (r Ray) Hit(b Box) (distance float64, ok bool) { return r.hit(&b) }

func (r *Ray) hit(b *Box) (distance float64, ok bool) {
	if !r.valid || !b.Min.atMost(b.Max) {
		return 0, false
	}
	var lo, hi [3]float64
	lo[0], lo[1], lo[2], hi[0], hi[1], hi[2] = b.Min.X, b.Min.Y, b.Min.Z, b.Max.X, b.Max.Y, b.Max.Z
	enter, leave := 0.0, math.Inf(1)
	for i := range 3 {
		o, k := r.origin[i], r.stretch[i]
		in, out := lo[i]-o, hi[i]-o
		if k <= 0 {
			in, out = -out, -in
		}
		if out < 0 || k == 0 && in > 0 || r.segment && (k > 0 && r.aim[i] < lo[i] || k < 0 && r.aim[i] > hi[i]) {
			return 0, false
		}
		if k == 0 {
			continue
		}
		if d := in * math.Abs(k); d > enter {
			enter = d
		}
		if d := out * math.Abs(k); d < leave {
			leave = d
		}
	}
	switch sure := !r.extreme && enter < huge; {
	case sure && enter > leave*(1+slack)+dust:
		return 0, false
	case enter == 0, sure && enter*(1+slack)+dust < leave:
	case !r.passes(&lo, &hi):
		return 0, false
	case r.extreme:
		enter = r.farEntry(&lo, &hi)
	}
	return min(enter, r.length), true
}

// sides returns the faces of the box on axis i in the order that r meets them.
func (r *Ray) sides(lo, hi *[3]float64, i int) (in, out float64) {
	if r.stretch[i] < 0 {
		return hi[i], lo[i]
	}
	return lo[i], hi[i]
}

// step returns the direction on axis i as an exact difference.
func (r *Ray) step(i int) (to, from float64) {
	if r.segment {
		return r.aim[i], r.origin[i]
	}
	return r.aim[i], 0
}

// passes reports whether the line of r enters every slab of the box before it
// leaves another.
func (r *Ray) passes(lo, hi *[3]float64) bool {
	var c exact.Calc
	for {
		yes := true
		for pair := range 9 {
			i, j := pair/3, pair%3
			if i == j || r.stretch[i] == 0 || r.stretch[j] == 0 {
				continue
			}
			in, _ := r.sides(lo, hi, i)
			_, out := r.sides(lo, hi, j)
			if (in-r.origin[i])*r.stretch[i] > 0 {
				yes = yes && finite(in) && (!finite(out) || c.LessEq(
					c.Diff(in, r.origin[i]).Mul(c.Diff(r.step(j))).Abs(),
					c.Diff(out, r.origin[j]).Mul(c.Diff(r.step(i))).Abs()))
			}
		}
		if c.Settled() {
			return yes
		}
	}
}

// farEntry is the distance of a hit for a direction whose components differ so
// much that their ratio overflows, so it keeps exponents apart.
func (r *Ray) farEntry(lo, hi *[3]float64) (enter float64) {
	var d [3]float64
	for i := range d {
		to, from := r.step(i)
		d[i] = to - from
	}
	norm, normExp := math.Frexp(Vec{d[0], d[1], d[2]}.Scale(0.5).Len())
	for i := range d {
		if d[i] != 0 {
			in, _ := r.sides(lo, hi, i)
			way, wayExp := math.Frexp(in - r.origin[i])
			step, stepExp := math.Frexp(d[i])
			enter = max(enter, math.Ldexp(way/step*norm, wayExp-stepExp+normExp+1))
		}
	}
	return enter
}
