package stage

import (
	"cmp"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/write"
)

// Queue is one layer's staged writes. Any goroutine may add to it; one at a
// time takes from it.
type Queue struct {
	pool   *Pool
	shards atomic.Pointer[shardSet]
	most   int // open shards
	_      [64]byte

	top     atomic.Pointer[Batch] // submitted, newest first
	batched atomic.Int64          // the weight of those and of late
	_       [64]byte

	// The taker's.
	late     []*Batch // seen by a fence that they rank after
	taken    []*Batch
	chunks   []*write.Chunk
	limit    uint64
	draining []*shard
	drain    func(lo, hi, worker int) // made once, to spare allocations
}

// NewQueue returns an empty queue.
func (p *Pool) NewQueue() *Queue {
	q := &Queue{pool: p, most: 8 * runtime.GOMAXPROCS(0)}
	q.shards.Store(new(shardSet).widened(1))
	q.drain = func(lo, hi, _ int) {
		for i := lo; i < hi; i++ {
			q.draining[i].drain(p, q.limit)
		}
	}
	return q
}

// Len returns about how many writes are waiting.
func (q *Queue) Len() int { return int(q.batched.Load() + q.singles()) }

// Take returns the finished writes that rank below limit. They are the caller's
// until [Pool.Recycle].
func (q *Queue) Take(r parallel.Runner, limit uint64) []*write.Chunk {
	for b := q.top.Swap(nil); b != nil; b = b.next {
		q.late = append(q.late, b)
	}
	waiting := q.late
	q.late = q.late[:0]
	var weight int64
	// Oldest first, so that a first load takes its slots in the order of writing.
	slices.SortFunc(waiting, func(a, b *Batch) int { return cmp.Compare(a.rank, b.rank) })
	for _, b := range waiting {
		if b.rank >= limit {
			q.late = append(q.late, b)
			continue
		}
		for _, c := range b.chunks {
			c.Order = b.rank
		}
		q.taken, q.chunks, weight = append(q.taken, b), append(q.chunks, b.chunks...), weight+b.weight()
	}
	clear(waiting[len(q.late):])
	q.batched.Add(-weight)

	if q.limit, q.draining = limit, q.shards.Load().all; q.singles() < 2048 {
		q.drain(0, len(q.draining), 0)
	} else {
		r.Run(len(q.draining), 1, q.drain)
	}
	for _, s := range q.draining {
		if len(s.chunks) > 0 {
			q.chunks = append(q.chunks, s.chunks...)
			clear(s.chunks)
			s.chunks = s.chunks[:0]
		}
	}
	return q.chunks
}

// Discard drops the finished writes that are waiting.
func (q *Queue) Discard(r parallel.Runner) {
	q.Take(r, q.pool.BeginFence())
	q.release()
}

func (q *Queue) release() {
	q.pool.putChunks(q.chunks)
	for _, b := range q.taken {
		q.pool.putBatch(b)
	}
	clear(q.taken)
	q.chunks, q.taken = q.chunks[:0], q.taken[:0]
	// The lists that a burst of batches grew go when its spare batches do.
	if cap(q.taken) > 4096+4*int(q.pool.batches.keep.Load()) {
		q.chunks, q.taken, q.late = nil, nil, slices.Clone(q.late)
	}
}
