package kernel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/internal/kernel"
)

// Small whole numbers keep every square exact, so the sets must agree to the bit.
func TestWithin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		groups, axes := rapid.IntRange(0, kernel.Lanes).Draw(t, "groups"), rapid.IntRange(2, 3).Draw(t, "axes")
		inner := float32(src.IntN(40))
		reach := kernel.Reach{Inner: inner, Outer: inner + float32(src.IntN(9))}
		var sides kernel.Sides
		var squares kernel.Squares
		for axis := range sides {
			from, to := float32(src.IntN(3)), float32(2+src.IntN(3))
			reach.Core[axis] = [2]float32{to, -from}
			for i := range squares {
				lo := float32(src.IntN(20) - 9)
				hi := lo + float32(src.IntN(3))
				if inf := float32(math.Inf(1)); src.IntN(20) == 0 {
					lo = []float32{inf, -inf}[src.IntN(2)]
				}
				sides[axis][0][i], sides[axis][1][i] = lo, -hi
				if gap := max(lo-to, from-hi, 0); axis < axes {
					squares[i] += gap * gap
				}
			}
		}
		var want kernel.Hits
		n := groups * kernel.Lanes
		for i, square := range squares[:n] {
			if square <= reach.Outer {
				want.Maybe[i/64] |= 1 << (i % 64)
			}
			if square < reach.Inner {
				want.Sure[i/64] |= 1 << (i % 64)
			}
		}
		for _, s := range sets() {
			var got kernel.Squares
			hits := kernel.Hits{Maybe: kernel.Mask{1, 1, 1, 1}, Sure: kernel.Mask{1, 1, 1, 1}}
			if s.Within(&sides, &reach, groups, axes == 3, &got, &hits); hits != want || !slices.Equal(got[:n], squares[:n]) {
				t.Fatalf("%v gives %x and %v, want %x and %v", s, hits, got[:n], want, squares[:n])
			}
		}
	})
}

func TestSortOfEveryLength(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for n := range 2*kernel.SortMost + 1 {
		keys := make([]uint32, 2*kernel.SortMost)
		for i, low := range rng.Perm(len(keys)) { // those past n must not count
			keys[i] = []uint32{0, 1<<23 - 1, rng.Uint32N(1 << 23)}[rng.IntN(3)]<<8 | uint32(low)
		}
		want := append(slices.Sorted(slices.Values(keys[:n])), make([]uint32, kernel.Lanes)...)
		for _, s := range sets() {
			got := make([]uint32, len(want))
			if s.Sort(got, keys[:n]); !slices.Equal(got, want) {
				t.Fatalf("%v sorts %d keys as %v, want %v", s, n, got, want)
			}
		}
	}
}

func TestCross(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		var g, boxes kernel.Group
		for i := range g {
			for side := range g[i] {
				g[i][side], boxes[i][side] = float32(src.value()), float32(src.value())
			}
		}
		which := rapid.SampledFrom([]uint16{0, 1, 1 << 15, 0xffff, uint16(src.Uint32())}).Draw(t, "which")
		var want kernel.Mask
		for i, b := range boxes {
			for lane, a := range g {
				if which>>i&1 != 0 && a[0] <= -b[2] && a[1] <= -b[3] && b[0] <= -a[2] && b[1] <= -a[3] {
					want[i/4] |= 1 << (i%4*kernel.Lanes + lane)
				}
			}
		}
		for _, s := range sets() {
			got := kernel.Mask{1, 2, 3, 4}
			if s.Cross(&g, &boxes, which, &got); got != want {
				t.Fatalf("%v gives %x, want %x", s, got, want)
			}
		}
	})
}
