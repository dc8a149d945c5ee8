package query

import (
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Scan finds a query's hits, a page at a time. Set its Query, call Start, and
// call Next until it reports false.
type Scan struct {
	Query
	// Boxes says that the hits' boxes will be read, so their slots are loaded early.
	Boxes bool

	// After Next, the hits are these lanes of IDs.
	Lanes kernel.Mask
	IDs   *kernel.IDs

	least    int32 // pages with a lower index are left out
	view     store.View
	descent  descent
	batch    batch       // a small query has all its pages in flight together
	at       int         // in the batch
	selected bool        // its pages have their leaves
	page     *store.Page // of the hits; nil in the log
	logged   int         // log records passed
}

// Start begins a scan of v. It may call a user's shape.
func (s *Scan) Start(v *store.View) { s.begin(v, s.fit != fitsBox) }

// Open is Start for a caller with many queries to make, who has other work to
// do while the first pages load. It calls no user's shape.
func (s *Scan) Open(v *store.View) { s.begin(v, false) }

func (s *Scan) begin(v *store.View, byShape bool) {
	s.view, s.Lanes, s.batch.N, s.at, s.selected, s.descent.depth, s.logged = *v, kernel.Mask{}, 0, 0, false, 0, 0
	most := kernel.Ahead
	if byShape && s.fit == fitsBounds { // only the shape can turn a page down
		most = 2
	}
	if reaches(v.Base, &s.test) && (s.least > 0 || !s.batch.takeAll(v.Base, &s.test, &s.Filter, most)) {
		s.descent.push(v.Base, 0, &s.Query, byShape)
		s.load(byShape)
	}
}

// SelectLeaves starts loading the leaves that are needed from those pages. Calling it is
// optional, and best a while after Open and a while before Next.
func (s *Scan) SelectLeaves() {
	if s.selected || s.batch.N == 0 {
		return
	}
	v, loads := s.view.Base, kernel.LoadIDs
	if s.Boxes || s.fit == fitsBounds && !s.polygon || s.Filter.ByCategory() || s.view.Logged != 0 {
		loads |= kernel.LoadSlots
	}
	s.selected = true
	v.Kernels.Select(&v.Tree, &s.test, loads, &s.batch.Batch)
}

// Next moves to the next group of hits.
func (s *Scan) Next() bool {
	for p := s.nextPage(s.fit != fitsBox); p != nil; p = s.nextPage(s.fit != fitsBox) {
		if s.scanPage(p) {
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

// nextPage returns the next page with leaves to test, or nil.
func (s *Scan) nextPage(byShape bool) *kernel.Probe {
	for s.at < s.batch.N || s.descent.depth > 0 && s.load(byShape) {
		if !s.selected {
			s.SelectLeaves()
		}
		p := &s.batch.Probes[s.at]
		if s.at++; p.Leaves != 0 {
			return p
		}
	}
	return nil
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

// Page returns the index of the present group's page, or false if the group is of the
// log. Its lanes are then the records from first on.
func (s *Scan) Page() (index int32, first int, ok bool) {
	if s.page == nil {
		return 0, s.logged - store.PageLanes, false
	}
	return s.batch.Probes[s.at-1].Index, 0, true
}

// Ref returns where a hit of the present group is.
func (s *Scan) Ref(lane uint8) store.Ref {
	if s.page == nil {
		return store.InLog | store.Ref(s.logged-store.PageLanes+int(lane))
	}
	return s.page.Slots[lane]
}

// Box returns the box of a hit of the present group.
func (s *Scan) Box(lane uint8) (b geom.Box) {
	s.view.Load(&b, s.Ref(lane))
	return b
}

// Prefetch starts loading the boxes of the present group.
func (s *Scan) Prefetch() {
	if s.page != nil {
		s.view.Base.PrefetchLanes(s.page, &s.Lanes)
	}
}

// Pick appends the IDs of some lanes of the present group to dst. It may overwrite
// more of the spare capacity, so dst must not be a user's.
func (s *Scan) Pick(dst []uint64, lanes *kernel.Mask) []uint64 {
	first, end := len(dst), len(dst)+lanes.Count()
	dst = memory.Sized(dst, end+kernel.PickSpill)
	s.view.Base.Kernels.Pick(dst[first:], s.IDs, lanes)
	return dst[:end]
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
func (s *Scan) load(byShape bool) bool {
	v := s.view.Base
	var ref pageRef
	for s.at, s.batch.N, s.selected = 0, 0, false; s.batch.N < kernel.Ahead && s.descent.next(v, &s.Query, byShape, &ref); {
		if ref.index >= s.least {
			s.batch.add(ref)
			v.PrefetchPage(ref.index)
		}
	}
	return s.batch.N > 0
}

// candidates makes a page's possible hits the present group, and sets hits.
func (s *Scan) candidates(p *kernel.Probe, hits *kernel.Hits) {
	testLeaves(s.view.Base, &s.test, p, hits)
	s.page = s.view.Base.Pages[p.Index]
	s.IDs = &s.page.IDs
	admit(&s.view, pageRef{p.Index, p.Mixed}, &hits.Maybe, &s.Lanes, &s.Filter)
}

func (s *Scan) scanPage(p *kernel.Probe) bool {
	var hits kernel.Hits
	if s.candidates(p, &hits); s.fit == fitsBounds {
		if hits.Sure = s.coveredLeaves(p); s.polygon {
			s.settleLanes(p, &hits.Sure)
		}
	}
	l, sure := &s.Lanes, &hits.Sure
	if unsure := (kernel.Mask{l[0] &^ sure[0], l[1] &^ sure[1], l[2] &^ sure[2], l[3] &^ sure[3]}); !store.NoLanes(&unsure) {
		v := s.view.Base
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
func (s *Scan) coveredLeaves(p *kernel.Probe) (covered kernel.Mask) {
	for leaf := range store.Bits(p.Leaves) {
		if bits.OnesCount16(s.Lanes.Leaf(leaf)) < 8 {
			continue
		}
		b, lanes := s.view.Base.LeafBox(p.Index, leaf), store.LeafMask(leaf, store.AllLeaves)[leaf>>2]
		if covers, misses := sideOf(&s.shape, &b); covers {
			covered[leaf>>2] |= lanes
		} else if misses {
			s.Lanes[leaf>>2] &^= lanes
		}
	}
	return covered
}

// settleLanes does the same for each lane that is not yet sure, which spares a cache
// miss for its exact box.
func (s *Scan) settleLanes(p *kernel.Probe, sure *kernel.Mask) {
	var b geom.Box
	l := &s.Lanes
	for lane := range store.Lanes(&kernel.Mask{l[0] &^ sure[0], l[1] &^ sure[1], l[2] &^ sure[2], l[3] &^ sure[3]}) {
		s.view.Base.LoadLaneBox(&b, p.Index, lane)
		covers, misses := sideOf(&s.shape, &b)
		sure[lane>>6] |= uint64(store.Bit(covers)) << (lane & 63)
		l[lane>>6] &^= uint64(store.Bit(misses)) << (lane & 63)
	}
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
			lanes = v.Base.Kernels.MatchWide(&v.Log.Bounds[at/kernel.Lanes], &s.test.Bounds[0])
		}
		for i := range store.Bits(lanes) {
			if r := v.Current(at+i, &s.Filter); r != nil && s.bounds.Overlaps(r.Box) && s.overlaps(r.Box) {
				store.SetLane(&s.Lanes, uint8(at+i))
			}
		}
	}
	return !store.NoLanes(&s.Lanes)
}
