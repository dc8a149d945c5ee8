package trigger

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// evaluation is the working state of the evaluation in progress, and then its results.
type evaluation struct {
	runner  *jobrun.Runner
	workers []*worker
	serial  uint64 // counts evaluations

	due     bitset   // whose turn it is
	visited bitset   // those of them that need work, and the ending
	ranked  bitset   // scratch
	list    []uint32 // the slots that the present loop is over
	queued  []uint32 // the due that came from the queue
	ending  []uint32 // destroyed, with their Leaves still to give
	ended   []uint32 // destroyed, and kept for Events

	diff      query.Diff
	diffLayer zones.LayerID
	marking   bool
	patience  atomic.Int64 // how many more regions to test in crowded places

	// The loops' bodies, made once to spare allocations.
	followRange, diffRange, visitRange func(lo, hi, worker int)
}

func (rs *Regions) prepare() {
	rs.runner = jobrun.NewRunner(rs.hub.Sched, "trigger.regions")
	rs.workers = make([]*worker, rs.runner.Workers())
	rs.followRange, rs.diffRange, rs.visitRange = rs.followSome, rs.diffSome, rs.visitSome
}

// Evaluate schedules the evaluation of every region that is due at tick, as a
// reader of the index. It sees the state fixed by the last fence scheduled
// before it, and is skipped if one of the handles in after fails.
//
// Ticks may skip, and what is overdue is due. Going back fails with
// zones.ErrTick, unless the index has been loaded since.
func (rs *Regions) Evaluate(tick uint64, after ...jobs.Handle) jobs.Handle {
	return deps.Go(rs.hub.Sched, rs.access, rs.calls.Bind(tick), after...)
}

// EvaluateOne is [Regions.Evaluate] for one region, whose events are then the
// only ones. If fewer than Every ticks have passed since its last evaluation,
// there are none, and the job fails with [ErrNotDue].
func (rs *Regions) EvaluateOne(tick uint64, h Handle, after ...jobs.Handle) jobs.Handle {
	return deps.Go(rs.hub.Sched, rs.access, func() error { return rs.evaluate(tick, &h) }, after...)
}

func (rs *Regions) evaluate(tick uint64, only *Handle) error {
	rs.running.Lock()
	defer rs.running.Unlock()
	start := time.Now()
	if err := rs.begin(tick); err != nil {
		return err
	}
	if rs.absorb(only == nil); only == nil {
		rs.queued = rs.takeDue(tick, rs.due, rs.queued)
	} else if err := rs.takeOne(tick, *only); err != nil {
		return err
	}
	rs.follow()
	sparse, err := rs.observe()
	if err == nil {
		err = rs.visitDue(only == nil)
	}
	rs.finish(only == nil, err != nil)
	rs.tally(sparse, time.Since(start))
	return err
}

// begin drops the last evaluation's results and checks the tick.
func (rs *Regions) begin(tick uint64) error {
	clear(rs.due)
	clear(rs.visited)
	rs.queued = rs.queued[:0]
	if rs.hub.Closed.Load() {
		return zones.ErrClosed
	}
	if loads := rs.hub.Cut.Loads; loads != rs.loads {
		if rs.loads = loads; tick < rs.tick {
			rs.rewind(tick)
		}
	}
	if tick < rs.tick {
		return fmt.Errorf("trigger: evaluate: %w from %d to %d", zones.ErrTick, rs.tick, tick)
	}
	rs.tick = tick
	rs.serial++
	for _, w := range rs.workers {
		if w != nil {
			w.reset()
		}
	}
	return nil
}

// rewind makes every region due, for when the index was loaded without them.
func (rs *Regions) rewind(tick uint64) {
	rs.tick, rs.allTick = tick, tick
	for slot := range rs.alive.all() {
		r := &rs.regions[slot]
		rs.plan(slot, 0)
		r.last, r.staggered = tick, false
		for i := range r.waiting {
			r.waiting[i].since = min(r.waiting[i].since, tick)
		}
	}
}

