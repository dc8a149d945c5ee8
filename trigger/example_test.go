package trigger_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func Example() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	regions := trigger.NewRegions(index)
	if _, err := regions.Create(trigger.Region{Key: 7, Shape: geom.Circle(geom.Vec{X: 20}, 5)}); err != nil {
		log.Fatal(err)
	}
	for tick := range uint64(4) {
		if err := index.Put(1, geom.Point(geom.Vec{X: 10 * float64(tick)})); err != nil {
			log.Fatal(err)
		}
		if err := regions.Evaluate(tick, index.Fence(tick)).Wait(); err != nil {
			log.Fatal(err)
		}
		for e := range regions.Events() {
			fmt.Println("tick", tick, "region", e.Key, e.Kind, e.ID)
		}
	}
	// Output:
	// tick 2 region 7 enter 1
	// tick 3 region 7 leave 1
}

func ExampleRegions_EvaluateOne() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	regions := trigger.NewRegions(index)
	shop, err := regions.Create(trigger.Region{Shape: geom.Area(0, 0, 10, 10), Every: 2})
	if err != nil {
		log.Fatal(err)
	}
	for tick := range uint64(3) {
		if err := index.Add(tick, geom.Rect(1, 1, 2, 2)); err != nil {
			log.Fatal(err)
		}
		err := regions.EvaluateOne(tick, shop, index.Fence(tick)).Wait()
		if errors.Is(err, trigger.ErrNotDue) {
			fmt.Println("tick", tick, "skipped")
		} else if err != nil {
			log.Fatal(err)
		}
		for e := range regions.Events() {
			fmt.Println("tick", tick, e.Kind, e.ID)
		}
	}
	// Output:
	// tick 0 enter 0
	// tick 1 skipped
	// tick 2 enter 1
	// tick 2 enter 2
}

func ExampleRegion_options() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	regions := trigger.NewRegions(index)
	_, err := regions.Create(trigger.Region{
		Shape:      geom.Area(0, 0, 10, 10),
		ExitMargin: 1,    // no flicker at the edge
		Dwell:      2,    // a Dwell two ticks after the Enter
		Swept:      true, // no tunnelling
	})
	if err != nil {
		log.Fatal(err)
	}
	for tick, x := range []float64{9.5, 10.5, 9.5, 15, -15} {
		err := errors.Join(
			index.Put(1, geom.Point(geom.Vec{X: x, Y: 5})),
			regions.Evaluate(uint64(tick), index.Fence(uint64(tick))).Wait())
		if err != nil {
			log.Fatal(err)
		}
		for e := range regions.Events() {
			fmt.Println("tick", tick, "at", x, e.Kind)
		}
	}
	// Output:
	// tick 0 at 9.5 enter
	// tick 2 at 9.5 dwell
	// tick 3 at 15 leave
	// tick 4 at -15 enter
	// tick 4 at -15 leave
}

func ExampleRegion_follow() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	const guard, thief = 1, 2
	regions := trigger.NewRegions(index)
	_, err := regions.Create(trigger.Region{
		Shape:  geom.Circle(geom.Vec{}, 5), // around the guard's centre
		Follow: &zones.Hit{ID: guard}, SkipFollowed: true,
	})
	if err != nil {
		log.Fatal(err)
	}
	for tick := range uint64(3) {
		err := errors.Join(
			index.Put(guard, geom.Point(geom.Vec{X: 10 * float64(tick)})),
			index.Put(thief, geom.Point(geom.Vec{X: 12})),
			regions.Evaluate(tick, index.Fence(tick)).Wait())
		if err != nil {
			log.Fatal(err)
		}
		for e := range regions.Events() {
			fmt.Println("tick", tick, e.Kind, e.ID)
		}
	}
	// Output:
	// tick 1 enter 2
	// tick 2 leave 2
}
