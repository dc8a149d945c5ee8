package upkeep

import "github.com/vicinity/vicinity/internal/tree/store"

// A sparse page has wide tolerances, and keeps the entries that land near it. If they
// land in a crowd, it has hardly changed, but every query there reads it. So a crowd,
// which shows itself by splitting pages, has such pages give up their strays.

// crowdRatio is how many times a page's size another must be to count as sparse beside it.
const crowdRatio = 4

// clearCrowds repacks the sparse pages that cover the middle of a page that has just
// been split off, and places their strays. The nodes must be summed up.
func (t *Keeper) clearCrowds() {
	t.pages, t.unplaced = t.pages[:0], t.unplaced[:0]
	for _, index := range t.split {
		if int(index) < len(t.pageState) && t.pageState[index].node >= 0 { // balancing may have freed it
			e := &t.pageState[index].exact
			middle := store.PointBox(e[0][0]/2-e[0][2]/2, e[0][1]/2-e[0][3]/2, e[1][0]/2-e[1][2]/2)
			t.listCovering(0, &middle, crowdRatio*t.sizeOf(e))
		}
	}
	t.loop.Each(t, len(t.pages), 8, func(t *Keeper, lo, hi int, w *worker) {
		for _, index := range t.pages[lo:hi] {
			t.repack(w, index)
		}
	})
	if t.drainEvicted(); len(t.unplaced) > 0 {
		t.placeAll(false)
	}
	t.balance()
	t.split = t.split[:0]
}

// listCovering lists the pages below a node that cover a point, exceed a size and
// may have strays.
func (t *Keeper) listCovering(index int32, at *store.Box, size float64) {
	v, n := t.v, &t.v.Nodes[index]
	lanes := n.Filled
	for plane := range v.Planes() {
		lanes &= v.Kernels.MatchWide(&n.Bounds[plane], &at[plane])
	}
	for lane := range store.Bits(lanes) {
		if b := store.GetLane(&n.Bounds, lane, v.Planes()); !(t.sizeOf(&b) > size) {
			continue
		}
		if c := n.Children[lane]; !c.IsPage() {
			t.listCovering(int32(c), at, size)
		} else if st := &t.pageState[c.Page()]; st.hasStrays {
			st.hasStrays, t.pages = false, append(t.pages, c.Page()) // so that it is listed once
		}
	}
}

// sizeOf returns the sum of a box's sides.
func (t *Keeper) sizeOf(b *store.Box) float64 {
	size := -(b[0][0] + b[0][2]) - (b[0][1] + b[0][3])
	if t.v.Shift != 0 {
		size -= b[1][0] + b[1][2]
	}
	return size
}
