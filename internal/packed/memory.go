package packed

import "slices"

// allocate makes one of the tree's large, pointer-free arrays.
func allocate[T any](n int) []T {
	s := make([]T, n)
	adviseHuge(s)
	return s
}

// regrown returns a copy of s with length n.
func regrown[T any](s []T, n int) []T {
	grown := allocate[T](n)
	copy(grown, s)
	return grown
}

// sized returns s with length n, whatever the new elements hold.
func sized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return slices.Grow(s, n-len(s))[:n]
}

// scratchKept is the length up to which scratch space is always kept.
const scratchKept = 1 << 12

// trimmed empties scratch space, and drops it if a burst made it far larger
// than a tick in a tree of n entries usually needs.
func trimmed[T any](s []T, n int) []T {
	if cap(s) > max(scratchKept, n/4) {
		return nil
	}
	return s[:0]
}
