package kernel_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/simd"
)

// source draws from few values, so that ties and infinities are common.
type source struct{ *rand.Rand }

func newSource(t *rapid.T) source {
	return source{rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))}
}

func (s source) value() float64 {
	odd := []float64{math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1e300, -1e300, 1e-50, 75.02750896, 75.02751435}
	if s.IntN(8) == 0 {
		return odd[s.IntN(len(odd))]
	}
	return float64(s.IntN(9) - 6)
}

func (s source) exact() kernel.Exact { return kernel.Exact{s.value(), s.value(), s.value(), s.value()} }

func (s source) query() kernel.Exact {
	q := s.exact()
	for i := range q {
		q[i] += 5
	}
	return q
}

func sets() (all []kernel.Set) {
	for s := range simd.AVX512 + 1 {
		if s.Supported() {
			all = append(all, kernel.Set(s))
		}
	}
	return all
}

func TestWideKernels(t *testing.T) {
	t.Log("vector set:", simd.Best())
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		var w kernel.Wide
		var want uint16
		q, union := src.query(), kernel.Exact{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}
		for lane := range kernel.Lanes {
			want |= 1 << lane
			for p, v := range src.exact() {
				w[p][lane], union[p] = v, min(union[p], v)
				if v > q[p] {
					want &^= 1 << lane
				}
			}
		}
		for _, s := range sets() {
			var got kernel.Exact
			s.UnionWide(&w, &got)
			if m := s.MatchWide(&w, &q); m != want || got != union {
				t.Fatalf("%v: lanes %016b and union %v, want %016b and %v", s, m, got, want, union)
			}
		}
	})
}

// The other shapes' tests are checked against exact geometry in package query.
func TestBlockKernels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := newSource(t)
		shift := uint(src.IntN(2))
		boxes := make([]kernel.Exact, 100<<shift)
		for i := range boxes {
			boxes[i] = src.exact()
		}
		var slots kernel.Slots
		wantUnion := kernel.Exact{math.Inf(1), math.Inf(1), math.Inf(1), math.Inf(1)}
		for i := range slots {
			slots[i] = src.Uint32N(100)
			for p, v := range boxes[slots[i]<<shift] {
				wantUnion[p] = min(wantUnion[p], v)
			}
		}
		origin, query := kernel.Box{{1, 2, -1, -2}}, src.query()
		q := kernel.Narrow(&query, &origin[0])
		leaves := rapid.Uint16().Draw(t, "leaves")
		var test kernel.Test
		var frame kernel.Frame
		test.SetBox(&geom.Box{Min: geom.Vec{X: -query[2], Y: -query[3]}, Max: geom.Vec{X: query[0], Y: query[1]}})
		test.Frame(&frame, &origin, false)

		blocks, hits := make([]kernel.Block, len(sets())), make([]kernel.Hits, len(sets()))
		for i, s := range sets() {
			b := &blocks[i]
			var exact kernel.Exact
			if s.Gather(b, boxes, shift, &slots, &slots, &origin[0], &exact); exact != wantUnion {
				t.Fatalf("%v: the exact union is %v, want %v", s, exact, wantUnion)
			}
			hits[i].Sure[1] = 1 // Scan must clear what it does not set
			s.Scan(b, &kernel.NoHeights, &test, &frame, leaves, &hits[i])
			kernel.Prefetch(s, b)
			kernel.PrefetchAt(s, boxes, slots[:])
			batch := kernel.Batch{N: 1}
			s.Select(&kernel.Tree{Pages: []*kernel.Page{{PageHead: kernel.PageHead{Origin: origin}, XY: *b}}}, &test, kernel.LoadSlots, &batch)
			if got, want := batch.Probes[0].Leaves, kernel.Go.Match(&b.Bounds, &q); got != want {
				t.Fatalf("%v selects %016b, want %016b", s, got, want)
			}
			for leaf := range kernel.Lanes {
				if leaves>>leaf&1 == 0 {
					continue
				}
				var union kernel.Quad
				s.Union(&b.Leaves[leaf], &union)
				if union != b.Bounds[leaf] || s.Match(&b.Leaves[leaf], &q) != hits[i].Maybe.Leaf(leaf) {
					t.Fatalf("%v disagrees with itself on leaf %d", s, leaf)
				}
			}
			if blocks[0] != *b || hits[0] != hits[i] {
				t.Fatalf("twins differ: %v and %v", hits[0], hits[i])
			}
		}
		for lane, slot := range slots {
			e := boxes[slot<<shift]
			overlaps := leaves>>(lane/16)&1 == 1 && e[0] <= query[0] && e[1] <= query[1] && e[2] <= query[2] && e[3] <= query[3]
			maybe, sure := hits[0].Maybe[lane/64]>>(lane%64)&1 == 1, hits[0].Sure[lane/64]>>(lane%64)&1 == 1
			if overlaps && !maybe || sure && !overlaps {
				t.Fatalf("box %v, query %v: overlaps %v, maybe %v, sure %v", e, query, overlaps, maybe, sure)
			}
		}
	})
}
