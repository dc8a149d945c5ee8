package zones_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestLoadReplacesARunningWorld(t *testing.T) {
	data, want := smallSave(t)
	x, _ := blankIndex(t)
	layerOn(t, x, zones.LayerOptions{Name: "walls", Static: true, Margin: 3})
	live := layerOn(t, x, zones.LayerOptions{Name: "live", Mode: zones.Versioned})
	extra := layerOn(t, x, zones.LayerOptions{Name: "extra"})
	succeed(t, extra.Put(1, tile(1)), live.Put(50, tile(50)))
	putTiles(t, x, 100, 10, 5)
	held, open := x.Snapshot(), live.Batch()
	defer held.Release()
	succeed(t, open.Put(51, tile(51)), x.Put(77, tile(77)), extra.Put(2, tile(2)))

	loadInto(t, x, data)
	wantWorld(t, x, want)
	if err := open.Commit(); !errors.Is(err, zones.ErrConflict) {
		t.Errorf("a transaction from before the load: %v", err)
	}
	if _, ok := x.Report(100); ok {
		t.Error("an undone tick still has a report")
	}
	if err := x.Fence(41).Wait(); !errors.Is(err, zones.ErrTick) {
		t.Errorf("a fence before the loaded tick: %v", err)
	}
	succeed(t, x.Fence(43).Wait())
	wantWorld(t, x, want)
	if e, err := held.Get(zones.Hit{ID: 9}); e.Box != tile(14) {
		t.Errorf("a snapshot from before the load has %v, %v", e, err)
	}
	later := live.Batch()
	succeed(t, later.Put(51, tile(51)), later.Commit())
}

func TestLoadRefusesLayersThatDoNotMatch(t *testing.T) {
	data, _ := smallSave(t)
	for _, o := range []zones.LayerOptions{{Name: "live", Static: true}, {Name: "walls"}} {
		for _, late := range []bool{false, true} {
			x, _ := blankIndex(t)
			putTiles(t, x, 1, 3, 0)
			want := worldIn(t, x)
			if !late {
				layerOn(t, x, o)
			}
			_, err := x.Load(bytes.NewReader(data), zones.Section{Name: "note", Load: func([]byte) (func(), error) {
				layerOn(t, x, o)
				return func() { t.Error("a section was installed") }, nil
			}})
			if !errors.Is(err, zones.ErrLayer) || len(x.Layers()) != 2 {
				t.Errorf("with %+v: %d layers, error %v", o, len(x.Layers()), err)
			}
			wantWorld(t, x, want)
		}
	}
}

func TestLoadInstallsAllSectionsOrNone(t *testing.T) {
	data, _ := smallSave(t)
	x, _ := blankIndex(t)
	note, broken := "mine", errors.New("broken")
	for want, bad := range map[error]zones.Section{
		zones.ErrNoSection: textSection("other", &note),
		broken:             {Name: "empty", Load: func([]byte) (func(), error) { return nil, broken }},
	} {
		_, err := x.Load(bytes.NewReader(data), textSection("note", &note), bad)
		if e, ok := errors.AsType[*zones.SectionError](err); !ok || e.Name != bad.Name || !errors.Is(err, want) || note != "mine" {
			t.Errorf("note %q, error %v, want %v", note, err, want)
		}
		wantWorld(t, x, nil)
	}
}

func TestLoadWaitsForASectionsReaders(t *testing.T) {
	data, _ := smallSave(t)
	x, sched := blankIndex(t)
	var store deps.Resource
	var decoded jobs.Promise
	note, seen := "mine", ""
	reader := deps.Go(sched, deps.Access{Reads: []*deps.Resource{&store}}, func() error { seen = note; return nil }, decoded.Handle())
	loadInto(t, x, data, zones.Section{Name: "note", Resource: &store, Load: func(data []byte) (func(), error) {
		go decoded.Complete(nil)
		return func() { note = string(data) }, nil
	}})
	if !reader.Done() || seen != "mine" || note != "hello" {
		t.Errorf("the reader saw %q, and the note is %q", seen, note)
	}
}

func TestLoadReadsOneSaveFromAStream(t *testing.T) {
	data, want := smallSave(t)
	x, _ := blankIndex(t)
	broken := errors.New("broken")
	stream := io.MultiReader(iotest.OneByteReader(bytes.NewReader(slices.Concat(data, data, data[:100]))), iotest.ErrReader(broken))
	for _, wantErr := range []error{nil, nil, broken} {
		if _, err := x.Load(stream); !errors.Is(err, wantErr) || errors.Is(err, zones.ErrCorrupt) {
			t.Fatalf("got %v, want %v", err, wantErr)
		}
		wantWorld(t, x, want)
	}
}

func TestSnapshotsSeeWholeLoads(t *testing.T) {
	// In save n, both layers have n entries; at its cut, one has none.
	var saves [][]byte
	for n := uint64(1); n <= 2; n++ {
		x, _ := blankIndex(t)
		putTiles(t, x, n, n, 0)
		live := layerOn(t, x, zones.LayerOptions{Name: "live", Mode: zones.Versioned})
		for id := range n {
			succeed(t, live.Put(id, tile(id)))
		}
		saves = append(saves, bytesOf(t, x))
	}
	x, _ := blankIndex(t)
	look := func() {
		snap := x.Snapshot()
		defer snap.Release()
		if n, err := snap.Count(geom.Circle(geom.Vec{}, 10), zones.Filter{}); uint64(n) != 2*snap.Tick() {
			t.Errorf("%d entries at tick %d, error %v", n, snap.Tick(), err)
		}
	}
	var stop atomic.Bool
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop.Store(true)
	wg.Go(func() {
		for !stop.Load() && !t.Failed() {
			look()
		}
	})
	for i := range 200 {
		loadInto(t, x, saves[i%2])
	}
}

func eventsAt(t fataler, x *zones.Index, regions *trigger.Regions, tick uint64) []trigger.Event {
	t.Helper()
	succeed(t, regions.Evaluate(tick, x.Fence(tick)).Wait())
	return slices.Collect(regions.Events())
}

func TestLoadedRegionsGiveTheOriginalEvents(t *testing.T) {
	x, sched := blankIndex(t)
	live, regions := layerOn(t, x, zones.LayerOptions{Name: "live", Mode: zones.Versioned}), trigger.NewRegions(x)
	_, err := regions.Create(trigger.Region{Shape: geom.Circle(tile(10).Min, 1), Swept: true})
	succeed(t, err, x.Put(1, tile(10)), live.Put(2, tile(0)), live.Put(3, tile(0)))
	eventsAt(t, x, regions, 1)
	// 1 stays inside, 2 passes through and 3 jumps over.
	succeed(t, live.Move(2, tile(20)), live.Teleport(3, tile(20)))

	y := zones.New(sched)
	loaded := trigger.NewRegions(y)
	loadInto(t, y, bytesOf(t, x, regions.Section("regions", nil)), loaded.Section("regions", nil))
	got, want := eventsAt(t, y, loaded, 2), eventsAt(t, x, regions, 2)
	if !slices.Equal(got, want) || len(got) != 2 || got[0].ID != 2 || got[1].ID != 2 {
		t.Errorf("events %v, and originally %v", got, want)
	}
	succeed(t, y.Remove(1))
	if got := eventsAt(t, y, loaded, 3); len(got) != 1 || got[0].ID != 1 || got[0].Kind != trigger.Leave {
		t.Errorf("removing the saved occupant gave %v", got)
	}
}
