// Flock steers 200,000 boids by their neighbours. It saves them half way, and a
// second flock goes on from that save to the same places, bit for bit.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/vicinity/vicinity/jobs"
)

func main() {
	if err := run(200_000, 50); err != nil {
		log.Fatal(err)
	}
}

func run(boids int, ticks uint64) error {
	sched := jobs.New()
	defer sched.Close()
	first, second := newFlock(sched), newFlock(sched)

	var saved bytes.Buffer
	if err := first.scatter(boids); err != nil {
		return err
	}
	if err := first.runTo(ticks / 2); err != nil {
		return err
	}
	if err := first.save(&saved); err != nil {
		return err
	}
	if err := second.load(&saved); err != nil {
		return err
	}
	if err := errors.Join(first.runTo(ticks), second.runTo(ticks)); err != nil {
		return err
	}
	if !slices.Equal(first.places, second.places) {
		return errors.New("the loaded flock went another way")
	}
	fmt.Printf("tick %d: all %d boids are in the same places in both flocks\n", second.tick, len(second.places))
	return nil
}
