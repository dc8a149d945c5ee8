package jobs_test

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/jobs"
)

func TestRefusedJobsReturnToAPoolThatHasRoomAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hasRoom atomic.Bool
		s := start(t, jobs.WithExecutor(jobs.ExecutorFunc(func(task jobs.Task) bool {
			return hasRoom.Load() && jobs.Goroutines().Execute(task)
		}), 4))
		var gate jobs.Promise
		defer gate.Complete(nil)
		s.Go(gate.Handle().Wait)
		behind := s.Combine(s.Go(nothing), s.For(100, noRange))
		time.Sleep(time.Minute)
		equal(t, behind.Done(), false) // only one job at a time runs outside the pool
		hasRoom.Store(true)
		time.Sleep(time.Second)
		equal(t, behind.Done(), true)
	})
}

// Whoever completes the gate may still be offering jobs that Close has run by then.
func TestGroupGetsNoTaskAfterClose(t *testing.T) {
	setProcs(t, 4)
	for range 300 {
		var g errgroup.Group
		s := jobs.New(jobs.WithExecutor(jobs.Group(&g), 2))
		var gate jobs.Promise
		s.Go(nothing, gate.Handle())
		var outside sync.WaitGroup
		outside.Go(func() { gate.Complete(nil) })
		s.Close()
		noError(t, g.Wait())
		g.SetLimit(1) // a data race, or a panic, if the group is still in use
		outside.Wait()
	}
}

func TestCloseSurvivesGoexit(t *testing.T) {
	s := jobs.New(jobs.WithExecutor(newShelf(), 1))
	loop := s.For(3, func(jobs.Range) error { runtime.Goexit(); return nil })
	returned := false
	var closer sync.WaitGroup
	closer.Go(func() { s.Close(); returned = true })
	closer.Wait()
	equal(t, returned, true)
	wantError(t, loop.Err(), jobs.ErrGoexit)
}

func TestCombineKeepsNoFinishedSchedulerOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := jobs.New()
		finished := s.Go(nothing)
		noError(t, finished.Wait())
		var a, b, closed jobs.Promise
		defer a.Complete(nil)
		defer b.Complete(nil)
		jobs.Combine(finished, a.Handle(), b.Handle())
		go func() { s.Close(); closed.Complete(nil) }()
		time.Sleep(time.Second)
		equal(t, closed.Handle().Done(), true)
	})
}

// Unlike a job that waits for a promise, one that names it occupies no worker.
func TestQueuedJobMayCompleteAPrerequisite(t *testing.T) {
	onEveryExecutor(t, func(t *testing.T, s *jobs.Scheduler) {
		var p jobs.Promise
		hs := make([]jobs.Handle, 50)
		for i := range hs {
			hs[i] = s.Go(nothing, p.Handle())
		}
		s.Go(func() error { p.Complete(nil); return nil })
		noError(t, s.Combine(hs...).Wait())
	})
}
