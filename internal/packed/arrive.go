package packed

import (
	"math/bits"
	"slices"

	"github.com/vicinity/vicinity/internal/simd"
)

// Placing more arrivals than this one by one costs more than packing the page.
const packArrivals = 40

// migrate puts every migrant in the page of the cell that holds its centre.
// A page that overflows is split. If much is moving, it more likely holds its
// neighbours' share than new entries, so its whole node is cut afresh instead:
// splits alone would leave ever more half-empty pages.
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
		s.full = slices.DeleteFunc(s.full, func(index int32) bool { return t.pageState[index].arrivals.Load() == 0 })
		s.migrants = t.drainMigrants(s.migrants)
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
	t.each(len(s.migrants)-s.routed, 512, (*Tree).route)
	s.routed = len(s.migrants)
	s.pages = t.drainPages(s.pages[:0])
	t.each(len(s.pages), 16, func(t *Tree, lo, hi int, w *worker) {
		pages := t.settling.pages[lo:hi]
		for i, index := range pages {
			if i+2 < len(pages) {
				t.prefetchUpkeep(pages[i+2])
			}
			if i+1 < len(pages) {
				next, _ := t.arrivals(w.slots[:0:packArrivals], pages[i+1])
				t.prefetchSlots(next)
			}
			t.receive(w, index)
		}
	})
	s.full = t.drainPages(s.full)
}

func (t *Tree) route(lo, hi int, w *worker) {
	s := &t.settling
	for lo, hi = s.routed+lo, s.routed+hi; lo < hi; lo += lookAhead {
		for i, it := range t.head.itemsOf(w.items[:0], s.migrants[lo:min(lo+lookAhead, hi)]) {
			index := t.cellOf(&it)
			if s.next[lo+i] = t.pageState[index].arrivals.Swap(int32(lo + i + 1)); s.next[lo+i] == 0 {
				w.pages = append(w.pages, index)
			}
		}
	}
}

// cellOf returns the page of a cell that holds the item's centre. Coincident
// points lie on the border of many cells, and are spread over them.
func (t *Tree) cellOf(it *item) int32 {
	v, c := t.head, &it.centre
	q := pointBox(c[0], c[1], c[2])
	var at child
	for !at.isPage() {
		cells := &t.nodeState[at].cells
		lanes := v.kernels.MatchWide(&cells[0], &q[0])
		if v.shift != 0 {
			lanes &= v.kernels.MatchWide(&cells[1], &q[1])
		}
		if lanes&(lanes-1) != 0 {
			for range Hash(uint64(it.slot), uint64(at)) >> 32 * uint64(bits.OnesCount16(lanes)) >> 32 {
				lanes &= lanes - 1
			}
		}
		at = v.nodes[at].children[bits.TrailingZeros16(lanes)]
	}
	return at.page()
}

// arrivals appends the migrants bound for a page to dst, up to its capacity.
// It reports whether that was all of them.
func (t *Tree) arrivals(dst []uint32, index int32) ([]uint32, bool) {
	s := &t.settling
	for i := t.pageState[index].arrivals.Load(); i != 0; i = s.next[i-1] {
		if len(dst) == cap(dst) {
			return dst, false
		}
		dst = append(dst, s.migrants[i-1])
	}
	return dst, true
}

// receive takes a page's arrivals, or lists the page as overflowing.
func (t *Tree) receive(w *worker, index int32) {
	v, p := t.head, t.head.pages[index]
	count := countLanes(&p.used)
	slots, fits := t.arrivals(w.slots[:0:pageLanes-count], index)
	if !fits {
		w.pages = append(w.pages, index)
		return
	}
	t.pageState[index].arrivals.Store(0)
	if count > 0 && len(slots) <= packArrivals {
		for len(slots) > 0 && t.seat(w, index, slots[len(slots)-1]) {
			slots = slots[:len(slots)-1]
		}
	}
	if len(slots) > 0 {
		t.pack(w, index, p.listSlots(w.slots[:len(slots)], &p.used))
		return
	}
	bounds := v.pageBounds(index)
	t.report(w, index, &bounds)
}

// seat puts an entry in the leaf with room that it stretches least, unless
// that is too much.
func (t *Tree) seat(w *worker, index int32, slot uint32) bool {
	v, p, st := t.head, t.head.pages[index], &t.pageState[index]
	q := v.narrowed(p, slot)
	var room simd.Mask
	for i, used := range p.used {
		room[i] = ^used
	}
	open, taken := leavesOf(&room), leavesOf(&p.used)
	holding := open
	for plane := range v.planes() {
		holding &= v.kernels.Match(&v.block(index, plane).Bounds, &q[plane])
	}
	leaf, least := bits.TrailingZeros16(holding), float32(0)
	if holding == 0 {
		leaf, least = v.nearestLeaf(index, open&taken, &q)
	}
	if !(least <= st.slack) && open&^taken != 0 {
		leaf = bits.TrailingZeros16(open &^ taken)
	} else if !(least <= 3*st.slack) {
		return false
	}

	lane := uint8(leaf<<4 | bits.TrailingZeros16(room.Leaf(leaf)))
	p.slots[lane], p.ids[lane], t.places[slot] = slot, v.ids[slot], placeOf(index, lane)
	setLane(&p.used, lane)
	v.setLaneBox(index, lane, &q)
	for plane := range v.planes() {
		bound := &v.block(index, plane).Bounds[leaf]
		for i, c := range q[plane] {
			bound[i] = min(bound[i], c)
		}
	}
	v.notePage(index, 0, 1<<leaf)
	if t.disables && v.disabled(slot) {
		setLane(&p.disabled, lane)
	}
	if v.cats != nil {
		n := &v.nodes[st.node]
		n.some[st.lane] |= v.cats[slot]
		n.all[st.lane] &= v.cats[slot]
		t.queueNode(w, st.node)
	}
	return true
}

// nearestLeaf returns the leaf that grows least by taking q, and by how much:
// NaN, which passes no test, if there is none.
func (v *Version) nearestLeaf(index int32, leaves uint16, q *[2]simd.Quad) (best int, least float32) {
	var growth [simd.Lanes]float32
	for plane := range v.planes() {
		bounds, e := &v.block(index, plane).Bounds, &q[plane]
		for leaf := range growth {
			b := &bounds[leaf]
			growth[leaf] += excess(b[0]-e[0]) + excess(b[1]-e[1]) + excess(b[2]-e[2]) + excess(b[3]-e[3])
		}
	}
	least = nan32
	for leaf := range ones(leaves) {
		if !(growth[leaf] >= least) {
			best, least = leaf, growth[leaf]
		}
	}
	return best, least
}
