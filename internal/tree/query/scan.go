// Package query is every search of a [store.View]. None takes a lock, or needs
// anything of the writer.
package query

import (
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// scanAhead is how many pages a scan loads at once. A small query has all its
// pages in flight together, and so waits for memory twice in all.
const scanAhead = 6

// Query is a valid shape and a filter, ready for scanning.
type Query struct {
	Filter store.Filter
	shape  geom.Shape // unless exact
	bounds geom.Box
	exact  bool // bounds is the shape
}

// Set makes q ask for the entries that overlap shape and that f admits.
func (q *Query) Set(shape *geom.Shape, f store.Filter) {
	if q.SetBox(shape.Bounds(), f); !shape.IsBox() {
		q.shape, q.exact = *shape, false
	}
}

// SetBox is Set for a box, which may be infinite.
func (q *Query) SetBox(b geom.Box, f store.Filter) { q.Filter, q.bounds, q.exact = f, b, true }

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
	Lanes kernel.Mask
	IDs   *kernel.IDs

	view     store.View
	descent  descent
	ahead    [scanAhead]pageProbe
	at, n    int         // in ahead
	selected bool        // those n are
	page     *store.Page // of the hits; nil in the log
	logged   int         // log records passed
}

// pageProbe is a query in one page's frame, and the leaves that it touches.
type pageProbe struct {
	pageRef
	leaves uint16
	query  [2]kernel.Quad
}

// Start begins a scan of v.
func (s *Scan) Start(v *store.View) {
	s.view, s.at, s.n, s.logged = *v, 0, 0, 0
	s.descent.start(v.Base, &s.bounds, s.fine(), &s.Filter)
}

// Open is Start for a caller with many queries to make, who has other work to
// do while the first pages load. It calls no user's shape.
func (s *Scan) Open(v *store.View) {
	s.view, s.logged = *v, 0
	s.descent.start(v.Base, &s.bounds, nil, &s.Filter)
	s.load(nil)
}

// SelectLeaves starts loading the leaves that are needed from those pages. Calling it is
// optional, and best a while after Open and a while before Next.
func (s *Scan) SelectLeaves() {
	if s.selected {
		return
	}
	v := s.view.Base
	s.selected = true
	for i := range s.ahead[:s.n] {
		p := &s.ahead[i]
		if selectLeaves(v, p, &s.descent.query); s.Boxes || !s.exact {
			v.PrefetchLeafSlots(p.index, p.leaves)
		}
	}
}

// Next moves to the next group of hits.
func (s *Scan) Next() bool {
	for s.at < s.n || s.descent.depth > 0 && s.load(s.fine()) {
		s.SelectLeaves()
		p := &s.ahead[s.at]
		if s.at++; p.leaves != 0 && s.scanPage(p) {
			return true
		}
	}
	for s.logged < s.view.Logged {
		if s.scanLog() {
			return true
		}
	}
	return false
}

// Len returns the number of hits in the present group.
func (s *Scan) Len() int { return s.Lanes.Count() }

// Record returns a hit of the present group.
func (s *Scan) Record(lane uint8) write.Record {
	if s.page == nil {
		return s.view.Log.Records[s.logged-store.PageLanes+int(lane)].Record
	}
	return s.view.Base.Record(s.page.Slots[lane])
}

// Box returns the box of a hit of the present group.
func (s *Scan) Box(lane uint8) geom.Box {
	if s.page == nil {
		return s.Record(lane).Box
	}
	return s.view.Base.Box(s.page.Slots[lane])
}

// Prefetch starts loading the boxes of the present group.
func (s *Scan) Prefetch() {
	if s.page != nil {
		s.view.Base.PrefetchLanes(s.page, &s.Lanes)
	}
}

// AppendIDs appends the IDs of all the hits that are still to come to dst. It may
// overwrite more of the spare capacity, so dst must not be a user's.
func (s *Scan) AppendIDs(dst []uint64) []uint64 {
	for s.Next() {
		first, end := len(dst), len(dst)+s.Len()
		dst = memory.Sized(dst, end+kernel.PickSpill)
		s.view.Base.Kernels.Pick(dst[first:], s.IDs, &s.Lanes)
		dst = dst[:end]
	}
	return dst
}

// Count returns the number of hits in v.
func (s *Scan) Count(v *store.View) (n int) {
	for s.Start(v); s.Next(); {
		n += s.Len()
	}
	return n
}

// Any reports whether v has a hit.
func (s *Scan) Any(v *store.View) bool {
	s.Start(v)
	return s.Next()
}

