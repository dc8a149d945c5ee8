// Package jobgraph runs seeded random graphs of jobs on a scheduler, and checks
// their order and results against what the graph alone implies.
package jobgraph

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/vicinity/vicinity/jobs"
)

// schedulers is how many goroutines build one graph.
const schedulers = 3

var errPlanned = errors.New("planned failure")

type kind int

const (
	single kind = iota
	loop
	combination
	promise
)

type outcome int

const (
	succeeds outcome = iota
	fails
	panics
	cancelled   // by one of its prerequisites, so for certain
	maybeCancel // by a goroutine that races with it
)

type edge struct {
	from      *vertex
	orderOnly bool
}

// vertex refers only to earlier vertices, so the graph has no cycle.
type vertex struct {
	id      int
	kind    kind
	outcome outcome
	after   []edge
	awaits  *vertex // waited for from inside the job
	spawns  bool    // schedules and waits for jobs of its own
	yields  bool
	items   int

	scheduled chan struct{} // closed once handle is set
	handle    jobs.Handle
	runs      []int // per item; not atomic, so that the race detector checks the ordering
	callbacks atomic.Int32
}

type graph struct {
	s        *jobs.Scheduler
	vertices []*vertex
	outside  sync.WaitGroup // goroutines and callbacks

	mu     sync.Mutex
	faults []error
}

// Check runs the graph of that seed and size on s, and returns what went wrong.
func Check(s *jobs.Scheduler, seed uint64, size int) error {
	g := &graph{s: s, vertices: plan(rand.New(rand.NewPCG(seed, 0)), size)}
	var builders sync.WaitGroup
	for first := range schedulers {
		builders.Go(func() {
			for i := first; i < size; i += schedulers {
				g.schedule(g.vertices[i])
			}
			for i := size - 1 - first; i >= 0; i -= schedulers {
				g.wait(g.vertices[i], int(seed%4)+first*int(seed%2))
			}
		})
	}
	builders.Wait()
	g.outside.Wait()
	for _, v := range g.vertices {
		g.verify(v)
	}
	return errors.Join(g.faults...)
}

func plan(rng *rand.Rand, size int) []*vertex {
	vertices := make([]*vertex, size)
	reach := []int{2, 10, size}[rng.IntN(3)] // from chains to wide graphs
	for i := range vertices {
		v := &vertex{id: i, items: 1, scheduled: make(chan struct{})}
		vertices[i] = v
		v.kind = []kind{single, single, single, single, loop, loop, combination, promise}[rng.IntN(8)]
		v.spawns, v.yields = rng.IntN(8) == 0, rng.IntN(3) == 0
		if rng.IntN(8) == 0 {
			v.outcome = fails + outcome(rng.IntN(4))
		}
		if v.kind == loop {
			v.items += rng.IntN(20)
		}
		v.runs = make([]int, v.items)
		if i == 0 || v.kind == promise {
			continue
		}
		earlier := func() *vertex { return vertices[i-1-rng.IntN(min(i, reach))] }
		for range []int{0, 1, 1, 1, 2, 3, 9}[rng.IntN(7)] {
			e := edge{from: earlier()}
			// Mostly order-only after a failure, or little would be left to run.
			e.orderOnly = rng.IntN(3) == 0 || e.from.outcome != succeeds && rng.IntN(2) == 0
			v.after = append(v.after, e)
		}
		if rng.IntN(5) == 0 {
			v.awaits = earlier()
		}
	}
	return vertices
}

func (g *graph) fault(v *vertex, format string, args ...any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.faults = append(g.faults, fmt.Errorf("job %d: "+format, append([]any{v.id}, args...)...))
}

func (g *graph) schedule(v *vertex) {
	var after []jobs.Handle
	for _, e := range v.after {
		<-e.from.scheduled
		h := e.from.handle
		if e.orderOnly {
			h = h.OrderOnly()
		}
		after = append(after, h)
	}
	if v.awaits != nil {
		<-v.awaits.scheduled
	}
	switch v.kind {
	case promise:
		p := new(jobs.Promise)
		v.handle = p.Handle()
		g.outside.Go(func() {
			for range v.id % 20 {
				runtime.Gosched()
			}
			if v.runs[0]++; v.outcome == succeeds {
				p.Complete(nil)
			} else {
				p.Complete(errPlanned)
			}
		})
	case combination:
		v.handle = g.s.Combine(after...)
	case single, loop:
		v.handle = g.scheduleJob(v, after)
	}
	close(v.scheduled)
	if v.id%3 == 0 { // not all: a callback changes how a job's successors start
		g.outside.Add(1)
		v.handle.OnDone(func(error) {
			g.checkOrder(v, "completed")
			v.callbacks.Add(1)
			g.outside.Done()
		})
	}
}

