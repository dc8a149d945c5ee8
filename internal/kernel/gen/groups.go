package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels that match, fill and unite groups of boxes.

// tester holds the constants for testing groups against one query.
type tester struct{ query, order, zero reg.VecVirtual }

func newTester(order op.Mem) tester {
	t := tester{b.YMM(), b.YMM(), b.YMM()}
	b.VBROADCASTF128(ptr("q"), t.query)
	b.VMOVDQU(order, t.order)
	b.VPXOR(t.zero, t.zero, t.zero)
	return t
}

// test returns the lanes of a group where the query is below the box in none of
// the four places. Packing brings each box's four verdicts into one word.
func (t tester) test(group op.Mem) reg.GPVirtual {
	var halves [2]reg.GPVirtual
	for h := range halves {
		var v [4]reg.VecVirtual
		for i := range v {
			v[i] = b.YMM()
			b.VCMPPS(op.U8(less), group.Offset(128*h+32*i), t.query, v[i])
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

func (x *x86) matchWide() {
	b.TEXT("matchWide"+map[bool]string{false: "Vector", true: "AVX512"}[x.is512], b.NOSPLIT, "func(w, q *byte) uint16")
	result(x.matchRows(ptr("w"), x.places64(ptr("q"), 1)))
}

// places64 fills a register with each place of an Exact, or each second one.
func (x *x86) places64(q op.Mem, step int) (places [4]reg.VecVirtual) {
	for p := 0; p < 4; p += step {
		places[p] = x.vector()
		b.VBROADCASTSD(q.Offset(8*p), places[p])
	}
	return places
}

// matchRows returns the lanes of a Wide that are at most those places.
func (x *x86) matchRows(w op.Mem, places [4]reg.VecVirtual) reg.GPVirtual {
	mask := b.GP64()
	if x.is512 {
		halves := [2]reg.OpmaskVirtual{b.K(), b.K()}
		for p, place := range places {
			for h, all := range halves {
				if row := w.Offset(128*p + 64*h); p == 0 {
					b.VCMPPD(op.U8(greaterEqual), row, place, all)
				} else if place != nil {
					b.VCMPPD(op.U8(greaterEqual), row, place, all, all)
				}
			}
		}
		b.KUNPCKBW(halves[0], halves[1], halves[0])
		b.KMOVW(halves[0], mask.As32())
		return mask
	}
	b.XORQ(mask, mask)
	for quarter := range 4 {
		all, one, bits := b.YMM(), b.YMM(), b.GP64()
		b.VCMPPD(op.U8(greaterEqual), w.Offset(32*quarter), places[0], all)
		for p := 1; p < 4; p++ {
			if places[p] != nil {
				b.VCMPPD(op.U8(greaterEqual), w.Offset(128*p+32*quarter), places[p], one)
				b.VANDPD(one, all, all)
			}
		}
		b.VMOVMSKPD(all, bits.As32())
		b.SHLQ(op.U8(4*quarter), bits)
		b.ORQ(bits, mask)
	}
	return mask
}

func match(order op.Mem) {
	b.TEXT("matchVector", b.NOSPLIT, "func(grp, q *byte) uint16")
	result(newTester(order).test(ptr("grp")))
}

func gather(out route) {
	b.TEXT("gather"+string(out), b.NOSPLIT, "func(b, boxes *byte, shift uint64, slots, next, origin, union *byte)")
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
	leaves, exact := b.GP64(), [2]reg.VecVirtual{b.YMM(), b.YMM()}
	b.MOVQ(op.U32(0xffff), leaves)
	for _, acc := range exact {
		b.VMOVUPD(box(slots), acc)
	}
	eachLeaf("gather", leaves, func(leaf reg.GPVirtual) {
		from, coming := element(slots, leaf, 6), element(next, leaf, 6)
		to := element(block.Offset(groupSize), leaf, 8)
		bounds := [2]reg.VecVirtual{b.YMM(), b.YMM()}
		for i := range 16 {
			b.PREFETCHT0(box(coming.Offset(4 * i))) // a busy processor drops hints for outer caches
			v := b.YMM()
			b.VMOVUPD(box(from.Offset(4*i)), v)
			b.VMINPD(v, exact[i&1], exact[i&1])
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
	b.VMINPD(exact[1], exact[0], exact[0])
	b.VMOVUPD(exact[0], ptr("union"))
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
