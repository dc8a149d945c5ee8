package packed

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/simd"
)

// Placing more arrivals than this one by one costs more than packing the page.
const packArrivals = 40

// seating is an arrival that has been given a lane, and is not in it yet.
type seating struct {
	box  [2]simd.Quad
	slot uint32
	at   place
}

// receive takes a page's arrivals, or lists the page as overflowing.
func (t *Tree) receive(w *worker, index int32) {
	v, p := t.head, t.head.pages[index]
	count := p.used.Count()
	slots, fits := t.arrivals(w.slots[:0:pageLanes-count], index)
	if !fits {
		w.pages = append(w.pages, index)
		return
	}
	t.pageState[index].arrivals = 0
	if count > 0 && len(slots) <= packArrivals {
		for len(slots) > 0 && t.seat(w, index, slots[len(slots)-1]) {
			slots = slots[:len(slots)-1]
		}
	}
	if len(slots) > 0 {
		t.sit(w)
		t.pack(w, index, p.listSlots(w.slots[:len(slots)], &p.used))
		return
	}
	bounds := v.pageBounds(index)
	t.report(w, index, &bounds)
	if len(w.seatings) >= lookAhead {
		t.sit(w)
	}
}

// sit fills the lanes that seat gave out. By now they are in the cache.
func (t *Tree) sit(w *worker) {
	v := t.head
	for i := range w.seatings {
		s := &w.seatings[i]
		p, lane := v.pages[s.at.page()], s.at.lane()
		p.slots[lane], p.ids[lane], t.places[s.slot] = s.slot, v.ids[s.slot], s.at
		v.setLaneBox(s.at.page(), lane, &s.box)
	}
	w.seatings = w.seatings[:0]
}

// seat gives an entry a lane in the leaf with room that it stretches least,
// unless that is too much.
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
	w.seatings = append(w.seatings, seating{q, slot, placeOf(index, lane)})
	simd.Prefetch(v.kernels, &p.slots[lane])
	simd.Prefetch(v.kernels, &p.ids[lane])
	setLane(&p.used, lane)
	for plane := range v.planes() {
		b := v.block(index, plane)
		simd.Prefetch(v.kernels, &b.Leaves[leaf][lane&15])
		bound := &b.Bounds[leaf]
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
