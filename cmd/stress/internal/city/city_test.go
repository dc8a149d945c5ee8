package city_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/city"
	"github.com/vicinity/vicinity/simd"
)

// play runs a small city, lets spoil change the last tick's report, and returns
// the first fault found.
func play(t *testing.T, ticks int, o world.Options, spoil func(*city.Report)) (totals *city.Totals, hash uint64, fault error) {
	t.Helper()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	s, err := scene.New(scene.Config{Entities: 2000, Seed: 4})
	must(err)
	w, err := world.New(s, o)
	must(err)
	defer func() { must(w.Close()) }()
	c, err := city.New(s, w, 1, 4)
	must(err)
	checker := city.NewChecker(c, s)
	for tick, changes := 0, s.Load(); tick < ticks && fault == nil; tick, changes = tick+1, s.Step() {
		must(c.Tick(changes))
		due := make([]bool, len(w.Handles))
		for h := range w.Regions.Evaluated() {
			due[slices.Index(w.Handles, h)] = true
		}
		hash = c.Hash(hash)
		report := c.Report(w.AppendEvents(nil), due)
		if spoil != nil && tick == ticks-1 {
			spoil(report)
		}
		fault = checker.Check(report)
	}
	return c.Totals(), hash, fault
}

func TestAllThreeSystemsMatchBruteForce(t *testing.T) {
	totals, hash, fault := play(t, 35, world.Options{Workers: 1}, nil)
	if fault != nil || min(totals.PairLeaves, totals.Moved, totals.Disappeared) == 0 {
		t.Fatalf("%v, with %+v", fault, totals)
	}
	if _, other, fault := play(t, 35, world.Options{Workers: 8, SIMD: new(simd.Go)}, nil); fault != nil || other != hash {
		t.Errorf("%v, with hash %x against %x on one worker", fault, other, hash)
	}
}

func TestFaultsAreCaught(t *testing.T) {
	for want, spoil := range map[string]func(*city.Report){
		"region event 1":          func(r *city.Report) { r.Regions = r.Regions[1:] },
		"region 0 is due":         func(r *city.Report) { r.Due[0] = false },
		"region 4 was evaluated":  func(r *city.Report) { r.Due[4] = true },
		"pair event 2":            func(r *city.Report) { r.Pairs[1] = r.Pairs[0] },
		"sighting 2":              func(r *city.Report) { r.Views[0].Seen = r.Views[0].Seen[1:] },
		"got no more, want {Obse": func(r *city.Report) { r.Views = r.Views[:len(r.Views)-1] },
	} {
		if _, _, fault := play(t, 4, world.Options{}, spoil); fault == nil || !strings.Contains(fault.Error(), want) {
			t.Errorf("got %v, want %q", fault, want)
		}
	}
}
