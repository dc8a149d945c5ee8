package main

import (
	"fmt"
	"slices"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86 turns exprs into AVX2 or AVX-512.
type x86 struct {
	is512  bool
	double bool
	args   map[string]op.Mem
	from   []op.Mem // each plane's group, or each column
	flat   bool     // they are columns
	stored op.Mem   // where a result that is a number goes

	held   map[string]op.Op // constants that stay in registers
	values map[*expr]op.Op
	places [2]*[4]op.Op
}

func (x *x86) suffix() string {
	if x.is512 {
		return "AVX512"
	}
	return "AVX2"
}

func (x *x86) vector() reg.VecVirtual {
	if x.is512 {
		return b.ZMM()
	}
	return b.YMM()
}

// group returns sixteen verdicts for each result.
func (x *x86) group(results []*expr) []reg.GPVirtual {
	size, lanes := 32, 8
	if x.is512 {
		size, lanes = 64, 16
	}
	stride := 4 * size // a box has four places
	if x.double {
		lanes /= 2
	}
	if x.flat {
		stride = size
	}
	masks := make([]reg.GPVirtual, min(2, len(results)))
	for part := range 16 / lanes {
		x.values, x.places = map[*expr]op.Op{}, [2]*[4]op.Op{}
		for _, e := range steps(results) {
			x.values[e] = x.compute(e, part*stride)
		}
		for i, e := range results {
			bits := b.GP64()
			switch {
			case e.op < opAtMost:
				b.VMOVUPS(x.values[e], x.stored.Offset(part*size))
				continue
			case x.is512:
				b.KMOVW(x.values[e], bits.As32())
			case x.double:
				b.VMOVMSKPD(x.values[e], bits.As32())
			default:
				b.VMOVMSKPS(x.values[e], bits.As32())
			}
			if part == 0 {
				masks[i] = bits
				continue
			}
			b.SHLQ(op.U8(part*lanes), bits)
			b.ORQ(bits, masks[i])
		}
	}
	return masks
}

// hold loads the constants of some results once, for all the groups that follow. Neither
// opMulAdd nor opChoose may have one, as they overwrite it.
func (x *x86) hold(results []*expr) {
	x.held = map[string]op.Op{}
	for _, e := range steps(results) {
		for _, a := range e.args {
			if a.isLeaf() {
				x.held[a.leafName()] = x.compute(a, 0)
			}
		}
	}
}

// emit picks the float32 or the float64 form of an instruction.
func (x *x86) emit(single, double func(...op.Op), operands ...op.Op) {
	if x.double {
		single = double
	}
	single(operands...)
}

func (x *x86) compute(e *expr, offset int) op.Op {
	if v, ok := x.held[e.leafName()]; ok && e.isLeaf() {
		return v
	}
	in, out := make([]op.Op, len(e.args)), op.Op(x.vector())
	for i, a := range e.args {
		if in[i] = x.values[a]; a.isLeaf() {
			in[i] = x.compute(a, offset)
		}
	}
	if x.is512 && e.op >= opAtMost {
		out = b.K()
	}
	switch e.op {
	case opPlace:
		return x.load(e.plane, offset)[e.place]
	case opColumn:
		b.VMOVUPD(x.from[e.place].Offset(offset), out)
	case opConstant:
		x.emit(b.VBROADCASTSS, b.VBROADCASTSD, x.args[e.arg].Offset(e.offset), out)
	case opZero:
		b.VXORPS(out, out, out)
	case opAdd:
		x.emit(b.VADDPS, b.VADDPD, in[1], in[0], out)
	case opSub:
		x.emit(b.VSUBPS, b.VSUBPD, in[1], in[0], out)
	case opMul:
		x.emit(b.VMULPS, b.VMULPD, in[1], in[0], out)
	case opMin:
		x.emit(b.VMINPS, b.VMINPD, in[1], in[0], out)
	case opMax:
		x.emit(b.VMAXPS, b.VMAXPD, in[1], in[0], out)
	case opMulAdd:
		if out = in[1]; !e.args[1].isLeaf() { // it is overwritten
			out = x.vector()
			b.VMOVAPS(in[1], out)
		}
		x.emit(b.VFMADD213PS, b.VFMADD213PD, in[2], in[0], out)
	case opChoose:
		if x.is512 {
			b.VPTERNLOGD(op.U8(0xca), in[2], in[1], in[0])
			return in[0]
		}
		b.VBLENDVPS(in[0], in[1], in[2], out)
	case opAtMost:
		x.emit(b.VCMPPS, b.VCMPPD, op.U8(lessEqual), in[1], in[0], out)
	case opBelow:
		x.emit(b.VCMPPS, b.VCMPPD, op.U8(less), in[1], in[0], out)
	case opSame:
		b.VPCMPEQD(in[1], in[0], out)
	default:
		x.logic(e.op, in[0], in[1], out)
	}
	return out
}

func (x *x86) logic(o operation, first, second, out op.Op) {
	if x.is512 {
		map[operation]func(_, _, _ op.Op){opAnd: b.KANDW, opOr: b.KORW, opAndNot: b.KANDNW}[o](first, second, out)
		return
	}
	map[operation]func(...op.Op){opAnd: b.VANDPS, opOr: b.VORPS, opAndNot: b.VANDNPS}[o](first, second, out)
}

// load brings each place of some boxes into a register of its own. The Z plane
// uses only places 0 and 2.
func (x *x86) load(plane, offset int) *[4]op.Op {
	if x.places[plane] != nil {
		return x.places[plane]
	}
	from, out := x.from[plane].Offset(offset), new([4]op.Op)
	x.places[plane] = out
	if x.is512 {
		for table, places := range [][2]int{{0, 2}, {1, 3}}[:2-plane] {
			var halves [2]reg.VecVirtual // each has two places of eight boxes
			for h := range halves {
				halves[h] = b.ZMM()
				first := b.ZMM()
				b.VMOVUPS(data.places.Offset(64*table), halves[h])
				b.VMOVUPS(from.Offset(128*h), first)
				b.VPERMI2PS(from.Offset(128*h+64), first, halves[h])
			}
			for i, place := range places {
				out[place] = b.ZMM()
				b.VSHUFF64X2(op.U8(0x44+0xaa*i), halves[1], halves[0], out[place])
			}
		}
		return out
	}
	var pairs [2][2]reg.VecVirtual
	for h := range pairs {
		var rows [2]reg.VecVirtual // boxes i and i + 4
		for i := range rows {
			rows[i], pairs[h][i] = b.YMM(), b.YMM()
			b.VBROADCASTF128(from.Offset(32*h+16*i), rows[i]) // avo takes a half-written register for live
			b.VINSERTF128(op.U8(1), from.Offset(32*h+16*i+64), rows[i], rows[i])
		}
		b.VUNPCKLPS(rows[1], rows[0], pairs[h][0])
		b.VUNPCKHPS(rows[1], rows[0], pairs[h][1])
	}
	for place := 0; place < 4; place += 1 + plane {
		out[place] = b.YMM()
		b.VSHUFPS(op.U8(0x44+0xaa*(place%2)), pairs[1][place/2], pairs[0][place/2], out[place])
	}
	return out
}

// eachTest emits a body for each of some kinds of test, and the jumps that lead to them.
func (x *x86) eachTest(kinds []test, frame op.Mem, body func(t test)) {
	x.args = map[string]op.Mem{"t": ptr("t"), "f": frame}
	for _, t := range kinds {
		b.CMPL(frame.Offset(kindAt), op.U8(t.kind))
		b.JEQ(op.LabelRef(t.name))
	}
	for _, t := range kinds {
		b.Label(t.name)
		body(t)
	}
}

func (x *x86) scan() {
	b.TEXT("scan"+x.suffix(), b.NOSPLIT, "func(xy, z, t, f *byte, leaves uint16, out *byte)")
	kinds := slices.DeleteFunc(tests(), func(t test) bool { return x.is512 && t.isBox() }) // AVX2 is as fast
	x.eachTest(kinds, ptr("f"), func(t test) {
		blocks, out, clear := []op.Mem{ptr("xy")}, ptr("out"), b.YMM()
		if t.hasZ {
			blocks = append(blocks, ptr("z"))
		}
		b.VPXOR(clear, clear, clear)
		b.VMOVDQU(clear, out)
		b.VMOVDQU(clear, out.Offset(32))
		eachLeaf(t.name, arg("leaves"), func(leaf reg.GPVirtual) {
			x.from = nil
			for _, block := range blocks {
				x.from = append(x.from, element(block.Offset(groupSize), leaf, 8))
			}
			for i, mask := range x.group(t.results) {
				b.MOVW(mask.As16(), out.Offset(32*i).Idx(leaf, 2))
			}
		})
		leave()
	})
}

func (x *x86) columns(t test) {
	b.TEXT(t.name+x.suffix(), b.NOSPLIT, "func(c0, c1, c2, c3, q *byte, groups uint64, out *byte)")
	x.args, x.from = map[string]op.Mem{"q": ptr("q")}, nil
	for i := range 4 {
		x.from = append(x.from, ptr(fmt.Sprint("c", i)))
	}
	x.eachGroup(t, func() {
		for _, column := range x.from {
			b.ADDQ(op.U32(16*8), column.Base)
		}
	})
}

// eachGroup emits a loop that tests columns, and a return.
func (x *x86) eachGroup(t test, advance func()) {
	groups, out := arg("groups"), ptr("out")
	b.Label("group")
	for i, mask := range x.group(t.results) {
		b.MOVW(mask.As16(), out.Offset(32*i))
	}
	advance()
	b.ADDQ(op.U8(2), out.Base)
	b.DECQ(groups)
	b.JNZ(op.LabelRef("group"))
	leave()
}

// testsAMD64 emits every test, for both instruction sets.
func testsAMD64() {
	for _, is512 := range []bool{false, true} {
		x := &x86{is512: is512}
		x.matchWide()
		x.join(2)
		x.join(3)
		x.pick()
		x.sort()
		x.descend()
		x.selectAll()
		x.collect()
		x.scan()
		x.flat = true
		for _, t := range withinTests() {
			x.within(t)
			x.copyWithin(t)
			x.listWithin(t)
		}
		x.double = true
		for _, t := range columnTests() {
			x.columns(t)
		}
	}
}
