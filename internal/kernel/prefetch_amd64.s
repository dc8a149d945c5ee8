//go:build !purego

#include "textflag.h"

// func prefetchToWrite(base unsafe.Pointer, size uint64, at *uint32, n uint64)
TEXT ·prefetchToWrite(SB), NOSPLIT, $0-32
	MOVQ base+0(FP), BX
	MOVQ size+8(FP), CX
	MOVQ at+16(FP), DX
	MOVQ n+24(FP), SI

index:
	MOVL  (DX), AX
	IMULQ CX, AX
	ADDQ  BX, AX
	BYTE  $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	ADDQ  $4, DX
	DECQ  SI
	JNZ   index
	RET
