package parallel

import (
	"sync/atomic"
	"unsafe" // a stack address tells goroutines apart; it is never dereferenced
)

// Spares lends scratch space to small worlds, so that a thousand of them need only as
// much as run at once, and find it in the cache. It is safe for concurrent use. Unlike
// sync.Pool it keeps its items across collections and under the race detector.
type Spares[T any] struct {
	places [1 << placeBits]struct {
		item atomic.Pointer[T]
		_    [56]byte
	}
}

const placeBits = 7

// Home returns a number below 128 that tends to stay the same for a goroutine, and to
// differ between goroutines. One that looks there first mostly has a cache line to itself.
func Home() int {
	var local byte
	return int(uint64(uintptr(unsafe.Pointer(&local))>>14) * 0x9e3779b97f4a7c15 >> (64 - placeBits))
}

// Get returns an item as its last user left it, or a new one.
func (s *Spares[T]) Get() *T {
	for i, first := 0, Home(); i < len(s.places); i++ {
		place := &s.places[first^i].item
		if item := place.Load(); item != nil && place.CompareAndSwap(item, nil) {
			return item
		}
	}
	return new(T)
}

// Put takes an item back, or drops it if there is no room.
func (s *Spares[T]) Put(item *T) {
	for i, first := 0, Home(); i < len(s.places); i++ {
		if place := &s.places[first^i].item; place.Load() == nil && place.CompareAndSwap(nil, item) {
			return
		}
	}
}
