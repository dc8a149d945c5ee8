// Package kernel holds the kernels that scan and refit boxes, sixteen at a time.
//
// Each kernel has a plain Go twin that gives the same results. [Best] picks
// the vector set that the processor supports; the purego build tag leaves the
// assembly out. The AVX2 kernels are generated; the NEON kernels are not.
//
// A box on two axes is stored as (minA, minB, -maxA, -maxB), and a query as
// (maxA, maxB, -minA, -minB). They overlap when stored <= query in all four
// places, a union is a minimum, and +Inf is the empty box.
//
// Only the AVX2 set can write past the cache: see [Set.Streaming].
//
// Assembly cannot be preempted, so no call runs for more than microseconds.
package kernel

//go:generate go run -C gen . -out ../avx2_amd64.s
