package jobstest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/testkit/jobgraph"
	"github.com/vicinity/vicinity/jobs"
)

var errPlanned = errors.New("planned failure")

func checks() []check {
	return []check{
		{"FanOutWithoutWaiter", fanOut},
		{"ChainWithoutWaiter", chain},
		{"For", forLoops},
		{"NestedWaits", nestedWaits},
		{"Failures", failures},
		{"OutsideWork", outsideWork},
		{"Resources", resources},
		{"CloseDrains", closeDrains},
		{"RandomGraphs", randomGraphs},
	}
}

// result waits without helping, so that the executor has to do the work.
func result(h jobs.Handle) error {
	<-h.Chan()
	return h.Err()
}

func fanOut(s *jobs.Scheduler) error {
	runs := make([]int, 500)
	hs := make([]jobs.Handle, len(runs))
	for i := range hs {
		hs[i] = s.Go(func() error { runs[i]++; return nil })
	}
	return errors.Join(result(s.Combine(hs...)), eachOnce(runs))
}

func eachOnce(runs []int) error {
	for i, n := range runs {
		if n != 1 {
			return fmt.Errorf("item %d of %d ran %d times", i, len(runs), n)
		}
	}
	return nil
}

func chain(s *jobs.Scheduler) error {
	var last jobs.Handle
	turn := 0
	for i := range 500 {
		last = s.Go(func() error {
			if turn != i {
				return fmt.Errorf("job %d ran in turn %d", i, turn)
			}
			turn++
			return nil
		}, last)
	}
	return result(last)
}

func forLoops(s *jobs.Scheduler) error {
	for _, wait := range []func(jobs.Handle) error{result, jobs.Handle.Wait} {
		for _, size := range [][2]int{{0, 0}, {1, 0}, {7, 1}, {100, 100}, {1000, 0}, {1000, 7}} {
			runs := make([]int, size[0])
			if err := wait(s.ForWith(jobs.Options{Grain: size[1]}, len(runs), counter(s, runs))); err != nil {
				return err
			}
			if err := eachOnce(runs); err != nil {
				return err
			}
		}
	}
	return nil
}

// counter returns a loop body that counts its items and checks Range.Worker.
func counter(s *jobs.Scheduler, runs []int) func(jobs.Range) error {
	busy := make([]atomic.Bool, s.Workers())
	return func(r jobs.Range) error {
		if busy[r.Worker].Swap(true) {
			return fmt.Errorf("two ranges ran at once as worker %d", r.Worker)
		}
		defer busy[r.Worker].Store(false)
		for i := r.Lo; i < r.Hi; i++ {
			runs[i]++
		}
		return nil
	}
}

// nestedWaits has far more jobs waiting at once than there are workers.
func nestedWaits(s *jobs.Scheduler) error {
	const depth = 6
	var leaves atomic.Int64
	var split func(level int) error
	split = func(level int) error {
		below := func() error { return split(level + 1) }
		switch {
		case level == depth:
			leaves.Add(1)
			return nil
		case level%3 == 2:
			return s.ForWith(jobs.Options{Grain: 1}, 2, func(jobs.Range) error { return below() }).Wait()
		}
		return s.Combine(s.Go(below), s.Go(below)).Wait()
	}
	if err := result(s.Go(func() error { return split(0) })); err != nil {
		return err
	}
	if n := leaves.Load(); n != 1<<depth {
		return fmt.Errorf("%d leaves ran, want %d", n, 1<<depth)
	}
	return nil
}

func failures(s *jobs.Scheduler) error {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	fine := func() error { return nil }
	for i, c := range []struct {
		h    jobs.Handle
		want error
	}{
		{s.Go(func() error { return errPlanned }), errPlanned},
		{s.Go(func() error { panic(errPlanned) }), errPlanned},
		{s.For(50, func(jobs.Range) error { panic(errPlanned) }), errPlanned},
		{s.GoWith(jobs.Options{Context: ctx}, fine), context.Canceled},
	} {
		if err := result(s.Go(fine, c.h)); !errors.Is(err, c.want) || !errors.Is(err, jobs.ErrSkipped) {
			return errors.Join(fmt.Errorf("the successor of failure %d was not skipped for it", i), err)
		}
		if err := result(s.Go(fine, c.h.OrderOnly())); err != nil {
			return fmt.Errorf("an order-only successor failed: %w", err)
		}
	}
	return nil
}

func outsideWork(s *jobs.Scheduler) error {
	var outside jobs.Promise
	input := 0
	h := s.Go(func() error { return fmt.Errorf("%w %d", errPlanned, input) }, outside.Handle())
	called := make(chan error, 1)
	h.OnDone(func(err error) { called <- err })
	input = 7
	outside.Complete(nil)
	if err := <-called; fmt.Sprint(err) != "planned failure 7" {
		return errors.Join(errors.New("the callback got the wrong result"), err)
	}
	return nil
}

func resources(s *jobs.Scheduler) error {
	var r deps.Resource
	read, write := deps.Access{Reads: []*deps.Resource{&r}}, deps.Access{Writes: []*deps.Resource{&r}}
	version := 0
	var readers []jobs.Handle
	for want := 1; want <= 30; want++ {
		deps.Go(s, write, func() error { version++; return errPlanned })
		for range 3 {
			readers = append(readers, deps.Go(s, read, func() error {
				if version != want {
					return fmt.Errorf("a reader saw version %d, want %d", version, want)
				}
				return nil
			}))
		}
	}
	return result(s.Combine(readers...))
}

func closeDrains(s *jobs.Scheduler) error {
	runs := make([]int, 100)
	for i := range runs {
		s.Go(func() error {
			s.Go(func() error { runs[i]++; return nil })
			return nil
		})
	}
	s.Close()
	if err := s.Go(func() error { return nil }).Wait(); !errors.Is(err, jobs.ErrClosed) {
		return errors.Join(errors.New("a job after Close was not refused"), err)
	}
	return eachOnce(runs)
}

func randomGraphs(s *jobs.Scheduler) error {
	for seed := range uint64(6) {
		if err := jobgraph.Check(s, seed, 150); err != nil {
			return fmt.Errorf("seed %d: %w", seed, err)
		}
	}
	return nil
}
