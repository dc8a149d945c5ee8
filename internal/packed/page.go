package packed

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
)

const (
	pageLanes = simd.Lanes * simd.Lanes
	allLeaves = 1<<simd.Lanes - 1

	// Counts in evenly filled cells wander by about √208 = 14, so a page
	// built with pageFill entries is over three such steps from overflowing.
	pageFill = 208
	// A set up to pageSingle is not cut, since its halves would be so close to
	// pageSparse, the mean fill below which pages are merged.
	pageSingle = 228
	pageSparse = 104
	leafFill   = 14
)

type pageHead struct {
	origin         box
	used, disabled simd.Mask
}

// page holds one cell's entries. An unused lane has slot 0 and the empty box.
type page struct {
	pageHead
	xy    simd.Block
	ids   simd.IDs
	slots simd.Slots
}

// pageState is what only the writer knows about a page. It belongs to whichever
// worker has the page in a phase.
type pageState struct {
	_ [0]atomic.Uint64 // aligns the masks on 32-bit targets

	// In phases where nobody has the page, any worker sets these atomically. Its
	// owner does not: an atomic write waits for all the writes before it.
	moved, gone simd.Mask // lanes, since the last refresh
	flags       uint32
	arrivals    int32 // 1 + the first migrant bound for it

	link
	stirred bool // entries may have left the cell since the last eviction

	// Set when the page is packed.
	long  axes         // left out of the three below
	slack float32      // how far outside its leaf an entry may land and stay
	ceil  float32      // the most that one leaf counts for in the cost
	fresh float32      // the cost then
	limit float32      // the cost from which to consider packing again
	debt  float32      // the cost above fresh, summed over the refreshes since
	dues  float32      // the debt that packing is worth
	home  [2]simd.Quad // the bounds then
}

// A page's flags.
const (
	queued   = 1 << iota // on a worker's list
	retagged             // some entry's categories or state changed
)

// place is a page and a lane.
type place uint32

func placeOf(index int32, lane uint8) place { return place(index)<<8 | place(lane) }
func (p place) page() int32                 { return int32(p >> 8) }
func (p place) lane() uint8                 { return uint8(p) }

func (v *Version) block(index int32, plane int) *simd.Block {
	if plane == 0 {
		return &v.pages[index].xy
	}
	return v.heights[index]
}

// leafBox returns a box that holds everything in a leaf.
func (v *Version) leafBox(index int32, leaf int) geom.Box {
	var b box
	for plane := range v.planes() {
		b[plane] = widen(&v.block(index, plane).Bounds[leaf], &v.pages[index].origin[plane])
	}
	return b.geom()
}

// pageBounds returns the union of a page's leaves, in its own frame.
func (v *Version) pageBounds(index int32) (b [2]simd.Quad) {
	for plane := range v.planes() {
		v.kernels.Union(&v.block(index, plane).Bounds, &b[plane])
	}
	return b
}

// narrowed returns a slot's box in a page's frame.
func (v *Version) narrowed(p *page, slot uint32) (q [2]simd.Quad) {
	for plane := range v.planes() {
		q[plane] = simd.Narrow(&v.boxes[slot<<v.shift+uint32(plane)], &p.origin[plane])
	}
	return q
}

func (v *Version) setLaneBox(index int32, lane uint8, q *[2]simd.Quad) {
	for plane := range v.planes() {
		v.block(index, plane).Leaves[lane>>4][lane&15] = q[plane]
	}
}

func (v *Version) vacate(index int32, lane uint8) {
	p := v.pages[index]
	p.slots[lane] = 0
	clearLane(&p.used, lane)
	clearLane(&p.disabled, lane)
	v.setLaneBox(index, lane, &[2]simd.Quad{emptyQuad, emptyQuad})
}

func (v *Version) refitLeaves(index int32, leaves uint16) {
	for plane := range v.planes() {
		b := v.block(index, plane)
		for leaf := range ones(leaves) {
			v.kernels.Union(&b.Leaves[leaf], &b.Bounds[leaf])
		}
	}
}

// gather reads all of a page's boxes from their slots.
func (v *Version) gather(index int32, next *simd.Slots, stream bool) {
	p, kernels := v.pages[index], v.kernels.Streaming(stream)
	for plane := range v.planes() {
		kernels.Gather(v.block(index, plane), v.boxes[plane:], v.shift, &p.slots, next, &p.origin[plane], allLeaves)
		next = &p.slots // a box's planes share a cache line
	}
}

// notePage records which leaves changed their boxes, and which their members.
func (v *Version) notePage(index int32, boxes, members uint16) {
	v.pageLog[index].note(v.gen, uint64(boxes|members)|uint64(members)<<simd.Lanes)
}

// listSlots appends the slots of some lanes to dst.
func (p *page) listSlots(dst []uint32, lanes *simd.Mask) []uint32 {
	for lane := range Lanes(lanes) {
		dst = append(dst, p.slots[lane])
	}
	return dst
}
