package kernel

import "unsafe" // prefetching takes addresses of any type

// Prefetch starts loading *p into the cache. It reads nothing.
func Prefetch[T any](s Set, p *T) {
	if s.vector() {
		prefetchVector(unsafe.Pointer(p), uint64(unsafe.Sizeof(*p)))
	}
}

// PrefetchPart is Prefetch for some bytes of *p. Taking a field's address instead
// makes Go check p by reading it, which waits for the very load to be hidden.
func PrefetchPart[T any](s Set, p *T, offset, size uintptr) {
	if s.vector() {
		prefetchVector(unsafe.Add(unsafe.Pointer(p), offset), uint64(size))
	}
}

// PrefetchAt starts loading base[i] for each i in at. It reads nothing, so an
// index out of range is harmless.
func PrefetchAt[T any](s Set, base []T, at []uint32) {
	if s.vector() && len(base) > 0 && len(at) > 0 {
		prefetchAtVector(unsafe.Pointer(&base[0]), uint64(unsafe.Sizeof(base[0])), &at[0], uint64(len(at)))
	}
}

// PrefetchToWrite is PrefetchAt for elements that are about to be written, and that
// another core may hold.
func PrefetchToWrite[T any](s Set, base []T, at []uint32) {
	if s.vector() && len(base) > 0 && len(at) > 0 {
		prefetchToWrite(unsafe.Pointer(&base[0]), uint64(unsafe.Sizeof(base[0])), &at[0], uint64(len(at)))
	}
}

// PrefetchBoxes is PrefetchAt for boxes[i<<shift]. It is not generic, or at would
// escape wherever a caller in another package is inlined.
func (s Set) PrefetchBoxes(boxes []Exact, shift uint, at []uint32) {
	if s.vector() && len(at) > 0 {
		prefetchAtVector(unsafe.Pointer(&boxes[0]), 32<<(shift&1), &at[0], uint64(len(at)))
	}
}

// PrefetchSlice starts loading the first few cache lines of a slice. The
// processor follows by itself from there.
func PrefetchSlice[T any](s Set, items []T) {
	if s.vector() && len(items) > 0 {
		prefetchVector(unsafe.Pointer(&items[0]), min(512, uint64(len(items))*uint64(unsafe.Sizeof(items[0]))))
	}
}

// PrefetchAll starts loading the whole of a short slice.
func PrefetchAll[T any](s Set, items []T) {
	if s.vector() && len(items) > 0 {
		prefetchVector(unsafe.Pointer(&items[0]), uint64(len(items))*uint64(unsafe.Sizeof(items[0])))
	}
}

// PrefetchBehind starts loading what the first word of *p points to, and the
// lines after it. That word must be a pointer, or nil.
func PrefetchBehind[T any](s Set, p *T) {
	if s.vector() {
		if target := *(**byte)(unsafe.Pointer(p)); target != nil {
			prefetchVector(unsafe.Pointer(target), 576)
		}
	}
}
