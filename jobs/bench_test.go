package jobs_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/jobs"
)

// perJob runs round, which is n jobs, and reports the time for one.
func perJob(b *testing.B, n int, round func() error) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		if err := round(); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/job")
}

func BenchmarkFanOut(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		b.Run(fmt.Sprint("jobs/", n), func(b *testing.B) {
			s := jobs.New()
			defer s.Close()
			hs := make([]jobs.Handle, n)
			perJob(b, n, func() error {
				for i := range hs {
					hs[i] = s.Go(nothing)
				}
				return s.Combine(hs...).Wait()
			})
		})
		b.Run(fmt.Sprint("errgroup/", n), func(b *testing.B) {
			perJob(b, n, func() error {
				var g errgroup.Group
				for range n {
					g.Go(nothing)
				}
				return g.Wait()
			})
		})
	}
}

func BenchmarkChain(b *testing.B) {
	for _, n := range []int{1000, 100_000} {
		b.Run(fmt.Sprint("jobs/", n), func(b *testing.B) {
			s := jobs.New()
			defer s.Close()
			perJob(b, n, func() error {
				var h jobs.Handle
				for range n {
					h = s.Go(nothing, h)
				}
				return h.Wait()
			})
		})
		b.Run(fmt.Sprint("channels/", n), func(b *testing.B) {
			perJob(b, n, func() error {
				last := make(chan struct{})
				close(last)
				for range n {
					before, done := last, make(chan struct{})
					go func() {
						<-before
						_ = nothing()
						close(done)
					}()
					last = done
				}
				<-last
				return nil
			})
		})
	}
}

func BenchmarkGoWait(b *testing.B) {
	s := jobs.New()
	defer s.Close()
	perJob(b, 1, func() error { return s.Go(nothing).Wait() })
}

// BenchmarkPhases is the shape of a tick: one job that waits for ten loops in turn.
func BenchmarkPhases(b *testing.B) {
	for _, n := range []int{1, 20_000, 500_000} {
		for _, workers := range []int{1, 0} {
			b.Run(fmt.Sprintf("items=%d/workers=%d", n, workers), func(b *testing.B) {
				s := jobs.New(jobs.WithWorkers(workers))
				defer s.Close()
				sums := make([][16]uint64, s.Workers())
				phase := func(r jobs.Range) error {
					x := uint64(r.Lo)
					for range r.Hi - r.Lo {
						x = x*6364136223846793005 + 1
					}
					sums[r.Worker][0] += x
					return nil
				}
				tick := func() (err error) {
					for i := 0; i < 10 && err == nil; i++ {
						err = s.For(n, phase).Wait()
					}
					return err
				}
				perJob(b, 10, func() error { return s.Go(tick).Wait() })
			})
		}
	}
}
