package store

import (
	"iter"
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
)

// Bits yields the positions of the set bits of m, lowest first.
func Bits[T uint16 | uint64](m T) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; m != 0; m &= m - 1 {
			if !yield(bits.TrailingZeros64(uint64(m))) {
				return
			}
		}
	}
}

// Lanes yields the lanes that are set in m, lowest first.
func Lanes(m *kernel.Mask) iter.Seq[uint8] {
	return func(yield func(uint8) bool) {
		for i := range m {
			for w := m[i]; w != 0; w &= w - 1 {
				if !yield(uint8(i<<6 | bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}

func SetLane(m *kernel.Mask, lane uint8) { m[lane>>6] |= 1 << (lane & 63) }

func ClearLane(m *kernel.Mask, lane uint8) { m[lane>>6] &^= 1 << (lane & 63) }

func LeafMask(leaf int, lanes uint16) (m kernel.Mask) {
	m[leaf>>2&3] = uint64(lanes) << (leaf & 3 * kernel.Lanes)
	return m
}

func NoLanes(m *kernel.Mask) bool { return m[0]|m[1]|m[2]|m[3] == 0 }

// LeavesOf returns the leaves in which m has a lane.
func LeavesOf(m *kernel.Mask) (leaves uint16) {
	const low = 0x7fff_7fff_7fff_7fff
	for i, w := range m {
		tops := (w&low + low | w) &^ low                 // the top bit of each quarter that is not zero
		four := tops >> 15 * 0x1000_2000_4000_8000 >> 60 // the product lines them up
		leaves |= uint16(four) << (4 * i)
	}
	return leaves
}
