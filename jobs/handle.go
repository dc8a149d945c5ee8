package jobs

import "context"

// Handle stands for a job, a combination of jobs or a Promise. It is a small
// comparable value that stays correct for ever, its error included, and is safe
// for concurrent use. The zero Handle is complete and has no error.
type Handle struct {
	n   *node
	tag uint64 // the node's generation, and tagOrderOnly
}

const tagOrderOnly = 1

func (h Handle) gen() uint64     { return h.tag & genMask }
func (h Handle) orderOnly() bool { return h.tag&tagOrderOnly != 0 }
func (h Handle) plain() Handle   { return Handle{h.n, h.gen()} }

// phase returns the node's phase, and false if it has succeeded.
func (h Handle) phase() (uint64, bool) {
	if h.n == nil {
		return 0, false
	}
	st := h.n.state.Load()
	return st & phaseMask, st&genMask == h.gen()
}

// matters reports whether h can still delay or fail a job that names it.
func (h Handle) matters() bool {
	phase, current := h.phase()
	return current && (phase != phaseFailed || !h.orderOnly())
}

// claimable reports whether a goroutine could start on h's job now.
func (h Handle) claimable() bool {
	phase, current := h.phase()
	return current && phase == phaseReady
}

// claim takes a ready single job for the caller to run.
func (h Handle) claim() bool {
	for {
		st := h.n.unlocked()
		if st&(genMask|phaseMask) != h.gen()|phaseReady {
			return false
		}
		if h.n.state.CompareAndSwap(st, withPhase(st, phaseRunning)) {
			return true
		}
	}
}

// Done reports whether the job has finished, failed or been skipped.
func (h Handle) Done() bool {
	phase, current := h.phase()
	return !current || phase == phaseFailed
}

// Err returns the job's error without waiting. It is nil until the job is done.
func (h Handle) Err() error {
	if phase, current := h.phase(); current && phase == phaseFailed && !h.orderOnly() {
		return h.n.err
	}
	return nil
}

// OrderOnly returns a handle that completes together with h but never has an
// error. As a prerequisite it delays a job and never causes it to be skipped.
func (h Handle) OrderOnly() Handle {
	if h.n != nil {
		h.tag |= tagOrderOnly
	}
	return h
}

// Wait blocks until the job is done and returns its error. Meanwhile it runs the
// job and its prerequisites as they become ready, and no other jobs. A running
// job may call Wait.
//
// Ranges of a For run on the calling goroutine, so one that calls runtime.Goexit
// there ends the caller too, after failing the For. Single jobs run on a
// goroutine that stands in for the blocked caller.
func (h Handle) Wait() error {
	if !h.Done() {
		await(h, nil)
	}
	return h.Err()
}

// WaitContext is like Wait, but returns ctx.Err() as soon as ctx ends, if the job
// is not done by then. That does not cancel the job: see Options.Context. If ctx
// can end, no job or range runs on the calling goroutine.
func (h Handle) WaitContext(ctx context.Context) error {
	if !h.Done() && ctx.Err() == nil {
		await(h, ctx.Done())
	}
	if !h.Done() {
		return ctx.Err()
	}
	return h.Err()
}

// OnDone arranges for fn to be called once with the job's error: at once if the
// job is done, otherwise on the goroutine that finishes it, possibly after Wait
// has returned elsewhere. fn may schedule jobs, but should be brief and must not
// wait. A panic in fn is not recovered. A nil fn is ignored.
func (h Handle) OnDone(fn func(error)) {
	if fn == nil {
		return
	}
	if h.orderOnly() {
		inner := fn
		fn = func(error) { inner(nil) }
	}
	st, ok := h.lock()
	if !ok {
		fn(h.Err())
		return
	}
	h.n.listen(listener{fn: fn})
	h.n.state.Store(st | flagWatched)
	h.startAside(st)
}

// Chan returns a channel that is closed when the job is done, after which Err
// has the result. Unlike Wait, receiving from it does not help to run the job,
// so inside a job use Wait.
func (h Handle) Chan() <-chan struct{} {
	st, ok := h.lock()
	if !ok {
		c := make(chan struct{})
		close(c)
		return c
	}
	if h.n.closer == nil {
		h.n.closer = make(chan struct{})
	}
	c := h.n.closer
	h.n.state.Store(st | flagWatched)
	h.startAside(st)
	return c
}

// Name returns the name of an unfinished or failed job. Nothing is kept of a job
// that succeeded, so its name is empty.
func (h Handle) Name() string {
	if st, ok := h.lock(); ok {
		name := h.n.name
		h.n.state.Store(st)
		return name
	}
	if _, failed := h.phase(); failed {
		return h.n.name
	}
	return ""
}

// Follows reports whether h is ordered after all of others: each is done, is h
// itself, or is among h's prerequisites, directly or not. What an open Promise waits
// for is unknown, so it is taken to follow everything. Follows walks the graph once,
// and is meant for checks and tests.
func (h Handle) Follows(others ...Handle) bool {
	missing := map[Handle]bool{}
	for _, other := range others {
		if !other.Done() {
			missing[other.plain()] = true
		}
	}
	delete(missing, h.plain())
	seen := map[Handle]bool{}
	for queue := []Handle{h}; len(queue) > 0 && len(missing) > 0; queue = queue[1:] {
		at := queue[0]
		st, ok := at.lock()
		if !ok {
			continue
		}
		edges := at.n.edges()
		for i := 0; i < len(edges) && len(missing) > 0; i++ {
			from := edges[i].from.plain()
			if delete(missing, from); len(missing) > 0 && !seen[from] {
				seen[from] = true
				queue = append(queue, from)
			}
		}
		at.n.state.Store(st)
		if st&phaseMask == phaseIdle {
			return true
		}
	}
	// A path can only have vanished during the walk if its end has finished.
	for other := range missing {
		if !other.Done() {
			return false
		}
	}
	return true
}

func (h Handle) lock() (uint64, bool) {
	if h.n == nil {
		return 0, false
	}
	return h.n.lock(h.gen())
}

// startAside starts a For that was set aside for a waiter, who is evidently not coming.
func (h Handle) startAside(st uint64) {
	if s := h.n.s; s != nil && s.pool != nil && st&flagHeld == 0 {
		s.pool.releaseAside()
	}
}
