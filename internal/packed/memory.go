package packed

import (
	"slices"
	"sync/atomic"
)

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

// arena lends lists to any worker, out of about as much room as was lately needed.
type arena struct {
	room  []uint32
	taken atomic.Int64
	need  int // falls over some dozens of resets
}

func (a *arena) take(n int) []uint32 {
	if end := a.taken.Add(int64(n)); end <= int64(len(a.room)) {
		return a.room[int(end)-n : end : end]
	}
	return make([]uint32, n)
}

// reset takes back all that was lent.
func (a *arena) reset() {
	a.need = max(int(a.taken.Swap(0)), a.need-a.need/16)
	if a.need > len(a.room) || len(a.room) > scratchKept+2*a.need {
		a.room = make([]uint32, a.need+min(a.need/4, 16*scratchKept))
	}
}
