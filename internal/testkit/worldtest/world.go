// Package worldtest makes a small world with every part, for tests of the debug page.
package worldtest

import (
	"math"
	"sync"
	"testing"
	"time"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Markup is a name that would show if it were ever taken for HTML.
const Markup = `<img src=x onerror="document.title='run'"><b>&amp;`

// World is an index and its evaluators.
type World struct {
	Sched   *jobs.Scheduler
	Index   *zones.Index
	Regions *trigger.Regions
	Views   *fov.Views
	Volumes []*trigger.Volumes
	Pairs   *trigger.Pairs
	Next    uint64 // the coming tick

	t testing.TB
}

// Must panics on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// New returns an empty world that ends with the test.
func New(t testing.TB, opts ...zones.Option) *World {
	sched := jobs.New()
	t.Cleanup(sched.Close)
	index := zones.New(sched, opts...)
	layer := Must(index.AddLayer(zones.LayerOptions{Name: Markup}))
	return &World{
		t: t, Sched: sched, Index: index, Regions: trigger.NewRegions(index), Views: fov.New(index),
		Volumes: []*trigger.Volumes{Must(trigger.NewVolumes(index, layer.ID()))},
		Pairs:   Must(trigger.NewPairs(index, trigger.PairOptions{Filter: zones.Filter{Layers: zones.Only(layer.ID())}})),
	}
}

// Populate adds three entries, two of them in a region and one in a view, and two
// volumes that overlap. It returns the region.
func (r *World) Populate() trigger.Handle {
	r.OK(r.Index.Put(1, geom.Rect(10, 10, 12, 12)))
	r.OK(r.Index.Put(math.MaxUint64, geom.Rect(20, 20, 22, 22), 5))
	r.OK(r.Index.Put(3, geom.Rect(80, 20, 82, 22)))
	for id, x := range map[uint64]float64{8: 50, 9: 62} {
		place := geom.Transform{Position: geom.Vec{X: x, Y: 70}, Rotation: geom.Yaw(math.Pi / 4)}
		r.OK(r.Volumes[0].Put(trigger.Volume{ID: id, Size: geom.Vec{X: 20, Y: 4}, Transform: place}))
	}
	r.OK(r.Views.Put(4, fov.Observer{Shape: geom.Circle(geom.Vec{X: 80, Y: 20}, 10)}))
	h := Must(r.Regions.Create(trigger.Region{Key: 7, Shape: geom.Area(0, 0, 40, 40), Dwell: 1 << 30}))
	r.Tick()
	return h
}

// OK fails the test on an error.
func (r *World) OK(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Error(err)
	}
}

// Tick runs one tick.
func (r *World) Tick(after ...jobs.Handle) {
	tick := r.Next
	r.Next++
	fenced := r.Index.Fence(tick, r.Volumes[0].Sync(after...))
	r.OK(jobs.Combine(r.Regions.Evaluate(tick, fenced), r.Pairs.Evaluate(tick, fenced), r.Views.Evaluate(tick, fenced)).Wait())
}

// Run ticks until the test ends. Each tick begins with a job of 2 ms, which takes
// entry 1 in or out of Populate's region.
func (r *World) Run() {
	var wg sync.WaitGroup
	r.t.Cleanup(wg.Wait)
	wg.Go(func() {
		for r.t.Context().Err() == nil {
			x := 10 + 35*float64(r.Next%2)
			r.Tick(r.Sched.GoWith(jobs.Options{Name: Markup}, func() error {
				time.Sleep(2 * time.Millisecond)
				return r.Index.Move(1, geom.Rect(x, 10, x+2, 12))
			}))
			time.Sleep(10 * time.Millisecond)
		}
	})
}
