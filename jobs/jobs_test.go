package jobs_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vicinity/vicinity/jobs"
)

var errBoom = errors.New("boom")

func nothing() error           { return nil }
func fail() error              { return errBoom }
func noRange(jobs.Range) error { return nil }

func start(t *testing.T, opts ...jobs.Option) *jobs.Scheduler {
	t.Helper()
	s := jobs.New(opts...)
	t.Cleanup(s.Close)
	return s
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, targets ...error) {
	t.Helper()
	for _, target := range targets {
		if !errors.Is(err, target) {
			t.Errorf("got error %v, want %v", err, target)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestZeroHandleIsComplete(t *testing.T) {
	var h jobs.Handle
	equal(t, h.Done(), true)
	equal(t, h.OrderOnly(), h)
	equal(t, h.Name(), "")
	equal(t, jobs.Combine(h, h), h)
	noError(t, errors.Join(h.Wait(), h.WaitContext(t.Context()), h.Err()))
	<-h.Chan()
	called := false
	h.OnDone(func(err error) { called = err == nil })
	equal(t, called, true)
	jobs.Held{}.Release()
}

func TestKeptHandlesOutliveReuseAndClose(t *testing.T) {
	s := jobs.New()
	good, bad := s.Go(nothing), s.GoWith(jobs.Options{Name: "bad"}, fail)
	wantError(t, s.Combine(good, bad).Wait(), errBoom)
	var gate jobs.Promise
	for range 1000 {
		s.Go(fail, gate.Handle())
	}
	check := func() {
		equal(t, good.Done() && bad.Done(), true)
		noError(t, errors.Join(good.Wait(), bad.OrderOnly().Wait()))
		equal(t, bad.Wait(), errBoom)
		equal(t, bad.Name(), "bad")
	}
	check()
	gate.Complete(nil)
	s.Close()
	check()
}

func TestPanicCarriesItsStack(t *testing.T) {
	s := start(t)
	o := jobs.Options{Name: "physics"}
	for _, h := range []jobs.Handle{
		s.GoWith(o, func() error { panic(42) }),
		s.ForWith(o, 99, func(jobs.Range) error { panic(42) }),
	} {
		var p *jobs.PanicError
		if !errors.As(h.Wait(), &p) {
			t.Fatalf("got %v", h.Err())
		}
		equal(t, p.Value, 42)
		equal(t, strings.HasPrefix(p.Error(), `jobs: job "physics" panicked: 42`), true)
		equal(t, strings.Contains(string(p.Stack), "TestPanicCarriesItsStack.func"), true)
	}
}

func TestGoexitFailsTheJob(t *testing.T) {
	exit := func() error { runtime.Goexit(); return nil }
	onEveryExecutor(t, func(t *testing.T, s *jobs.Scheduler) {
		for range 10 { // more often than there are workers to lose
			var gate jobs.Promise
			single := s.Go(exit, gate.Handle())
			loop := s.For(20, func(jobs.Range) error { return exit() }, gate.Handle())
			skipped, ordered := s.Go(nothing, single), s.Go(nothing, loop.OrderOnly())
			go gate.Complete(nil) // which Inline lets the jobs end
			<-s.Combine(skipped, ordered).Chan()
			wantError(t, loop.Err(), jobs.ErrGoexit)
			wantError(t, skipped.Err(), jobs.ErrGoexit, jobs.ErrSkipped)
			noError(t, ordered.Err())
		}
	})
}

func TestHelpingWaiterSurvivesGoexit(t *testing.T) {
	s := start(t, jobs.WithExecutor(newShelf(), 1))
	exit := func() error { runtime.Goexit(); return nil }
	exitRange := func(jobs.Range) error { return exit() }
	wantError(t, s.Go(exit).Wait(), jobs.ErrGoexit)
	wantError(t, s.Go(fail, s.Go(exit).OrderOnly()).Wait(), errBoom)
	wantError(t, s.For(3, exitRange).WaitContext(t.Context()), jobs.ErrGoexit)
	wantError(t, s.Go(func() error { return s.For(3, exitRange).Wait() }).Wait(), jobs.ErrGoexit)
}

func TestErrorOfTheFirstPrerequisiteWins(t *testing.T) {
	s := start(t)
	var slow, fast jobs.Promise
	all, job := s.Combine(slow.Handle(), fast.Handle()), s.Go(nothing, slow.Handle(), fast.Handle())
	fast.Complete(errors.New("early"))
	equal(t, all.Done() || job.Done(), false)
	equal(t, slow.Complete(errBoom), true)
	equal(t, slow.Complete(nil), false)
	equal(t, all.Wait(), errBoom)
	wantError(t, job.Wait(), errBoom, jobs.ErrSkipped)
}

func TestLongSkippedChainKeepsAShortError(t *testing.T) {
	s := start(t)
	var gate jobs.Promise
	last := gate.Handle()
	for range 50_000 {
		last = s.Go(nothing, last)
	}
	gate.Complete(errBoom)
	equal(t, last.Wait().Error(), "jobs: skipped: boom")
}

func TestJobThatWillNotRunStillKeepsItsOrder(t *testing.T) {
	s, closed := start(t), jobs.New()
	closed.Close()
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errBoom)
	failed := s.Go(fail)
	<-failed.Chan()
	var gate jobs.Promise
	after := gate.Handle().OrderOnly()
	cases := map[jobs.Handle][]error{
		s.Go(nothing, failed, after):                          {jobs.ErrSkipped, errBoom},
		s.GoWith(jobs.Options{Context: ctx}, nothing, after):  {jobs.ErrSkipped, context.Canceled, errBoom},
		s.Go(nil, after):                                      {jobs.ErrInvalid},
		s.For(1, nil, after):                                  {jobs.ErrInvalid},
		s.For(-1, noRange, after):                             {jobs.ErrInvalid},
		s.ForWith(jobs.Options{Grain: -1}, 1, noRange, after): {jobs.ErrInvalid},
		s.For(0, noRange, after):                              {nil},
		closed.Go(nothing, after):                             {jobs.ErrClosed},
		closed.For(5, noRange, after):                         {jobs.ErrClosed},
		closed.Combine(failed, after):                         {errBoom},
	}
	noError(t, s.Go(nothing).Wait())
	for h := range cases {
		equal(t, h.Done(), false)
	}
	gate.Complete(nil)
	for h, want := range cases {
		wantError(t, h.Wait(), want...)
	}
}

func TestWaiterRunsOnlyWhatItWaitsFor(t *testing.T) {
	s := start(t, jobs.WithExecutor(newShelf(), 1))
	var ran []string
	job := func(name string, after ...jobs.Handle) jobs.Handle {
		return s.Go(func() error { ran = append(ran, name); return nil }, after...)
	}
	job("unrelated")
	a := job("a")
	job("sibling", a)
	b := job("b", a)
	job("later", b)
	noError(t, b.Wait())
	equal(t, fmt.Sprint(ran), "[a b]")
}

// Whichever branch the waiter looks at first, it is the other that can go on.
func TestWaiterHearsFromEveryBranch(t *testing.T) {
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		s := start(t, jobs.WithExecutor(newShelf(), 1))
		var first, second jobs.Promise
		branches := []jobs.Handle{
			s.Go(func() error { second.Complete(nil); return nil }, first.Handle()),
			s.Go(nothing, second.Handle()),
		}
		time.AfterFunc(2*time.Millisecond, func() { first.Complete(nil) })
		noError(t, s.Combine(branches[order[0]], branches[order[1]]).Wait())
	}
}

func TestWaiterWalksDiamondsOnce(t *testing.T) {
	s := start(t, jobs.WithExecutor(newShelf(), 1))
	var gate jobs.Promise
	a, b := gate.Handle(), gate.Handle()
	for range 100 { // 2^100 paths
		a, b = s.Go(nothing, a, b), s.Go(nothing, a, b)
	}
	equal(t, a.Follows(gate.Handle()), true)
	time.AfterFunc(2*time.Millisecond, func() { gate.Complete(nil) })
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() { wantError(t, a.Wait(), nil) })
	}
	wg.Wait()
}

