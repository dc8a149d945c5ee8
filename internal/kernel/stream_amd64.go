//go:build !purego

package kernel

import (
	"unsafe" // a copy takes addresses of any type

	"github.com/vicinity/vicinity/geom"
)

const canStream = true

//go:noescape
func gatherStream(b *Block, boxes *Exact, shift uint64, slots, next *Slots, origin *Exact, leaves uint16)

//go:noescape
func flattenStream(dst *Exact, boxes *geom.Box, n uint64) uint64

//go:noescape
func copyStream(dst, src unsafe.Pointer, lines uint64)
