package cells_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	sched := jobs.New()
	defer sched.Close()
	layout := cells.Grid(geom.Rect(0, 0, 200, 100), 2, 1, 1) // the border is at x = 100
	transport := new(cells.Memory)

	var running sync.WaitGroup
	for number := range layout {
		index := zones.New(sched)
		views := fov.New(index)
		cell, err := cells.New(index, views, cells.Config{
			Cell: number, Layout: layout, Reach: 5, Transport: transport, Deadline: time.Minute,
		})
		check(err)
		defer cell.Close()
		if number == 0 {
			check(views.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{X: 90, Y: 50}, 30)}))
		} else {
			check(index.Put(7, geom.Rect(110, 50, 111, 51)))
		}

		running.Go(func() {
			for range 3 {
				tick, err := cell.Receive(context.Background())
				check(err)
				for result := range views.Results() {
					fmt.Println("tick", tick, "sees", result.Seen[0].ID, "ghost:", result.Seen[0].Ghost)
				}
				check(cell.Send())
			}
		})
	}
	running.Wait()
	// Output: tick 3 sees 7 ghost: true
}
