//go:build !amd64 || purego

package kernel

import "unsafe" // prefetching takes addresses of any type

// Only the amd64 sets have these, so nothing calls them in this build.

const noAMD64 = "kernel: no amd64 kernels in this build"

func (Set) descend(*Tree, *[2]Exact, uint64, *Batch) bool                          { panic(noAMD64) }
func (Set) selectAll(*Tree, *Test, Loads, *Batch)                                  { panic(noAMD64) }
func (Set) collect(*Test, *Batch, uint32, *uint64, *uint32, int) (int, uint16)     { panic(noAMD64) }
func (Set) join(_, _ *Members, _ uint32, _ bool, _ *Overlaps) int                  { panic(noAMD64) }
func (Set) copyWithin(*Sides, *Reach, int, bool, *Sides, int) int                  { panic(noAMD64) }
func (Set) listWithin(*Sides, *Reach, int, bool, *Sources, uint16, *uint32) uint16 { panic(noAMD64) }

func prefetchToWrite(base unsafe.Pointer, size uint64, at *uint32, n uint64) {
	prefetchAtVector(base, size, at, n)
}
