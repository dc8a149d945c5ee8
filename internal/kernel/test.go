package kernel

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
)

// A test sorts a page's float32 boxes into sure hits, sure misses and the few
// between, whose exact boxes the caller must test. The verdicts hold because:
//
//  1. Every test compares a box with the shape's bounds. Both are rounded alike,
//     and rounding never reverses an order, so that step needs no tolerance.
//  2. The other steps subtract the core, which is a shape's centre or a ray's
//     start. Let u = 2^-24, and M be how far the core is from the page's origin.
//     A side D from the core is at most M + |D| from that origin, so three
//     roundings leave its offset within 2u(M + |D|), and 2^-149 for underflow.
//  3. Only offsets up to the shape's size S matter: a ball's are squared and
//     compared with its radius, and a box is cut down to the shape's bounds before
//     it meets a face. Rounding the faces and summing up lose under 16uS more.
//  4. So a distance or a height is off by less than 2uM + 20uS, and by 2^-73 where
//     a square underflows. A verdict must clear 32u(M + S) + 2^-70.
//  5. A ray has no size. Its start is grown by 32uM, and the errors that are in
//     proportion to D are so to the distances too, which are moved by 32u.
const (
	relativeSlack = 0x1p-19
	absoluteSlack = 0x1p-70

	// Outside these sizes squares underflow or overflow, and only step 1 is used.
	leastSize = 0x1p-55
	mostSize  = 0x1p60
	// From this M on, offsets may overflow, and the slack is infinite.
	mostOffset = 0x1p88
)

// The kinds of test, as gen/tests.go numbers them. One is added for three axes.
const (
	kindBox uint32 = 2 * iota
	kindCircle
	kindRay
	kindQuad
	kindSector
	kindWideSector
	kindSphere
	kindSolid
)

// Test is a shape or a ray, ready for the kernels.
type Test struct {
	// The kernels read these, at the offsets in gen/tests.go and gen/search.go.
	swap      [3]uint32 // all ones: the ground is XZ, or a ray runs down this axis
	byAxis    [2]Quad   // the bounds from the core, or a ray's distance per unit
	faces     [6][7]float32
	minusHuge float32
	// Bounds is a query that holds the shape.
	Bounds [2]Exact
	core   [2]Exact  // as a query
	axes   [2]uint32 // a byte for each place of the core: all ones where it counts
	radius float64   // or how far a ray goes
	size   float64

	kind   uint32
	needsZ bool // even if every box is at Z = 0
}

func (t *Test) setAxes(x, y, z bool) {
	const both = 0x00ff_00ff // an axis has two places
	t.axes[0], t.axes[1] = bit(x)*both|bit(y)*both<<8, bit(z)*both
}

func (t *Test) counts(axis uint32) bool { return t.axes[axis>>1&1]>>(axis&1*8)&1 != 0 }

// Frame is the part of a test that depends on a page's origin.
type Frame struct {
	bounds, core      [2]Quad
	outer, inner      float32 // a ball's squares; outer is also a ray's length
	slack, minusSlack float32
	kind              uint32
}

// setQuery makes q the query for a box. The unused axis is wide, so that it never ties.
func setQuery(q *[2]Exact, lo, hi geom.Vec) {
	q[0][0], q[0][1], q[0][2], q[0][3] = hi.X, hi.Y, -lo.X, -lo.Y
	q[1][0], q[1][1], q[1][2], q[1][3] = hi.Z, 1, -lo.Z, 1
}

// SetBox makes t the test for a box, which may be infinite.
func (t *Test) SetBox(b *geom.Box) {
	setQuery(&t.Bounds, b.Min, b.Max)
	t.kind, t.needsZ = kindBox, false
}

// Clip makes a finished test ask for a box as well.
func (t *Test) Clip(b *geom.Box) {
	var q [2]Exact
	setQuery(&q, b.Min, b.Max)
	t.Bounds[0].Include(&q[0])
	t.Bounds[1].Include(&q[1])
}

// SetRound narrows a test of bounds to what is within radius of a core, on the
// given axes. It reports false, and changes nothing, if the kernels cannot.
func (t *Test) SetRound(lo, hi geom.Vec, radius float64, axes form.Axes) bool {
	if !(radius >= leastSize && radius <= mostSize) {
		return false
	}
	t.setCore(lo, hi, axes)
	t.kind, t.radius, t.size = kindCircle, radius, radius
	if axes == form.XYZ {
		t.kind, t.needsZ = kindSphere, lo.Z > 0 || hi.Z < 0
	}
	return true
}

func (t *Test) setCore(lo, hi geom.Vec, axes form.Axes) {
	setQuery(&t.core, lo, hi)
	t.setAxes(true, axes != form.XZ, axes != form.XY)
	t.needsZ, t.swap[0] = axes != form.XY, -bit(axes == form.XZ)
}

