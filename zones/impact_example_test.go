package zones_test

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func ExampleSnapshot_FirstImpact() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	defer index.Close()
	const shooter, wall = 1, 2
	if err := errors.Join(index.Put(shooter, geom.Rect(-1, -1, 1, 1)), index.Put(wall, geom.Rect(10, -5, 11, 5)), index.Fence(0).Wait()); err != nil {
		fmt.Println(err)
	}

	snap := index.Snapshot()
	defer snap.Release()
	flight := geom.Segment(geom.Vec{}, geom.Vec{X: 60})
	impact, found, err := snap.FirstImpact(flight, zones.CastOptions{
		Shape: geom.Sphere(geom.Vec{}, 0.5), Skip: []zones.Hit{{ID: shooter}}, Volumes: true,
	})
	fmt.Println(found, impact.ID, impact.Distance, impact.Point, impact.Normal, err)
	// Output: true 2 9.5 {10 0 0} {-1 0 0} <nil>
}
