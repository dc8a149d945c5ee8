package main

import (
	"math"
	"math/bits"

	b "github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// data is the tables and constants that the amd64 kernels share.
var data struct {
	places      op.Mem // the permutations that pick two places out of eight boxes
	counting    op.Mem // 0 to 15
	laneChoices op.Mem // for each choice among eight lanes, those that it has, a byte each
	idChoices   op.Mem // for each choice among four IDs, the permutation that brings them to the front
	laneBits    op.Mem // each lane as an Overlap has it
	laterLanes  op.Mem // and all those after it
	doubles     op.Mem
}

// The constants in data.doubles. The first four are those of kernel/test.go.
const (
	relativeSlack = 8 * iota
	absoluteSlack
	squaredSlack
	mostOffset
	infinity
	allButSign
	secondSign // two places: 0 and the sign bit
)

func emitData() {
	table := func(name string, n int, word func(i int) uint64) op.Mem {
		symbol := b.GLOBL(name, b.RODATA|b.NOPTR)
		for i := range n {
			b.DATA(8*i, op.U64(word(i)))
		}
		return symbol
	}
	pairs := func(half func(i int) int) func(int) uint64 {
		return func(i int) uint64 { return uint64(half(2*i)) | uint64(half(2*i+1))<<32 }
	}
	data.places = table("placeTables", 16, pairs(func(i int) int { return i%8*4 + i/8%2*2 + i/16 }))
	data.counting = table("counting", 8, pairs(func(i int) int { return i }))
	data.laneChoices = table("laneChoices", 256, choicesOf)
	data.idChoices = table("idChoices", 64, pairs(func(i int) int { return int(choicesOf(i/8)>>(i%8/2*8)&3)*2 + i%2 }))
	data.laneBits = table("laneBits", 8, pairs(func(i int) int { return 1 << i << 16 }))
	data.laterLanes = table("laterLanes", 8, pairs(func(i int) int { return 0xfffe << i & 0xffff << 16 }))
	doubles := []float64{0x1p-19, 0x1p-70, 0x1p-140, 0x1p88, math.Inf(1), math.Float64frombits(1<<63 - 1), 0, math.Copysign(0, -1)}
	data.doubles = table("doubles", len(doubles), func(i int) uint64 { return math.Float64bits(doubles[i]) })
}

func choicesOf(choice int) (lanes uint64) {
	for i, rest := 0, uint8(choice); rest != 0; i, rest = i+1, rest&(rest-1) {
		lanes |= uint64(bits.TrailingZeros8(rest)) << (8 * i)
	}
	return lanes
}

// lookUp addresses an element of a table, whose size is 1, 2, 4 or 8 times its index.
func lookUp(table op.Mem, index reg.Register, scale uint8) op.Mem {
	base := b.GP64()
	b.LEAQ(table, base)
	return op.Mem{Base: base, Index: index, Scale: scale}
}
