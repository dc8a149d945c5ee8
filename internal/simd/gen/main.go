// Command gen writes the AVX2 kernels. It is a module of its own so that
// users of the index do not depend on avo.
package main

import (
	"math"
	"math/bits"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	line      = 64  // bytes in a cache line
	groupSize = 256 // bytes in a Group; also the offset of Block.Leaves

	// VCMPPS predicates.
	less         = 1
	lessEqual    = 2
	greaterEqual = 13
)

func main() {
	b.ConstraintExpr("!purego")
	order := b.GLOBL("laneOrder", b.RODATA|b.NOPTR)
	for i, lane := range []uint32{0, 4, 1, 5, 2, 6, 3, 7} {
		b.DATA(4*i, op.U32(lane))
	}
	matchWide()
	match(order)
	meet(order)
	selectLeaves(order)
	scan(order)
	gather()
	union()
	unionWide()
	span()
	flatten()
	pick()
	prefetch()
	prefetchAt()
	b.Generate()
}

func arg(name string) reg.Register { return b.Load(b.Param(name), b.GP64()) }
func ptr(name string) op.Mem       { return op.Mem{Base: arg(name)} }

func result(mask reg.GPVirtual) {
	b.Store(mask.As16(), b.ReturnIndex(0))
	leave()
}

func leave() {
	b.VZEROUPPER()
	b.RET()
}

// eachLeaf emits body once, in a loop over the set bits of mask.
func eachLeaf(mask reg.Register, body func(leaf reg.GPVirtual)) {
	rest, leaf := b.GP64(), b.GP64()
	b.MOVQ(mask, rest)
	b.TESTQ(rest, rest)
	b.JZ(op.LabelRef("done"))
	b.Label("leaf")
	b.TZCNTQ(rest, leaf)
	body(leaf)
	b.BLSRQ(rest, rest)
	b.JNZ(op.LabelRef("leaf"))
	b.Label("done")
}

// element addresses base[index], for elements of 1<<shift bytes.
func element(base op.Mem, index reg.Register, shift uint8) op.Mem {
	r := b.GP64()
	b.MOVQ(index, r)
	b.SHLQ(op.U8(shift), r)
	b.ADDQ(base.Base, r)
	return op.Mem{Base: r, Disp: base.Disp}
}

// tester holds the constants for testing groups against one query.
type tester struct{ query, order, zero reg.VecVirtual }

func newTester(order op.Mem) tester {
	t := tester{b.YMM(), b.YMM(), b.YMM()}
	b.VBROADCASTF128(ptr("q"), t.query)
	b.VMOVDQU(order, t.order)
	b.VPXOR(t.zero, t.zero, t.zero)
	return t
}

// test returns the lanes of a group where "query fails box" holds in none of
// the four places. Packing brings each box's four verdicts into one word.
func (t tester) test(group op.Mem, fails uint8) reg.GPVirtual {
	var halves [2]reg.GPVirtual
	for h := range halves {
		var v [4]reg.VecVirtual
		for i := range v {
			v[i] = b.YMM()
			b.VCMPPS(op.U8(fails), group.Offset(128*h+32*i), t.query, v[i])
		}
		b.VPACKSSDW(v[1], v[0], v[0])
		b.VPACKSSDW(v[3], v[2], v[2])
		b.VPACKSSWB(v[2], v[0], v[0])
		b.VPCMPEQD(t.zero, v[0], v[0])
		b.VPERMD(v[0], t.order, v[0])
		halves[h] = b.GP64()
		b.VMOVMSKPS(v[0], halves[h].As32())
	}
	b.SHLQ(op.U8(8), halves[1])
	b.ORQ(halves[1], halves[0])
	return halves[0]
}

