package kernel

import (
	"math"
	"math/bits"
	"slices"
)

// SortMost is the most keys that the vector sets sort by comparing each with every other.
const SortMost = 128

// Sort stores some distinct keys, which must be below 2^31, in dst in ascending order.
// The capacity of keys must be a multiple of 16, since a kernel reads whole groups.
func (s Set) Sort(dst, keys []uint32) {
	if dst = dst[:len(keys)]; s.vector() && len(keys) > 0 && len(keys) <= SortMost {
		_ = keys[:(len(keys)+Lanes-1)&^(Lanes-1)]
		sortVector(&dst[0], &keys[0], uint64(len(keys)))
		return
	}
	copy(dst, keys)
	slices.Sort(dst)
}

// Keys is a key for up to every lane of a block, and room to spill.
type Keys [Lanes*Lanes + Lanes]uint32

// Keys stores a key for the square of each of some lanes, lowest lane first, and returns
// their number. A key is the square's bits, with the lane in place of the lowest eight.
// What follows them in dst may be overwritten.
func (s Set) Keys(dst *Keys, squares *Squares, lanes *Mask) int {
	if s.vector() {
		return s.keys(dst, squares, lanes)
	}
	return keysGo(dst, squares, lanes)
}

func keysGo(dst *Keys, squares *Squares, lanes *Mask) (n int) {
	for i, word := range lanes {
		for ; word != 0; word &= word - 1 {
			lane := uint8(i<<6 | bits.TrailingZeros64(word))
			dst[uint8(n)] = math.Float32bits(squares[lane])&^0xff | uint32(lane)
			n++
		}
	}
	return n
}
