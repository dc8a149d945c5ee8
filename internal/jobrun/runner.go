// Package jobrun schedules the library's own jobs and parallel loops without
// allocating for each.
package jobrun

import (
	"errors"

	"github.com/vicinity/vicinity/jobs"
)

// Runner runs one parallel loop after another on a scheduler, without
// allocating. One goroutine uses it at a time.
type Runner struct {
	// Name labels the loops in recordings.
	Name string

	sched *jobs.Scheduler
	body  func(lo, hi, worker int)
	job   func(jobs.Range) error
}

// NewRunner returns a runner for s.
func NewRunner(s *jobs.Scheduler, name string) *Runner {
	r := &Runner{Name: name, sched: s}
	r.job = func(part jobs.Range) error {
		r.body(part.Lo, part.Hi, part.Worker)
		return nil
	}
	return r
}

// Workers is the bound on a loop's worker numbers.
func (r *Runner) Workers() int { return r.sched.Workers() }

// Try calls body on ranges that cover [0, n), and returns its panic, if any.
func (r *Runner) Try(n, grain int, body func(lo, hi, worker int)) error {
	r.body = body
	loop := r.sched.ForWith(jobs.Options{Name: r.Name, Grain: grain}, n, r.job)
	// If body calls runtime.Goexit on this goroutine, the other workers must finish before
	// the callers' deferred calls take away what they are reading.
	defer func() { _ = loop.Wait() }()
	err := loop.Wait()
	r.body = nil
	if _, panicked := errors.AsType[*jobs.PanicError](err); !panicked && errors.Is(err, jobs.ErrClosed) {
		body(0, n, 0) // a write that has begun must finish, scheduler or not
		return nil
	}
	return err
}

// Run is Try, but panics. If body calls the user's code, defer [Recover].
func (r *Runner) Run(n, grain int, body func(lo, hi, worker int)) {
	if err := r.Try(n, grain, body); err != nil {
		panic(loopFailure{err})
	}
}

// loopFailure is how a loop's panic or Goexit reaches the goroutine that ran the loop.
type loopFailure struct{ error }

func (f loopFailure) Unwrap() error { return f.error }

// Recover turns a panic from Run back into the loop's own error. It must be deferred.
func Recover(err *error) {
	v := recover()
	if f, ok := v.(loopFailure); ok {
		*err = f.error
	} else if v != nil {
		panic(v)
	}
}
