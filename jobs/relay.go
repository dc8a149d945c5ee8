package jobs

import (
	"sync"
	"time"
)

// While one refused job runs outside the executor, the next is offered again at
// intervals that double between these two.
const (
	minRetry = 100 * time.Microsecond
	maxRetry = 10 * time.Millisecond
)

// relay carries ready jobs to an Executor.
//
// An unknown Execute may block on a full pool or run the task in place. Called from
// inside a job, the first deadlocks when that job is what fills the pool, and the
// second when the task waits for that job. So it is called from a serialQueue.
type relay struct {
	executor Executor
	direct   bool // Execute is known to do neither
	dispatch *serialQueue
	overflow *serialQueue // apart from dispatch, so that refused jobs delay no others

	outside chan struct{} // holds a token while a refused job runs outside the executor
	running sync.WaitGroup

	// A job can finish between being made ready and being offered, so its offer can
	// come after Close. mu is read-locked during a direct call.
	mu     sync.RWMutex
	closed bool
}

func newRelay(e Executor) *relay {
	r := &relay{executor: e, outside: make(chan struct{}, 1)}
	r.overflow = newSerialQueue(r.retry)
	r.dispatch = newSerialQueue(r.execute)
	switch e.(type) {
	case goExecutor, groupExecutor:
		r.direct = true
	}
	return r
}

func (r *relay) offer(h Handle) {
	if !r.direct {
		r.dispatch.push(h)
		return
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if !r.closed {
		r.execute(Task{h})
	}
}

func (r *relay) execute(t Task) {
	if !r.executor.Execute(t) {
		r.overflow.push(t.h)
	}
}

// retry finds a place for a refused task. An executor does not say when it has room
// again, so it has to be asked, or one long job outside would leave it idle.
func (r *relay) retry(t Task) {
	for delay := minRetry; t.h.claimable() && !r.executor.Execute(t); delay = min(2*delay, maxRetry) {
		select {
		case r.outside <- struct{}{}:
			r.running.Go(func() {
				defer func() { <-r.outside }()
				t.Run()
			})
			return
		case <-time.After(delay):
		}
	}
}

// close returns once Execute is called no more. Every job has finished.
func (r *relay) close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.dispatch.close()
	r.overflow.close()
	r.running.Wait()
}
