package main

import (
	"math"
	"math/rand/v2"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

const (
	sight    = 18 // holds about ten boids at the start
	topSpeed = 2

	cohesion, alignment, separation = 0.002, 0.1, 1
)

// flock keeps its boids in slices. A boid's ID is its index in them.
type flock struct {
	sched *jobs.Scheduler
	index *zones.Index
	tick  uint64
	near  zones.Lists // reused, so that it stops allocating

	places, velocities []geom.Vec
	steered            []geom.Vec // the next velocities
}

func newFlock(sched *jobs.Scheduler) *flock { return &flock{sched: sched, index: zones.New(sched)} }

// scatter makes n boids, which are tick 0.
func (f *flock) scatter(n int) error {
	rng, side := rand.New(rand.NewPCG(1, 2)), 10*math.Sqrt(float64(n))
	random := func() geom.Vec { return geom.Vec{X: rng.Float64() - 0.5, Y: rng.Float64() - 0.5} }
	for range n {
		f.places, f.steered = append(f.places, random().Scale(side)), append(f.steered, random())
	}
	f.velocities = make([]geom.Vec, n)
	return f.moveAfter()
}

func (f *flock) runTo(tick uint64) error {
	for f.tick < tick {
		f.tick++
		found := f.index.FindNeighbors(&f.near, zones.NeighborOptions{Within: sight})
		steered := f.sched.For(len(f.places), f.steer, found)
		if err := f.moveAfter(steered); err != nil {
			return err
		}
	}
	return nil
}

// steer relies on the order of the lists: a sum of floats depends on the order of its terms.
func (f *flock) steer(r jobs.Range) error {
	for i := r.Lo; i < r.Hi; i++ {
		id, others := f.near.Entry(i).ID, f.near.IDs(i)
		velocity := f.velocities[id]
		var pull geom.Vec
		for _, other := range others {
			to := f.places[other].Sub(f.places[id])
			pull = pull.Add(to.Scale(cohesion - separation/(1+to.Dot(to))))
			pull = pull.Add(f.velocities[other].Sub(velocity).Scale(alignment))
		}
		velocity = velocity.Add(pull.Scale(1 / float64(max(1, len(others)))))
		f.steered[id] = velocity.Scale(topSpeed / max(topSpeed, velocity.Len()))
	}
	return nil
}

// moveAfter moves every boid once all have steered, and ends the tick.
func (f *flock) moveAfter(steered ...jobs.Handle) error {
	moved := f.sched.For(len(f.places), func(r jobs.Range) error {
		batch := f.index.Batch()
		defer batch.Discard()
		for id := r.Lo; id < r.Hi; id++ {
			f.velocities[id] = f.steered[id]
			f.places[id] = f.places[id].Add(f.velocities[id])
			if err := batch.Put(uint64(id), geom.Point(f.places[id])); err != nil {
				return err // steer needs every boid in the index, so the run ends here
			}
		}
		return batch.Commit()
	}, steered...)
	return jobs.Combine(moved, f.index.Fence(f.tick, moved)).Wait()
}
