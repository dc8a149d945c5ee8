package jobs_test

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/jobs"
)

// unaided runs test with an executor that never runs a task, so that waiters must
// do everything, and in a bubble, which fails it if they deadlock.
func unaided(t *testing.T, test func(*testing.T, *jobs.Scheduler)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, start(t, jobs.WithExecutor(jobs.ExecutorFunc(func(jobs.Task) bool { return true }), 1)))
	})
}

// parked calls fn on a new goroutine, and returns once all have blocked or ended.
func parked(fn func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- fn() }()
	synctest.Wait()
	return result
}

func allocated() uint64 {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return m.TotalAlloc
}

// Each node that a waiter walks takes a listener, so memory counts the work.
func TestManyWaitersShareOneWalk(t *testing.T) {
	const waiters, bytesEach = 1000, 4000
	type queue struct{ read, write, evaluate func() jobs.Handle }
	for name, next := range map[string]func(q queue, i int) jobs.Handle{
		"writers": func(q queue, _ int) jobs.Handle { return q.write() },
		"readers and writers": func(q queue, i int) jobs.Handle {
			if i%4 == 0 {
				return q.write()
			}
			return q.read()
		},
		"only readers awaited": func(q queue, _ int) jobs.Handle { q.write(); return q.read() },
		"only writers awaited": func(q queue, _ int) jobs.Handle { q.read(); q.read(); return q.write() },
		"two resources":        func(q queue, _ int) jobs.Handle { q.write(); return q.evaluate() },
		"readers behind a backlog": func(q queue, i int) jobs.Handle {
			for k := 0; i == 0 && k < waiters; k++ {
				q.read()
				q.read()
				q.write()
			}
			return q.read()
		},
	} {
		for _, order := range []string{"forwards", "backwards"} {
			if name == "two resources" && order == "backwards" {
				continue // no one job that the rest depend on, and no earlier waiter
			}
			t.Run(name+" "+order, func(t *testing.T) {
				unaided(t, func(t *testing.T, s *jobs.Scheduler) {
					world, events := []*deps.Resource{{}}, []*deps.Resource{{}}
					job := func(a deps.Access) func() jobs.Handle {
						return func() jobs.Handle { return deps.Go(s, a, nothing) }
					}
					q := queue{job(deps.Access{Reads: world}), job(deps.Access{Writes: world}), job(deps.Access{Reads: world, Writes: events})}
					var gate jobs.Promise
					deps.Go(s, deps.Access{Writes: world}, nothing, gate.Handle())
					handles := make([]jobs.Handle, waiters)
					for i := range handles {
						handles[i] = next(q, i)
					}
					if order == "backwards" {
						slices.Reverse(handles)
					}
					var results []<-chan error
					before := allocated()
					for _, h := range handles {
						results = append(results, parked(h.Wait))
					}
					if each := (allocated() - before) / waiters; each > bytesEach {
						t.Errorf("%d bytes for each waiter", each)
					}
					gate.Complete(nil)
					for _, result := range results {
						noError(t, <-result)
					}
				})
			})
		}
	}
}

// The waiters stand for a pool whose workers all wait for one result.
func TestAsManyWaitersAsWorkersAllHelp(t *testing.T) {
	const workers = 4
	for name, schedule := range map[string]func(s *jobs.Scheduler, part func() error, gate jobs.Handle) jobs.Handle{
		"ranges": func(s *jobs.Scheduler, part func() error, gate jobs.Handle) jobs.Handle {
			return s.For(workers, func(jobs.Range) error { return part() }, gate)
		},
		"single jobs": func(s *jobs.Scheduler, part func() error, gate jobs.Handle) jobs.Handle {
			var parts []jobs.Handle
			for range workers {
				parts = append(parts, s.Go(part, gate))
			}
			return s.Combine(parts...)
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := start(t, jobs.WithExecutor(jobs.ExecutorFunc(func(jobs.Task) bool { return true }), workers))
				for range 3 { // earlier waits leave no mark
					var gate jobs.Promise
					var running atomic.Int32
					release := make(chan struct{})
					shared := schedule(s, func() error { running.Add(1); <-release; return nil }, gate.Handle())
					var results []<-chan error
					for range workers {
						results = append(results, parked(shared.Wait))
					}
					gate.Complete(nil)
					synctest.Wait()
					if n := running.Load(); n != workers {
						t.Errorf("%d parts run at once, want %d", n, workers)
					}
					close(release)
					for _, result := range results {
						noError(t, <-result)
					}
				}
			})
		})
	}
}

