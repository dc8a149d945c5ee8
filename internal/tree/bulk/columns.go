package bulk

import (
	"math"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// block is up to 256 candidates, as the kernels read them. A tag is an index in their list.
type block struct {
	kernel.Sides
	n int
	_ [56]byte // keeps every block on a cache line boundary
}

func (b *block) groups() int { return (b.n + kernel.Lanes - 1) / kernel.Lanes }

// end sets the length, and fills the last group with boxes that are infinitely far.
func (b *block) end(n int) {
	b.n, *(*[kernel.Lanes]float32)(b.Of[0][0][n:]) = n, infinities
}

var infinities = func() (all [kernel.Lanes]float32) {
	for i := range all {
		all[i] = float32(math.Inf(1))
	}
	return all
}()

// noTag is the tag of a source that is not among the candidates.
const noTag = math.MaxUint32

// columns is all the candidates, and those of them that are near one leaf.
type columns struct {
	all   []block
	near  []block                 // one
	own   [store.PageLanes]uint32 // each source's tag
	order []int32                 // the tags in all
}

// fill takes the candidates: with a sorter, in the order of their layers and IDs.
func (t *columns) fill(c *candidates, kernels kernel.Set, sorter *order.IDs, hasZ bool) {
	t.all, t.near = memory.Sized(t.all, (len(c.list)+store.PageLanes-1)/store.PageLanes), memory.Sized(t.near, 1)
	var tags []int32
	if sorter != nil && len(c.ends) == 1 {
		tags = sorter.Sort(kernels, c.ids)
	} else {
		tags = t.orderByLayer(c, kernels, sorter)
	}
	for i := range t.all {
		first := i * store.PageLanes
		t.all[i].fill(c, tags[first:min(first+store.PageLanes, len(tags))], hasZ)
	}
	for lane := range t.own {
		t.own[lane] = noTag
	}
	for i, at := range c.list[c.own.first:c.own.end] {
		t.own[uint8(at)] = uint32(c.own.first + i)
	}
}

func (t *columns) orderByLayer(c *candidates, kernels kernel.Set, sorter *order.IDs) []int32 {
	t.order = memory.Sized(t.order, len(c.list))
	if sorter == nil {
		for i := range t.order {
			t.order[i] = int32(i)
		}
		return t.order
	}
	first := 0
	for _, end := range c.ends {
		for i, at := range sorter.Sort(kernels, c.ids[first:end]) {
			t.order[first+i] = int32(first) + at
		}
		first = end
	}
	return t.order
}

// fill takes the candidates with some tags.
func (b *block) fill(c *candidates, tags []int32, hasZ bool) {
	list, groups, s := c.list, c.groups, &b.Of
	for n, tag := range tags {
		from, at := list[tag], uint8(n)
		g := &groups[from>>8]
		q := &g.xy.Leaves[from>>4&15][from&15]
		s[0][0][at], s[0][1][at], s[1][0][at], s[1][1][at] = q[0]+g.dx, q[2]-g.dx, q[1]+g.dy, q[3]-g.dy
		if b.Tags[at] = uint32(tag); hasZ {
			q = &g.z.Leaves[from>>4&15][from&15]
			s[2][0][at], s[2][1][at] = q[0]+g.dz, q[2]-g.dz
		}
	}
	b.end(len(tags))
}

// narrow returns the candidates that may be within reach, in their order. That is all
// of them if too many are.
func (t *columns) narrow(kernels kernel.Set, reach *kernel.Reach, hasZ bool) []block {
	to, n := &t.near[0], 0
	for i := range t.all {
		b := &t.all[i]
		if n = kernels.CopyWithin(&b.Sides, reach, b.groups(), hasZ, &to.Sides, n); n > store.PageLanes {
			return t.all
		}
	}
	to.end(n)
	return t.near
}
