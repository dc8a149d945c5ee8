package main

// The tests of boxes against shapes. kernel.Test explains their arithmetic and its error.

// test is one kind of kernel.Test, on two axes or three.
type test struct {
	name    string
	kind    int // as kernel.Frame has it
	hasZ    bool
	results []*expr // maybe, and sure unless it never is
	numbers int     // in the q of a test of columns
}

func (t test) isBox() bool { return t.kind/2 == 0 }
func (t test) isRay() bool { return t.kind/2 == 2 }

// tests are in the order that the kernels look for them: the most used first.
func tests() (all []test) {
	for _, hasZ := range []bool{false, true} {
		for kind, t := range []struct {
			name  string
			build func(boxes) []*expr
		}{
			{"box", boxTest},
			{"circle", func(b boxes) []*expr { return ballTest(b, b.onGround()) }},
			{"ray", rayTest},
			{"quad", func(b boxes) []*expr { return convexTest(b, b.onGround, 4) }},
			{"sector", func(b boxes) []*expr { return sectorTest(b, false) }},
			{"wideSector", func(b boxes) []*expr { return sectorTest(b, true) }},
			{"sphere", func(b boxes) []*expr { return ballTest(b, b.fromCore()) }},
			{"solid", func(b boxes) []*expr { return convexTest(b, b.fromCore, 6) }},
		} {
			if hasZ {
				all = append(all, test{name: t.name + "3D", kind: 2*kind + 1, hasZ: true, results: t.build(loadBoxes(3))})
			} else if t.name != "sphere" && t.name != "solid" {
				all = append(all, test{name: t.name + "2D", kind: 2 * kind, results: t.build(loadBoxes(2))})
			}
		}
	}
	return all
}

// boxes has, for each axis, the minimum and the negated maximum.
type boxes [][2]*expr

func loadBoxes(axes int) boxes {
	b := make(boxes, axes)
	for axis := range b {
		for side := range 2 {
			b[axis][side] = newExpr(opPlace)
			b[axis][side].plane, b[axis][side].place = axis/2, axis%2+2*side
		}
	}
	return b
}

// side is one side of a [2]Quad in a kernel.Frame or a kernel.Test.
func side(arg, name string, offset, axis, side int) *expr {
	plane, place := axis/2, axis%2+2*side
	return constant(arg, offset+16*plane+4*place, ".%s[%d][%d]", name, plane, place)
}

// The fields of kernel.Frame and kernel.Test.
const kindAt = 80

func bound(axis, s int) *expr { return side("f", "bounds", 0, axis, s) }
func core(axis, s int) *expr  { return side("f", "core", 32, axis, s) }
func outer() *expr            { return constant("f", 64, ".outer") }
func inner() *expr            { return constant("f", 68, ".inner") }
func slack() *expr            { return constant("f", 72, ".slack") }
func minusSlack() *expr       { return constant("f", 76, ".minusSlack") }
func minusHuge() *expr        { return constant("t", 212, ".minusHuge") }
func swap(axis int) *expr     { return constant("t", 4*axis, ".swap[%d]", axis) }
func byAxis(axis, s int) *expr {
	return side("t", "byAxis", 12, axis, s)
}
func face(i, term int) *expr { return constant("t", 44+28*i+4*term, ".faces[%d][%d]", i, term) }

func (b boxes) inBounds(compare func(a, b *expr) *expr) (all *expr) {
	for axis := range b {
		for s, e := range b[axis] {
			all = and(all, compare(e, bound(axis, s)))
		}
	}
	return all
}

// fromCore returns how far each side lies beyond the core.
func (b boxes) fromCore() boxes {
	d := make(boxes, len(b))
	for axis := range b {
		d[axis] = [2]*expr{sub(b[axis][0], core(axis, 0)), sub(b[axis][1], core(axis, 1))}
	}
	return d
}

// onGround is fromCore for the two axes of the ground.
func (b boxes) onGround() boxes {
	d := b.fromCore()
	if len(d) == 3 {
		d[1] = [2]*expr{choose(swap(0), d[2][0], d[1][0]), choose(swap(0), d[2][1], d[1][1])}
	}
	return d[:2]
}

// clipped cuts boxes that are relative to the core down to the shape's bounds.
func (b boxes) clipped() boxes {
	for axis := range b {
		b[axis] = [2]*expr{most(b[axis][0], byAxis(axis, 0)), most(b[axis][1], byAxis(axis, 1))}
	}
	return b
}

// squares returns the sum over the axes of the square of some offset.
func (b boxes) squares(offset func(lo, hi *expr) *expr) (sum *expr) {
	for _, sides := range b {
		d := offset(sides[0], sides[1])
		sum = addProduct(sum, d, d)
	}
	return sum
}

func gap(lo, hi *expr) *expr { return most(lo, most(hi, zero())) }

// heights returns, over some faces, the greatest height of a box's lowest point
// above one, and the two greatest heights of its highest point.
func (b boxes) heights(faces int) (lowest, highest, second *expr) {
	for axis, sides := range b { // twice the centre, and minus the size
		b[axis] = [2]*expr{sub(sides[0], sides[1]), add(sides[0], sides[1])}
	}
	for i := range faces {
		middle, dip := face(i, 6), (*expr)(nil)
		for axis := range b {
			middle, dip = mulAdd(b[axis][0], face(i, axis), middle), addProduct(dip, b[axis][1], face(i, 3+axis))
		}
		low, high := add(middle, dip), sub(middle, dip)
		switch i {
		case 0:
			lowest, highest = most(low, minusHuge()), high
			continue
		case 1:
			second = least(high, highest)
		default:
			second = most(least(high, highest), second)
		}
		lowest, highest = most(low, lowest), most(high, highest)
	}
	return lowest, highest, second
}

