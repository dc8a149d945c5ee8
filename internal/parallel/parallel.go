// Package parallel runs the steps of a write on many workers, each with scratch space of its own.
package parallel

import (
	"github.com/vicinity/vicinity/internal/memory"
)

// Runner spreads work over goroutines.
type Runner interface {
	// Workers is the bound on the worker argument below.
	Workers() int
	// Run calls body on ranges that cover [0, n) and returns when all are
	// done. No two calls at a time have the same worker.
	Run(n, grain int, body func(lo, hi, worker int))
}

// Loop runs the parallel steps of its Owner, and keeps a Scratch for each worker.
// A worker owns its Scratch during a step, and the loop's one caller between steps.
// The zero Loop runs everything on the caller's goroutine.
type Loop[Owner, Scratch any] struct {
	runner   Runner
	scratch  []*Scratch
	borrowed bool // the first is, and there is no other

	// A step is a method expression, and body is made once, so running one allocates nothing.
	owner *Owner
	step  func(o *Owner, lo, hi int, s *Scratch)
	body  func(lo, hi, worker int)
}

// Use sets the runner of the steps that follow. It may be nil.
func (l *Loop[O, S]) Use(r Runner) {
	if l.runner = r; l.scratch == nil {
		l.scratch = make([]*S, 1) // the others come with the first step that needs them
	}
}

// Borrow gives a loop that has no scratch space yet one of the spares.
func (l *Loop[O, S]) Borrow(from *Spares[S]) {
	if len(l.scratch) == 1 && l.scratch[0] == nil {
		l.scratch[0], l.borrowed = from.Get(), true
	}
}

// Keep makes borrowed scratch space the loop's own, for work that may enlarge it. A step
// on several workers does so too.
func (l *Loop[O, S]) Keep() { l.borrowed = false }

// Return gives back what is borrowed, which must hold no results.
func (l *Loop[O, S]) Return(to *Spares[S]) {
	if l.borrowed {
		to.Put(l.scratch[0])
		l.scratch[0], l.borrowed = nil, false
	}
}

// Workers returns how many workers a step can have.
func (l *Loop[O, S]) Workers() int {
	if l.runner == nil {
		return 1
	}
	return l.runner.Workers()
}

// Ranges returns about how many ranges a large step is cut into. Each begins with a cold
// cache, so many workers get fewer each.
func (l *Loop[O, S]) Ranges() int { return max(8*l.Workers(), min(32*l.Workers(), 256)) }

// Scratch returns a worker's scratch space.
func (l *Loop[O, S]) Scratch(worker int) *S {
	if l.scratch[worker] == nil {
		l.scratch[worker] = new(S)
	}
	return l.scratch[worker]
}

// All yields the scratch space of each worker that has any.
func (l *Loop[O, S]) All(yield func(*S) bool) {
	for _, s := range l.scratch {
		if s != nil && !yield(s) {
			return
		}
	}
}

// Each runs a step over [0, n). Up to least items are not worth sharing with other
// goroutines. A range has as many, or down to an eighth if workers would otherwise be idle.
func (l *Loop[O, S]) Each(owner *O, n, least int, step func(o *O, lo, hi int, s *S)) {
	switch {
	case n == 0:
	case n <= least || l.Workers() == 1:
		step(owner, 0, n, l.Scratch(0))
	default:
		if l.Keep(); len(l.scratch) < l.Workers() {
			l.scratch = memory.Sized(l.scratch, l.Workers())
		}
		if l.owner, l.step = owner, step; l.body == nil {
			l.body = func(lo, hi, worker int) { l.step(l.owner, lo, hi, l.Scratch(worker)) }
		}
		// Of many workers, some are bound to get long ranges, so each gets several.
		wanted := max(l.Workers(), 4*l.Workers()-12)
		l.runner.Run(n, max(n/l.Ranges(), min(least, (n-1)/wanted+1), least/8), l.body)
	}
}

// Drain moves one list of every worker to dst, in a tree of n entries.
func Drain[T, O, S any](l *Loop[O, S], dst []T, n int, list func(*S) *[]T) []T {
	total := 0
	for s := range l.All { // with nothing else in this loop, the workers' cache misses overlap
		total += len(*list(s))
	}
	if total == 0 {
		return dst
	}
	for s := range l.All {
		from := list(s)
		dst, *from = append(dst, *from...), memory.Trimmed(*from, n)
	}
	return dst
}
