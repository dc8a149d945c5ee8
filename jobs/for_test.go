package jobs_test

import (
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/jobs"
)

func TestRangesTileTheCount(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.OneOf(rapid.IntRange(0, 500), rapid.IntRange(math.MaxInt-9, math.MaxInt)).Draw(t, "n")
		grain := rapid.OneOf(rapid.Just(0), rapid.IntRange(n/500+1, math.MaxInt)).Draw(t, "grain")
		s := jobs.New(jobs.WithWorkers(rapid.IntRange(-1, 6).Draw(t, "workers")))
		defer s.Close()
		seen := make([][]jobs.Range, s.Workers())
		err := s.ForWith(jobs.Options{Grain: grain}, n, func(r jobs.Range) error {
			seen[r.Worker] = append(seen[r.Worker], r)
			return nil
		}).Wait()
		ranges := slices.Concat(seen...)
		slices.SortFunc(ranges, func(a, b jobs.Range) int { return a.Lo - b.Lo })
		end := 0
		for _, r := range ranges {
			if r.Lo != end || r.Hi <= r.Lo || grain > 0 && r.Hi-r.Lo != min(grain, n-r.Lo) {
				t.Fatalf("range %v follows %d", r, end)
			}
			end = r.Hi
		}
		if err != nil || end != n {
			t.Fatalf("covered %d, error %v", end, err)
		}
	})
}

// meet runs a For whose ranges can only end if n of them run at once.
func meet(s *jobs.Scheduler, n int) jobs.Handle {
	var all sync.WaitGroup
	all.Add(n)
	return s.ForWith(jobs.Options{Grain: 1}, n, func(jobs.Range) error {
		all.Done()
		all.Wait()
		return nil
	})
}

// peak returns the most ranges that were seen to run at once.
func peak(t *testing.T, s *jobs.Scheduler) int {
	t.Helper()
	var mu sync.Mutex
	now, most := 0, 0
	add := func(d int) {
		mu.Lock()
		defer mu.Unlock()
		now += d
		most = max(most, now)
	}
	noError(t, s.ForWith(jobs.Options{Grain: 1}, 200, func(jobs.Range) error {
		add(1)
		runtime.Gosched()
		add(-1)
		return nil
	}).Wait())
	return most
}

func TestForUsesAllWorkersAndNoMore(t *testing.T) {
	for _, workers := range []int{1, 2, 7} {
		for _, e := range []jobs.Executor{nil, jobs.Goroutines()} {
			s := start(t, jobs.WithExecutor(e, workers))
			equal(t, s.Workers(), workers)
			<-meet(s, workers).Chan()
			noError(t, meet(s, workers).Wait())
			noError(t, s.Go(func() error { return meet(s, workers).Wait() }).Wait())
			if got := peak(t, s); got > workers {
				t.Errorf("%d ranges at once with %d workers", got, workers)
			}
		}
	}
}

func TestDefaultFollowsGOMAXPROCS(t *testing.T) {
	setProcs(t, 1)
	s := start(t)
	equal(t, s.Workers(), runtime.NumCPU())
	equal(t, peak(t, s), 1)
	runtime.GOMAXPROCS(runtime.NumCPU())
	<-meet(s, s.Workers()).Chan()
	runtime.GOMAXPROCS(1)
	equal(t, peak(t, s), 1)
	equal(t, s.Workers(), runtime.NumCPU())
}

func TestSlowRangeHoldsUpNoOthers(t *testing.T) {
	s := start(t, jobs.WithWorkers(2))
	var others sync.WaitGroup
	others.Add(99)
	noError(t, s.ForWith(jobs.Options{Grain: 1}, 100, func(r jobs.Range) error {
		if r.Lo == 0 {
			others.Wait()
		} else {
			others.Done()
		}
		return nil
	}).Wait())
}

func TestSingleRangeRunsWithoutAWaiter(t *testing.T) {
	s := start(t, jobs.WithWorkers(3))
	for range 3 {
		var all sync.WaitGroup
		all.Add(3)
		for range 3 {
			s.For(1, func(jobs.Range) error { all.Done(); all.Wait(); return nil })
		}
		all.Wait()
	}
}

func TestLowestFailingRangeGivesTheError(t *testing.T) {
	s := start(t, jobs.WithWorkers(4))
	for range 50 {
		err := s.ForWith(jobs.Options{Grain: 1}, math.MaxInt, func(r jobs.Range) error {
			if r.Lo < 10 {
				return nil
			}
			runtime.Gosched()
			return fmt.Errorf("range %d", r.Lo)
		}).Wait()
		equal(t, fmt.Sprint(err), "range 10")
	}
}

func TestCancellingSkipsTheRemainingRanges(t *testing.T) {
	s := start(t, jobs.WithWorkers(1))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var ran atomic.Int32
	err := s.ForWith(jobs.Options{Context: ctx, Grain: 1}, 100, func(jobs.Range) error {
		if ran.Add(1) == 5 {
			cancel()
		}
		return nil
	}).Wait()
	wantError(t, err, context.Canceled, jobs.ErrSkipped)
	equal(t, ran.Load(), 5)
}
