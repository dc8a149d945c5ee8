package zones_test

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func storeOf(chunks ...zones.Chunk) zones.Source {
	return zones.Source{Chunks: func(bool) iter.Seq[zones.Chunk] { return slices.Values(chunks) }}
}

// lot returns a turned block at place n of a grid.
func lot(id, n uint64) zones.Block {
	return zones.Block{ID: id, Center: tile(n).Min.Scale(64), Direction: geom.Vec{X: 1, Y: float64(n % 5)}, Width: 2, Depth: 3, Categories: n % 3}
}

// lots returns a chunk of the blocks with IDs from first on, each at the place of its ID.
func lots(flags zones.ChunkFlags, first, n int) zones.Chunk {
	return zones.Chunk{Flags: flags, Len: n, Block: func(i int) zones.Block { return lot(uint64(first+i), uint64(first+i)) }}
}

func (w savedWorld) putBlock(t fataler, layer zones.LayerID, b zones.Block) {
	box, err := zones.Grid{}.Box(b)
	succeed(t, err)
	h := zones.Hit{ID: b.ID, Layer: layer}
	w[h] = zones.Entry{Hit: h, Box: box, Categories: b.Categories}
}

func TestSyncAgainstAMap(t *testing.T) {
	_, sched := blankIndex(t)
	rapid.Check(t, func(t *rapid.T) {
		x := zones.New(sched)
		l := layerOn(t, x, zones.LayerOptions{Name: "blocks", Static: true, Mode: zones.Mode(rapid.IntRange(0, 1).Draw(t, "mode"))})
		want := make(savedWorld)
		for range rapid.IntRange(1, 8).Draw(t, "syncs") {
			rebuild := rapid.IntRange(0, 3).Draw(t, "rebuild") == 0
			if rebuild {
				succeed(t, l.MarkLoaded())
				wantWorld(t, x, want)
				clear(want)
			}
			var chunks []zones.Chunk
			var deleted []zones.Hit
			stored := make(savedWorld)
			for range rapid.IntRange(0, 5).Draw(t, "chunks") {
				flags := rapid.SampledFrom([]zones.ChunkFlags{0, 1, 1, 1, 2, 2, 2, 3, 4, 5, 6, 8, 9, 10, 12, 15}).Draw(t, "flags")
				var blocks []zones.Block
				for _, id := range rapid.SliceOfN(rapid.Uint64Range(0, 9), 0, 4).Draw(t, "ids") {
					b, h := lot(id, rapid.Uint64Range(0, 99).Draw(t, "place")), zones.Hit{ID: id, Layer: l.ID()}
					switch {
					case flags&zones.Deleted != 0:
						deleted, b = append(deleted, h), zones.Block{ID: id}
					case flags&zones.Temporary != 0 && flags&zones.Updated != 0:
						delete(want, h)
					case flags&zones.Temporary == 0 && (rebuild || flags != 0):
						stored.putBlock(t, l.ID(), b)
					}
					blocks = append(blocks, b)
				}
				chunks = append(chunks, zones.ChunkOf(flags, blocks...))
			}
			maps.Copy(want, stored)
			for _, h := range deleted {
				delete(want, h)
			}
			succeed(t, l.Sync(storeOf(chunks...)).Wait())
			wantWorld(t, x, want)
		}
	})
}

func TestSyncOfUnevenChunksIsFoundAtEveryHeight(t *testing.T) {
	for _, opts := range [][]zones.Option{nil, {zones.WithoutSIMD()}} {
		_, sched := blankIndex(t, jobs.WithWorkers(4))
		x, want := zones.New(sched, opts...), make(savedWorld)
		var chunks []zones.Chunk
		for _, n := range []int{1, 0, 2047, 5000, 3, 128, 2048} {
			chunks = append(chunks, lots(zones.Created, len(want), n))
			for i := range n {
				want.putBlock(t, 0, chunks[len(chunks)-1].Block(i))
			}
		}
		succeed(t, x.Sync(storeOf(chunks...)).Wait())
		wantWorld(t, x, want)
		snap := x.Snapshot()
		for id := uint64(0); id < 9000; id += 89 {
			p, only := lot(id, id).Center, []zones.Hit{{ID: id}}
			p.Z = math.Pow(-9, float64(id%12))
			hits, err1 := snap.Append(nil, geom.Sphere(p, 1), zones.Filter{})
			near, err2 := snap.Nearest(nil, p, 1, math.Inf(1), zones.Filter{})
			first, _, err3 := snap.FirstHit(geom.NewRay(p, geom.Vec{Z: -1}), zones.Filter{})
			succeed(t, err1, err2, err3)
			if !slices.Equal(hits, only) || len(near) != 1 || near[0].ID != id || first.ID != id {
				t.Fatalf("at %v: hits %v, nearest %v, first on a ray %v", p, hits, near, first)
			}
		}
		snap.Release()
	}
}

func TestSyncSchedulesNothingForAnUnchangedStore(t *testing.T) {
	x, sched := blankIndex(t)
	changed, syncs := true, 0
	src := storeOf(lots(zones.Created, 0, 3))
	src.Resource, src.Changed, src.Synced = new(deps.Resource), func() bool { return changed }, func() { changed, syncs = false, syncs+1 }
	expect := func(what string, n int, h jobs.Handle) {
		t.Helper()
		if err := h.Wait(); err != nil || syncs != n {
			t.Fatalf("%s: %d syncs, want %d; error %v", what, syncs, n, err)
		}
	}
	expect("changed", 1, x.Sync(src))
	rec := sched.Record(0)
	expect("unchanged", 1, x.Sync(src, jobs.Handle{}))
	if spans := rec.Spans(); len(spans) != 0 {
		t.Errorf("ran %v", spans)
	}

	// What is still to run may change the store.
	var prerequisite, gate jobs.Promise
	h := x.Sync(src, prerequisite.Handle())
	next := x.Sync(src)
	prerequisite.Complete(nil)
	expect("after a prerequisite", 3, jobs.Combine(h, next))
	deps.Go(sched, deps.Access{Writes: []*deps.Resource{src.Resource}}, func() error { changed = true; return nil }, gate.Handle())
	h = x.Sync(src)
	gate.Complete(nil)
	expect("after a writer", 4, h)

	succeed(t, x.MarkLoaded())
	expect("marked", 5, x.Sync(src))
	expect("mark consumed", 5, x.Sync(src))
}

