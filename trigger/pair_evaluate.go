package trigger

import (
	"cmp"
	"fmt"
	"time"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/jobs"
)

// Evaluate schedules the search for pairs, as a reader of the index. It sees the
// state fixed by the last fence scheduled before it, and is skipped if one of
// the handles in after fails. A pair that has started to overlap since the last
// evaluation gives one Enter. One that has stopped gives one Leave, as does one
// with a member that was removed, disabled or filtered out.
//
// Ticks may skip or repeat. Going back fails with zones.ErrTick, unless there
// has been a load since. An evaluation that is skipped or fails has no events,
// and the next that succeeds gives the net difference.
func (ps *Pairs) Evaluate(tick uint64, after ...jobs.Handle) jobs.Handle {
	return ps.base.Schedule(ps.base.Access, tick, struct{}{}, after)
}

func (ps *Pairs) evaluate(c eval.Call[struct{}]) error {
	start, searcher, differ := time.Now(), &ps.searcher, &ps.differ
	differ.reset()
	searcher.searches = 0
	if _, err := ps.base.Begin(c); err != nil {
		return err
	}
	ps.mu.Lock()
	o, paused, old := ps.options, ps.stats.Paused, ps.current
	ps.mu.Unlock()

	var failure error
	now := old
	if !paused && searcher.noteChanges(o) {
		searcher.foundWith = nil // until it has succeeded
		limit := cmp.Or(o.Limit, pairDefaultLimit)
		found, sparse := searcher.search(o, old, limit)
		if o.Test != nil && found <= limit {
			failure = searcher.confirm(o.Test, old, found)
		}
		switch differ.peak = max(differ.peak, old.count, found); {
		case found > limit:
		case sparse:
			now = differ.amend(old)
		default:
			now = differ.replace(old, searcher.changed)
		}
		if max(found, now.count) > limit {
			differ.trim(old)
			differ.reset()
			return fmt.Errorf("%w: the limit is %d", ErrTooManyPairs, limit)
		}
		differ.recycle(old, now)
		searcher.foundWith, now = o, differ.trim(now)
		if ps.log.on {
			ps.log.addPairs(ps.base.Hub, c.Tick, ps.events)
		}
	}

	ps.mu.Lock()
	defer ps.mu.Unlock()
	s := &ps.stats
	ps.current, s.Pairs, s.Searches, s.Duration = now, now.count, searcher.searches, time.Since(start)
	s.Evaluations, s.Enters, s.Leaves = s.Evaluations+1, s.Enters+uint64(differ.enters), s.Leaves+uint64(len(differ.events)-differ.enters)
	return failure
}
