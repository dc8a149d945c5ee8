package packed

import (
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/internal/simd"
)

// axes is a set of axes, with bit 0 for X.
type axes uint8

// longRatio is how many times its other sides together make a leaf's side long.
const longRatio = 4

// longAxes returns the axes along which most of a page's leaves are long because
// their entries are, as zone blocks are in height. No packing shortens such a
// side, and tolerances drawn from it would let the others grow without limit.
func (v *Version) longAxes(index int32) (long axes) {
	used, dimensions := leavesOf(&v.pages[index].used), 2+int(v.shift)
	var votes [3]int
	for leaf := range ones(used) {
		sides := v.leafSides(index, leaf)
		for axis, side := range sides[:dimensions] {
			var others float32
			for other, s := range sides {
				if other != axis && s <= math.MaxFloat32 {
					others += s
				}
			}
			if side > longRatio*others && v.spanned(index, leaf, axis, side) {
				votes[axis]++
			}
		}
	}
	for axis, n := range votes {
		if 2*n >= bits.OnesCount16(used) && n > 0 {
			long |= 1 << axis
		}
	}
	if long == 1<<dimensions-1 {
		return 0
	}
	return long
}

func sideOf(q *simd.Quad, axis int) float32 { return -(q[axis&1] + q[axis&1+2]) }

func (v *Version) leafSides(index int32, leaf int) [3]float32 {
	q := &v.pages[index].xy.Bounds[leaf]
	sides := [3]float32{sideOf(q, 0), sideOf(q, 1)}
	if v.shift != 0 {
		sides[2] = sideOf(&v.heights[index].Bounds[leaf], 2)
	}
	return sides
}

// spanned reports whether one entry takes up half of a leaf's side.
func (v *Version) spanned(index int32, leaf, axis int, side float32) bool {
	lanes := &v.block(index, axis/2).Leaves[leaf]
	for i := range ones(v.pages[index].used.Leaf(leaf)) {
		if sideOf(&lanes[i], axis) >= side/2 {
			return true
		}
	}
	return false
}

// extentsAcross is extents for a page with long axes.
func (v *Version) extentsAcross(dst []float32, index int32, long axes) []float32 {
	for leaf := range ones(leavesOf(&v.pages[index].used)) {
		var sum float32
		for axis, side := range v.leafSides(index, leaf) {
			if long>>axis&1 == 0 {
				sum += side
			}
		}
		dst = append(dst, sum)
	}
	return dst
}
