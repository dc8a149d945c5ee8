//go:build (amd64 || arm64) && !purego

package kernel

import (
	"unsafe" // prefetching takes addresses of any type

	"github.com/vicinity/vicinity/geom"
)

//go:noescape
func matchWideVector(w *Wide, q *Exact) uint16

//go:noescape
func matchVector(grp *Group, q *Quad) uint16

//go:noescape
func gatherVector(b *Block, boxes *Exact, shift uint64, slots, next *Slots, origin, union *Exact)

//go:noescape
func unionVector(grp *Group, out *Quad)

//go:noescape
func unionWideVector(w *Wide, out *Exact)

//go:noescape
func spanVector(points *Point, n uint64, least, most *Quad)

//go:noescape
func flattenVector(dst *Exact, boxes *geom.Box, n uint64) uint64

//go:noescape
func pickVector(dst *uint64, ids *IDs, lanes *Mask)

//go:noescape
func prefetchVector(p unsafe.Pointer, size uint64)

//go:noescape
func prefetchAtVector(base unsafe.Pointer, size uint64, at *uint32, n uint64)
