package main

import (
	"fmt"
	"slices"
	"strings"
)

// neon turns exprs into NEON, as text, since avo has only amd64. It uses:
//
//	R0, R1    t and f, or q
//	R2-R5     the next boxes of each plane, or of each column
//	R6-R15    the kernel's own
//	V0-V7     those boxes
//	V8-V28    values
//	V29       each lane's bit
//	V30, V31  the bits found so far
type neon struct {
	strings.Builder
	double bool
	sides  bool // the boxes are a kernel.Sides at R2, and numbers go to R3
	free   []int
}

// The assembler has no names for most of these, so they are written as words.
var neonCodes = map[operation]struct {
	name string
	code uint32
}{
	opAdd: {"FADD", 0x4e20d400}, opSub: {"FSUB", 0x4ea0d400}, opMul: {"FMUL", 0x6e20dc00}, opMulAdd: {"FMLA", 0x4e20cc00},
	opMin: {"FMINNM", 0x4ea0c400}, opMax: {"FMAXNM", 0x4e20c400}, opAtMost: {"FCMGE", 0x6e20e400}, opBelow: {"FCMGT", 0x6ea0e400},
	opChoose: {"BSL", 0x6e601c00}, opAnd: {"AND", 0x4e201c00}, opOr: {"ORR", 0x4ea01c00}, opAndNot: {"BIC", 0x4e601c00},
}

// line writes some instructions, which are separated by semicolons.
func (n *neon) line(format string, args ...any) {
	for text := range strings.SplitSeq(fmt.Sprintf(format, args...), "; ") {
		if !strings.HasSuffix(text, ":") {
			n.WriteString("\t")
		}
		n.WriteString(text + "\n")
	}
}

func (n *neon) word(o operation, out, first, second int) {
	c := neonCodes[o]
	if n.double && o != opChoose && o < opAnd {
		c.code |= 1 << 22
	}
	n.line("WORD $%#08x // %s V%d, V%d, V%d", c.code|uint32(second<<16|first<<5|out), c.name, out, first, second)
}

func (n *neon) take() (v int) {
	v, n.free = n.free[0], n.free[1:]
	return v
}

func (n *neon) leaf(e *expr) int {
	v, base := n.take(), map[string]int{"t": 0, "f": 1, "q": 0}[e.arg]
	switch {
	case e.op == opZero:
		n.line("VEOR V%[1]d.B16, V%[1]d.B16, V%[1]d.B16", v)
	case n.double:
		n.line("FMOVD %d(R%d), F%[3]d; VDUP V%[3]d.D[0], V%[3]d.D2", e.offset, base, v)
	default:
		n.line("FMOVS %d(R%d), F%[3]d; VDUP V%[3]d.S[0], V%[3]d.S4", e.offset, base, v)
	}
	return v
}

// compute returns the register of each step.
func (n *neon) compute(results []*expr) map[*expr]int {
	n.free = nil
	for v := 8; v <= 28; v++ {
		n.free = append(n.free, v)
	}
	all, values := steps(results), map[*expr]int{}
	for at, e := range all {
		if e.op == opPlace || e.op == opColumn {
			values[e] = 4*e.plane + e.place
			continue
		}
		in := make([]int, len(e.args))
		for i, a := range e.args {
			if in[i] = values[a]; a.isLeaf() {
				in[i] = n.leaf(a)
			}
		}
		out := n.take()
		switch values[e] = out; e.op {
		case opMulAdd:
			n.line("VMOV V%d.B16, V%d.B16", in[2], out)
			n.word(e.op, out, in[0], in[1])
		case opChoose:
			n.line("VMOV V%d.B16, V%d.B16", in[0], out)
			n.word(e.op, out, in[1], in[2])
		case opAtMost, opBelow:
			n.word(e.op, out, in[1], in[0])
		default:
			n.word(e.op, out, in[0], in[1])
		}
		for i, a := range e.args {
			needed := !a.isLeaf() && (slices.Contains(results, a) || slices.ContainsFunc(all[at+1:], func(later *expr) bool { return slices.Contains(later.args, a) }))
			if !needed && in[i] >= 8 && !slices.Contains(n.free, in[i]) {
				n.free = append(n.free, in[i])
			}
		}
	}
	return values
}

