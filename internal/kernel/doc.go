// Package kernel holds the kernels that test and refit boxes, sixteen at a time.
//
// Each has a twin in plain Go, but for the two shortcuts in search.go. Package simd
// picks the [Set] that the processor supports; the purego build tag leaves the assembly out.
// The amd64 kernels are generated, and so are the shape tests of every set, from gen/tests.go.
//
// A box on two axes is stored as (minA, minB, -maxA, -maxB), and a query as
// (maxA, maxB, -minA, -minB). They overlap when stored <= query in all four
// places, a union is a minimum, and +Inf is the empty box.
//
// Only the amd64 sets can write past the cache: see [Set.Streaming].
//
// Assembly cannot be preempted, so no call runs for more than microseconds.
package kernel

//go:generate go run -C gen . -out ../avx_amd64.s
