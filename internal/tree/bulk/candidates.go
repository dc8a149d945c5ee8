package bulk

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// sides is a box in a frame: by axis, its minimum and its negated maximum.
type sides [3][2]float32

func (s *sides) set(xy, z *kernel.Quad) {
	s[0][0], s[0][1], s[1][0], s[1][1], s[2][0], s[2][1] = xy[0], xy[2], xy[1], xy[3], z[0], z[2]
}

func (s *sides) include(o *sides) {
	for axis := range s {
		s[axis][0], s[axis][1] = min(s[axis][0], o[axis][0]), min(s[axis][1], o[axis][1])
	}
}

func narrowed(b geom.Box, origin *store.Box) (s sides) {
	e := store.Stored(&b)
	s.set(new(kernel.Narrow(&e[0], &origin[0])), new(kernel.Narrow(&e[1], &origin[1])))
	return s
}

// reachFrom makes r measure from s.
func (s *sides) reachFrom(r *kernel.Reach) {
	c := &r.Core
	c[0][0], c[0][1], c[1][0], c[1][1], c[2][0], c[2][1] = -s[0][1], -s[0][0], -s[1][1], -s[1][0], -s[2][1], -s[2][0]
}

func boxAt(v *store.View, ref store.Ref) (b geom.Box) {
	v.Load(&b, ref)
	return b
}

// candidate is an entry that may be some source's neighbour.
type candidate struct {
	box   sides
	ref   store.Ref
	layer uint8 // an index in the selection
}

// candidates is the entries around some sources, layer after layer.
type candidates struct {
	list   []candidate
	ids    []uint64
	ends   []int   // of each layer
	offset float64 // the farthest that a box's own frame was from this one
}

// add takes the present group of a scan. A frame that is farther than far would
// cost precision, so its boxes are narrowed afresh.
func (c *candidates) add(s *query.Scan, v *store.View, layer int, origin *store.Box, far float64) {
	n := len(c.list)
	c.list, c.ids = memory.Sized(c.list, n+s.Len()), memory.Sized(c.ids, n+s.Len()+kernel.PickSpill)
	v.Base.Kernels.Pick(c.ids[n:], s.IDs, &s.Lanes)
	list := c.list[n:]
	c.ids, n = c.ids[:len(c.list)], 0
	index, _, inPage := s.Page()
	var dx, dy, dz float64
	if inPage {
		from := &v.Base.Pages[index].Origin
		dx, dy, dz = from[0][0]-origin[0][0], from[0][1]-origin[0][1], from[1][0]-origin[1][0]
	}
	offset := math.Abs(dx) + math.Abs(dy) + math.Abs(dz)
	if !inPage || !(offset <= far) {
		s.Prefetch()
		for lane := range store.Lanes(&s.Lanes) {
			list[n] = candidate{narrowed(s.Box(lane), origin), s.Ref(lane), uint8(layer)}
			n++
		}
		return
	}
	p, heights := v.Base.Pages[index], v.Base.HeightsOf(index)
	c.offset = max(c.offset, offset)
	x, y, h := float32(dx), float32(dy), float32(dz)
	for lane := range store.Lanes(&s.Lanes) {
		to, q, z := &list[n], &p.XY.Leaves[lane>>4][lane&15], &heights.Leaves[lane>>4][lane&15]
		b := &to.box
		b[0][0], b[0][1], b[1][0], b[1][1], b[2][0], b[2][1] = q[0]+x, q[2]-x, q[1]+y, q[3]-y, z[0]+h, z[2]-h
		to.ref, to.layer = p.Slots[lane], uint8(layer)
		n++
	}
}

// block is up to 256 candidates, by column.
type block struct {
	sides kernel.Sides
	ids   kernel.IDs
	index [store.PageLanes]int32 // among the candidates
}

// columns is some of the candidates, as the kernels read them.
type columns struct {
	blocks []block
	n      int
	at     []int32 // by candidate: its place here, if it is here
}

func (t *columns) resize(n, candidates int) {
	t.blocks, t.n, t.at = memory.Sized(t.blocks, n/store.PageLanes+1), n, memory.Sized(t.at, candidates)
}

// groups returns how many groups a block has.
func (t *columns) groups(block int) int {
	return (min(t.n-block*store.PageLanes, store.PageLanes) + kernel.Lanes - 1) / kernel.Lanes
}

// pad fills the last group with boxes that are infinitely far.
func (t *columns) pad() {
	column := &t.blocks[t.n/store.PageLanes].sides[0][0]
	for i, inf := uint8(t.n), float32(store.Inf); i%kernel.Lanes != 0; i++ {
		column[i] = inf
	}
}

// fill takes all the candidates: with a sorter, in the order of their layers and IDs.
func (t *columns) fill(c *candidates, kernels kernel.Set, sorter *order.IDs) {
	t.resize(len(c.list), len(c.list))
	put := func(at, i int) {
		b, lane, box := &t.blocks[at/store.PageLanes], uint8(at), &c.list[i].box
		s := &b.sides
		s[0][0][lane], s[0][1][lane], s[1][0][lane], s[1][1][lane], s[2][0][lane], s[2][1][lane] = box[0][0], box[0][1], box[1][0], box[1][1], box[2][0], box[2][1]
		b.ids[lane], b.index[lane], t.at[i] = c.ids[i], int32(i), int32(at)
	}
	first := 0
	for _, end := range c.ends {
		if sorter == nil {
			for i := first; i < end; i++ {
				put(i, i)
			}
		} else {
			for at, i := range sorter.Sort(kernels, c.ids[first:end]) {
				put(first+at, first+int(i))
			}
		}
		first = end
	}
	t.pad()
}

// narrow takes those of from that may be within reach, in their order.
func (t *columns) narrow(from *columns, kernels kernel.Set, reach *kernel.Reach, hasZ bool, squares *kernel.Squares) {
	t.resize(from.n, from.n)
	n, places := 0, t.at
	for i := 0; i*store.PageLanes < from.n; i++ {
		var hits kernel.Hits
		b := &from.blocks[i]
		kernels.Within(&b.sides, reach, from.groups(i), hasZ, squares, &hits)
		for lane := range store.Lanes(&hits.Maybe) {
			to, at := &t.blocks[uint(n)/store.PageLanes], uint8(n)
			s, f := &to.sides, &b.sides
			s[0][0][at], s[0][1][at], s[1][0][at], s[1][1][at] = f[0][0][lane], f[0][1][lane], f[1][0][lane], f[1][1][lane]
			if hasZ {
				s[2][0][at], s[2][1][at] = f[2][0][lane], f[2][1][lane]
			}
			index := b.index[lane]
			to.ids[at], to.index[at], places[index] = b.ids[lane], index, int32(n)
			n++
		}
	}
	t.n = n
	t.pad()
}
