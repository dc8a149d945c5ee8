//go:build !purego

package kernel

import (
	"unsafe" // a copy takes addresses of any type

	"github.com/vicinity/vicinity/geom"
)

//go:noescape
func gatherStream(b *Block, boxes *Exact, shift uint64, slots, next *Slots, origin, union *Exact)

//go:noescape
func flattenStream(dst *Exact, boxes *geom.Box, n uint64) uint64

//go:noescape
func copyStream(dst, src unsafe.Pointer, lines uint64)
