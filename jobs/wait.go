package jobs

import (
	"sync"
	"sync/atomic"
	"time"
)

// waiterSpin is how long a waiter polls before it parks: about what it costs to
// be woken again, and enough for the last range of a short For.
const waiterSpin = 50 * time.Microsecond

// maxSpareStack bounds the stack that a recycled waiter keeps.
const maxSpareStack = 1 << 17

// Who does a waiter's work.
const (
	stageCaller    = iota // the goroutine that called Wait
	stageStandIn          // a goroutine started in its place
	stageAbandoned        // the same, but the caller has left
	stageFinished         // nobody: the stand-in is about to report
)

// waiter is the state of one call of Wait.
//
// It walks the unfinished prerequisites of its root once, runs those that are
// ready, and leaves a listener on those that are blocked, so that each is posted
// back when it becomes ready. Hence the root finishes even if no worker is ever
// free. It runs nothing else, because an unrelated job might wait for the very job
// that is waiting here, further up the stack. Waiters share that walk: see follow.go.
//
// A job can outlast the caller's context or call runtime.Goexit, and neither
// should happen to the caller. So at the first single job the caller passes the walk
// to a stand-in goroutine and blocks. For ranges that would cost too much.
type waiter struct {
	home    *store // nil if the waiter is not recycled
	standIn func() // w.runStandIn, bound once so that starting it allocates nothing
	wake    chan struct{}
	report  chan struct{} // from the stand-in to the caller
	stage   atomic.Int32
	epoch   atomic.Uint64 // advances after each wait, which outdates its listeners
	alerted atomic.Bool   // the inbox may hold something

	// Owned by whoever does the work.
	root      Handle
	stack     []Handle
	claimed   *node // a job for the stand-in to begin with
	listening bool  // the root will signal its end
	narrow    bool  // every node visited depends on one that is on the stack, or is followed
	surplus   bool  // it came when there was a waiter for each worker, and so may follow
	following bool  // another waiter has part of the walk
	below     wait  // the last one followed at its root

	mu        sync.Mutex
	inbox     []Handle
	followers []follower
}

// wait identifies one call of Wait, since waiters are recycled.
type wait struct {
	w     *waiter
	epoch uint64
}

func (w *waiter) current() wait { return wait{w, w.epoch.Load()} }

func (c wait) outdated() bool { return c.w != nil && c.w.epoch.Load() != c.epoch }

func newWaiter(home *store) *waiter {
	w := &waiter{home: home, wake: make(chan struct{}, 1), report: make(chan struct{}, 1)}
	w.standIn = w.runStandIn
	return w
}

// await returns when h is done or cancel is closed.
func await(h Handle, cancel <-chan struct{}) {
	var w *waiter
	if s := h.n.s; s != nil {
		w = s.store.takeWaiter(s.workers)
	} else {
		w = newWaiter(nil)
		w.surplus = true
	}
	w.root, w.narrow = h.plain(), true
	w.stack = append(w.stack, w.root)
	mine := true
	defer func() {
		if mine {
			w.recycle()
		}
	}()
	if w.help(true, cancel) {
		return
	}
	w.stage.Store(stageStandIn)
	go w.standIn()
	if cancel == nil {
		<-w.report
		return
	}
	select {
	case <-w.report:
	case <-cancel:
		if w.stage.CompareAndSwap(stageStandIn, stageAbandoned) {
			mine = false
			w.signal()
		} else {
			<-w.report
		}
	}
}

func (w *waiter) runStandIn() {
	returned := false
	defer func() {
		switch {
		case !returned: // a job called runtime.Goexit
			go w.standIn()
		case w.stage.CompareAndSwap(stageStandIn, stageFinished):
			w.report <- struct{}{}
		default:
			w.recycle()
		}
	}()
	w.help(false, nil)
	returned = true
}

// help works until the wait is over, and returns true. On the caller's goroutine
// it returns false when it meets work for a stand-in.
func (w *waiter) help(onCaller bool, cancel <-chan struct{}) bool {
	r := runner{w: w, s: w.root.n.s, batching: true}
	defer r.flush()
	for {
		if n := w.claimed; n != nil {
			if onCaller {
				return false
			}
			w.claimed = nil
			r.run(n)
		}
		if w.root.Done() || w.stage.Load() == stageAbandoned {
			return true
		}
		if len(w.stack) == 0 {
			if r.flush(); !w.idle(cancel) {
				return true
			}
			continue
		}
		switch h := pop(&w.stack); {
		case !w.visit(h):
		case h.n.loop == nil:
			if h.claim() {
				w.claimed = h.n
			}
		case cancel != nil:
			w.stack = append(w.stack, h)
			return false
		default:
			w.claimed = r.join(h, false)
		}
	}
}

