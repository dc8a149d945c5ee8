package jobs

import (
	"context"
	"fmt"
)

// Options are the optional settings of one job.
type Options struct {
	// Name labels the job in errors and recordings.
	Name string
	// Context, once it ends, skips the job if it has not started, and the ranges
	// of a For that have not. A skipped job still completes only after all its
	// prerequisites.
	Context context.Context
	// Grain is the length of a For's ranges: each starts at a multiple of it, and
	// only the last may be shorter. Zero gives each worker several ranges.
	Grain int
}

// Go schedules fn to run once every handle in after is done. If one of them
// failed, fn is skipped and the job fails with an error that matches both
// ErrSkipped and the first such failure in after.
func (s *Scheduler) Go(fn func() error, after ...Handle) Handle {
	return submit(s, &spec{fn: fn}, after)
}

// GoWith is Go with options.
func (s *Scheduler) GoWith(o Options, fn func() error, after ...Handle) Handle {
	return submit(s, &spec{Options: o, fn: fn}, after)
}

// For schedules calls of fn, in parallel, for ranges that together cover 0 to n
// once. Prerequisites are as for Go. After a range fails no more are started, and
// the job's error is that of the lowest range that failed.
//
// A For that only one goroutine can work on, having a single range or a single worker,
// wakes no built-in worker at first: it is left to the goroutine that waits for it,
// and goes to the workers within about a millisecond if none does.
func (s *Scheduler) For(n int, fn func(Range) error, after ...Handle) Handle {
	return submit(s, &spec{isLoop: true, count: n, rangeFn: fn}, after)
}

// ForWith is For with options.
func (s *Scheduler) ForWith(o Options, n int, fn func(Range) error, after ...Handle) Handle {
	return submit(s, &spec{Options: o, isLoop: true, count: n, rangeFn: fn}, after)
}

// Combine returns a handle that is done when all of hs are. Its error is that of
// the first in hs that failed.
func (s *Scheduler) Combine(hs ...Handle) Handle {
	// A recording shows the combination even if it is not needed.
	if s == nil || !s.recording.Load() {
		if h, ok := onlyOne(hs); ok {
			return h
		}
	}
	return submit(s, &spec{combine: true}, hs)
}

// Combine is Scheduler.Combine for code that has no scheduler at hand. It uses
// that of the first job in hs that is unfinished or failed, whose Close then waits
// for all of hs.
func Combine(hs ...Handle) Handle {
	var s *Scheduler
	for i := 0; i < len(hs) && s == nil; i++ {
		if hs[i].matters() {
			s = hs[i].n.s
		}
	}
	return s.Combine(hs...)
}

// onlyOne returns the one handle that matters, if no more than one does.
func onlyOne(hs []Handle) (one Handle, ok bool) {
	for _, h := range hs {
		if h != one && h.matters() {
			if one.n != nil {
				return Handle{}, false
			}
			one = h
		}
	}
	return one, true
}

// Held is a job that has a handle but cannot start before Release. That lets a
// caller publish the handle under a lock, and start the job outside it. It is
// safe for concurrent use.
type Held struct{ h Handle }

// Hold is GoWith for a job that also waits for Release.
func (s *Scheduler) Hold(o Options, fn func() error, after ...Handle) Held {
	return Held{submit(s, &spec{Options: o, fn: fn, held: true}, after)}
}

// HoldFor is ForWith for a job that also waits for Release.
func (s *Scheduler) HoldFor(o Options, n int, fn func(Range) error, after ...Handle) Held {
	return Held{submit(s, &spec{Options: o, isLoop: true, count: n, rangeFn: fn, held: true}, after)}
}

// Handle returns the job's handle.
func (j Held) Handle() Handle { return j.h }

// Release lets the job start once its prerequisites are done. Further calls do
// nothing.
func (j Held) Release() {
	st, ok := j.h.lock()
	if !ok {
		return
	}
	n := j.h.n
	n.state.Store(st &^ flagHeld)
	if st&flagHeld != 0 && n.arrive() {
		launch(n)
	}
}

