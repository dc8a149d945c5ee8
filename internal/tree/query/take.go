package query

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Chunk is room for some of a scan's IDs, and enough for all of most small queries.
type Chunk [4 * kernel.Lanes]uint64

// Take is the quick way through a scan, in place of Next. It stores the IDs of n more hits,
// and where they are unless refs is nil, and reports whether there may be others. Both
// lists need room for sixteen, and all of their room may be overwritten.
func (s *Scan) Take(ids []uint64, refs []store.Ref) (n int, more bool) {
	v := s.view.Base
	if s.at == s.batch.N && s.descent.depth == 0 || s.fit == fitsBounds || !v.Kernels.Walks() {
		return s.takeGroup(ids, refs)
	}
	if s.at == s.batch.N && !s.load(s.fit != fitsBox) {
		return 0, true
	}
	mixed := s.batch.mixed(&s.view, &s.Filter)
	if mixed && refs == nil {
		return s.takeWithRefs(ids)
	}
	s.SelectLeaves()
	n, unsure := v.Kernels.Collect(&s.test, &s.batch.Batch, s.Filter.SkipDisabled, ids, refs)
	if unsure != 0 {
		n = s.takeUnsure(ids, refs, n, unsure)
	}
	if mixed {
		n = sift(&s.view, &s.Filter, ids, refs[:n])
	}
	if !s.batch.Left() {
		s.at = s.batch.N
	}
	return n, s.at < s.batch.N || s.descent.depth > 0 || s.view.Logged != 0
}

// takeWithRefs is apart so that other calls do not clear its array.
//
//go:noinline
func (s *Scan) takeWithRefs(ids []uint64) (int, bool) {
	var refs [2 * len(Chunk{})]store.Ref
	return s.Take(ids, refs[:])
}

// takeUnsure tests some lanes of the last leaf exactly, and adds the hits after the first n.
func (s *Scan) takeUnsure(ids []uint64, refs []store.Ref, n int, lanes uint16) int {
	v := s.view.Base
	index, leaf := s.batch.Last()
	p := v.Pages[index]
	v.PrefetchLanes(p, new(store.LeafMask(leaf, lanes)))
	for i := range store.Bits(lanes) {
		if lane := uint8(leaf<<4 | i); s.overlaps(v.Box(p.Slots[lane])) {
			if ids[n] = p.IDs[lane]; refs != nil {
				refs[n] = p.Slots[lane]
			}
			n++
		}
	}
	return n
}

// takeGroup is Take by way of Next.
func (s *Scan) takeGroup(ids []uint64, refs []store.Ref) (n int, more bool) {
	if store.NoLanes(&s.Lanes) && !s.Next() {
		return 0, false
	}
	if refs != nil {
		ids = ids[:min(len(ids), len(refs))]
	}
	if refs == nil && s.Len()+kernel.PickSpill <= len(ids) {
		n, s.Lanes = s.view.Base.Kernels.Pick(ids, s.IDs, &s.Lanes), kernel.Mask{}
		return n, true
	}
	for lane := range store.Lanes(&s.Lanes) {
		if n == len(ids) {
			break
		}
		if ids[n] = s.IDs[lane]; refs != nil {
			refs[n] = s.Ref(lane)
		}
		store.ClearLane(&s.Lanes, lane)
		n++
	}
	return n, true
}

// AppendIDs appends the IDs of all of a scan's hits to dst. It may overwrite more of the
// spare capacity, so dst must not be a user's.
func (s *Scan) AppendIDs(dst []uint64) []uint64 {
	for n, more := 0, true; more; {
		first := len(dst)
		dst = memory.Sized(dst, first+2*kernel.Lanes)
		n, more = s.Take(dst[first:min(cap(dst), first+takeMost)], nil)
		dst = dst[:first+n]
	}
	return dst
}

// Places is some hits, and where they are.
type Places struct {
	IDs      []uint64
	Refs     []store.Ref
	InMargin []bool // from a [NearScan] with a margin
}

// AppendPlaces appends all of a scan's hits to p, and starts loading their boxes. It gives
// up, and reports false, once p has more than most.
func (s *Scan) AppendPlaces(p *Places, most int) bool {
	for n, more := 0, true; more; {
		first := len(p.IDs)
		ids, refs := memory.Sized(p.IDs, first+takeMost), memory.Sized(p.Refs, first+takeMost)
		n, more = s.Take(ids[first:], refs[first:])
		if p.IDs, p.Refs = ids[:first+n], refs[:first+n]; len(p.IDs) > most {
			return false
		}
		s.prefetchRecords(p.Refs[first:])
	}
	return true
}

// prefetchRecords only wastes a hint on a hit in the log.
func (s *Scan) prefetchRecords(refs []store.Ref) {
	v := s.view.Base
	v.PrefetchBoxes(refs)
	kernel.PrefetchAt(v.Kernels, v.Cats, refs)
}

// takeMost is room for a whole page.
const takeMost = store.PageLanes + kernel.Lanes
