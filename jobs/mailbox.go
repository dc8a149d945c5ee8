package jobs

import (
	"math/rand/v2"
	"sync/atomic"
)

// mailbox is how a polling worker is invited to a For, without the queue.
//
//  1. The worker opens it when it begins to poll.
//  2. An inviter takes it from open to reserved, writes the handle, and marks it full.
//  3. The worker closes it before it does anything else. If an inviter got in first,
//     the worker waits for the handle and takes it.
//
// One compare-and-swap on the open state decides between 2 and 3, so a delivered handle
// is never left with a worker that is busy or asleep.
type mailbox struct {
	state atomic.Int32
	h     Handle // the inviter's while reserved, and otherwise the worker's
	_     cacheLine
}

const (
	boxClosed = iota
	boxOpen
	boxReserved
	boxFull
)

func (b *mailbox) open()        { b.state.Store(boxOpen) }
func (b *mailbox) isOpen() bool { return b.state.Load() == boxOpen }

// close returns what was delivered, if anything was.
func (b *mailbox) close() (h Handle, ok bool) {
	if b.state.Load() == boxClosed || b.state.CompareAndSwap(boxOpen, boxClosed) {
		return h, false
	}
	for try := 0; b.state.Load() != boxFull; try++ {
		backOff(try)
	}
	h, b.h = b.h, h
	b.state.Store(boxClosed)
	return h, true
}

// deliver puts h in an open mailbox, and reports whether it found one. It begins
// anywhere, so that inviters do not all try the same.
func deliver(boxes []mailbox, h Handle) bool {
	first := rand.IntN(len(boxes) + 1) //nolint:gosec // any number will do
	for _, part := range [2][]mailbox{boxes[first:], boxes[:first]} {
		for i := range part {
			if b := &part[i]; b.isOpen() && b.state.CompareAndSwap(boxOpen, boxReserved) {
				b.h = h
				b.state.Store(boxFull)
				return true
			}
		}
	}
	return false
}

func anyOpen(boxes []mailbox) bool {
	for i := range boxes {
		if boxes[i].isOpen() {
			return true
		}
	}
	return false
}
