// Command gen writes the AVX2 kernels. It is a module of its own so that
// users of the index do not depend on avo.
package main

import (
	"math"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	line      = 64   // bytes in a cache line
	ahead     = 2048 // bytes from a read of a long list to its prefetch
	groupSize = 256  // bytes in a Group; also the offset of Block.Leaves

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
	limits := b.GLOBL("flatLimits", b.RODATA|b.NOPTR)
	for i, v := range []float64{math.MaxFloat64, math.MaxFloat64, 0, 0} {
		b.DATA(8*i, op.U64(math.Float64bits(v)))
	}
	matchWide()
	match(order)
	meet(order)
	selectLeaves(order)
	scan(order)
	gather(cached)
	gather(streamed)
	union()
	unionWide()
	span()
	flatten(cached, limits)
	flatten(streamed, limits)
	stream()
	pick()
	prefetch()
	prefetchAt()
	b.Generate()
}

// route is the way that a kernel's bulk output takes to memory.
type route string

const (
	cached   route = "Vector"
	streamed route = "Stream" // past the cache, so no line is read only to be overwritten
)

func (r route) store(v reg.Register, to op.Mem) {
	if r == streamed {
		b.VMOVNTPS(v, to)
	} else {
		b.VMOVUPS(v, to)
	}
}

// finish orders streamed stores before whatever publishes them.
func (r route) finish() {
	if r == streamed {
		b.SFENCE()
	}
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

func gather(out route) {
	b.TEXT("gather"+string(out), b.NOSPLIT, "func(b, boxes *byte, shift uint64, slots, next, origin *byte, leaves uint16)")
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
		from, coming := element(slots, leaf, 6), element(next, leaf, 6)
		to := element(block.Offset(groupSize), leaf, 8)
		bounds := [2]reg.VecVirtual{b.YMM(), b.YMM()}
		for i := range 16 {
			b.PREFETCHT0(box(coming.Offset(4 * i))) // a busy processor drops hints for outer caches
			v := b.YMM()
			b.VMOVUPD(box(from.Offset(4*i)), v)
			b.VSUBPD(origin, v, v)
			b.VCVTPD2PSY(v, v.AsX())
			out.store(v.AsX(), to.Offset(16*i))
			if acc := bounds[i&1].AsX(); i < 2 {
				b.VMOVAPS(v.AsX(), acc)
			} else {
				b.VMINPS(v.AsX(), acc, acc)
			}
		}
		b.VMINPS(bounds[1].AsX(), bounds[0].AsX(), bounds[0].AsX())
		b.VMOVUPS(bounds[0].AsX(), element(block, leaf, 4))
	})
	out.finish()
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
