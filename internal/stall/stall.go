// Package stall lets tests and the stress command stop a goroutine inside the
// lock-free steps of an index, to show that nobody else is held up.
package stall

import "sync/atomic"

// Point is a place between two steps.
type Point uint8

// The points, each named for what the goroutine has just done.
const (
	PinFound     Point = iota // seen a free pin, or made a new list of them
	PinTaken                  // claimed it, or retired spare ones
	PinLoaded                 // read the root
	PinStored                 // shown it in the pin, and not checked the root again
	PinEntered                // begun a query
	PinReleasing              // dropped the last use of a pin
	PinCleared                // emptied it, and not freed it
	PoolPopping               // read the top of a free list
	PoolPushing               // linked a node to that top
	PoolMoving                // taken a node off one list, and not put it on the other
	PoolSwapping              // seen that the place beside those lists is full, or empty
	BatchOrdered              // drawn a batch's place in the order
	BatchWeighed              // chosen a list, and added the batch's weight to it
	BatchLinking              // linked the batch to the top of the list
	RingOrdered               // drawn a single write's place in the order
	RingLoaded                // read the ring's head, or its tail too
	RingClaimed               // claimed an element
	RingWritten               // filled the element, and not marked it ready
	RingClosed                // closed a full ring, and not replaced it

	// The remaining points are in the writers, which may make each other wait.

	FenceBegan    // chosen which writes to take
	Publishing    // made the next root, and not swapped it in
	Published     // swapped it in
	FenceStarting // started, and not chosen which writes to take

	Points // the number of points
)

// Hook is called at every point. Unset, it costs a load and a branch.
type Hook struct{ fn atomic.Pointer[func(Point)] }

// Set installs fn, or with nil removes it.
func (h *Hook) Set(fn func(Point)) {
	if fn == nil {
		h.fn.Store(nil)
		return
	}
	h.fn.Store(&fn)
}

// At marks a point.
func (h *Hook) At(p Point) {
	if fn := h.fn.Load(); fn != nil {
		(*fn)(p)
	}
}
