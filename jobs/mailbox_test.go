package jobs_test

import (
	"sync"
	"testing"

	"github.com/vicinity/vicinity/jobs"
)

// Nobody helps here, and each round ends only if a For's ranges and a single job all run
// at once. So no invitation may be lost, and a worker that takes one must not leave the
// queue to itself while others sleep.
func TestInvitedWorkersLeaveNoJobBehind(t *testing.T) {
	setProcs(t, 4)
	s, rounds := start(t, jobs.WithWorkers(8)), 5000
	if testing.Short() {
		rounds = 500
	}
	for round := range rounds {
		ranges := 2 + round%6
		var all sync.WaitGroup
		all.Add(ranges + 1)
		meet := func() error {
			all.Done()
			all.Wait()
			return nil
		}
		if round%2 == 0 {
			s.Go(meet)
		}
		s.ForWith(jobs.Options{Grain: 1}, ranges, func(jobs.Range) error { return meet() })
		if round%2 == 1 {
			s.Go(meet)
		}
		all.Wait()
	}
}
