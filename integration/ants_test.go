package integration

import (
	"errors"
	"fmt"
	"io"
	"log"
	"runtime"
	"testing"

	"github.com/panjf2000/ants/v2"
	"go.uber.org/goleak"

	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/jobs/jobstest"
)

// atExit holds what ends the things that tests share.
var atExit []func()

type suite struct{ *testing.M }

func (s suite) Run() int {
	status := s.M.Run()
	for _, end := range atExit {
		end()
	}
	return status
}

func TestMain(m *testing.M) {
	ants.Release() // the default pool, which starts goroutines on import
	goleak.VerifyTestMain(suite{m})
}

func antsPool(t *testing.T, size int, nonblocking bool) (*ants.Pool, jobs.Executor) {
	pool, err := ants.NewPool(size, ants.WithNonblocking(nonblocking))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Release)
	return pool, jobs.ExecutorFunc(func(task jobs.Task) bool { return pool.Submit(task.Run) == nil })
}

// The conformance suite includes random graphs.
func TestAntsConforms(t *testing.T) {
	for _, procs := range []int{1, 2, 16} {
		for _, nonblocking := range []bool{false, true} {
			t.Run(fmt.Sprint("GOMAXPROCS=", procs, ",nonblocking=", nonblocking), func(t *testing.T) {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
				jobstest.Run(t, func(t *testing.T) (jobs.Executor, int) {
					_, executor := antsPool(t, 2, nonblocking)
					return executor, 2
				})
			})
		}
	}
}

func TestWaitFromInsideAFullPool(t *testing.T) {
	for _, nonblocking := range []bool{false, true} {
		pool, executor := antsPool(t, 1, nonblocking)
		s, result := jobs.New(jobs.WithExecutor(executor, 1)), make(chan error)
		if err := pool.Submit(func() {
			loop, other := s.For(100, func(jobs.Range) error { return nil }), s.Go(func() error { return nil })
			result <- s.Go(func() error { return io.EOF }, loop, other).Wait()
		}); err != nil {
			t.Fatal(err)
		}
		if err := <-result; !errors.Is(err, io.EOF) {
			t.Errorf("got %v, want the job's own error", err)
		}
		s.Close()
	}
}

func Example_ants() {
	pool, err := ants.NewPool(4)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Release()

	sched := jobs.New(jobs.WithExecutor(jobs.ExecutorFunc(func(t jobs.Task) bool {
		return pool.Submit(t.Run) == nil
	}), pool.Cap()))
	defer sched.Close()

	fmt.Println(sched.Go(func() error { return nil }).Wait())
	// Output: <nil>
}