func matchWide() {
	b.TEXT("matchWideVector", b.NOSPLIT, "func(w, q *byte) uint16")
	w, q := ptr("w"), ptr("q")
	var places [4]reg.VecVirtual
	for p := range places {
		places[p] = b.YMM()
		b.VBROADCASTSD(q.Offset(8*p), places[p])
	}
	mask := b.GP64()
	b.XORQ(mask, mask)
	for quarter := range 4 {
		all, one, bits := b.YMM(), b.YMM(), b.GP64()
		b.VCMPPD(op.U8(greaterEqual), w.Offset(32*quarter), places[0], all)
		for p := 1; p < 4; p++ {
			b.VCMPPD(op.U8(greaterEqual), w.Offset(128*p+32*quarter), places[p], one)
			b.VANDPD(one, all, all)
		}
		b.VMOVMSKPD(all, bits.As32())
		b.SHLQ(op.U8(4*quarter), bits)
		b.ORQ(bits, mask)
	}
	result(mask)
}

func match(order op.Mem) {
	b.TEXT("matchVector", b.NOSPLIT, "func(grp, q *byte) uint16")
	result(newTester(order).test(ptr("grp"), less))
}

func meet(order op.Mem) {
	b.TEXT("meetVector", b.NOSPLIT, "func(grp, q *byte) uint16")
	t := newTester(order)
	b.VPERMILPS(op.U8(0b01_00_11_10), t.query, t.query) // swap the halves
	b.VSUBPS(t.query, t.zero, t.query)
	result(t.test(ptr("grp"), less))
}

func selectLeaves(order op.Mem) {
	b.TEXT("selectVector", b.NOSPLIT, "func(b, q, ids *byte) uint16")
	block, ids := ptr("b"), ptr("ids")
	mask := newTester(order).test(block, less)
	eachLeaf(mask, func(leaf reg.GPVirtual) {
		boxes, payload := element(block.Offset(groupSize), leaf, 8), element(ids, leaf, 7)
		for i := range 4 {
			b.PREFETCHT0(boxes.Offset(line * i))
		}
		b.PREFETCHT0(payload)
		b.PREFETCHT0(payload.Offset(line))
	})
	result(mask)
}

func scan(order op.Mem) {
	b.TEXT("scanVector", b.NOSPLIT, "func(b, q *byte, leaves uint16, out *byte)")
	block, out := ptr("b"), ptr("out")
	t := newTester(order)
	b.VMOVDQU(t.zero, out)
	b.VMOVDQU(t.zero, out.Offset(32))
	eachLeaf(arg("leaves"), func(leaf reg.GPVirtual) {
		boxes := element(block.Offset(groupSize), leaf, 8)
		b.MOVW(t.test(boxes, less).As16(), out.Idx(leaf, 2))
		b.MOVW(t.test(boxes, lessEqual).As16(), out.Offset(32).Idx(leaf, 2))
	})
	leave()
}

func gather() {
	b.TEXT("gatherVector", b.NOSPLIT, "func(b, boxes *byte, shift uint64, slots, next, origin *byte, leaves uint16)")
	block, boxes, slots, next := ptr("b"), ptr("boxes"), ptr("slots"), ptr("next")
	shift, origin := arg("shift"), b.YMM()
	b.ADDQ(op.U8(5), shift) // an Exact is 32 bytes
	b.VMOVUPD(ptr("origin"), origin)
	box := func(slot op.Mem) op.Mem {
		r := b.GP64()
		b.MOVL(slot, r.As32())
		b.SHLXQ(shift, r, r)
		return boxes.Idx(r, 1)
	}
	eachLeaf(arg("leaves"), func(leaf reg.GPVirtual) {
		from, ahead := element(slots, leaf, 6), element(next, leaf, 6)
		to := element(block.Offset(groupSize), leaf, 8)
		bounds := [2]reg.VecVirtual{b.YMM(), b.YMM()}
		for i := range 16 {
			b.PREFETCHT0(box(ahead.Offset(4 * i))) // a busy processor drops hints for outer caches
			v := b.YMM()
			b.VMOVUPD(box(from.Offset(4*i)), v)
			b.VSUBPD(origin, v, v)
			b.VCVTPD2PSY(v, v.AsX())
			b.VMOVUPS(v.AsX(), to.Offset(16*i))
			if acc := bounds[i&1].AsX(); i < 2 {
				b.VMOVAPS(v.AsX(), acc)
			} else {
				b.VMINPS(v.AsX(), acc, acc)
			}
		}
		b.VMINPS(bounds[1].AsX(), bounds[0].AsX(), bounds[0].AsX())
		b.VMOVUPS(bounds[0].AsX(), element(block, leaf, 4))
	})
	leave()
}

