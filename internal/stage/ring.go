package stage

import (
	"math/bits"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/internal/write"
)

const (
	minRing = 16
	closed  = 1 << 63 // in a ring's tail: no more elements can be claimed

	// A ring is given up after this many fences that used under an eighth of it.
	ringIdle = 64
)

// element belongs to the writer that claimed it until ready is set, and then to
// the fence until the ring's head passes it.
type element struct {
	ready atomic.Uint64 // 1 + the position it was claimed at
	rank  uint64        // 0 once taken
	write write.Write
}

// ring is a queue of single writes from many goroutines to the fence. When it
// is full, or a stopped writer's element is in the way, it is closed and another
// takes over; the fence drops it once it has drained.
type ring struct {
	tail     atomic.Uint64 // the next position to claim
	head     atomic.Uint64 // the fence's: every position below has been taken
	taken    atomic.Uint64 // the fence's: elements taken, also those past head
	elements []element     // a power of two
	older    atomic.Pointer[ring]
	idle     int // the fence's
	_        [64]byte
}

// shard is the writes to some of the IDs.
type shard struct {
	ring   atomic.Pointer[ring]
	chunks []*write.Chunk // the fence's
}

// Write stages one write, unless the queue is at its limit.
func (q *Queue) Write(w *write.Write) bool {
	hook := q.pool.hook
	rank := 2*q.pool.clock.Load() + 1
	hook.At(stall.RingOrdered)
	hash := write.Hash(w.ID, 0) >> 32
	for {
		set := q.shards.Load()
		s := &set.open[hash*uint64(len(set.open))>>32]
		r := s.ring.Load()
		if r == nil {
			if !q.replace(set, s, nil, minRing) {
				return false
			}
			continue
		}
		// Head first: read second, it could have passed the tail that we hold.
		head := r.head.Load()
		hook.At(stall.RingLoaded)
		at := r.tail.Load()
		hook.At(stall.RingLoaded)
		size := uint64(len(r.elements))
		if at-head >= size { // so it is when closed
			if at&^closed-head < size { // not full, so the fence closed it as too large
				size /= 8
			}
			if !q.replace(set, s, r, 2*size) {
				return false
			}
			continue
		}
		if r.tail.CompareAndSwap(at, at+1) {
			hook.At(stall.RingClaimed)
			c := &r.elements[at&(size-1)]
			c.rank, c.write = rank, *w
			hook.At(stall.RingWritten)
			c.ready.Store(at + 1)
			return true
		}
	}
}

// replace puts a ring of up to size elements in the place of old, or a wider set in
// the place of set, unless another writer does so first. It reports false at the limit.
func (q *Queue) replace(set *shardSet, s *shard, old *ring, size uint64) bool {
	room := q.pool.limit - q.singles()
	if room <= 0 {
		return false
	}
	widen := size > widenAt && len(set.open) < q.most
	// All shards may be about to do this, and must share the room.
	size = max(minRing, min(size, 1<<bits.Len64(uint64(room)/uint64(len(set.open)))>>1))
	if old != nil {
		// Closing first keeps the order: nothing enters old after its successor opens.
		old.tail.Or(closed)
		q.pool.hook.At(stall.RingClosed)
	}
	if widen {
		q.shards.CompareAndSwap(set, set.widened(min(4*len(set.open), q.most)))
	} else if s.ring.Load() == old {
		r := &ring{elements: make([]element, size)}
		r.older.Store(old)
		s.ring.CompareAndSwap(old, r)
	}
	return true
}

// singles returns about how many single writes are waiting.
func (q *Queue) singles() (n int64) {
	for _, s := range q.shards.Load().all {
		for r := s.ring.Load(); r != nil; r = r.older.Load() {
			n += r.waiting()
		}
	}
	return n
}

// waiting reads the tail first, so a fence in between makes it err low.
func (r *ring) waiting() int64 {
	tail := r.tail.Load() &^ closed
	return max(0, int64(tail-r.taken.Load()))
}

func (r *ring) spent() bool { return r.tail.Load() == r.head.Load()|closed }

// drain moves the shard's finished writes that rank below limit to its chunks.
func (s *shard) drain(p *Pool, limit uint64) {
	r := s.ring.Load()
	if r == nil {
		return
	}
	n := s.drainRing(p, r, limit)
	if r.idle++; len(r.elements) == minRing || n >= len(r.elements)/8 {
		r.idle = 0
	} else if r.idle > ringIdle {
		r.tail.Or(closed)
		if r.spent() && r.older.Load() == nil {
			s.ring.CompareAndSwap(r, nil)
		}
	}
}

// drainRing drains r after the rings before it, and returns r's own count.
func (s *shard) drainRing(p *Pool, r *ring, limit uint64) (n int) {
	if older := r.older.Load(); older != nil {
		if s.drainRing(p, older, limit); older.spent() {
			r.older.Store(older.older.Load())
		}
	}
	head, tail := r.head.Load(), r.tail.Load()&^closed
	for at := head; at < tail; at++ {
		c := &r.elements[at&uint64(len(r.elements)-1)]
		if c.ready.Load() == at+1 && c.rank != 0 && c.rank < limit {
			s.add(p, c)
			c.rank = 0
			n++
		}
		if at == head && c.ready.Load() == at+1 && c.rank == 0 {
			head++
		}
	}
	if n > 0 {
		r.taken.Add(uint64(n))
		r.head.Store(head)
	}
	return n
}

func (s *shard) add(p *Pool, from *element) {
	if n := len(s.chunks); n == 0 || s.chunks[n-1].Full() {
		s.chunks = append(s.chunks, p.chunk(2*n+2))
	}
	c, w := s.chunks[len(s.chunks)-1], &from.write
	c.Append(w.Op, w.ID, &w.Box, w.Categories)
	c.Orders = append(c.Orders, from.rank)
}
