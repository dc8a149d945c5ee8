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
		for axis := range sides.Of {
			from, to := float32(src.IntN(3)), float32(2+src.IntN(3))
			reach.Core[axis] = [2]float32{to, -from}
			for i := range squares {
				lo := float32(src.IntN(20) - 9)
				hi := lo + float32(src.IntN(3))
				if inf := float32(math.Inf(1)); src.IntN(20) == 0 {
					lo = []float32{inf, -inf}[src.IntN(2)]
				}
				sides.Of[axis][0][i], sides.Of[axis][1][i], sides.Tags[i] = lo, -hi, uint32(1000+i)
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
			checkCopyWithin(t, s, &sides, &reach, groups, axes, &want, src.IntN(257))
			checkListWithin(t, s, &sides, &reach, groups, axes, &want, src.IntN(256))
		}
	})
}

func lanesOf(m *kernel.Mask) (lanes []int) {
	for lane := range 256 {
		if m[lane/64]>>(lane%64)&1 != 0 {
			lanes = append(lanes, lane)
		}
	}
	return lanes
}

func checkCopyWithin(t *rapid.T, s kernel.Set, from *kernel.Sides, reach *kernel.Reach, groups, axes int, want *kernel.Hits, first int) {
	var to kernel.Sides
	lanes := lanesOf(&want.Maybe)
	end := s.CopyWithin(from, reach, groups, axes == 3, &to, first)
	if first+len(lanes) > 256 && end > 256 {
		return
	}
	if end != first+len(lanes) || slices.Max(append(to.Tags[:first:first], 0)) != 0 {
		t.Fatalf("%v copies %d boxes from %d to %d", s, len(lanes), first, end)
	}
	for i, lane := range lanes {
		for place := range 2 * axes {
			if to.Of[place/2][place%2][first+i] != from.Of[place/2][place%2][lane] || to.Tags[first+i] != from.Tags[lane] {
				t.Fatalf("%v copies place %d of lane %d wrongly", s, place, lane)
			}
		}
	}
}

// Sources 1 and 15 are the reach's core, and source 4 is far away. The first is the box in lane own.
func checkListWithin(t *rapid.T, s kernel.Set, sides *kernel.Sides, reach *kernel.Reach, groups, axes int, want *kernel.Hits, own int) {
	from, c := kernel.Sources{XY: new(kernel.Group), Z: new(kernel.Group), Tags: &[kernel.Lanes]uint32{1: sides.Tags[own]}}, &reach.Core
	from.XY[1], from.Z[1] = kernel.Quad{-c[0][1], -c[1][1], -c[0][0], -c[1][0]}, kernel.Quad{-c[2][1], 0, -c[2][0], 0}
	from.XY[15], from.Z[15], from.XY[4] = from.XY[1], from.Z[1], kernel.Quad{99, 99, -99, -99}
	var all []uint32
	for _, lane := range lanesOf(&want.Maybe) {
		all = append(all, sides.Tags[lane])
	}
	others, got := slices.DeleteFunc(slices.Clone(all), func(tag uint32) bool { return tag == sides.Tags[own] }), make([]uint32, 3*256)
	unsure, ends := s.ListWithin(sides, &kernel.Reach{Outer: reach.Outer, Inner: reach.Inner}, groups, axes == 3, &from, 1<<1|1<<4|1<<15, got), from.Ends
	if !slices.Equal(got[:ends[1]], others) || ends[4] != ends[1] || !slices.Equal(got[ends[4]:ends[15]], all) || unsure != map[bool]uint16{true: 1<<1 | 1<<15}[want.Unsure()] {
		t.Fatalf("%v lists %v, ending at %v, and is unsure of %b; want %v and %v", s, got[:ends[15]], ends, unsure, others, all)
	}
}

