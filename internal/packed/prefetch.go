package packed

import (
	"unsafe" // for sizes alone

	"github.com/vicinity/vicinity/internal/simd"
)

// marksSize covers what a notice changes in a pageState, however that lies across cache lines.
const marksSize = unsafe.Offsetof(pageState{}.link) + 63

// Where the parts of a page are, for prefetching them.
const (
	groupSize = unsafe.Sizeof(simd.Group{})
	leavesAt  = unsafe.Offsetof(page{}.xy) + groupSize
	idsAt     = unsafe.Offsetof(page{}.ids)
	slotsAt   = unsafe.Offsetof(page{}.slots)
)

// prefetchPage starts loading a page's head and the bounds of its leaves.
func (v *Version) prefetchPage(index int32) {
	simd.PrefetchPart(v.kernels, v.pages[index], 0, leavesAt)
	if v.shift != 0 {
		simd.PrefetchPart(v.kernels, v.heights[index], 0, groupSize)
	}
}

func (v *Version) prefetchPageSlots(index int32) {
	simd.PrefetchPart(v.kernels, v.pages[index], slotsAt, unsafe.Sizeof(simd.Slots{}))
}

// prefetchLeaves starts loading the boxes of some leaves.
func (v *Version) prefetchLeaves(index int32, leaves uint16) {
	for leaf := range ones(leaves) {
		simd.PrefetchPart(v.kernels, v.pages[index], leavesAt+uintptr(leaf)*groupSize, groupSize)
		if v.shift != 0 {
			simd.PrefetchPart(v.kernels, v.heights[index], uintptr(1+leaf)*groupSize, groupSize)
		}
	}
}

// prefetchLeafSlots starts loading the slots of some leaves.
func (v *Version) prefetchLeafSlots(index int32, leaves uint16) {
	for leaf := range ones(leaves) {
		simd.PrefetchPart(v.kernels, v.pages[index], slotsAt+uintptr(leaf)*simd.Lanes*4, simd.Lanes*4)
	}
}

// prefetchLeafIDs starts loading the IDs of some leaves.
func (v *Version) prefetchLeafIDs(index int32, leaves uint16) {
	for leaf := range ones(leaves) {
		simd.PrefetchPart(v.kernels, v.pages[index], idsAt+uintptr(leaf)*simd.Lanes*8, simd.Lanes*8)
	}
}
