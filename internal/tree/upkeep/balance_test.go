package upkeep_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/simd"
)

// serialRunner runs a tree's phases in turn, and checks that no node or page would have
// gone to two workers.
type serialRunner struct {
	*testing.T
	tree *tree.Tree
	sums int
}

func (*serialRunner) Workers() int { return 2 }

func (u *serialRunner) Run(n, _ int, body func(lo, hi, worker int)) {
	list, summing := u.tree.Pages.Listed()
	if summing {
		u.sums++
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(list)))); distinct != len(list) {
		u.Errorf("%d are listed, and only %d distinct", len(list), distinct)
	}
	body(0, n, 0)
}

// TestRebuiltNodesAreSummedOnce has entries gather at new spots on every tick, so
// that nodes which were already listed overflow and are made again.
func TestRebuiltNodesAreSummedOnce(t *testing.T) {
	const n = 70_000
	rng, tr := rand.New(rand.NewPCG(1, 2)), tree.New(tree.Options{Kernels: kernel.Set(simd.Best())})
	runner, at := &serialRunner{T: t, tree: tr}, make([]geom.Vec, n)
	for i := range at {
		at[i] = geom.Vec{X: rng.Float64() * 2500, Y: rng.Float64() * 2500}
	}
	for tick := range 4 {
		var chunks write.Chunks
		for i := range at {
			if at[i].X += rng.NormFloat64(); tick > 0 && i%20 == tick {
				at[i] = geom.Vec{X: float64(i/20%5)*450 + rng.Float64()*50, Y: float64(tick)*700 + rng.Float64()*50}
			}
			chunks.Append(write.OpPut, uint64(i), new(geom.Point(at[i])), 0)
		}
		tr.Step(runner, chunks)
		if err := check(tr); err != nil {
			t.Fatalf("tick %d: %v", tick, err)
		}
	}
	if runner.sums < 3 {
		t.Errorf("nodes were summed in parallel only %d times", runner.sums)
	}
}
