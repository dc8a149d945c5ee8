package bulk

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// block is up to 256 candidates, as the kernels read them.
type block struct {
	sides      kernel.Sides
	ids        kernel.IDs
	candidates [store.PageLanes]candidate
	moved      [store.PageLanes]uint8 // where narrow last put each
	n          int
	_          [56]byte // keeps every block on a cache line boundary
}

func (b *block) groups() int { return (b.n + kernel.Lanes - 1) / kernel.Lanes }

// end sets the length, and fills the last group with boxes that are infinitely far.
func (b *block) end(n int) {
	b.n = n
	for i, inf := uint8(n), float32(store.Inf); i%kernel.Lanes != 0; i++ {
		b.sides[0][0][i] = inf
	}
}

// columns is all the candidates, and those of them that are near one leaf.
type columns struct {
	all  []block
	near []block                // one
	own  [store.PageLanes]int32 // by a source's lane: 1 + its place in all, or 0

	order, places []int32 // the candidates' indices in all, and the reverse
}

// fill takes the candidates: with a sorter, in the order of their layers and IDs.
func (t *columns) fill(c *candidates, kernels kernel.Set, sorter *order.IDs, hasZ bool) {
	t.all, t.near = memory.Sized(t.all, (len(c.list)+store.PageLanes-1)/store.PageLanes), memory.Sized(t.near, 1)
	t.own, t.places = [store.PageLanes]int32{}, memory.Sized(t.places, len(c.list))
	if t.order = memory.Sized(t.order, len(c.list)); sorter == nil {
		for i := range t.order {
			t.order[i] = int32(i)
		}
	} else {
		first := 0
		for _, end := range c.ends {
			for i, at := range sorter.Sort(kernels, c.ids[first:end]) {
				t.order[first+i] = int32(first) + at
			}
			first = end
		}
	}
	for i := range t.all {
		first := i * store.PageLanes
		t.all[i].fill(c, t.order[first:min(first+store.PageLanes, len(c.list))], hasZ)
	}
	for at, i := range t.order {
		t.places[i] = int32(at + 1)
	}
	for i := c.own.first; i < c.own.end; i++ {
		t.own[uint8(c.list[i])] = t.places[i]
	}
}

// fill takes the candidates with some indices.
func (b *block) fill(c *candidates, indices []int32, hasZ bool) {
	list, ids, groups, s := c.list, c.ids[:len(c.list)], c.groups, &b.sides
	for n, i := range indices {
		from, at := list[i], uint8(n)
		g := &groups[from>>8]
		q := &g.xy.Leaves[from>>4&15][from&15]
		s[0][0][at], s[0][1][at], s[1][0][at], s[1][1][at] = q[0]+g.dx, q[2]-g.dx, q[1]+g.dy, q[3]-g.dy
		if b.ids[at], b.candidates[at] = ids[i], from; hasZ {
			q = &g.z.Leaves[from>>4&15][from&15]
			s[2][0][at], s[2][1][at] = q[0]+g.dz, q[2]-g.dz
		}
	}
	b.end(len(indices))
}

// narrow returns the candidates that may be within reach, in their order. That is all
// of them if too many are.
func (t *columns) narrow(kernels kernel.Set, reach *kernel.Reach, hasZ bool, squares *kernel.Squares) []block {
	to, n := &t.near[0], 0
	for i := range t.all {
		var hits kernel.Hits
		b := &t.all[i]
		if kernels.Within(&b.sides, reach, b.groups(), hasZ, squares, &hits); n+hits.Maybe.Count() > store.PageLanes {
			return t.all
		}
		n = to.take(b, &hits.Maybe, n, hasZ)
	}
	to.end(n)
	return t.near
}

// take copies some lanes of another block to the places from n on, and returns the end.
func (b *block) take(from *block, lanes *kernel.Mask, n int, hasZ bool) int {
	s, f := &b.sides, &from.sides
	for lane := range store.Lanes(lanes) {
		at := uint8(n)
		s[0][0][at], s[0][1][at], s[1][0][at], s[1][1][at] = f[0][0][lane], f[0][1][lane], f[1][0][lane], f[1][1][lane]
		if hasZ {
			s[2][0][at], s[2][1][at] = f[2][0][lane], f[2][1][lane]
		}
		b.ids[at], b.candidates[at], from.moved[lane] = from.ids[lane], from.candidates[lane], at
		n++
	}
	return n
}

// leaveOut clears a source's own bit among the verdicts on one of the blocks. If that is
// the near one, the source must be within the reach that it was made for.
func (t *columns) leaveOut(lane uint8, b *block, verdicts *kernel.Mask) {
	if at := uint(t.own[lane]); at != 0 {
		if home := &t.all[(at-1)/store.PageLanes]; b == home {
			store.ClearLane(verdicts, uint8(at-1))
		} else if b == &t.near[0] {
			store.ClearLane(verdicts, home.moved[uint8(at-1)])
		}
	}
}