func union() {
	b.TEXT("unionVector", b.NOSPLIT, "func(grp, out *byte)")
	group, acc, high := ptr("grp"), b.YMM(), b.XMM()
	b.VMOVUPS(group, acc)
	for i := 1; i < 8; i++ {
		b.VMINPS(group.Offset(32*i), acc, acc)
	}
	b.VEXTRACTF128(op.U8(1), acc, high)
	b.VMINPS(high, acc.AsX(), high)
	b.VMOVUPS(high, ptr("out"))
	leave()
}

func unionWide() {
	b.TEXT("unionWideVector", b.NOSPLIT, "func(w, out *byte)")
	w, out := ptr("w"), ptr("out")
	for p := range 4 {
		acc, high := b.YMM(), b.XMM()
		b.VMOVUPD(w.Offset(128*p), acc)
		for i := 1; i < 4; i++ {
			b.VMINPD(w.Offset(128*p+32*i), acc, acc)
		}
		b.VEXTRACTF128(op.U8(1), acc, high)
		b.VMINPD(high, acc.AsX(), acc.AsX())
		b.VPERMILPD(op.U8(1), acc.AsX(), high)
		b.VMINSD(high, acc.AsX(), high)
		b.VMOVSD(high, out.Offset(8*p))
	}
	leave()
}

func span() {
	const pointSize = 24
	b.TEXT("spanVector", b.NOSPLIT, "func(points *byte, n uint64, least, most *byte)")
	// It works from both ends at once, so that two chains of minima overlap.
	front, back := ptr("points"), op.Mem{Base: arg("n")}
	b.IMUL3Q(op.U32(pointSize), back.Base, back.Base)
	b.LEAQ(front.Idx(back.Base, 1).Offset(-pointSize), back.Base)
	var least, most [2]reg.VecVirtual
	for i := range least {
		least[i], most[i] = b.XMM(), b.XMM()
		b.VMOVUPS(front, least[i])
		b.VMOVUPS(front, most[i])
	}
	b.Label("pair")
	for i, end := range []op.Mem{front, back} {
		b.VMINPS(end, least[i], least[i])
		b.VMAXPS(end, most[i], most[i])
	}
	b.ADDQ(op.U8(pointSize), front.Base)
	b.SUBQ(op.U8(pointSize), back.Base)
	b.CMPQ(front.Base, back.Base)
	b.JLS(op.LabelRef("pair"))
	b.VMINPS(least[1], least[0], least[0])
	b.VMAXPS(most[1], most[0], most[0])
	b.VMOVUPS(least[0], ptr("least"))
	b.VMOVUPS(most[0], ptr("most"))
	b.RET()
}

func flatten() {
	const boxSize, maxAt, ahead = 48, 24, 2048
	limits := b.GLOBL("flatLimits", b.RODATA|b.NOPTR)
	for i, v := range []float64{math.MaxFloat64, math.MaxFloat64, 0, 0} {
		b.DATA(8*i, op.U64(math.Float64bits(v)))
	}
	b.TEXT("flattenVector", b.NOSPLIT, "func(dst, boxes *byte, n uint64) uint64")
	dst, box, n, done := ptr("dst"), ptr("boxes"), arg("n"), b.GP64()
	zero, top, sign := b.YMM(), b.YMM(), b.XMM()
	b.VPXOR(zero, zero, zero)
	b.VMOVUPD(limits, top)
	b.VPCMPEQQ(sign, sign, sign)
	b.VPSLLQ(op.U8(63), sign, sign)
	b.XORQ(done, done)

	b.Label("box")
	b.PREFETCHT0(box.Offset(ahead))
	b.PREFETCHT0(dst.Offset(ahead))
	lo, hi, z, sides, ok, mask := b.XMM(), b.XMM(), b.XMM(), b.YMM(), b.YMM(), b.GP32()
	b.VMOVUPD(box, lo)
	b.VMOVUPD(box.Offset(maxAt), hi)
	b.VMOVSD(box.Offset(16), z)
	b.VMOVHPD(box.Offset(maxAt+16), z, z)
	b.VSUBPD(lo, hi, sides.AsX())
	b.VINSERTF128(op.U8(1), z, sides, sides) // the two sides and the two heights
	b.VCMPPD(op.U8(greaterEqual), zero, sides, ok)
	b.VCMPPD(op.U8(lessEqual), top, sides, sides)
	b.VANDPD(sides, ok, ok)
	b.VMOVMSKPD(ok, mask)
	b.CMPL(mask, op.U8(0b1111))
	b.JNE(op.LabelRef("done"))
	b.VXORPD(sign, hi, hi)
	b.VMOVUPD(lo, dst)
	b.VMOVUPD(hi, dst.Offset(16))
	b.ADDQ(op.U8(boxSize), box.Base)
	b.ADDQ(op.U8(32), dst.Base)
	b.INCQ(done)
	b.CMPQ(done, n)
	b.JNE(op.LabelRef("box"))
	b.Label("done")
	b.Store(done, b.ReturnIndex(0))
	leave()
}

