package main

import (
	"fmt"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The kernel behind kernel.Set.Join.

// membersLanes is a field of kernel.Members. The planes come before it.
const membersLanes = 16

// joiner tests a box against sixteen, of which it needs each side negated.
type joiner struct {
	*x86
	sides [][2]int // a plane and a place
}

// negated gives one side of a half of the sixteen, or with AVX-512 of them all.
type negated func(side, half int) op.Op

func (x joiner) halves() int { return map[bool]int{false: 2, true: 1}[x.is512] }

// transpose gives the sides of a group on each plane. A half is loaded at its first use.
func (x joiner) transpose(planes []op.Mem) negated {
	loaded := -1
	return func(side, half int) op.Op {
		if half != loaded {
			x.from, x.places, loaded = planes, [2]*[4]op.Op{}, half
		}
		v, place := x.vector(), x.load(x.sides[side][0], 128*half)[x.sides[side][1]]
		b.VXORPS(v, v, v)
		b.VSUBPS(place, v, v)
		return v
	}
}

// compare gives the verdicts of one half against a box, which is given on each plane.
func (x joiner) compare(lanes negated, half int, box []op.Mem) op.Op {
	all, k := b.YMM(), b.K()
	for i, side := range x.sides {
		opposite, v := box[side[0]].Offset(4*(side[1]^2)), lanes(i, half)
		switch one := b.YMM(); {
		case x.is512 && i == 0:
			b.VCMPPS_BCST(op.U8(greaterEqual), opposite, v, k)
		case x.is512:
			b.VCMPPS_BCST(op.U8(greaterEqual), opposite, v, k, k)
		case i == 0:
			b.VBROADCASTSS(opposite, all)
			b.VCMPPS(op.U8(lessEqual), v, all, all)
		default:
			b.VBROADCASTSS(opposite, one)
			b.VCMPPS(op.U8(lessEqual), v, one, one)
			b.VANDPS(one, all, all)
		}
	}
	if x.is512 {
		return k
	}
	return all
}

// bits gathers the verdicts of the halves.
func (x joiner) bits(verdicts func(half int) op.Op) reg.GPVirtual {
	mask, high := b.GP64(), b.GP64()
	if x.is512 {
		b.KMOVW(verdicts(0), mask.As32())
		return mask
	}
	b.VMOVMSKPS(verdicts(0), mask.As32())
	b.VMOVMSKPS(verdicts(1), high.As32())
	b.SHLQ(op.U8(8), high)
	b.ORQ(high, mask)
	return mask
}

// test returns the lanes that overlap a box.
func (x joiner) test(lanes negated, box []op.Mem) reg.GPVirtual {
	return x.bits(func(half int) op.Op { return x.compare(lanes, half, box) })
}

// among stores an Overlap, but for its leaf, for each lane of a leaf with the later ones
// of those in own. It returns the lanes that have any.
func (x joiner) among(lanes negated, leaf []op.Mem, own reg.GPVirtual, to op.Mem) reg.GPVirtual {
	return x.bits(func(half int) op.Op {
		held, met, upper := make([]op.Op, len(x.sides)), x.vector(), b.GP64()
		for side := range held {
			held[side] = lanes(side, half)
		}
		b.VXORPS(met, met, met)
		for other := 1 + 8*half; other < 16; other++ {
			box := make([]op.Mem, len(leaf))
			for plane := range box {
				box[plane] = leaf[plane].Offset(16 * other)
			}
			verdicts, bit := x.compare(func(side, _ int) op.Op { return held[side] }, half, box), data.laneBits.Offset(4*other)
			if x.is512 {
				b.VPORD_BCST(bit, met, verdicts, met)
				continue
			}
			one := b.YMM()
			b.VBROADCASTSS(bit, one)
			b.VANDPS(verdicts, one, one)
			b.VORPS(one, met, met)
		}
		b.RORXQ(op.U8(48), own, upper)
		b.VANDPS(x.broadcast(upper), met, met)
		b.VANDPS(data.laterLanes.Offset(32*half), met, met)
		found, zero := op.Op(b.K()), b.YMM()
		if x.is512 {
			b.VPTESTMD(met, met, found)
		} else {
			found = b.YMM()
			b.VPXOR(zero, zero, zero)
			b.VPCMPEQD(zero, met, found)
			b.VPCMPEQD(zero, found, found)
		}
		b.VORPS(data.counting.Offset(32*half), met, met)
		b.VMOVUPS(met, to.Offset(32*half))
		return found
	})
}

func (x *x86) join(axes int) {
	joiner{x, [][2]int{{0, 0}, {0, 1}, {0, 2}, {0, 3}, {1, 0}, {1, 2}}[:2*axes]}.write()
}

func (x joiner) write() {
	axes := len(x.sides) / 2
	b.TEXT(fmt.Sprint("join", axes, "D", x.suffix()), 0, "func(a, b *byte, same uint32, out *byte) int")
	// at addresses, on each plane of a or b, an element of 1<<shift bytes.
	at := func(members string, offset int, index reg.Register, shift uint8) (planes []op.Mem) {
		for plane := range axes - 1 {
			planes = append(planes, element(load(ptr(members).Offset(8*plane)).Offset(offset), index, shift))
		}
		return planes
	}
	lanesOf := func(members string) op.Mem { return load(ptr(members).Offset(membersLanes)) }
	field := func(from reg.GPVirtual, shift uint8, mask int) reg.GPVirtual {
		r := b.GP64()
		b.RORXQ(op.U8(shift), from, r)
		b.ANDL(op.U32(mask), r.As32())
		return r
	}

	// b's leaves by side, and then their bounds likewise, on cache line boundaries.
	const transposedShift = 9
	transposed, leafPairs := op.Mem{Base: b.GP64()}, b.AllocLocal(4*(256+16))
	b.LEAQ(b.AllocLocal(17<<transposedShift+line).Offset(line-1), transposed.Base)
	b.ANDQ(op.I8(-line), transposed.Base)
	stored := func(group op.Mem) negated {
		return func(side, half int) op.Op {
			v := x.vector()
			b.VMOVAPS(group.Offset(64*side+32*half), v)
			return v
		}
	}
	store := func(from negated, to op.Mem) {
		for half := range x.halves() {
			for side := range x.sides {
				b.VMOVAPS(from(side, half), to.Offset(64*side+32*half))
			}
		}
	}
	bounds, leaves := transposed.Offset(16<<transposedShift), leavesOf(lanesOf("b"))
	store(x.transpose(at("b", 0, cleared(), 0)), bounds)
	eachLeaf("transpose", leaves, func(j reg.GPVirtual) {
		store(x.transpose(at("b", groupSize, j, 8)), element(transposed, j, transposedShift))
	})

	out, found, amongOwn := ptr("out"), cleared(), b.AllocLocal(line)
	both := arg("same")
	b.ANDQ(leaves, both)
	eachLeaf("own", both, func(i reg.GPVirtual) {
		own, first := b.GP64(), b.GP64()
		b.MOVWLZX(lanesOf("a").Idx(i, 2), own.As32())
		lanes := x.among(stored(element(transposed, i, transposedShift)), at("a", groupSize, i, 8), own, amongOwn)
		b.ANDQ(own, lanes)
		b.IMUL3Q(op.U32(1<<8|1<<4), i, first)
		x.pickWords(found, lanes, column{from: amongOwn, add: first, to: out})
	})

	// A pair of leaves is a's above b's.
	pairs := cleared()
	eachLeaf("leaves", leavesOf(lanesOf("a")), func(i reg.GPVirtual) {
		touching, earlier, first := x.test(stored(bounds), at("a", 0, i, 4)), b.GP64(), b.GP64()
		b.LEAQ(op.Mem{Base: i, Disp: 1}, earlier)
		b.BZHIQ(earlier, arg("same"), earlier)
		b.ANDQ(leaves, touching)
		b.ANDNQ(touching, earlier, touching)
		b.IMUL3Q(op.U8(16), i, first)
		x.pickWords(pairs, touching, column{from: data.counting, add: first, to: leafPairs})
	})
	each := func(label string, list op.Mem, next, end reg.GPVirtual, body func(item reg.GPVirtual)) {
		item := b.GP64()
		b.CMPQ(next, end)
		b.JEQ(op.LabelRef("done"))
		b.Label(label)
		b.MOVL(list.Idx(next, 4), item.As32())
		body(item)
		b.INCQ(next)
		b.CMPQ(next, end)
		b.JNE(op.LabelRef(label))
	}

	// Each box that reaches into a leaf is listed with all that leaf's lanes.
	end := b.GP64()
	b.MOVQ(found, end)
	each("reach", leafPairs, cleared(), pairs, func(pair reg.GPVirtual) {
		i, j, word := field(pair, 4, 15), field(pair, 0, 15), b.GP64()
		lanes := x.test(x.transpose(at("a", groupSize, i, 8)), at("b", 0, j, 4))
		b.MOVWLZX(lanesOf("a").Idx(i, 2), word.As32())
		b.ANDQ(word, lanes)
		b.MOVWLZX(lanesOf("b").Idx(j, 2), word.As32())
		for _, part := range []struct {
			bits  uint8
			value reg.GPVirtual
		}{{8, j}, {4, i}} {
			b.SHLQ(op.U8(part.bits), word)
			b.ORQ(part.value, word)
		}
		b.SHLQ(op.U8(4), word)
		x.pickWords(end, lanes, column{from: data.counting, add: word, to: out})
	})

	planes, next := at("a", groupSize, cleared(), 0), b.GP64()
	b.MOVQ(found, next)
	each("meet", out, next, end, func(item reg.GPVirtual) {
		lane, box := field(item, 64-4, 255<<4), make([]op.Mem, len(planes))
		for plane := range box {
			box[plane] = planes[plane].Idx(lane, 1)
		}
		leaf := field(item, (64+8-transposedShift)%64, 15<<transposedShift)
		met := x.test(stored(transposed.Idx(leaf, 1)), box)
		b.SHLQ(op.U8(16), met)
		b.ORQ(op.U32(0xffff), met)
		b.ANDQ(item, met)
		b.MOVL(met.As32(), out.Idx(found, 4))
		b.CMPQ(met, op.U32(1<<16))
		b.SBBQ(op.I8(-1), found)
	})
	b.Label("done")
	b.Store(found, b.ReturnIndex(0))
	leave()
}
