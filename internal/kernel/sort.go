package kernel

import (
	"math"
	"math/bits"
	"slices"
)

// SortMost returns the most keys that [Set.Sort] is faster for than a radix sort. The amd64
// sets have a sorting network, and NEON compares each key with every other.
func (s Set) SortMost() int {
	switch {
	case s.amd64():
		return 1024
	case s.vector():
		return 128
	}
	return 12
}

// Sort stores some distinct keys, which must be below 2^31, in dst in ascending order.
// Both capacities must be multiples of 16, since a kernel reads and writes whole groups.
func (s Set) Sort(dst, keys []uint32) {
	if dst = dst[:len(keys)]; s.vector() && len(keys) > 0 && len(keys) <= s.SortMost() {
		whole := (len(keys) + Lanes - 1) &^ (Lanes - 1)
		_, _ = keys[:whole], dst[:whole]
		s.sort(&dst[0], &keys[0], len(keys))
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
