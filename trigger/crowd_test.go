package trigger_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
)

// TestCrowdedRegion keeps its count near each size at which occupants are
// compared or events are ordered in another way, and shuffles them in the tree.
func TestCrowdedRegion(t *testing.T) {
	for _, occupants := range []int{3, 64, 128, 255, 1000} {
		for _, turnover := range []int{1, 10, 40} {
			t.Run(fmt.Sprint(occupants, "/", turnover), func(t *testing.T) {
				r, rng := newRegionRig(t), rand.New(rand.NewPCG(1, uint64(occupants)))
				r.create(trigger.Region{Shape: geom.Area(0, 0, 100, 100)})
				inside := make([]bool, 2*occupants)
				for tick := range 40 {
					var want []string
					for i, was := range inside {
						if tick == 0 {
							inside[i] = i%2 == 0
						} else if rng.IntN(len(inside)) < 2*turnover {
							inside[i] = !was
						}
						id, x := uint64(i)*uint64(i)<<20, 200+rng.Float64()*100
						if inside[i] {
							x -= 200
						}
						if inside[i] != was {
							want = append(want, fmt.Sprint(map[bool]string{true: "enter ", false: "leave "}[inside[i]], id))
						}
						if inside[i] != was || tick%3 == 0 {
							r.ok(r.Put(id, dot(x, rng.Float64()*100)))
						}
					}
					r.step(strings.Join(want, ", "))
				}
			})
		}
	}
}

func TestMillionsOfEventsKeepTheirOrder(t *testing.T) {
	const regions, entries = 250, 10_000
	r := newRegionRig(t, jobs.WithWorkers(1))
	for i := range uint64(regions) {
		r.create(trigger.Region{Key: i, Shape: geom.Area(float64(i), 0, entries+regions, 1)})
	}
	for id := range uint64(entries) {
		r.ok(r.Add(id, dot(float64(id), 0)))
	}
	r.ok(r.advance())
	var key, id uint64
	for e := range r.regions.Events() {
		if e.Key != key || e.ID != id {
			t.Fatalf("got %+v, want key %d and ID %d", e, key, id)
		}
		if id++; id == entries {
			key, id = key+1, key+1
		}
	}
	if key != regions {
		t.Errorf("the events end at key %d", key)
	}
}
