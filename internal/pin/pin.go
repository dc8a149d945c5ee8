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
// The slots are in a list that is replaced whole, to grow or to shrink. Only a
// retired slot is ever left out of the next list, and retiring competes with
// step 1 for a free slot. So a claimed slot is in every list until it is
// released, and so in the one that the scan loads after the replacement.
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

// A slot's state is a generation above four fields.
const (
	users    = 1<<24 - 1 // the holder, and each query in progress
	released = 1 << 24   // no new query may start
	busy     = 1 << 25   // the slot is taken
	retired  = 1 << 26   // with busy: by nobody, for good
	nextGen  = 1 << 27
)

const (
	// A table starts with firstSlots, of which writers hold up to ownSlots.
	firstSlots, ownSlots = 8, 3
	// A reader that finds this many slots taken doubles the list.
	mostProbes = 32
	// One that finds this many shows that the list is not too long.
	crowdedProbes = 3
	// trimAfter is how many calls of Trim must pass without that, so that pins
	// which come and go between two calls keep their slots.
	trimAfter = 8
)

type slot[T any] struct {
	state atomic.Uint64
	value atomic.Pointer[T]
	hook  *stall.Hook
	_     [104]byte // two cache lines, since processors fetch them in pairs
}

// Table is a set of pins, safe for concurrent use.
type Table[T any] struct {
	slots atomic.Pointer[[]*slot[T]]
	least int // slots for a reader on every core
	hook  *stall.Hook
	// The first list, which so needs no cache line of its own.
	first     []*slot[T]
	firstRoom [firstSlots]*slot[T]
	_         [16]byte
	quiet     atomic.Int32 // calls of Trim since the slots were crowded
}

// NewTable returns an empty table.
func NewTable[T any](hook *stall.Hook) *Table[T] {
	t := &Table[T]{least: 8 * runtime.GOMAXPROCS(0), hook: hook}
	for i := range t.firstRoom {
		t.firstRoom[i] = &slot[T]{hook: hook}
	}
	t.first = t.firstRoom[:]
	t.slots.Store(&t.first)
	return t
}

// resize replaces old with a list of its slots that are not retired, filled up
// to n, unless another goroutine replaces it first.
func (t *Table[T]) resize(old *[]*slot[T], n int) {
	slots := make([]*slot[T], 0, n)
	for _, s := range *old {
		if s.state.Load()&retired == 0 {
			slots = append(slots, s)
		}
	}
	for len(slots) < n && t.slots.Load() == old {
		slots = append(slots, &slot[T]{hook: t.hook}) // one by one, so that a pin keeps no other alive
	}
	t.hook.At(stall.PinFound)
	t.slots.CompareAndSwap(old, &slots)
}

// count returns how many slots have the given bits of a mask set.
func count[T any](slots []*slot[T], mask, bits uint64) (n int) {
	for _, s := range slots {
		if s.state.Load()&mask == bits {
			n++
		}
	}
	return n
}

// Trim gives back the slots of a burst of pins once it has passed, since every
// scan reads them all. Writers call it about once a tick.
func (t *Table[T]) Trim() {
	old := t.slots.Load()
	if len(*old) <= 4*t.least || t.quiet.Add(1)%trimAfter != 0 {
		return
	}
	taken := count(*old, busy|retired, busy)
	if taken > len(*old)/16 {
		return
	}
	n := max(firstSlots, 4*taken)
	for _, s := range (*old)[n-taken:] { // the first stay, for readers that come meanwhile
		if state := s.state.Load(); state&busy == 0 {
			s.state.CompareAndSwap(state, state|busy|retired)
		}
	}
	t.hook.At(stall.PinTaken)
	t.resize(old, n)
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
	for {
		list := t.slots.Load()
		slots := *list
		for probe := 1; probe <= mostProbes; probe++ {
			s := slots[hash>>32*uint64(len(slots))>>32]
			state := s.state.Load()
			if state&busy == 0 {
				t.hook.At(stall.PinFound)
				if gen := state + nextGen + busy; s.state.CompareAndSwap(state, gen+1) {
					t.hook.At(stall.PinTaken)
					return Pin[T]{s, gen}
				}
			}
			if probe == crowdedProbes {
				t.noteCrowding(list)
			}
			// At random, or one goroutine that holds many pins would try the same
			// few slots each time.
			hash = rand.Uint64()
		}
		// If it met retired slots, this finishes the work of a Trim that has stopped.
		t.resize(list, max(firstSlots, 2*count(slots, retired, 0)))
	}
}

// noteCrowding holds off Trim, and lengthens a short list to eight slots a reader, so
// that readers seldom meet on one.
func (t *Table[T]) noteCrowding(list *[]*slot[T]) {
	if t.quiet.Load() != 0 {
		t.quiet.Store(0)
	}
	if len(*list) >= t.least {
		return
	}
	if n := min(t.least, 8*(count(*list, busy|retired, busy)-ownSlots)); n > len(*list) {
		t.resize(list, n)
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
	for _, s := range *t.slots.Load() {
		if v := s.value.Load(); v != nil && match(v) {
			return true
		}
	}
	return false
}
