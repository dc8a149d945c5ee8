package trigger

import (
	"errors"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// These tests look inside, for what no call of a shape or a method would show.

func TestALeaveOrADwellLeavesTheOthersWaitingInPlace(t *testing.T) {
	const crowd = 1000
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	rs := NewRegions(index)
	h, err := rs.Create(Region{Shape: geom.Area(0, 0, 1, 1), Dwell: 3})
	tick := func(n uint64) error { return rs.Evaluate(n, index.Fence(n)).Wait() }
	err = errors.Join(err, index.Put(0, geom.Box{}), tick(1))
	for id := range uint64(crowd) {
		err = errors.Join(err, index.Put(id+1, geom.Box{}))
	}
	if err := errors.Join(err, tick(2), index.Remove(1), tick(3), tick(4)); err != nil {
		t.Fatal(err)
	}
	if q := &rs.table.living(h).waiting; q.len() != crowd-1 || len(q.stays) != crowd+1 {
		t.Errorf("%d wait in a list of %d", q.len(), len(q.stays))
	}
}

func TestALookupTestsFewEditedRegions(t *testing.T) {
	sched := jobs.New()
	defer sched.Close()
	rs := NewRegions(zones.New(sched))
	var handles []Handle
	expectFew := func(x float64) {
		t.Helper()
		at := geom.Point(geom.Vec{X: x})
		found, err := rs.At(nil, at)
		tested := len(rs.registry.unindexed)
		rs.registry.edits.near(new(query.Scan), at, func(uint32) { tested++ })
		if err != nil || len(found) != 1 || tested > 10 {
			t.Fatalf("%d found of %d tested: %v", len(found), tested, err)
		}
	}
	for i := range 2000 {
		h, _ := rs.Create(Region{Shape: geom.Circle(geom.Vec{X: float64(3 * i)}, 1)})
		handles = append(handles, h)
	}
	expectFew(30)
	if err := rs.Evaluate(1).Wait(); err != nil {
		t.Fatal(err)
	}
	for i, h := range handles {
		if err := rs.Update(h, Region{Shape: geom.Circle(geom.Vec{X: float64(-3 - 3*i)}, 1)}); err != nil {
			t.Fatal(err)
		}
		expectFew(float64(-3 - 3*i))
	}
}

func TestFiltersPruneSweptRegions(t *testing.T) {
	const categories, layer = 0b0110, 2
	for _, c := range []struct {
		def   Region
		found bool
	}{
		{Region{}, true},
		{Region{Filter: zones.Filter{Any: 3, All: 6, None: 8, Layers: zones.Only(layer)}, Target: Both}, true},
		{Region{Filter: zones.Filter{Any: 1 | 1<<63}}, false},
		{Region{Filter: zones.Filter{All: 3}}, false},
		{Region{Filter: zones.Filter{None: 4}}, false},
		{Region{Filter: zones.Filter{Layers: zones.Only(1)}}, false},
		{Region{Target: Static}, false},
	} {
		var l locator
		l.resize(1)
		c.def.Swept = true
		l.stage(0, &region{live: true, placed: true, located: geom.Circle(geom.Vec{}, 1).Bounds(), def: c.def})
		l.commit(nil)
		near := new(pathSearch).along(&l.views[ontoXY], geom.Rect(-5, -5, -5, -5), geom.Rect(5, 5, 5, 5), sweptFilter(categories, layer, 0), false)
		if found := len(near) == 1; found != c.found {
			t.Errorf("%+v, target %d: found is %v", c.def.Filter, c.def.Target, found)
		}
	}
}

func TestPairsThatAreBeingReadAreNotReused(t *testing.T) {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	ps, err := NewPairs(index, PairOptions{})
	var held pairSet
	for id := range uint64(6) {
		if err = errors.Join(err, index.Put(id, geom.Box{}), ps.Evaluate(id, index.Fence(id)).Wait()); id == 1 {
			held = ps.hold()
		}
	}
	if err != nil || len(held.base.keys)+len(held.edits.keys) != 1 {
		t.Errorf("the reader has %v and %v: %v", held.base.keys, held.edits.keys, err)
	}
}
