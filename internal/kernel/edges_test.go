package kernel_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/internal/kernel"
)

// One value decides each answer here, so a kernel that skips or swaps any lane
// or place fails.
func TestEveryLaneAndPlaceCounts(t *testing.T) {
	for _, s := range sets() {
		for i := range kernel.Lanes * 4 {
			lane, place := i/4, i%4
			var g kernel.Group
			var w kernel.Wide
			g[lane][place], w[place][lane] = math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64
			a := kernel.Members{XY: new(kernel.Block), Z: &kernel.NoHeights, Lanes: &kernel.Mask{1}}
			b := kernel.Members{XY: &kernel.Block{Leaves: [kernel.Lanes]kernel.Group{g}}, Z: &kernel.NoHeights, Lanes: &kernel.Mask{0xffff}}
			_, _, joined := s.Join(a, b, false, new(kernel.Overlaps))[0].Split()
			got := [3]uint16{s.Match(&g, &kernel.Quad{}), joined, s.MatchWide(&w, &kernel.Exact{})}
			if want := ^uint16(1 << lane); got != [3]uint16{want, want, want} {
				t.Errorf("%v, lane %d, place %d: matches %016b", s, lane, place, got)
			}

			var quad, wantQuad kernel.Quad
			var exact, wantExact kernel.Exact
			g[lane][place], w[place][lane], wantQuad[place], wantExact[place] = -1, -1, -1, -1
			s.Union(&g, &quad)
			s.UnionWide(&w, &exact)
			if quad != wantQuad || exact != wantExact {
				t.Errorf("%v, lane %d, place %d: unions %v and %v", s, lane, place, quad, exact)
			}
		}
	}
}

// Queries are narrowed in Go and boxes by a kernel, so the two must round alike.
func TestGatherRoundsLikeNarrow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		// From below the least float32 to above the greatest. With 25 bits, half
		// of the values that need no origin lie midway between two float32s.
		exponent := rapid.IntRange(-180, 110).Draw(t, "exponent")
		draw := func() (e kernel.Exact) {
			for p := range e {
				e[p] = math.Ldexp(float64(src.IntN(1<<26)-1<<25), exponent)
			}
			return e
		}
		var origin kernel.Exact
		if rapid.Bool().Draw(t, "shifted") {
			origin = draw()
		}
		var slots kernel.Slots
		boxes := make([]kernel.Exact, len(slots))
		for i := range slots {
			slots[i], boxes[i] = uint32(i), draw()
		}
		for _, s := range sets() {
			var b kernel.Block
			s.Gather(&b, boxes, 0, &slots, &slots, &origin, new(kernel.Exact))
			for i := range boxes {
				if got, want := b.Leaves[i/kernel.Lanes][i%kernel.Lanes], kernel.Narrow(&boxes[i], &origin); got != want {
					t.Fatalf("%v narrows %v from %v to %v, want %v", s, boxes[i], origin, got, want)
				}
			}
		}
	})
}

// A load from one of these addresses would fault; a prefetch must not.
func TestPrefetchingTouchesNothing(t *testing.T) {
	var wild kernel.Slots
	for i := range wild {
		wild[i] = math.MaxUint32 - uint32(i)<<20
	}
	want := []kernel.Exact{{1, 2, 3, 4}}
	for _, s := range sets() {
		boxes := slices.Clone(want)
		kernel.Prefetch(s, &struct{}{})
		kernel.PrefetchAt(s, boxes, wild[:])
		s.PrefetchBoxes(boxes, 1, wild[:1])
		kernel.PrefetchSlice(s, boxes)
		kernel.PrefetchBehind(s, &boxes)
		kernel.PrefetchBehind(s, new([]byte))
		var b kernel.Block
		s.Gather(&b, boxes, 1, new(kernel.Slots), &wild, &kernel.Exact{}, new(kernel.Exact))
		if !slices.Equal(boxes, want) || b.Bounds[15] != (kernel.Quad{1, 2, 3, 4}) {
			t.Errorf("%v: boxes %v, bounds %v", s, boxes, b.Bounds[15])
		}
	}
}