func TestSyncLeavesOutBadBlocksAlone(t *testing.T) {
	x, _ := blankIndex(t)
	bad := zones.Chunk{Flags: zones.Created, Len: 5000, Block: func(i int) zones.Block { return zones.Block{ID: uint64(100 + i)} }}
	src, synced := storeOf(bad, lots(zones.Created, 0, 3)), false
	src.Synced = func() { synced = true }
	err := x.Sync(src).Wait()
	first, ok := errors.AsType[*zones.WriteError](err)
	if !ok || first.ID != 100 || !errors.Is(err, geom.ErrInvalid) || !strings.HasSuffix(err.Error(), "4900 more bad blocks") {
		t.Errorf("got %v", err)
	}
	if n := len(worldIn(t, x)); n != 3 || !synced {
		t.Errorf("%d entries, synced %t", n, synced)
	}
}

func TestFailedSyncKeepsTheWorldAndTheMark(t *testing.T) {
	x, sched := blankIndex(t)
	putTiles(t, x, 1, 5, 0)
	want, broken, good := worldIn(t, x), errors.New("broken"), lots(0, 10, 2)
	succeed(t, x.MarkLoaded())
	badGrid := storeOf(good)
	badGrid.Grid.CellSize = -1
	for i, c := range []struct {
		sync jobs.Handle
		want error
	}{
		{x.Sync(storeOf(good), sched.Go(func() error { return broken })), jobs.ErrSkipped},
		{x.Sync(storeOf(good, zones.Chunk{Len: 1, Block: func(int) zones.Block { panic(broken) }})), broken},
		{x.Sync(storeOf(good, zones.Chunk{Len: 1})), jobs.ErrInvalid},
		{x.Sync(storeOf(good, lots(0, 0, -1))), jobs.ErrInvalid},
		{x.Sync(storeOf(good, lots(16, 0, 1))), jobs.ErrInvalid},
		{x.Sync(storeOf(good, lots(0, 0, math.MaxInt))), zones.ErrFull},
		{x.Sync(zones.Source{}), jobs.ErrInvalid},
		{x.Sync(badGrid), geom.ErrInvalid},
	} {
		if err := c.sync.Wait(); !errors.Is(err, c.want) {
			t.Errorf("sync %d: %v, want %v", i, err, c.want)
		}
	}
	wantWorld(t, x, want)
	succeed(t, x.Sync(storeOf(good)).Wait())
	if n := len(worldIn(t, x)); n != 2 {
		t.Errorf("%d entries after the rebuild", n)
	}
}

func TestSyncMakesOpenTransactionsConflict(t *testing.T) {
	x, _ := blankIndex(t)
	l := layerOn(t, x, zones.LayerOptions{Name: "live", Mode: zones.Versioned})
	same, other := l.Batch(), l.Batch()
	succeed(t, same.Put(1, tile(1)), other.Put(2, tile(2)), l.Put(0, tile(0)), l.Sync(storeOf(lots(zones.Updated, 0, 2))).Wait(), other.Commit())
	if err := same.Commit(); !errors.Is(err, zones.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestRebuildGivesOnlyTheTrueDifference(t *testing.T) {
	x, _ := blankIndex(t)
	blocks, regions := layerOn(t, x, zones.LayerOptions{Name: "blocks", Static: true}), trigger.NewRegions(x)
	_, err := regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{}, 1000), Target: trigger.Both})
	succeed(t, err, blocks.Sync(storeOf(lots(zones.Created, 0, 5))).Wait())
	eventsAt(t, x, regions, 1)

	outstanding := x.Read(func(zones.Snapshot) error { return nil })
	succeed(t, blocks.Put(9, tile(9)), x.Put(7, tile(7)), blocks.MarkLoaded())
	if !outstanding.Done() {
		t.Error("MarkLoaded did not wait")
	}
	succeed(t, blocks.Sync(storeOf(lots(0, 1, 5))).Wait())
	var got []string
	for _, e := range eventsAt(t, x, regions, 2) {
		got = append(got, fmt.Sprint(e.Kind, e.Layer, e.ID))
	}
	if want := []string{"enter 0 7", "leave 1 0", "enter 1 5"}; !slices.Equal(got, want) {
		t.Errorf("events %q, want %q", got, want)
	}
}

func BenchmarkRebuildAMillionBlocks(b *testing.B) {
	for name, heights := range map[string]zones.Heights{"every height": {}, "flat": zones.Between(0, 0)} {
		x, _ := blankIndex(b)
		src := storeOf(lots(0, 0, 1e6))
		src.Grid.Heights = heights
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				succeed(b, x.MarkLoaded(), x.Sync(src).Wait())
			}
		})
		b.Run(name+"/query", func(b *testing.B) {
			succeed(b, x.MarkLoaded(), x.Sync(src).Wait())
			snap, n := x.Snapshot(), uint64(0)
			defer snap.Release()
			for b.Loop() {
				n = (n + 7919) % 1e6
				if _, err := snap.Count(geom.Circle(lot(n, n).Center, 100), zones.Filter{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
