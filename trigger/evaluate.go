package trigger

import (
	"cmp"
	"time"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/jobs"
)

// Evaluate schedules the evaluation of every region that is due at tick, as a
// reader of the index. It sees the state fixed by the last fence scheduled
// before it, and is skipped if one of the handles in after fails.
//
// Ticks may skip, and what is overdue is due. Going back fails with
// zones.ErrTick, unless there has been a load since. An evaluation that is skipped
// or refused has no events, and the next that succeeds gives what it would have.
//
// A custom shape that panics or exits its goroutine fails the job, with a
// *jobs.PanicError or jobs.ErrGoexit. Its region stays due, and the events of
// all the others are there to be read.
func (rs *Regions) Evaluate(tick uint64, after ...jobs.Handle) jobs.Handle {
	return rs.base.Schedule(rs.base.Access, tick, nil, after)
}

// EvaluateOne is [Regions.Evaluate] for one region, whose events are then the
// only ones. If fewer than Every ticks have passed since its last evaluation,
// there are none, and the job fails with [ErrNotDue].
func (rs *Regions) EvaluateOne(tick uint64, h Handle, after ...jobs.Handle) jobs.Handle {
	return rs.base.Schedule(rs.base.Access, tick, &h, after)
}

func (rs *Regions) evaluate(c eval.Call[*Handle]) error {
	kernel.Prefetch(rs.base.Hub.Kernels, rs)
	rs.running.Lock()
	defer rs.running.Unlock()
	rs.table.prefetch(rs.base.Hub.Kernels)
	start, t, all := time.Now(), &rs.table, c.Arg == nil
	t.schedule.reset()
	rs.visitor.reset(c.Tick)
	turn, refusal := rs.base.Begin(c)
	if refusal != nil && rs.base.Hub.Closed.Load() {
		return refusal
	}
	if turn.Rewound {
		t.rewind(c.Tick)
	}
	// Even a refused evaluation looks at the cut, whose moves are gone at the next fence.
	refusal = rs.prepare(c, refusal)
	inline := t.interest.custom == 0
	rs.watcher.pool.Inline, rs.sweeper.pool.Inline, rs.visitor.pool.Inline = inline, inline, inline
	sparse, failure := rs.watcher.run(rs.visitor.serial)
	if failure = cmp.Or(failure, rs.sweeper.run()); refusal != nil {
		rs.noteEvaluation(turn, false)
		return refusal
	}
	failure = cmp.Or(rs.visitor.run(all), failure)
	t.schedule.finish(t.regions, c.Tick, rs.visitor.serial, all)
	rs.noteEvaluation(turn, all)
	rs.noteHistory(c.Tick)

	rs.mu.Lock()
	defer rs.mu.Unlock()
	if all {
		t.retire(&rs.registry)
	}
	rs.visitor.count(&rs.stats)
	rs.stats.Due, rs.stats.Sparse, rs.stats.Duration = t.schedule.due.count(), sparse, time.Since(start)
	return failure
}

// prepare is the steps that change what lookups read: it takes in the user's
// edits, finds what is due unless there is a refusal, and moves the followers.
func (rs *Regions) prepare(c eval.Call[*Handle], refusal error) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	t, only := &rs.table, c.Arg
	rs.noteEdits()
	t.explains = rs.explains.Load()
	t.applyEdits(&rs.registry, rs.base.Tick, only == nil && refusal == nil)
	switch {
	case refusal != nil:
	case only == nil:
		t.schedule.takeDue(c.Tick)
	default:
		if refusal = rs.registry.verify(*only); refusal == nil {
			refusal = t.schedule.takeOne(only.slot(), t.regions[only.slot()], c.Tick)
		}
	}
	rs.follower.run()
	return refusal
}
