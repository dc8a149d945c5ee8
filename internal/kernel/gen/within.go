package main

import (
	"strings"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels that measure the boxes of a kernel.Sides.

// The fields of kernel.Sources.
const sourcesXY, sourcesZ, sourcesTags, sourcesEnds = 0, 8, 16, 24

func (x *x86) useColumns(sides op.Mem) {
	x.from = nil
	for i := range tagColumn + 1 {
		x.from = append(x.from, sides.Offset(i*sideSize))
	}
}

func (t test) axes() int { return map[bool]int{false: 2, true: 3}[t.hasZ] }

func (x *x86) within(t test) {
	b.TEXT(t.name+x.suffix(), b.NOSPLIT, "func(c, q *byte, groups uint64, squares, out *byte)")
	sides := ptr("c")
	x.args, x.stored = map[string]op.Mem{"q": ptr("q")}, ptr("squares")
	x.useColumns(sides)
	x.hold(t.results)
	x.eachGroup(t, func() {
		b.ADDQ(op.U8(16*4), sides.Base)
		b.ADDQ(op.U8(16*4), x.stored.Base)
	})
	x.held = nil
}

func (x *x86) copyWithin(t test) {
	b.TEXT("copyW"+strings.TrimPrefix(t.name, "w")+x.suffix(), b.NOSPLIT, "func(c, q *byte, groups int, to *byte, n int) int")
	sides, groups, to, n := ptr("c"), arg("groups"), ptr("to"), b.GP64()
	b.Load(b.Param("n"), n)
	x.args = map[string]op.Mem{"q": ptr("q")}
	x.useColumns(sides)
	x.hold(t.results[:1])
	var columns []column
	for i, from := range x.from {
		if i < 2*t.axes() || i == tagColumn {
			columns = append(columns, column{from: from, to: to.Offset(i * sideSize)})
		}
	}
	b.Label("group")
	x.pickWords(n, x.group(t.results[:1])[0], columns...)
	b.CMPQ(n, op.U32(256))
	b.JGT(op.LabelRef("done"))
	b.ADDQ(op.U8(16*4), sides.Base)
	b.DECQ(groups)
	b.JNZ(op.LabelRef("group"))
	b.Label("done")
	b.Store(n, b.ReturnIndex(0))
	leave()
	x.held = nil
}

func (x *x86) listWithin(t test) {
	b.TEXT("listW"+strings.TrimPrefix(t.name, "w")+x.suffix(), b.NOSPLIT, "func(c, q *byte, groups int, from *byte, lanes uint16, dst *byte) uint16")
	// A source's box holds each side negated, in the place of the opposite one.
	measured := withinTest(t.axes(), func(column *expr) *expr {
		axis, side := column.place/2, column.place%2
		return add(column, constant([]string{"xy", "z"}[axis/2], 4*(axis%2+2-2*side), ""))
	})
	results := []*expr{andNot(measured[0], newExpr(opSame, columnAt(tagColumn), constant("tag", 0, ""))), andNot(measured[0], measured[1])}
	dst, n, unsure := ptr("dst"), cleared(), cleared()
	eachLeaf("source", arg("lanes"), func(lane reg.GPVirtual) {
		field := func(offset int, shift uint8) op.Mem { return element(load(ptr("from").Offset(offset)), lane, shift) }
		if x.args = map[string]op.Mem{"q": ptr("q"), "xy": field(sourcesXY, 4), "tag": field(sourcesTags, 2)}; t.hasZ {
			x.args["z"] = field(sourcesZ, 4)
		}
		x.hold(results)
		sides, groups, doubts := ptr("c"), arg("groups"), cleared()
		x.useColumns(sides)
		b.Label("group")
		masks := x.group(results)
		b.ORQ(masks[1], doubts)
		x.pickWords(n, masks[0], column{from: x.from[tagColumn], to: dst})
		b.ADDQ(op.U8(16*4), sides.Base)
		b.DECQ(groups)
		b.JNZ(op.LabelRef("group"))
		b.MOVL(n.As32(), ptr("from").Offset(sourcesEnds).Idx(lane, 4))
		b.NEGQ(doubts)
		b.SHRQ(op.U8(63), doubts)
		b.SHLXQ(lane, doubts, doubts)
		b.ORQ(doubts, unsure)
	})
	result(unsure)
	x.held = nil
}
