package geom

import "math"

// Rotation is an orientation in 3D. It takes +X to the forward axis of what it
// turns, +Y to its left and +Z to its up. The zero Rotation turns nothing.
// Quarter turns about the coordinate axes, and their compositions, are exact.
// A Rotation is immutable and safe for concurrent use.
//
// A constructor that is given a bad argument returns an invalid Rotation,
// which [Rotation.Err] and every shape built from it report.
type Rotation struct {
	// A quaternion scaled so that its largest component is 1, which quarter
	// turns survive without rounding. The identity is all zeros.
	v Vec
	w float64
	// fault, if set, names the argument that was refused; v holds its value.
	fault fault
}

type fault uint8

const (
	badAngle fault = iota + 1
	badAxis
	badQuaternion
	badForward
	badUp
)

// Yaw returns the rotation by angle about +Z, from +X toward +Y: the rotation
// of 2D data. In a Y-up world, use [AxisAngle] or [Look].
func Yaw(angle float64) Rotation { return AxisAngle(Vec{Z: 1}, angle) }

// AxisAngle returns the rotation by angle about axis, by the right-hand rule.
// axis need not have length 1 but must not be zero.
func AxisAngle(axis Vec, angle float64) Rotation {
	switch {
	case !finite(angle):
		return Rotation{w: angle, fault: badAngle}
	case !isDirection(axis):
		return Rotation{v: axis, fault: badAxis}
	}
	sin, cos := sincos(angle / 2)
	v := axis.unit().Scale(sin)
	return Quaternion(v.X, v.Y, v.Z, cos)
}

// Quaternion returns the rotation with vector part x, y, z and scalar part w.
// It need not have length 1 but must not be zero.
func Quaternion(x, y, z, w float64) Rotation {
	v := Vec{x, y, z}
	if !v.finite() || !finite(w) || v == (Vec{}) && w == 0 {
		return Rotation{v: v, w: w, fault: badQuaternion}
	}
	if v == (Vec{}) {
		return Rotation{}
	}
	largest := w
	for _, c := range v.array() {
		if math.Abs(c) > math.Abs(largest) {
			largest = c
		}
	}
	if v = v.over(largest); v == (Vec{}) {
		return Rotation{}
	}
	return Rotation{v: v, w: w / largest}
}

// Look returns the rotation whose forward axis points along forward, and whose
// up axis is as close to up as it can be. Neither may be zero. If they are
// parallel, it chooses the roll.
func Look(forward, up Vec) Rotation {
	switch {
	case !isDirection(forward):
		return Rotation{v: forward, fault: badForward}
	case !isDirection(up):
		return Rotation{v: up, fault: badUp}
	}
	f := forward.unit()
	var l Vec
	for _, hint := range [...]Vec{up.unit(), {X: 1}, {Y: 1}} {
		if l = hint.Cross(f); l.largest() > 0x1p-40 {
			break
		}
	}
	u := f.Cross(l).unit()
	l = u.Cross(f)
	// Each case is the same quaternion times one of its components; the
	// largest of them is the accurate one.
	switch trace := f.X + l.Y + u.Z; max(trace, f.X, l.Y, u.Z) {
	case trace:
		return Quaternion(l.Z-u.Y, u.X-f.Z, f.Y-l.X, 1+trace)
	case f.X:
		return Quaternion(1+f.X-l.Y-u.Z, f.Y+l.X, u.X+f.Z, l.Z-u.Y)
	case l.Y:
		return Quaternion(f.Y+l.X, 1-f.X+l.Y-u.Z, l.Z+u.Y, u.X-f.Z)
	default:
		return Quaternion(u.X+f.Z, l.Z+u.Y, 1-f.X-l.Y+u.Z, f.Y-l.X)
	}
}

func isDirection(v Vec) bool { return v.finite() && v != Vec{} }

// Err returns why r is invalid, or nil.
func (r Rotation) Err() error {
	if r.fault == 0 {
		return nil
	}
	return r.refusal()
}

func (r Rotation) refusal() error {
	switch r.fault {
	case badAngle:
		return invalid("rotation angle %v is not finite", r.w)
	case badQuaternion:
		return invalid("quaternion (%v, %v, %v, %v) is zero or not finite", r.v.X, r.v.Y, r.v.Z, r.w)
	default:
		name := [...]string{badAxis: "rotation axis", badForward: "forward direction", badUp: "up direction"}[r.fault]
		return invalid("%s (%v, %v, %v) is zero or not finite", name, r.v.X, r.v.Y, r.v.Z)
	}
}

// Quaternion returns r as a quaternion whose largest component is 1, rather
// than its length. Given these four, [Quaternion] returns r exactly. They are
// NaN if r is invalid.
func (r Rotation) Quaternion() (x, y, z, w float64) {
	switch {
	case r.fault != 0:
		return math.NaN(), math.NaN(), math.NaN(), math.NaN()
	case r.v == Vec{}:
		return 0, 0, 0, 1
	}
	return r.v.X, r.v.Y, r.v.Z, r.w
}

// Compose returns the rotation that applies inner first and then r.
func (r Rotation) Compose(inner Rotation) Rotation {
	switch {
	case r.fault != 0, inner == Rotation{}:
		return r
	case inner.fault != 0, r == Rotation{}:
		return inner
	}
	v := inner.v.Scale(r.w).Add(r.v.Scale(inner.w)).Add(r.v.Cross(inner.v))
	return Quaternion(v.X, v.Y, v.Z, float64(r.w*inner.w)-r.v.Dot(inner.v))
}

// Inverse returns the rotation that undoes r.
func (r Rotation) Inverse() Rotation {
	if r.fault != 0 {
		return r
	}
	x, y, z, w := r.Quaternion()
	return Quaternion(x, y, z, -w)
}

// mirrored returns r as it looks when each axis whose sign is −1 is reversed.
func (r Rotation) mirrored(signs Vec) Rotation {
	if r.fault != 0 || r == (Rotation{}) || signs == splat(signs.X) {
		return r
	}
	v := r.v.times(signs).Scale(signs.X * signs.Y * signs.Z)
	return Quaternion(v.X, v.Y, v.Z, r.w)
}

// Apply returns v turned by r, and NaNs if r is invalid.
func (r Rotation) Apply(v Vec) Vec {
	axes := r.axes()
	return combine(&axes, v)
}

func combine(axes *[3]Vec, v Vec) Vec {
	return axes[0].Scale(v.X).Add(axes[1].Scale(v.Y)).Add(axes[2].Scale(v.Z))
}

// axes returns forward, left and up. Dividing by the norm last, instead of
// normalizing first, makes the axis of a turn about X, Y or Z exact.
func (r Rotation) axes() [3]Vec {
	if r == (Rotation{}) {
		return [3]Vec{{X: 1}, {Y: 1}, {Z: 1}}
	}
	x, y, z, w := r.Quaternion()
	xx, yy, zz, ww := float64(x*x), float64(y*y), float64(z*z), float64(w*w)
	xy, xz, yz := float64(2*x*y), float64(2*x*z), float64(2*y*z)
	wx, wy, wz := float64(2*w*x), float64(2*w*y), float64(2*w*z)
	norm := ww + xx + yy + zz
	return [3]Vec{
		Vec{(ww + xx) - (yy + zz), xy + wz, xz - wy}.over(norm),
		Vec{xy - wz, (ww + yy) - (xx + zz), yz + wx}.over(norm),
		Vec{xz + wy, yz - wx, (ww + zz) - (xx + yy)}.over(norm),
	}
}
