package main

import (
	"testing"

	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/jobs/jobstest"
)

func Example() {
	main()
	// Output:
	// tick 0: 31 in the gate with the flare, 30 without
	// tick 1: 61 in the gate with the flare, 60 without
	// tick 2: 91 in the gate with the flare, 90 without
	// tick 3: 101 in the gate with the flare, 100 without
}

func TestPool(t *testing.T) {
	jobstest.Run(t, func(t *testing.T) (jobs.Executor, int) {
		p := newPool(workers)
		t.Cleanup(p.close)
		return p, workers
	})
}
