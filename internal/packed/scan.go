package packed

import (
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
)

// scanAhead is how many pages a scan loads at once. A small query has all its
// pages in flight together, and so waits for memory twice in all.
const scanAhead = 6

// Query is a valid shape and a filter, ready for scanning.
type Query struct {
	Filter Filter
	shape  geom.Shape // unless exact
	bounds geom.Box
	exact  bool // bounds is the shape
}

// Set makes q ask for the entries that overlap shape and that f admits.
func (q *Query) Set(shape *geom.Shape, f Filter) {
	if q.SetBox(shape.Bounds(), f); !shape.IsBox() {
		q.shape, q.exact = *shape, false
	}
}

// SetBox is Set for a box, which may be infinite.
func (q *Query) SetBox(b geom.Box, f Filter) { q.Filter, q.bounds, q.exact = f, b, true }

// fine returns the shape, if it says more than the bounds do.
func (q *Query) fine() *geom.Shape {
	if q.exact {
		return nil
	}
	return &q.shape
}

func (q *Query) overlaps(b geom.Box) bool {
	if q.exact {
		return q.bounds.Overlaps(b)
	}
	return q.shape.Overlaps(b)
}

// Scan finds a query's hits, a page at a time. Set its Query, call Start, and
// call Next until it reports false.
type Scan struct {
	Query
	// Boxes says that the hits' boxes will be read, so their slots are loaded early.
	Boxes bool

	// After Next, the hits are these lanes of IDs.
	Lanes simd.Mask
	IDs   *simd.IDs

	view    View
	descent descent
	ahead   [scanAhead]pageProbe
	at, n   int   // in ahead
	aimed   bool  // those n are
	page    *page // of the hits; nil in the delta
	logged  int   // delta records passed
}

// pageProbe is a query in one page's frame, and the leaves that it touches.
type pageProbe struct {
	pageRef
	leaves uint16
	query  [2]simd.Quad
}

// Start begins a scan of v.
func (s *Scan) Start(v *View) {
	s.view, s.at, s.n, s.logged = *v, 0, 0, 0
	s.descent.start(v.base, &s.bounds, s.fine(), &s.Filter)
}

// Open is Start for a caller with many queries to make, who has other work to
// do while the first pages load. It calls no user's shape.
func (s *Scan) Open(v *View) {
	s.view, s.logged = *v, 0
	s.descent.start(v.base, &s.bounds, nil, &s.Filter)
	s.load(nil)
}

// Aim starts loading the leaves that are needed from those pages. Calling it is
// optional, and best a while after Open and a while before Next.
func (s *Scan) Aim() {
	if s.aimed {
		return
	}
	v := s.view.base
	s.aimed = true
	for i := range s.ahead[:s.n] {
		p := &s.ahead[i]
		if v.aim(p, &s.descent.query); s.Boxes || !s.exact {
			v.prefetchLeafSlots(p.index, p.leaves)
		}
	}
}

// Next moves to the next group of hits.
func (s *Scan) Next() bool {
	for s.at < s.n || s.descent.depth > 0 && s.load(s.fine()) {
		s.Aim()
		p := &s.ahead[s.at]
		if s.at++; p.leaves != 0 && s.scanPage(p) {
			return true
		}
	}
	for s.logged < s.view.n {
		if s.scanDelta() {
			return true
		}
	}
	return false
}

// Len returns the number of hits in the present group.
func (s *Scan) Len() int { return s.Lanes.Count() }

// Record returns a hit of the present group.
func (s *Scan) Record(lane uint8) Record {
	if s.page == nil {
		return s.view.delta.records[s.logged-pageLanes+int(lane)].Record
	}
	return s.view.base.record(s.page.slots[lane])
}

// Box returns the box of a hit of the present group.
func (s *Scan) Box(lane uint8) geom.Box {
	if s.page == nil {
		return s.Record(lane).Box
	}
	return s.view.base.box(s.page.slots[lane])
}

// Prefetch starts loading the boxes of the present group.
func (s *Scan) Prefetch() {
	if s.page != nil {
		s.view.base.prefetchLanes(s.page, &s.Lanes)
	}
}

// AppendIDs appends the IDs of all the hits that are still to come to dst. It may
// overwrite more of the spare capacity, so dst must not be a user's.
func (s *Scan) AppendIDs(dst []uint64) []uint64 {
	for s.Next() {
		first, end := len(dst), len(dst)+s.Len()
		dst = sized(dst, end+simd.PickSpill)
		s.view.base.kernels.Pick(dst[first:], s.IDs, &s.Lanes)
		dst = dst[:end]
	}
	return dst
}

// Count returns the number of hits in v.
func (s *Scan) Count(v *View) (n int) {
	for s.Start(v); s.Next(); {
		n += s.Len()
	}
	return n
}

