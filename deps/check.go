package deps

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/jobs"
)

// ErrConflict matches every *ConflictError.
var ErrConflict = errors.New("deps: conflicting access")

// ConflictError reports two jobs that use a resource without an order between them,
// at least one of them to write. Names are empty where they are not known.
type ConflictError struct {
	Resource            string
	Job, Other          string // the job that met the conflict, and the one that was there
	Writes, OtherWrites bool
}

// Error names the resource and both jobs.
func (e *ConflictError) Error() string {
	verb := map[bool]string{false: "reads", true: "writes"}
	return fmt.Sprintf("deps: %s %s %s without waiting for %s, which %s it",
		describe("job", e.Job), verb[e.Writes], describe("resource", e.Resource),
		describe("job", e.Other), verb[e.OtherWrites])
}

// Unwrap returns ErrConflict.
func (e *ConflictError) Unwrap() error { return ErrConflict }

func describe(kind, name string) string {
	if name == "" {
		return "an unnamed " + kind
	}
	return fmt.Sprintf("%s %q", kind, name)
}

// Values of Resource.checking.
const (
	checkDefault = iota
	checkOn
	checkOff
)

// SetChecking turns checking mode on or off for r, for the jobs scheduled and uses
// begun from now on. By default it is on in builds with -race or with the tag
// depscheck, and off otherwise.
func (r *Resource) SetChecking(on bool) {
	if on {
		r.checking.Store(checkOn)
	} else {
		r.checking.Store(checkOff)
	}
}

// Checking reports whether r is in checking mode.
func (r *Resource) Checking() bool {
	mode := r.checking.Load()
	return mode == checkOn || checkByDefault && mode == checkDefault
}

// Use is a stretch of reading or writing that checking mode knows about. It is safe
// for concurrent use.
type Use struct {
	r  *Resource
	id uint64
}

type use struct {
	id       uint64
	job      string
	write    bool
	declared bool
}

// BeginRead asserts that the named job reads r from now until End. In checking mode
// it returns a *ConflictError if another job is writing r; otherwise it costs one
// atomic load.
//
// The name is what tells jobs apart. Uses under one name do not conflict, so the
// ranges of a For can each make the assertion, and a job scheduled by Go or For can
// repeat its own under its Options.Name.
func (r *Resource) BeginRead(job string) (Use, error) {
	if !r.Checking() {
		return Use{}, nil
	}
	return r.begin(use{job: job})
}

// BeginWrite is BeginRead for writing. It conflicts with any other job's use, and
// with the job's own declaration if that is only for reading.
func (r *Resource) BeginWrite(job string) (Use, error) {
	if !r.Checking() {
		return Use{}, nil
	}
	return r.begin(use{job: job, write: true})
}

// End ends the use. It does nothing for the zero Use, or a second time.
func (u Use) End() {
	if u.r != nil {
		u.r.end(u.id)
	}
}

func (r *Resource) begin(u use) (Use, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range r.uses {
		undeclaredWrite := u.write && other.declared && !other.write
		if undeclaredWrite || other.job != u.job && (u.write || other.write) {
			return Use{}, &ConflictError{r.Name, u.job, other.job, u.write, other.write}
		}
	}
	r.lastUse++
	u.id = r.lastUse
	r.uses = append(r.uses, u)
	return Use{r, u.id}, nil
}

func (r *Resource) end(id uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.uses = slices.DeleteFunc(r.uses, func(u use) bool { return u.id == id })
}

// checkOrder finds a forgotten prerequisite from the graph alone, whether or not
// the two jobs happen to overlap. The caller holds mu.
func (r *Resource) checkOrder(h jobs.Handle, write bool) error {
	if !r.Checking() || h == (jobs.Handle{}) {
		return nil
	}
	if !h.Follows(r.writer) {
		return &ConflictError{r.Name, h.Name(), r.writer.Name(), write, true}
	}
	if !write {
		return nil
	}
	if reader, ok := firstMissed(h, r.readers); ok {
		return &ConflictError{r.Name, h.Name(), reader.Name(), true, false}
	}
	return nil
}

// firstMissed returns the first of hs that h does not follow. It halves the list,
// because a walk of the graph for each of many readers takes quadratic time.
func firstMissed(h jobs.Handle, hs []jobs.Handle) (missed jobs.Handle, ok bool) {
	switch {
	case h.Follows(hs...):
		return jobs.Handle{}, false
	case len(hs) == 1:
		return hs[0], true
	}
	if missed, ok = firstMissed(h, hs[:len(hs)/2]); ok {
		return missed, true
	}
	return firstMissed(h, hs[len(hs)/2:])
}

// guard makes a declared job's assertions for it. Guards are recycled, with their
// methods bound once, so that checking mode allocates no more than normal mode.
type guard struct {
	name    string
	claims  []claim
	inner   work
	fn      func() error
	rangeFn func(jobs.Range) error
	recycle func(error)
}

// takeGuard is called with mu held.
func (r *Resource) takeGuard() *guard {
	if last := len(r.guards) - 1; last >= 0 {
		g := r.guards[last]
		r.guards = slices.Delete(r.guards, last, last+1)
		return g
	}
	g := new(guard)
	g.fn = func() error { return g.run(0, jobs.Range{}) }
	g.rangeFn = func(at jobs.Range) error { return g.run(0, at) }
	g.recycle = func(error) {
		clear(g.claims)
		g.name, g.claims, g.inner = "", g.claims[:0], work{}
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.guards) < maxSpare {
			r.guards = append(r.guards, g)
		}
	}
	return g
}

func (g *guard) wrap(w work, name string, claims []claim) work {
	g.name, g.inner = name, w
	for _, c := range claims {
		if c.r.Checking() {
			g.claims = append(g.claims, c)
		}
	}
	w.fn, w.rangeFn = g.fn, g.rangeFn
	return w
}

// run begins the uses from claim i on, and calls the job inside them.
func (g *guard) run(i int, at jobs.Range) error {
	if i == len(g.claims) {
		if g.inner.isLoop {
			return g.inner.rangeFn(at)
		}
		return g.inner.fn()
	}
	c := g.claims[i]
	u, err := c.r.begin(use{job: g.name, write: c.write, declared: true})
	if err != nil {
		return err
	}
	defer u.End()
	return g.run(i+1, at)
}
