package jobs

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/steps"
)

// defaultRanges sets the default grain. More ranges shorten the wait for the last one;
// fewer save the cost of starting each, which rises with the workers that share the count.
func defaultRanges(workers int) int { return max(8*workers, min(16*workers, 256)) }

// Range is a part of a For: the indices from Lo up to but not including Hi.
type Range struct {
	Lo, Hi int
	// Worker is below Scheduler.Workers, and unique among the ranges of this For
	// that run at one time. It indexes scratch space that belongs to this For;
	// another For that runs meanwhile uses the same numbers.
	Worker int
}

// loop is the part of a node that only a For needs.
type loop struct {
	// Fixed while the For runs.
	fn     func(Range) error
	count  int
	grain  int
	ranges uint64
	slots  int // how many goroutines may join

	// Guarded by the node's lock bit.
	joined  int // a goroutine leaves only when no range is left, so slots are not reused
	active  int
	invited int // tasks offered, and waiters that came unasked
	err     error
	errLo   int

	_    cacheLine
	next atomic.Uint64 // the next range to start; the only write per range
	_    cacheLine
}

func (l *loop) init(sp *spec, s *Scheduler) {
	parallelism := s.parallelism(s.readProcs())
	cutFor := parallelism
	if s.watcher != nil {
		cutFor = s.workers
	}
	l.fn, l.count, l.grain = sp.rangeFn, sp.count, sp.Grain
	if l.grain == 0 {
		l.grain = (l.count-1)/defaultRanges(cutFor) + 1
	}
	ranges := (l.count-1)/l.grain + 1
	l.ranges, l.slots = uint64(ranges), min(parallelism, ranges)
	l.joined, l.active, l.invited = 0, 0, 1
	l.next.Store(0)
}

// join works on h's For until no range is left, if it has a free slot, and returns
// as finish does. A goroutine that was invited invites two more, so that workers
// wake in a tree, and not at all once the ranges have run out.
func (r *runner) join(h Handle, invited bool) (next *node) {
	if !h.claimable() {
		return nil
	}
	n, l := h.n, h.n.loop
	st, ok := h.lock()
	if !ok {
		return nil
	}
	if st&phaseMask != phaseReady || l.next.Load() >= l.ranges {
		n.state.Store(st)
		return nil
	}
	slot, invite := l.joined, 0
	l.joined++
	l.active++
	if l.joined == l.slots {
		st = withPhase(st, phaseRunning)
	} else if invited {
		invite = max(0, min(2, l.slots-l.invited))
		l.invited += invite
	} else {
		l.invited++
	}
	n.state.Store(st)
	for range invite {
		n.s.offer(h)
	}
	return r.work(n, slot)
}

// work runs ranges and then leaves the For, however the last of them ended.
func (r *runner) work(n *node, slot int) (next *node) {
	var (
		l        = n.loop
		at       = Range{Worker: slot}
		span     openSpan
		err      error
		returned bool
	)
	defer func() {
		if !returned {
			r.exiting, err = abnormal(n, recover())
		}
		if span.t != nil {
			span.close(err)
		}
		next = r.leave(n, at.Lo, err)
	}()
	fn, count, grain, ranges, ctx, s := l.fn, l.count, l.grain, l.ranges, n.ctx, n.s
	for err == nil {
		i := l.next.Add(1) - 1
		if i >= ranges {
			break
		}
		at.Lo = int(i) * grain
		at.Hi = at.Lo + min(grain, count-at.Lo)
		if err = cancelled(ctx); err != nil {
			break
		}
		if s.recording.Load() {
			span.nextRange(n, at)
		}
		if s.watcher == nil {
			err = fn(at)
		} else {
			at.Worker = int(i % uint64(s.workers))
			s.watcher.Begin(steps.Range(i))
			err = fn(at)
			s.watcher.End()
		}
		if span.running {
			span.end(err)
		}
	}
	returned = true
	return nil
}

// leave ends one goroutine's share of a For. The last to leave finishes it.
func (r *runner) leave(n *node, lo int, err error) *node {
	l := n.loop
	if err != nil {
		l.next.Store(l.ranges)
	}
	st, _ := n.handle().lock()
	if err != nil && (l.err == nil || lo < l.errLo) {
		l.err, l.errLo = err, lo
	}
	l.active--
	last := l.active == 0
	n.state.Store(withPhase(st, phaseRunning))
	if !last {
		return nil
	}
	return r.finish(n, l.err)
}
