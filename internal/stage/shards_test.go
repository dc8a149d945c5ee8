package stage

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/internal/write"
)

// beforeWidening is how many writes fill the first shard's rings.
const beforeWidening = 2*widenAt - minRing

// writers numbers each writer's writes, which go round idsEach IDs of its own.
type writers struct {
	*fixture
	idsEach        uint64
	written, taken []uint64 // by writer
}

func newWriters(t *testing.T, n int, idsEach uint64) *writers {
	w := &writers{newFixture(t), idsEach, make([]uint64, n), make([]uint64, n)}
	w.most = 64
	return w
}

func (w *writers) write(writer, n int) {
	for range n {
		number := w.written[writer]
		if !w.Write(&write.Write{ID: uint64(writer)*w.idsEach + number%w.idsEach, Categories: number}) {
			w.t.Error("refused")
		}
		w.written[writer]++
	}
}

// fence checks that it takes the next of each writer's writes with no gap, and
// that a tree would play each ID's in order.
func (w *writers) fence(limit uint64) {
	type entry struct{ id, number, rank uint64 }
	var entries []entry
	for _, c := range w.Take(inline{}, limit) {
		for i, id := range c.IDs() {
			entries = append(entries, entry{id, c.CategoriesOf(i), c.OrderOf(i)})
		}
	}
	w.pool.Recycle([]*Queue{w.Queue})
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.rank, b.rank)) })
	for i := 1; i < len(entries); i++ {
		if a, b := entries[i-1], entries[i]; a.id == b.id && a.number > b.number {
			w.t.Fatalf("ID %d: write %d came before %d", a.id, a.number, b.number)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.number, b.number) })
	for _, e := range entries {
		next := &w.taken[e.id/w.idsEach]
		if e.number != *next {
			w.t.Fatalf("ID %d: took write %d in the place of %d", e.id, e.number, *next)
		}
		*next++
	}
}

func (w *writers) wantAllTaken() {
	w.t.Helper()
	if w.fence(w.pool.BeginFence()); !slices.Equal(w.taken, w.written) {
		w.t.Fatalf("took %v of %v", w.taken, w.written)
	}
}

func (w *writers) wantWideAndEmpty() {
	w.t.Helper()
	if open := len(w.shards.Load().open); open != w.most || w.Len() != 0 {
		w.t.Fatalf("%d writes wait in %d shards, want none in %d", w.Len(), open, w.most)
	}
}

// A writer stops at each step of the write that fills the first shard, and of the one
// that widens it. Meanwhile another widens it or not, before a fence or after one.
func TestWriterStoppedAtAWideningLosesNothing(t *testing.T) {
	for name, meanwhile := range map[string]func(w *writers){
		"fence":        func(w *writers) { w.wantAllTaken() },
		"fence, write": func(w *writers) { w.wantAllTaken(); w.write(1, 10) },
		"fence, widen": func(w *writers) { w.wantAllTaken(); w.write(1, 5000) },
		"widen":        func(w *writers) { w.write(1, 5000) },
		"widen, fence": func(w *writers) { w.write(1, 5000); w.wantAllTaken() },
		"widen, idle": func(w *writers) {
			w.write(1, 5000)
			for range 2 * ringIdle { // until the stopped writer's ring may be dropped
				w.wantAllTaken()
			}
		},
	} {
		for _, c := range []struct{ before, steps int }{{beforeWidening - 1, 5}, {beforeWidening, 8}} {
			for stop := range c.steps {
				t.Run(fmt.Sprintf("%s/after %d/step %d", name, c.before, stop), func(t *testing.T) {
					w, steps := newWriters(t, 2, 7), 0
					w.write(0, c.before)
					w.hook.Set(func(stall.Point) {
						if steps++; steps > stop {
							w.hook.Set(nil)
							meanwhile(w)
						}
					})
					if w.write(0, 1); steps <= stop {
						t.Fatalf("the write had only %d steps", steps)
					}
					w.write(0, 10_000)
					w.wantAllTaken()
					w.wantWideAndEmpty()
				})
			}
		}
	}
}

func TestWideningAfterTheCutWaitsForTheNext(t *testing.T) {
	for _, before := range []int{1, beforeWidening, beforeWidening + 1} {
		w := newWriters(t, 1, 7)
		w.write(0, before)
		limit := w.pool.BeginFence()
		w.write(0, 10_000)
		if w.fence(limit); w.taken[0] != uint64(before) {
			t.Errorf("took %d writes, want %d", w.taken[0], before)
		}
		w.wantAllTaken()
		w.wantWideAndEmpty()
	}
}

func TestWritesKeepTheirOrderWhileTheShardsWiden(t *testing.T) {
	const goroutines, each = 8, 2000
	for round := range 12 {
		w := newWriters(t, goroutines, uint64(1+round%2*6))
		w.hook.Set(func(stall.Point) { runtime.Gosched() })
		var all sync.WaitGroup
		var running atomic.Int32
		running.Store(goroutines)
		for writer := range goroutines {
			all.Go(func() {
				defer running.Add(-1)
				w.write(writer, each)
			})
		}
		// Fences come at about the backlog that widens the shards, or a multiple of it.
		for running.Load() > 0 {
			if runtime.Gosched(); w.Len() >= beforeWidening<<(round/2) {
				w.fence(w.pool.BeginFence())
			}
		}
		all.Wait()
		if w.wantAllTaken(); round >= 10 {
			w.wantWideAndEmpty()
		}
	}
}
