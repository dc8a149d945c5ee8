//go:build !purego

#include "textflag.h"

// The assembler has no names for these instructions. The operands are vector
// register numbers, with the destination last. S4 is four float32 values and
// D2 is two float64 values.
#define ENCODE(op, a, b, to) WORD $((op) | (b)<<16 | (a)<<5 | (to))

#define FCMGE_S4(a, b, to) ENCODE(0x6E20E400, a, b, to) // all ones where a >= b
#define FCMGE_D2(a, b, to) ENCODE(0x6E60E400, a, b, to)
#define FMIN_S4(a, b, to)  ENCODE(0x4EA0F400, a, b, to)
#define FMAX_S4(a, b, to)  ENCODE(0x4E20F400, a, b, to)
#define FMIN_D2(a, b, to)  ENCODE(0x4EE0F400, a, b, to)
#define FMINP_D2(a, b, to) ENCODE(0x6EE0F400, a, b, to) // the least of a, the least of b
#define FSUB_D2(a, b, to)  ENCODE(0x4EE0D400, a, b, to) // a - b
#define FNEG_D2(a, to)     ENCODE(0x6EE0F800, a, 0, to)
#define FCVTN(a, to)       ENCODE(0x0E616800, a, 0, to) // rounds D2 into the low half of S4
#define FCVTN2(a, to)      ENCODE(0x4E616800, a, 0, to) // and into the high half

#define LINE 64   // bytes in a cache line
#define GROUP 256 // bytes in a Group; also the offset of Block.Leaves

// NEON cannot move a comparison into a bit mask. Instead each lane that passes
// keeps its own bit from this table, and the lanes are summed.
#define LANE_BITS(i) DATA laneBits<>+(8*i)(SB)/8, $(1<<(2*i) | 1<<(2*i+33))
LANE_BITS(0)
LANE_BITS(1)
LANE_BITS(2)
LANE_BITS(3)
LANE_BITS(4)
LANE_BITS(5)
LANE_BITS(6)
LANE_BITS(7)
GLOBL laneBits<>(SB), RODATA|NOPTR, $64

// The kernels that test boxes agree on these registers:
//
//	V0-V3    the four places of four boxes
//	V4-V7    scratch
//	V16-V19  the four places of the query, each in every element
//	V20-V23  laneBits
//	V24      the bits found so far

#define LOAD_LANE_BITS \
	MOVD $laneBits<>(SB), R9; \
	VLD1 (R9), [V20.S4, V21.S4, V22.S4, V23.S4]

#define LOAD_QUERY(q) VLD4R (q), [V16.S4, V17.S4, V18.S4, V19.S4]

// NEXT_BOXES loads four boxes, one place to a register, and steps past them.
#define NEXT_BOXES(from) VLD4.P 64(from), [V0.S4, V1.S4, V2.S4, V3.S4]

// PASS sets all ones in to, for the boxes that pass in all four places.
#define PASS(COMPARE, to) \
	COMPARE(16, 0, 4); \
	COMPARE(17, 1, 5); \
	COMPARE(18, 2, 6); \
	COMPARE(19, 3, 7); \
	VAND V5.B16, V4.B16, V4.B16; \
	VAND V7.B16, V6.B16, V6.B16; \
	VAND V6.B16, V4.B16, to.B16

// KEEP adds the bits of the lanes that passed to found.
#define KEEP(passed, bits, found) VBIT bits.B16, passed.B16, found.B16

#define CLEAR(v) VEOR v.B16, v.B16, v.B16

#define SUM(found, mask) \
	VADDV found.S4, V4; \
	VMOV  V4.S[0], mask

// EACH_QUARTER expands STEP for lanes 0-3, 4-7, 8-11 and 12-15.
#define EACH_QUARTER(STEP) STEP(V20); STEP(V21); STEP(V22); STEP(V23)

#define MATCH_QUARTER(bits) \
	NEXT_BOXES(R1); \
	PASS(FCMGE_S4, V4); \
	KEEP(V4, bits, V24)