func pick() {
	// For each choice among four IDs, the permutation that brings them to the front.
	choices := b.GLOBL("choices", b.RODATA|b.NOPTR)
	for choice := range uint8(16) {
		for i, rest := 0, choice; i < 4; i, rest = i+1, rest&(rest-1) {
			low := uint64(2 * (bits.TrailingZeros8(rest) % 4))
			b.DATA(32*int(choice)+8*i, op.U64(low|(low+1)<<32))
		}
	}
	b.TEXT("pickVector", b.NOSPLIT, "func(dst, ids, lanes *byte)")
	dst, ids, lanes, table := ptr("dst"), ptr("ids"), ptr("lanes"), op.Mem{Base: b.GP64()}
	b.LEAQ(choices, table.Base)

	// The mask was just written a word at a time, and a wider load would stall.
	var halves [2]reg.VecVirtual
	zero, leaves := b.XMM(), b.GP64()
	b.VPXOR(zero, zero, zero)
	for h := range halves {
		halves[h] = b.XMM()
		b.VMOVQ(lanes.Offset(16*h), halves[h])
		b.VPINSRQ(op.U8(1), lanes.Offset(16*h+8), halves[h], halves[h])
		b.VPCMPEQW(zero, halves[h], halves[h])
	}
	b.VPACKSSWB(halves[1], halves[0], halves[0])
	b.VPMOVMSKB(halves[0], leaves.As32())
	b.XORQ(op.U32(0xffff), leaves)

	eachLeaf(leaves, func(leaf reg.GPVirtual) {
		from, mask := element(ids, leaf, 7), b.GP64()
		b.MOVWQZX(lanes.Idx(leaf, 2), mask)
		b.SHLQ(op.U8(5), mask)
		for quarter := range 4 {
			choice, v := b.GP64(), b.YMM()
			b.RORXQ(op.U8(4*quarter), mask, choice)
			b.ANDQ(op.U32(15<<5), choice)
			b.VMOVDQU(table.Idx(choice, 1), v)
			b.VPERMD(from.Offset(32*quarter), v, v)
			b.VMOVDQU(v, dst)
			b.POPCNTQ(choice, choice)
			b.LEAQ(dst.Idx(choice, 8), dst.Base)
		}
	})
	leave()
}

func prefetch() {
	b.TEXT("prefetchVector", b.NOSPLIT, "func(p *byte, size uint64)")
	p, size := ptr("p"), arg("size")
	b.Label("line")
	b.PREFETCHT0(p)
	b.ADDQ(op.U8(line), p.Base)
	b.SUBQ(op.U8(line), size)
	b.JG(op.LabelRef("line"))
	b.RET()
}

func prefetchAt() {
	b.TEXT("prefetchAtVector", b.NOSPLIT, "func(base *byte, size uint64, at *byte, n uint64)")
	base, size, at, n, offset := ptr("base"), arg("size"), ptr("at"), arg("n"), b.GP64()
	b.Label("index")
	b.MOVL(at, offset.As32())
	b.IMULQ(size, offset)
	b.PREFETCHT0(base.Idx(offset, 1))
	b.ADDQ(op.U8(4), at.Base)
	b.DECQ(n)
	b.JNZ(op.LabelRef("index"))
	b.RET()
}
