package kernel

import (
	"math/bits"

	"github.com/vicinity/vicinity/geom"
)

// bit compiles to a flag read. Comparisons of boxes are close to coin tosses,
// so branching on them costs more than making all four.
func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

func least[T float32 | float64](a, b T) T {
	if a < b {
		return a
	}
	return b
}

func most[T float32 | float64](a, b T) T {
	if a > b {
		return a
	}
	return b
}

func choose(first uint32, a, b float32) float32 {
	if first != 0 {
		return a
	}
	return b
}

// testGroupGo works out the rest of a test only for the lanes within its bounds.
func testGroupGo(xy, z *Group, t *Test, f *Frame) (maybe, sure uint32) {
	return testGo(xy, z, t, f, matchGo(xy, &f.bounds[0]))
}

func scanGo(xy, z *Block, t *Test, f *Frame, leaves uint16, out *Hits) {
	*out = Hits{}
	for ; leaves != 0; leaves &= leaves - 1 {
		leaf := bits.TrailingZeros16(leaves) & 15
		maybe, sure := testGroupGo(&xy.Leaves[leaf], &z.Leaves[leaf], t, f)
		out.add(leaf, maybe, sure)
	}
}

func (h *Hits) add(group int, maybe, sure uint32) {
	h.Maybe[group>>2&3] |= uint64(maybe) << (group & 3 * Lanes)
	h.Sure[group>>2&3] |= uint64(sure) << (group & 3 * Lanes)
}

func matchWideGo(w *Wide, q *Exact) uint16 {
	q0, q1, q2, q3 := q[0], q[1], q[2], q[3]
	var m uint32
	for i := Lanes - 1; i >= 0; i-- {
		m = m<<1 | bit(w[0][i] <= q0)&bit(w[1][i] <= q1)&bit(w[2][i] <= q2)&bit(w[3][i] <= q3)
	}
	return uint16(m)
}

func matchGo(g *Group, q *Quad) uint16 {
	q0, q1, q2, q3 := q[0], q[1], q[2], q[3]
	var m uint32
	for i := Lanes - 1; i >= 0; i-- {
		b := &g[i]
		m = m<<1 | bit(b[0] <= q0)&bit(b[1] <= q1)&bit(b[2] <= q2)&bit(b[3] <= q3)
	}
	return uint16(m)
}

func unionGo(g *Group, out *Quad) {
	a, b, c, d := g[0][0], g[0][1], g[0][2], g[0][3]
	for i := 1; i < Lanes; i++ {
		q := &g[i]
		a, b, c, d = min(a, q[0]), min(b, q[1]), min(c, q[2]), min(d, q[3])
	}
	*out = Quad{a, b, c, d}
}

func unionWideGo(w *Wide, out *Exact) {
	a, b, c, d := w[0][0], w[1][0], w[2][0], w[3][0]
	for i := 1; i < Lanes; i++ {
		a, b, c, d = min(a, w[0][i]), min(b, w[1][i]), min(c, w[2][i]), min(d, w[3][i])
	}
	*out = Exact{a, b, c, d}
}

func spanGo(points []Point, least, most *Quad) {
	for axis, lo := range points[0].At {
		hi := lo
		for i := range points {
			at := points[i].At[axis]
			if at < lo {
				lo = at
			}
			if at > hi {
				hi = at
			}
		}
		least[axis], most[axis] = lo, hi
	}
}

func flattenGo(dst []Exact, boxes []geom.Box) int {
	for i := range dst {
		lo, hi := boxes[i].Min, boxes[i].Max
		if !Flat(lo, hi) {
			return i
		}
		e := &dst[i]
		e[0], e[1], e[2], e[3] = lo.X, lo.Y, -hi.X, -hi.Y
	}
	return len(dst)
}

func pickGo(dst []uint64, ids *IDs, lanes *Mask) {
	n := 0
	for i, word := range lanes {
		for ; word != 0; word &= word - 1 {
			dst[n] = ids[uint8(i<<6|bits.TrailingZeros64(word))]
			n++
		}
	}
}

func gatherGo(b *Block, boxes []Exact, shift uint, slots *Slots, origin, union *Exact) {
	// Loading everything first keeps many cache misses in flight at once.
	for lane, slot := range slots {
		narrow(&b.Leaves[lane/Lanes][lane%Lanes], &boxes[slot<<(shift&1)], origin)
	}
	*union = boxes[slots[0]<<(shift&1)]
	for _, slot := range slots {
		union.Include(&boxes[slot<<(shift&1)])
	}
	for leaf := range b.Leaves {
		unionGo(&b.Leaves[leaf], &b.Bounds[leaf])
	}
}
