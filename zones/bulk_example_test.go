package zones_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// threePoints returns an index with IDs 1, 2 and 3 at X = 0, 3 and 7.
func threePoints(sched *jobs.Scheduler) *zones.Index {
	index := zones.New(sched)
	at := func(x float64) geom.Box { return geom.Point(geom.Vec{X: x}) }
	if err := errors.Join(index.Add(1, at(0)), index.Add(2, at(3)), index.Add(3, at(7)), index.Fence(0).Wait()); err != nil {
		log.Fatal(err)
	}
	return index
}

func ExampleIndex_FindNeighbors() {
	sched := jobs.New()
	defer sched.Close()
	index := threePoints(sched)

	var near zones.Lists
	if err := index.FindNeighbors(&near, zones.NeighborOptions{Within: 5, Distances: true}).Wait(); err != nil {
		log.Fatal(err)
	}
	for i := range near.Len() {
		fmt.Println(near.Entry(i).ID, near.IDs(i), near.Distances(i))
	}
	// Output:
	// 1 [2] [3]
	// 2 [1 3] [3 4]
	// 3 [2] [4]
}

func ExampleIndex_FindInShapes() {
	sched := jobs.New()
	defer sched.Close()
	index := threePoints(sched)

	var hit zones.Lists
	blasts := []geom.Shape{geom.Circle(geom.Vec{X: 5}, 2), geom.Area(-1, -1, 1, 1)}
	if err := index.FindInShapes(&hit, blasts, zones.Filter{}).Wait(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(hit.IDs(0), hit.IDs(1))
	// Output: [2 3] [1]
}

func ExampleIndex_FindOnRays() {
	sched := jobs.New()
	defer sched.Close()
	index := threePoints(sched)

	var first zones.Lists
	shots := []geom.Ray{geom.Segment(geom.Vec{X: 9}, geom.Vec{X: 1}), geom.Segment(geom.Vec{Y: 1}, geom.Vec{Y: 9})}
	if err := index.FindOnRays(&first, shots, 1, zones.Filter{}).Wait(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(first.IDs(0), first.Distances(0), first.IDs(1))
	// Output: [3] [2] []
}
