package jobs

import "sync/atomic"

// Promise brings outside work into the graph: its handle completes when Complete
// is called. The zero Promise is open and belongs to no scheduler. It is safe for
// concurrent use, and must not be copied or reused.
//
// A waiter cannot know who will complete a Promise, and so cannot help them. A job
// that waits for one holds its worker, as it would on a channel: if all workers do,
// a queued job that would complete it never starts. Wait for that job instead, or
// make the Promise a prerequisite, which holds no worker.
type Promise struct {
	n         node
	completed atomic.Bool
}

// Handle returns the handle that Complete completes.
func (p *Promise) Handle() Handle { return Handle{n: &p.n} }

// Complete completes the handle with err, which may be nil. Only the first call
// has an effect, and Complete reports whether this was it.
func (p *Promise) Complete(err error) bool {
	if p.completed.Swap(true) {
		return false
	}
	finishHere(&p.n, err)
	return true
}
