package zones_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// fenceSteps is what triggers see of a fence: each entry's state before and
// after it, and whether it travelled between them.
func fenceSteps(x *zones.Index) map[zones.Hit]string {
	c, steps := cut.Of(x).Cut, make(map[zones.Hit]string)
	for i := range c.Now.Layers {
		for r := range c.Now.Layers[i].View.All() {
			steps[zones.Hit{ID: r.ID, Layer: zones.LayerID(i)}] = fmt.Sprint("new", r.Box)
		}
		if i >= len(c.Before.Layers) {
			continue
		}
		for old := range c.Before.Layers[i].View.All() {
			change := query.Change{Old: old, Was: true}
			change.New, change.Is = c.Now.Layers[i].View.Get(old.ID)
			steps[zones.Hit{ID: old.ID, Layer: zones.LayerID(i)}] += fmt.Sprint("old", old.Box, old.Categories, old.Disabled, change.Travelled())
		}
	}
	return steps
}

func TestLoadedIndexGoesOnAsTheOriginal(t *testing.T) {
	_, sched := blankIndex(t)
	rapid.Check(t, func(t *rapid.T) {
		x, tick := zones.New(sched), uint64(0)
		twin := zones.New(sched) // is replaced by its own save again and again
		for range rapid.IntRange(1, 40).Draw(t, "steps") {
			layer, id := rapid.IntRange(0, len(x.Layers())-1).Draw(t, "layer"), rapid.Uint64Range(0, 4).Draw(t, "id")
			box, cats := tile(rapid.Uint64Range(0, 9).Draw(t, "tile")), rapid.Uint64Range(0, 2).Draw(t, "categories")
			box.Max.Z = float64(rapid.IntRange(0, 9).Draw(t, "height") / 9)
			op := rapid.IntRange(0, 11).Draw(t, "op")
			for _, x := range []*zones.Index{x, twin} {
				// Writes to absent IDs are refused, alike in both.
				_ = x.Layers()[layer].Write(func(e *zones.Editor) error {
					switch op {
					case 0, 1, 2, 3:
						return e.Put(id, box, cats)
					case 4:
						return e.Teleport(id, box)
					case 5:
						return e.Remove(id)
					case 6:
						return e.Disable(id)
					case 7:
						return e.Enable(id)
					case 8:
						return errors.Join(e.Clear(), e.Add(id, box))
					}
					return nil
				}).Wait()
				if n := len(x.Layers()); op == 9 && n < 4 {
					layerOn(t, x, zones.LayerOptions{Name: fmt.Sprint(n), Mode: zones.Mode(n % 2), Static: n == 2})
				}
			}
			if rapid.Bool().Draw(t, "reload") {
				data := bytesOf(t, twin)
				if rapid.Bool().Draw(t, "afresh") {
					twin = zones.New(sched)
				}
				if got := loadInto(t, twin, data); got != tick {
					t.Fatalf("tick %d, want %d", got, tick)
				}
			}
			if op >= 10 {
				tick++
				succeed(t, x.Fence(tick).Wait(), twin.Fence(tick).Wait())
				if got, want := fenceSteps(twin), fenceSteps(x); !maps.Equal(got, want) {
					t.Fatalf("the fence did\n%v, want\n%v", got, want)
				}
			}
			wantWorld(t, twin, worldIn(t, x))
		}
	})
}

func TestSaveOfManyFramesRoundTrips(t *testing.T) {
	x, _ := blankIndex(t)
	batch := x.Batch()
	for n := range uint64(10_000) {
		id, box := n*0x9e3779b97f4a7c15, tile(n)
		box.Max.Z = float64(n / 9000)
		succeed(t, batch.Add(id, box, n/5000))
		if n%7 == 0 {
			succeed(t, batch.Disable(id))
		}
	}
	succeed(t, batch.Commit(), x.Fence(3).Wait())
	long, got := strings.Repeat("0123456789", 70_000), ""
	data := bytesOf(t, x, textSection("long", &long))

	y, _ := blankIndex(t)
	loadInto(t, y, data, textSection("long", &got))
	wantWorld(t, y, worldIn(t, x))
	if !bytes.Equal(bytesOf(t, y, textSection("long", &got)), data) {
		t.Error("saving the loaded index gave other bytes")
	}
}