// MATCH_GROUP puts in R0 the lanes of the group at R1 that overlap the query,
// and leaves R1 at the end of the group.
#define MATCH_GROUP \
	LOAD_LANE_BITS; \
	CLEAR(V24); \
	EACH_QUARTER(MATCH_QUARTER); \
	SUM(V24, R0)

// TAKE_LEAF moves the lowest bit of rest, as a number, to leaf.
#define TAKE_LEAF(rest, leaf) \
	RBIT rest, leaf; \
	CLZ  leaf, leaf; \
	SUB  $1, rest, R9; \
	AND  R9, rest

// WIDE_PAIR tests the next two lanes of the rows at R1 to R4.
#define WIDE_PAIR(to) \
	VLD1.P 16(R1), [V0.D2]; \
	VLD1.P 16(R2), [V1.D2]; \
	VLD1.P 16(R3), [V2.D2]; \
	VLD1.P 16(R4), [V3.D2]; \
	PASS(FCMGE_D2, to)

#define WIDE_QUARTER(bits) \
	WIDE_PAIR(V25); \
	WIDE_PAIR(V4); \
	VUZP1 V4.S4, V25.S4, V4.S4; \
	KEEP(V4, bits, V24)

// func matchWideVector(w *Wide, q *Exact) uint16
TEXT ·matchWideVector(SB), NOSPLIT, $0-18
	MOVD  w+0(FP), R1
	MOVD  q+8(FP), R0
	ADD   $128, R1, R2
	ADD   $256, R1, R3
	ADD   $384, R1, R4
	VLD4R (R0), [V16.D2, V17.D2, V18.D2, V19.D2]
	LOAD_LANE_BITS
	CLEAR(V24)
	EACH_QUARTER(WIDE_QUARTER)
	SUM(V24, R0)
	MOVH  R0, ret+16(FP)
	RET

// func matchVector(grp *Group, q *Quad) uint16
TEXT ·matchVector(SB), NOSPLIT, $0-18
	MOVD grp+0(FP), R1
	MOVD q+8(FP), R0
	LOAD_QUERY(R0)
	MATCH_GROUP
	MOVH R0, ret+16(FP)
	RET

// NEXT_SLOT puts in R9 the address of the box that the next slot names.
#define NEXT_SLOT(slots) \
	MOVWU.P 4(slots), R9; \
	LSL     R2, R9; \
	ADD     R1, R9

// func gatherVector(b *Block, boxes *Exact, shift uint64, slots, next *Slots, origin, union *Exact)
TEXT ·gatherVector(SB), NOSPLIT, $0-56
	MOVD  b+0(FP), R0
	MOVD  boxes+8(FP), R1
	MOVD  shift+16(FP), R2
	MOVD  slots+24(FP), R3
	MOVD  next+32(FP), R4
	MOVD  origin+40(FP), R5
	MOVD  $0xFFFF, R6
	ADD   $5, R2                 // an Exact is 32 bytes
	VLD1  (R5), [V16.D2, V17.D2]
	MOVD  $0x7FF0000000000000, R5 // the exact union, empty so far
	VDUP  R5, V18.D2
	VDUP  R5, V19.D2
	MOVD  $0x7F800000, R5        // +Inf

leaf:
	TAKE_LEAF(R6, R7)
	ADD  R7<<6, R3, R10 // the leaf's slots
	ADD  R7<<6, R4, R11 // and those to load ahead
	ADD  R7<<8, R0, R12
	ADD  $GROUP, R12    // its boxes
	VDUP R5, V3.S4      // its bounds, empty so far
	MOVD $16, R13

