package query

import (
	"math"

	"github.com/vicinity/vicinity/internal/tree/store"
)

// Best keeps the K first results in the caller's own slice and element type,
// in order if they come so, and otherwise as a heap with the last on top.
type Best[T any] struct {
	List []T // results follow what it held at the start
	K    int
	Wrap func(Ranked) T
	Peek func(T) Ranked

	count  int
	last   Ranked // of those kept
	mixed  bool   // they are not in order
	heaped bool
}

// BestRanked returns a Best that keeps results as they are.
func BestRanked(list []Ranked, k int) Best[Ranked] {
	return Best[Ranked]{List: list, K: k, Wrap: unchanged, Peek: unchanged}
}

// unchanged is no literal, which would be allocated on each call in generic code.
func unchanged(r Ranked) Ranked { return r }

// Reset drops the results.
func (b *Best[T]) Reset() {
	b.List, b.count, b.mixed, b.heaped = b.List[:len(b.List)-b.count], 0, false, false
}

// Keep considers a result, and returns the one after which none can win.
func (b *Best[T]) Keep(r Ranked) Ranked {
	switch {
	case b.count < b.K:
		if b.count == 0 || b.last.Before(r) {
			b.last = r
		} else {
			b.mixed = true
		}
		b.List = append(b.List, b.Wrap(r))
		if b.count++; b.count < b.K {
			return Ranked{ID: math.MaxUint64, Distance: store.Inf}
		}
	case r.Before(b.last):
		b.heapify()
		b.sink(b.heap(), 0, r)
		b.last = b.Peek(b.heap()[0])
	}
	return b.last
}

// Sorted returns the list with the results in order.
func (b *Best[T]) Sorted() []T {
	if !b.mixed {
		return b.List
	}
	b.heapify()
	for heap := b.heap(); len(heap) > 1; {
		end := len(heap) - 1
		last := b.Peek(heap[end])
		heap[end], heap = heap[0], heap[:end]
		b.sink(heap, 0, last)
	}
	return b.List
}

func (b *Best[T]) heap() []T { return b.List[len(b.List)-b.count:] }

func (b *Best[T]) heapify() {
	if b.heaped {
		return
	}
	b.mixed, b.heaped = true, true
	heap := b.heap()
	for i := len(heap)/2 - 1; i >= 0; i-- {
		b.sink(heap, i, b.Peek(heap[i]))
	}
}

// sink puts r at or below position i.
func (b *Best[T]) sink(heap []T, i int, r Ranked) {
	for c := 2*i + 1; c < len(heap); i, c = c, 2*c+1 {
		later := b.Peek(heap[c])
		if c+1 < len(heap) {
			if right := b.Peek(heap[c+1]); later.Before(right) {
				c, later = c+1, right
			}
		}
		if !r.Before(later) {
			break
		}
		heap[i] = heap[c]
	}
	heap[i] = b.Wrap(r)
}

// First keeps the first result.
type First struct {
	Ranked
	Found bool
}

// Keep considers a result, and returns the one after which none can win.
func (f *First) Keep(r Ranked) Ranked {
	if !f.Found || r.Before(f.Ranked) {
		f.Ranked, f.Found = r, true
	}
	return f.Ranked
}
