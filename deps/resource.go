package deps

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vicinity/vicinity/jobs"
)

// maxSpare bounds the capacity that an empty list keeps after a burst.
const maxSpare = 1 << 14

// Resource tracks the jobs that read and write one piece of data. The zero Resource
// is ready to use. It is safe for concurrent use, also with jobs of several
// schedulers, and must not be copied.
//
// Its methods are the explicit form: ask what to wait for, schedule, register.
// Those are three steps, so goroutines that take them at the same time for one
// resource need a lock of their own. Go and For take them as one.
type Resource struct {
	// Name labels the resource in errors. Set it before the first use.
	Name string

	checking atomic.Int32

	mu      sync.Mutex
	gate    jobs.Handle   // done when every writer so far is
	writer  jobs.Handle   // the last of them
	readers []jobs.Handle // since that writer
	scratch []jobs.Handle // for building a list of prerequisites
	uses    []use         // in checking mode, who is at work now
	lastUse uint64
	guards  []*guard // spare
}

// ReadAfter returns the order-only handle that a job must wait for to read r.
func (r *Resource) ReadAfter() jobs.Handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.gate
}

// WriteAfter returns the order-only handle that a job must wait for to write r. It
// is done when all the jobs registered so far are.
func (r *Resource) WriteAfter() jobs.Handle {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.combined(jobs.Handle{})
}

// AddReader registers h as a reader, for the next writer to wait for.
//
// The error is always nil unless r is being checked. Then it is a *ConflictError if
// h does not wait for an unfinished writer. h is registered all the same.
func (r *Resource) AddReader(h jobs.Handle) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.checkOrder(h, false)
	r.addReader(h)
	return err
}

// AddWriter registers h as the last writer, for every later job to wait for.
//
// The error is always nil unless r is being checked. Then it is a *ConflictError if
// h does not wait for an unfinished reader or writer. h is registered all the same,
// and later jobs wait for both.
func (r *Resource) AddWriter(h jobs.Handle) error {
	if h == (jobs.Handle{}) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.checkOrder(h, true)
	// Nothing proves that h follows the earlier jobs, so they stay in the gate.
	r.setWriter(h, r.combined(h))
	return err
}

// combined returns a handle for h and all registered jobs.
func (r *Resource) combined(h jobs.Handle) jobs.Handle {
	r.dropFinished()
	// h comes first, where the check of each later reader finds it at once.
	r.scratch = r.appendPrior(append(r.scratch, h.OrderOnly()), true)
	all := jobs.Combine(r.scratch...)
	r.scratch = emptied(r.scratch)
	return all.OrderOnly()
}

// appendPrior appends what a reader or a writer must wait for.
func (r *Resource) appendPrior(hs []jobs.Handle, write bool) []jobs.Handle {
	hs = append(hs, r.gate)
	if write {
		hs = append(hs, r.readers...)
	}
	return hs
}

func (r *Resource) setWriter(h, gate jobs.Handle) {
	r.writer, r.gate, r.readers = h, gate.OrderOnly(), emptied(r.readers)
}

func (r *Resource) addReader(h jobs.Handle) {
	// A full list is swept, which costs a constant per reader as it then has room
	// for as many again. Otherwise only the finished readers at its end are dropped.
	last := len(r.readers)
	for last > 0 && r.readers[last-1].Done() {
		last--
	}
	if r.readers = slices.Delete(r.readers, last, len(r.readers)); last == 0 {
		r.readers = emptied(r.readers)
	} else if last == cap(r.readers) {
		r.dropFinished()
		r.readers = slices.Grow(r.readers, len(r.readers))
	}
	if !h.Done() {
		r.readers = append(r.readers, h.OrderOnly())
	}
}

func (r *Resource) dropFinished() {
	r.readers = slices.DeleteFunc(r.readers, jobs.Handle.Done)
}

func emptied(hs []jobs.Handle) []jobs.Handle {
	if cap(hs) > maxSpare {
		return nil
	}
	clear(hs)
	return hs[:0]
}
