// Firstevent walks one entry through one region. It is the program in the README.
package main

import (
	"fmt"
	"log"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func main() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	regions := trigger.NewRegions(index)
	if _, err := regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{X: 20}, 5)}); err != nil {
		log.Fatal(err)
	}
	for tick := range uint64(4) {
		if err := index.Put(7, geom.Point(geom.Vec{X: 10 * float64(tick)})); err != nil {
			log.Fatal(err)
		}
		// The fence makes the tick's writes visible, and the regions are evaluated after it.
		if err := regions.Evaluate(tick, index.Fence(tick)).Wait(); err != nil {
			log.Fatal(err)
		}
		for e := range regions.Events() {
			fmt.Printf("tick %d: %v %d\n", tick, e.Kind, e.ID)
		}
	}
}
