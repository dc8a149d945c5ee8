package upkeep_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/simd"
)

// TestHistoryLeavesNoMark counts the leaves that queries read after each kind
// of history, against a tree built afresh from the same boxes.
func TestHistoryLeavesNoMark(t *testing.T) {
	const n, side = 10_000, 1000.0
	ticks := 300
	if testing.Short() {
		ticks = 40
	}
	type mover struct{ at, speed geom.Vec }
	anywhere := func(rng *rand.Rand) geom.Vec { return geom.Vec{X: rng.Float64() * side, Y: rng.Float64() * side} }
	drift := func(m *mover) { m.at = m.at.Add(m.speed) }
	for name, step := range map[string]func(rng *rand.Rand, tick, i int, m *mover){
		"drift": func(_ *rand.Rand, _, _ int, m *mover) { drift(m) },
		"teleports": func(rng *rand.Rand, _, _ int, m *mover) {
			if drift(m); rng.IntN(30) == 0 {
				m.at = anywhere(rng)
			}
		},
		"burst": func(_ *rand.Rand, tick, _ int, m *mover) {
			m.at = m.speed.Scale(float64(tick) * side / float64(ticks))
		},
		"migration": func(_ *rand.Rand, _, _ int, m *mover) { m.at = m.at.Add(geom.Vec{X: 9, Y: 4}) },
		"crossing":  func(_ *rand.Rand, _, i int, m *mover) { m.at.X += float64(i%2*2 - 1) },
		"few walk": func(_ *rand.Rand, _, i int, m *mover) {
			if i%100 == 0 {
				m.at = m.at.Add(m.speed.Scale(5))
			}
		},
		"strays past float32": func(_ *rand.Rand, _, i int, m *mover) {
			if drift(m); i%100 == 99 {
				m.at.Z = 1e60
			}
		},
		"outlier and offset": func(_ *rand.Rand, tick, i int, m *mover) {
			if drift(m); tick == 0 {
				m.at.X += 1e12
			}
			if i == 0 {
				m.at.Y = 1e23
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			movers := make([]mover, n)
			for i := range movers {
				movers[i] = mover{anywhere(rng), geom.Vec{X: rng.Float64() - 0.5, Y: rng.Float64() - 0.5}}
			}
			opts := tree.Options{Kernels: kernel.Set(simd.Best())}
			aged, fresh := tree.New(opts), tree.New(opts)
			var chunks, all write.Chunks
			for tick := range ticks {
				chunks = chunks[:0]
				for i := range movers {
					m := &movers[i]
					was := m.at
					step(rng, tick, i, m)
					b := geom.Point(m.at)
					if tick == 0 || m.at != was {
						chunks.Append(write.OpPut, uint64(i), &b, 0)
					}
					if tick == ticks-1 {
						all.Append(write.OpPut, uint64(i), &b, 0)
					}
				}
				aged.Apply(nil, chunks)
			}
			fresh.Apply(nil, all)
			var got, best int
			a, f := aged.View(), fresh.View()
			for _, m := range movers[1:501] {
				q := geom.Rect(m.at.X-35, m.at.Y-35, m.at.X+35, m.at.Y+35)
				got, best = got+leavesRead(a, q), best+leavesRead(f, q)
			}
			t.Logf("%.1f leaves a query, %.1f when fresh; %+v", float64(got)/500, float64(best)/500, a.Stats())
			if got > best*8/5 || best > 500*16 {
				t.Errorf("queries read %d leaves, and %d in a fresh tree", got, best)
			}
		})
	}
}

// TestLongBoxesLeaveNoMark scatters boxes that are far longer on one axis than
// they are apart on the others, as zone blocks are in height.
func TestLongBoxesLeaveNoMark(t *testing.T) {
	const n, side = 8000, 1000.0
	for name, half := range map[string]func(id int) geom.Vec{
		"every height":   func(int) geom.Vec { return geom.Vec{Z: math.MaxFloat64} },
		"towers":         func(int) geom.Vec { return geom.Vec{X: 1, Y: 1, Z: 1e4} },
		"one in four":    func(id int) geom.Vec { return geom.Vec{Z: []float64{math.MaxFloat64, 1, 1, 1}[id%4]} },
		"bars in a flat": func(int) geom.Vec { return geom.Vec{Y: 1e6} },
	} {
		t.Run(name, func(t *testing.T) {
			rng, boxes := rand.New(rand.NewPCG(1, 2)), make([]geom.Box, n)
			scatter := func(first, step int) (chunks write.Chunks) {
				for id := first; id < n; id += step {
					at := geom.Vec{X: rng.Float64() * side}
					if half(id).Z != 0 {
						at.Y = rng.Float64() * side
					}
					boxes[id] = geom.Box{Min: at.Sub(half(id)), Max: at.Add(half(id))}
					chunks.Append(write.OpPut, uint64(id), &boxes[id], 0)
				}
				return chunks
			}
			tr := tree.New(tree.Options{Kernels: kernel.Set(simd.Best())})
			read := func() (leaves int) {
				view := tr.View()
				for _, b := range boxes[:500] {
					q := geom.Point(b.Center())
					leaves += leavesRead(view, q)
				}
				return leaves
			}
			tr.Apply(nil, scatter(0, 1))
			fresh := read()
			for tick := range 31 {
				tr.Apply(nil, scatter(tick, 31))
			}
			if aged := read(); aged > 2*fresh || check(tr) != nil {
				t.Errorf("queries read %d leaves, and %d in a fresh tree; %v", aged, fresh, check(tr))
			}
		})
	}
}

// TestPileHidesNoAxis puts nearly everything at one point, so that a sample
// can miss the few entries that show which way to cut.
func TestPileHidesNoAxis(t *testing.T) {
	const n, rare = 50_000, 100
	var chunks write.Chunks
	for id := range n {
		var b geom.Box
		if id%rare == 1 {
			b = geom.Point(geom.Vec{Y: float64(id * 7919 % n)})
		}
		chunks.Append(write.OpAdd, uint64(id), &b, 0)
	}
	tr := tree.New(tree.Options{Kernels: kernel.Set(simd.Best())})
	tr.Apply(nil, chunks)
	q := geom.Point(geom.Vec{Y: n / 4})
	if leaves := leavesRead(tr.View(), q); leaves > 20 {
		t.Errorf("a query far from the pile reads %d leaves", leaves)
	}
}

// TestTiesDoNotDeepenABuild has most coordinates tie on every axis. A build that
// came out too deep would be made again, in the same way, for ever.
func TestTiesDoNotDeepenABuild(t *testing.T) {
	depth := func(tied float64) int {
		rng := rand.New(rand.NewPCG(1, 2))
		along := func(side float64) float64 { return side * max(0, rng.Float64()-tied) }
		var chunks write.Chunks
		for id := range uint64(100_000) {
			chunks.Append(write.OpAdd, id, new(geom.Point(geom.Vec{X: along(100), Y: along(10), Z: along(1)})), 0)
		}
		tr := tree.New(tree.Options{Kernels: kernel.Set(simd.Best())})
		tr.Apply(nil, chunks)
		return new(tr.View()).Stats().Depth
	}
	if got, even := depth(0.55), depth(0); got > even {
		t.Errorf("depth is %d, and %d without ties", got, even)
	}
}
