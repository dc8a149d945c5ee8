package packed

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/simd"
)

// migrate puts every migrant in the page of the cell that holds its centre.
// A page that overflows is split. If much is moving, it more likely holds its
// neighbours' share than new entries, so its whole node is cut afresh instead:
// splits alone would leave ever more half-empty pages. Tidying the node does that
// in place, and sends its strays on a second round. What still overflows is regrown.
func (t *Tree) migrate(dense bool) {
	s := &t.settling
	s.routed, s.full = 0, s.full[:0]
	t.deliver()
	if dense && len(s.full) > 0 {
		t.each(len(t.fullNodes()), 1, func(t *Tree, lo, hi int, w *worker) {
			for _, index := range t.settling.nodes[lo:hi] {
				t.tidyNode(w, index)
			}
		})
		s.full = slices.DeleteFunc(s.full, func(index int32) bool { return t.pageState[index].arrivals == 0 })
		t.drainLeavings()
		t.deliver()
		for _, index := range t.fullNodes() {
			t.plan.add(t.nodeState[index].link)
		}
	}
	for _, index := range s.full {
		if at := t.pageState[index].link; !dense || !t.bottom(at.node) {
			t.plan.add(at)
		}
	}
	t.regrow()
}

// bottom reports whether a node has only pages below it, and a node above it.
func (t *Tree) bottom(index int32) bool { return index != 0 && t.nodeState[index].height == 1 }

// fullNodes lists the bottom nodes in which a page overflows.
func (t *Tree) fullNodes() []int32 {
	s := &t.settling
	s.nodes = s.nodes[:0]
	for _, index := range s.full {
		if parent := t.pageState[index].node; t.bottom(parent) {
			s.nodes = append(s.nodes, parent)
		}
	}
	slices.Sort(s.nodes)
	s.nodes = slices.Compact(s.nodes)
	return s.nodes
}

// deliver routes the migrants that are new, and seats those that fit. The others
// stay on their page's list of arrivals.
func (t *Tree) deliver() {
	s := &t.settling
	s.next = sized(s.next, len(s.migrants))
	t.each(len(s.migrants)-s.routed, 128, (*Tree).route)
	s.routed = len(s.migrants)
	t.each(len(t.drainPages()), 16, func(t *Tree, lo, hi int, w *worker) {
		pages := t.settling.pages[lo:hi]
		for i, index := range pages {
			if i+3 < len(pages) {
				t.prefetchUpkeep(pages[i+3])
			}
			if i+1 < len(pages) {
				next, _ := t.arrivals(w.slots[:0:packArrivals], pages[i+1])
				t.prefetchSlots(next)
			}
			t.receive(w, index)
		}
		t.sit(w)
	})
	s.full = append(s.full, t.drainPages()...)
}

func (t *Tree) route(lo, hi int, w *worker) {
	s := &t.settling
	for lo, hi = s.routed+lo, s.routed+hi; lo < hi; lo += lookAhead {
		items := t.head.itemsOf(w.items[:0], s.migrants[lo:min(lo+lookAhead, hi)])
		var pages [lookAhead]int32
		t.cellsOf(items, pages[:len(items)])
		for i, index := range pages[:len(items)] {
			if s.next[lo+i] = atomic.SwapInt32(&t.pageState[index].arrivals, int32(lo+i+1)); s.next[lo+i] == 0 {
				w.pages = append(w.pages, index)
			}
		}
	}
}

// cellsOf finds, for each item, the page of a cell that holds its centre. They
// descend a level at a time, so that their steps overlap. Coincident points lie
// on the border of many cells, and are spread over them.
func (t *Tree) cellsOf(items []item, pages []int32) {
	v := t.head
	var points [lookAhead]box
	var reached [lookAhead]child
	for i := range items { // pointBox in place, since copying its result would stall
		c, p := &items[i].centre, &points[i]
		p[0][0], p[0][1], p[0][2], p[0][3], p[1][0], p[1][2] = c[0], c[1], -c[0], -c[1], c[2], -c[2]
	}
	for rest := ^uint64(0) >> (64 - len(items)); rest != 0; {
		for i := range ones(rest) {
			at := reached[i]
			cells := &t.nodeState[at].cells
			lanes := v.kernels.MatchWide(&cells[0], &points[i][0])
			if v.shift != 0 {
				lanes &= v.kernels.MatchWide(&cells[1], &points[i][1])
			}
			if lanes&(lanes-1) != 0 {
				for range Hash(uint64(items[i].slot), uint64(at)) >> 32 * uint64(bits.OnesCount16(lanes)) >> 32 {
					lanes &= lanes - 1
				}
			}
			if reached[i] = v.nodes[at].children[bits.TrailingZeros16(lanes)]; reached[i].isPage() {
				rest, pages[i] = rest&^(1<<i), reached[i].page()
				simd.Prefetch(v.kernels, &t.pageState[pages[i]].arrivals)
			}
		}
	}
}

// arrivals appends the migrants bound for a page to dst, up to its capacity.
// It reports whether that was all of them.
func (t *Tree) arrivals(dst []uint32, index int32) ([]uint32, bool) {
	s := &t.settling
	for i := t.pageState[index].arrivals; i != 0; i = s.next[i-1] {
		if len(dst) == cap(dst) {
			return dst, false
		}
		dst = append(dst, s.migrants[i-1])
	}
	return dst, true
}