func TestFollowerTakesOverFromAWaiterThatLeaves(t *testing.T) {
	t.Run("cancelled", func(t *testing.T) {
		unaided(t, func(t *testing.T, s *jobs.Scheduler) {
			var gate jobs.Promise
			shared := s.Go(nothing, s.Go(nothing, gate.Handle()))
			ctx, cancel := context.WithCancel(t.Context())
			first := parked(func() error { return shared.WaitContext(ctx) })
			second := parked(s.Go(nothing, shared).Wait)
			cancel()
			wantError(t, <-first, context.Canceled)
			gate.Complete(nil)
			noError(t, <-second)
		})
	})
	t.Run("Goexit", func(t *testing.T) {
		unaided(t, func(t *testing.T, s *jobs.Scheduler) {
			var gate jobs.Promise
			exits := s.For(1, func(jobs.Range) error { runtime.Goexit(); return nil }, gate.Handle())
			shared := s.Go(nothing, exits.OrderOnly())
			parked(shared.Wait)
			second := parked(s.Go(nothing, shared).Wait)
			gate.Complete(nil)
			noError(t, <-second)
		})
	})
}

// The first waiter has walked the shared job, but gets stuck on another branch
// until the second waiter returns.
func TestNobodyFollowsAWaiterWithOtherWork(t *testing.T) {
	for _, held := range []bool{false, true} {
		for _, sharedFirst := range []bool{false, true} {
			unaided(t, func(t *testing.T, s *jobs.Scheduler) {
				var sharedGate, otherGate jobs.Promise
				release := make(chan struct{})
				stuck := func() error { <-release; return nil }
				shared := s.Go(nothing, s.Go(nothing, sharedGate.Handle()))
				if held { // then it is blocked with no unfinished prerequisite
					otherGate.Complete(nil)
				}
				other := s.Hold(jobs.Options{}, stuck, otherGate.Handle())
				branches := []jobs.Handle{other.Handle(), shared}
				if sharedFirst {
					slices.Reverse(branches)
				}
				first := parked(s.Combine(branches...).Wait)
				second := parked(s.Go(nothing, shared).Wait)
				other.Release()
				otherGate.Complete(nil)
				synctest.Wait()
				sharedGate.Complete(nil)
				noError(t, <-second)
				close(release)
				noError(t, <-first)
			})
		}
	}
}

// Jobs wait for earlier ones, and waits are cancelled, while they overlap at random.
func TestOverlappingWaitersFinishUnaided(t *testing.T) {
	for seed := range uint64(300) {
		unaided(t, func(t *testing.T, s *jobs.Scheduler) {
			rng := rand.New(rand.NewPCG(seed, 0))
			var gates [3]jobs.Promise
			var ran atomic.Int32
			all := []jobs.Handle{gates[0].Handle(), gates[1].Handle(), gates[2].Handle()}
			recent := func() jobs.Handle { return all[len(all)-1-rng.IntN(min(len(all), 1+int(seed%7)))] }
			const count = 40
			for range count {
				var inner jobs.Handle
				if rng.IntN(4) == 0 {
					inner = all[rng.IntN(len(all))]
				}
				after := []jobs.Handle{recent(), recent(), recent()}[:1+rng.IntN(3)]
				all = append(all, s.Go(func() error { ran.Add(1); return inner.Wait() }, after...))
			}
			ctx, cancel := context.WithCancel(t.Context())
			var waits sync.WaitGroup
			for i := range 20 {
				h := all[rng.IntN(len(all))]
				waits.Go(func() {
					if i%2 == 0 {
						_ = h.WaitContext(ctx) // either outcome is right
					} else if err := h.Wait(); err != nil {
						t.Error(err)
					}
				})
				if rng.IntN(2) == 0 {
					synctest.Wait()
				}
			}
			gates[0].Complete(nil)
			cancel()
			gates[1].Complete(nil)
			gates[2].Complete(nil)
			waits.Wait()
			noError(t, s.Combine(all...).Wait())
			equal(t, ran.Load(), count)
		})
	}
}
