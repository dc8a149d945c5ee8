package query

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// pagePairs finds the pairs that one page's entries form among themselves and with
// those of other pages.
type pagePairs struct {
	version, others *store.Version
	page            *store.Page
	heights         *kernel.Block
	hasZ            bool
	own             kernel.Mask
	overlaps        kernel.Overlaps

	// Entries of other pages, until there is a page's worth of them.
	n      int
	places [store.PageLanes]store.Place
	boxes  [2]kernel.Block // in this page's frame, and a little too large

	// Pairs with one of those, whose exact boxes are loading.
	doubts  [32]doubt
	doubted int
}

type doubt struct {
	a, b  uint64
	slots [2]uint32
}

func (s *pagePairs) begin(version, others *store.Version, index int32) {
	s.version, s.others, s.page, s.heights = version, others, version.Pages[index], version.HeightsOf(index)
	s.hasZ, s.n = version.Shift|others.Shift != 0, 0
}

func (s *pagePairs) members() kernel.Members {
	return kernel.Members{XY: &s.page.XY, Z: s.heights, Lanes: &s.own}
}

// within yields the pairs of two of the page's own.
func (s *pagePairs) within(yield func(a, b uint64) bool) bool {
	p := s.page
	for _, overlap := range s.version.Kernels.Join(s.members(), s.members(), s.hasZ, &s.overlaps) {
		x, leaf, lanes := overlap.Split()
		for ; lanes != 0; lanes &= lanes - 1 {
			y := leaf<<4 | uint8(bits.TrailingZeros16(lanes))
			a, b := &p.XY.Leaves[x>>4][x&15], &p.XY.Leaves[y>>4][y&15]
			sure := a[0] < -b[2] && a[1] < -b[3] && b[0] < -a[2] && b[1] < -a[3]
			if sure && s.hasZ {
				a, b = &s.heights.Leaves[x>>4][x&15], &s.heights.Leaves[y>>4][y&15]
				sure = a[0] < -b[2] && b[0] < -a[2]
			}
			if (sure || s.version.Box(p.Slots[x]).Overlaps(s.version.Box(p.Slots[y]))) && !yield(p.IDs[x], p.IDs[y]) {
				return false
			}
		}
	}
	return true
}

// add takes some lanes of another page. flush yields the last of their pairs.
func (s *pagePairs) add(index int32, lanes *kernel.Mask, yield func(a, b uint64) bool) bool {
	if s.n+lanes.Count() > store.PageLanes && !s.flush(yield) {
		return false
	}
	from, heights, origin, n := s.others.Pages[index], s.others.HeightsOf(index), &s.page.Origin, uint8(s.n)
	for lane := range store.Lanes(lanes) {
		s.places[n] = store.PlaceOf(index, lane)
		if store.Reframe(&s.boxes[0].Leaves[n>>4][n&15], &from.XY.Leaves[lane>>4][lane&15], &from.Origin[0], &origin[0]); s.hasZ {
			store.Reframe(&s.boxes[1].Leaves[n>>4][n&15], &heights.Leaves[lane>>4][lane&15], &from.Origin[1], &origin[1])
		}
		n++
	}
	s.n += lanes.Count()
	return true
}

func (s *pagePairs) flush(yield func(a, b uint64) bool) bool {
	var lanes kernel.Mask
	kernels := s.version.Kernels
	for leaf := 0; leaf*kernel.Lanes < s.n; leaf++ {
		n := min(s.n-leaf*kernel.Lanes, kernel.Lanes)
		lanes[leaf>>2&3] |= (1<<n - 1) << (leaf & 3 * kernel.Lanes)
		for plane := range 1 + store.Bit(s.hasZ) {
			boxes := &s.boxes[plane].Leaves[leaf]
			for i := n; i < kernel.Lanes; i++ {
				boxes[i] = boxes[0]
			}
			kernels.Union(boxes, &s.boxes[plane].Bounds[leaf])
		}
	}
	s.n = 0
	for _, overlap := range kernels.Join(kernel.Members{XY: &s.boxes[0], Z: &s.boxes[1], Lanes: &lanes}, s.members(), s.hasZ, &s.overlaps) {
		at, leaf, met := overlap.Split()
		for place := s.places[at]; met != 0; met &= met - 1 {
			other, lane := s.others.Pages[place.Page()], leaf<<4|uint8(bits.TrailingZeros16(met))
			s.doubts[s.doubted] = doubt{s.page.IDs[lane], other.IDs[place.Lane()], [2]uint32{s.page.Slots[lane], other.Slots[place.Lane()]}}
			s.version.PrefetchBoxes(s.doubts[s.doubted].slots[:1])
			s.others.PrefetchBoxes(s.doubts[s.doubted].slots[1:])
			if s.doubted++; s.doubted == len(s.doubts) && !s.confirm(yield) {
				return false
			}
		}
	}
	return true
}

// confirm yields the doubted pairs whose exact boxes overlap.
func (s *pagePairs) confirm(yield func(a, b uint64) bool) bool {
	doubts := s.doubts[:s.doubted]
	s.doubted = 0
	for i := range doubts {
		if d := &doubts[i]; s.version.Box(d.slots[0]).Overlaps(s.others.Box(d.slots[1])) && !yield(d.a, d.b) {
			return false
		}
	}
	return true
}
