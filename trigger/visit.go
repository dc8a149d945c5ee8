package trigger

import (
	"math/bits"
	"unsafe" // for the part of a region to prefetch

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/zones"
)

// visitor evaluates the due regions that have any work, and keeps their events.
type visitor struct {
	hub     *cut.Hub
	table   *table
	watcher *watcher
	sweeper *sweeper
	pool    eval.Pool[visitWorker]

	serial  uint64 // counts evaluations
	tick    uint64
	visited bitset
	slots   []uint32 // the same, in spatial order: the locator's list, or subset
	subset  []uint32 // is used when not all regions are visited
}

func (v *visitor) init(hub *cut.Hub, t *table, watcher *watcher, sweeper *sweeper) {
	v.hub, v.table, v.watcher, v.sweeper = hub, t, watcher, sweeper
	v.pool.Init(hub, "trigger.regions", func(w *visitWorker) { w.v = v })
}

// reset drops the last evaluation's events.
func (v *visitor) reset(tick uint64) {
	kernel.PrefetchSlice(v.hub.Kernels, v.watcher.layers)
	v.serial, v.tick, v.visited = v.serial+1, tick, eval.Reuse(v.visited, len(v.table.alive))
	if len(v.table.regions) <= listedMost {
		for w := range v.pool.All {
			kernel.Prefetch(v.hub.Kernels, w)
		}
	}
}

// run visits the regions. One whose shape fails is left as it was, and stays due.
func (v *visitor) run(withEnding bool) error {
	t := v.table
	for i, due := range t.schedule.due {
		v.visited = append(v.visited, due&(t.stale[i]|t.mustVisit[i]))
	}
	for _, record := range v.watcher.retests.list {
		if t.schedule.due.has(uint32(record.ID)) {
			v.visited.add(uint32(record.ID))
		}
	}
	if withEnding {
		for _, slot := range t.ending {
			v.visited.add(slot)
		}
	}
	if v.slots, v.subset = t.locator.order, eval.Reuse(v.subset, t.interest.dynamic+t.interest.static); v.visited.count() < len(v.slots) {
		v.subset = t.locator.appendInOrder(v.subset, v.visited)
		v.slots = v.subset
	}
	err := v.pool.Guard(len(v.slots), 8, (*visitWorker).visitRange, (*visitWorker).fail)
	for w := range v.pool.All {
		w.rest()
		t.occupants += int(w.kinds[Enter]) - int(w.kinds[Leave])
		for _, slot := range w.failed {
			t.schedule.giveBack(slot, t.regions[slot], v.tick)
			v.visited.remove(slot)
		}
	}
	for i, visited := range v.visited {
		t.stale[i] &^= visited
	}
	v.sweeper.passes.drop(v.visited)
	v.watcher.retests.drop(v.visited)
	return err
}

func (v *visitor) count(s *RegionStats) {
	s.Queries, s.StaticQueries, s.Evaluations = 0, 0, s.Evaluations+1
	for w := range v.pool.All {
		s.Queries, s.StaticQueries = s.Queries+w.queries, s.StaticQueries+w.staticQueries
		s.Enters, s.Leaves, s.Dwells = s.Enters+w.kinds[Enter], s.Leaves+w.kinds[Leave], s.Dwells+w.kinds[Dwell]
	}
}

// probe is a region's query, begun ahead of its turn.
type probe struct {
	query.NearScan                // open on the lowest of the layers below
	watched        zones.LayerSet // by the region
	changed        zones.LayerSet // those of them that need a query
}

// visitRange keeps several regions in flight, a step apart, so that each finds in
// the cache what its last step asked for.
func (w *visitWorker) visitRange(items *eval.Items) {
	v, slots := w.v, w.v.slots[items.Next:items.End]
	w.begin()
	defer clear(w.space.probes[:]) // they would keep old versions alive
	kernel.PrefetchSlice(v.hub.Kernels, w.changes[len(w.changes):cap(w.changes)])
	probe := func(i int) *probe { return &w.space.probes[i%len(w.space.probes)] }
	kernel.PrefetchAt(v.hub.Kernels, v.table.regions, slots[:min(len(slots), 16)])
	for i := -3; i < len(slots); i++ {
		if next := i + 3; next%8 == 0 && next+16 < len(slots) {
			kernel.PrefetchAt(v.hub.Kernels, v.table.regions, slots[next+16:min(len(slots), next+24)])
		}
		if i+3 < len(slots) {
			v.prefetch(slots[i+3])
		}
		if next := i + 2; next >= 0 && next < len(slots) {
			v.open(probe(next), slots[next])
		}
		if next := i + 1; next >= 0 && next < len(slots) && probe(next).changed != 0 {
			probe(next).SelectLeaves()
		}
		if i >= 0 {
			w.visit(slots[i], probe(i))
			items.Next++
		}
	}
}

func (v *visitor) prefetch(slot uint32) {
	if t, kernels := v.table, v.hub.Kernels; t.following.has(slot) {
		kernel.PrefetchPart(kernels, t.regions[slot], 0, unsafe.Offsetof(region{}.facing))
		kernel.Prefetch(kernels, &t.tracks[slot].anchor)
	} else {
		t.regions[slot].prefetch(kernels, unsafe.Offsetof(region{}.def))
	}
}

func (w *visitWorker) fail(items *eval.Items) string {
	slot := w.v.slots[items.Next]
	w.failed, items.Next = append(w.failed, slot), items.Next+1
	return w.v.table.regions[slot].name()
}

// open works out which layers a region must query, and begins on the first.
func (v *visitor) open(p *probe, slot uint32) {
	r := v.table.regions[slot]
	if p.watched, p.changed = 0, 0; !r.placed || !v.table.stale.has(slot) {
		kernel.PrefetchSlice(v.hub.Kernels, r.first.ids) // for its retests
		return
	}
	if v.table.following.has(slot) {
		v.table.catchUp(slot, r)
	}
	p.watched = r.def.layers(v.watcher.all, v.watcher.static)
	for rest := p.watched; rest != 0; rest &= rest - 1 {
		if layer := lowest(rest); r.edited || v.watcher.layers[layer].changed > r.serial {
			p.changed |= 1 << layer
		}
	}
	if p.changed != 0 {
		kernel.PrefetchSlice(v.hub.Kernels, r.first.ids)
		p.Set(&r.shape, r.def.ExitMargin, eval.Filter(&r.def.Filter))
		p.Open(&v.hub.Cut.Now.Layers[lowest(p.changed)].View)
	}
}

func lowest(layers zones.LayerSet) zones.LayerID {
	return zones.LayerID(bits.TrailingZeros64(uint64(layers)))
}
