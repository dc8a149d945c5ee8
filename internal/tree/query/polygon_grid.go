package query

import (
	"unsafe" // for go:linkname, and an address to prefetch

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
)

//go:linkname gridWordAt github.com/vicinity/vicinity/geom.gridWordAt
//go:noescape
func gridWordAt(s *geom.Shape, b *geom.Box) unsafe.Pointer

// PrefetchGrid starts loading what a large polygon needs of its finer grid to test a small box.
func PrefetchGrid(kernels kernel.Set, s *geom.Shape, b *geom.Box) {
	if word := gridWordAt(s, b); word != nil {
		kernel.Prefetch(kernels, (*byte)(word))
	}
}
