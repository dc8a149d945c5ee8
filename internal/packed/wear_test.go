package packed_test

import (
	"math/rand/v2"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/packed"
	"github.com/vicinity/vicinity/internal/simd"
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
			opts := packed.Options{Kernels: simd.Best()}
			aged, fresh := packed.New(opts), packed.New(opts)
			var chunks, all packed.Chunks
			for tick := range ticks {
				chunks = chunks[:0]
				for i := range movers {
					m := &movers[i]
					was := m.at
					step(rng, tick, i, m)
					b := geom.Point(m.at)
					if tick == 0 || m.at != was {
						chunks.Append(packed.OpPut, uint64(i), &b, 0)
					}
					if tick == ticks-1 {
						all.Append(packed.OpPut, uint64(i), &b, 0)
					}
				}
				aged.Apply(nil, chunks)
			}
			fresh.Apply(nil, all)
			var got, best int
			a, f := aged.View(), fresh.View()
			for _, m := range movers[1:501] {
				var q packed.Query
				q.SetBox(geom.Rect(m.at.X-35, m.at.Y-35, m.at.X+35, m.at.Y+35), packed.Filter{})
				got, best = got+a.LeavesRead(&q), best+f.LeavesRead(&q)
			}
			t.Logf("%.1f leaves a query, %.1f when fresh; %+v", float64(got)/500, float64(best)/500, a.Stats())
			if got > best*8/5 || best > 500*16 {
				t.Errorf("queries read %d leaves, and %d in a fresh tree", got, best)
			}
		})
	}
}
