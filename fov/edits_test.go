package fov_test

import (
	"slices"
	"testing"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// A client that reconnects must not be sent changes to what the old one saw.
func TestAnObserverPutAnewGetsNothingOfTheOldOne(t *testing.T) {
	r := newRig(t)
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	for x := range 2 {
		r.at(5, float64(x), 0)
		r.sees(5)
	}
	r.ok(r.Remove(1))
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	if got := slices.Collect(r.Results()); got != nil {
		t.Errorf("got %+v", got)
	}
	if s := r.sees(5).Seen[0]; s.Change != fov.Appeared {
		t.Errorf("got %+v", s)
	}
}

func TestARuleNeverRunsInAnEvaluationThatDoesNotGuardItsStore(t *testing.T) {
	r := newRig(t)
	r.at(5, 0, 0)
	var gate jobs.Promise
	early := r.Evaluate(0, r.index.Fence(0), gate.Handle())

	var store deps.Resource
	reads := 0
	late, err := fov.AddComponent(r.Views, fov.Accessor[int]{Name: "late", Resource: &store, Get: func(zones.Hit) (int, bool) { reads++; return 0, true }})
	r.ok(err)
	rule, err := fov.AddRule(r.Views, "late", late.Select(), func(*fov.Candidate, struct{}) fov.Selection { return fov.Bare })
	r.ok(err)
	r.ok(r.Put(1, fov.Observer{Shape: around, Predicate: rule.With(struct{}{})}))
	gate.Complete(nil)
	if r.ok(early.Wait()); reads != 0 {
		t.Error("an evaluation read a store that it had not declared")
	}
	r.sees(5)
}

func TestARulesQueriesDoNotAllocate(t *testing.T) {
	r := newRig(t)
	rule, err := fov.AddRule(r.Views, "sight", fov.Nothing, func(c *fov.Candidate, _ struct{}) fov.Selection {
		for range c.Search(geom.Circle(c.Box.Center(), 1), zones.Filter{Any: 1}) {
			return fov.Nothing
		}
		if _, blocked := c.FirstHit(geom.Segment(c.Eye, c.Box.Center()), zones.Filter{Any: 1}); blocked {
			return fov.Nothing
		}
		return fov.Bare
	})
	r.ok(err)
	r.ok(r.index.Put(100, geom.Rect(4, -1, 4, 1), 1))
	for id := range uint64(30) {
		r.at(id, float64(id)/3, 0)
		r.ok(r.Put(id, fov.Observer{Shape: around, Predicate: rule.With(struct{}{})}))
	}
	tick := func() { r.is(r.try(), nil) }
	for range 4 {
		tick()
	}
	if allocs := testing.AllocsPerRun(5, tick); allocs > 20 || r.Stats().Seen != 30*9 {
		t.Errorf("%v allocations a tick; %+v", allocs, r.Stats())
	}
}
