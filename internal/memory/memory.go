// Package memory allocates the tree's large arrays and sizes scratch space.
package memory

import (
	"slices"
	"sync/atomic"
)

// Allocate makes one of the tree's large, pointer-free arrays.
func Allocate[T any](n int) []T {
	s := make([]T, n)
	adviseHuge(s)
	return s
}

// Regrown returns a copy of s with length n.
func Regrown[T any](s []T, n int) []T {
	grown := Allocate[T](n)
	copy(grown, s)
	return grown
}

// Sized returns s with length n, whatever the new elements hold.
func Sized[T any](s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	return slices.Grow(s, n-len(s))[:n]
}

// scratchKept is the length up to which scratch space is always kept.
const scratchKept = 1 << 12

// Trimmed empties scratch space, and drops it if a burst made it far larger
// than a tick in a tree of n entries usually needs.
func Trimmed[T any](s []T, n int) []T {
	if cap(s) > max(scratchKept, n/4) {
		return nil
	}
	return s[:0]
}

// Arena lends lists to any worker, out of about as much room as was lately needed.
type Arena[T any] struct {
	room  []T
	taken atomic.Int64
	need  int // falls over some dozens of resets
}

// Take returns a list of n elements, whatever they hold.
func (a *Arena[T]) Take(n int) []T {
	if end := a.taken.Add(int64(n)); end <= int64(len(a.room)) {
		return a.room[int(end)-n : end : end]
	}
	return make([]T, n)
}

// Reset takes back all that was lent.
func (a *Arena[T]) Reset() {
	a.need = max(int(a.taken.Swap(0)), a.need-a.need/16)
	if a.need > len(a.room) || len(a.room) > scratchKept+2*a.need {
		a.room = make([]T, a.need+min(a.need/4, 16*scratchKept))
	}
}