type writeFunc func([]byte) (int, error)

func (f writeFunc) Write(b []byte) (int, error) { return f(b) }

func TestSlowSaveKeepsItsTickAndStopsNothing(t *testing.T) {
	x, sched := blankIndex(t, jobs.WithWorkers(1))
	live := layerOn(t, x, zones.LayerOptions{Name: "live", Mode: zones.Versioned})
	succeed(t, live.Put(1, tile(1)))
	putTiles(t, x, 1, 3000, 0)
	// With this, the save needs two versions of the layer to stay as they are.
	succeed(t, x.Write(func(e *zones.Editor) error { return e.Move(5, tile(6)) }).Wait())
	want, note := worldIn(t, x), "tick 1"
	section := textSection("note", &note)
	section.Resource = new(deps.Resource)

	var buf bytes.Buffer
	disk := make(chan struct{})
	saved := x.StartSave(writeFunc(func(b []byte) (int, error) { <-disk; return buf.Write(b) }), section)
	// Chan does not help, so the only worker has to be free.
	<-deps.Go(sched, deps.Access{Writes: []*deps.Resource{section.Resource}}, func() error { note = "later"; return nil }).Chan()
	for tick := uint64(2); tick < 10; tick++ {
		putTiles(t, x, tick, 3000, tick)
		for n := range uint64(600) {
			succeed(t, live.Put(1, tile(n)))
		}
	}
	if saved.Done() {
		t.Fatal("done before anything was written")
	}
	close(disk)
	sched.Close()
	if !saved.Done() || saved.Err() != nil {
		t.Fatalf("after closing the scheduler: done %t, error %v", saved.Done(), saved.Err())
	}
	if n := x.Stats().Snapshots; n != 0 {
		t.Errorf("%d snapshots are still held", n)
	}

	y, _ := blankIndex(t)
	if tick := loadInto(t, y, buf.Bytes(), section); tick != 1 || note != "tick 1" {
		t.Errorf("loaded tick %d with note %q", tick, note)
	}
	wantWorld(t, y, want)
	if r, _ := cut.Of(y).Cut.Now.Layers[0].View.Get(5); r.Box != tile(5) {
		t.Errorf("at the saved fence, entry 5 was at %v", r.Box)
	}
}

func TestSavesHoldWholeCommits(t *testing.T) {
	x, sched := blankIndex(t)
	live := layerOn(t, x, zones.LayerOptions{Name: "live", Mode: zones.Versioned})
	var wg sync.WaitGroup
	defer wg.Wait()
	committed := make(chan uint64)
	wg.Go(func() {
		defer close(committed)
		for n := uint64(1); n <= 300; n++ {
			batch := live.Batch()
			for id := range uint64(100) {
				_ = batch.Put(id, tile(n)) // a refusal shows in the save
			}
			if err := batch.Commit(); err != nil {
				t.Error(err)
			}
			if n%7 == 0 {
				x.Fence(n)
			}
			select {
			case committed <- n:
			default:
				runtime.Gosched()
			}
		}
	})
	for n := range committed {
		y := zones.New(sched)
		loadInto(t, y, bytesOf(t, x))
		w := worldIn(t, y)
		first := w[zones.Hit{Layer: 1}].Box
		for _, e := range w {
			if e.Box != first {
				t.Fatalf("half a commit: %v and %v", e.Box, first)
			}
		}
		if len(w) != 100 || first.Min.X < float64(n) {
			t.Fatalf("%d entries at %v, after commit %d", len(w), first, n)
		}
	}
}

