package geom

import "github.com/vicinity/vicinity/internal/exact"

// body is a cuboid or frustum in exact arithmetic, relative to its origin.
type body struct {
	forward, left, up vector
	// Distance, half width and half height, at the near end and the far one.
	t, width, height [2]exact.Num
	// The half width and half height grow by this much per unit of distance.
	widening, heightening exact.Num
}

func (s *Shape) body(c *exact.Calc) body {
	w, h := c.Of(s.p[9]), c.Of(s.p[10])
	o := body{
		forward: exactly(c, s.vec(0)), left: exactly(c, s.vec(3)), up: exactly(c, s.vec(6)),
		t: [2]exact.Num{c.Of(s.lo), c.Of(s.hi)}, width: [2]exact.Num{w, w}, height: [2]exact.Num{h, h},
	}
	if s.kind == kindFrustum {
		o.widening, o.heightening = w, h
		for end, t := range o.t {
			o.width[end], o.height[end] = t.Mul(w), t.Mul(h)
		}
	}
	return o
}

// extent returns the interval that the body covers along n.
func (o *body) extent(n *vector) (lo, hi exact.Num) {
	along, sideways, upward := n.dot(&o.forward), n.dot(&o.left).Abs(), n.dot(&o.up).Abs()
	var middle, flare [2]exact.Num
	for end := range 2 {
		middle[end], flare[end] = along.Mul(o.t[end]), sideways.Mul(o.width[end]).Add(upward.Mul(o.height[end]))
	}
	return middle[0].Sub(flare[0]).Min(middle[1].Sub(flare[1])), middle[0].Add(flare[0]).Max(middle[1].Add(flare[1]))
}

// normals returns the normals of the faces, of either sign: the ends, then two
// sides and the top and bottom. A cuboid needs only the first three.
func (o *body) normals() [5]vector {
	left, right := o.forward.plus(o.widening, &o.left), o.forward.plus(o.widening.Neg(), &o.left)
	top, bottom := o.forward.plus(o.heightening, &o.up), o.forward.plus(o.heightening.Neg(), &o.up)
	return [5]vector{o.left.cross(&o.up), left.cross(&o.up), top.cross(&o.left), right.cross(&o.up), bottom.cross(&o.left)}
}

func (s *Shape) solidOverlapsExactly(b Box) bool {
	var c exact.Calc
	var p path
	for {
		p.set(&c, b, b, s.at)
		if yes := s.solidMeets(&c, &p); c.Settled() {
			return yes
		}
	}
}

// solidMeets is the full separating-axis test, for a box at rest or in motion.
func (s *Shape) solidMeets(c *exact.Calc, p *path) bool {
	o, during, one := s.body(c), always(c), c.Of(1)
	meets := func(n vector) bool {
		lo, hi := o.extent(&n)
		return p.across(c, &during, &n, lo, hi)
	}
	if !meets(vector{0: one}) || !meets(vector{1: one}) || !meets(vector{2: one}) {
		return false
	}
	faces, count := 3, 3
	directions := [6]vector{o.left, o.up, o.forward}
	if s.kind == kindFrustum {
		faces, count = 5, 6
		left, right := o.forward.plus(o.widening, &o.left), o.forward.plus(o.widening.Neg(), &o.left)
		directions[2], directions[3] = left.plus(o.heightening, &o.up), left.plus(o.heightening.Neg(), &o.up)
		directions[4], directions[5] = right.plus(o.heightening, &o.up), right.plus(o.heightening.Neg(), &o.up)
	}
	// Repeating a coordinate axis at an inexact length would make a box that
	// rests on a level face too close to call.
	normals := o.normals()
	for _, n := range normals[:faces] {
		if !n.alongAxis() && !meets(n) {
			return false
		}
	}
	for _, d := range directions[:count] {
		for i := range 3 {
			j, k := (i+1)%3, (i+2)%3
			var n vector
			if n[j], n[k] = d[k].Neg(), d[j]; !n.alongAxis() && !meets(n) {
				return false
			}
		}
	}
	return true
}

// corners numbers the corners by bits: 1 is left, 2 is up, 4 is far.
func (o *body) corners() (corners [8]vector) {
	for i := range corners {
		a, b := o.width[i>>2], o.height[i>>2]
		if i&1 == 0 {
			a = a.Neg()
		}
		if i&2 == 0 {
			b = b.Neg()
		}
		p := &corners[i]
		*p = p.plus(o.t[i>>2], &o.forward)
		*p = p.plus(a, &o.left)
		*p = p.plus(b, &o.up)
	}
	return corners
}

// solidNear is given a box that is clear of the solid. Then among the closest
// pairs of points there is one on an edge of the solid, or else one that joins
// a corner of the box to the inside of a face.
func (s *Shape) solidNear(c *exact.Calc, b Box, square exact.Num) bool {
	o := s.body(c)
	corners, normals := o.corners(), o.normals()
	lo, hi := offset(c, b.Min, s.at), offset(c, b.Max, s.at)
	for i := range corners {
		for bit := 1; bit < 8; bit <<= 1 {
			if i&bit == 0 && nearSegment(c, 3, &lo, &hi, &corners[i], &corners[i|bit], square) {
				return true
			}
		}
	}
	for _, f := range [6]struct {
		normal  int
		corners [4]int
	}{{0, [4]int{0, 1, 3, 2}}, {0, [4]int{4, 5, 7, 6}}, {1, [4]int{1, 3, 7, 5}}, {2, [4]int{2, 3, 7, 6}}, {3, [4]int{0, 2, 6, 4}}, {4, [4]int{0, 1, 5, 4}}} {
		rim := [4]vector{corners[f.corners[0]], corners[f.corners[1]], corners[f.corners[2]], corners[f.corners[3]]}
		for i := range 8 {
			p := lo
			for axis := range p {
				if i>>axis&1 != 0 {
					p[axis] = hi[axis]
				}
			}
			if overFace(c, &p, &normals[f.normal], &rim, square) {
				return true
			}
		}
	}
	return false
}

// overFace reports whether p is within √square of the face's plane, straight
// above the face. A face with no area has nothing above it.
func overFace(c *exact.Calc, p, normal *vector, rim *[4]vector, square exact.Num) bool {
	d := p.minus(&rim[0])
	if !c.LessEq(d.dot(normal).Square(), square.Mul(normal.dot(normal))) {
		return false
	}
	var left, right bool
	for i := range rim {
		edge, to := rim[(i+1)%4].minus(&rim[i]), p.minus(&rim[i])
		across := edge.cross(&to)
		turn := c.Sign(across.dot(normal))
		left, right = left || turn > 0, right || turn < 0
	}
	return left != right
}
