package run_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/run"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/cmd/stress/internal/verify"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/simd"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func small(name string) run.Options {
	return run.Options{Scene: scene.Config{Name: name, Entities: 2000, Seed: 7}, Ticks: 8}
}

func mustRun(t *testing.T, o run.Options) *run.Result {
	t.Helper()
	res, err := run.Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return res
}

func mustVerify(t *testing.T, o run.Options) {
	t.Helper()
	o.Verify = true
	res := mustRun(t, o)
	if res.Mismatches != 0 || res.VerifiedTicks != o.Ticks || res.Leaves == 0 || res.VerifiedSnapshots < int64(o.Readers) {
		t.Errorf("%s: got %+v", o.Scene.Name, res)
	}
}

func TestEverySceneVerifies(t *testing.T) {
	for _, name := range scene.Names() {
		o := small(name)
		o.Readers = 1
		mustVerify(t, o)
	}
}

func TestStaggeredAndSparseRunsVerify(t *testing.T) {
	o := small("churn")
	o.World.Every, o.Scene.Moving, o.Ticks = 4, new(0.05), 14
	mustVerify(t, o)
}

func TestRealFilesVerify(t *testing.T) {
	dir := os.Getenv("VICINITY_DATA")
	if dir == "" {
		t.Skip("VICINITY_DATA is not set")
	}
	for _, name := range []string{"geonames_zipcodes.csv", "ne_50m_urban_areas.geojson", "usgs_earthquakes.geojson"} {
		mustVerify(t, run.Options{Scene: scene.Config{Name: filepath.Join(dir, name), Read: scenefile.Options{}.ReadBoxes}, Ticks: 5})
	}
}

func TestEventHashDependsOnTheSceneAlone(t *testing.T) {
	o := small("churn")
	o.Scene.Entities, o.Ticks = 10_000, 4
	want := mustRun(t, o).EventHash
	for _, w := range []world.Options{
		{Workers: 1}, {Workers: 2, SIMD: new(simd.Go)}, {Workers: 8},
		{Executor: "goroutines", Workers: 3}, {Executor: "errgroup", Workers: 1}, {Executor: "errgroup", Workers: 8, SIMD: new(simd.Go)},
		{Executor: "inline", Workers: 1}, {Executor: "inline", Workers: 4},
	} {
		o.World = w
		if res := mustRun(t, o); res.EventHash != want || res.Mismatches != 0 {
			t.Errorf("%+v: hash %s, want %s; %v", w, res.EventHash, want, res.Differences)
		}
	}
	o.Scene.Seed++
	if mustRun(t, o).EventHash == want {
		t.Error("another seed gave the same hash")
	}
}

func mustCatch(t *testing.T, o run.Options, difference string) *run.Result {
	t.Helper()
	o.Verify = true
	res := mustRun(t, o)
	if res.Mismatches == 0 || !strings.Contains(res.Differences[0].Difference, difference) {
		t.Fatalf("got %v, want %q", res.Differences, difference)
	}
	return res
}

func TestWrongEventsAreCaught(t *testing.T) {
	for difference, spoil := range map[string]func([]peer.Event) []peer.Event{
		"missing event":    func(e []peer.Event) []peer.Event { return slices.Delete(e, 1, 2) },
		"duplicate event":  func(e []peer.Event) []peer.Event { return slices.Insert(e, 1, e[1]) },
		"unexpected event": func(e []peer.Event) []peer.Event { e[0].Enter = !e[0].Enter; return e },
		"not ordered":      func(e []peer.Event) []peer.Event { e[0], e[1] = e[1], e[0]; return e },
	} {
		o := small("swarm")
		o.Faults.Events = func(tick uint64, events []peer.Event) []peer.Event {
			if tick == 5 {
				return spoil(events)
			}
			return events
		}
		if res := mustCatch(t, o, difference); res.Differences[0].Tick != 5 || res.VerifiedTicks != 4 {
			t.Errorf("%s: got %+v, want it at tick 5", difference, res)
		}
	}
}

