package chaos_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/run"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func storm(name string) run.Options {
	return run.Options{Scene: scene.Config{Name: name, Entities: 1000, Seed: 3}, Ticks: 9, Verify: true, Chaos: true}
}

func mustRun(t *testing.T, o run.Options) *run.Result {
	t.Helper()
	res, err := run.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func TestChaosChangesNoAnswer(t *testing.T) {
	executors := []string{"pool", "goroutines", "errgroup", "inline"}
	for i, name := range scene.Names() {
		if testing.Short() && name != "churn" && name != scene.City {
			continue
		}
		o := storm(name)
		o.World = world.Options{Executor: executors[i%4], Workers: 1 + i%3, Every: 1 + i%2}
		got := mustRun(t, o)
		o.Chaos, o.Verify = false, false
		if calm := mustRun(t, o); got.Mismatches > 0 || got.VerifiedTicks != o.Ticks || got.EventHash != calm.EventHash {
			t.Errorf("%s: hash %s, want %s; %v", name, got.EventHash, calm.EventHash, got.Differences)
		}
	}
}

func TestEveryFaultHappens(t *testing.T) {
	o := storm("churn")
	o.Ticks = 20
	// Conflicts and overtaken stalls are up to the scheduler, so it gets more tries.
	for ; ; o.Scene.Seed++ {
		res := mustRun(t, o)
		if res.Mismatches > 0 {
			t.Fatal(res.Differences)
		}
		var absent []string
		for field, value := range reflect.ValueOf(*res.Chaos).Fields() {
			if value.IsZero() {
				absent = append(absent, field.Name)
			}
		}
		if absent == nil {
			return
		}
		if o.Scene.Seed == 20 {
			t.Fatalf("there were no %v", absent)
		}
	}
}

// meddle calls fn between ticks, as a fault in the library might act.
func meddle(o *run.Options, fn func(w *world.World, tick int)) {
	var w *world.World
	o.Started = func(started *world.World) error { w = started; return nil }
	o.Progress = func(tick int, _ time.Duration) { fn(w, tick) }
}

// add changes the numbers that some of a layer's entries carry. Their boxes stay
// right if each amount is a multiple of 61.
func add(w *world.World, name string, amounts ...int64) error {
	layer := w.Index.Layer(name)
	return layer.Write(func(e *zones.Editor) error {
		for id, amount := range amounts {
			old, err := e.Get(uint64(id))
			if err == nil {
				err = e.Update(old.ID, old.Box, old.Categories+uint64(amount))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}).Wait()
}

func TestItsOwnChecksCanFail(t *testing.T) {
	for difference, spoil := range map[string]func(*world.World) error{
		"part of a Versioned commit": func(w *world.World) error { return add(w, "chaos accounts", 61) },
		"commits that succeeded":     func(w *world.World) error { return add(w, "chaos accounts", 61, -61) },
		"torn entry":                 func(w *world.World) error { return add(w, "chaos accounts", 1, -1) },
		"edited region": func(w *world.World) error {
			for h, info := range w.Regions.All() {
				if info.Key >= scene.MaxRegions {
					info.Shape = geom.Area(-2, -2, -1, -1)
					_ = w.Regions.Update(h, info.Region) // it may have been destroyed
				}
			}
			return nil
		},
		"checksum": func(w *world.World) error { return w.Index.Put(1<<50, geom.Rect(-9, -9, -8, -8)) },
	} {
		o := storm("swarm")
		o.Verify = false
		meddle(&o, func(w *world.World, tick int) {
			if tick == 5 {
				if err := spoil(w); err != nil {
					t.Error(err)
				}
			}
		})
		if res := mustRun(t, o); res.Mismatches == 0 || !strings.Contains(res.Differences[0].Difference, difference) {
			t.Errorf("got %v, want %q", res.Differences, difference)
		}
	}
}

func TestShortSoak(t *testing.T) {
	o := storm("churn")
	o.Ticks, o.Duration = 0, 1500*time.Millisecond
	o.World.Workers = 64 // enough for a busy layer to spread its lists
	if testing.Short() {
		o.Duration /= 3
	}
	// A busy machine may not get past the warm-up, so the heap is not judged here.
	if res := mustRun(t, o); res.Mismatches > 0 || res.VerifiedTicks != res.Ticks {
		t.Errorf("got %+v", res)
	}
}
