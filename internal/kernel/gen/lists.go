package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernels that run down a list, or make one.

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

func flatten(out route, limits op.Mem) {
	const boxSize, maxAt = 48, 24
	b.TEXT("flatten"+string(out), b.NOSPLIT, "func(dst, boxes *byte, n uint64) uint64")
	dst, box, n, done := ptr("dst"), ptr("boxes"), arg("n"), b.GP64()
	zero, top, sign := b.YMM(), b.YMM(), b.XMM()
	b.VPXOR(zero, zero, zero)
	b.VMOVUPD(limits, top)
	b.VPCMPEQQ(sign, sign, sign)
	b.VPSLLQ(op.U8(63), sign, sign)
	b.XORQ(done, done)

	b.Label("box")
	b.PREFETCHT0(box.Offset(ahead))
	if out == cached {
		b.PREFETCHT0(dst.Offset(ahead))
	}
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
	out.store(lo, dst)
	out.store(hi, dst.Offset(16))
	b.ADDQ(op.U8(boxSize), box.Base)
	b.ADDQ(op.U8(32), dst.Base)
	b.INCQ(done)
	b.CMPQ(done, n)
	b.JNE(op.LabelRef("box"))
	b.Label("done")
	out.finish()
	b.Store(done, b.ReturnIndex(0))
	leave()
}

func stream() {
	b.TEXT("copyStream", b.NOSPLIT, "func(dst, src *byte, lines uint64)")
	dst, src, lines := ptr("dst"), ptr("src"), arg("lines")
	b.Label("line")
	b.PREFETCHT0(src.Offset(ahead))
	for at := 0; at < line; at += 32 {
		v := b.YMM()
		b.VMOVUPS(src.Offset(at), v)
		streamed.store(v, dst.Offset(at))
	}
	b.ADDQ(op.U8(line), src.Base)
	b.ADDQ(op.U8(line), dst.Base)
	b.DECQ(lines)
	b.JNZ(op.LabelRef("line"))
	streamed.finish()
	leave()
}

func (x *x86) pick() {
	b.TEXT("pick"+map[bool]string{false: "Vector", true: "AVX512"}[x.is512], b.NOSPLIT, "func(dst, ids, lanes *byte)")
	dst, ids, lanes := ptr("dst"), ptr("ids"), ptr("lanes")
	eachLeaf("pick", leavesOf(lanes), func(leaf reg.GPVirtual) {
		mask := b.GP64()
		b.MOVWQZX(lanes.Idx(leaf, 2), mask)
		x.pickIDs(dst.Base, element(ids, leaf, 7), mask)
	})
	leave()
}

// pickIDs stores some of sixteen 64-bit values at an address, which it advances. It may
// overwrite the room for all sixteen.
func (x *x86) pickIDs(to reg.Register, from op.Mem, mask reg.GPVirtual) {
	step := map[bool]int{false: 4, true: 8}[x.is512]
	for first := 0; first < 16; first += step {
		choice, v := b.GP64(), x.vector()
		if x.is512 {
			k := b.K()
			b.RORXQ(op.U8(first), mask, choice)
			b.KMOVB(choice.As32(), k)
			b.MOVBLZX(choice.As8(), choice.As32())
			b.VMOVDQU64(from.Offset(8*first), v)
			b.VPCOMPRESSQ(v, k, v) // straight to memory is very slow on some processors
		} else {
			b.RORXQ(op.U8((first-5)&63), mask, choice)
			b.ANDQ(op.U32(15<<5), choice)
			b.VMOVDQU(lookUp(data.idChoices, choice, 1), v)
			b.VPERMD(from.Offset(8*first), v, v)
		}
		b.VMOVUPS(v, op.Mem{Base: to})
		b.POPCNTQ(choice, choice)
		b.LEAQ(op.Mem{Base: to, Index: choice, Scale: 8}, to)
	}
}

// column is sixteen 32-bit values, and the list that some of them go to.
type column struct {
	from op.Mem
	add  reg.GPVirtual // to each value, unless nil
	to   op.Mem
}

// pickWords is pickIDs for the same lanes of some columns. It stores them from the
// nth place on, and advances n.
func (x *x86) pickWords(n, mask reg.GPVirtual, columns ...column) {
	for half := range map[bool]int{false: 2, true: 1}[x.is512] {
		choice, order, k := b.GP64(), b.YMM(), b.K()
		if b.RORXQ(op.U8(8*half), mask, choice); x.is512 {
			b.KMOVW(mask.As32(), k)
		} else {
			b.MOVBLZX(choice.As8(), choice.As32())
			b.VPMOVZXBD(lookUp(data.laneChoices, choice, 8), order)
		}
		for _, c := range columns {
			v := x.vector()
			if x.is512 {
				b.VMOVUPS(c.from, v)
				b.VPCOMPRESSD(v, k, v)
			} else {
				b.VPERMD(c.from.Offset(32*half), order, v)
			}
			if c.add != nil {
				b.VPADDD(x.broadcast(c.add), v, v)
			}
			b.VMOVUPS(v, c.to.Idx(n, 4))
		}
		b.POPCNTQ(choice, choice)
		b.ADDQ(choice, n)
	}
}

func (x *x86) broadcast(word reg.GPVirtual) reg.VecVirtual {
	v, low := x.vector(), b.XMM()
	b.VMOVD(word.As32(), low)
	b.VPBROADCASTD(low, v)
	return v
}

// leavesOf returns the leaves that have any of the lanes.
func leavesOf(lanes op.Mem) reg.GPVirtual {
	leaves := b.GP64()
	// The mask was just written a word at a time, and a wider load would stall.
	var halves [2]reg.VecVirtual
	zero := b.XMM()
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
	return leaves
}

// keys is pick for the squares of a block, which it first turns into keys.
func keys() {
	b.TEXT("keysVector", b.NOSPLIT, "func(dst, squares, lanes *byte) uint64")
	dst, squares, lanes, n, table := ptr("dst"), ptr("squares"), ptr("lanes"), b.GP64(), op.Mem{Base: b.GP64()}
	b.XORQ(n, n)
	b.LEAQ(data.laneChoices, table.Base)
	eachLeaf("keys", leavesOf(lanes), func(leaf reg.GPVirtual) {
		from, first, firsts := element(squares, leaf, 6), b.GP64(), b.YMM()
		b.IMUL3Q(op.U8(16), leaf, first)
		b.VMOVD(first.As32(), firsts.AsX())
		b.VPBROADCASTD(firsts.AsX(), firsts)
		for half := range 2 {
			choice, v, order := b.GP64(), b.YMM(), b.YMM()
			b.VMOVUPS(from.Offset(32*half), v)
			b.VPSRLD(op.U8(8), v, v)
			b.VPSLLD(op.U8(8), v, v)
			b.VPADDD(firsts, v, v)
			b.VPADDD(data.counting.Offset(32*half), v, v)
			b.MOVBQZX(lanes.Idx(leaf, 2).Offset(half), choice)
			b.VPMOVZXBD(table.Idx(choice, 8), order)
			b.VPERMD(v, order, v)
			b.VMOVUPS(v, dst.Idx(n, 4))
			b.POPCNTQ(choice, choice)
			b.ADDQ(choice, n)
		}
	})
	b.Store(n, b.ReturnIndex(0))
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