// torn shows the upper half of the IDs as an earlier snapshot has them.
type torn struct {
	verify.View
	earlier *zones.Snapshot
}

func (v torn) Get(h zones.Hit) (zones.Entry, error) {
	if h.ID > 1000 {
		return v.earlier.Get(h)
	}
	return v.View.Get(h)
}

func TestTornSnapshotIsCaught(t *testing.T) {
	o := small("swarm")
	var first zones.Snapshot
	o.Readers = 1
	o.Started = func(w *world.World) error { first = w.Index.Snapshot(); return nil }
	o.Stopped = func() { first.Release() }
	o.Faults.View = func(v verify.View) verify.View { return torn{v, &first} }
	mustCatch(t, o, "reader 1: torn snapshot")
}

// stuttering gives the first hit of each query twice.
type stuttering struct{ verify.View }

func (v stuttering) Append(dst []zones.Hit, s geom.Shape, f zones.Filter) ([]zones.Hit, error) {
	dst, err := v.View.Append(dst, s, f)
	return append(dst, dst[:min(1, len(dst))]...), err
}

func TestDuplicateHitIsCaught(t *testing.T) {
	o := small("swarm")
	o.Readers = 1
	o.Faults.View = func(v verify.View) verify.View { return stuttering{v} }
	mustCatch(t, o, "comes twice")
}

func TestOneWrongBoxOutsideEveryRegionIsCaught(t *testing.T) {
	o := small("swarm")
	o.Scene.Regions, o.Scene.Moving, o.Ticks = new(0), new(0.0), 1
	o.Started = func(w *world.World) error {
		snap := w.Index.Snapshot()
		defer snap.Release()
		e, err := snap.Get(zones.Hit{ID: 1234})
		return errors.Join(err, w.Index.Move(e.ID, e.Box.Grow(1e-9)))
	}
	mustCatch(t, o, "ID 1234 is at")
}

func TestEventOfAnUnknownRegionIsCaught(t *testing.T) {
	o := small("swarm")
	o.Started = func(w *world.World) error {
		_, err := w.Regions.Create(trigger.Region{Key: 1 << 40, Shape: geom.Area(0, 0, 50, 50)})
		return err
	}
	mustCatch(t, o, "unexpected event")
}

func TestPanicIsAMismatch(t *testing.T) {
	o := small("swarm")
	o.Faults.Events = func(uint64, []peer.Event) []peer.Event { panic("in a tick") }
	mustCatch(t, o, "panic: in a tick")
	o.Readers, o.Faults = 1, run.Faults{View: func(verify.View) verify.View { panic("in a query") }}
	mustCatch(t, o, "reader 1: panic: in a query")
}

func TestCancellingKeepsTheTicksSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := small("swarm")
	o.Ticks, o.Duration = 0, time.Hour
	o.Progress = func(ticks int, _ time.Duration) {
		if ticks == 8 {
			cancel()
		}
	}
	res, err := run.Run(ctx, o)
	if err != nil {
		t.Fatal(err)
	}
	if !res.Interrupted || res.Ticks != 8 || res.TickMS.P50 <= 0 || res.EventHash != mustRun(t, small("swarm")).EventHash {
		t.Errorf("got %+v", res)
	}
}

func TestFailureToStartIsAnError(t *testing.T) {
	o, refusal := small("swarm"), errors.New("no")
	o.Started = func(*world.World) error { return refusal }
	if _, err := run.Run(t.Context(), o); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
}

func TestHeapFigureLeavesOutTheVerifier(t *testing.T) {
	o := small("swarm")
	o.Scene.Entities, o.Ticks, o.World = 20_000, 3, world.Options{Executor: "inline", Workers: 1}
	plain := mustRun(t, o).HeapBytesPerEntity
	o.Verify = true
	// An exact 2D box and an ID alone are 40 bytes. The verifier keeps over 80.
	if verified := mustRun(t, o).HeapBytesPerEntity; plain < 40 || verified > plain+30 || verified < plain-30 {
		t.Errorf("%.0f bytes an entity, and %.0f when verifying", plain, verified)
	}
}