// load finds the next few pages and starts loading them.
func (s *Scan) load(shape *geom.Shape) bool {
	v := s.view.Base
	for s.at, s.n, s.selected = 0, 0, false; s.n < scanAhead; s.n++ {
		ref, ok := s.descent.next(v, shape, &s.Filter)
		if !ok {
			break
		}
		s.ahead[s.n].pageRef = ref
		v.PrefetchPage(ref.index)
	}
	return s.n > 0
}

// selectLeaves fills in a probe of its page, and starts loading the leaves it touches.
func selectLeaves(v *store.Version, p *pageProbe, query *store.Box) {
	page := v.Pages[p.index]
	p.query[0] = kernel.Narrow(&query[0], &page.Origin[0])
	if v.Shift == 0 {
		p.leaves = v.Kernels.Select(&page.XY, &p.query[0], &page.IDs)
		return
	}
	z := v.Heights[p.index]
	p.query[1] = kernel.Narrow(&query[1], &page.Origin[1])
	p.leaves = v.Kernels.Match(&page.XY.Bounds, &p.query[0]) & v.Kernels.Match(&z.Bounds, &p.query[1])
	v.PrefetchLeaves(p.index, p.leaves)
	v.PrefetchLeafIDs(p.index, p.leaves)
}

// testLeaves tests the leaves of a probe that has them selected.
func testLeaves(v *store.Version, p *pageProbe, hits *kernel.Hits) {
	v.Kernels.Scan(&v.Pages[p.index].XY, &p.query[0], p.leaves, hits)
	if v.Shift != 0 {
		var z kernel.Hits
		v.Kernels.Scan(v.Heights[p.index], &p.query[1], p.leaves, &z)
		for i := range z.Maybe {
			hits.Maybe[i] &= z.Maybe[i]
			hits.Sure[i] &= z.Sure[i]
		}
	}
}

func (s *Scan) scanPage(p *pageProbe) bool {
	v := s.view.Base
	var hits kernel.Hits
	testLeaves(v, p, &hits)
	s.page, s.Lanes = v.Pages[p.index], hits.Maybe
	s.IDs = &s.page.IDs
	admit(&s.view, p.pageRef, &s.Lanes, &s.Filter)
	if !s.exact {
		hits.Sure = s.coveredLeaves(p)
	}
	var unsure kernel.Mask
	for i := range unsure {
		unsure[i] = s.Lanes[i] &^ hits.Sure[i]
	}
	if !store.NoLanes(&unsure) {
		v.PrefetchLanes(s.page, &unsure)
		for lane := range store.Lanes(&unsure) {
			if !s.overlaps(v.Box(s.page.Slots[lane])) {
				store.ClearLane(&s.Lanes, lane)
			}
		}
	}
	return !store.NoLanes(&s.Lanes)
}

// coveredLeaves returns the lanes of leaves that lie wholly in the shape, and
// drops those of leaves that it misses. Only a leaf with many candidates is
// worth the tests.
func (s *Scan) coveredLeaves(p *pageProbe) (covered kernel.Mask) {
	for leaf := range store.Bits(p.leaves) {
		if bits.OnesCount16(s.Lanes.Leaf(leaf)) < 8 {
			continue
		}
		b, lanes := s.view.Base.LeafBox(p.index, leaf), store.LeafMask(leaf, store.AllLeaves)[leaf>>2]
		if s.shape.Covers(b) {
			covered[leaf>>2] |= lanes
		} else if !s.shape.Overlaps(b) {
			s.Lanes[leaf>>2] &^= lanes
		}
	}
	return covered
}

// scanLog tests the next page's worth of the log's records.
func (s *Scan) scanLog() bool {
	v, first := &s.view, s.logged
	s.logged += store.PageLanes
	s.page, s.IDs, s.Lanes = nil, &v.Log.IDs[first/store.PageLanes], kernel.Mask{}
	for at := first; at < min(s.logged, v.Logged); at += kernel.Lanes {
		// The writer may be filling the rest of an unfinished group.
		lanes := uint16(1)<<(v.Logged-at) - 1
		if at+kernel.Lanes <= v.Logged {
			lanes = v.Base.Kernels.MatchWide(&v.Log.Bounds[at/kernel.Lanes], &s.descent.query[0])
		}
		for i := range store.Bits(lanes) {
			if r := v.Current(at+i, &s.Filter); r != nil && s.bounds.Overlaps(r.Box) && s.overlaps(r.Box) {
				store.SetLane(&s.Lanes, uint8(at+i))
			}
		}
	}
	return !store.NoLanes(&s.Lanes)
}
