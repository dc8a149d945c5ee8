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
	"github.com/vicinity/vicinity/trigger"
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

// A walker crosses the border inside a zone, which gives one Enter and one Leave.
func ExampleCell_Fence() {
	sched := jobs.New()
	defer sched.Close()
	layout, transport := cells.Grid(geom.Rect(0, 0, 200, 100), 2, 1, 1), new(cells.Memory)

	var running sync.WaitGroup
	for number := range layout {
		index := zones.New(sched)
		regions := trigger.NewRegions(index)
		cell, err := cells.New(index, fov.New(index), cells.Config{
			Cell: number, Layout: layout, Reach: 5, Transport: transport, Deadline: time.Minute,
			Halo: 30, ExitMargin: 1, Regions: []*trigger.Regions{regions},
		})
		check(err)
		defer cell.Close()
		_, err = regions.Create(trigger.Region{Key: 1, Shape: geom.Circle(geom.Vec{X: 100}, 10), Filter: zones.Filter{None: cells.Copy}})
		check(err)

		owns := number == 0
		running.Go(func() {
			for range 8 {
				tick, err := cell.Receive(context.Background())
				check(err)
				for h := range cell.Handovers() {
					owns = h.To == number
				}
				if owns {
					check(index.Put(7, geom.Point(geom.Vec{X: 84 + 4*float64(tick)})))
				}
				check(regions.Evaluate(tick, cell.Fence()).Wait())
				for e := range regions.Events() {
					fmt.Println("tick", tick, "cell", number, e.Kind)
				}
				check(cell.Send())
			}
		})
	}
	running.Wait()
	// Output:
	// tick 2 cell 0 enter
	// tick 7 cell 1 leave
}

func ExampleLayout_Balance() {
	layout := cells.Grid(geom.Rect(0, 0, 200, 100), 2, 1, 1)
	loads := []cells.Workload{{Weight: 900, Sample: []geom.Vec{{X: 10}, {X: 20}, {X: 30}}}, {Weight: 300, Sample: []geom.Vec{{X: 150}}}}
	fmt.Println("the border moves to", layout.Balance(loads)[0].Max.X)
	// Output: the border moves to 25
}
