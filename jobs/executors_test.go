package jobs_test

import (
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/internal/testkit/jobgraph"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/jobs/jobstest"
)

var graphs = flag.Uint64("graphs", 8, "random graphs for each executor and GOMAXPROCS")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type newExecutor = func(*testing.T) (jobs.Executor, int)

func fixed(e jobs.Executor, workers int) newExecutor {
	return func(*testing.T) (jobs.Executor, int) { return e, workers }
}

var executors = []struct {
	name string
	make newExecutor
}{
	{"pool", fixed(nil, 0)},
	{"pool of 1", fixed(nil, 1)},
	{"pool of 5", fixed(nil, 5)},
	{"goroutines", fixed(jobs.Goroutines(), 4)},
	{"inline", fixed(jobs.Inline(), 1)},
	{"own inline", fixed(jobs.ExecutorFunc(func(t jobs.Task) bool { t.Run(); return true }), 4)},
	{"saturated", fixed(jobs.ExecutorFunc(func(jobs.Task) bool { return false }), 4)},
	{"errgroup with limit", limitedGroup},
	{"reversed", reversed},
	{"one worker", oneWorker},
}

func limitedGroup(t *testing.T) (jobs.Executor, int) {
	g := new(errgroup.Group)
	g.SetLimit(2)
	t.Cleanup(func() { noError(t, g.Wait()) })
	return jobs.Group(g), 2
}

// oneWorker blocks in Execute whenever its worker is busy.
func oneWorker(t *testing.T) (jobs.Executor, int) {
	tasks := make(chan jobs.Task)
	var wg sync.WaitGroup
	var work func()
	work = func() {
		exited := true
		defer func() {
			if exited {
				wg.Go(work)
			}
		}()
		for task := range tasks {
			task.Run()
		}
		exited = false
	}
	wg.Go(work)
	t.Cleanup(func() { close(tasks); wg.Wait() })
	return jobs.ExecutorFunc(func(task jobs.Task) bool { tasks <- task; return true }), 1
}

// reversed runs one task at a time, always the newest.
func reversed(t *testing.T) (jobs.Executor, int) {
	var (
		mu, turn sync.Mutex
		stack    []jobs.Task
		wg       sync.WaitGroup
	)
	t.Cleanup(wg.Wait)
	return jobs.ExecutorFunc(func(task jobs.Task) bool {
		mu.Lock()
		defer mu.Unlock()
		stack = append(stack, task)
		wg.Go(func() {
			turn.Lock()
			defer turn.Unlock()
			mu.Lock()
			newest := stack[len(stack)-1]
			stack = stack[:len(stack)-1]
			mu.Unlock()
			newest.Run()
		})
		return true
	}), 3
}

func onEveryExecutor(t *testing.T, test func(*testing.T, *jobs.Scheduler)) {
	t.Helper()
	for _, e := range executors {
		t.Run(e.name, func(t *testing.T) { test(t, start(t, jobs.WithExecutor(e.make(t)))) })
	}
}

func setProcs(t *testing.T, procs int) {
	t.Helper()
	before := runtime.GOMAXPROCS(procs)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestConformance(t *testing.T) {
	for _, procs := range []int{1, 2, 16, 64} {
		t.Run(fmt.Sprint("GOMAXPROCS=", procs), func(t *testing.T) {
			setProcs(t, procs)
			for _, e := range executors {
				t.Run(e.name, func(t *testing.T) { jobstest.Run(t, e.make) })
			}
		})
	}
}

func TestRandomGraphs(t *testing.T) {
	for _, procs := range []int{1, 2, 16} {
		t.Run(fmt.Sprint("GOMAXPROCS=", procs), func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			setProcs(t, procs)
			onEveryExecutor(t, func(t *testing.T, s *jobs.Scheduler) {
				for i := range *graphs {
					seed := uint64(procs)<<32 + i
					if err := jobgraph.Check(s, seed, 120); err != nil {
						t.Fatalf("seed %d: %v", seed, err)
					}
				}
			})
		})
	}
}

// shelf accepts tasks and runs none.
type shelf struct{ tasks chan jobs.Task }

func newShelf() shelf { return shelf{make(chan jobs.Task, 1000)} }

func (s shelf) Execute(t jobs.Task) bool { s.tasks <- t; return true }

func TestCloseRunsWhatTheExecutorHasNot(t *testing.T) {
	e := newShelf()
	s := jobs.New(jobs.WithExecutor(e, 2))
	var runs atomic.Int32
	count := func() error { runs.Add(1); return nil }
	s.Go(count, s.GoWith(jobs.Options{Name: "first"}, count))
	task := <-e.tasks
	equal(t, task.Name(), "first")
	s.Close()
	equal(t, runs.Load(), 2)
	task.Run()
	jobs.Task{}.Run()
	equal(t, runs.Load(), 2)
}

func TestNoGoroutinesAreKeptWithAnExecutor(t *testing.T) {
	before := goleak.IgnoreCurrent()
	s := start(t, jobs.WithExecutor(jobs.ExecutorFunc(func(jobs.Task) bool { return false }), 4))
	<-s.For(100, noRange, s.Go(nothing)).Chan()
	goleak.VerifyNone(t, before)
}

func TestInlineRunsInTheCall(t *testing.T) {
	s := start(t, jobs.WithExecutor(jobs.Inline(), 0))
	equal(t, s.Go(nothing).Done(), true)
	equal(t, s.For(100, noRange).Done(), true)
	var gate jobs.Promise
	last := gate.Handle()
	for range 50_000 {
		last = s.Go(nothing, last)
	}
	both := s.Combine(last, s.For(9, noRange, gate.Handle()))
	gate.Complete(nil)
	equal(t, both.Done(), true)
}

// The helper finishes first, which frees unrelated. Run there, unrelated would wait
// for the job below it on the same stack.
func TestUnrelatedSuccessorMayWaitForTheWaiter(t *testing.T) {
	onEveryExecutor(t, func(t *testing.T, s *jobs.Scheduler) {
		var gate jobs.Promise
		first := s.Go(nothing, gate.Handle())
		second := s.Go(nothing, gate.Handle())
		outer := s.Hold(jobs.Options{}, second.Wait)
		unrelated := s.Go(outer.Handle().Wait, second, first)
		go outer.Release()
		runtime.Gosched()
		gate.Complete(nil)
		<-unrelated.Chan()
		noError(t, unrelated.Err())
	})
}
