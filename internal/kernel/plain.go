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

func scanGo(b *Block, q *Quad, leaves uint16, out *Hits) {
	*out = Hits{}
	q0, q1, q2, q3 := q[0], q[1], q[2], q[3]
	for ; leaves != 0; leaves &= leaves - 1 {
		leaf := bits.TrailingZeros16(leaves) & 15
		g := &b.Leaves[leaf]
		maybe := matchGo(g, q)
		var sure uint32
		for m := maybe; m != 0; m &= m - 1 {
			i := bits.TrailingZeros16(m) & 15
			e := &g[i]
			sure |= (bit(e[0] < q0) & bit(e[1] < q1) & bit(e[2] < q2) & bit(e[3] < q3)) << i
		}
		out.Maybe[leaf>>2] |= uint64(maybe) << (leaf & 3 * Lanes)
		out.Sure[leaf>>2] |= uint64(sure) << (leaf & 3 * Lanes)
	}
}

func gatherGo(b *Block, boxes []Exact, shift uint, slots *Slots, origin *Exact, leaves uint16) {
	o0, o1, o2, o3 := origin[0], origin[1], origin[2], origin[3]
	// Loading everything first keeps many cache misses in flight at once.
	for m := leaves; m != 0; m &= m - 1 {
		leaf := bits.TrailingZeros16(m) & 15
		for i, slot := range slots[leaf*Lanes:][:Lanes] {
			e, q := &boxes[slot<<(shift&1)], &b.Leaves[leaf][i]
			q[0], q[1], q[2], q[3] = float32(e[0]-o0), float32(e[1]-o1), float32(e[2]-o2), float32(e[3]-o3)
		}
	}
	for m := leaves; m != 0; m &= m - 1 {
		leaf := bits.TrailingZeros16(m) & 15
		unionGo(&b.Leaves[leaf], &b.Bounds[leaf])
	}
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
