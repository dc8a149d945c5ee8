// Package apply makes writes to a version's slots, and reports what the pages lack.
//
// [Applier.Resolve] finds each write's slot. [Applier.Write] then copies the boxes
// of plain moves, and folds the other writes: it plays each ID's in order, and makes
// one change. [Applier.Changes] is the result, for package upkeep.
package apply

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Applier is what only the writer knows about the slots of its latest version.
// One goroutine uses it at a time.
type Applier struct {
	stamp     uint32   // the latest teleport stamp
	freeSlots []uint32 // dead, and below top
	tableLoad int      // on the table
	lastOrder writeOrder

	// For the call in progress.
	loop    parallel.Loop[Applier, worker]
	v       *store.Version
	toggles bool // teleport stamps are toggled, not replaced
	plan    Plan
	folding folding
	added   []uint32
	edits   []store.Edit

	rows     memory.Arena[row]
	slots    memory.Arena[uint32]
	outcomes memory.Arena[outcome]
}

// worker is one goroutine's scratch space, and its share of a step's results.
type worker struct {
	marks marks
	rows  []row
	edits []store.Edit
	heads []int32 // the fold's hash table
	group []int32
	tally int
	slots [store.PageLanes]uint32
}

var spareWorkers parallel.Spares[worker]

// fewWrites is the most that borrowed scratch space is used for.
const fewWrites = 4096

func (t *Applier) begin(r parallel.Runner, v *store.Version, chunks write.Chunks) *Plan {
	t.loop.Use(r)
	if t.loop.Borrow(&spareWorkers); !v.Small() {
		t.loop.Keep()
	}
	t.v, t.plan.given, t.plan.chunks = v, chunks, memory.Sized(t.plan.chunks, len(chunks))
	return &t.plan
}

// end lets go of the chunks, and of the lists lent to them.
func (t *Applier) end() {
	t.loop.Each(t, len(t.plan.chunks), 512, func(t *Applier, lo, hi int, _ *worker) { clear(t.plan.chunks[lo:hi]) })
	t.plan.given, t.plan.chunks = nil, memory.Trimmed(t.plan.chunks, t.v.Count)
	t.Idle()
}

// ReturnScratch gives back the scratch space of a small tree. Call it after [Applier.Changes].
func (t *Applier) ReturnScratch() {
	if t.plan.Writes > fewWrites {
		t.loop.Keep()
	}
	t.loop.Return(&spareWorkers)
}

// Prefetch starts loading the lists that any write to a tiny tree uses.
func (t *Applier) Prefetch(kernels kernel.Set) {
	p := &t.plan
	kernel.PrefetchSlice(kernels, p.chunks[:cap(p.chunks)])
	kernel.PrefetchSlice(kernels, p.direct)
	kernel.PrefetchSlice(kernels, p.written)
	kernel.PrefetchSlice(kernels, p.touched)
	kernel.PrefetchSlice(kernels, t.folding.offsets)
}

// DropLists lets go of the scratch space that adding entries takes.
func (t *Applier) DropLists() {
	t.added, t.folding.refs, t.slots, t.outcomes = nil, nil, memory.Arena[uint32]{}, memory.Arena[outcome]{}
}

// Idle ages the scratch space.
func (t *Applier) Idle() {
	t.lastOrder.idle()
	t.rows.Reset()
	t.slots.Reset()
	t.outcomes.Reset()
}

// tally returns the sum of the workers' tallies and clears them.
func (t *Applier) tally() (sum int) {
	for w := range t.loop.All {
		sum, w.tally = sum+w.tally, 0
	}
	return sum
}

// Write carries out a plan on v, leaving out and returning the writes that prove
// wrong. It spoils the chunks' contents. With toggle, teleports and removals take
// no memory: see [Record].
func (t *Applier) Write(v *store.Version, p *Plan, toggle bool) []write.Refusal {
	if t.v, t.toggles = v, toggle; !toggle && p.Has(write.OpTeleport, write.OpRemove, write.OpTryRemove) {
		t.stamp += store.StampStep
	}
	v.Disables = v.Disables || p.Has(write.OpDisable)
	v.Need(p.HasCategories, v.NeedsStamps(t.stamp))
	t.writeDirect()
	if p.directs < p.Writes {
		t.fold(p.Writes - p.directs)
		t.allocateSlots()
	}
	t.loop.Each(t, len(p.touched), 8, (*Applier).noteWritten)
	defer t.end()
	return t.takeRefusals()
}

// Changes returns what has been written to v since the last call, for the pages to
// catch up with. It is good until the next write.
func (t *Applier) Changes(v *store.Version) store.Changes {
	n := v.Count
	if p := &t.plan; !p.dense || p.directs < p.Writes { // or else no worker has any
		t.edits = parallel.Drain(&t.loop, t.edits, n, func(w *worker) *[]store.Edit { return &w.edits })
	}
	c := store.Changes{Dense: t.plan.dense, Edits: t.edits, Added: t.added}
	t.plan.dense, t.edits, t.added = false, memory.Trimmed(t.edits, n), memory.Trimmed(t.added, n)
	return c
}
