package geom

import (
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/internal/exact"
)

// zonotope is corner plus each of the sides taken from 0 to 1 times. That of a meeting
// is every way from a point of a's core, at any moment, to a point of b's. So the bodies
// touch exactly when it comes within both radii of zero.
type zonotope struct {
	corner vector
	sides  [7]vector
	n      int
}

func (z *zonotope) set(c *exact.Calc, m *meeting) {
	z.corner, z.n = offset(c, m.b.at, m.a.at), 0
	z.addCore(c, m.b, 1)
	if z.addCore(c, m.a, -1); m.ray == nil {
		return
	}
	origin := exactly(c, m.ray.Origin())
	if z.corner = z.corner.minus(&origin); m.ray.length == 0 {
		return
	}
	times := c.Of(-1)
	if !m.ray.segment { // a power of two that takes it past b
		_, far := math.Frexp(min(m.scale, math.MaxFloat64))
		_, step := math.Frexp(m.ray.way().largest())
		for left := far - step + 8; left > 0; left -= 1000 {
			times = times.Mul(c.Of(math.Ldexp(1, min(left, 1000))))
		}
	}
	way := m.edge(c, rayEdge)
	z.addSide(times, &way)
}

func (z *zonotope) addCore(c *exact.Calc, b *Body, sign float64) {
	if !b.boxed {
		start, way := exactly(c, b.lo), offset(c, b.hi, b.lo)
		if z.corner = z.corner.plus(c.Of(sign), &start); !b.isPoint() {
			z.addSide(c.Of(sign), &way)
		}
		return
	}
	lo, hi := b.lo.array(), b.hi.array()
	for i := range b.axes {
		axis := exactly(c, b.axes[i].Scale(sign))
		if z.corner = z.corner.plus(c.Of(lo[i]), &axis); lo[i] != hi[i] {
			z.addSide(c.Diff(hi[i], lo[i]), &axis)
		}
	}
}

func (z *zonotope) addSide(times exact.Num, v *vector) {
	z.sides[z.n] = new(vector).plus(times, v)
	z.n++
}

// withinExactly decides a meeting in which some core is a segment. A zonotope is the
// union of its parts in which only three sides vary. Each part is settled by itself,
// so only the few that tie pay for rationals.
func (m *meeting) withinExactly() bool {
	var forms [2]zonotope // in floats, and in rationals once they are needed
	forms[0].set(new(exact.Calc), m)
	all, made := uint(1)<<forms[0].n-1, false
	for free := range all + 1 {
		if bits.OnesCount(free) != min(3, forms[0].n) {
			continue
		}
		for whole := range all + 1 {
			if whole&free != 0 {
				continue
			}
			var c exact.Calc
			for z := &forms[0]; ; z = &forms[1] {
				yes := z.partWithin(&c, free, whole, c.Of(m.a.radius).Add(c.Of(m.b.radius)).Square())
				if settled := c.Settled(); settled && yes {
					return true
				} else if settled {
					break
				}
				if !made {
					forms[1].set(&c, m)
					made = true
				}
			}
		}
	}
	return false
}

// partWithin tests the part in which the free sides vary, some are whole, and the rest left out.
func (z *zonotope) partWithin(c *exact.Calc, free, whole uint, square exact.Num) bool {
	var sides [3]vector
	corner, n := z.corner, 0
	for i := range z.n {
		if free>>i&1 != 0 {
			sides[n] = z.sides[i]
			n++
		} else if whole>>i&1 != 0 {
			corner = corner.add(&z.sides[i])
		}
	}
	return cellWithin(c, &corner, sides[:n], square)
}

// cellWithin reports whether a zonotope of up to three sides comes within √square of
// zero. It finds the closest point as if the sides had no ends. If that is beyond
// some ends, the true one is at one of those.
func cellWithin(c *exact.Calc, corner *vector, sides []vector, square exact.Num) bool {
	// The closest point takes side i shares[i] ÷ whole times, and its square is excess ÷ whole.
	var shares [3]exact.Num
	var whole, excess exact.Num
	switch len(sides) {
	case 0:
		return c.LessEq(corner.dot(corner), square)
	case 1:
		across := corner.cross(&sides[0])
		shares[0], whole, excess = corner.dot(&sides[0]).Neg(), sides[0].dot(&sides[0]), across.dot(&across)
	case 2:
		n, first, second := sides[0].cross(&sides[1]), sides[1].cross(corner), corner.cross(&sides[0])
		shares[0], shares[1], whole, excess = first.dot(&n), second.dot(&n), n.dot(&n), corner.dot(&n).Square()
	default:
		for i := range shares {
			n := sides[(i+1)%3].cross(&sides[(i+2)%3])
			shares[i], whole = corner.dot(&n).Neg(), sides[i].dot(&n)
		}
	}
	sign := c.Sign(whole) // 0 if the sides depend on each other: the ends then cover it all
	if sign != 0 && len(sides) < 3 && !c.LessEq(excess, square.Mul(whole)) {
		return false
	}
	var room [2]vector // in the loop, these would move to the heap
	var far vector
	inside := true
	for i := range sides {
		before := sign == 0 || c.Sign(shares[i])*sign < 0
		beyond := sign == 0 || !before && c.Sign(shares[i].Sub(whole))*sign > 0
		if !before && !beyond {
			continue
		}
		inside = false
		n := copy(room[:], sides[:i])
		n += copy(room[n:], sides[i+1:])
		far = corner.add(&sides[i])
		if before && cellWithin(c, corner, room[:n], square) || beyond && cellWithin(c, &far, room[:n], square) {
			return true
		}
	}
	return inside
}