lane:
	NEXT_SLOT(R11)
	PRFM   (R9), PLDL2KEEP
	NEXT_SLOT(R10)
	VLD1   (R9), [V0.D2, V1.D2]
	FMIN_D2(0, 18, 18)
	FMIN_D2(1, 19, 19)
	FSUB_D2(0, 16, 0)
	FSUB_D2(1, 17, 1)
	FCVTN(0, 2)
	FCVTN2(1, 2)
	VST1.P [V2.S4], 16(R12)
	FMIN_S4(2, 3, 3)
	SUB    $1, R13
	CBNZ   R13, lane

	ADD  R7<<4, R0, R12
	VST1 [V3.S4], (R12)
	CBNZ R6, leaf
	MOVD union+48(FP), R5
	VST1 [V18.D2, V19.D2], (R5)
	RET

// LEAST_OF_FOUR folds the next four vectors at R0 into vector number to.
#define LEAST_OF_FOUR(MIN, to) \
	VLD1.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]; \
	MIN(0, 1, 0); \
	MIN(2, 3, 2); \
	MIN(0, 2, to)

// func unionVector(grp *Group, out *Quad)
TEXT ·unionVector(SB), NOSPLIT, $0-16
	MOVD grp+0(FP), R0
	MOVD out+8(FP), R1
	LEAST_OF_FOUR(FMIN_S4, 4)
	LEAST_OF_FOUR(FMIN_S4, 5)
	LEAST_OF_FOUR(FMIN_S4, 6)
	LEAST_OF_FOUR(FMIN_S4, 7)
	FMIN_S4(4, 5, 4)
	FMIN_S4(6, 7, 6)
	FMIN_S4(4, 6, 4)
	VST1 [V4.S4], (R1)
	RET

// LEAST_OF_ROW folds the next row at R0 into two values.
#define LEAST_OF_ROW(to) \
	LEAST_OF_FOUR(FMIN_D2, 4); \
	LEAST_OF_FOUR(FMIN_D2, 5); \
	FMIN_D2(4, 5, to)

// func unionWideVector(w *Wide, out *Exact)
TEXT ·unionWideVector(SB), NOSPLIT, $0-16
	MOVD w+0(FP), R0
	MOVD out+8(FP), R1
	LEAST_OF_ROW(16)
	LEAST_OF_ROW(17)
	LEAST_OF_ROW(18)
	LEAST_OF_ROW(19)
	FMINP_D2(16, 17, 0)
	FMINP_D2(18, 19, 1)
	VST1 [V0.D2, V1.D2], (R1)
	RET

#define POINT 24 // bytes in a Point

// func spanVector(points *Point, n uint64, least, most *Quad)
TEXT ·spanVector(SB), NOSPLIT, $0-32
	MOVD points+0(FP), R0
	MOVD n+8(FP), R1
	MOVD least+16(FP), R2
	MOVD most+24(FP), R3
	VLD1 (R0), [V1.S4]
	VLD1 (R0), [V2.S4]

point:
	VLD1 (R0), [V0.S4]
	ADD  $POINT, R0
	FMIN_S4(0, 1, 1)
	FMAX_S4(0, 2, 2)
	SUB  $1, R1
	CBNZ R1, point
	VST1 [V1.S4], (R2)
	VST1 [V2.S4], (R3)
	RET

// func flattenVector(dst *Exact, boxes *geom.Box, n uint64) uint64
TEXT ·flattenVector(SB), NOSPLIT, $0-32
	MOVD dst+0(FP), R0
	MOVD boxes+8(FP), R1
	MOVD n+16(FP), R2
	MOVD ZR, R3
	MOVD $0x7FEFFFFFFFFFFFFF, R4 // the largest float64
	VDUP R4, V17.D2
	CLEAR(V16)

