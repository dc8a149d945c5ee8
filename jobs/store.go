package jobs

import (
	"math/bits"
	"sync"
)

// What is kept for reuse after a burst: about 32 MB of nodes and 16 MB of edges.
const (
	maxSpareNodes   = 1 << 17
	maxSpareEdges   = 1 << 19
	maxSpareWaiters = 1 << 10
)

// store recycles a scheduler's nodes, edges and waiters, and so knows how much is
// outstanding.
type store struct {
	mu         sync.Mutex
	live       int // nodes taken and not yet put back
	closed     bool
	singles    []*node
	loops      []*node
	all        []*node // spare and live, for Close to find
	waiters    []*waiter
	waiting    int // waiters taken and not yet put back
	spareEdges int
	edges      [bits.UintSize][][]edge // by log2 of their capacity
}

// take returns an idle node with room for that many edges, or nil after Close.
func (st *store) take(s *Scheduler, isLoop bool, edges int) *node {
	st.mu.Lock()
	if st.closed {
		st.mu.Unlock()
		return nil
	}
	st.live++
	spare := &st.singles
	if isLoop {
		spare = &st.loops
	}
	n := pop(spare)
	if n == nil {
		n = &node{s: s, slot: len(st.all)}
		if isLoop {
			n.loop = new(loop)
		}
		st.all = append(st.all, n)
	}
	if edges > 0 {
		class := bits.Len(uint(edges - 1))
		n.pre = pop(&st.edges[class])
		st.spareEdges -= cap(n.pre)
	}
	st.mu.Unlock()
	if edges > 0 && n.pre == nil {
		n.pre = make([]edge, 0, 1<<bits.Len(uint(edges-1)))
	}
	return n
}

// put takes back a finished node that has been reset.
func (st *store) put(n *node) {
	st.mu.Lock()
	st.live--
	if c := cap(n.pre); c > 0 && st.spareEdges+c <= maxSpareEdges {
		class := bits.Len(uint(c - 1))
		st.edges[class] = append(st.edges[class], n.pre[:0])
		st.spareEdges += c
	}
	if n.pre != nil {
		n.pre = nil
	}
	switch {
	case n.failure() != nil || st.full():
		st.forget(n)
	case n.loop != nil:
		st.loops = append(st.loops, n)
	default:
		st.singles = append(st.singles, n)
	}
	st.mu.Unlock()
}

// putSingles is put for single jobs that succeeded and have no edges in pre.
func (st *store) putSingles(nodes []*node) {
	st.mu.Lock()
	st.live -= len(nodes)
	if st.full() {
		for _, n := range nodes {
			st.forget(n)
		}
	} else {
		st.singles = append(st.singles, nodes...)
	}
	st.mu.Unlock()
}

func (st *store) full() bool { return len(st.singles)+len(st.loops) >= maxSpareNodes }

// forget leaves n to be kept alive by its handles alone.
func (st *store) forget(n *node) {
	if last := pop(&st.all); last != n {
		st.all[n.slot], last.slot = last, n.slot
	}
}

// tryClose closes the store if nothing is outstanding. Otherwise it returns the
// unfinished jobs, which may be none while nodes are on their way in or out.
func (st *store) tryClose() (unfinished []Handle, closed bool) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if st.live == 0 {
		st.closed = true
		st.singles, st.loops, st.all, st.waiters = nil, nil, nil, nil
		clear(st.edges[:])
		return nil, true
	}
	for _, n := range st.all {
		state := n.state.Load()
		if phase := state & phaseMask; phase != phaseIdle && phase != phaseFailed {
			unfinished = append(unfinished, Handle{n, state&genMask | tagOrderOnly})
		}
	}
	return unfinished, false
}

func (st *store) takeWaiter(workers int) *waiter {
	st.mu.Lock()
	w := pop(&st.waiters)
	st.waiting++
	surplus := st.waiting > workers
	st.mu.Unlock()
	if w == nil {
		w = newWaiter(st)
	}
	w.surplus = surplus
	return w
}

func (st *store) putWaiter(w *waiter) {
	st.mu.Lock()
	st.waiting--
	if !st.closed && len(st.waiters) < maxSpareWaiters {
		st.waiters = append(st.waiters, w)
	}
	st.mu.Unlock()
}

// pop removes and returns the last element, or the zero value if there is none.
func pop[T any](stack *[]T) (v T) {
	if last := len(*stack) - 1; last >= 0 {
		v, (*stack)[last] = (*stack)[last], v
		*stack = (*stack)[:last]
	}
	return v
}
