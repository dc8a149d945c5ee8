//go:build !amd64 || purego

package kernel

import (
	"unsafe" // a copy takes addresses of any type

	"github.com/vicinity/vicinity/geom"
)

// No Set streams in this build, so nothing calls these.

const noStream = "kernel: no streaming kernels in this build"

func gatherStream(*Block, *Exact, uint64, *Slots, *Slots, *Exact, *Exact) { panic(noStream) }
func flattenStream(*Exact, *geom.Box, uint64) uint64                      { panic(noStream) }
func copyStream(_, _ unsafe.Pointer, _ uint64)                            { panic(noStream) }
