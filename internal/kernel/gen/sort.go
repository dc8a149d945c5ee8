package main

import (
	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// sort is a bitonic network in which every exchange puts the lower key first. So an exchange
// with a place past the end would change nothing, and is left out. Each step pairs the
// places that differ in some bits: first in all bits below a size, and then in each lower one.
func (x *x86) sort() {
	b.TEXT("sort"+x.suffix(), b.NOSPLIT, "func(dst, keys *byte, n int)")
	lanes := map[bool]int{false: 8, true: 16}[x.is512]
	bytes := op.U8(4 * lanes)
	dst, keys, end, at := ptr("dst"), ptr("keys"), b.GP64(), cleared()
	b.Load(b.Param("n"), end)
	network := x.newNetwork(lanes)

	// The places past n get the highest key.
	place, step, last := x.vector(), b.GP64(), b.GP64()
	b.VMOVUPS(data.counting, place)
	b.MOVQ(op.U32(lanes), step)
	b.LEAQ(op.Mem{Base: end, Disp: -1}, last)
	steps, lasts := x.broadcast(step), x.broadcast(last)
	b.SHLQ(op.U8(2), end)
	b.Label("first")
	v, past := x.vector(), x.vector()
	b.VPSUBD(place, lasts, past)
	b.VPSRAD(op.U8(31), past, past)
	b.VORPS(keys.Idx(at, 1), past, v)
	for size := 2; size <= lanes; size *= 2 {
		network.exchange(v, size-1)
		network.merge(v, size/4)
	}
	b.VMOVUPS(v, dst.Idx(at, 1))
	b.VPADDD(steps, place, place)
	b.ADDQ(bytes, at)
	b.CMPQ(at, end)
	b.JLT(op.LabelRef("first"))

	half, bit, differ := b.GP64(), b.GP64(), b.GP64()
	b.MOVQ(op.U32(4*lanes), half)
	b.Label("size")
	b.CMPQ(half, end)
	b.JGE(op.LabelRef("done"))
	between := func(label string, reversed bool) {
		b.MOVQ(bit, at)
		b.Label(label)
		other, first, second, low := b.GP64(), x.vector(), x.vector(), x.vector()
		b.MOVQ(at, other)
		b.XORQ(differ, other)
		b.VMOVUPS(dst.Idx(other, 1), first)
		if b.VMOVUPS(dst.Idx(at, 1), second); reversed {
			b.VPERMD(second, network.partners[lanes-1], second)
		}
		b.VPMINUD(first, second, low)
		if b.VPMAXUD(first, second, second); reversed {
			b.VPERMD(second, network.partners[lanes-1], second)
		}
		b.VMOVUPS(low, dst.Idx(other, 1))
		b.VMOVUPS(second, dst.Idx(at, 1))
		b.ADDQ(bytes, at)
		b.ORQ(bit, at)
		b.CMPQ(at, end)
		b.JLT(op.LabelRef(label))
	}
	b.MOVQ(half, bit)
	b.LEAQ(op.Mem{Base: half, Index: half, Scale: 1, Disp: -4 * lanes}, differ)
	between("allBits", true)
	b.Label("lower")
	b.SHRQ(op.U8(1), bit)
	b.CMPQ(bit, bytes)
	b.JLT(op.LabelRef("inside"))
	b.MOVQ(bit, differ)
	between("oneBit", false)
	b.JMP(op.LabelRef("lower"))
	b.Label("inside")
	b.XORQ(at, at)
	b.Label("register")
	b.VMOVUPS(dst.Idx(at, 1), v)
	network.merge(v, lanes/2)
	b.VMOVUPS(v, dst.Idx(at, 1))
	b.ADDQ(bytes, at)
	b.CMPQ(at, end)
	b.JLT(op.LabelRef("register"))
	b.ADDQ(half, half)
	b.JMP(op.LabelRef("size"))
	b.Label("done")
	leave()
}

// network makes the steps that stay within one register.
type network struct {
	*x86
	partners map[int]reg.VecVirtual    // by the bits that differ
	uppers   map[int]reg.OpmaskVirtual // by the highest of those: the lanes that have it
}

func (x *x86) newNetwork(lanes int) network {
	n := network{x, map[int]reg.VecVirtual{}, map[int]reg.OpmaskVirtual{}}
	for bit := 1; bit < lanes; bit *= 2 {
		word := b.GP64()
		for _, differ := range []int{bit, 2*bit - 1} {
			if differ > 3 {
				b.MOVQ(op.U32(differ), word)
				n.partners[differ] = x.broadcast(word)
				b.VXORPS(data.counting, n.partners[differ], n.partners[differ])
			}
		}
		if x.is512 {
			n.uppers[bit] = b.K()
			b.MOVQ(op.U32(lanesWith(bit)), word)
			b.KMOVW(word.As32(), n.uppers[bit])
		}
	}
	return n
}

func lanesWith(bit int) (mask int) {
	for lane := range 16 {
		mask |= min(lane&bit, 1) << lane
	}
	return mask
}

func (n network) exchange(v reg.VecVirtual, differ int) {
	other, low, top := n.vector(), n.vector(), differ&^(differ>>1)
	if differ > 3 {
		b.VPERMD(v, n.partners[differ], other)
	} else {
		b.VPSHUFD(op.U8(0b11_10_01_00^differ*0b01_01_01_01), v, other)
	}
	if b.VPMINUD(v, other, low); n.is512 {
		b.VPMAXUD(v, other, n.uppers[top], low)
		b.VMOVAPS(low, v)
		return
	}
	b.VPMAXUD(v, other, other)
	b.VPBLENDD(op.U8(lanesWith(top)&0xff), other, low, v)
}

func (n network) merge(v reg.VecVirtual, bit int) {
	for ; bit > 0; bit /= 2 {
		n.exchange(v, bit)
	}
}
