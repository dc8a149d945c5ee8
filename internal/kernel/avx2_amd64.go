//go:build !purego

package kernel

import "github.com/klauspost/cpuid/v2"

const vectorName = "avx2"

func supported() bool { return cpuid.CPU.Supports(cpuid.AVX2, cpuid.BMI1, cpuid.BMI2, cpuid.POPCNT) }
