package apply

import (
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// loadLeast is the number of writes from which filling an empty tree is worth
// its own path.
const loadLeast = 4096

// Successor returns an applier for an empty tree, in which every entry counts as
// having teleported from where it is in t's.
func (t *Applier) Successor() *Applier { return &Applier{stamp: t.stamp + store.StampStep} }

// Copy begins a new lineage with the entries of old, packed from slot 1 on, and
// with 1<<shift planes. That is how a tree gains its third axis, and how it gives
// memory back. The pages are yet to be built.
func (t *Applier) Copy(r parallel.Runner, old *store.Version, shift uint) *store.Version {
	*t = Applier{stamp: t.stamp}
	v := store.NewVersion(old.Kernels, shift, old.BaseStamp, old.Count)
	v.Need(old.Cats != nil, old.Stamps != nil)
	for i := range old.Runs {
		for bit := range store.Bits(old.Runs[i].Live) {
			r := old.Record(uint32(i*store.RunSlots + bit))
			v.Store(v.Top, &r)
			v.MarkLive(v.Top, r.Disabled)
			v.Top++
		}
	}
	v.Count, v.Disables = old.Count, old.Disables
	t.begin(r, v, nil)
	t.renewTable()
	return v
}

// Empty begins a new lineage with no entries. The pages are yet to be built.
func (t *Applier) Empty(kernels kernel.Set, shift uint) *store.Version {
	*t = Applier{stamp: t.stamp}
	return store.NewVersion(kernels, shift, t.stamp, 0)
}

// Loadable reports whether [Applier.Load] is worth trying.
func Loadable(sum write.Summary) bool {
	return sum.Writes >= loadLeast && sum.Writes <= write.MaxEntries && !sum.Has(write.OpTeleport, write.OpRemove, write.OpTryRemove, write.OpEnable, write.OpDisable)
}

// Load fills an empty version from writes that all add distinct IDs, as those of a
// rebuild or a first tick do. It needs no fold, and knows every size at the start.
// If the writes prove otherwise it reports false, and v must be thrown away.
func (t *Applier) Load(r parallel.Runner, v *store.Version, chunks write.Chunks, sum write.Summary) bool {
	p, next := t.begin(r, v, chunks), uint32(1)
	defer t.end()
	rows := make([]row, len(chunks))
	for i, c := range chunks {
		rows[i].first, p.chunks[i], next = next, located{Chunk: c, rows: rows[i : i+1]}, next+uint32(c.N)
	}
	v.Top, v.Count, t.tableLoad = next, sum.Writes, sum.Writes
	t.loop.Each(t, 2, 1, (*Applier).allocateAll)
	v.Need(sum.HasCategories, false)
	t.loop.Each(t, len(chunks), 1, (*Applier).loadChunks)
	for run, mask := range store.RunsOf(1, sum.Writes) {
		v.Runs[run].Live = mask
		v.NoteSlots(run, mask, true)
	}
	return t.tally() == 0
}

// allocateAll makes the arrays in two halves, as clearing them is a good part of the work.
func (t *Applier) allocateAll(lo, hi int, _ *worker) {
	v := t.v
	if lo == 0 {
		v.ReserveSlots(int(v.Top))
		v.Table = store.NewTable(v.Top)
	}
	if hi == 2 {
		v.ReservePages(v.Count/store.PageFill + v.Count/store.PageFill/256 + 1)
	}
}

// loadChunks tallies the chunks that do not only add new IDs.
func (t *Applier) loadChunks(lo, hi int, w *worker) {
	v := t.v
	for _, c := range t.plan.chunks[lo:hi] {
		if w.tally > 0 || slices.ContainsFunc(c.Op[:c.N], func(op write.Op) bool { return !op.Creates() }) {
			w.tally++
			return
		}
		if v.Shift != 0 {
			c.NeedZ()
		}
		first := c.rows[0].first
		for i := range c.N {
			t.storeNew(first+uint32(i), c.Chunk, i)
		}
		for at := 0; at < c.N; at += store.PageLanes {
			slots := w.slots[:min(store.PageLanes, c.N-at)]
			for i := range slots {
				slots[i] = first + uint32(at+i)
			}
			if _, repeats := v.Enter(slots); repeats {
				w.tally++
			}
		}
	}
}
