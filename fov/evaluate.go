package fov

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// evaluation is what evaluations remember, and the results of the last.
type evaluation struct {
	order []*observer // by ID
	next  []uint64    // each one's next turn, apart so that waiting for it costs no cache miss
	added []*observer // scratch

	started bool   // tick is that of an evaluation
	tick    uint64 // every turn up to it has been taken
	planned bool   // next holds the first turns after tick
	loads   uint64 // of the index, as last seen

	serial   uint64      // observers with this serial are fresh; never 0
	readTick uint64      // of their results
	due      []*observer // they are among these

	runner  *jobrun.Runner
	workers []*worker
	using   *catalog
	// The loop in progress. some is made once, to spare allocations.
	each func(w *worker, i int)
	some func(lo, hi, worker int)

	refreshOne func(w *worker, i int)
}

func (v *Views) prepare() {
	v.runner = jobrun.NewRunner(v.hub.Sched, "fov.views")
	v.workers = make([]*worker, v.runner.Workers())
	v.serial, v.some = 1, v.runSome
	v.refreshOne = func(w *worker, i int) { w.refresh(v.due[i], v.serial) }
}

// call is an evaluation's arguments.
type call struct {
	tick    uint64
	catalog *catalog
}

// Evaluate schedules the refresh of every observer that is due at tick, in
// parallel, as a reader of the index and of the components' stores. It sees the
// state fixed by the last fence scheduled before it, and is skipped if one of
// the handles in after fails.
//
// Ticks may repeat, or skip, and an observer whose turn was skipped is due.
// Going back fails with zones.ErrTick, unless the index has been loaded since.
// A panic in a rule, accessor or custom shape fails the job with a
// *jobs.PanicError, and costs only that observer its turn.
//
// In a cell, whose Receive and Send do this work, the job does nothing.
func (v *Views) Evaluate(tick uint64, after ...jobs.Handle) jobs.Handle {
	k := v.catalog.Load()
	return deps.Go(v.hub.Sched, k.access, v.calls.Bind(call{tick, k}), after...)
}

func (v *Views) runCall(c call) error {
	if v.inCell.Load() {
		return nil
	}
	return v.evaluate(c.tick, c.catalog)
}

func (v *Views) evaluate(tick uint64, k *catalog) error {
	start := time.Now()
	v.expire()
	if err := v.findDue(tick, k); err != nil {
		return err
	}
	v.readTick = tick
	err := v.parallel(k, len(v.due), v.refreshOne)
	v.tally(time.Since(start))
	return err
}

// expire ends the freshness of all results.
func (v *Views) expire() {
	clear(v.due)
	v.serial, v.due = v.serial+1, v.due[:0]
}

// findDue takes in the user's changes, and lists in v.due the observers that
// have a turn after the last tick and up to this one.
func (v *Views) findDue(tick uint64, k *catalog) error {
	if v.hub.Closed.Load() {
		return zones.ErrClosed
	}
	if loads := v.hub.Cut.Loads; loads != v.loads {
		v.loads, v.started = loads, v.started && tick >= v.tick
	}
	if v.started && tick < v.tick {
		return fmt.Errorf("fov: evaluate: %w from %d to %d", zones.ErrTick, v.tick, tick)
	}
	from := tick
	if v.started && tick > v.tick {
		from = v.tick + 1
	} else {
		v.planned = false
	}
	if v.absorb(from, k); !v.planned {
		for i, o := range v.order {
			v.next[i], _ = o.spec.turn(from)
		}
	}
	v.started, v.planned, v.tick = true, true, tick
	for i, next := range v.next {
		if next > tick {
			continue
		}
		o := v.order[i]
		if next == never {
			if _, ok := o.spec.turn(from); !ok {
				continue
			}
		}
		v.due = append(v.due, o)
		v.next[i], _ = o.spec.turn(tick + 1)
	}
	return nil
}

// absorb makes the user's latest descriptions the ones in force.
// It leaves for later those whose rule may read a store that k does not guard:
// they were given after this evaluation was scheduled.
func (v *Views) absorb(from uint64, k *catalog) {
	dropped, left := false, 0
	v.mu.Lock()
	for _, o := range v.pending {
		removed := o.removed.Load()
		if !removed && o.want.test != nil && o.stores > len(k.stores) {
			v.pending[left] = o
			left++
			continue
		}
		o.pending, o.spec = false, o.want
		switch {
		case removed:
			o.dropped, dropped = true, true
		case o.taken:
			v.next[o.index], _ = o.spec.turn(from)
		default:
			o.taken, v.added = true, append(v.added, o)
		}
	}
	clear(v.pending[left:])
	v.pending = v.pending[:left]
	v.mu.Unlock()

	if dropped {
		n := 0
		for i, o := range v.order {
			if !o.dropped {
				v.order[n], v.next[n], o.index = o, v.next[i], n
				n++
			}
		}
		clear(v.order[n:])
		v.order, v.next = v.order[:n], v.next[:n]
	}
	v.insertAdded(from)
}

// insertAdded merges v.added into the order, from the back.
func (v *Views) insertAdded(from uint64) {
	slices.SortFunc(v.added, byID)
	old, n := len(v.order), len(v.order)+len(v.added)
	v.order, v.next = slices.Grow(v.order, n-old)[:n], slices.Grow(v.next, n-old)[:n]
	for _, o := range slices.Backward(v.added) {
		for ; old > 0 && v.order[old-1].id > o.id; old-- {
			n--
			v.order[n], v.next[n] = v.order[old-1], v.next[old-1]
			v.order[n].index = n
		}
		n--
		v.order[n], o.index = o, n
		v.next[n], _ = o.spec.turn(from)
	}
	clear(v.added)
	v.added = v.added[:0]
}

// parallel calls each for the numbers below n, and returns the panic of the
// lowest that had one.
func (v *Views) parallel(k *catalog, n int, each func(w *worker, i int)) error {
	v.using, v.each = k, each
	err := v.runner.Try(n, max(8, n/(32*len(v.workers))), v.some)
	for _, w := range v.workers {
		if w != nil && w.failure != nil {
			if w.failedAt < n {
				n, err = w.failedAt, w.failure
			}
			w.failure = nil
		}
	}
	return err
}

func (v *Views) runSome(lo, hi, slot int) {
	if v.workers[slot] == nil {
		v.workers[slot] = new(worker)
	}
	w := v.workers[slot]
	w.catalog, w.candidate.world = v.using, v.hub.Cut.Now
	for lo < hi {
		lo = w.guard(lo, hi, v.each)
	}
}

// guard runs a range until it ends or panics, and returns where to go on.
func (w *worker) guard(lo, hi int, each func(*worker, int)) (next int) {
	defer func() {
		if p := recover(); p != nil {
			if w.failure == nil || next < w.failedAt {
				job := fmt.Sprintf("fov observer %d", w.candidate.Observer)
				w.failure, w.failedAt = &jobs.PanicError{Job: job, Value: p, Stack: debug.Stack()}, next
			}
			next++
		}
	}()
	for next = lo; next < hi; next++ {
		each(w, next)
	}
	return hi
}

func (v *Views) tally(took time.Duration) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := &v.stats
	s.Refreshed, s.Seen, s.Duration = 0, 0, took
	s.Evaluations++
	for _, w := range v.workers {
		if w != nil {
			c := w.counts
			s.Refreshed, s.Seen, w.counts = s.Refreshed+c.Refreshed, s.Seen+c.Seen, Stats{}
			s.Appeared, s.Moved, s.Disappeared = s.Appeared+c.Appeared, s.Moved+c.Moved, s.Disappeared+c.Disappeared
		}
	}
}
