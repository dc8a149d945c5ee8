package upkeep

import (
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Placing more arrivals than this one by one costs more than packing the page.
const packArrivals = 40

// reservation is an arrival that has been given a lane, and is not in it yet.
type reservation struct {
	box  [2]kernel.Quad
	slot uint32
	at   store.Place
}

// takeArrivals takes a page's arrivals, or lists the page as overflowing.
func (t *Keeper) takeArrivals(w *worker, index int32) {
	v, p := t.v, t.v.Pages[index]
	count := p.Used.Count()
	slots, fits := t.arrivals(w.slots[:0:store.PageLanes-count], index)
	if !fits {
		w.pages = append(w.pages, index)
		return
	}
	t.pageState[index].arrivals = 0
	if count > 0 && len(slots) <= packArrivals {
		for len(slots) > 0 && t.reserveLane(w, index, slots[len(slots)-1]) {
			slots = slots[:len(slots)-1]
		}
	}
	if len(slots) > 0 {
		t.fillReserved(w)
		t.pack(w, index, p.ListSlots(w.slots[:len(slots)], &p.Used))
		return
	}
	bounds := v.PageBounds(index)
	t.updateParent(w, index, &bounds)
	if len(w.reserved) >= store.LookAhead {
		t.fillReserved(w)
	}
}

// fillReserved fills the lanes that reserveLane gave out. By now they are in the cache.
func (t *Keeper) fillReserved(w *worker) {
	v := t.v
	for i := range w.reserved {
		s := &w.reserved[i]
		p, lane := v.Pages[s.at.Page()], s.at.Lane()
		p.Slots[lane], p.IDs[lane], t.places[s.slot] = s.slot, v.IDs[s.slot], s.at
		v.SetLaneBox(s.at.Page(), lane, &s.box)
	}
	w.reserved = w.reserved[:0]
}

// reserveLane gives an entry a lane in the leaf with room that it stretches least,
// unless that is too much.
func (t *Keeper) reserveLane(w *worker, index int32, slot uint32) bool {
	v, p, st := t.v, t.v.Pages[index], &t.pageState[index]
	q := v.Narrowed(p, slot)
	var room kernel.Mask
	for i, used := range p.Used {
		room[i] = ^used
	}
	open, taken := store.LeavesOf(&room), store.LeavesOf(&p.Used)
	holding := open
	for plane := range v.Planes() {
		holding &= v.Kernels.Match(&v.Block(index, plane).Bounds, &q[plane])
	}
	leaf, least := bits.TrailingZeros16(holding), float32(0)
	if holding == 0 {
		leaf, least = nearestLeaf(v, index, open&taken, &q)
	}
	if !(least <= st.slack) && open&^taken != 0 {
		leaf = bits.TrailingZeros16(open &^ taken)
	} else if !(least <= 3*st.slack) {
		return false
	}

	lane := uint8(leaf<<4 | bits.TrailingZeros16(room.Leaf(leaf)))
	w.reserved = append(w.reserved, reservation{q, slot, store.PlaceOf(index, lane)})
	kernel.Prefetch(v.Kernels, &p.Slots[lane])
	kernel.Prefetch(v.Kernels, &p.IDs[lane])
	store.SetLane(&p.Used, lane)
	v.Include(&st.exact, slot)
	st.noteID(v.IDs[slot], lane)
	for plane := range v.Planes() {
		b := v.Block(index, plane)
		kernel.Prefetch(v.Kernels, &b.Leaves[leaf][lane&15])
		bound := &b.Bounds[leaf]
		for i, c := range q[plane] {
			bound[i] = min(bound[i], c)
		}
	}
	v.NotePage(index, 0, 1<<leaf)
	if v.Disables && v.Disabled(slot) {
		store.SetLane(&p.Disabled, lane)
	}
	if v.Cats != nil {
		n := &v.Nodes[st.node]
		n.Some[st.lane] |= v.Cats[slot]
		n.All[st.lane] &= v.Cats[slot]
		t.queueNode(w, st.node)
	}
	return true
}

// nearestLeaf returns the leaf that grows least by taking q, and by how much:
// NaN, which passes no test, if there is none.
func nearestLeaf(v *store.Version, index int32, leaves uint16, q *[2]kernel.Quad) (best int, least float32) {
	var growth [kernel.Lanes]float32
	for plane := range v.Planes() {
		bounds, e := &v.Block(index, plane).Bounds, &q[plane]
		for leaf := range growth {
			b := &bounds[leaf]
			growth[leaf] += excess(b[0]-e[0]) + excess(b[1]-e[1]) + excess(b[2]-e[2]) + excess(b[3]-e[3])
		}
	}
	least = float32(math.NaN())
	for leaf := range store.Bits(leaves) {
		if !(growth[leaf] >= least) {
			best, least = leaf, growth[leaf]
		}
	}
	return best, least
}

// excess is max(x, 0) without a branch.
func excess(x float32) float32 {
	b := math.Float32bits(x)
	return math.Float32frombits(b &^ uint32(int32(b)>>31))
}
