package geom

import (
	"math"
	_ "unsafe" // for go:linkname

	"github.com/vicinity/vicinity/internal/form"
)

var _ = [...]any{shadowOf, blocks, rayLength} // see form.go

//go:linkname rayLength
func rayLength(r *Ray) float64 { return r.length }

// shadowOf sets s for the segments from an eye to points that are no farther than extent
// from it along any axis. It reports false if floats can decide nothing about them.
//
//go:linkname shadowOf
func shadowOf(b *Body, eye, extent Vec, s *form.Shadow) bool {
	from := eye.Sub(b.at)
	scale := from.abs().sum() + b.size() + extent.sum()
	if !(scale > 0x1p-150 && scale < 0x1p150) {
		return false
	}
	// The segments and a box around b are seen along w, the box's axis on which they
	// spread least. What is apart in that picture is apart.
	axes, half := &b.axes, b.half()
	if !b.boxed {
		axes, half = &worldAxes, half.abs().Add(splat(b.radius))
	}
	u, v, w := axes[0], axes[1], axes[2]
	spread := w.abs().Dot(extent)
	if spread > 0 {
		if other := u.abs().Dot(extent); other < spread {
			u, w, half.X, half.Z, spread = w, u, half.Z, half.X, other
		}
		if other := v.abs().Dot(extent); other < spread {
			v, w, half.Y, half.Z, spread = w, v, half.Z, half.Y, other
		}
	}
	local := from.Sub(b.middle())
	x, y, z := local.Dot(u), local.Dot(v), local.Dot(w)
	u, v, x, y = u.Scale(math.Copysign(1, x)), v.Scale(math.Copysign(1, y)), math.Abs(x), math.Abs(y)
	tolerance := 2 * slack * scale

	// A segment that starts past a side must come back to it. From the plane of a side,
	// only the corners tell.
	needX, needY := half.X-x, half.Y-y
	sure := math.Abs(needX) > tolerance && math.Abs(needY) > tolerance
	needX, needY = needX+endless[bit(needX >= -tolerance)], needY+endless[bit(needY >= -tolerance)]

	// What meets in the picture meets, if it is wholly between the box's top and bottom.
	room := half.Z - tolerance
	switch {
	case !sure || !b.boxed:
		room = 0
	case spread == 0 && b.spans(from, u, v, w):
		room = math.Inf(1)
	case math.Abs(z) >= room:
		room = 0
	}
	const axis = form.ShadowAxes
	s[axis], s[axis+1], s[axis+2], s[axis+3], s[axis+4], s[axis+5], s[axis+6], s[axis+7], s[axis+8] = u.X, u.Y, u.Z, v.X, v.Y, v.Z, w.X, w.Y, w.Z
	s[form.ShadowEye], s[form.ShadowEye+1], s[form.ShadowEye+2] = x, y, z
	s[form.ShadowHalf], s[form.ShadowHalf+1], s[form.ShadowRoom] = half.X, half.Y, room
	s[form.ShadowClear], s[form.ShadowClear+1] = needX+tolerance, needY+tolerance
	s[form.ShadowReach], s[form.ShadowReach+1] = needX-tolerance, needY-tolerance
	s[form.ShadowArea], s[form.ShadowArea+1] = tolerance*scale, -tolerance*scale
	return true
}

// endless chooses without a branch, where the choice follows no pattern.
var endless = [2]float64{0, math.Inf(1)}

// spans reports true only if the box's axis w is a coordinate axis, u and v are level, and
// the box reaches the height of a point that is given from at. Flat boxes need this, since
// they leave no room for a tolerance.
func (b *Body) spans(from, u, v, w Vec) bool {
	if bit(w.X == 0)+bit(w.Y == 0)+bit(w.Z == 0) != 2 || w.abs().sum() != 1 || u.Dot(w) != 0 || v.Dot(w) != 0 {
		return false
	}
	height := from.Dot(w)
	if b.lo == b.hi.Scale(-1) {
		return height == 0
	}
	return b.lo.Dot(w) <= height && height <= b.hi.Dot(w) // only an aligned box is off its centre, and its at is zero
}

// blocks reports whether b touches the segment between two finite points.
//
//go:linkname blocks
func blocks(b *Body, from, to Vec) bool {
	if b.boxed {
		if ray := Segment(from, to); ray.valid {
			m := meeting{a: new(Body), b: b, ray: &ray}
			m.start()
			return !m.separated()
		}
	}
	return b.Overlaps(&Body{lo: from, hi: to})
}
