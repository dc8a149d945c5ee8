package upkeep_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/simd"
)

// TestCrowdsStayExactAndCompact moves entries that are fast for their spacing,
// so that whole nodes are repacked again and again.
func TestCrowdsStayExactAndCompact(t *testing.T) {
	const n = 12_000
	ticks := 90
	if testing.Short() {
		ticks = 20
	}
	circle := func(rng *rand.Rand, centre geom.Vec, radius float64) geom.Vec {
		return centre.Add(geom.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64()}.Scale(radius))
	}
	for name, start := range map[string]func(rng *rand.Rand, i int) geom.Vec{
		"clusters in a desert": func(rng *rand.Rand, i int) geom.Vec {
			return circle(rng, geom.Vec{X: float64(i%3) * 400, Y: 500}, []float64{12, 12, 12, 12, 900}[i%5])
		},
		"cloud": func(rng *rand.Rand, _ int) geom.Vec {
			return circle(rng, geom.Vec{X: 500, Y: 500, Z: rng.Float64() * 20}, 8)
		},
		"line": func(rng *rand.Rand, _ int) geom.Vec { return geom.Vec{X: rng.Float64() * 1000, Y: 500} },
		"scales": func(rng *rand.Rand, i int) geom.Vec {
			return circle(rng, geom.Vec{X: []float64{500, 1e12, -1e300}[i%3]}, 20)
		},
		"lanes": func(rng *rand.Rand, i int) geom.Vec { return geom.Vec{X: rng.Float64() * 600, Y: float64(i%20) * 30.1} },
		"pile":  func(rng *rand.Rand, i int) geom.Vec { return circle(rng, geom.Vec{X: 500, Y: 500}, float64(i%10/5*30)) },
	} {
		t.Run(name, func(t *testing.T) {
			rng, runner := rand.New(rand.NewPCG(3, 4)), newRunner(t)
			var now state
			tr := tree.New(tree.Options{Kernels: kernel.Set(simd.Best()), Pinned: func(v *store.Version) bool { return v == now.view.Base }})
			at, speed, want := make([]geom.Vec, n), make([]geom.Vec, n), map[uint64]write.Record{}
			for i := range at {
				if at[i] = start(rng, i); name != "pile" || i%10 >= 5 {
					speed[i] = geom.Vec{X: rng.Float64()*2 - 1, Y: rng.Float64()*2 - 1}
				}
				if name == "lanes" {
					speed[i].Y = 0
				}
			}
			for tick := range ticks {
				var chunks write.Chunks
				skip := []int{n, 40, 3}[tick%3] // every slot, long rows and short ones
				for i := range at {
					if tick > 0 && rng.IntN(skip) == 0 {
						continue
					}
					at[i] = at[i].Add(speed[i].Scale(math.Copysign(1, float64(14-tick%30))))
					b := geom.Box{Min: at[i], Max: at[i].Add(geom.Vec{X: 1, Y: 1})}
					chunks.Append(write.OpPut, uint64(i), &b, uint64(i%3))
					want[uint64(i)] = write.Record{ID: uint64(i), Box: b, Categories: uint64(i % 3)}
				}
				tr.Step(runner, chunks)
				now = state{tr.Publish(), want}
				if err := check(tr); err != nil {
					t.Fatalf("tick %d: %v", tick, err)
				}
				if tick%10 == 9 {
					checkView(t, rng, now)
				}
			}
			if pages := now.view.Stats().Pages; pages > n/160 {
				t.Errorf("%d pages hold %d entries", pages, n)
			}
		})
	}
}

// In a tree of this size, so many workers share the filling of a repacked node's pages.
func TestManyWorkersRepackExactly(t *testing.T) {
	sched := jobs.New(jobs.WithWorkers(64))
	defer sched.Close()
	rng, runner, tr := rand.New(rand.NewPCG(5, 6)), jobrun.NewRunner(sched, ""), tree.New(tree.Options{Kernels: kernel.Set(simd.Best())})
	at, want := make([]geom.Vec, 70_000), map[uint64]write.Record{}
	for tick := range 8 {
		var chunks write.Chunks
		for id := range uint64(len(at)) {
			if tick == 0 {
				at[id] = geom.Vec{X: rng.Float64() * 1000, Y: rng.Float64() * 1000}
			}
			at[id] = at[id].Add(geom.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64()}.Scale(4))
			chunks.Append(write.OpPut, id, new(geom.Point(at[id])), 0)
		}
		tr.Step(runner, chunks)
		if err := check(tr); err != nil {
			t.Fatalf("tick %d: %v", tick, err)
		}
	}
	for id, p := range at {
		want[uint64(id)] = write.Record{ID: uint64(id), Box: geom.Point(p)}
	}
	checkView(t, rng, state{tr.Publish(), want})
}

// TestStampsTellTravelFromJumps compares views that are one Step apart, with any
// other writes before it.
func TestStampsTellTravelFromJumps(t *testing.T) {
	const ids = 3000
	seeds := uint64(6)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		rng, runner := rand.New(rand.NewPCG(seed, 5)), newRunner(t)
		var from store.View
		var to *store.Version
		tr := tree.New(tree.Options{Pinned: func(v *store.Version) bool { return v == from.Base || v == to }})
		present, travels := map[uint64]bool{}, 0
		for round := range 40 {
			from = tr.Publish()
			unbroken := maps.Clone(present)
			draw := func(n int) (writes []write.Write) {
				for range n {
					w := write.Write{ID: rng.Uint64N(ids), Box: geom.Point(geom.Vec{X: rng.Float64(), Z: float64(round / 30)})}
					w.Op = []write.Op{write.OpPut, write.OpPut, write.OpMove, write.OpTeleport, write.OpTryRemove}[rng.IntN(5)]
					if w.Op == write.OpPut {
						present[w.ID] = true
					} else if w.Op != write.OpMove {
						delete(unbroken, w.ID)
					}
					if w.Op == write.OpTryRemove {
						delete(present, w.ID)
					}
					writes = append(writes, w)
				}
				return writes
			}
			list := func(n int) (chunks write.Chunks) {
				for _, w := range draw(n) {
					chunks.Append(w.Op, w.ID, &w.Box, 0)
				}
				return chunks
			}
			others := func() {
				if round < int(seed)*5 { // at first there is no column of stamps
					return
				}
				switch rng.IntN(12) {
				case 0:
					tr.Apply(runner, list(ids))
				case 1:
					tr.Commit(runner, list(200))
				case 2:
					for _, w := range draw(50) {
						_ = tr.Edit(&w) // a refused write changes nothing
					}
				case 3:
					tr = tr.Successor()
					clear(present)
					clear(unbroken)
				}
				view := tr.Publish()
				to = view.Base
			}
			others()
			others()
			tr.Step(runner, list([]int{0, 30, ids, 3 * ids}[rng.IntN(4)]))
			view := tr.Publish()
			for now := range view.All() {
				old, was := from.Get(now.ID)
				c := query.Change{Old: old, New: now, Was: was, Is: true}
				if c.Travelled() != unbroken[now.ID] {
					t.Fatalf("seed %d, round %d: travelled is %v for %+v", seed, round, c.Travelled(), c)
				}
			}
			travels += len(unbroken)
		}
		if travels == 0 {
			t.Fatalf("seed %d: nothing travelled", seed)
		}
	}
}
