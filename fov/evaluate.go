package fov

import (
	"fmt"
	"time"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/jobs"
)

// results is the outcome of the last evaluation.
type results struct {
	serial uint64      // observers with this serial are fresh; never 0
	tick   uint64      // that they read
	due    []*observer // they are among these
}

// expire ends the freshness of all results.
func (r *results) expire() {
	clear(r.due)
	r.serial, r.due = r.serial+1, eval.Reuse(r.due, len(r.due)+1024)
}

// Evaluate schedules the refresh of every observer that is due at tick, in
// parallel, as a reader of the index and of the components' stores. It sees the
// state fixed by the last fence scheduled before it, and is skipped if one of
// the handles in after fails.
//
// Ticks may repeat, or skip, and an observer whose turn was skipped is due.
// Going back fails with zones.ErrTick, unless there has been a load since. After
// an evaluation that is skipped or refused, no result is fresh.
//
// A rule, accessor or custom shape that panics or exits its goroutine fails the
// job, with a *jobs.PanicError or jobs.ErrGoexit. Its observer stays due, and the
// results of all the others are there to be read.
//
// In a cell, whose Receive and Send do this work, the job does nothing.
func (v *Views) Evaluate(tick uint64, after ...jobs.Handle) jobs.Handle {
	k := v.catalog.Load()
	return v.base.Schedule(k.access, tick, k, after)
}

func (v *Views) evaluate(c eval.Call[*catalog]) error {
	if v.inCell.Load() {
		return c.Skipped()
	}
	start := time.Now()
	if err := v.findDue(c); err != nil {
		return err
	}
	v.results.tick = c.Tick
	v.tour.plan(v.results.due)
	v.pool.Rank = v.rank
	err := v.parallel(c.Arg, len(v.results.due), (*worker).refresh)
	if v.pool.Rank, v.tour.due = nil, nil; err != nil {
		v.schedule.keepDue(v.results.due, v.results.serial)
	}
	v.count(time.Since(start))
	return err
}

// findDue begins an evaluation: it takes in the user's changes, and lists the
// observers whose turn it is.
func (v *Views) findDue(c eval.Call[*catalog]) error {
	v.results.expire()
	turn, err := v.base.Begin(c)
	if err == nil {
		v.schedule.applyEdits(v.registry.Load(), turn.From, len(c.Arg.stores))
		v.watchJumps()
		v.results.due = v.schedule.takeDue(v.results.due, turn, c.Tick)
	}
	return err
}

// parallel calls each for the numbers below n, and returns the failure of the
// lowest that had one.
func (v *Views) parallel(k *catalog, n int, each func(w *worker, i int)) error {
	v.using, v.each = k, each
	v.prepareOccluders()
	return v.pool.Guard(n, 8, (*worker).runRange, (*worker).fail)
}

func (w *worker) runRange(items *eval.Items) {
	cut := &w.views.base.Hub.Cut
	w.catalog, w.candidate.world, w.seq = w.views.using, cut.Now, cut.Seq
	for w.end = items.End; items.Next < items.End; items.Next++ {
		w.views.each(w, items.Next)
	}
}

func (w *worker) fail(items *eval.Items) string {
	items.Next++
	return fmt.Sprintf("fov observer %d", w.candidate.Observer)
}

func (v *Views) count(took time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := &v.stats
	s.Refreshed, s.Seen, s.Duration, s.Evaluations = 0, 0, took, s.Evaluations+1
	for w := range v.pool.All {
		w.trim()
		c := w.counts
		s.Refreshed, s.Seen, w.counts = s.Refreshed+c.Refreshed, s.Seen+c.Seen, Stats{}
		s.Appeared, s.Moved, s.Disappeared = s.Appeared+c.Appeared, s.Moved+c.Moved, s.Disappeared+c.Disappeared
	}
}
