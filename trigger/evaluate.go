package trigger

import (
	"cmp"
	"time"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/jobs"
)

// Evaluate schedules the evaluation of every region that is due at tick, as a
// reader of the index. It sees the state fixed by the last fence scheduled
// before it, and is skipped if one of the handles in after fails.
//
// Ticks may skip, and what is overdue is due. Going back fails with
// zones.ErrTick, unless the index has been loaded since.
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
	rs.running.Lock()
	defer rs.running.Unlock()
	start, t, all := time.Now(), &rs.table, c.Arg == nil
	turn, err := rs.base.Begin(c)
	if err != nil {
		return err
	}
	t.schedule.reset()
	rs.visitor.reset(c.Tick)
	if turn.Rewound {
		t.rewind(c.Tick)
	}
	if err := rs.prepare(c); err != nil {
		return err
	}
	sparse, failure := rs.watcher.run(rs.visitor.serial)
	failure = cmp.Or(rs.visitor.run(all), failure)
	t.schedule.finish(t.regions, c.Tick, rs.visitor.serial, all)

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
// edits, finds what is due, and moves the followers.
func (rs *Regions) prepare(c eval.Call[*Handle]) (err error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	t, only := &rs.table, c.Arg
	if t.applyEdits(&rs.registry, c.Tick, only == nil); only == nil {
		t.schedule.takeDue(c.Tick)
	} else if err = rs.registry.verify(*only); err == nil {
		err = t.schedule.takeOne(only.slot(), t.regions[only.slot()], c.Tick)
	}
	rs.follower.run()
	return err
}
