package packed

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
)

// usher runs a tree's phases in turn, and checks that no node or page would have
// gone to two workers.
type usher struct {
	*testing.T
	tree *Tree
	sums int
}

func (*usher) Workers() int { return 2 }

func (u *usher) Run(n, _ int, body func(lo, hi, worker int)) {
	list := u.tree.settling.pages
	if reflect.ValueOf(u.tree.phase).Pointer() == reflect.ValueOf((*Tree).sumBottoms).Pointer() {
		list, u.sums = u.tree.settling.nodes, u.sums+1
	}
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(list)))); distinct != len(list) {
		u.Errorf("%d are listed, and only %d distinct", len(list), distinct)
	}
	body(0, n, 0)
}

// TestRegrownNodesAreSummedOnce has entries gather at new spots on every tick, so
// that nodes which were already listed overflow and are made again.
func TestRegrownNodesAreSummedOnce(t *testing.T) {
	const n = 70_000
	rng, tree := rand.New(rand.NewPCG(1, 2)), New(Options{Kernels: simd.Best()})
	runner, at := &usher{T: t, tree: tree}, make([]geom.Vec, n)
	for i := range at {
		at[i] = geom.Vec{X: rng.Float64() * 2500, Y: rng.Float64() * 2500}
	}
	for tick := range 4 {
		var chunks Chunks
		for i := range at {
			if at[i].X += rng.NormFloat64(); tick > 0 && i%20 == tick {
				at[i] = geom.Vec{X: float64(i/20%5)*450 + rng.Float64()*50, Y: float64(tick)*700 + rng.Float64()*50}
			}
			chunks.Append(OpPut, uint64(i), new(geom.Point(at[i])), 0)
		}
		tree.Step(runner, chunks)
		if err := tree.Check(); err != nil {
			t.Fatalf("tick %d: %v", tick, err)
		}
	}
	if runner.sums < 3 {
		t.Errorf("nodes were summed in parallel only %d times", runner.sums)
	}
}