func boxTest(b boxes) []*expr { return []*expr{b.inBounds(atMost), b.inBounds(below)} }

func ballTest(b, d boxes) []*expr {
	near := d.squares(gap)
	maybe, sure := and(b.inBounds(atMost), atMost(near, outer())), below(near, inner())
	if len(b) > len(d) { // a circle has a range of heights
		sure = and(b.inBounds(below), sure)
	}
	return []*expr{maybe, sure}
}

// A box surely meets a convex shape if it reaches behind every face, and lies
// wholly behind all but one.
func convexTest(b boxes, offsets func() boxes, faces int) []*expr {
	maybe, sure := b.inBounds(atMost), b.inBounds(below)
	lowest, _, second := offsets().clipped().heights(faces)
	return []*expr{and(maybe, atMost(lowest, slack())), and(sure, below(most(second, lowest), minusSlack()))}
}

// A sector's rim counts as one more face. The two faces of a wide sector bound
// the wedge that it leaves out.
func sectorTest(b boxes, wide bool) []*expr {
	maybe, sure := b.inBounds(atMost), b.inBounds(below)
	d := b.onGround().clipped()
	near := d.squares(gap)
	maybe = and(maybe, atMost(near, outer()))
	reachesDisc, inDisc := below(near, inner()), below(d.squares(least), inner())
	lowest, highest, second := d.heights(2)
	inWedge, reachesWedge := below(highest, minusSlack()), below(most(second, lowest), minusSlack())
	if wide {
		maybe, inWedge, reachesWedge = andNot(maybe, inWedge), below(slack(), lowest), below(slack(), highest)
	} else {
		maybe = and(maybe, atMost(lowest, slack()))
	}
	return []*expr{maybe, and(sure, or(and(reachesDisc, inWedge), and(inDisc, reachesWedge)))}
}

// A ray meets a box if it enters the slab of every axis before it leaves any.
func rayTest(b boxes) []*expr {
	maybe, enter, leave := b.inBounds(atMost), zero(), outer()
	for axis, d := range b.fromCore() {
		enter = most(mul(choose(swap(axis), d[1], d[0]), byAxis(axis, 0)), enter)
		leave = least(mul(choose(swap(axis), d[0], d[1]), byAxis(axis, 1)), leave)
	}
	return []*expr{and(maybe, atMost(enter, leave))}
}

// columnTests are for a user's own float64 arrays: minX, minY, maxX and maxY.
func columnTests() []test {
	q := func(i int) *expr { return constant("q", 8*i, "[%d]", i) }
	var c [4]*expr
	for i := range c {
		c[i] = columnAt(i)
	}
	valid := and(atMost(c[0], c[2]), atMost(c[1], c[3]))
	inBox := and(and(and(and(valid, atMost(c[0], q(2))), atMost(c[1], q(3))), atMost(q(0), c[2])), atMost(q(1), c[3]))
	near := boxes{{sub(c[0], q(0)), sub(q(0), c[2])}, {sub(c[1], q(1)), sub(q(1), c[3])}}.squares(gap)
	return []test{
		{name: "columnsInBox", numbers: 4, results: []*expr{inBox, inBox}},
		{name: "columnsInCircle", numbers: 4, results: []*expr{and(valid, atMost(near, q(2))), and(valid, below(near, q(3)))}},
		shadowTest(q),
	}
}

// shadowTest is for the three columns of the ways from an eye, and the places of a form.Shadow.
// A line misses a rectangle if it stops short of a side, or has all four corners on one hand.
func shadowTest(q func(int) *expr) test {
	const eye, half, clear, reach, area, room, size = 9, 12, 14, 16, 18, 20, 21
	c := [...]*expr{columnAt(0), columnAt(1), columnAt(2)}
	along := func(axis int) (sum *expr) {
		for i, e := range c {
			sum = addProduct(sum, e, q(3*axis+i))
		}
		return sum
	}
	dx, dy, z := along(0), along(1), add(along(2), q(eye+2))
	overlap := sub(mulAdd(abs(dy), q(half), mul(abs(dx), q(half+1))), abs(sub(mul(dy, q(eye)), mul(dx, q(eye+1)))))
	maybe := and(and(atMost(q(area+1), overlap), atMost(dx, q(clear))), atMost(dy, q(clear+1)))
	sure := and(and(and(below(q(area), overlap), below(dx, q(reach))), below(dy, q(reach+1))), below(abs(z), q(room)))
	return test{name: "columnsInShadow", numbers: size, results: []*expr{maybe, sure}}
}

// sideSize is the bytes in one column of a kernel.Sides, whose last column is its tags.
const sideSize, tagColumn = 1088, 6

func columnAt(place int) *expr {
	e := newExpr(opColumn)
	e.place = place
	return e
}

// withinTests measure the boxes of a kernel.Sides from the core of a kernel.Reach.
func withinTests() []test {
	fromCore := func(column *expr) *expr { return sub(column, constant("q", 4*column.place, "")) }
	return []test{{name: "within2D", results: withinTest(2, fromCore)}, {name: "within3D", hasZ: true, results: withinTest(3, fromCore)}}
}

// withinTest gives maybe, sure and a number: the square of the distance.
func withinTest(axes int, beyond func(column *expr) *expr) []*expr {
	d := make(boxes, axes)
	for axis := range d {
		d[axis] = [2]*expr{beyond(columnAt(2 * axis)), beyond(columnAt(2*axis + 1))}
	}
	square := d.squares(gap)
	return []*expr{atMost(square, constant("q", 24, "")), below(square, constant("q", 28, "")), square}
}
