package store

import (
	"unsafe"

	"github.com/vicinity/vicinity/internal/kernel"
)

// Where the parts of a page are, for prefetching them.
const (
	groupSize = unsafe.Sizeof(kernel.Group{})
	leavesAt  = unsafe.Offsetof(Page{}.XY) + groupSize
	idsAt     = unsafe.Offsetof(Page{}.IDs)
	slotsAt   = unsafe.Offsetof(Page{}.Slots)
)

// PrefetchNode starts loading a node, but for its categories and an axis that is not in use.
func (v *Version) PrefetchNode(index int32) {
	n := &v.Nodes[index]
	kernel.PrefetchPart(v.Kernels, n, 0, unsafe.Sizeof(n.Bounds[0])<<v.Shift)
	kernel.PrefetchPart(v.Kernels, n, unsafe.Offsetof(n.Children), unsafe.Offsetof(n.Some)-unsafe.Offsetof(n.Children))
	kernel.PrefetchPart(v.Kernels, n, unsafe.Offsetof(n.LeastIDs), unsafe.Sizeof(n.LeastIDs))
}

// PrefetchPage starts loading a page's head and the bounds of its leaves.
func (v *Version) PrefetchPage(index int32) {
	kernel.PrefetchPart(v.Kernels, v.Pages[index], 0, leavesAt)
	if v.Shift != 0 {
		kernel.PrefetchPart(v.Kernels, v.Heights[index], 0, groupSize)
	}
}

func (v *Version) PrefetchPageSlots(index int32) {
	kernel.PrefetchPart(v.Kernels, v.Pages[index], slotsAt, unsafe.Sizeof(kernel.Slots{}))
}

// PrefetchLeaves starts loading the boxes of some leaves.
func (v *Version) PrefetchLeaves(index int32, leaves uint16) {
	for leaf := range Bits(leaves) {
		kernel.PrefetchPart(v.Kernels, v.Pages[index], leavesAt+uintptr(leaf)*groupSize, groupSize)
		if v.Shift != 0 {
			kernel.PrefetchPart(v.Kernels, v.Heights[index], uintptr(1+leaf)*groupSize, groupSize)
		}
	}
}

// PrefetchLeafSlots starts loading the slots of some leaves.
func (v *Version) PrefetchLeafSlots(index int32, leaves uint16) {
	for leaf := range Bits(leaves) {
		kernel.PrefetchPart(v.Kernels, v.Pages[index], slotsAt+uintptr(leaf)*kernel.Lanes*4, kernel.Lanes*4)
	}
}

// PrefetchLeafIDs starts loading the IDs of some leaves.
func (v *Version) PrefetchLeafIDs(index int32, leaves uint16) {
	for leaf := range Bits(leaves) {
		kernel.PrefetchPart(v.Kernels, v.Pages[index], idsAt+uintptr(leaf)*kernel.Lanes*8, kernel.Lanes*8)
	}
}

// PrefetchBoxes starts loading the exact boxes of some slots.
func (v *Version) PrefetchBoxes(slots []uint32) {
	v.Kernels.PrefetchBoxes(v.Boxes, v.Shift, slots)
}

func (v *Version) PrefetchRecords(slots []uint32) {
	v.PrefetchBoxes(slots)
	kernel.PrefetchAt(v.Kernels, v.IDs, slots)
	kernel.PrefetchAt(v.Kernels, v.Cats, slots)
	kernel.PrefetchAt(v.Kernels, v.Stamps, slots)
}

// PrefetchRuns starts loading the bitmaps of up to 128 slots.
func (v *Version) PrefetchRuns(slots []uint32) {
	var runs [2 * RunSlots]uint32
	for i, slot := range slots {
		runs[i] = slot / RunSlots
	}
	kernel.PrefetchAt(v.Kernels, v.Runs, runs[:len(slots)])
	kernel.PrefetchAt(v.Kernels, v.toggles, runs[:len(slots)])
}

func (v *Version) PrefetchLanes(p *Page, lanes *kernel.Mask) {
	var buf [kernel.Lanes * 4]uint32
	for i, word := range lanes {
		slots := buf[:0]
		for bit := range Bits(word) {
			slots = append(slots, p.Slots[i<<6|bit])
		}
		v.PrefetchBoxes(slots)
	}
}

// PrefetchForFence starts loading all that a fence reads of a tiny version, or writes.
func (v *Version) PrefetchForFence(written bool) {
	k := v.Kernels
	kernel.Prefetch(k, v.Table)
	kernel.PrefetchSlice(k, v.Pages)
	kernel.PrefetchSlice(k, v.Runs)
	kernel.PrefetchSlice(k, v.Spans)
	kernel.PrefetchSlice(k, v.NodeGen)
	kernel.PrefetchSlice(k, v.PageHistory)
	kernel.PrefetchAll(k, v.Nodes)
	if !written {
		kernel.PrefetchAll(k, v.IDs[:v.Top])
		kernel.PrefetchAll(k, v.Table.buckets)
	} else {
		kernel.PrefetchAll(k, v.Boxes[:v.Top<<v.Shift])
	}
	for i := range int32(len(v.PageHistory)) {
		if v.PrefetchPage(i); written {
			v.PrefetchPageSlots(i)
			leaves := LeavesOf(&v.Pages[i].Used)
			v.PrefetchLeaves(i, leaves)
			v.PrefetchLeafIDs(i, leaves) // for the evaluations
		}
	}
}
