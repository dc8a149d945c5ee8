package verify_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/verify"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

func newScene(t *testing.T) *scene.Scene {
	t.Helper()
	s, err := scene.New(scene.Config{Entities: 500, Regions: new(1)})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestWrongSchedulesAreCaught(t *testing.T) {
	// One letter a tick, for a region with a period of 3: e if it is evaluated.
	for ticks, want := range map[string]string{"-": "not evaluated", "e-e": "after 2 ticks", "e-----": "not evaluated", "e---e---": "not evaluated"} {
		s := newScene(t)
		oracle := verify.NewOracle(s, 3, 1)
		for i, letter := range ticks {
			if i > 0 {
				oracle.Advance(s.Step())
			}
			// With no events given, only the schedule's complaints matter here.
			err := oracle.CheckEvents(nil, []bool{letter == 'e'})
			if caught := err != nil && strings.Contains(err.Error(), want); caught != (i == len(ticks)-1) {
				t.Errorf("%s, tick %d: got %v", ticks, i, err)
			}
		}
	}
}

type dropsHit struct{ verify.View }

func (v dropsHit) Append(dst []zones.Hit, s geom.Shape, f zones.Filter) ([]zones.Hit, error) {
	dst, err := v.View.Append(dst, s, f)
	return dst[1:], err
}

type skipsNearest struct{ verify.View }

func (v skipsNearest) Nearest(dst []zones.Neighbor, p geom.Vec, k int, _ float64, f zones.Filter) ([]zones.Neighbor, error) {
	dst, err := v.View.Nearest(dst, p, k+1, math.Inf(1), f)
	return slices.Delete(dst, 3, 4), err
}

func TestWrongQueriesAreCaught(t *testing.T) {
	s := newScene(t)
	w, err := world.New(s, world.Options{NoRegions: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	if err := w.Tick(s.Load()); err != nil {
		t.Fatal(err)
	}
	snap := w.Index.Snapshot()
	defer snap.Release()
	oracle := verify.NewOracle(s, 1, 1)
	if err := oracle.CheckQueries(&snap); err != nil {
		t.Error(err)
	}
	for want, view := range map[string]verify.View{"is missing": dropsHit{&snap}, "nearest to": skipsNearest{&snap}} {
		if err := oracle.CheckQueries(view); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