// Any reports whether v has a hit.
func (s *Scan) Any(v *View) bool {
	s.Start(v)
	return s.Next()
}

// load finds the next few pages and starts loading them.
func (s *Scan) load(shape *geom.Shape) bool {
	v := s.view.base
	for s.at, s.n, s.aimed = 0, 0, false; s.n < scanAhead; s.n++ {
		ref, ok := s.descent.next(v, shape, &s.Filter)
		if !ok {
			break
		}
		s.ahead[s.n].pageRef = ref
		v.prefetchPage(ref.index)
	}
	return s.n > 0
}

// aim fills in a probe of its page, and starts loading the leaves it touches.
func (v *Version) aim(p *pageProbe, query *box) {
	page := v.pages[p.index]
	p.query[0] = simd.Narrow(&query[0], &page.origin[0])
	if v.shift == 0 {
		p.leaves = v.kernels.Select(&page.xy, &p.query[0], &page.ids)
		return
	}
	z := v.heights[p.index]
	p.query[1] = simd.Narrow(&query[1], &page.origin[1])
	p.leaves = v.kernels.Match(&page.xy.Bounds, &p.query[0]) & v.kernels.Match(&z.Bounds, &p.query[1])
	v.prefetchLeaves(p.index, p.leaves)
	v.prefetchLeafIDs(p.index, p.leaves)
}

// strike tests the leaves of an aimed probe.
func (v *Version) strike(p *pageProbe, hits *simd.Hits) {
	v.kernels.Scan(&v.pages[p.index].xy, &p.query[0], p.leaves, hits)
	if v.shift != 0 {
		var z simd.Hits
		v.kernels.Scan(v.heights[p.index], &p.query[1], p.leaves, &z)
		for i := range z.Maybe {
			hits.Maybe[i] &= z.Maybe[i]
			hits.Sure[i] &= z.Sure[i]
		}
	}
}

func (s *Scan) scanPage(p *pageProbe) bool {
	v := s.view.base
	var hits simd.Hits
	v.strike(p, &hits)
	s.page, s.Lanes = v.pages[p.index], hits.Maybe
	s.IDs = &s.page.ids
	s.view.admit(p.pageRef, &s.Lanes, &s.Filter)
	if !s.exact {
		hits.Sure = s.coveredLeaves(p)
	}
	var unsure simd.Mask
	for i := range unsure {
		unsure[i] = s.Lanes[i] &^ hits.Sure[i]
	}
	if !noLanes(&unsure) {
		v.prefetchLanes(s.page, &unsure)
		for lane := range Lanes(&unsure) {
			if !s.overlaps(v.box(s.page.slots[lane])) {
				clearLane(&s.Lanes, lane)
			}
		}
	}
	return !noLanes(&s.Lanes)
}

// coveredLeaves returns the lanes of leaves that lie wholly in the shape, and
// drops those of leaves that it misses. Only a leaf with many candidates is
// worth the tests.
func (s *Scan) coveredLeaves(p *pageProbe) (covered simd.Mask) {
	for leaf := range ones(p.leaves) {
		if bits.OnesCount16(s.Lanes.Leaf(leaf)) < 8 {
			continue
		}
		b, lanes := s.view.base.leafBox(p.index, leaf), leafMask(leaf, allLeaves)[leaf>>2]
		if s.shape.Covers(b) {
			covered[leaf>>2] |= lanes
		} else if !s.shape.Overlaps(b) {
			s.Lanes[leaf>>2] &^= lanes
		}
	}
	return covered
}

func (v *Version) prefetchLanes(p *page, lanes *simd.Mask) {
	var buf [simd.Lanes * 4]uint32
	for i, word := range lanes {
		slots := buf[:0]
		for bit := range ones(word) {
			slots = append(slots, p.slots[i<<6|bit])
		}
		v.prefetchBoxes(slots)
	}
}

// scanDelta tests the next page's worth of the delta's records.
func (s *Scan) scanDelta() bool {
	v, first := &s.view, s.logged
	s.logged += pageLanes
	s.page, s.IDs, s.Lanes = nil, &v.delta.ids[first/pageLanes], simd.Mask{}
	for at := first; at < min(s.logged, v.n); at += simd.Lanes {
		// The writer may be filling the rest of an unfinished group.
		lanes := uint16(1)<<(v.n-at) - 1
		if at+simd.Lanes <= v.n {
			lanes = v.base.kernels.MatchWide(&v.delta.bounds[at/simd.Lanes], &s.descent.query[0])
		}
		for i := range ones(lanes) {
			if r := v.current(at+i, &s.Filter); r != nil && s.bounds.Overlaps(r.Box) && s.overlaps(r.Box) {
				setLane(&s.Lanes, uint8(at+i))
			}
		}
	}
	return !noLanes(&s.Lanes)
}
