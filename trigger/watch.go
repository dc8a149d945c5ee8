package trigger

import (
	"cmp"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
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
	scan    query.Scan
	change  query.Change
	single  lookedUp
	flight  *inFlight // empty between ranges
	retests []order.Record
	testing *region // the one whose shape is being asked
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
	w.retests.tidy(t, w.hub.Kernels)
	return sparse, err
}
