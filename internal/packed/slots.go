package packed

import "github.com/vicinity/vicinity/internal/simd"

// takeSlots appends n unused slots to dst and counts them as entries.
func (t *Tree) takeSlots(dst []uint32, n int) []uint32 {
	v := t.head
	v.count += n
	keep := max(len(t.freeSlots)-n, 0)
	dst = append(dst, t.freeSlots[keep:]...)
	n -= len(t.freeSlots) - keep
	t.freeSlots = t.freeSlots[:keep]

	v.reserveSlots(int(v.top) + n)
	if len(t.places) < len(v.ids) {
		t.places = regrown(t.places, len(v.ids))
	}
	first := len(dst)
	dst = sized(dst, first+n)
	for i := range dst[first:] {
		dst[first+i] = v.top + uint32(i)
	}
	v.top += uint32(n)
	return dst
}

// index makes new slots findable by ID.
func (t *Tree) index(slots []uint32) {
	v := t.head
	if v.table.wornOut(t.wear+len(slots), v.top) {
		t.renewTable()
		return
	}
	t.bulk.entering = slots
	t.each(len(slots), 1024, func(t *Tree, lo, hi int, w *worker) {
		wear, _ := t.head.enter(t.bulk.entering[lo:hi])
		w.tally += wear
	})
	t.bulk.entering = nil
	t.wear += t.tally()
}

// renewTable gives head a table without stale cells.
func (t *Tree) renewTable() {
	v := t.head
	v.table, t.wear = newTable(v.top), v.count
	t.each(len(v.runs), spanRuns, func(t *Tree, lo, hi int, w *worker) {
		for i := lo; i < hi; i++ {
			t.head.enter(t.head.liveSlots(w.slots[:0], i))
		}
	})
}

// liveSlots appends the live slots of a run to dst.
func (v *Version) liveSlots(dst []uint32, run int) []uint32 {
	for bit := range ones(v.runs[run].live) {
		dst = append(dst, uint32(run*runSlots+bit))
	}
	return dst
}

// prefetchSlots starts loading what a change to these slots will touch.
func (t *Tree) prefetchSlots(slots []uint32) {
	t.head.prefetchRecords(slots)
	simd.PrefetchAt(t.head.kernels, t.places, slots)
}

func (v *Version) prefetchRecords(slots []uint32) {
	v.prefetchBoxes(slots)
	simd.PrefetchAt(v.kernels, v.ids, slots)
	simd.PrefetchAt(v.kernels, v.cats, slots)
	simd.PrefetchAt(v.kernels, v.legs, slots)
}
