package query

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// pagePairs finds the pairs that one page's entries form among themselves and with
// those of other pages. A group of boxes is first tested against the bounds of the
// leaves, and then each leaf against the few boxes that reach into it.
type pagePairs struct {
	version, others *store.Version
	page            *store.Page
	heights         *kernel.Block
	hasZ            bool
	own             kernel.Mask
	leaves          uint16 // that have any of those
	next            int32  // the page to start loading, or -1

	// Entries of other pages, until there is a group of them.
	n      int
	places [kernel.Lanes]store.Place
	boxes  [2]kernel.Group // in this page's frame, and a little too large

	// Pairs with one of those, whose exact boxes are loading.
	doubts  [32]doubt
	doubted int
}

type doubt struct {
	a, b  uint64
	slots [2]uint32
}

// group is some boxes on both planes.
type group struct{ xy, z *kernel.Group }

func (s *pagePairs) begin(version, others *store.Version, index int32) {
	s.version, s.others, s.page, s.heights = version, others, version.Pages[index], version.HeightsOf(index)
	s.hasZ, s.leaves, s.n = version.Shift|others.Shift != 0, store.LeavesOf(&s.own), 0
}

func (s *pagePairs) leaf(i int) group { return group{&s.page.XY.Leaves[i&15], &s.heights.Leaves[i&15]} }
func (s *pagePairs) bounds() group    { return group{&s.page.XY.Bounds, &s.heights.Bounds} }

// cross is [kernel.Set.Cross] on both planes, for some lanes of g.
func (s *pagePairs) cross(g group, lanes uint16, boxes group, which uint16, out *kernel.Mask) {
	s.version.Kernels.Cross(g.xy, boxes.xy, which, out)
	each := uint64(lanes) * 0x0001_0001_0001_0001
	out[0], out[1], out[2], out[3] = out[0]&each, out[1]&each, out[2]&each, out[3]&each
	if s.hasZ && !store.NoLanes(out) {
		var up kernel.Mask
		s.version.Kernels.Cross(g.z, boxes.z, store.LeavesOf(out), &up)
		out[0], out[1], out[2], out[3] = out[0]&up[0], out[1]&up[1], out[2]&up[2], out[3]&up[3]
	}
}

// later has, for each of sixteen boxes, the lanes after its own.
var later = kernel.Mask{0xfff0_fff8_fffc_fffe, 0xff00_ff80_ffc0_ffe0, 0xf000_f800_fc00_fe00, 0x0000_8000_c000_e000}

func keepLater(m *kernel.Mask) {
	m[0], m[1], m[2], m[3] = m[0]&later[0], m[1]&later[1], m[2]&later[2], m[3]&later[3]
}

// within yields the pairs of two of the page's own.
func (s *pagePairs) within(yield func(a, b uint64) bool) bool {
	var touching, reaching, met kernel.Mask
	s.cross(s.bounds(), s.leaves, s.bounds(), s.leaves, &touching)
	keepLater(&touching)
	for i := range store.Bits(s.leaves) {
		if s.next >= 0 { // a little at a time, so that it loads meanwhile
			s.version.PrefetchLeaves(s.next, 1<<i)
			s.version.PrefetchLeafIDs(s.next, 1<<i)
		}
		lanes := s.own.Leaf(i)
		s.cross(s.leaf(i), lanes, s.leaf(i), lanes, &met)
		if keepLater(&met); !store.NoLanes(&met) && !s.confirmOwn(&met, i, i, yield) {
			return false
		}
		s.cross(s.leaf(i), lanes, s.bounds(), touching.Leaf(i), &reaching)
		for j := range store.Bits(store.LeavesOf(&reaching)) {
			if s.cross(s.leaf(j), s.own.Leaf(j), s.leaf(i), reaching.Leaf(j), &met); !store.NoLanes(&met) && !s.confirmOwn(&met, i, j, yield) {
				return false
			}
		}
	}
	return true
}

// confirmOwn yields what met has of two leaves, if the exact boxes overlap.
func (s *pagePairs) confirmOwn(met *kernel.Mask, i, j int, yield func(a, b uint64) bool) bool {
	p, first, second := s.page, s.leaf(i), s.leaf(j)
	for at := range store.Lanes(met) {
		x, y := at>>4, at&15
		a, b := &first.xy[x], &second.xy[y]
		sure := a[0] < -b[2] && a[1] < -b[3] && b[0] < -a[2] && b[1] < -a[3]
		if sure && s.hasZ {
			a, b = &first.z[x], &second.z[y]
			sure = a[0] < -b[2] && b[0] < -a[2]
		}
		x, y = uint8(i<<4)|x, uint8(j<<4)|y
		if (sure || s.version.Box(p.Slots[x]).Overlaps(s.version.Box(p.Slots[y]))) && !yield(p.IDs[x], p.IDs[y]) {
			return false
		}
	}
	return true
}

// add takes some lanes of another page. flush yields the last of their pairs.
func (s *pagePairs) add(index int32, lanes *kernel.Mask, yield func(a, b uint64) bool) bool {
	from, heights, origin := s.others.Pages[index], s.others.HeightsOf(index), &s.page.Origin
	for lane := range store.Lanes(lanes) {
		s.places[s.n&15] = store.PlaceOf(index, lane)
		if store.Reframe(&s.boxes[0][s.n&15], &from.XY.Leaves[lane>>4][lane&15], &from.Origin[0], &origin[0]); s.hasZ {
			store.Reframe(&s.boxes[1][s.n&15], &heights.Leaves[lane>>4][lane&15], &from.Origin[1], &origin[1])
		}
		if s.n++; s.n == kernel.Lanes && !s.flush(yield) {
			return false
		}
	}
	return true
}

func (s *pagePairs) flush(yield func(a, b uint64) bool) bool {
	var reaching, met kernel.Mask
	boxes, lanes := group{&s.boxes[0], &s.boxes[1]}, uint16(1<<s.n-1)
	s.n = 0
	s.cross(boxes, lanes, s.bounds(), s.leaves, &reaching)
	for leaves := store.LeavesOf(&reaching); leaves != 0; leaves &= leaves - 1 {
		j := bits.TrailingZeros16(leaves)
		s.cross(s.leaf(j), s.own.Leaf(j), boxes, reaching.Leaf(j), &met)
		for at := range store.Lanes(&met) {
			place, lane := s.places[at>>4], uint8(j<<4)|at&15
			other := s.others.Pages[place.Page()]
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
