package fov_test

import (
	"fmt"
	"log"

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
	index := zones.New(sched)
	views := fov.New(index)

	const player, wolf = 1, 2
	check(index.Put(player, geom.Rect(0, 0, 1, 1)))
	check(views.Put(player, fov.Observer{
		Shape:        geom.Circle(geom.Vec{}, 10),
		Follow:       &zones.Hit{ID: player},
		SkipFollowed: true,
	}))

	for tick := range uint64(3) {
		x := 4 + 4*float64(tick)
		check(index.Put(wolf, geom.Rect(x, 0, x+1, 1)))
		check(views.Evaluate(tick, index.Fence(tick)).Wait())
		for result := range views.Results() {
			c := result.Changes() // a copy, for the player's connection
			fmt.Println(len(c.Appeared), "appeared,", len(c.Moved), "moved,", len(c.Disappeared), "disappeared")
		}
	}
	// Output:
	// 1 appeared, 0 moved, 0 disappeared
	// 0 appeared, 1 moved, 0 disappeared
	// 0 appeared, 0 moved, 1 disappeared
}

func ExampleAddRule() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	views := fov.New(index)

	stealths := map[uint64]float64{1: 0.2, 2: 0.7, 3: 5}
	stealth, err := fov.AddComponent(views, fov.Accessor[float64]{
		Name: "stealth",
		Get:  func(h zones.Hit) (float64, bool) { s, ok := stealths[h.ID]; return s, ok },
	})
	check(err)
	radar, err := fov.AddRule(views, "radar", stealth.Select(), func(c *fov.Candidate, strength float64) fov.Selection {
		switch s, _ := stealth.Get(c.Hit); {
		case s > strength:
			return fov.Nothing
		case s > strength/2:
			return fov.Bare // a blip
		}
		return stealth.Select()
	})
	check(err)
	check(views.Put(7, fov.Observer{Shape: geom.Circle(geom.Vec{}, 100), Predicate: radar.With(1)}))

	for id := range uint64(5) {
		check(index.Put(id, geom.Point(geom.Vec{X: float64(id)})))
	}
	check(views.Evaluate(0, index.Fence(0)).Wait())
	result, err := views.Result(7)
	check(err)
	for _, s := range result.Seen {
		value, known := stealth.Of(s)
		fmt.Println(s.ID, value, known)
	}
	// Output:
	// 1 0.2 true
	// 2 0 false
}

func ExampleEvery() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	views := fov.New(index)

	check(views.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{}, 10), Frequency: fov.Every(4), Start: 3}))
	for tick := range uint64(12) {
		check(views.Evaluate(tick, index.Fence(tick)).Wait())
		if result, _ := views.Result(1); result.Fresh {
			fmt.Print(tick, " ")
		}
	}
	// Output: 3 7 11
}

func ExampleChangeBuffer() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	views := fov.New(index)
	check(index.Put(1, geom.Rect(0, 0, 1, 1)))
	check(views.Put(7, fov.Observer{Shape: geom.Circle(geom.Vec{}, 10)}))
	send := func(c fov.Changes) { fmt.Println(len(c.Appeared), "appeared for", c.Observer) }

	var buffer fov.ChangeBuffer
	for tick := range uint64(2) {
		check(views.Evaluate(tick, index.Fence(tick)).Wait())
		buffer.Reset() // the last tick's changes are no longer in use
		for result := range views.Results() {
			send(buffer.Append(result))
		}
	}
	// Output:
	// 1 appeared for 7
	// 0 appeared for 7
}
