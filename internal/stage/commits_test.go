package stage

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/internal/write"
)

type manyWorkers struct{ inline }

func (manyWorkers) Workers() int { return 64 }

// spread runs busy ticks until f's lists and spares are spread.
func (f *fixture) spread() {
	for range 2 {
		for range spreadLeast {
			f.batch(0)
		}
		f.Take(manyWorkers{}, f.pool.BeginFence())
		f.pool.Recycle([]*Queue{f.Queue})
	}
	if f.commits.spread.Load() == nil || f.pool.batches.spread.Load() == nil || f.pool.chunks[0].spread.Load() == nil {
		f.t.Fatal("busy ticks on many workers spread nothing")
	}
}

// Batches are overtaken at every step, by other batches, by another layer's and by fences.
func TestSpreadListsKeepTheOrder(t *testing.T) {
	for seed := range uint64(20) {
		f, rng := newFixture(t), rand.New(rand.NewPCG(seed, 1))
		other := &fixture{Queue: f.pool.NewQueue(), t: t}
		f.spread()
		var next uint64
		var finished []uint64 // IDs rise with the time
		fence := func(meanwhile int) {
			want, limit := slices.Sorted(slices.Values(finished)), f.pool.BeginFence()
			finished = nil
			for range meanwhile {
				next++
				f.batch(next)
				finished = append(finished, next)
			}
			var got []uint64
			for _, c := range f.Take(manyWorkers{}, limit) {
				got = append(got, c.IDs()...)
			}
			other.Take(manyWorkers{}, limit)
			if f.pool.Recycle([]*Queue{f.Queue, other.Queue}); !slices.Equal(got, want) {
				t.Fatalf("seed %d: took %v, want %v", seed, got, want)
			}
		}
		var step func(depth int)
		step = func(depth int) {
			switch n := rng.IntN(200); {
			case n == 0:
				fence(rng.IntN(150))
			case n < 40:
				other.batch(0)
			default:
				if at := stall.BatchOrdered + stall.Point(rng.IntN(3)); depth < 2 && rng.IntN(100) == 0 {
					f.hook.Set(func(p stall.Point) {
						if p == at {
							f.hook.Set(nil)
							for range 150 {
								step(depth + 1)
							}
						}
					})
				}
				next++
				id := next
				f.batch(id)
				finished = append(finished, id)
			}
		}
		for range 500 {
			step(0)
		}
		if fence(0); f.Len() != 0 {
			t.Errorf("seed %d: %d writes are left", seed, f.Len())
		}
	}
}

func TestSpreadListsKeepTheLimit(t *testing.T) {
	const limit = 1 << 14
	f := &fixture{t: t}
	f.Queue = NewPool(&f.hook, limit).NewQueue()
	f.spread()
	for range 3 {
		n := 0
		for ; n <= limit && f.Extend(f.pool.Begin(), 1); n += minChunk {
			f.batch(0)
		}
		if taken := len(f.take(f.pool.BeginFence())); n != limit || taken != limit/minChunk || f.commits.heavy.Load() {
			t.Fatalf("refused at a weight of %d, took %d batches, and is heavy: %v", n, taken, f.commits.heavy.Load())
		}
	}
}

func TestSpreadSparesFollowTheDemand(t *testing.T) {
	f := newFixture(t)
	f.spread()
	tick := func() {
		for range 1000 {
			f.batch(0)
		}
		f.Take(manyWorkers{}, f.pool.BeginFence())
		f.pool.Recycle([]*Queue{f.Queue})
	}
	if allocs := testing.AllocsPerRun(5, tick); allocs > 1 {
		t.Errorf("a steady tick allocates %v times", allocs)
	}
	for range 200 {
		f.take(f.pool.BeginFence())
	}
	if batches, chunks := f.pool.batches.len(), f.pool.chunks[0].len(); batches != alwaysKept || chunks != alwaysKept {
		t.Errorf("an idle pool keeps %d batches and %d chunks", batches, chunks)
	}
}

// A commit that chose the first list may link itself there after any number of fences.
func TestCommitStoppedWhileTheListsSpreadIsTaken(t *testing.T) {
	for _, at := range []stall.Point{stall.BatchOrdered, stall.BatchWeighed, stall.BatchLinking} {
		f := newFixture(t)
		f.hook.Set(func(p stall.Point) {
			if p == at {
				f.hook.Set(nil)
				f.spread()
			}
		})
		f.batch(7)
		if got := f.take(f.pool.BeginFence()); !slices.Equal(got, []uint64{7}) || f.Len() != 0 {
			t.Errorf("point %d: took %v, and left %d", at, got, f.Len())
		}
	}
}

// largest returns how many writes one more batch can take.
func (f *fixture) largest() (n int) {
	b := f.pool.Begin()
	defer f.pool.Drop(b)
	for int64(n) <= 2*f.pool.limit && f.Extend(b, 1) {
		for ; !b.Last.Full(); n++ {
			b.Last.Append(write.OpPut, 0, &geom.Box{}, 0)
		}
	}
	return n
}

// Each list is as full as it can be without a commit saying so. Batches that came too late
// for a fence all count against one list, and then only that fence can say so.
func TestOneBatchKeepsTheLimitBesideLightLists(t *testing.T) {
	const limit = 1 << 16
	for lateRounds := range 2 {
		f := &fixture{t: t}
		f.Queue = NewPool(&f.hook, limit).NewQueue()
		f.spread()
		fill := func() {
			for range lightWeight(limit) / minChunk * stripes {
				f.batch(0)
			}
		}
		for range lateRounds {
			cut := f.pool.BeginFence()
			fill()
			f.take(cut)
		}
		fill()
		if room, n := limit-f.Len(), f.largest(); n < room || n >= room+write.MaxChunk {
			t.Errorf("after %d late rounds, a batch took %d writes with room for %d", lateRounds, n, room)
		}
	}
}