// group leaves sixteen verdicts for each result in R14 and R15. NEON cannot move a
// comparison into a bit mask, so each lane that passes keeps its own bit, and the
// lanes are summed.
func (n *neon) group(t test, results []*expr) {
	lanes := 4
	if n.double {
		lanes = 2
		n.line("VMOVQ $1, $2, V29")
	} else {
		n.line("VMOVQ $0x200000001, $0x800000004, V29")
	}
	n.line("VEOR V30.B16, V30.B16, V30.B16; VEOR V31.B16, V31.B16, V31.B16; MOVD $%d, R13; %sPart:", 16/lanes, t.name)
	switch {
	case n.double:
		for column := range 4 {
			n.line("VLD1.P 16(R%d), [V%d.D2]", 2+column, column)
		}
	case n.sides:
		for _, e := range steps(results) {
			if e.op == opColumn {
				n.line("FMOVQ %d(R2), F%d", e.place*sideSize, e.place)
			}
		}
		n.line("ADD $16, R2")
	case t.hasZ:
		n.line("VLD4.P 64(R3), [V4.S4, V5.S4, V6.S4, V7.S4]")
		fallthrough
	default:
		n.line("VLD4.P 64(R2), [V0.S4, V1.S4, V2.S4, V3.S4]")
	}
	values := n.compute(results)
	if n.sides {
		n.line("VST1.P [V%d.S4], 16(R3)", values[results[2]])
		results = results[:2]
	}
	for i, e := range results {
		n.line("VAND V29.B16, V%d.B16, V0.B16; VORR V0.B16, V%[2]d.B16, V%[2]d.B16", values[e], 30+i)
	}
	n.line("VSHL $%d, V29.S4, V29.S4; SUB $1, R13; CBNZ R13, %sPart", lanes, t.name)
	for i := range results {
		n.line("VADDV V%d.S4, V0; VMOV V0.S[0], R%d", 30+i, 14+i)
	}
}

// eachTest emits a body for each kind of test, and the jumps that lead to them.
func (n *neon) eachTest(body func(t test)) {
	n.line("MOVD xy+0(FP), R6; MOVD z+8(FP), R7; MOVD t+16(FP), R0; MOVD f+24(FP), R1; MOVWU %d(R1), R8", kindAt)
	for _, t := range tests() {
		n.line("CMP $%d, R8; BEQ %s", t.kind, t.name)
	}
	for _, t := range tests() {
		n.line("%s:", t.name)
		body(t)
	}
}

// eachLeaf emits a loop over the bits of R9 and a return. Each leaf's number is in
// R10, and its boxes are at R2 and R3.
func (n *neon) eachLeaf(t test, body func()) {
	n.line("CBZ R9, %[1]sDone; %[1]sLeaf:; RBIT R9, R10; CLZ R10, R10; SUB $1, R9, R11; AND R11, R9", t.name)
	n.line("ADD $1, R10, R11; ADD R11<<8, R6, R2; ADD R11<<8, R7, R3")
	body()
	n.line("CBNZ R9, %[1]sLeaf; %[1]sDone:; RET", t.name)
}

func testsARM64() string {
	n := new(neon)
	n.WriteString(generated + "\n//go:build !purego\n\n#include \"textflag.h\"\n\nTEXT ·selectNEON(SB), NOSPLIT, $0-42\n")
	n.eachTest(func(t test) {
		n.line("MOVD R6, R2; MOVD R7, R3")
		n.group(t, t.results[:1])
		n.line("MOVH R14, ret+40(FP); MOVD R14, R9; MOVD ids+32(FP), R12")
		n.eachLeaf(t, func() {
			for at := 0; at < groupSize; at += line {
				if n.line("PRFM %d(R2), PLDL1KEEP", at); t.hasZ {
					n.line("PRFM %d(R3), PLDL1KEEP", at)
				}
			}
			n.line("ADD R10<<7, R12, R11; PRFM (R11), PLDL1KEEP; PRFM %d(R11), PLDL1KEEP", line)
		})
	})
	n.WriteString("\nTEXT ·scanNEON(SB), NOSPLIT, $0-48\n")
	n.line("MOVHU leaves+32(FP), R9; MOVD out+40(FP), R12; STP (ZR, ZR), (R12); STP (ZR, ZR), 16(R12); STP (ZR, ZR), 32(R12); STP (ZR, ZR), 48(R12)")
	n.eachTest(func(t test) {
		n.eachLeaf(t, func() {
			n.group(t, t.results)
			n.line("ADD R10<<1, R12, R11")
			for i := range t.results {
				n.line("MOVH R%d, %d(R11)", 14+i, 32*i)
			}
		})
	})
	const nextGroup = "MOVH R15, 32(R12); MOVH.P R14, 2(R12); SUB $1, R9; CBNZ R9, group; RET"
	n.sides = true
	for _, t := range withinTests() {
		fmt.Fprintf(&n.Builder, "\nTEXT ·%sNEON(SB), NOSPLIT, $0-40\n", t.name)
		n.line("MOVD c+0(FP), R2; MOVD q+8(FP), R0; MOVD groups+16(FP), R9; MOVD squares+24(FP), R3; MOVD out+32(FP), R12; group:")
		n.group(t, t.results)
		n.line(nextGroup)
	}
	n.sides, n.double = false, true
	for _, t := range columnTests() {
		fmt.Fprintf(&n.Builder, "\nTEXT ·%sNEON(SB), NOSPLIT, $0-56\n", t.name)
		n.line("MOVD c0+0(FP), R2; MOVD c1+8(FP), R3; MOVD c2+16(FP), R4; MOVD c3+24(FP), R5")
		n.line("MOVD q+32(FP), R0; MOVD groups+40(FP), R9; MOVD out+48(FP), R12; group:")
		n.group(t, t.results)
		n.line(nextGroup)
	}
	return n.String()
}