func TestSaveReportsAFullDiskAtAnyByte(t *testing.T) {
	data, _ := smallSave(t)
	x, _ := blankIndex(t)
	note := ""
	loadInto(t, x, data, textSection("note", &note))
	for size := range len(bytesOf(t, x, textSection("note", &note))) {
		for full, want := range map[error]error{syscall.ENOSPC: syscall.ENOSPC, nil: io.ErrShortWrite} {
			room := size
			err := x.Save(writeFunc(func(b []byte) (int, error) {
				if room -= len(b); room < 0 {
					return max(0, room+len(b)), full
				}
				return len(b), nil
			}), textSection("note", &note))
			if !errors.Is(err, want) {
				t.Fatalf("with room for %d bytes: %v, want %v", size, err, want)
			}
		}
	}
}

func TestFailedSaveWritesAndHoldsNothing(t *testing.T) {
	x, _ := blankIndex(t)
	text, broken := "", errors.New("broken")
	good := textSection("good", &text)
	for name, sections := range map[string][]zones.Section{
		"no name":   {textSection("", &text)},
		"long name": {textSection(strings.Repeat("n", 256), &text)},
		"twice":     {good, good},
		"no Save":   {{Name: "n"}},
		"failing":   {good, {Name: "n", Save: func() ([]byte, error) { return nil, broken }}},
	} {
		var buf bytes.Buffer
		for _, err := range []error{x.Save(&buf, sections...), x.StartSave(&buf, sections...).Wait()} {
			if _, ok := errors.AsType[*zones.SectionError](err); !ok || buf.Len() != 0 || errors.Is(err, broken) != (name == "failing") || errors.Is(err, zones.ErrSection) == (name == "failing") {
				t.Errorf("%s: wrote %d bytes, error %v", name, buf.Len(), err)
			}
		}
	}
	for _, err := range []error{
		x.Save(io.Discard, zones.Section{Name: "n", Save: func() ([]byte, error) { panic(broken) }}),
		x.StartSave(writeFunc(func([]byte) (int, error) { panic(broken) })).Wait(),
	} {
		if _, ok := errors.AsType[*jobs.PanicError](err); !ok {
			t.Errorf("a panic gave %v", err)
		}
	}
	succeed(t, x.Fence(1).Wait(), x.Fence(2).Wait())
	if n := x.Stats().Snapshots; n != 0 {
		t.Errorf("%d snapshots are still held", n)
	}
}

func TestSaveAndLoadAfterClose(t *testing.T) {
	data, _ := smallSave(t)
	for _, want := range []error{zones.ErrClosed, jobs.ErrClosed} {
		x, sched := blankIndex(t)
		if errors.Is(want, zones.ErrClosed) {
			x.Close()
		} else {
			sched.Close()
		}
		_, err := x.Load(bytes.NewReader(data))
		for _, err := range []error{err, x.Save(io.Discard), x.StartSave(io.Discard).Wait(), x.MarkLoaded(), x.Sync(storeOf()).Wait()} {
			if !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	}
}

func BenchmarkSaveAndLoadAMillion(b *testing.B) {
	x, _ := blankIndex(b)
	putTiles(b, x, 1, 1e6, 0)
	data := bytesOf(b, x)
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			succeed(b, x.Save(io.Discard))
		}
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			loadInto(b, x, data)
		}
	})
}

func TestQueriesWorkAtOnceAfterLoad(t *testing.T) {
	data, _ := smallSave(t)
	x, _ := blankIndex(t)
	loadInto(t, x, data)
	snap := x.Snapshot()
	defer snap.Release()
	hit, ok, err := snap.FirstHit(geom.NewRay(geom.Vec{Y: 20}, geom.Vec{Y: -1}), zones.Filter{})
	if err != nil || !ok || hit.Distance != 10 || snap.Tick() != 42 {
		t.Errorf("at tick %d the ray gave %v, %t, %v", snap.Tick(), hit, ok, err)
	}
}
