package apply

import (
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// takeSlots returns n unused slots, which it lists as added and counts as entries.
func (t *Applier) takeSlots(n int) []uint32 {
	v, dst := t.v, t.added
	v.Count += n
	keep := max(len(t.freeSlots)-n, 0)
	dst = append(dst, t.freeSlots[keep:]...)
	n -= len(t.freeSlots) - keep
	t.freeSlots = t.freeSlots[:keep]

	v.ReserveSlots(int(v.Top) + n)
	first := len(dst)
	dst = memory.Sized(dst, first+n)
	for i := range dst[first:] {
		dst[first+i] = v.Top + uint32(i)
	}
	v.Top += uint32(n)
	taken := dst[len(t.added):]
	t.added = dst
	return taken
}

// index makes the last n added slots findable by ID.
func (t *Applier) index(n int) {
	v := t.v
	if v.Table.NeedsRenewal(t.tableLoad+n, v.Top) {
		t.renewTable()
		return
	}
	t.loop.Each(t, n, 1024, func(t *Applier, lo, hi int, w *worker) {
		tableLoad, _ := t.v.Enter(t.added[len(t.added)-hi : len(t.added)-lo])
		w.tally += tableLoad
	})
	t.tableLoad += t.tally()
}

// renewTable gives the version a table without stale buckets.
func (t *Applier) renewTable() {
	v := t.v
	v.Table, t.tableLoad = store.NewTable(v.Top), v.Count
	t.loop.Each(t, len(v.Runs), store.SpanRuns, func(t *Applier, lo, hi int, w *worker) {
		for i := lo; i < hi; i++ {
			t.v.Enter(t.v.LiveSlots(w.slots[:0], i))
		}
	})
}
