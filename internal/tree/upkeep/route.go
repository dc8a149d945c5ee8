package upkeep

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// placeAll puts every unplaced entry in the page of the domain that holds its centre.
// A page that overflows is split. If much is moving, it more likely holds its
// neighbours' share than new entries, so its whole node is split afresh instead:
// splits alone would leave ever more half-empty pages. Repacking the node does that
// in place, and sends its strays on a second round. What still overflows is rebuilt.
func (t *Keeper) placeAll(dense bool) {
	t.routed, t.full = 0, t.full[:0]
	t.placeNew()
	if dense && len(t.full) > 0 {
		t.beginFills()
		t.loop.Each(t, len(t.fullNodes()), 1, func(t *Keeper, lo, hi int, w *worker) {
			for _, index := range t.nodes[lo:hi] {
				t.repackNode(w, index)
			}
		})
		t.fillRest()
		t.full = slices.DeleteFunc(t.full, func(index int32) bool { return t.pageState[index].arrivals == 0 })
		t.drainEvicted()
		t.placeNew()
		for _, index := range t.fullNodes() {
			t.plan.add(t.nodeState[index].link)
		}
	}
	for _, index := range t.full {
		if at := t.pageState[index].link; !dense || !t.bottom(at.node) {
			t.plan.add(at)
		}
	}
	if len(t.plan.subtrees) > 0 {
		t.rebuild()
		t.split = append(t.split, t.plan.pages...)
	}
}

// bottom reports whether a node has only pages below it, and a node above it.
func (t *Keeper) bottom(index int32) bool { return index != 0 && t.nodeState[index].height == 1 }

// fullNodes lists the bottom nodes in which a page overflows.
func (t *Keeper) fullNodes() []int32 {
	t.nodes = t.nodes[:0]
	for _, index := range t.full {
		if parent := t.pageState[index].node; t.bottom(parent) {
			t.nodes = append(t.nodes, parent)
		}
	}
	slices.Sort(t.nodes)
	t.nodes = slices.Compact(t.nodes)
	return t.nodes
}

// placeNew routes the unplaced entries that are new, and inserts those that fit. The others
// stay on their page's list of arrivals.
func (t *Keeper) placeNew() {
	t.next = memory.Sized(t.next, len(t.unplaced))
	t.loop.Each(t, len(t.unplaced)-t.routed, 128, (*Keeper).route)
	t.routed = len(t.unplaced)
	t.loop.Each(t, len(t.drainPages()), 16, func(t *Keeper, lo, hi int, w *worker) {
		pages := t.pages[lo:hi]
		for i, index := range pages {
			if i+3 < len(pages) {
				t.prefetchUpkeep(pages[i+3])
			}
			if i+1 < len(pages) {
				next, _ := t.arrivals(w.slots[:0:packArrivals], pages[i+1])
				t.v.PrefetchRecords(next)
				kernel.PrefetchAt(t.v.Kernels, t.places, next)
			}
			t.takeArrivals(w, index)
		}
		t.fillReserved(w)
	})
	t.full = append(t.full, t.drainPages()...)
}

func (t *Keeper) route(lo, hi int, w *worker) {
	for lo, hi = t.routed+lo, t.routed+hi; lo < hi; lo += store.LookAhead {
		items := itemsOf(t.v, w.items[:0], t.unplaced[lo:min(lo+store.LookAhead, hi)])
		var pages [store.LookAhead]int32
		t.findPages(items, pages[:len(items)])
		for i, index := range pages[:len(items)] {
			if t.next[lo+i] = atomic.SwapInt32(&t.pageState[index].arrivals, int32(lo+i+1)); t.next[lo+i] == 0 {
				w.pages = append(w.pages, index)
			}
		}
	}
}

// findPages finds, for each item, the page of a domain that holds its centre. They
// descend a level at a time, so that their steps overlap. Coincident points lie
// on the border of many domains, and are spread over them.
func (t *Keeper) findPages(items []item, pages []int32) {
	v := t.v
	var points [store.LookAhead]store.Box
	var reached [store.LookAhead]store.Child
	for i := range items { // pointBox in place, since copying its result would stall
		c, p := &items[i].centre, &points[i]
		p[0][0], p[0][1], p[0][2], p[0][3], p[1][0], p[1][2] = c[0], c[1], -c[0], -c[1], c[2], -c[2]
	}
	for rest := ^uint64(0) >> (64 - len(items)); rest != 0; {
		for i := range store.Bits(rest) {
			at := reached[i]
			domains := &t.nodeState[at].domains
			lanes := v.Kernels.MatchWide(&domains[0], &points[i][0])
			if v.Shift != 0 {
				lanes &= v.Kernels.MatchWide(&domains[1], &points[i][1])
			}
			if lanes&(lanes-1) != 0 {
				for range write.Hash(uint64(items[i].slot), uint64(at)) >> 32 * uint64(bits.OnesCount16(lanes)) >> 32 {
					lanes &= lanes - 1
				}
			}
			if reached[i] = v.Nodes[at].Children[bits.TrailingZeros16(lanes)]; reached[i].IsPage() {
				rest, pages[i] = rest&^(1<<i), reached[i].Page()
				kernel.Prefetch(v.Kernels, &t.pageState[pages[i]].arrivals)
			}
		}
	}
}

// arrivals appends the unplaced entries bound for a page to dst, up to its capacity.
// It reports whether that was all of them.
func (t *Keeper) arrivals(dst []uint32, index int32) ([]uint32, bool) {
	for i := t.pageState[index].arrivals; i != 0; i = t.next[i-1] {
		if len(dst) == cap(dst) {
			return dst, false
		}
		dst = append(dst, t.unplaced[i-1])
	}
	return dst, true
}
