package kernel

import "math"

// Sides is up to 256 boxes in one frame, with a column for each axis's minimum and
// one for its negated maximum.
type Sides [3][2][Lanes * Lanes]float32

// Squares has a number for each box of a [Sides].
type Squares [Lanes * Lanes]float32

// Reach is the space within some distance of a box.
type Reach struct {
	Core         [3][2]float32 // by axis: the maximum, and the negated minimum
	Outer, Inner float32       // squares past which a box surely misses, and below which it surely hits
}

// SetRadius sets the distance, for boxes that come from frames up to offset away from
// the core. It reports false if float32 cannot decide anything. The bound is that of
// a [Test], with one more rounding to change frames.
func (r *Reach) SetRadius(radius, offset float64) bool {
	slack := (offset+radius)*relativeSlack + absoluteSlack
	outer, inner := radius+slack, most(radius-slack, 0)
	r.Outer, r.Inner = float32(outer*outer), float32(inner*inner)
	return offset+radius <= mostSize
}

// Within tests the first groups of c, which may be none, and stores the squares of their
// distances. Without hasZ it leaves the third axis out.
func (s Set) Within(c *Sides, q *Reach, groups int, hasZ bool, squares *Squares, out *Hits) {
	if *out = (Hits{}); s.vector() && groups > 0 {
		s.within(c, q, uint64(min(groups, Lanes)), hasZ, squares, out)
		return
	}
	withinGo(c, q, groups, hasZ, squares, out)
}

func withinGo(c *Sides, q *Reach, groups int, hasZ bool, squares *Squares, out *Hits) {
	gap := func(axis, i int) float32 {
		below, above := math.Float32bits(c[axis][0][i]-q.Core[axis][0]), math.Float32bits(c[axis][1][i]-q.Core[axis][1])
		d := math.Float32frombits(uint32(max(int32(below), int32(above), 0))) // positive floats order as their bits do
		return d * d
	}
	for g := range groups {
		var maybe, sure uint32
		for i := g*Lanes + Lanes - 1; i >= g*Lanes; i-- {
			square := gap(0, i) + gap(1, i)
			if hasZ {
				square += gap(2, i)
			}
			squares[i], maybe, sure = square, maybe<<1|bit(square <= q.Outer), sure<<1|bit(square < q.Inner)
		}
		out.add(g, maybe, sure)
	}
}
