// Package pin lets readers hold a published value without a lock, and writers
// find out which values are still held.
//
// A reader pins the root like this:
//
//  1. Claim a free slot.
//  2. Load the root and store it in the slot.
//  3. Load the root again. If it has changed, go back to 2.
//
// A writer replaces the root, and only then scans the slots before it reuses
// anything that the old root led to. If the scan misses the store of step 2,
// the replacement came before step 3, and the reader does not use what it
// stored. Step 3 repeats only when a writer made progress.
//
// A reader stopped anywhere holds one slot and at most one value.
package pin

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"unsafe" // a stack address tells goroutines apart; it is never dereferenced

	"github.com/vicinity/vicinity/internal/stall"
)

// A slot's state is a generation above three fields.
const (
	users    = 1<<24 - 1 // the holder, and each query in progress
	released = 1 << 24   // no new query may start
	busy     = 1 << 25   // the slot is taken
	nextGen  = 1 << 26
)

// probes is how many slots of a segment a reader tries before the next segment.
const probes = 4

type slot[T any] struct {
	state atomic.Uint64
	value atomic.Pointer[T]
	hook  *stall.Hook
	_     [104]byte // two cache lines, since processors fetch them in pairs
}

// segment is a block of slots. The list only grows, each twice the last.
type segment[T any] struct {
	slots []slot[T]
	next  atomic.Pointer[segment[T]]
}

// Table is a set of pins, safe for concurrent use.
type Table[T any] struct {
	first *segment[T]
	hook  *stall.Hook
}

// NewTable returns an empty table.
func NewTable[T any](hook *stall.Hook) *Table[T] {
	t := &Table[T]{hook: hook}
	t.first = t.newSegment(8 * runtime.GOMAXPROCS(0))
	return t
}

func (t *Table[T]) newSegment(n int) *segment[T] {
	s := &segment[T]{slots: make([]slot[T], n)}
	for i := range s.slots {
		s.slots[i].hook = t.hook
	}
	return s
}

// Pin is a claim on a slot. Copies share it. The zero Pin is released.
type Pin[T any] struct {
	slot *slot[T]
	gen  uint64 // the state without its users
}

// Claim returns a pin that holds nothing yet. A goroutine tends to get the
// same slot each time, so the cache line stays with its core.
func (t *Table[T]) Claim() Pin[T] {
	var local byte
	hash := uint64(uintptr(unsafe.Pointer(&local))>>11) * 0x9e3779b97f4a7c15
	for seg := t.first; ; seg = seg.next.Load() {
		for range probes {
			s := &seg.slots[hash>>32*uint64(len(seg.slots))>>32]
			state := s.state.Load()
			if state&busy == 0 {
				t.hook.At(stall.PinFound)
				if gen := state + nextGen + busy; s.state.CompareAndSwap(state, gen+1) {
					t.hook.At(stall.PinTaken)
					return Pin[T]{s, gen}
				}
			}
			// At random, or one goroutine that holds many pins would try the same
			// few slots of every segment.
			hash = rand.Uint64()
		}
		if seg.next.Load() == nil {
			seg.next.CompareAndSwap(nil, t.newSegment(2*len(seg.slots)))
		}
	}
}

// Hold makes p hold what root points to, and returns that.
func (p Pin[T]) Hold(root *atomic.Pointer[T]) *T {
	for {
		v := root.Load()
		p.slot.hook.At(stall.PinLoaded)
		p.Show(v)
		if root.Load() == v {
			return v
		}
	}
}

// Show makes p hold v. It is for a value that is about to be published, or
// that the caller keeps pinned for longer than it keeps p.
func (p Pin[T]) Show(v *T) {
	p.slot.value.Store(v)
	p.slot.hook.At(stall.PinStored)
}

// Enter begins a use, which keeps the value held until Exit even if another
// goroutine releases p meanwhile. It reports false if p has been released.
func (p Pin[T]) Enter() bool {
	if !p.change(1) {
		return false
	}
	p.slot.hook.At(stall.PinEntered)
	return true
}

// Exit ends a use.
func (p Pin[T]) Exit() {
	if p.slot.state.Add(^uint64(0))&users != 0 {
		return
	}
	p.slot.hook.At(stall.PinReleasing)
	p.slot.value.Store(nil)
	p.slot.hook.At(stall.PinCleared)
	p.slot.state.Store(p.gen - busy)
}

// Release gives up p. Doing so again does nothing.
func (p Pin[T]) Release() {
	if p.change(released) {
		p.Exit()
	}
}

// change adds to the state, unless p has been released.
func (p Pin[T]) change(by uint64) bool {
	for p.slot != nil {
		state := p.slot.state.Load()
		if state&^users != p.gen {
			break
		}
		if p.slot.state.CompareAndSwap(state, state+by) {
			return true
		}
	}
	return false
}

// Any reports whether some pin holds a value for which match is true.
func (t *Table[T]) Any(match func(*T) bool) bool {
	for seg := t.first; seg != nil; seg = seg.next.Load() {
		for i := range seg.slots {
			if v := seg.slots[i].value.Load(); v != nil && match(v) {
				return true
			}
		}
	}
	return false
}
