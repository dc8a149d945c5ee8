package trigger

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// projection says which axes of a region's bounds are worth indexing. Ground
// shapes reach through every height, which would make all of them huge.
type projection uint8

const (
	ontoXY projection = iota
	ontoXZ
	solid
	projections
)

func projectionOf(b *geom.Box) projection {
	switch {
	case math.IsInf(b.Max.Z-b.Min.Z, 1):
		return ontoXY
	case math.IsInf(b.Max.Y-b.Min.Y, 1):
		return ontoXZ
	}
	return solid
}

func (p projection) apply(b geom.Box) geom.Box {
	switch p {
	case ontoXY:
		return geom.Rect(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y)
	case ontoXZ:
		return geom.Rect(b.Min.X, b.Min.Z, b.Max.X, b.Max.Z)
	}
	return b
}

func everywhere() geom.Box { return geom.Box{}.Grow(math.Inf(1)) }

func finite(v geom.Vec) geom.Vec {
	clamp := func(x float64) float64 { return min(max(x, -math.MaxFloat64), math.MaxFloat64) }
	return geom.Vec{X: clamp(v.X), Y: clamp(v.Y), Z: clamp(v.Z)}
}

// sweptCategory marks swept regions in the locator's trees.
const sweptCategory = 1

// reorderAfter is how many times each region may move, on average, before the
// order of evaluation is worked out again.
const reorderAfter = 32

// locator is an index of the regions, by slot, with their exit margins.
type locator struct {
	kernels kernel.Set
	trees   [projections]*tree.Tree
	views   [projections]store.View
	staged  [projections]chunkList
	where   []projection // by slot: 1 + its tree, or 0

	// Evaluating regions in the order of the trees keeps the index's pages in
	// the cache from one region to the next.
	order   []uint32 // slots
	rank    []uint32 // by slot: its place in order
	ranked  bitset   // scratch
	changes int      // since order was made
	reach   float64  // the side of a typical region
}

// chunkList is a list of writes whose buffers are used again.
type chunkList struct {
	chunks write.Chunks
	used   int
}

func (c *chunkList) add(op write.Op, slot uint32, b *geom.Box, categories uint64) {
	if c.used == 0 || c.chunks[c.used-1].Full() {
		if c.used++; c.used > len(c.chunks) {
			c.chunks = append(c.chunks, write.NewChunk(min(write.MaxChunk, 16<<min(c.used, 7))))
		}
		c.chunks[c.used-1].Reset()
	}
	c.chunks[c.used-1].Append(op, uint64(slot), b, categories)
}

// grow makes room for n slots.
func (l *locator) grow(n int) {
	for i := len(l.rank); i < n; i++ {
		l.where, l.rank, l.order = append(l.where, 0), append(l.rank, uint32(i)), append(l.order, uint32(i))
	}
}

// stage notes where a region is now. It shows after commit.
func (l *locator) stage(slot uint32, r *region) {
	var b geom.Box
	var where projection
	if r.live && r.placed {
		b = r.shape.Bounds().Grow(r.def.ExitMargin)
		p := projectionOf(&b)
		b, where = p.apply(b), p+1
		b.Min, b.Max = finite(b.Min), finite(b.Max)
		var categories uint64
		if r.def.Swept {
			categories = sweptCategory
		}
		l.staged[p].add(write.OpPut, slot, &b, categories)
	}
	if old := l.where[slot]; old != 0 && old != where {
		l.staged[old-1].add(write.OpRemove, slot, &geom.Box{}, 0)
	}
	if l.changes++; l.where[slot] != where {
		l.changes += 8 * reorderAfter // a newcomer is last in the order, far from its neighbours
	}
	l.where[slot] = where
}

func (l *locator) commit(runner parallel.Runner) {
	for p := range l.staged {
		s := &l.staged[p]
		if s.used == 0 {
			continue
		}
		if l.trees[p] == nil {
			l.trees[p] = tree.New(tree.Options{Kernels: l.kernels})
		}
		l.trees[p].Apply(runner, s.chunks[:s.used])
		l.views[p] = l.trees[p].View()
		s.chunks, s.used = slices.Delete(s.chunks, min(len(s.chunks), 2*s.used+4), len(s.chunks)), 0
	}
	if l.changes > reorderAfter*len(l.order) {
		l.reorder()
	}
}

// near calls visit with the slots of the regions whose bounds touch b.
func (l *locator) near(scan *query.Scan, b geom.Box, f store.Filter, visit func(slot uint32)) {
	for p := range projections {
		if l.views[p].Len() == 0 {
			continue
		}
		scan.SetBox(p.apply(b), f)
		for scan.Start(&l.views[p]); scan.Next(); {
			for lane := range store.Lanes(&scan.Lanes) {
				visit(uint32(scan.IDs[lane]))
			}
		}
	}
}

func (l *locator) reorder() {
	l.order, l.changes = l.order[:0], 0
	var scan query.Scan
	l.near(&scan, everywhere(), store.Filter{}, func(slot uint32) { l.order = append(l.order, slot) })

	var buf [31]float64
	sides := buf[:min(len(buf), len(l.order))]
	for i := range sides {
		slot := l.order[i*(len(l.order)/len(sides))]
		r, _ := l.views[l.where[slot]-1].Get(uint64(slot))
		sides[i] = max(r.Box.Max.X-r.Box.Min.X, r.Box.Max.Y-r.Box.Min.Y)
	}
	slices.Sort(sides)
	if len(sides) > 0 {
		l.reach = sides[len(sides)/2]
	}

	for slot, where := range l.where {
		if where == 0 {
			l.order = append(l.order, uint32(slot))
		}
	}
	for i, slot := range l.order {
		l.rank[slot] = uint32(i)
	}
}

// appendInOrder appends a set of slots in the order of the trees.
func (l *locator) appendInOrder(dst []uint32, slots bitset) []uint32 {
	if slots.count() == len(l.order) {
		return append(dst, l.order...)
	}
	l.ranked = withLen(l.ranked[:0], len(slots))
	for slot := range slots.all() {
		l.ranked.add(l.rank[slot])
	}
	for rank := range l.ranked.all() {
		dst = append(dst, l.order[rank])
	}
	return dst
}
