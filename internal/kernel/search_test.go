package kernel_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
	"github.com/vicinity/vicinity/internal/kernel"
)

// The assembly makes its own frames. Sizes are small numbers times powers of two, so
// that fused and unfused sums round alike.
func TestSelectMakesTheSameFrames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, exponent := newSource(t), rapid.IntRange(-80, 110).Draw(t, "exponent")
		number := func() float64 { return math.Ldexp(float64(src.IntN(4001)-2000), exponent) }
		at, origin := geom.Vec{X: number(), Y: number(), Z: number()}, geom.Vec{X: number(), Y: number(), Z: number()}
		var test kernel.Test
		if test.SetBox(new(geom.Point(at).Grow(math.Abs(number())))); src.IntN(2) == 0 {
			test.SetRound(at, at, math.Ldexp(3, src.IntN(60)-30), form.Axes(src.IntN(3)))
		} else if src.IntN(4) > 0 {
			test.SetRay(at, &[3]float64{float64(src.IntN(5) - 2), float64(src.IntN(5) - 2), float64(src.IntN(5) - 2)}, math.Abs(number()))
		}
		tree := kernel.Tree{Pages: []*kernel.Page{{}, {}}}
		tree.Pages[1].Origin = kernel.Box{{origin.X, origin.Y, -origin.X, -origin.Y}, {origin.Z, 0, -origin.Z, 0}}
		if src.IntN(2) == 0 {
			tree.Heights = []*kernel.Block{{}, {}}
		}
		// Boxes at each power of two on either side of the centre tell any two frames apart.
		for lane := range kernel.Lanes * kernel.Lanes {
			p := at.Sub(origin).Add(geom.Vec{X: src.NormFloat64(), Y: src.NormFloat64(), Z: src.NormFloat64()}.Scale(math.Ldexp(1, src.IntN(40)-30+exponent)))
			tree.Pages[1].XY.Leaves[lane/16][lane%16] = kernel.Quad{float32(p.X), float32(p.Y), float32(-p.X), float32(-p.Y)}
			if tree.Heights != nil {
				tree.Heights[1].Leaves[lane/16][lane%16] = kernel.Quad{float32(p.Z), 0, float32(-p.Z), 0}
			}
		}
		var frame kernel.Frame
		test.Frame(&frame, &tree.Pages[1].Origin, tree.Heights != nil)
		for _, s := range sets() {
			batch := kernel.Batch{N: 2}
			batch.Probes[1].Index = 1
			s.Select(&tree, &test, 0, &batch)
			var got, want kernel.Hits
			s.Scan(&tree.Pages[1].XY, tree.HeightsOf(1), &test, &batch.Probes[1].Frame, 0xffff, &got)
			if s.Scan(&tree.Pages[1].XY, tree.HeightsOf(1), &test, &frame, 0xffff, &want); got != want {
				t.Fatalf("%v makes the frame %+v, want %+v", s, batch.Probes[1].Frame, frame)
			}
		}
	})
}

func TestDescendListsThePagesOrGivesUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, most := newSource(t), rapid.IntRange(0, kernel.Ahead).Draw(t, "most")
		tree, hasZ := kernel.Tree{Nodes: make([]kernel.Node, 1+src.IntN(40))}, src.IntN(2) == 0
		reached, nodes, want := map[int]bool{0: true}, 1, []uint32{}
		for i := 0; i < nodes; i++ {
			n := &tree.Nodes[i]
			for lane := range kernel.Lanes {
				// All is at zero, as the query is, but for one place of most lanes.
				hit, filled, place := src.IntN(8) == 0, src.IntN(8) > 0, src.IntN(6)
				if !hit && place >= 4 && hasZ {
					n.Bounds[1][place%2*2][lane] = 1
				} else if !hit {
					n.Bounds[0][place%4][lane] = 1
				}
				if filled {
					n.Filled |= 1 << lane
				}
				if hit = hit && filled && reached[i]; nodes < len(tree.Nodes) && src.IntN(2) == 0 {
					n.Children[lane], reached[nodes] = kernel.Child(nodes), hit
					nodes++
					continue
				}
				if n.Children[lane], tree.Pages = ^kernel.Child(len(tree.Pages)), append(tree.Pages, nil); hit {
					want = append(want, uint32(i<<4|lane))
				}
			}
		}
		if hasZ {
			tree.Heights = make([]*kernel.Block, len(tree.Pages))
		}
		for _, s := range slices.DeleteFunc(sets(), func(s kernel.Set) bool { return !s.Walks() }) {
			var batch kernel.Batch
			if ok := s.Descend(&tree, new([2]kernel.Exact), most, &batch); ok != (len(want) <= most) {
				t.Fatalf("%v reports %v for %d pages of at most %d", s, ok, len(want), most)
			} else if !ok {
				continue
			}
			got := []uint32{}
			for _, p := range batch.Probes[:batch.N] {
				if got = append(got, p.Parent); tree.Nodes[p.Parent>>4].Children[p.Parent&15].Page() != p.Index {
					t.Fatalf("%v puts page %d under %#x", s, p.Index, p.Parent)
				}
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Fatalf("%v lists %x, want %x", s, got, want)
			}
		}
	})
}
