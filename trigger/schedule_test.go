package trigger_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestRegionsMadeOneByOneAreStaggered(t *testing.T) {
	const every, n = 10, 100
	for _, gap := range []int{1, 4, 9, 10} {
		t.Run(fmt.Sprint("every ", gap, " ticks"), func(t *testing.T) {
			r := newRegionRig(t)
			for tick := range n*gap + 2*every {
				if tick%gap == 0 && tick < n*gap {
					r.create(trigger.Region{Shape: geom.Area(0, 0, 1, 1), Every: every})
				}
				r.step("")
			}
			for range every {
				if r.step(""); r.regions.Stats().Due != n/every {
					t.Fatalf("tick %d: %d due, want %d", r.tick, r.regions.Stats().Due, n/every)
				}
			}
		})
	}
}

func TestLoneRegionIsNeverLate(t *testing.T) {
	r := newRegionRig(t)
	r.tick = 122
	r.create(trigger.Region{Shape: geom.Area(0, 0, 1, 1), Every: 10})
	for i := range 25 {
		if r.step(""); (r.regions.Stats().Due == 1) != (i%10 == 0) {
			t.Fatalf("%d due after %d ticks", r.regions.Stats().Due, i)
		}
	}
}

func TestPiledRegionsAreQueriedNotMarked(t *testing.T) {
	const n = 400
	r := newRegionRig(t)
	for range n {
		r.create(trigger.Region{Shape: geom.Circle(geom.Vec{}, 10), Filter: zones.Filter{Any: 1}})
	}
	r.step("")
	for _, movers := range []uint64{5, n} {
		for id := range movers {
			r.ok(r.Put(id, dot(1, float64(r.tick))))
		}
		r.ok(r.Put(n+movers, dot(2, 2), 1), r.advance())
		if s := r.regions.Stats(); s.Sparse != (movers < n) || s.Enters != n*(r.tick-1) {
			t.Errorf("%d movers: %+v", movers, s)
		}
	}
}

func TestOccupantOfAnEditedRegionDoesNotPass(t *testing.T) {
	r := newRegionRig(t)
	swept := r.create(trigger.Region{Shape: geom.Area(0, 0, 5, 5), Swept: true})
	other := r.create(trigger.Region{Shape: geom.Area(50, 50, 60, 60)})
	r.ok(r.Add(1, dot(1, 1)))
	r.step("enter 1")
	r.ok(r.Move(1, dot(8, 1)), r.regions.EvaluateOne(2, other, r.Fence(2)).Wait())
	r.ok(r.regions.Update(swept, trigger.Region{Shape: geom.Area(0, 0, 9, 9), Swept: true}), r.regions.Evaluate(2).Wait())
	for e := range r.regions.Events() {
		t.Errorf("%+v for an entry that stayed inside", e)
	}
}

func TestRegionsAreStaggeredInTheOrderOfTheirHandles(t *testing.T) {
	r := newRegionRig(t)
	var handles []trigger.Handle
	for range 5 {
		handles = append(handles, r.create(trigger.Region{Shape: geom.Area(0, 0, 1, 1), Every: 5}))
	}
	for range 5 {
		r.step("")
	}
	for _, h := range handles {
		r.step("")
		if due := slices.Collect(r.regions.Evaluated()); !slices.Equal(due, []trigger.Handle{h}) {
			t.Fatalf("tick %d: %v are due, want %v", r.tick, due, h)
		}
	}
}
