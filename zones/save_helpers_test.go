package zones_test

import (
	"bytes"
	"maps"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// savedWorld is every entry of an index.
type savedWorld map[zones.Hit]zones.Entry

// fataler is what testing and rapid have in common.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any) // as in fmt
}

func succeed(t fataler, errs ...error) {
	t.Helper()
	for i, err := range errs {
		if err != nil {
			t.Fatalf("call %d: %v", i, err)
		}
	}
}

func blankIndex(t testing.TB, opts ...jobs.Option) (*zones.Index, *jobs.Scheduler) {
	sched := jobs.New(opts...)
	t.Cleanup(sched.Close)
	return zones.New(sched), sched
}

func layerOn(t fataler, x *zones.Index, o zones.LayerOptions) *zones.Layer {
	t.Helper()
	l, err := x.AddLayer(o)
	succeed(t, err)
	return l
}

func worldIn(t fataler, x *zones.Index) savedWorld {
	t.Helper()
	snap := x.Snapshot()
	defer snap.Release()
	w := make(savedWorld)
	for e, err := range snap.All(zones.Filter{}) {
		succeed(t, err)
		w[e.Hit] = e
	}
	return w
}

func wantWorld(t fataler, x *zones.Index, want savedWorld) {
	t.Helper()
	if got := worldIn(t, x); !maps.Equal(got, want) {
		for h, e := range want {
			if got[h] != e {
				t.Fatalf("entry is %v, want %v", got[h], e)
			}
		}
		t.Fatalf("%d entries, want %d", len(got), len(want))
	}
}

func bytesOf(t fataler, x *zones.Index, sections ...zones.Section) []byte {
	t.Helper()
	var buf bytes.Buffer
	succeed(t, x.Save(&buf, sections...))
	return buf.Bytes()
}

func loadInto(t fataler, x *zones.Index, data []byte, sections ...zones.Section) uint64 {
	t.Helper()
	tick, err := x.Load(bytes.NewReader(data), sections...)
	succeed(t, err)
	return tick
}

func textSection(name string, text *string) zones.Section {
	return zones.Section{
		Name: name,
		Save: func() ([]byte, error) { return []byte(*text), nil },
		Load: func(data []byte) (func(), error) { return func() { *text = string(data) }, nil },
	}
}

func tile(n uint64) geom.Box {
	x, y := float64(n%1000), float64(n/1000)
	return geom.Rect(x, y, x+0.5, y+0.5)
}

// putTiles gives the default layer the IDs below n, each at the tile shift
// places on, and fences.
func putTiles(t fataler, x *zones.Index, tick, n, shift uint64) {
	t.Helper()
	batch := x.Batch()
	for id := range n {
		if err := batch.Put(id, tile(id+shift)); err != nil {
			t.Fatalf("%v", err)
		}
	}
	succeed(t, batch.Commit(), x.Fence(tick).Wait())
}

// smallSave returns a save with every kind of frame, column and change, and its entries.
func smallSave(t testing.TB) ([]byte, savedWorld) {
	x, _ := blankIndex(t)
	walls := layerOn(t, x, zones.LayerOptions{Name: "walls", Static: true, Margin: 0.25})
	live := layerOn(t, x, zones.LayerOptions{Name: "live", Mode: zones.Versioned})
	cube := geom.Box{Min: geom.Vec{X: -10, Y: -10, Z: -10}, Max: geom.Vec{X: 10, Y: 10, Z: 10}}
	succeed(t, x.Add(0, tile(1)), walls.Add(1<<64-1, cube, 1<<63), live.Add(1, tile(1), 5), live.Disable(1),
		live.Add(2, tile(2)), live.Add(3, tile(3)), x.Fence(42).Wait(),
		live.Enable(1), live.Teleport(2, tile(20)), live.Remove(3), live.Add(4, tile(4)))
	note, empty := "hello", ""
	want := make(savedWorld)
	for _, e := range []zones.Entry{
		{Hit: zones.Hit{ID: 0}, Box: tile(1)},
		{Hit: zones.Hit{ID: 1<<64 - 1, Layer: 1}, Box: cube, Categories: 1 << 63},
		{Hit: zones.Hit{ID: 1, Layer: 2}, Box: tile(1), Categories: 5},
		{Hit: zones.Hit{ID: 2, Layer: 2}, Box: tile(20)},
		{Hit: zones.Hit{ID: 4, Layer: 2}, Box: tile(4)},
	} {
		want[e.Hit] = e
	}
	return bytesOf(t, x, textSection("note", &note), textSection("empty", &empty)), want
}
