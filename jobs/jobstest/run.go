package jobstest

import (
	"fmt"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/vicinity/vicinity/jobs"
)

// checkTimeout is how long one check may take. Each needs milliseconds.
const checkTimeout = time.Minute

// Run runs the suite as subtests of t. Each calls newExecutor for an executor and
// its worker count, makes a scheduler of them, and closes that before the subtest's
// cleanups run. A nil executor means the built-in workers.
//
// The executor has to run the tasks it accepts without being prompted by the test.
// No job in the suite calls runtime.Goexit.
func Run(t *testing.T, newExecutor func(t *testing.T) (e jobs.Executor, workers int)) {
	t.Helper()
	for _, c := range checks() {
		hung := false
		t.Run(c.name, func(t *testing.T) {
			var err error
			if hung, err = c.within(checkTimeout, jobs.New(jobs.WithExecutor(newExecutor(t)))); err != nil {
				t.Error(err)
			}
		})
		if hung {
			return // the rest would most likely take a minute each to say the same
		}
	}
}

type check struct {
	name string
	run  func(*jobs.Scheduler) error
}

// within runs the check and closes s, or gives up on both after d.
func (c check) within(d time.Duration, s *jobs.Scheduler) (hung bool, err error) {
	result := make(chan error, 1)
	go func() {
		err := c.run(s)
		s.Close()
		result <- err
	}()
	select {
	case err := <-result:
		return false, err
	case <-time.After(d):
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder cannot fail
		return true, fmt.Errorf("not finished after %v: does the executor run every task it accepts?\n%s", d, &stacks)
	}
}
