package deps

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/vicinity/vicinity/jobs"
)

// Access declares what a job touches. A resource may appear more than once, and in
// both lists, which counts as writing. The slices are not kept, so one Access can
// serve every tick; scheduling then allocates nothing, for up to 32 resources.
type Access struct {
	Reads, Writes []*Resource
	jobs.Options
}

// Go schedules fn as s.GoWith does, ordered after the earlier jobs that conflict
// with a, and registers it with all of a's resources in one atomic step. A nil
// resource fails the job with an error that matches jobs.ErrInvalid.
//
// A job must not wait for a later one that conflicts with it, such as one that it
// schedules itself: that is a cycle.
func Go(s *jobs.Scheduler, a Access, fn func() error, after ...jobs.Handle) jobs.Handle {
	return declare(s, &a, work{fn: fn}, after)
}

// For is Go for a parallel loop, as in s.ForWith. The whole loop is one reader or
// writer, so keeping its ranges from each other is up to fn.
func For(s *jobs.Scheduler, a Access, n int, fn func(jobs.Range) error, after ...jobs.Handle) jobs.Handle {
	return declare(s, &a, work{isLoop: true, count: n, rangeFn: fn}, after)
}

type work struct {
	fn      func() error
	rangeFn func(jobs.Range) error
	count   int
	isLoop  bool
}

func (w work) hold(s *jobs.Scheduler, o jobs.Options, after []jobs.Handle) jobs.Held {
	if w.isLoop {
		return s.HoldFor(o, w.count, w.rangeFn, after...)
	}
	return s.Hold(o, w.fn, after...)
}

type claim struct {
	r     *Resource
	write bool
}

// address gives resources the one order in which they are locked. It needs unsafe
// because pointers have no order otherwise, and a zero Resource has no ID. A
// Resource that reaches this package lives on the heap, where nothing moves.
func (c claim) address() uintptr { return uintptr(unsafe.Pointer(c.r)) }

// appendClaims lists a's resources in locking order, each once.
func appendClaims(claims []claim, a *Access) []claim {
	for _, r := range a.Writes {
		claims = append(claims, claim{r, true})
	}
	for _, r := range a.Reads {
		claims = append(claims, claim{r, false})
	}
	// Being stable, the sort keeps a write ahead of a read of the same resource.
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.address(), b.address()) })
	return slices.CompactFunc(claims, func(a, b claim) bool { return a.r == b.r })
}

func declare(s *jobs.Scheduler, a *Access, w work, after []jobs.Handle) jobs.Handle {
	var buf [32]claim
	var job jobs.Held
	switch claims := appendClaims(buf[:0], a); {
	case len(claims) == 0:
		job = w.hold(s, a.Options, after)
	case claims[0].r == nil:
		job = s.Hold(a.Options, func() error {
			return fmt.Errorf("%w: nil resource in deps.Access", jobs.ErrInvalid)
		}, after...)
	default:
		job = register(s, a.Options, w, claims, after)
	}
	// Only now, with every lock released, may an executor run the job in place.
	job.Release()
	return job.Handle()
}

// register holds all the resources' locks at once. Any two jobs are therefore in
// the same order on every resource they share, which rules out cycles.
func register(s *jobs.Scheduler, o jobs.Options, w work, claims []claim, after []jobs.Handle) jobs.Held {
	checked := false
	for _, c := range claims {
		c.r.mu.Lock()
		checked = checked || c.r.Checking()
	}
	defer func() {
		for _, c := range claims {
			c.r.mu.Unlock()
		}
	}()

	first := claims[0].r
	var g *guard
	if checked && (w.fn != nil || w.rangeFn != nil) {
		g = first.takeGuard()
		w = g.wrap(w, o.Name, claims)
	}
	first.scratch = append(first.scratch, after...)
	for _, c := range claims {
		first.scratch = c.r.appendPrior(first.scratch, c.write)
	}
	job := w.hold(s, o, first.scratch)
	first.scratch = emptied(first.scratch)

	h := job.Handle()
	if g != nil {
		h.OnDone(g.recycle)
	}
	for _, c := range claims {
		if c.write {
			// Even if it is skipped, h completes after the jobs it replaces here.
			c.r.setWriter(h, h)
		} else {
			c.r.addReader(h)
		}
	}
	return job
}