// SetFaces is SetRound for a form with faces, which are moved out by margin.
func (t *Test) SetFaces(f *form.Form, faces *form.Faces, margin float64) bool {
	at, size, clip := f.At, 0.0, [2]Quad{}
	for i, axis := range f.Axes.List() {
		q := &t.Bounds[axis/2]
		lo, hi := -q[axis%2+2]-at[axis], q[axis%2]-at[axis]
		clip[i/2][i%2], clip[i/2][i%2+2], size = float32(lo), float32(-hi), size+max(-lo, hi)
	}
	if size = max(size, f.Radius+margin); !(size >= leastSize && size <= mostSize) {
		return false
	}
	core := geom.Vec{X: at[0], Y: at[1], Z: at[2]}
	t.setCore(core, core, f.Axes)
	t.byAxis, t.radius, t.size, t.minusHuge = clip, f.Radius+margin, size, -math.MaxFloat32
	t.kind = [...]uint32{form.Quad: kindQuad, form.Sector: kindSector, form.WideSector: kindWideSector, form.Solid: kindSolid}[f.Kind]
	if f.Kind == form.WideSector {
		margin = -margin
	}
	for i := range faces {
		from, to := &faces[i], &t.faces[i]
		for axis, n := range from.Normal { // halved, as the kernels double the centre
			to[axis], to[3+axis] = float32(n/2), float32(math.Abs(n)/2)
		}
		to[6] = float32(max(-from.Level-margin, -4*mostSize))
	}
	return true
}

// SetRay narrows a test of bounds to a ray. stretch is the distance that it travels
// for each unit of an axis, negative going down it, and 0 if it keeps to one value.
func (t *Test) SetRay(start geom.Vec, stretch *[3]float64, length float64) {
	setQuery(&t.core, start, start)
	t.kind, t.radius, t.needsZ = kindRay, length, stretch[2] != 0
	t.setAxes(t.setStretch(0, stretch[0]), t.setStretch(1, stretch[1]), t.setStretch(2, stretch[2]))
}

// setStretch reports false for an axis on which the bounds must decide.
func (t *Test) setStretch(axis uint8, k float64) bool {
	t.swap[axis], k = -bit(k < 0), math.Abs(k)
	counts := k != 0 && k <= mostSize
	if !counts {
		k = 1
	}
	t.byAxis[axis/2][axis%2], t.byAxis[axis/2][axis%2+2] = float32(k*(1-relativeSlack)), float32(-k)
	return counts
}

// kindFor returns the kind of t's frames.
func (t *Test) kindFor(hasZ bool) uint32 {
	switch {
	case hasZ || t.needsZ:
		return t.kind + 1
	case t.kind == kindSphere:
		return kindCircle
	}
	return t.kind
}

// Frame sets f for a page with the given origin. [Set.Select] does the same in gen/search.go.
func (t *Test) Frame(f *Frame, origin *Box, hasZ bool) {
	narrow(&f.bounds[0], &t.Bounds[0], &origin[0])
	if f.kind = t.kindFor(hasZ); f.kind&1 != 0 {
		narrow(&f.bounds[1], &t.Bounds[1], &origin[1])
	}
	if t.kind == kindBox {
		return
	}
	if t.kind == kindRay {
		for axis := range 2 + f.kind&1 {
			plane, i := axis>>1&1, axis&1
			hi, lo := t.core[plane][i]-origin[plane][i], t.core[plane][i+2]-origin[plane][i+2]
			m := math.Abs(hi) + math.Abs(lo)
			grow := m*relativeSlack + absoluteSlack*absoluteSlack
			if hi, lo = hi+grow, lo+grow; !t.counts(axis) || !(m < mostOffset) {
				hi, lo = math.Inf(1), math.Inf(1)
			}
			f.core[plane][i], f.core[plane][i+2] = float32(hi), float32(lo)
		}
		f.outer = float32(t.radius + absoluteSlack*absoluteSlack)
		return
	}
	offset := t.placeCore(f, origin, 0, 0)
	if y := t.placeCore(f, origin, 0, 1); t.counts(1) {
		offset += y
	}
	if f.kind&1 != 0 {
		if z := t.placeCore(f, origin, 1, 0); t.counts(2) {
			offset += z
		}
	}
	slack := (offset+t.size)*relativeSlack + absoluteSlack
	if !(offset < mostOffset) {
		slack = math.Inf(1)
	}
	outer, inner := t.radius+slack, most(t.radius-slack, 0)
	f.outer, f.inner, f.slack, f.minusSlack = float32(outer*outer), float32(inner*inner), float32(slack), float32(-slack)
}

// placeCore sets one axis of a frame's core, and returns how far that is from the origin.
func (t *Test) placeCore(f *Frame, origin *Box, plane, i int) float64 {
	hi, lo := t.core[plane][i]-origin[plane][i], t.core[plane][i+2]-origin[plane][i+2]
	f.core[plane][i], f.core[plane][i+2] = float32(hi), float32(lo)
	return math.Abs(hi) + math.Abs(lo)
}

// narrow is Narrow in place. Copying its result would stall on the four stores.
func narrow(q *Quad, e, origin *Exact) {
	q[0], q[1], q[2], q[3] = float32(e[0]-origin[0]), float32(e[1]-origin[1]), float32(e[2]-origin[2]), float32(e[3]-origin[3])
}
