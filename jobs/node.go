package jobs

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
)

// A node's state word holds its generation above eight bits of phase and flags.
//
//  1. The scheduling goroutine fills an idle node and publishes it as ready, or
//     as blocked before it links one edge onto each unfinished prerequisite.
//  2. Whoever finishes the last prerequisite makes the node ready, or takes it
//     straight to running.
//  3. A ready node is offered to the executor and announced to its waiters. All
//     of them hold only a Handle, and one compare-and-swap picks who runs it. The
//     rest find another phase or generation, and drop their handle.
//  4. Success advances the generation, so an outdated handle means success.
//     Failure keeps the generation and the node is never used again.
//
// The lock bit can only be taken on an unfinished node of the right generation,
// and every transition waits for it. So after step 4 the finishing goroutine
// owns the node's lists without a lock, and no edge or listener comes too late.
const (
	phaseIdle    = 0 // unused, or an open Promise
	phaseBlocked = 1
	phaseReady   = 2 // a For stays ready while more goroutines may join it
	phaseRunning = 3
	phaseFailed  = 4
	phaseMask    = 7

	flagLocked  = 1 << 3
	flagWatched = 1 << 4 // has listeners
	flagHeld    = 1 << 5 // awaits Held.Release

	genStep = 1 << 8
	genMask = ^uint64(genStep - 1)
)

// node is one job, Combine or Promise. It is scheduled on one core and run on
// another, so its four cache lines are ordered by use: a job with up to one
// prerequisite writes only the first and reads the second, and only a node with
// hasExtras touches the rest.
type node struct {
	state atomic.Uint64
	fn    func() error
	succ  *edge   // guarded by the lock bit
	first [1]edge // the edge of a sole prerequisite; see also link
	// pending counts unfinished prerequisites, plus one while they are being linked
	// or the job is held, unless sole is set. It also carries pendingFailed.
	pending   atomic.Int32
	sole      bool // one prerequisite and not held: its arrival is the last
	passive   bool // nothing to run: finishes as soon as its prerequisites have
	combine   bool // passes a prerequisite's error on unchanged
	hasExtras bool // has a name, or has finished with an error or listeners

	s    *Scheduler // never changes; nil if the node is not recycled
	loop *loop      // never changes; set on the nodes used for For
	pre  []edge     // the edges, unless sole is set
	ctx  context.Context
	slot int // index in store.all, guarded by store.mu

	listeners     []listener // guarded by the lock bit
	firstListener [1]listener
	closer        chan struct{} // made by Handle.Chan; guarded by the lock bit
	name          string
	err           error // final once the phase is failed
	_             [32]byte
}

func (n *node) edges() []edge {
	if n.sole {
		return n.first[:]
	}
	return n.pre
}

// link is n's place in the work lists of the goroutine that finishes it. The first
// cache line is full, and by then the edge has no more use for this field.
func (n *node) link() **node { return &n.first[0].to }

// push puts n at the front of a work list.
func (n *node) push(list **node) { *n.link(), *list = *list, n }

// shift takes the first node off a work list.
func shift(list **node) *node {
	n := *list
	*list, *n.link() = *n.link(), nil
	return n
}

// pendingFailed marks a node one of whose prerequisites failed.
const pendingFailed = 1 << 30

func (n *node) markSkipped() { n.pending.Or(pendingFailed) }
func (n *node) skips() bool  { return n.pending.Load()&pendingFailed != 0 }

// failure returns the error of a finished node.
func (n *node) failure() error {
	if n.hasExtras {
		return n.err
	}
	return nil
}

// edge belongs to the node it leads to, and is linked into the succ list of the
// node it comes from.
type edge struct {
	from Handle
	to   *node
	next *edge
}

// listener is a completion callback, or a waiter for one of its waits.
type listener struct {
	fn func(error)
	wait
	end   bool // wants to hear of the end, not of readiness
	root  bool // the node is the one awaited
	leads bool // until the node finishes, the waiter runs only it and its prerequisites
}

// lock locks n unless generation gen has finished, and returns the state to
// store in order to unlock it.
func (n *node) lock(gen uint64) (uint64, bool) {
	for try := 0; ; try++ {
		st := n.state.Load()
		if st&genMask != gen || st&phaseMask == phaseFailed {
			return 0, false
		}
		if st&flagLocked == 0 && n.state.CompareAndSwap(st, st|flagLocked) {
			return st, true
		}
		backOff(try)
	}
}

