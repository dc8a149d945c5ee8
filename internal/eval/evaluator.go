// Package eval is what regions, pairs and views share. An evaluator holds an
// [Evaluator] for its jobs and ticks and a [Pool] for each kind of worker, and
// is saved through a [Format].
package eval

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// Evaluator schedules evaluations whose arguments have the type A, and applies
// the rule for ticks, loads and skips.
type Evaluator[A any] struct {
	Hub *cut.Hub
	// Access reads the index and writes Resource.
	Access  deps.Access
	calls   jobrun.Calls[Call[A]]
	stopped atomic.Bool
	// History is nil unless a debug page wants the events. Any goroutine may use it.
	History atomic.Pointer[cut.History]

	// Resource guards the rest, and the results of the evaluator.
	Resource deps.Resource
	Tick     uint64 // of the last evaluation,
	Started  bool   // if there has been one
	loads    uint64 // of the index, at the last evaluation
	restored bool   // from a section, since then
	skipped  bool   // an evaluation has been skipped since then,
	skipTick uint64 // and this is the tick of the first
}

// Call is the arguments of one evaluation.
type Call[A any] struct {
	Tick  uint64
	Arg   A
	after jobs.Handle
}

// Skipped returns the error of a skipped job, if a prerequisite failed.
func (c Call[A]) Skipped() error { return jobrun.Skipped(c.after) }

// Turn says how an evaluation relates to the one before.
type Turn struct {
	From    uint64 // the first tick that it stands for; earlier than its own if ticks were skipped
	Follows bool   // From is the tick after the last evaluation's
	Rewound bool   // the tick has gone back, after a load
}

// Init names the evaluator after its type, as in "trigger.Pairs", and sets the
// body of its jobs, which must drop the last results and then call Begin.
func (e *Evaluator[A]) Init(index *zones.Index, name string, run func(Call[A]) error) {
	e.Hub, e.Resource.Name = cut.Of(index), name
	e.Access = deps.Access{Reads: []*deps.Resource{index.Resource()}, Writes: []*deps.Resource{&e.Resource}}
	e.Access.Name = e.Hub.JobName(name + ".Evaluate")
	e.calls.Init(&e.Hub.Hook, run)
}

// Schedule schedules an evaluation. access is e.Access, perhaps with more to read.
// The job runs even if a prerequisite fails, or the last results would show again.
func (e *Evaluator[A]) Schedule(access deps.Access, tick uint64, arg A, after []jobs.Handle) jobs.Handle {
	prior := jobs.Combine(after...)
	h := deps.Go(e.Hub.Sched, access, e.calls.Bind(Call[A]{tick, arg, prior}), prior.OrderOnly())
	if err := h.Err(); errors.Is(err, jobs.ErrClosed) && !errors.Is(err, jobs.ErrSkipped) {
		e.stopped.Store(true)
	}
	return h
}

// Stopped reports whether a closed scheduler has refused an evaluation. No job
// could drop the last results then, so their readers must hide them.
func (e *Evaluator[A]) Stopped() bool { return e.stopped.Load() }

// Begin starts an evaluation or refuses it. Ticks may repeat or skip, but only
// the first evaluation after a load may go back.
func (e *Evaluator[A]) Begin(c Call[A]) (Turn, error) {
	t := Turn{From: c.Tick, Follows: e.Started && c.Tick > e.Tick, Rewound: c.Tick < e.Tick}
	switch err := c.Skipped(); {
	case err != nil:
		if !e.skipped {
			e.skipped, e.skipTick = true, c.Tick
		}
		return Turn{}, err
	case e.Hub.Closed.Load():
		return Turn{}, zones.ErrClosed
	case t.Rewound && !e.restored && e.loads == e.Hub.Cut.Loads:
		return Turn{}, describe(e.Resource.Name, "evaluate", fmt.Errorf("%w from %d to %d", zones.ErrTick, e.Tick, c.Tick))
	case t.Follows:
		t.From = e.Tick + 1
	case e.skipped && (t.Rewound || !e.Started):
		t.From = min(c.Tick, e.skipTick)
	}
	e.Tick, e.Started, e.loads, e.restored, e.skipped = c.Tick, true, e.Hub.Cut.Loads, false, false
	return t, nil
}

// Restore puts back the Tick and Started that a section holds.
func (e *Evaluator[A]) Restore(tick uint64, started bool) {
	e.Tick, e.Started, e.restored, e.skipped = tick, started, true, false
}

// describe gives an error such as "trigger: load pairs: ..." for the name "trigger.Pairs".
func describe(name, verb string, err error) error {
	pkg, kind, _ := strings.Cut(strings.ToLower(name), ".")
	return fmt.Errorf("%s: %s %s: %w", pkg, verb, kind, err)
}
