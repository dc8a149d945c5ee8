package main

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/jobs"
)

func Example() {
	fmt.Println(run(500, 10))
	// Output:
	// tick 10: all 500 boids are in the same places in both flocks
	// <nil>
}

func TestALoadedFlockGoesOnBitForBit(t *testing.T) {
	const boids, half, end = 2000, 10, 20
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	on := func(workers int) *flock {
		sched := jobs.New(jobs.WithWorkers(workers))
		t.Cleanup(sched.Close)
		return newFlock(sched)
	}
	whole := on(1)
	check(whole.scatter(boids))
	atStart := slices.Clone(whole.velocities)
	check(whole.runTo(end))
	if slices.Equal(whole.velocities, atStart) {
		t.Fatal("no boid steered")
	}

	for _, workers := range [][2]int{{2, 5}, {4, 1}} {
		var saved bytes.Buffer
		before, after := on(workers[0]), on(workers[1])
		check(before.scatter(boids))
		check(before.runTo(half))
		check(before.save(&saved))
		check(after.load(&saved))
		check(after.runTo(end))
		if !slices.Equal(after.places, whole.places) || !slices.Equal(after.velocities, whole.velocities) {
			t.Errorf("saved on %d workers and loaded on %d, the flock differs", workers[0], workers[1])
		}
	}
}