// unlocked returns n's state at a moment when nobody has it locked.
func (n *node) unlocked() uint64 {
	for try := 0; ; try++ {
		if st := n.state.Load(); st&flagLocked == 0 {
			return st
		}
		backOff(try)
	}
}

// backOff yields once a lock has been held for longer than any critical section
// takes, since its holder has then lost its processor.
func backOff(try int) {
	if try > 200 {
		runtime.Gosched()
	}
}

func withPhase(st, phase uint64) uint64 { return st&^phaseMask | phase }

// handle returns a handle to n, which the caller must keep from finishing.
func (n *node) handle() Handle { return Handle{n, n.state.Load() & genMask} }

// arrive counts one prerequisite as finished and reports whether it was the last.
func (n *node) arrive() bool { return n.sole || n.pending.Add(-1)&^pendingFailed == 0 }

// start takes a blocked node whose prerequisites have finished to running.
func (n *node) start() {
	for {
		if st := n.unlocked(); n.state.CompareAndSwap(st, withPhase(st, phaseRunning)) {
			return
		}
	}
}

// markReady makes n ready and tells its waiters.
func (n *node) markReady() Handle {
	st := n.state.Load()
	h := Handle{n, st & genMask}
	if st&(flagWatched|flagLocked) == 0 && n.state.CompareAndSwap(st, withPhase(st, phaseReady)) {
		return h
	}
	st, _ = n.lock(h.gen())
	for i := range n.listeners {
		if l := &n.listeners[i]; l.w != nil && !l.end {
			l.post(h)
		}
	}
	n.state.Store(withPhase(st, phaseReady))
	return h
}

// setResult publishes n's result and reports whether it has listeners.
func (n *node) setResult(err error) bool {
	if err != nil {
		n.err = err
	}
	for {
		st := n.unlocked()
		end := st&genMask + genStep
		if err != nil {
			end = st&genMask | phaseFailed
		}
		if n.state.CompareAndSwap(st, end) {
			watched := st&flagWatched != 0
			n.hasExtras = n.hasExtras || watched || err != nil
			return watched
		}
	}
}

// outcome returns the result of a node that finishes without running.
func (n *node) outcome() error {
	if n.err != nil || !n.skips() {
		return n.err
	}
	// Argument order, not order of failure, so that the error is repeatable.
	for _, e := range n.edges() {
		if err := e.from.Err(); err != nil {
			if n.combine {
				return err
			}
			return skipped(err)
		}
	}
	return nil
}

// listen adds l to the locked node. The caller sets flagWatched.
func (n *node) listen(l listener) {
	if n.listeners == nil {
		n.listeners = n.firstListener[:0]
	}
	n.listeners = appendCurrent(n.listeners, l)
}

// appendCurrent appends v, but first drops what is outdated from a full list, or
// waits that timed out would pile up. It then leaves room for as many again, so
// that costs a constant for each.
func appendCurrent[T interface{ outdated() bool }](list []T, v T) []T {
	if len(list) == cap(list) {
		list = slices.DeleteFunc(list, T.outdated)
		list = slices.Grow(list, len(list))
	}
	return append(list, v)
}

// watchedBy reports whether w's current wait has visited the locked node.
func (n *node) watchedBy(w *waiter) bool {
	current := w.current()
	for i := len(n.listeners) - 1; i >= 0; i-- {
		if l := &n.listeners[i]; l.wait == current && !l.end {
			return true
		}
	}
	return false
}

// reset drops what a finished node refers to. It writes only fields that are in
// use, to leave the other cache lines shared.
func (n *node) reset() {
	n.fn, n.succ = nil, nil
	n.sole, n.passive, n.combine = false, false, false
	n.first[0] = edge{}
	clear(n.pre)
	if n.skips() {
		n.pending.Store(0)
	}
	if n.ctx != nil {
		n.ctx = nil
	}
	if n.loop != nil {
		n.loop.fn, n.loop.err = nil, nil
	}
	if n.hasExtras {
		clear(n.listeners)
		n.listeners, n.closer = n.listeners[:0], nil
		if n.err == nil {
			n.name, n.hasExtras = "", false
		}
	}
}