func (g *graph) scheduleJob(v *vertex, after []jobs.Handle) jobs.Handle {
	o := jobs.Options{Grain: v.id % 4}
	if v.outcome >= cancelled {
		ctx, cancel := context.WithCancel(context.Background())
		o.Context = ctx
		if v.outcome == cancelled {
			after = append(after, g.s.Go(func() error { cancel(); return nil }))
		} else {
			g.outside.Go(cancel)
		}
	}
	if v.kind == loop {
		return g.s.ForWith(o, v.items, func(r jobs.Range) error { return g.body(v, r.Lo, r.Hi) }, after...)
	}
	return g.s.GoWith(o, func() error { return g.body(v, 0, 1) }, after...)
}

func (g *graph) body(v *vertex, lo, hi int) error {
	g.checkOrder(v, "started")
	if v.yields {
		runtime.Gosched()
	}
	if v.awaits != nil {
		g.wait(v.awaits, v.id%3) // the ways that help, as a job must
	}
	if v.spawns {
		n := 0
		add := func() error { n++; return nil }
		if err := g.s.Go(add, g.s.Go(add)).Wait(); err != nil || n != 2 {
			g.fault(v, "%d of its 2 children ran, error %v", n, err)
		}
	}
	for i := lo; i < hi; i++ {
		v.runs[i]++
	}
	if hi == v.items && v.outcome == panics {
		panic(errPlanned)
	}
	if hi == v.items && v.outcome == fails {
		return errPlanned
	}
	return nil
}

func (g *graph) wait(v *vertex, how int) {
	<-v.scheduled
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var err error
	switch how % 4 {
	case 0:
		err = v.handle.Wait()
	case 1:
		err = v.handle.WaitContext(ctx)
	case 2: // a wait that is given up must strand nothing
		go cancel()
		_ = v.handle.WaitContext(ctx)
		err = v.handle.Wait()
	default:
		<-v.handle.Chan()
		err = v.handle.Err()
	}
	if !v.handle.Done() || !errors.Is(err, v.handle.Err()) {
		g.fault(v, "a wait returned %v; done %v, error %v", err, v.handle.Done(), v.handle.Err())
	}
}

func (g *graph) checkOrder(v *vertex, event string) {
	for _, e := range v.after {
		from := e.from
		if !from.handle.Done() {
			g.fault(v, "%s before its prerequisite %d was done", event, from.id)
		} else if from.kind != combination && from.handle.Err() == nil && !from.ran(1) {
			g.fault(v, "%s without seeing the work of its prerequisite %d", event, from.id)
		}
	}
}

func (v *vertex) ran(times int) bool {
	for _, n := range v.runs {
		if n != times {
			return false
		}
	}
	return true
}

// verify compares v's result with what follows from those of its prerequisites.
func (g *graph) verify(v *vertex) {
	var inherited error
	for _, e := range v.after {
		if inherited == nil && !e.orderOnly {
			inherited = e.from.handle.Err()
		}
	}
	err := v.handle.Err()
	var panicked *jobs.PanicError
	var ok bool
	switch {
	case v.kind == combination:
		ok = errors.Is(err, inherited)
	case inherited != nil:
		ok = v.ran(0) && errors.Is(err, jobs.ErrSkipped) && errors.Is(err, inherited)
	case v.outcome == succeeds:
		ok = v.ran(1) && err == nil
	case v.outcome == fails || v.kind == promise:
		ok = v.ran(1) && errors.Is(err, errPlanned) && !errors.Is(err, jobs.ErrSkipped)
	case v.outcome == panics:
		ok = v.ran(1) && errors.As(err, &panicked) && errors.Is(err, errPlanned)
	case v.outcome == cancelled:
		ok = v.ran(0) && errors.Is(err, context.Canceled)
	default:
		ok = v.ran(1) && err == nil || !v.ran(1) && errors.Is(err, context.Canceled)
	}
	if !ok {
		g.fault(v, "kind %d, outcome %d, failed prerequisite %v: runs %v, error %v", v.kind, v.outcome, inherited, v.runs, err)
	}
	if n := v.callbacks.Load(); v.id%3 == 0 && n != 1 {
		g.fault(v, "its callback ran %d times", n)
	}
}
