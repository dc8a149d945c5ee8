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

	commits commits

	// The taker's.
	late     []*Batch // seen by a fence that they rank after
	taken    []*Batch
	chunks   []*write.Chunk
	limit    uint64
	draining []*shard
	runner   parallel.Runner

	drain, takeBack func(lo, hi, worker int) // made once, to spare allocations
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
func (q *Queue) Len() int { return int(q.commits.weight() + q.singles()) }

// Take returns the finished writes that rank below limit. They are the caller's
// until [Pool.Recycle].
func (q *Queue) Take(r parallel.Runner, limit uint64) []*write.Chunk {
	waiting := q.commits.appendAll(append(q.taken, q.late...), q.limit, limit)
	clear(q.late)
	// Oldest first, so that a first load takes its slots in the order of writing.
	slices.SortFunc(waiting, func(a, b *Batch) int { return cmp.Compare(a.rank, b.rank) })
	n := len(waiting)
	for n > 0 && waiting[n-1].rank >= limit {
		n--
	}
	q.taken, q.late, q.runner = waiting[:n], append(q.late[:0], waiting[n:]...), r
	clear(waiting[n:])
	for _, b := range q.taken {
		for _, c := range b.chunks { //nolint:staticcheck // mostly one, which a call would take longer to copy
			q.chunks = append(q.chunks, c)
		}
	}
	q.commits.settle(q.pool.limit, q.late)
	if n >= spreadLeast && r.Workers() > fewWorkers {
		q.commits.spreadOut()
	}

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

// release gives the pool what was taken.
func (q *Queue) release() {
	q.pool.batches.returned.Add(int64(len(q.taken)))
	if q.commits.spread.Load() == nil || len(q.chunks) < spreadLeast {
		q.pool.takeBack(parallel.Home(), q.taken, q.chunks)
	} else {
		if q.takeBack == nil {
			q.takeBack = func(lo, hi, _ int) {
				for i := lo; i < hi; i++ {
					q.pool.takeBack(i, share(q.taken, i), share(q.chunks, i))
				}
			}
		}
		q.runner.Run(stripes, 1, q.takeBack)
	}
	q.chunks, q.taken = q.chunks[:0], q.taken[:0]
}

// share returns a stripe's part of a list.
func share[T any](list []T, stripe int) []T {
	n := int64(len(list))
	return list[n*int64(stripe)/stripes : n*int64(stripe+1)/stripes]
}