// visit reports whether h is ready. If it is blocked, visit leaves it to another
// waiter, or else listens to it and stacks its prerequisites.
func (w *waiter) visit(h Handle) bool {
	if phase, current := h.phase(); !current || phase != phaseBlocked {
		w.narrow = false
		return current && phase == phaseReady
	}
	n := h.n
	st, ok := h.lock()
	if !ok {
		w.narrow = false
		return false
	}
	leads := w.narrow && len(w.stack) == 0
	switch {
	case st&phaseMask != phaseBlocked:
		w.narrow = false
	case n.watchedBy(w):
	case w.surplus && w.follow(h):
		w.narrow = leads
	default:
		n.listen(listener{wait: w.current(), leads: leads, root: h == w.root})
		st |= flagWatched
		w.narrow = w.stackPrerequisites(n) && w.narrow
	}
	n.state.Store(st)
	return st&phaseMask == phaseReady
}

// stackPrerequisites reports whether the locked node has any that are unfinished.
func (w *waiter) stackPrerequisites(n *node) (found bool) {
	edges := n.edges()
	for i := range edges { // not by value: other fields of an edge are being written
		from := edges[i].from.plain()
		if from.Done() {
			continue
		}
		// A writer names the last writer, and then readers that name it again. Left
		// at the bottom, it is visited after them all, and so can be led.
		if found = true; len(w.stack) == 0 || w.stack[0] != from {
			w.stack = append(w.stack, from)
		}
	}
	return found
}

// idle blocks until there may be news, and returns false if cancel is closed.
func (w *waiter) idle(cancel <-chan struct{}) bool {
	news := func() bool { return w.alerted.Load() || w.root.Done() }
	// A follower does not poll: its turn is not next, and there may be thousands.
	if s := w.root.n.s; s == nil || w.following || s.procs.Load() == 1 || !spin(waiterSpin, news) {
		if !w.listening {
			st, ok := w.root.lock()
			if !ok {
				return true
			}
			w.root.n.listen(listener{wait: w.current(), end: true})
			w.root.n.state.Store(st | flagWatched)
			w.listening = true
		}
		select {
		case <-w.wake:
		case <-cancel:
			return false
		}
	}
	if w.alerted.Load() {
		w.mu.Lock()
		w.alerted.Store(false)
		w.stack = append(w.stack, w.inbox...)
		clear(w.inbox)
		w.inbox = w.inbox[:0]
		w.mu.Unlock()
	}
	return true
}

// post has the wait, if it is still on, visit h again.
func (c wait) post(h Handle) {
	w := c.w
	w.mu.Lock()
	current := !c.outdated()
	if current {
		w.inbox = append(w.inbox, h)
		w.alerted.Store(true)
	}
	w.mu.Unlock()
	if current {
		w.signal()
	}
}

// signal wakes the waiter. A signal that comes late only costs a later wait one
// more look at its root.
func (w *waiter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *waiter) recycle() {
	w.mu.Lock()
	w.epoch.Add(1)
	w.inbox = emptied(w.inbox)
	w.mu.Unlock()
	w.releaseFollowers()
	if w.stage.Load() != stageCaller {
		w.stage.Store(stageCaller)
	}
	w.root, w.listening, w.stack = Handle{}, false, emptied(w.stack)
	w.following, w.below = false, wait{}
	if w.home != nil {
		w.home.putWaiter(w)
	}
}

func emptied[T any](s []T) []T {
	if cap(s) > maxSpareStack {
		return nil
	}
	clear(s)
	return s[:0]
}

// spin polls until ready returns true, for at most about d.
func spin(d time.Duration, ready func() bool) bool {
	return ready() || spinFrom(time.Now(), d, ready)
}

// spinFrom is spin for a time that began at start. Reading the clock also spaces
// the polls out. They are counted too, because a clock can be coarse or, under
// testing/synctest, stand still.
func spinFrom(start time.Time, d time.Duration, ready func() bool) bool {
	const fastestPoll = 10 * time.Nanosecond
	for polls := d / fastestPoll; polls > 0 && time.Since(start) < d; polls-- {
		if ready() {
			return true
		}
	}
	return false
}
