package query

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Join is the overlapping pairs between the entries of A and of B that Filter
// admits. With Self it is those within A, each once, and B is not used.
type Join struct {
	A, B   store.View
	Self   bool
	Filter store.Filter
}

func (j *Join) other() *store.View {
	if j.Self {
		return &j.A
	}
	return &j.B
}

// Parts returns the number of independent parts that Each takes.
func (j *Join) Parts() int { return len(j.A.Base.Nodes) + 1 }

// Each yields the pairs of one part, A's member first, until yield returns
// false. It reports whether it got to the end.
func (j *Join) Each(part int, yield func(a, b uint64) bool) bool {
	if part == len(j.A.Base.Nodes) {
		return j.logged(yield)
	}
	n := &j.A.Base.Nodes[part]
	return n.Filled == 0 || j.pages(n, yield)
}

// pages pairs the pages of one node of A, each with the pages of B around it.
func (j *Join) pages(n *store.Node, yield func(a, b uint64) bool) bool {
	a, b := j.A.Base, j.other().Base
	var s pagePairs
	var around Scan
	for lane := range store.Bits(n.Filled) {
		index, ok := PageEntries(&j.A, n, lane, &j.Filter, &s.own)
		if !ok {
			continue
		}
		// Only entries that reach into this page's bounds can be in a pair with it.
		around.SetBox(a.LaneBox(n, lane), j.Filter)
		if j.Self {
			around.least = index + 1 // each two pages meet once
		}
		around.Boxes = true
		around.Start(j.other())
		a.PrefetchPageSlots(index)
		a.PrefetchLeafIDs(index, store.AllLeaves)
		around.SelectLeaves()
		if s.begin(a, b, index); j.Self && !s.within(yield) {
			return false
		}
		if rest := n.Filled >> lane >> 1; rest != 0 {
			if c := n.Children[(lane+1+bits.TrailingZeros16(rest))&15]; c.IsPage() {
				a.PrefetchPage(c.Page())
				a.PrefetchLeaves(c.Page(), store.AllLeaves)
			}
		}
		for p := around.nextPage(false); p != nil; p = around.nextPage(false) {
			var hits kernel.Hits
			if around.candidates(p, &hits); !s.add(p.Index, &around.Lanes, yield) {
				return false
			}
		}
		if s.n > 0 && !s.flush(yield) {
			return false
		}
	}
	return s.confirm(yield)
}

// logged yields the pairs with a member in a log.
func (j *Join) logged(yield func(a, b uint64) bool) bool {
	var s Scan
	for r := range j.A.Recent(&j.Filter) {
		s.SetBox(r.Box, j.Filter)
		for s.Start(j.other()); s.Next(); {
			for lane := range store.Lanes(&s.Lanes) {
				// Within one log, each member finds the other.
				if id := s.IDs[lane]; (!j.Self || s.page != nil || r.ID < id) && !yield(r.ID, id) {
					return false
				}
			}
		}
	}
	if j.Self {
		return true
	}
	for r := range j.B.Recent(&j.Filter) {
		s.SetBox(r.Box, j.Filter)
		for s.Start(&j.A); s.Next() && s.page != nil; {
			for lane := range store.Lanes(&s.Lanes) {
				if !yield(s.IDs[lane], r.ID) {
					return false
				}
			}
		}
	}
	return true
}
