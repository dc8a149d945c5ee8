// Quickstart walks a thousand units past a gate and reports who is in it.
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
	if err := run(walk); err != nil {
		log.Fatal(err)
	}
}

func walk(id int, tick uint64) geom.Box {
	return geom.Point(geom.Vec{X: float64(tick), Y: float64(2 * id)})
}

func run(boxOf func(id int, tick uint64) geom.Box) error {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	regions := trigger.NewRegions(index)
	if _, err := regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{X: 100}, 2)}); err != nil {
		return err
	}

	for tick := range uint64(104) {
		// Workers stage their writes in parallel, without a lock.
		moved := sched.For(1000, func(r jobs.Range) error {
			batch := index.Batch()
			defer batch.Discard()
			for id := r.Lo; id < r.Hi; id++ {
				if err := batch.Put(uint64(id), boxOf(id, tick)); err != nil {
					log.Print(err) // returning it would cost the other units their moves
				}
			}
			return batch.Commit()
		})
		// The fence shows them all at once, and the regions see that state.
		fenced := index.Fence(tick, moved)
		if err := regions.Evaluate(tick, moved, fenced).Wait(); err != nil {
			return err
		}
		for e := range regions.Events() {
			fmt.Printf("tick %d: %v %d\n", tick, e.Kind, e.ID)
		}
	}

	// Any goroutine can do this at any time.
	snap := index.Snapshot()
	defer snap.Release()
	n, err := snap.Count(geom.Area(0, 0, 200, 50), zones.Filter{})
	fmt.Println(n, "units in the area")
	return err
}
