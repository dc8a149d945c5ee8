//go:build !(amd64 || arm64) || purego

package kernel

import (
	"unsafe" // prefetching takes addresses of any type

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
)

// Built is the vector sets in this build.
var Built []Set

// No Set is a vector set in this build, so nothing calls these.

const noVector = "kernel: no vector kernels in this build"

func matchVector(*Group, *Quad) uint16                                    { panic(noVector) }
func gatherVector(*Block, *Exact, uint64, *Slots, *Slots, *Exact, *Exact) { panic(noVector) }
func selectVector(_, _ *Block, _ *Test, _ *Frame, _ *IDs) uint16          { panic(noVector) }
func unionVector(*Group, *Quad)                                           { panic(noVector) }
func unionWideVector(*Wide, *Exact)                                       { panic(noVector) }
func spanVector(*Point, uint64, *Quad, *Quad)                             { panic(noVector) }
func flattenVector(*Exact, *geom.Box, uint64) uint64                      { panic(noVector) }
func prefetchVector(unsafe.Pointer, uint64)                               { panic(noVector) }
func prefetchAtVector(unsafe.Pointer, uint64, *uint32, uint64)            { panic(noVector) }

func (Set) matchWide(*Wide, *Exact) uint16                             { panic(noVector) }
func (Set) scan(_, _ *Block, _ *Test, _ *Frame, _ uint16, _ *Hits)     { panic(noVector) }
func (Set) columns(bool, *[4][]float64, *[4]float64, int, *Hits)       { panic(noVector) }
func (Set) within(*Sides, *Reach, uint64, bool, *Squares, *Hits)       { panic(noVector) }
func (Set) shadow(_, _, _ *float64, _ *form.Shadow, _ uint64, _ *Hits) { panic(noVector) }
func (Set) pick(*uint64, *IDs, *Mask)                                  { panic(noVector) }
func (Set) keys(*Keys, *Squares, *Mask) int                            { panic(noVector) }
func (Set) sort(_, _ *uint32, _ int)                                   { panic(noVector) }
