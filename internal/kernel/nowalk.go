//go:build !amd64 || purego

package kernel

import "unsafe" // prefetching takes addresses of any type

// No Set walks in this build, so nothing calls these.

const noWalk = "kernel: no set walks in this build"

func (Set) descend(*Tree, *[2]Exact, uint64, *Batch) bool                          { panic(noWalk) }
func (Set) selectAll(*Tree, *Test, Loads, *Batch)                                  { panic(noWalk) }
func (Set) collect(*Test, *Batch, uint32, *uint64, *uint32, int) (int, uint16)     { panic(noWalk) }
func (Set) copyWithin(*Sides, *Reach, int, bool, *Sides, int) int                  { panic(noWalk) }
func (Set) listWithin(*Sides, *Reach, int, bool, *Sources, uint16, *uint32) uint16 { panic(noWalk) }

func prefetchToWrite(base unsafe.Pointer, size uint64, at *uint32, n uint64) {
	prefetchAtVector(base, size, at, n)
}
