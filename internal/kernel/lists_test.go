package kernel_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/simd"
)

func TestSpan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		// The points on either side must not count.
		points := make([]kernel.Point, 3+src.IntN(12))
		for i := range points {
			points[i] = kernel.Point{At: [3]float32{float32(src.value()), float32(src.value()), float32(src.value())}, Slot: src.Uint32(), ID: src.Uint64()}
		}
		points = points[1 : len(points)-1]
		least, most := points[0].At, points[0].At
		for _, p := range points {
			for axis, at := range p.At {
				least[axis], most[axis] = min(least[axis], at), max(most[axis], at)
			}
		}
		for _, s := range sets() {
			var lo, hi kernel.Quad
			if s.Span(points, &lo, &hi); [3]float32(lo[:]) != least || [3]float32(hi[:]) != most {
				t.Fatalf("%v: from %v to %v, want from %v to %v", s, lo, hi, least, most)
			}
		}
	})
}

func TestFlattenStopsAtTheFirstOddBox(t *testing.T) {
	good := []geom.Box{
		geom.Rect(1, 2, 3, 4), geom.Rect(-7, 0, -7, 0), geom.Rect(0, 0, math.MaxFloat64, math.MaxFloat64),
		{Min: geom.Vec{Z: math.Copysign(0, -1)}, Max: geom.Vec{X: math.Copysign(0, -1), Y: 5e-324}},
	}
	odd := []geom.Box{geom.Rect(3, 2, 1, 4), geom.Rect(1, 4, 3, 2), geom.Rect(-1e308, 0, 1e308, 1), {Max: geom.Vec{Z: 5e-324}}, {Min: geom.Vec{Z: -1}}}
	for place := range 6 {
		for _, bad := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			b := good[0]
			*[]*float64{&b.Min.X, &b.Min.Y, &b.Min.Z, &b.Max.X, &b.Max.Y, &b.Max.Z}[place] = bad
			odd = append(odd, b)
		}
	}
	check := func(boxes []geom.Box, n int) {
		t.Helper()
		want := make([]kernel.Exact, len(boxes)+1)
		for i, b := range boxes[:n] {
			want[i] = kernel.Exact{b.Min.X, b.Min.Y, -b.Max.X, -b.Max.Y}
		}
		for _, s := range sets() {
			got := make([]kernel.Exact, len(want))
			if stored := s.Flatten(got, boxes); stored != n || !slices.Equal(got, want) {
				t.Errorf("%v stores %d of %v as %v, want %d", s, stored, boxes, got, n)
			}
		}
	}
	for n := range len(good) + 1 {
		check(good[:n], n)
		for _, b := range odd {
			check(slices.Insert(slices.Clone(good), n, b), n)
		}
	}
}

func TestPick(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		var ids kernel.IDs
		var lanes kernel.Mask
		var want []uint64
		share := rapid.SampledFrom([]float64{0, 0.01, 0.3, 0.9, 1}).Draw(t, "share")
		for lane := range ids {
			if ids[lane] = src.Uint64(); src.Float64() < share {
				lanes[lane/64] |= 1 << (lane % 64)
				want = append(want, ids[lane])
			}
		}
		for _, s := range sets() {
			room := len(want) + kernel.PickSpill
			got := make([]uint64, room+8)
			if s.Pick(got[:room], &ids, &lanes); !slices.Equal(got[:len(want)], want) || slices.Max(got[room:]) != 0 {
				t.Fatalf("%v picks %v, want %v", s, got, want)
			}
		}
	})
}

// TestStreamingChangesNoResult tries lengths around the least that streams, at
// every alignment.
func TestStreamingChangesNoResult(t *testing.T) {
	streaming := kernel.Set(simd.Best()).Streaming(true)
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		n, skip := rapid.SampledFrom([]int{0, 1, 127, 128, 129, 511, 512, 1031}).Draw(t, "n"), src.IntN(9)
		ids, boxes := make([]uint64, n), make([]geom.Box, n)
		for i := range n {
			ids[i], boxes[i] = src.Uint64(), geom.Rect(-src.Float64(), -src.Float64(), src.Float64(), src.Float64())
		}
		if n > 0 && src.IntN(2) == 0 {
			boxes[src.IntN(n)].Max.Z = 1
		}
		var slots kernel.Slots
		for i := range slots {
			slots[i] = src.Uint32N(uint32(n + 20))
		}
		type result struct {
			Stored       int
			IDs          []uint64
			Flat, Copied []kernel.Exact
			Block        *kernel.Block
		}
		run := func(s kernel.Set) result {
			r := result{IDs: make([]uint64, n+20), Flat: make([]kernel.Exact, n+20), Copied: make([]kernel.Exact, n+20), Block: new(kernel.Block)}
			kernel.Copy(s, r.IDs[skip:], ids)
			r.Stored = s.Flatten(r.Flat[skip:], boxes)
			kernel.Copy(s, r.Copied[skip:], r.Flat[:n])
			s.Gather(r.Block, r.Copied, 0, &slots, &slots, &kernel.Exact{1, 2, -1, -2}, new(kernel.Exact))
			return r
		}
		if !reflect.DeepEqual(run(streaming), run(kernel.Go)) {
			t.Fatal("the results differ")
		}
	})
}