box:
	// The box comes as (minX, minY), (minZ, maxX), (maxY, maxZ).
	VLD1.P 48(R1), [V0.D2, V1.D2, V2.D2]
	VMOV   V1.D[0], R4
	VMOV   V2.D[1], R5
	ORR    R5, R4
	LSL    $1, R4                        // either zero will do
	CBNZ   R4, done
	VEXT   $8, V2.B16, V1.B16, V1.B16    // (maxX, maxY)
	FSUB_D2(1, 0, 2)
	FCMGE_D2(2, 16, 3)
	FCMGE_D2(17, 2, 4)
	VAND   V4.B16, V3.B16, V3.B16
	VMOV   V3.D[0], R4
	VMOV   V3.D[1], R5
	AND    R5, R4
	CBZ    R4, done
	FNEG_D2(1, 1)
	VST1.P [V0.D2, V1.D2], 32(R0)
	ADD    $1, R3
	CMP    R2, R3
	BNE    box

done:
	MOVD R3, ret+24(FP)
	RET

// func pickVector(dst *uint64, ids *IDs, lanes *Mask)
TEXT ·pickVector(SB), NOSPLIT, $0-24
	MOVD dst+0(FP), R0
	MOVD ids+8(FP), R1
	MOVD lanes+16(FP), R2
	MOVD $4, R3

	// A vector holds only two IDs, which is no better than one at a time.
word:
	MOVD.P 8(R2), R4
	CBZ    R4, next

lane:
	TAKE_LEAF(R4, R5)
	MOVD   (R1)(R5<<3), R6
	MOVD.P R6, 8(R0)
	CBNZ   R4, lane

next:
	ADD  $512, R1
	SUB  $1, R3
	CBNZ R3, word
	RET

// func prefetchVector(p unsafe.Pointer, size uint64)
TEXT ·prefetchVector(SB), NOSPLIT, $0-16
	MOVD p+0(FP), R0
	MOVD size+8(FP), R1

line:
	PRFM (R0), PLDL1KEEP
	ADD  $LINE, R0
	SUBS $LINE, R1
	BGT  line
	RET

// func prefetchAtVector(base unsafe.Pointer, size uint64, at *uint32, n uint64)
TEXT ·prefetchAtVector(SB), NOSPLIT, $0-32
	MOVD base+0(FP), R0
	MOVD size+8(FP), R1
	MOVD at+16(FP), R2
	MOVD n+24(FP), R3

index:
	MOVWU.P 4(R2), R4
	MUL     R1, R4
	ADD     R0, R4
	PRFM    (R4), PLDL1KEEP
	SUB     $1, R3
	CBNZ    R3, index
	RET

// COUNT_LOWER adds 1 to each lane of count in which V4 is below own. The sign of
// the difference tells, as the keys are below 2^31.
#define COUNT_LOWER(own, count) \
	VSUB  own.S4, V4.S4, V5.S4; \
	VUSRA $31, V5.S4, count.S4

// func sortVector(dst, keys *uint32, n uint64)
TEXT ·sortVector(SB), NOSPLIT, $80-24
	MOVD dst+0(FP), R0
	MOVD keys+8(FP), R1
	MOVD n+16(FP), R2
	MOVD R1, R3 // the next key to store
	MOVD R2, R4 // and how many are left

group:
	VLD1 (R3), [V0.S4, V1.S4, V2.S4, V3.S4]
	VEOR V16.B16, V16.B16, V16.B16
	VEOR V17.B16, V17.B16, V17.B16
	VEOR V18.B16, V18.B16, V18.B16
	VEOR V19.B16, V19.B16, V19.B16
	MOVD R1, R5
	MOVD R2, R6

other:
	VLD1R.P 4(R5), [V4.S4]
	COUNT_LOWER(V0, V16)
	COUNT_LOWER(V1, V17)
	COUNT_LOWER(V2, V18)
	COUNT_LOWER(V3, V19)
	SUB     $1, R6
	CBNZ    R6, other
	MOVD    $ranks-64(SP), R5
	VST1    [V16.S4, V17.S4, V18.S4, V19.S4], (R5)
	MOVD    $16, R6

store:
	MOVWU.P 4(R5), R7
	MOVWU.P 4(R3), R8
	MOVW    R8, (R0)(R7<<2)
	SUB     $1, R4
	CBZ     R4, done
	SUB     $1, R6
	CBNZ    R6, store
	B       group

done:
	RET
