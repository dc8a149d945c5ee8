// Package freelist is a lock-free pool. Unlike sync.Pool it never takes a
// mutex, and keeps its items across collections and under the race detector.
package freelist

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/stall"
)

// List is a stack of spare items, safe for concurrent use.
//
// Items hang from small nodes that are never freed, on two stacks: full and
// empty. A stack's top is a node number and a tag that every change
// increments. So a pop that read a node's successor, and then slept while the
// node left and came back, fails its swap instead of installing a stale one.
//
// One item is kept beside the stacks, and changes hands in a single swap. A list that
// lends one item at a time never needs them.
type List[T any] struct {
	Hook *stall.Hook // must be set before use

	nearest     atomic.Pointer[T]
	full, empty atomic.Uint64
	size        atomic.Int64
	made        atomic.Uint32
	segments    atomic.Pointer[[][]node[T]] // segment k has nodes 2^k to 2^(k+1) - 1
	_           [48]byte                    // keeps lists that lie side by side off each other's cache line
}

type node[T any] struct {
	next atomic.Uint32 // read by pops that may lose, hence atomic
	item *T            // owned by whoever popped the node
}

// Len returns about how many items l holds.
func (l *List[T]) Len() int {
	if l.nearest.Load() != nil {
		return int(l.size.Load()) + 1
	}
	return int(l.size.Load())
}

// Get removes and returns an item, or nil.
func (l *List[T]) Get() *T {
	if l.nearest.Load() != nil {
		l.Hook.At(stall.PoolSwapping)
		if item := l.nearest.Swap(nil); item != nil {
			return item
		}
	}
	number := l.pop(&l.full)
	if number == 0 {
		return nil
	}
	l.size.Add(-1)
	n := l.node(number)
	item := n.item
	n.item = nil
	l.push(&l.empty, number)
	return item
}

// Put adds an item.
func (l *List[T]) Put(item *T) {
	if l.nearest.Load() == nil {
		l.Hook.At(stall.PoolSwapping)
		if l.nearest.CompareAndSwap(nil, item) {
			return
		}
	}
	number := l.pop(&l.empty)
	if number == 0 {
		number = l.made.Add(1)
		l.reserve(bits.Len32(number))
	}
	l.node(number).item = item
	l.size.Add(1)
	l.push(&l.full, number)
}

// reserve makes sure of n segments. A longer list starts with those of the one it replaces.
func (l *List[T]) reserve(n int) {
	for {
		var have [][]node[T]
		old := l.segments.Load()
		if old != nil {
			have = *old
		}
		if len(have) >= n {
			return
		}
		l.segments.CompareAndSwap(old, new(append(slices.Clip(have), make([]node[T], 1<<len(have)))))
	}
}

func (l *List[T]) node(number uint32) *node[T] {
	k := bits.Len32(number) - 1
	return &(*l.segments.Load())[k][number-1<<k]
}

func retag(top uint64, number uint32) uint64 { return (top>>32+1)<<32 | uint64(number) }

func (l *List[T]) pop(stack *atomic.Uint64) uint32 {
	for {
		top := stack.Load()
		if uint32(top) == 0 {
			return 0
		}
		next := l.node(uint32(top)).next.Load()
		l.Hook.At(stall.PoolPopping)
		if stack.CompareAndSwap(top, retag(top, next)) {
			l.Hook.At(stall.PoolMoving)
			return uint32(top)
		}
	}
}

func (l *List[T]) push(stack *atomic.Uint64, number uint32) {
	for {
		top := stack.Load()
		l.node(number).next.Store(uint32(top))
		l.Hook.At(stall.PoolPushing)
		if stack.CompareAndSwap(top, retag(top, number)) {
			return
		}
	}
}
