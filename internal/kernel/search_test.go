package kernel_test

import (
	"math"
	"reflect"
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
		} else if src.IntN(2) == 0 {
			faces := form.Faces{{Normal: [3]float64{1}}, {Normal: [3]float64{0, 1}}}
			test.SetFaces(&form.Form{Kind: form.Sector, Axes: form.Axes(src.IntN(2)), At: [3]float64{at.X, at.Y, at.Z}, Radius: math.Abs(number())}, &faces, 0)
		} else if src.IntN(4) > 0 {
			test.SetRay(at, &[3]float64{float64(src.IntN(5) - 2), float64(src.IntN(5) - 2), float64(src.IntN(5) - 2)}, math.Abs(number()))
		}
		tree := kernel.Tree{Pages: []*kernel.Page{{}, {}}}
		tree.Pages[1].Origin = kernel.Box{{origin.X, origin.Y, -origin.X, -origin.Y}, {origin.Z, 0, -origin.Z, 0}}
		if src.IntN(2) == 0 {
			tree.Heights = []*kernel.Block{{}, {}}
		}
		var frame kernel.Frame
		test.Frame(&frame, &tree.Pages[1].Origin, tree.Heights != nil)
		for _, s := range sets() {
			batch := kernel.Batch{N: 2}
			batch.Probes[1].Index = 1
			s.Select(&tree, &test, 0, &batch)
			if got, want := fieldsOf(&batch.Probes[1].Frame), fieldsOf(&frame); !slices.Equal(got, want) {
				t.Fatalf("%v makes the frame %v, want %v", s, got, want)
			}
		}
	})
}

// fieldsOf lists what the tests read of a frame, which is not the odd places of the Z plane.
func fieldsOf(f *kernel.Frame) (fields []float64) {
	v := reflect.ValueOf(*f)
	for _, name := range []string{"bounds", "core"} {
		for _, place := range []int{0, 1, 2, 3, 4, 6} {
			fields = append(fields, v.FieldByName(name).Index(place/4).Index(place%4).Float())
		}
	}
	for _, name := range []string{"outer", "inner", "slack", "minusSlack"} {
		fields = append(fields, v.FieldByName(name).Float())
	}
	return append(fields, float64(v.FieldByName("kind").Uint()))
}

func walkingSets() []kernel.Set {
	return slices.DeleteFunc(sets(), func(s kernel.Set) bool { return !s.Walks() })
}

func TestDescendGivesUpOnManyNodes(t *testing.T) {
	tree := kernel.Tree{Nodes: make([]kernel.Node, 1+16+256)}
	for i := 1; i < len(tree.Nodes); i++ {
		parent := &tree.Nodes[(i-1)/16]
		parent.Children[(i-1)%16], parent.Filled = kernel.Child(i), 0xffff
	}
	for _, s := range walkingSets() {
		if s.Descend(&tree, new([2]kernel.Exact), kernel.Ahead, new(kernel.Batch)) {
			t.Errorf("%v queued %d nodes", s, len(tree.Nodes))
		}
	}
}

func TestCollectKeepsToItsRoom(t *testing.T) {
	page, want := &kernel.Page{PageHead: kernel.PageHead{Used: kernel.Mask{^uint64(0), ^uint64(0), 0xfff0_7fff}, Disabled: kernel.Mask{2: 2}}}, []uint32{}
	for lane := range page.IDs {
		page.IDs[lane], page.Slots[lane] = uint64(lane+1), uint32(lane+1)
		if (page.Used[lane/64]&^page.Disabled[lane/64])>>(lane%64)&1 != 0 {
			want = append(want, uint32(lane+1))
		}
	}
	var test kernel.Test
	test.SetBox(new(geom.Rect(-1, -1, 1, 1)))
	for _, s := range walkingSets() {
		for room := 16; room < 50; room++ {
			ids, slots, batch, got := make([]uint64, room+32), make([]uint32, room+32), kernel.Batch{N: 1}, []uint32{}
			wantIDs, wantSlots := [][]uint64{ids[:room], ids[:room], nil}[room%3], [][]uint32{slots[:room], nil, slots[:room]}[room%3]
			for s.Select(&kernel.Tree{Pages: []*kernel.Page{page}}, &test, 0, &batch); batch.Left(); {
				n, _ := s.Collect(&test, &batch, true, wantIDs, wantSlots)
				for i := range n {
					got = append(got, uint32(ids[i])|slots[i]) // they are equal, or one is absent
				}
			}
			if !slices.Equal(got, want) || slices.Max(ids[room:]) != 0 || slices.Max(slots[room:]) != 0 {
				t.Fatalf("%v with room for %d gives %v, and leaves %v and %v", s, room, got, ids[room:], slots[room:])
			}
		}
	}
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
		for _, s := range walkingSets() {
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
