package trigger_test

import (
	"errors"
	"fmt"
	"log"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func ExamplePairs() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	const bullets, players = 1 << 0, 1 << 1
	pairs, err := trigger.NewPairs(index, trigger.PairOptions{
		Filter: zones.Filter{Any: bullets}, Against: &zones.Filter{Any: players},
	})
	if err != nil {
		log.Fatal(err)
	}
	for tick := range uint64(4) {
		x := 5 * float64(tick)
		err := errors.Join(
			index.Put(1, geom.Rect(4, 0, 6, 2), players),
			index.Put(2, geom.Point(geom.Vec{X: x, Y: 1}), bullets),
			pairs.Evaluate(tick, index.Fence(tick)).Wait())
		if err != nil {
			log.Fatal(err)
		}
		pairs.Notify(func(kind trigger.Kind, member, other zones.Hit) {
			fmt.Println("tick", tick, "tells", member.ID, kind, other.ID)
		})
	}
	// Output:
	// tick 1 tells 1 enter 2
	// tick 1 tells 2 enter 1
	// tick 2 tells 1 leave 2
	// tick 2 tells 2 leave 1
}

func ExampleVolumes() {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	volumes, err := trigger.NewVolumes(index, zones.DefaultLayer)
	if err != nil {
		log.Fatal(err)
	}
	pairs, err := trigger.NewPairs(index, trigger.PairOptions{Oriented: []*trigger.Volumes{volumes}})
	if err != nil {
		log.Fatal(err)
	}
	blade := trigger.Volume{ID: 1, Size: geom.Vec{X: 10, Y: 0.2, Z: 0.2}}
	crate := trigger.Volume{ID: 2, Transform: geom.Transform{Position: geom.Vec{X: 3, Y: -3}}}
	if err := errors.Join(volumes.Put(blade), volumes.Put(crate)); err != nil {
		log.Fatal(err)
	}
	for tick := range uint64(4) {
		err := errors.Join(
			volumes.Move(blade.ID, geom.Transform{Rotation: geom.Yaw(float64(tick) * math.Pi / 4)}),
			pairs.Evaluate(tick, index.Fence(tick)).Wait())
		if err != nil {
			log.Fatal(err)
		}
		for e := range pairs.Events() {
			fmt.Println("tick", tick, e.Kind, e.A.ID, e.B.ID)
		}
	}
	// Output: tick 3 enter 1 2
}

func ExampleVolume_Fit() {
	tank := geom.Model{
		Meshes: []geom.Box{geom.Rect(-2, -1, 2, 1)},
		Children: []geom.Model{{ // the gun
			Transform: geom.Transform{Position: geom.Vec{X: 1}},
			Meshes:    []geom.Box{geom.Rect(0, -0.1, 3, 0.1)},
		}},
	}
	v, err := trigger.Volume{ID: 7}.Fit(tank)
	fmt.Println(v.Center, v.Size, err)
	// Output: {1 0 0} {6 2 0} <nil>
}
