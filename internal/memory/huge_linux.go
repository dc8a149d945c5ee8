package memory

import (
	"syscall"
	"unsafe" // the kernel is told an address range, whatever its type
)

const (
	hugePage     = 2 << 20
	madvHugePage = 14 // MADV_HUGEPAGE, the same on every Linux port
)

// adviseHuge asks for huge pages under an array that is read at random, where
// small ones cost a miss in the address cache for nearly every entry. It is
// only advice, so failure is no error.
func adviseHuge[T any](s []T) {
	size := uintptr(len(s)) * unsafe.Sizeof(*new(T))
	if size < 2*hugePage {
		return
	}
	start := unsafe.Pointer(&s[0])
	skip := -uintptr(start) % hugePage
	_ = syscall.Madvise(unsafe.Slice((*byte)(start), size)[skip:][:(size-skip)&^(hugePage-1)], madvHugePage)
}
