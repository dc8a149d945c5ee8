package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// reorderAfter is how many times each region may move, on average, before the
// order of evaluation is worked out again.
const reorderAfter = 32

// locator is an index of the regions, by slot, with their exit margins.
type locator struct {
	boxIndex
	where []projection // by slot: 1 + its tree, or 0

	// Evaluating regions in the order of the trees keeps the index's pages in
	// the cache from one region to the next.
	order   []uint32 // slots
	rank    []uint32 // by slot: its place in order
	ranked  bitset   // scratch
	changes int      // since order was made
	reach   float64  // the side of a typical region
}

// resize sets the number of slots. Those that it drops are in no tree.
func (l *locator) resize(n int) {
	if n < len(l.where) {
		l.where, l.rank, l.ranked = eval.Trim(l.where[:n]), eval.Trim(l.rank[:n]), nil
		l.order = eval.Reuse(l.order, n)
		l.reorder()
	}
	for i := len(l.rank); i < n; i++ {
		l.where, l.rank, l.order = append(l.where, 0), append(l.rank, uint32(i)), append(l.order, uint32(i))
	}
}

// stage notes where table.bound has put a region. It shows after commit.
func (l *locator) stage(slot uint32, r *region) {
	var where projection
	if r.live && r.placed {
		b := r.located.Grow(r.def.ExitMargin)
		if r.def.ExitMargin > 0 && r.shape.IsGeo() {
			b = r.shape.NearBounds(r.def.ExitMargin)
		}
		if r.def.Follow != nil && !r.def.Swept { // a follower is written only once in many moves
			l.changes += 8
		}
		if r.shift != (geom.Vec{}) { // what moves must find it anywhere on its way
			from, to := r.move()
			b = b.Union(from).Union(to)
		}
		where = 1 + l.put(slot, b, sweptCategories(&r.def))
	}
	if old := l.where[slot]; old != 0 && old != where {
		l.remove(old-1, slot)
	}
	if l.changes++; l.where[slot] != where {
		l.changes += 8 * reorderAfter // a newcomer is last in the order, far from its neighbours
	}
	l.where[slot] = where
}

func (l *locator) commit(runner parallel.Runner) {
	l.apply(runner)
	if l.changes > reorderAfter*len(l.order) {
		l.reorder()
	}
}

func (l *locator) reorder() {
	l.order, l.changes = l.order[:0], 0
	var scan query.Scan
	l.near(&scan, everywhere(), func(slot uint32) { l.order = append(l.order, slot) })

	var buf [31]float64
	sides := buf[:min(len(buf), len(l.order))]
	for i := range sides {
		slot := l.order[i*(len(l.order)/len(sides))]
		b := l.get(l.where[slot]-1, slot)
		sides[i] = max(b.Max.X-b.Min.X, b.Max.Y-b.Min.Y)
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
	l.ranked = withLen(l.ranked[:0], len(slots))
	for slot := range slots.all() {
		l.ranked.add(l.rank[slot])
	}
	for rank := range l.ranked.all() {
		dst = append(dst, l.order[rank])
	}
	return dst
}
