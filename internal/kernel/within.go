package kernel

import (
	"math"
	"math/bits"
)

// Sides is up to 256 boxes in one frame, with a column for each axis's minimum and
// one for its negated maximum. Each column has room to spill.
type Sides struct {
	Of   [3][2][Lanes*Lanes + Lanes]float32
	Tags [Lanes*Lanes + Lanes]uint32 // the caller's number for each box
}

// Squares has a number for each box of a [Sides].
type Squares [Lanes * Lanes]float32

// Reach is the space within some distance of a box.
type Reach struct {
	Core         [3][2]float32 // by axis: the maximum, and the negated minimum
	Outer, Inner float32       // squares past which a box surely misses, and below which it surely hits
}

// From makes r measure from a box.
func (r *Reach) From(xy, z *Quad) {
	c := &r.Core
	c[0][0], c[0][1], c[1][0], c[1][1], c[2][0], c[2][1] = -xy[2], -xy[0], -xy[3], -xy[1], -z[2], -z[0]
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
		below, above := math.Float32bits(c.Of[axis][0][i]-q.Core[axis][0]), math.Float32bits(c.Of[axis][1][i]-q.Core[axis][1])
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

// CopyWithin copies the boxes that [Set.Within] would not rule out to the places of
// another Sides from n on, and returns their end. If that is past 256, some are missing.
func (s Set) CopyWithin(c *Sides, q *Reach, groups int, hasZ bool, to *Sides, n int) int {
	if s.amd64() && groups > 0 {
		return s.copyWithin(c, q, min(groups, Lanes), hasZ, to, n)
	}
	var squares Squares
	var hits Hits
	if s.Within(c, q, groups, hasZ, &squares, &hits); n+hits.Maybe.Count() > len(squares) {
		return n + hits.Maybe.Count()
	}
	for i, word := range hits.Maybe {
		for ; word != 0; word, n = word&(word-1), n+1 {
			at, lane := uint8(n), uint8(i<<6|bits.TrailingZeros64(word))
			t, f := &to.Of, &c.Of
			t[0][0][at], t[0][1][at], t[1][0][at], t[1][1][at] = f[0][0][lane], f[0][1][lane], f[1][0][lane], f[1][1][lane]
			if to.Tags[at] = c.Tags[lane]; hasZ {
				t[2][0][at], t[2][1][at] = f[2][0][lane], f[2][1][lane]
			}
		}
	}
	return n
}

// Sources is a leaf of boxes to measure from.
type Sources struct {
	XY, Z *Group
	Tags  *[Lanes]uint32 // that each must not list
	Ends  [Lanes]uint32  // of each one's list
}

// ListWithin stores, for each of some sources in turn, the tags of the boxes that
// [Set.Within] would not rule out. It returns the sources that have one that it is unsure
// of. dst must have room for all the groups for each source, and q's core is not used.
func (s Set) ListWithin(c *Sides, q *Reach, groups int, hasZ bool, from *Sources, lanes uint16, dst []uint32) (unsure uint16) {
	if groups = min(groups, Lanes); s.amd64() && groups > 0 && lanes != 0 {
		_ = dst[bits.OnesCount16(lanes)*groups*Lanes-1]
		return s.listWithin(c, q, groups, hasZ, from, lanes, &dst[0])
	}
	var squares Squares
	var hits Hits
	for reach, n := *q, uint32(0); lanes != 0; lanes &= lanes - 1 {
		source := bits.TrailingZeros16(lanes) & 15
		reach.From(&from.XY[source], &from.Z[source])
		s.Within(c, &reach, groups, hasZ, &squares, &hits)
		own := from.Tags[source]
		for i, word := range hits.Maybe {
			for ; word != 0; word &= word - 1 {
				dst[n] = c.Tags[uint8(i<<6|bits.TrailingZeros64(word))]
				n += bit(dst[n] != own)
			}
		}
		from.Ends[source], unsure = n, unsure|uint16(bit(hits.Unsure()))<<source
	}
	return unsure
}
