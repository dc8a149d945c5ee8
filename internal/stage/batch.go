package stage

import (
	"math/bits"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/internal/write"
)

// Batch is a private buffer of writes. Its user owns it until End, and after
// Submit the fence does.
type Batch struct {
	// Gen changes when the batch ends, which is how stale handles are caught.
	Gen atomic.Uint64
	// Last is the chunk being filled; nil before the first write.
	Last *write.Chunk
	// Began is the caller's.
	Began uint64
	// Unlimited lets the batch pass the limit. It is for a fence's own writes,
	// which that fence is about to take.
	Unlimited bool

	filled int64 // writes in the chunks before Last
	_      [24]byte

	// All that a fence reads, in one cache line. Last is read for every write, so
	// this also keeps other batches off its line.
	chunks []*write.Chunk
	first  [2]*write.Chunk // room for those
	weight int64
	rank   uint64
	next   *Batch
}

// Begin returns an empty batch.
func (p *Pool) Begin() *Batch {
	if b := p.batches.get(); b != nil {
		return b
	}
	b := new(Batch)
	b.chunks = b.first[:0]
	return b
}

// End reports whether the batch was still in generation gen, and moves it on.
func (b *Batch) End(gen uint64) bool { return b.Gen.CompareAndSwap(gen, gen+1) }

// Chunks returns the batch's writes.
func (b *Batch) Chunks() []*write.Chunk { return b.chunks }

// weigh returns what the batch counts against the limit: its writes, and no fewer
// than the smallest chunk or half of its last one holds, since the limit is
// there to bound memory.
func (b *Batch) weigh() int64 {
	return max(b.filled+int64(b.Last.Len()), minChunk, int64(b.Last.Cap()/2))
}

// Drop takes back an ended batch and its chunks.
func (p *Pool) Drop(b *Batch) {
	for _, c := range b.chunks {
		p.chunks[classOf(c)].offer(c)
	}
	b.reset()
	p.batches.offer(b)
}

func (b *Batch) reset() {
	clear(b.chunks)
	clear(b.first[:])
	b.Last, b.Unlimited, b.chunks, b.filled, b.next = nil, false, b.chunks[:0], 0, nil
}

// Extend gives b a fresh Last, unless the queue is at its limit. At least coming
// writes are about to follow.
func (q *Queue) Extend(b *Batch, coming int) bool {
	filled := b.filled
	if b.Last != nil {
		filled += int64(b.Last.Len())
	}
	room := q.commits.room(q.pool.limit, filled+2*int64(coming)+2) - filled
	if room <= 0 && !b.Unlimited {
		return false
	}
	n := min(int64(coming), max(room, 0))
	fills := bits.Len64(uint64(min(n+n/4, max(room, 0))/minChunk)) - 1 // the largest class that they fill, or nearly
	if n > minChunk && n < min(smallChunk, room/2) {
		fills = bits.Len64(uint64(n-1) / minChunk) // the least that holds them all
	}
	b.Last, b.filled = q.pool.chunk(max(len(b.chunks), fills)), filled
	b.chunks = append(b.chunks, b.Last)
	return true
}

// Submit hands an ended batch to the next fence.
func (q *Queue) Submit(b *Batch) {
	if b.Last == nil {
		q.pool.Drop(b)
		return
	}
	b.weight, b.rank = b.weigh(), 2*q.pool.clock.Add(1)
	for _, c := range b.chunks {
		c.Order = b.rank
	}
	q.pool.hook.At(stall.BatchOrdered)
	q.commits.add(q.pool, b)
}