// spec is what a caller asked for.
type spec struct {
	Options
	fn      func() error
	rangeFn func(Range) error
	count   int
	isLoop  bool
	combine bool
	held    bool
}

func (sp *spec) check() error {
	switch {
	case sp.combine:
		return nil
	case sp.fn == nil && sp.rangeFn == nil:
		return fmt.Errorf("%w: nil function", ErrInvalid)
	case sp.count < 0:
		return fmt.Errorf("%w: count %d is negative", ErrInvalid, sp.count)
	case sp.Grain < 0:
		return fmt.Errorf("%w: grain %d is negative", ErrInvalid, sp.Grain)
	}
	return nil
}

// submit adds a node to the graph. s may be nil for a combination. A refused job
// gets a node too, because it must not complete before its prerequisites either.
func submit(s *Scheduler, sp *spec, after []Handle) Handle {
	var only Handle
	edges := 0
	for _, p := range after {
		if p.matters() {
			only = p
			edges++
		}
	}
	sole := edges == 1 && !sp.held
	if sole {
		edges = 0
	}
	err := sp.check()
	var n *node
	if s != nil {
		n = s.store.take(s, sp.isLoop, edges)
	}
	if n == nil {
		n = &node{pre: make([]edge, 0, edges)}
		if !sp.combine {
			err = ErrClosed
		}
	}
	n.fill(sp, err)
	h := n.handle()
	if s != nil && s.recording.Load() {
		s.trace.scheduled(h, sp, after)
	}
	if sole {
		n.sole, n.first[0] = true, edge{from: only, to: n}
	} else if edges > 0 {
		for _, p := range after {
			// No more can matter now than were counted.
			if p.matters() {
				n.pre = append(n.pre, edge{from: p, to: n})
			}
		}
	}
	if len(n.edges()) == 0 && !sp.held || n.block(h.gen(), sp.held) {
		launch(n)
	}
	return h
}

func (n *node) fill(sp *spec, err error) {
	if sp.Name != "" {
		n.name, n.hasExtras = sp.Name, true
	}
	switch {
	case err != nil:
		n.passive, n.err = true, err
	case sp.combine || sp.isLoop && sp.count == 0:
		n.passive, n.combine = true, sp.combine
	case sp.isLoop:
		n.loop.init(sp, n.s)
	default:
		n.fn = sp.fn
	}
	if sp.Context != nil {
		n.ctx = sp.Context
	}
}

// block publishes n and links it behind its prerequisites. It reports whether
// they have all finished already; if not, n is no longer the caller's.
func (n *node) block(gen uint64, held bool) bool {
	pre, sole := n.edges(), n.sole
	if !sole {
		n.pending.Store(int32(len(pre) + 1))
	}
	arrived := int32(1) // the extra count that guards the linking
	if held {
		arrived = 0
		n.state.Store(gen | phaseBlocked | flagHeld)
	} else {
		n.state.Store(gen | phaseBlocked)
	}
	for i := range pre {
		e := &pre[i]
		from := e.from.n
		if st, ok := from.lock(e.from.gen()); ok {
			e.next, from.succ = from.succ, e
			from.state.Store(st)
			continue
		}
		if e.from.Err() != nil {
			n.markSkipped()
		}
		arrived++
	}
	if sole {
		return arrived == 2
	}
	return arrived > 0 && n.pending.Add(-arrived)&^pendingFailed == 0
}

// launch starts a node that its own scheduling call found free to go.
func launch(n *node) {
	if n.passive || n.skips() {
		finishHere(n, n.outcome())
		return
	}
	s := n.s
	alone := n.loop != nil && n.loop.slots == 1
	switch h := n.markReady(); {
	case s.inline:
		Task{h}.Run()
	case alone && s.pool != nil:
		s.pool.setAside(h)
	default:
		s.offer(h)
	}
}
