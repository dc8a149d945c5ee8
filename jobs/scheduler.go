package jobs

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/internal/steps"
)

// maxWorkers keeps per-worker scratch space within reason.
const maxWorkers = 4096

// cacheLine separates fields that different cores write. Two lines of 64 bytes,
// because processors fetch them in pairs.
type cacheLine [128]byte

// Scheduler runs jobs in the order their prerequisites allow. Make one with New.
// It is safe for concurrent use, also from inside its own jobs.
type Scheduler struct {
	workers     int
	followProcs bool          // no worker count was given
	inline      bool          // the executor is Inline
	watcher     steps.Watcher // if it is one
	pool        *pool         // the built-in workers, or else
	relay       *relay        // the way to an Executor
	procs       atomic.Int32
	recording   atomic.Bool

	_     cacheLine
	store store
	_     cacheLine
	trace tracer
}

// Option configures a Scheduler.
type Option func(*config)

type config struct {
	workers  int
	executor Executor
}

// WithWorkers sets the number of built-in workers, and of goroutines that work on
// one For at a time, a helping waiter included. A count below 1 means the default,
// which follows GOMAXPROCS; one above 4096 means 4096.
func WithWorkers(n int) Option {
	return func(c *config) { c.workers = n }
}

// WithExecutor runs jobs on e in place of the built-in workers. workers is the
// number of tasks e can run at once, and limits a For as in WithWorkers. A nil e
// means the built-in workers.
func WithExecutor(e Executor, workers int) Option {
	return func(c *config) { c.executor, c.workers = e, workers }
}

// New returns a scheduler. Workers start when there is work for them, and end at
// Close.
func New(opts ...Option) *Scheduler {
	var c config
	for _, opt := range opts {
		if opt != nil {
			opt(&c)
		}
	}
	s := &Scheduler{workers: c.workers, followProcs: c.workers < 1}
	if procs := s.readProcs(); s.followProcs {
		s.workers = max(runtime.NumCPU(), procs)
	}
	s.workers = min(s.workers, maxWorkers)
	if c.executor == nil {
		s.pool = newPool(s)
	} else {
		_, s.inline = c.executor.(inlineExecutor)
		s.watcher, _ = c.executor.(steps.Watcher)
		s.inline = s.inline || s.watcher != nil
		s.relay = newRelay(c.executor)
	}
	return s
}

// Workers returns the exclusive upper bound of Range.Worker. It never changes. By
// default it leaves room for GOMAXPROCS to grow to the number of CPUs.
func (s *Scheduler) Workers() int { return s.workers }

// Close waits for everything scheduled, helping as Wait does, and then ends the
// scheduler's goroutines. Jobs scheduled meanwhile are waited for as well; later
// ones fail with ErrClosed. A job that depends on an open Promise, or is held,
// keeps Close waiting.
//
// Close may be called more than once, but not from a job or a completion
// callback, which it would wait for. It does not close an Executor, but waits for
// calls of Execute to return: so do not call it from a worker that a blocked
// Execute needs.
func (s *Scheduler) Close() {
	// A wait that can be cancelled runs nothing on this goroutine, which a job's
	// runtime.Goexit would otherwise end halfway through.
	never := make(chan struct{})
	for delay := time.Microsecond; ; {
		unfinished, closed := s.store.tryClose()
		if closed {
			break
		}
		if len(unfinished) > 0 {
			await(submit(nil, &spec{combine: true}, unfinished), never)
			continue
		}
		time.Sleep(delay)
		delay = min(2*delay, time.Millisecond)
	}
	if s.pool != nil {
		s.pool.close()
	} else {
		s.relay.close()
	}
}

// readProcs takes a lock in the runtime, so frequent callers use s.procs.
func (s *Scheduler) readProcs() int {
	procs := runtime.GOMAXPROCS(0)
	if int(s.procs.Load()) != procs {
		s.procs.Store(int32(procs))
	}
	return procs
}

// parallelism returns how many goroutines should work at once.
func (s *Scheduler) parallelism(procs int) int {
	switch {
	case s.inline:
		return 1
	case s.followProcs:
		return min(s.workers, procs)
	}
	return s.workers
}

// offer asks for a goroutine to run h's job. It neither blocks nor runs the job.
func (s *Scheduler) offer(h Handle) {
	if s.pool != nil {
		s.pool.push(h)
	} else {
		s.relay.offer(h)
	}
}
