package kernel

import "slices"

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
