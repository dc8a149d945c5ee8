package bench_test

import (
	"flag"
	"testing"

	"github.com/vicinity/vicinity/bench"
	"github.com/vicinity/vicinity/bench/scene"
)

var (
	sceneName = flag.String("scene", "", "a built-in scene (default: the case's own)")
	entities  = flag.Int("entities", 0, "number of entities (default: the case's own)")
	seed      = flag.Uint64("seed", 1, "seed of everything random")
	age       = flag.Int("age", bench.DefaultAge, "ticks that Vicinity runs before anything is timed")
)

func BenchmarkCompare(b *testing.B) {
	o := bench.Options{Scene: scene.Config{Name: *sceneName, Entities: *entities, Seed: *seed}, Age: *age}
	for _, c := range bench.Cases() {
		b.Run("case="+c.Name, func(b *testing.B) {
			m, err := c.Open(b.Context(), o)
			if err != nil {
				b.Fatal(err)
			}
			defer func() {
				if err := m.Close(); err != nil {
					b.Error(err)
				}
			}()
			b.Run("side=peer", func(b *testing.B) { measure(b, m.Peer) })
			b.Run("side=vicinity", func(b *testing.B) { measure(b, m.Ours) })
			if err := m.Verify(); err != nil {
				b.Error(err)
			}
		})
	}
}

// measure reports the side's own timings, which leave out the scene's movement
// and the checks, and are for one operation where a step makes many.
func measure(b *testing.B, side *bench.Side) {
	warm := false
	if err := side.Turn(func() bool { warm = !warm; return warm }); err != nil {
		b.Fatal(err)
	}
	side.Reset()
	if err := side.Turn(b.Loop); err != nil {
		b.Fatal(err)
	}
	figures := side.Figures()
	b.ReportMetric(figures.Mean, "ns/op")
	b.ReportMetric(figures.P99, "p99-ns/op")
}