func (rs *Regions) takeOne(tick uint64, h Handle) error {
	rs.mu.RLock()
	err := rs.verify(h)
	rs.mu.RUnlock()
	if err != nil {
		return err
	}
	slot := h.slot()
	if int(slot) >= len(rs.regions) || rs.regions[slot].gen != h.gen() { // made this instant, so h was a guess
		return ErrNoRegion
	}
	r, last := &rs.regions[slot], rs.lastTick(slot)
	if tick < rs.dueAt(slot) && tick-last < r.def.period() {
		return fmt.Errorf("%w until tick %d", ErrNotDue, later(last, r.def.period()))
	}
	rs.spellOut(slot)
	rs.unplan(slot)
	rs.due.add(slot)
	rs.queued = append(rs.queued, slot)
	return nil
}

// visitDue does the work of the due regions that have any, in spatial order.
func (rs *Regions) visitDue(withEnding bool) error {
	for i, due := range rs.due {
		rs.visited[i] = due & (rs.stale[i] | rs.restless[i])
	}
	if withEnding {
		for _, slot := range rs.ending {
			rs.visited.add(slot)
		}
	}
	rs.listVisited()
	return rs.runner.Try(len(rs.list), max(8, len(rs.list)/(48*len(rs.workers))), rs.visitRange)
}

func (rs *Regions) listVisited() {
	if rs.visited.count() == len(rs.locator.order) {
		rs.list = append(rs.list[:0], rs.locator.order...)
		return
	}
	clear(rs.ranked)
	for slot := range rs.visited.all() {
		rs.ranked.add(rs.locator.rank[slot])
	}
	rs.list = rs.list[:0]
	for rank := range rs.ranked.all() {
		rs.list = append(rs.list, rs.locator.order[rank])
	}
}

// finish plans the next turn of every region that has had this one. After a
// panic in a custom shape, those that were not reached stay due.
func (rs *Regions) finish(all, failed bool) {
	if failed {
		for slot := range rs.due.all() {
			if r := &rs.regions[slot]; r.serial != rs.serial {
				rs.spellOut(slot)
				rs.plan(slot, rs.tick)
				rs.due.remove(slot)
			}
		}
		for slot := range rs.visited.all() {
			if rs.regions[slot].serial != rs.serial {
				rs.visited.remove(slot)
			}
		}
	}
	for i, visited := range rs.visited {
		rs.stale[i] &^= visited
	}
	if all {
		rs.allTick = rs.tick
		rs.retire()
	}
	slices.Sort(rs.queued) // delays are dealt in the order of the handles
	for _, slot := range rs.queued {
		if !rs.due.has(slot) {
			continue
		}
		r := &rs.regions[slot]
		if r.serial != rs.serial {
			r.enters, r.leaves = 0, 0
		}
		if r.last = rs.tick; all && r.def.period() == 1 {
			rs.everyTick.add(slot)
		} else {
			rs.replan(slot)
		}
	}
}

// retire frees the slots of the destroyed regions that have given their Leaves.
func (rs *Regions) retire() {
	if len(rs.ending) == 0 {
		return
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.ending = slices.DeleteFunc(rs.ending, func(slot uint32) bool {
		if rs.visited.has(slot) {
			rs.ended = append(rs.ended, slot)
			rs.release(slot)
		}
		return rs.visited.has(slot)
	})
}

func (rs *Regions) tally(sparse bool, took time.Duration) {
	due := rs.due.count()
	rs.mu.Lock()
	defer rs.mu.Unlock()
	s := &rs.stats
	s.Due, s.Queries, s.StaticQueries, s.Sparse, s.Duration = due, 0, 0, sparse, took
	s.Evaluations++
	for _, w := range rs.workers {
		if w != nil {
			s.Queries, s.StaticQueries = s.Queries+w.queries, s.StaticQueries+w.staticQueries
			s.Enters, s.Leaves, s.Dwells = s.Enters+w.kinds[Enter], s.Leaves+w.kinds[Leave], s.Dwells+w.kinds[Dwell]
		}
	}
}
