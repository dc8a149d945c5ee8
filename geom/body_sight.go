package geom

import (
	"math"
	_ "unsafe" // for go:linkname
)

var _ = [...]any{dropHidden, rayLength} // see form.go

//go:linkname rayLength
func rayLength(r *Ray) float64 { return r.length }

// dropHidden removes from some indexes of points those whose segment from the eye
// touches b, and returns the rest, in their order. No point is farther from the eye
// than extent along any axis.
//
//go:linkname dropHidden
func dropHidden(b *Body, eye, extent Vec, points []Vec, indexes []int32) []int32 {
	// The segments and a box around b are seen along one of the box's axes, and what
	// is apart in that picture is apart.
	from := eye.Sub(b.at)
	scale := from.abs().sum() + b.size() + extent.sum()
	axes, half := b.axes, b.half().array()
	if !b.boxed {
		axes, half = worldAxes, b.half().abs().Add(splat(b.radius)).array()
	}
	k, spread := 2, project(&[3]Vec{axes[0].abs(), axes[1].abs(), axes[2].abs()}, extent).array()
	for i := range 2 {
		if spread[i] < spread[k] {
			k = i
		}
	}
	i, j, local := (k+1)%3, (k+2)%3, project(&axes, from.Sub(b.middle())).array()
	u, v, w, x, y, width, depth := axes[i], axes[j], axes[k], local[i], local[j], half[i], half[j]
	if x < 0 {
		u, x = u.Scale(-1), -x
	}
	if y < 0 {
		v, y = v.Scale(-1), -y
	}
	tolerance := 2 * slack * scale
	if !(scale > 0x1p-150 && scale < 0x1p150) {
		tolerance = math.NaN()
	}
	// What meets in the picture meets, if it is wholly between the box's top and bottom.
	headroom := half[k] - tolerance
	between := b.boxed && math.Abs(local[k]) < headroom
	level := b.boxed && spread[k] == 0 && w.largest() == 1 && standsOn(&axes, w.abs()) && from.Dot(w) == 0 && b.lo.array()[k] <= 0 && b.hi.array()[k] >= 0

	// A segment that starts past a side must come back to it.
	needX, needY := width-x, depth-y
	sure := math.Abs(needX) > tolerance && math.Abs(needY) > tolerance
	if needX > tolerance {
		needX = math.Inf(1)
	}
	if needY > tolerance {
		needY = math.Inf(1)
	}
	if !sure { // from the plane of a side, only the corners tell
		needX, needY = math.Inf(1), math.Inf(1)
	}
	// It is easy if all that surely meets in the picture meets.
	easy := bit(sure && (level || between && math.Abs(local[k])+spread[k] < headroom))
	clearX, clearY, hitX, hitY, area := needX+tolerance, needY+tolerance, needX-tolerance, needY-tolerance, tolerance*scale
	n := 0
	for _, index := range indexes {
		d := points[index].Sub(eye)
		dx, dy := d.Dot(u), d.Dot(v)
		room := width*math.Abs(dy) + depth*math.Abs(dx) - math.Abs(x*dy-y*dx)
		// Hidden and seen come in no pattern, so only doubt takes a branch.
		seen, met := bit(room < -area)|bit(dx > clearX)|bit(dy > clearY), bit(room > area)&bit(dx < hitX)&bit(dy < hitY)
		if seen|met&easy == 0 {
			surely := met == 1 && sure && between && math.Abs(local[k]+d.Dot(w)) < headroom
			seen = bit(!surely && !b.blocks(eye, points[index]))
		}
		indexes[n] = index
		n += int(seen)
	}
	return indexes[:n]
}

// blocks reports whether b touches the segment between two finite points.
func (b *Body) blocks(from, to Vec) bool {
	if b.boxed {
		if ray := Segment(from, to); ray.valid {
			m := meeting{a: new(Body), b: b, ray: &ray}
			m.start()
			return !m.separated()
		}
	}
	return b.Touches(&Body{lo: from, hi: to})
}