func TestSortOfEveryLength(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for n := 0; n <= 1100; n += 1 + n/150*6 {
		keys := make([]uint32, (n+kernel.Lanes)&^(kernel.Lanes-1))
		for i, low := range rng.Perm(len(keys)) { // those past n must not count
			keys[i] = []uint32{0, 1<<20 - 1, rng.Uint32N(1 << 20)}[rng.IntN(3)]<<11 | uint32(low)
		}
		want := slices.Sorted(slices.Values(keys[:n]))
		for _, s := range sets() {
			got, whole := make([]uint32, len(keys)+kernel.Lanes), (n+kernel.Lanes-1)&^(kernel.Lanes-1)
			if s.Sort(got, keys[:n]); !slices.Equal(got[:n], want) || slices.Max(got[whole:]) != 0 {
				t.Fatalf("%v sorts %d keys as %v, want %v", s, n, got, want)
			}
		}
	}
}

func TestJoin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		size := rapid.SampledFrom([]float32{0, 1, 4, 100}).Draw(t, "size")
		members := func() kernel.Members {
			m := kernel.Members{XY: new(kernel.Block), Z: new(kernel.Block), Lanes: new(kernel.Mask)}
			for i := range m.Lanes {
				m.Lanes[i] = rapid.SampledFrom([]uint64{0, 1 << 63, ^uint64(0), src.Uint64()}).Draw(t, "lanes")
			}
			for leaf := range kernel.Lanes {
				for i := range kernel.Lanes {
					x, y, z := float32(leaf%4*6+src.IntN(8)), float32(leaf/4*6+src.IntN(8)), float32(src.IntN(4))
					m.XY.Leaves[leaf][i], m.Z.Leaves[leaf][i] = kernel.Quad{x, y, -x - size, -y - size}, kernel.Quad{z, 0, -z - size, 0}
					if src.IntN(64) == 0 {
						m.XY.Leaves[leaf][i][src.IntN(4)] = float32(math.Inf(-1))
					}
				}
				kernel.Go.Union(&m.XY.Leaves[leaf], &m.XY.Bounds[leaf])
				kernel.Go.Union(&m.Z.Leaves[leaf], &m.Z.Bounds[leaf])
			}
			return m
		}
		a, hasZ := members(), rapid.Bool().Draw(t, "hasZ")
		b := a
		if rapid.Bool().Draw(t, "two") {
			b = members()
		}
		var want [256]kernel.Mask
		for i := range 256 {
			for j := range 256 {
				p, q, up, down := a.XY.Leaves[i/16][i%16], b.XY.Leaves[j/16][j%16], a.Z.Leaves[i/16][i%16], b.Z.Leaves[j/16][j%16]
				if a.Lanes[i/64]>>(i%64)&(b.Lanes[j/64]>>(j%64))&1 != 0 && (a != b || i < j) &&
					p[0] <= -q[2] && p[1] <= -q[3] && q[0] <= -p[2] && q[1] <= -p[3] && (!hasZ || up[0] <= -down[2] && down[0] <= -up[2]) {
					want[i][j/64] |= 1 << (j % 64)
				}
			}
		}
		for _, s := range sets() {
			var got [256]kernel.Mask
			list := s.Join(a, b, hasZ, new(kernel.Overlaps))
			if plain := kernel.Go.Join(a, b, hasZ, new(kernel.Overlaps)); !slices.Equal(list, plain) {
				t.Fatalf("%v lists %x, and plain Go %x", s, list, plain)
			}
			for _, overlap := range list {
				lane, leaf, lanes := overlap.Split()
				if lanes == 0 || got[lane].Leaf(int(leaf)) != 0 {
					t.Fatalf("%v lists lane %d and leaf %d twice, or for nothing", s, lane, leaf)
				}
				got[lane][leaf/4] |= uint64(lanes) << (leaf % 4 * kernel.Lanes)
			}
			if got != want {
				t.Fatalf("%v gives %x, want %x", s, got, want)
			}
		}
	})
}
