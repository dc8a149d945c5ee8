package fov_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

var kinds = []string{"plain", "rule", "nearest"}

// crowd gives each of n entries an observer that follows it and sees about 20
// others. It returns a function that moves them all and fences, in a cycle of two ticks.
func crowd(r *rig, n int, kind string) (move func()) {
	rng, side := rand.New(rand.NewPCG(1, 2)), 10*math.Sqrt(float64(n))
	o := fov.Observer{Shape: geom.Circle(geom.Vec{}, 24), SkipFollowed: true}
	switch kind {
	case "rule":
		team, err := fov.AddComponent(r.Views, fov.Accessor[uint64]{Name: "team", Get: func(h zones.Hit) (uint64, bool) { return h.ID % 4, true }})
		r.ok(err)
		foes, err := fov.AddRule(r.Views, "foes", team.Select(), func(c *fov.Candidate, own uint64) fov.Selection {
			if t, _ := team.Get(c.Hit); t == own {
				return fov.Nothing
			}
			return team.Select()
		})
		r.ok(err)
		o.Predicate = foes.With(1)
	case "nearest":
		o.Nearest, o.ExitMargin = 8, 2
	}
	boxes := make([][2]geom.Box, n)
	for i := range boxes {
		x, y := side*rng.Float64(), side*rng.Float64()
		b := geom.Rect(x, y, x+2, y+2)
		boxes[i] = [2]geom.Box{b, b.Translate(geom.Vec{X: rng.Float64() - 0.5, Y: rng.Float64() - 0.5})}
		o.Follow = &zones.Hit{ID: uint64(i)}
		r.ok(r.Put(uint64(i), o))
	}
	return func() {
		r.tick++
		batch := r.index.Batch()
		for i := range boxes {
			r.is(batch.Put(uint64(i), boxes[i][r.tick%2]), nil)
		}
		r.is(batch.Commit(), nil)
		r.is(r.index.Fence(r.tick).Wait(), nil)
	}
}

func TestASteadyTickAllocatesNothingPerObserver(t *testing.T) {
	const n = 500
	for _, kind := range kinds {
		r := newRig(t)
		move := crowd(r, n, kind)
		info, err := r.Get(0)
		r.ok(err)
		tick := func() {
			move()
			for id := range uint64(n) {
				info.Follow.ID = id
				r.is(r.Put(id, info.Observer), nil)
			}
			r.is(r.Evaluate(r.tick).Wait(), nil)
		}
		for range 8 {
			tick()
		}
		if allocs := testing.AllocsPerRun(10, tick); allocs > n/25 || r.Stats().Seen < 5*n {
			t.Errorf("%s: %v allocations a tick; %+v", kind, allocs, r.Stats())
		}
	}
}

func BenchmarkEvaluate(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		for _, kind := range kinds {
			b.Run(fmt.Sprintf("%s/%d", kind, n), func(b *testing.B) {
				r := newRig(b)
				move := crowd(r, n, kind)
				for range 3 {
					move()
					r.ok(r.Evaluate(r.tick).Wait())
				}
				b.ReportAllocs()
				for b.Loop() {
					b.StopTimer()
					move()
					b.StartTimer()
					r.is(r.Evaluate(r.tick).Wait(), nil)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/observer")
				b.ReportMetric(float64(r.Stats().Seen)/float64(n), "seen/observer")
			})
		}
	}
}
