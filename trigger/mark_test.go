package trigger_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Circles and spheres are in different trees of the locator, and one change must find both.
func TestOneChangeMarksEveryKindOfRegion(t *testing.T) {
	index := zones.New(pairScheduler(t, jobs.WithWorkers(1)))
	regions, err := trigger.NewRegions(index), index.Add(1, geom.Box{})
	create := func(r trigger.Region) {
		_, failed := regions.Create(r)
		err = errors.Join(err, failed)
	}
	for i := range uint64(6) {
		at := geom.Vec{X: 11 + 100*float64(i)}
		create(trigger.Region{Key: 2 * i, Shape: geom.Circle(at, 10)})
		create(trigger.Region{Key: 2*i + 1, Shape: geom.Sphere(at, 10)})
	}
	create(trigger.Region{Key: 99, Shape: geom.Circle(geom.Vec{X: 11}, 10), Follow: &zones.Hit{ID: 1}, SkipFollowed: true})
	// The entry grows, so that its follower stays where it is.
	for tick, size := range []float64{0, 0.5, 2} {
		err = errors.Join(err, index.Move(1, geom.Box{}.Grow(size)), regions.Evaluate(uint64(tick), index.Fence(uint64(tick))).Wait())
	}
	var entered []uint64
	for e := range regions.Events() {
		entered = append(entered, e.Key)
	}
	if err != nil || !regions.Stats().Sparse || !slices.Equal(entered, []uint64{0, 1}) {
		t.Fatalf("events in %v, sparse %v, error %v", entered, regions.Stats().Sparse, err)
	}
}
