package kernel

import "unsafe" // alignment is a property of the address

const (
	line = 64 // bytes in a cache line
	// Below leastLines, waiting for streamed stores to land costs more than they save.
	leastLines = 64
)

// Streaming returns s with Gather, Flatten and [Copy] writing past the cache, if
// on is set and s can. That spares reading each line before it is overwritten,
// which pays when the output would have left the cache before its next use.
func (s Set) Streaming(on bool) Set {
	if s &^= streaming; on && s >= AVX2 {
		return s | streaming
	}
	return s
}

// streamsTo reports whether s streams, and p is aligned for it.
func streamsTo[T any](s Set, p *T) bool {
	return s&streaming != 0 && uintptr(unsafe.Pointer(p))%16 == 0
}

// Copy copies src to the start of dst, which must not overlap it.
func Copy[T Exact | uint64](s Set, dst, src []T) {
	size := int(unsafe.Sizeof(*new(T)))
	if dst = dst[:len(src)]; s&streaming != 0 && len(src)*size >= leastLines*line {
		if skip := int(-uintptr(unsafe.Pointer(&dst[0])) % line); skip%size == 0 {
			first := copy(dst, src[:skip/size])
			lines := (len(src) - first) * size / line
			copyStream(unsafe.Pointer(&dst[first]), unsafe.Pointer(&src[first]), uint64(lines))
			done := first + lines*line/size
			dst, src = dst[done:], src[done:]
		}
	}
	copy(dst, src)
}
