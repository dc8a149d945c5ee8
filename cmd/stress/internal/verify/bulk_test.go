package verify_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/verify"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// spoiled gets the call with one name wrong.
type spoiled struct {
	*zones.Index
	call string
}

func (s spoiled) filter(call string, f zones.Filter) zones.Filter {
	if call == s.call {
		f.Any = 1 << 50
	}
	return f
}

func (s spoiled) FindInShapes(dst *zones.Lists, shapes []geom.Shape, f zones.Filter, _ ...jobs.Handle) jobs.Handle {
	return s.Index.FindInShapes(dst, shapes, s.filter("FindInShapes", f))
}

func (s spoiled) FindOnRays(dst *zones.Lists, rays []geom.Ray, k int, f zones.Filter, _ ...jobs.Handle) jobs.Handle {
	return s.Index.FindOnRays(dst, rays, k, s.filter("FindOnRays []", f))
}

func (s spoiled) FindNeighbors(dst *zones.Lists, o zones.NeighborOptions, _ ...jobs.Handle) jobs.Handle {
	if o.K > 0 {
		o.Among = s.filter("FindNeighbors, nearest", o.Among)
	} else {
		o.Among = s.filter("FindNeighbors, within", o.Among)
	}
	return s.Index.FindNeighbors(dst, o)
}

type spoiledView struct {
	verify.View
	finder spoiled
}

func (v spoiledView) Cast(dst []zones.Neighbor, ray geom.Ray, f zones.Filter) ([]zones.Neighbor, error) {
	return v.View.Cast(dst, ray, v.finder.filter("Cast gave []", f))
}

func (v spoiledView) AppendSorted(dst []zones.Hit, shape geom.Shape, f zones.Filter) ([]zones.Hit, error) {
	dst, err := v.View.AppendSorted(dst, shape, f)
	if v.finder.call == "AppendSorted" {
		slices.Reverse(dst)
	}
	return dst, err
}

func TestWrongBulkCallsAreCaught(t *testing.T) {
	s := newScene(t)
	w, err := world.New(s, world.Options{NoRegions: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	oracle, changes := verify.NewOracle(s, 1, 1), s.Load()
	uncaught := []string{"FindInShapes", "AppendSorted", "FindOnRays []", "Cast gave []", "FindNeighbors, nearest", "FindNeighbors, within"}
	for range 8 {
		if err := w.Tick(changes); err != nil {
			t.Fatal(err)
		}
		snap, sample := w.Index.Snapshot(), oracle.Sample(changes)
		if err := oracle.CheckBulk(w.Index, &snap, sample); err != nil {
			t.Error(err)
		}
		uncaught = slices.DeleteFunc(uncaught, func(call string) bool {
			finder := spoiled{w.Index, call}
			err := oracle.CheckBulk(finder, spoiledView{&snap, finder}, sample)
			return err != nil && strings.Contains(err.Error(), call)
		})
		snap.Release()
		changes = s.Step()
		oracle.Advance(changes)
	}
	if len(uncaught) > 0 {
		t.Errorf("not caught: %q", uncaught)
	}
}