func TestWaitContextLeavesTheJobRunning(t *testing.T) {
	s := start(t, jobs.WithExecutor(newShelf(), 1))
	for _, schedule := range []func(func() error) jobs.Handle{
		func(fn func() error) jobs.Handle { return s.Go(fn) },
		func(fn func() error) jobs.Handle { return s.For(1, func(jobs.Range) error { return fn() }) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		release := make(chan struct{})
		h := schedule(func() error { cancel(); <-release; return errBoom })
		wantError(t, h.WaitContext(ctx), context.Canceled)
		equal(t, h.Done(), false)
		close(release)
		wantError(t, h.Wait(), errBoom)
		wantError(t, h.WaitContext(ctx), errBoom)
	}
}

func TestJobsOfSeveralSchedulers(t *testing.T) {
	all := []*jobs.Scheduler{start(t), start(t, jobs.WithExecutor(jobs.Inline(), 1)), start(t, jobs.WithExecutor(newShelf(), 1))}
	var last jobs.Handle
	n := 0
	for i := range 300 {
		last = all[i%3].Go(func() error { n++; return nil }, last)
	}
	noError(t, last.Wait())
	equal(t, n, 300)
}

func TestHeldJobWaitsForRelease(t *testing.T) {
	s := start(t, jobs.WithExecutor(jobs.Inline(), 1))
	var gate jobs.Promise
	free, gated := s.Hold(jobs.Options{}, nothing), s.HoldFor(jobs.Options{}, 4, noRange, gate.Handle())
	equal(t, free.Handle().Done(), false)
	for range 2 {
		free.Release()
		gated.Release()
	}
	equal(t, free.Handle().Done(), true)
	equal(t, gated.Handle().Done(), false)
	gate.Complete(nil)
	equal(t, gated.Handle().Done(), true)
}

func TestFollows(t *testing.T) {
	s := start(t)
	a, b := s.Hold(jobs.Options{}, nothing), s.Hold(jobs.Options{}, nothing)
	c := s.Go(nothing, s.Go(nothing, a.Handle().OrderOnly()))
	equal(t, c.Follows(a.Handle()), true)
	equal(t, c.Follows(b.Handle()), false)
	equal(t, a.Handle().Follows(c), false)
	equal(t, c.Follows(c, a.Handle(), jobs.Handle{}), true)
	equal(t, c.Follows(a.Handle(), b.Handle()), false)
	equal(t, new(jobs.Promise).Handle().Follows(c), true)
	a.Release()
	b.Release()
	noError(t, b.Handle().Wait())
	equal(t, c.Follows(b.Handle()), true)
}

func TestPanickingCallbackCostsOthersNothing(t *testing.T) {
	s := start(t)
	var p jobs.Promise
	var got []error
	p.Handle().OnDone(func(error) { panic("callback") })
	p.Handle().OnDone(func(err error) { got = append(got, err) })
	p.Handle().OrderOnly().OnDone(func(err error) { got = append(got, err) })
	next := s.Go(nothing, p.Handle().OrderOnly())
	func() {
		defer func() { equal(t, recover(), "callback") }()
		p.Complete(errBoom)
	}()
	<-next.Chan()
	equal(t, fmt.Sprint(got), "[boom <nil>]")
}

func TestCloseRacesWithScheduling(t *testing.T) {
	for range 50 {
		s := jobs.New()
		var ran, accepted atomic.Int32
		var wg sync.WaitGroup
		for range 2 {
			wg.Go(s.Close)
			wg.Go(func() {
				for range 20 {
					err := s.For(1, func(jobs.Range) error { ran.Add(1); return nil }, s.Go(nothing)).Wait()
					if err == nil {
						accepted.Add(1)
					} else {
						wantError(t, err, jobs.ErrClosed)
					}
				}
			})
		}
		wg.Wait()
		equal(t, ran.Load(), accepted.Load())
	}
}

// synctest.Wait returns only once every goroutine is blocked, so a worker that kept
// polling would hang it. Its clock stands still meanwhile, which users' tests meet too.
func TestIdleWorkersAreParked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := start(t, jobs.WithWorkers(4))
		var ran atomic.Int32
		sleep := func() error { time.Sleep(time.Hour); ran.Add(1); return nil }
		for range 8 {
			s.Go(sleep)
		}
		noError(t, s.For(100, noRange, s.Go(sleep)).Wait())
		time.Sleep(24 * time.Hour)
		synctest.Wait()
		equal(t, ran.Load(), 9)
	})
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	hs := make([]jobs.Handle, 100)
	for _, e := range []jobs.Executor{nil, jobs.Inline()} {
		s := start(t, jobs.WithExecutor(e, 0))
		o := jobs.Options{Name: "named", Context: t.Context()}
		nested := func() error { return errors.Join(s.For(1000, noRange).Wait(), s.For(1, noRange).Wait()) }
		round := func() {
			first := s.GoWith(o, nested)
			for i := range hs {
				hs[i] = s.Go(nothing, first)
			}
			noError(t, s.ForWith(o, 1000, noRange, s.Combine(hs...), first.OrderOnly()).Wait())
		}
		for range 20 {
			round()
		}
		equal(t, testing.AllocsPerRun(100, round), 0)
	}
}
