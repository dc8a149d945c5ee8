//go:build !purego

package kernel

import "github.com/vicinity/vicinity/internal/form"

import "unsafe" // for offsets, and since prefetching takes addresses of any type

// Built is the vector sets in this build.
var Built = []Set{AVX2, AVX512}

// The assembly has these offsets from gen/search.go. One that changes makes an index out of range.
var _ = [...]struct{}{
	[1]struct{}{}[unsafe.Offsetof(Tree{}.Heights)^48],
	[1]struct{}{}[(unsafe.Offsetof(Node{}.Children)^1024)|(unsafe.Offsetof(Node{}.Filled)^1088)|(unsafe.Sizeof(Node{})^1600)],
	[1]struct{}{}[(unsafe.Offsetof(Page{}.Disabled)^96)|(unsafe.Offsetof(Page{}.XY)^128)|(unsafe.Offsetof(Page{}.Slots)^6528)],
	[1]struct{}{}[(unsafe.Offsetof(Test{}.Bounds)^216)|(unsafe.Offsetof(Test{}.axes)^344)|(unsafe.Offsetof(Test{}.size)^360)],
	[1]struct{}{}[(unsafe.Offsetof(Probe{}.Leaves)^84)|(unsafe.Offsetof(Probe{}.Parent)^92)|(unsafe.Sizeof(Probe{})^112)],
	[1]struct{}{}[(unsafe.Offsetof(Batch{}.N)^672)|(unsafe.Offsetof(Batch{}.leaves)^696)],
}

func (s Set) is512() bool { return s&^streaming == AVX512 }

func (s Set) matchWide(w *Wide, q *Exact) uint16 {
	if s.is512() {
		return matchWideAVX512(w, q)
	}
	return matchWideVector(w, q)
}

func (s Set) descend(tree *Tree, q *[2]Exact, most uint64, b *Batch) bool {
	if s.is512() {
		return descendAVX512(tree, q, most, b)
	}
	return descendAVX2(tree, q, most, b)
}

func (s Set) selectAll(tree *Tree, t *Test, loads Loads, b *Batch) {
	if s.is512() {
		selectAVX512(tree, t, loads, b)
	} else {
		selectAVX2(tree, t, loads, b)
	}
}

func (s Set) collect(t *Test, b *Batch, skip uint32, ids *uint64, slots *uint32, room int) (int, uint16) {
	if s.is512() {
		return collectAVX512(t, b, skip, ids, slots, room)
	}
	return collectAVX2(t, b, skip, ids, slots, room)
}

func selectVector(_, _ *Block, _ *Test, _ *Frame, _ *IDs) uint16 {
	panic("kernel: both sets select a whole batch")
}

func (s Set) scan(xy, z *Block, t *Test, f *Frame, leaves uint16, out *Hits) {
	if s.is512() && f.kind >= kindCircle { // it is no faster for a box
		scanAVX512(xy, z, t, f, leaves, out)
	} else {
		scanAVX2(xy, z, t, f, leaves, out)
	}
}

func (s Set) columns(circle bool, c *[4][]float64, q *[4]float64, groups int, out *Hits) {
	switch {
	case circle && s.is512():
		columnsInCircleAVX512(&c[0][0], &c[1][0], &c[2][0], &c[3][0], q, uint64(groups), out)
	case circle:
		columnsInCircleAVX2(&c[0][0], &c[1][0], &c[2][0], &c[3][0], q, uint64(groups), out)
	case s.is512():
		columnsInBoxAVX512(&c[0][0], &c[1][0], &c[2][0], &c[3][0], q, uint64(groups), out)
	default:
		columnsInBoxAVX2(&c[0][0], &c[1][0], &c[2][0], &c[3][0], q, uint64(groups), out)
	}
}

func (s Set) shadow(x, y, z *float64, q *form.Shadow, groups uint64, out *Hits) {
	if s.is512() {
		columnsInShadowAVX512(x, y, z, z, q, groups, out)
	} else {
		columnsInShadowAVX2(x, y, z, z, q, groups, out)
	}
}

func (s Set) within(c *Sides, q *Reach, groups uint64, hasZ bool, squares *Squares, out *Hits) {
	switch {
	case hasZ && s.is512():
		within3DAVX512(c, q, groups, squares, out)
	case hasZ:
		within3DAVX2(c, q, groups, squares, out)
	case s.is512():
		within2DAVX512(c, q, groups, squares, out)
	default:
		within2DAVX2(c, q, groups, squares, out)
	}
}

func (s Set) copyWithin(c *Sides, q *Reach, groups int, hasZ bool, to *Sides, n int) int {
	switch {
	case hasZ && s.is512():
		return copyWithin3DAVX512(c, q, groups, to, n)
	case hasZ:
		return copyWithin3DAVX2(c, q, groups, to, n)
	case s.is512():
		return copyWithin2DAVX512(c, q, groups, to, n)
	}
	return copyWithin2DAVX2(c, q, groups, to, n)
}

func (s Set) listWithin(c *Sides, q *Reach, groups int, hasZ bool, from *Sources, lanes uint16, dst *uint32) uint16 {
	switch {
	case hasZ && s.is512():
		return listWithin3DAVX512(c, q, groups, from, lanes, dst)
	case hasZ:
		return listWithin3DAVX2(c, q, groups, from, lanes, dst)
	case s.is512():
		return listWithin2DAVX512(c, q, groups, from, lanes, dst)
	}
	return listWithin2DAVX2(c, q, groups, from, lanes, dst)
}

