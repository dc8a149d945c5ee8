package trigger

import (
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"
)

// bitset is a set of region slots. Sets that are combined have the same length.
type bitset []uint64

func (s bitset) has(i uint32) bool { return s[i/64]>>(i%64)&1 != 0 }
func (s bitset) add(i uint32)      { s[i/64] |= 1 << (i % 64) }
func (s bitset) remove(i uint32)   { s[i/64] &^= 1 << (i % 64) }

// The shared forms are for when several workers use a set at once.

func (s bitset) sharedHas(i uint32) bool { return atomic.LoadUint64(&s[i/64])>>(i%64)&1 != 0 }

func (s bitset) sharedSet(i uint32, on bool) {
	switch {
	case on == s.sharedHas(i):
	case on:
		atomic.OrUint64(&s[i/64], 1<<(i%64))
	default:
		atomic.AndUint64(&s[i/64], ^uint64(1<<(i%64)))
	}
}

// end returns one more than the highest slot in s, or 0.
func (s bitset) end() int {
	for i, w := range slices.Backward(s) {
		if w != 0 {
			return 64*i + bits.Len64(w)
		}
	}
	return 0
}

func (s bitset) count() (n int) {
	for _, w := range s {
		n += bits.OnesCount64(w)
	}
	return n
}

func (s bitset) all() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, w := range s {
			for ; w != 0; w &= w - 1 {
				if !yield(uint32(i*64 + bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}
