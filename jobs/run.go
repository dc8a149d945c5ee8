package jobs

import "runtime/debug"

// retireBatch is how many nodes a worker collects before it takes the store's lock.
const retireBatch = 256

// runner is one goroutine's context for running jobs and finishing nodes.
type runner struct {
	s       *Scheduler // unless w is set, the runner goes on to successors from this scheduler
	w       *waiter    // if set, it goes on only to successors that w waits for
	inline  bool       // it runs the successors of an Inline scheduler itself
	exiting bool       // its goroutine is ending, so it goes on to nothing
	backlog *waiter    // borrowed for its stack, to queue inline successors
	head    int        // the next of those to run

	batching bool // returns the nodes of s in batches, and must call flush
	retired  *node
	nRetired int
}

// finishHere finishes n on a goroutine that is not there to run jobs.
func finishHere(n *node, err error) {
	r := runner{inline: true}
	defer r.abandonBacklog()
	r.finish(n, err)
	r.runBacklog()
}

// take runs h's job, unless someone else has it, and then a line of successors.
func (r *runner) take(h Handle) {
	if h.n.loop != nil {
		r.run(r.join(h, true))
	} else if h.claim() {
		r.run(h.n)
	}
}

// run runs what finish returned, and so on until that is nil.
func (r *runner) run(n *node) {
	for n != nil {
		if n.loop != nil {
			n = r.join(n.markReady(), true)
		} else if exited, err := r.call(n); exited {
			return
		} else {
			n = r.finish(n, err)
		}
	}
}

// call runs a single job. After runtime.Goexit it does not return, so it finishes
// the node on the way out. (It does return from panic(nil) under GODEBUG=panicnil=1,
// which looks the same.)
func (r *runner) call(n *node) (exited bool, err error) {
	if err := cancelled(n.ctx); err != nil {
		return false, err
	}
	var span openSpan
	if n.s.recording.Load() {
		span = n.s.trace.open(n)
	}
	returned := false
	defer func() {
		if !returned {
			exited, err = abnormal(n, recover())
		}
		if span.t != nil {
			span.close(err)
		}
		if exited {
			r.exiting = true
			r.finish(n, err)
		}
	}()
	err = n.fn()
	returned = true
	return false, err
}

// abnormal turns what recover returned into the job's error.
func abnormal(n *node, recovered any) (exited bool, err error) {
	if recovered == nil {
		return true, goexitError(n.name)
	}
	return false, &PanicError{Job: n.name, Value: recovered, Stack: debug.Stack()}
}

// finish completes n, and with it every node that then has nothing to run. It
// releases their successors, but may keep one for the caller to pass to run.
func (r *runner) finish(n *node, err error) (next *node) {
	var todo, done *node // lists, not recursion: a skipped chain can be very long
	callbacks := false
	for {
		if n.setResult(err) {
			callbacks = n.announce() || callbacks
		}
		for e := reversed(n.succ); e != nil; {
			to := e.to
			if err != nil && !e.from.orderOnly() {
				to.markSkipped()
			}
			e = e.next // before arrive, after which the edge may be recycled
			switch {
			case !to.arrive():
			case to.passive || to.skips():
				to.push(&todo)
			case next == nil && r.wants(to):
				next = to
			default:
				r.release(to)
			}
		}
		n.push(&done)
		if todo == nil {
			break
		}
		n = shift(&todo)
		err = n.outcome()
	}
	if callbacks {
		// A callback may panic, and must not take a successor with it.
		if next != nil {
			r.release(next)
		}
		defer r.retire(done)
		callBack(done, 0)
		return nil
	}
	if next != nil && next.loop == nil {
		next.start()
	}
	r.retire(done)
	return next
}

// reversed turns a succ list into the order in which it was scheduled.
func reversed(e *edge) (head *edge) {
	if e == nil || e.next == nil {
		return e
	}
	for e != nil {
		next := e.next
		e.next, head, e = head, e, next
	}
	return head
}

// announce wakes whoever waits for the finished node, and reports whether it also
// has callbacks.
func (n *node) announce() (callbacks bool) {
	if n.closer != nil {
		close(n.closer)
	}
	for i := range n.listeners {
		if l := &n.listeners[i]; l.end && !l.outdated() {
			l.w.signal()
		} else if l.fn != nil {
			callbacks = true
		}
	}
	return callbacks
}

// callBack calls the callbacks of a list of nodes, from listener i of the first.
// One that panics or exits does not cost the others their call.
func callBack(n *node, i int) {
	defer func() {
		if n != nil {
			callBack(n, i+1)
		}
	}()
	for ; n != nil; n, i = *n.link(), 0 {
		for ; i < len(n.listeners); i++ {
			if fn := n.listeners[i].fn; fn != nil {
				fn(n.err)
			}
		}
	}
}

// wants reports whether r should run the successor n itself, which saves a trip
// through the executor.
func (r *runner) wants(n *node) bool {
	if r.exiting {
		return false
	}
	if r.w == nil {
		return n.s == r.s
	}
	if n.loop != nil || r.w.stage.Load() == stageAbandoned {
		return false
	}
	st, _ := n.handle().lock()
	mine := n.watchedBy(r.w)
	n.state.Store(st)
	return mine
}

// release makes a successor ready and finds someone to run it.
func (r *runner) release(n *node) {
	s := n.s
	h := n.markReady()
	if !s.inline || !r.inline {
		s.offer(h)
		return
	}
	if r.backlog == nil {
		r.backlog = s.store.takeWaiter(s.workers)
	}
	r.backlog.stack = append(r.backlog.stack, h)
}

func (r *runner) runBacklog() {
	for r.backlog != nil && r.head < len(r.backlog.stack) {
		h := r.backlog.stack[r.head]
		if r.head++; r.head == len(r.backlog.stack) {
			clear(r.backlog.stack)
			r.backlog.stack, r.head = r.backlog.stack[:0], 0
		}
		r.take(h)
	}
}

// abandonBacklog passes on what is left if the goroutine ends early.
func (r *runner) abandonBacklog() {
	if r.backlog != nil {
		for _, h := range r.backlog.stack[r.head:] {
			h.n.s.offer(h)
		}
		r.backlog.recycle()
	}
}

// retire gives finished nodes back. Close waits for this, so it comes last.
func (r *runner) retire(list *node) {
	for list != nil {
		n := shift(&list)
		n.reset()
		switch {
		case n.s == nil:
			n.pre = nil
		case r.batching && n.s == r.s && n.loop == nil && n.pre == nil && n.failure() == nil:
			n.push(&r.retired)
			if r.nRetired++; r.nRetired == retireBatch {
				r.flush()
			}
		default:
			n.s.store.put(n)
		}
	}
}

func (r *runner) flush() {
	if r.retired == nil {
		return
	}
	// The list is taken apart first, to hold the lock only for a copy.
	var nodes [retireBatch]*node
	for i := range r.nRetired {
		nodes[i] = shift(&r.retired)
	}
	r.s.store.putSingles(nodes[:r.nRetired])
	r.nRetired = 0
}