func (s Set) sort(dst, keys *uint32, n int) {
	if s.is512() {
		sortAVX512(dst, keys, n)
	} else {
		sortAVX2(dst, keys, n)
	}
}

func (s Set) pick(dst *uint64, ids *IDs, lanes *Mask) {
	if s.is512() {
		pickAVX512(dst, ids, lanes)
	} else {
		pickVector(dst, ids, lanes)
	}
}

//go:noescape
func pickAVX512(dst *uint64, ids *IDs, lanes *Mask)

func (Set) keys(dst *Keys, squares *Squares, lanes *Mask) int {
	return int(keysVector(dst, squares, lanes))
}

//go:noescape
func keysVector(dst *Keys, squares *Squares, lanes *Mask) uint64

func (s Set) join(a, b *Members, same uint32, hasZ bool, out *Overlaps) int {
	switch {
	case hasZ && s.is512():
		return join3DAVX512(a, b, same, out)
	case hasZ:
		return join3DAVX2(a, b, same, out)
	case s.is512():
		return join2DAVX512(a, b, same, out)
	}
	return join2DAVX2(a, b, same, out)
}

//go:noescape
func join2DAVX2(a, b *Members, same uint32, out *Overlaps) int

//go:noescape
func join3DAVX2(a, b *Members, same uint32, out *Overlaps) int

//go:noescape
func join2DAVX512(a, b *Members, same uint32, out *Overlaps) int

//go:noescape
func join3DAVX512(a, b *Members, same uint32, out *Overlaps) int

//go:noescape
func matchWideAVX512(w *Wide, q *Exact) uint16

//go:noescape
func descendAVX2(tree *Tree, q *[2]Exact, most uint64, b *Batch) bool

//go:noescape
func selectAVX2(tree *Tree, t *Test, loads Loads, b *Batch)

//go:noescape
func collectAVX2(t *Test, b *Batch, skip uint32, ids *uint64, slots *uint32, room int) (n int, unsure uint16)

//go:noescape
func scanAVX2(xy, z *Block, t *Test, f *Frame, leaves uint16, out *Hits)

//go:noescape
func columnsInBoxAVX2(c0, c1, c2, c3 *float64, q *[4]float64, groups uint64, out *Hits)

//go:noescape
func columnsInCircleAVX2(c0, c1, c2, c3 *float64, q *[4]float64, groups uint64, out *Hits)

//go:noescape
func descendAVX512(tree *Tree, q *[2]Exact, most uint64, b *Batch) bool

//go:noescape
func selectAVX512(tree *Tree, t *Test, loads Loads, b *Batch)

//go:noescape
func collectAVX512(t *Test, b *Batch, skip uint32, ids *uint64, slots *uint32, room int) (n int, unsure uint16)

//go:noescape
func scanAVX512(xy, z *Block, t *Test, f *Frame, leaves uint16, out *Hits)

//go:noescape
func columnsInBoxAVX512(c0, c1, c2, c3 *float64, q *[4]float64, groups uint64, out *Hits)

//go:noescape
func columnsInCircleAVX512(c0, c1, c2, c3 *float64, q *[4]float64, groups uint64, out *Hits)

//go:noescape
func columnsInShadowAVX2(c0, c1, c2, c3 *float64, q *form.Shadow, groups uint64, out *Hits)

//go:noescape
func columnsInShadowAVX512(c0, c1, c2, c3 *float64, q *form.Shadow, groups uint64, out *Hits)

//go:noescape
func within2DAVX2(c *Sides, q *Reach, groups uint64, squares *Squares, out *Hits)

//go:noescape
func within3DAVX2(c *Sides, q *Reach, groups uint64, squares *Squares, out *Hits)

//go:noescape
func within2DAVX512(c *Sides, q *Reach, groups uint64, squares *Squares, out *Hits)

//go:noescape
func within3DAVX512(c *Sides, q *Reach, groups uint64, squares *Squares, out *Hits)

//go:noescape
func sortAVX2(dst, keys *uint32, n int)

//go:noescape
func copyWithin2DAVX2(c *Sides, q *Reach, groups int, to *Sides, n int) int

//go:noescape
func listWithin2DAVX2(c *Sides, q *Reach, groups int, from *Sources, lanes uint16, dst *uint32) uint16

//go:noescape
func copyWithin3DAVX2(c *Sides, q *Reach, groups int, to *Sides, n int) int

//go:noescape
func listWithin3DAVX2(c *Sides, q *Reach, groups int, from *Sources, lanes uint16, dst *uint32) uint16

//go:noescape
func sortAVX512(dst, keys *uint32, n int)

//go:noescape
func copyWithin2DAVX512(c *Sides, q *Reach, groups int, to *Sides, n int) int

//go:noescape
func listWithin2DAVX512(c *Sides, q *Reach, groups int, from *Sources, lanes uint16, dst *uint32) uint16

//go:noescape
func copyWithin3DAVX512(c *Sides, q *Reach, groups int, to *Sides, n int) int

//go:noescape
func listWithin3DAVX512(c *Sides, q *Reach, groups int, from *Sources, lanes uint16, dst *uint32) uint16

//go:noescape
func prefetchToWrite(base unsafe.Pointer, size uint64, at *uint32, n uint64)
