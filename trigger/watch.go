package trigger

import (
	"cmp"
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// watcher follows the index from cut to cut, to tell what each region must look at.
//
// When few entries changed, each change is looked up among the regions, and those in
// which its entry's standing changed will test that entry again. Otherwise all regions
// are marked stale, and will query.
type watcher struct {
	hub   *cut.Hub
	table *table
	pool  eval.Pool[watchWorker]

	seq         uint64 // of the last cut seen
	layers      []layerWatch
	all, static zones.LayerSet
	retests     retests

	// The comparison in progress.
	changes     cut.Changes
	layer       zones.LayerID
	crowdBudget atomic.Int64 // how many more regions to test in crowded places
}

type watchWorker struct {
	*watcher
	scan   query.Scan
	change query.Change
	// A change is tested only after the next has been looked up, when its regions are in the cache.
	lookups [2]lookedUp
	retests []order.Record
	testing *region // the one whose shape is being asked
}

// lookedUp is a change and the regions around it.
type lookedUp struct {
	query.Change
	both  geom.Box // around its two boxes
	short bool     // that box was searched, not each end
	near  []uint32
}

type layerWatch struct {
	state   store.StateID
	changed uint64 // the serial of the last evaluation to find it changed
}

// Where more than a crowd of regions overlap, marking costs changes times
// regions. It is given up once it has cost about as much as querying for all.
const (
	crowd            = 32
	leastCrowdBudget = 1 << 15
)

func (w *watcher) init(hub *cut.Hub, t *table) {
	w.hub, w.table = hub, t
	w.pool.Init(hub, "trigger.regions", func(worker *watchWorker) { worker.watcher = w })
}

// run brings the marks up to date with the index's cut.
func (w *watcher) run(serial uint64) (sparse bool, err error) {
	c, t := &w.hub.Cut, w.table
	if c.Seq == w.seq && w.layers != nil {
		return true, nil
	}
	last := w.seq
	w.seq, w.layers, sparse = c.Seq, withLen(w.layers, len(c.Now.Layers)), true
	// Looking a change up costs about as much as half a query, or as finding 48 occupants.
	budget := 2*(t.schedule.everyTick.count()+len(t.schedule.queued)) + t.occupants/48
	w.crowdBudget.Store(int64(leastCrowdBudget + 8*budget))
	for i := range c.Now.Layers {
		layer, wanted := &c.Now.Layers[i], t.interest.dynamic
		if w.all |= 1 << i; layer.Static {
			w.static, wanted = w.static|1<<i, t.interest.static
		}
		if w.layers[i].state == layer.View.StateID() {
			continue
		}
		if w.layers[i] = (layerWatch{layer.View.StateID(), serial}); wanted == 0 {
			continue
		}
		var known bool
		if w.changes, known = w.hub.ChangesSince(last, i); !known {
			sparse = false
			continue
		}
		size := w.changes.Size(budget)
		budget -= size
		if w.layer, sparse = zones.LayerID(i), sparse && budget >= 0; sparse {
			parts := w.changes.Parts()
			err = cmp.Or(err, w.pool.Guard(parts, max(1, parts*64/(size+1)), (*watchWorker).markRange, (*watchWorker).fail))
			sparse = w.crowdBudget.Load() >= 0
		}
	}
	if w.changes = (cut.Changes{}); !sparse {
		copy(t.stale, t.alive)
	}
	for worker := range w.pool.All {
		w.retests.add(worker.retests)
		worker.retests = eval.Reuse(worker.retests, len(worker.retests))
	}
	w.retests.tidy(t)
	return sparse, err
}

func (w *watchWorker) markRange(parts *eval.Items) {
	last, next := &w.lookups[0], &w.lookups[1]
	for last.near = last.near[:0]; parts.Next < parts.End; parts.Next++ {
		w.changes.Each(parts.Next, &w.change, func(c *query.Change) {
			if w.crowdBudget.Load() >= 0 {
				w.lookUp(next, c)
				w.mark(last)
				last, next = next, last
			}
		})
		if parts.Next == parts.End-1 {
			w.mark(last)
		}
	}
}

// fail gives up the marking, which leaves every region to find out for itself.
func (w *watchWorker) fail(parts *eval.Items) string {
	w.crowdBudget.Store(-1)
	parts.Next = parts.End
	if w.testing == nil {
		return "trigger.regions"
	}
	return w.testing.name()
}

// lookUp lists the regions around a change, and starts loading them.
func (w *watchWorker) lookUp(l *lookedUp, c *query.Change) {
	t, kernels := w.table, w.hub.Kernels
	l.Change, l.both, l.near = *c, c.Old.Box.Union(c.New.Box), l.near[:0]
	list := func(slot uint32) {
		t.regions[slot].prefetch(kernels, 128) // the start of its shape
		l.near = append(l.near, slot)
	}
	if l.short = c.Was && c.Is && longest(l.both) <= t.locator.reach; l.short {
		t.locator.near(&w.scan, l.both, list)
	}
	if !l.short && c.Was {
		t.locator.near(&w.scan, c.Old.Box, list)
	}
	if !l.short && c.Is {
		t.locator.near(&w.scan, c.New.Box, list)
	}
}

// mark finds the regions in which a change alters its entry's standing.
func (w *watchWorker) mark(c *lookedUp) {
	t, kernels, hit := w.table, w.hub.Kernels, zones.Hit{ID: c.ID(), Layer: w.layer}
	if len(c.near) > crowd && w.crowdBudget.Add(-int64(len(c.near))) < 0 {
		return
	}
	onlyMoved := c.short && c.Old.Categories == c.New.Categories && c.Old.Disabled == c.New.Disabled
	const ahead = 4
	for i := -ahead; i < len(c.near); i++ {
		if i+ahead < len(c.near) {
			kernel.PrefetchBehind(kernels, &t.regions[c.near[i+ahead]].shape) // a small polygon's vertices
		}
		if i < 0 {
			continue
		}
		r := t.regions[c.near[i]]
		if w.testing = r; !r.def.counts(hit, w.static) || onlyMoved && r.def.ExitMargin == 0 && !query.Straddles(&r.shape, &c.both) {
			continue
		}
		if r.standing(&c.Old, c.Was) != r.standing(&c.New, c.Is) {
			w.retests = append(w.retests, order.Record{ID: uint64(c.near[i]), Other: hit.ID, OtherLayer: uint8(hit.Layer)})
		}
	}
	w.testing = nil
}

func longest(b geom.Box) float64 {
	return max(b.Max.X-b.Min.X, b.Max.Y-b.Min.Y, b.Max.Z-b.Min.Z)
}

// standing is all that a region's events depend on about an entry.
type standing uint8

const (
	outside standing = iota
	inMargin
	inside
)

func (r *region) standing(e *write.Record, present bool) standing {
	switch f := eval.Filter(&r.def.Filter); {
	case !present || !f.Admits(e):
		return outside
	case r.shape.Overlaps(e.Box):
		return inside
	case r.def.ExitMargin > 0 && r.shape.Near(e.Box, r.def.ExitMargin):
		return inMargin
	}
	return outside
}
