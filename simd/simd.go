// Package simd chooses the instruction set that the library uses, and tests your own
// flat arrays against a box or a circle at vector speed.
//
// An index uses [Best] unless it is given another set. Every set gives the same
// answers, which are exact. The build tag purego leaves all but [Go] out.
//
// By task:
//
//   - Choose a set: [Best], [Set.Supported]. Give it to an index with zones.WithSIMD.
//   - Test your own arrays: [Boxes], [Set.AppendInBox], [Set.AppendInCircle].
package simd

import (
	"fmt"
	"slices"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"

	"github.com/vicinity/vicinity/internal/kernel"
)

// Set is an instruction set. The zero Set is [Go].
type Set uint8

// The sets, each faster than those before it where it is supported.
const (
	Go     = Set(kernel.Go)     // plain Go, on any processor
	NEON   = Set(kernel.NEON)   // arm64
	AVX2   = Set(kernel.AVX2)   // amd64, with FMA and BMI2
	AVX512 = Set(kernel.AVX512) // amd64, from Ice Lake and Zen 4 on
)

// Best returns the fastest set that this processor runs.
func Best() Set {
	s := AVX512
	for !s.Supported() {
		s--
	}
	return s
}

// Supported reports whether this processor and this build can run s.
func (s Set) Supported() bool { return s <= AVX512 && supported[s] }

var supported = func() (has [AVX512 + 1]bool) {
	has[Go], has[NEON] = true, true // Go itself requires NEON on arm64
	// Package cpu is asked too, since it obeys GODEBUG=cpu.avx2=off as the runtime does.
	has[AVX2] = cpu.X86.HasAVX2 && cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3, cpuid.BMI1, cpuid.BMI2, cpuid.POPCNT)
	// VBMI2 leaves out the first processors with AVX-512, which slow their clock for it.
	has[AVX512] = has[AVX2] && cpu.X86.HasAVX512F &&
		cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512BW, cpuid.AVX512VL, cpuid.AVX512VBMI2)
	for s := NEON; s <= AVX512; s++ {
		has[s] = has[s] && slices.Contains(kernel.Built, kernel.Set(s))
	}
	return has
}()

// String returns "go", "neon", "avx2" or "avx512".
func (s Set) String() string {
	if s > AVX512 {
		return fmt.Sprintf("Set(%d)", uint8(s))
	}
	return [...]string{"go", "neon", "avx2", "avx512"}[s]
}
