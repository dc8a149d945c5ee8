package stage

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/internal/write"
)

const (
	// A batch's chunks double from minChunk to write.MaxChunk, so that it never
	// holds much more than twice the room that it uses.
	minChunk   = 8
	classes    = 9
	smallChunk = 256 // a small one holds fewer writes

	// The spare items of each kind that are kept even if no fence has taken any.
	alwaysKept = 32
	largeKept  = 8 // instead, for chunks that are not small
)

// Pool is what an index's layers share: the clock and the spare buffers.
type Pool struct {
	hook  *stall.Hook
	limit int64
	_     [128]byte
	clock atomic.Uint64
	_     [128]byte

	chunks  [classes]spares[write.Chunk]
	batches spares[Batch]
	fenced  bool // the fence's
}

// NewPool returns a pool whose queues refuse writes past limit.
func NewPool(hook *stall.Hook, limit int) *Pool {
	p := &Pool{hook: hook, limit: int64(limit)}
	p.batches.first.Hook, p.batches.least = hook, alwaysKept
	for i := range p.chunks {
		p.chunks[i].first.Hook, p.chunks[i].least = hook, alwaysKept
		if minChunk<<i >= smallChunk {
			p.chunks[i].least = largeKept
		}
	}
	return p
}

// BeginFence starts a fence. Writes that rank below the result belong to it.
func (p *Pool) BeginFence() uint64 {
	p.hook.At(stall.FenceStarting)
	limit := 2 * p.clock.Add(1)
	p.hook.At(stall.FenceBegan)
	return limit
}

// chunk returns an empty chunk of a class, or of the largest.
func (p *Pool) chunk(class int) *write.Chunk {
	class = min(class, classes-1)
	if c := p.chunks[class].get(); c != nil {
		c.Reset() // here, where it is about to be written anyway
		return c
	}
	return write.NewChunk(minChunk << class)
}

func classOf(c *write.Chunk) int { return bits.TrailingZeros(uint(c.Cap() / minChunk)) }

// Recycle ends a fence: it takes back the buffers of what each queue gave it.
func (p *Pool) Recycle(queues []*Queue) {
	spread := false
	for _, q := range queues {
		q.release()
		spread = spread || q.commits.spread.Load() != nil
	}
	p.batches.adapt(spread)
	for i := range p.chunks {
		p.chunks[i].adapt(spread)
	}
	for _, q := range queues {
		// The lists that a burst of batches grew go when its spare batches do.
		if cap(q.taken) > 4096+4*int(p.batches.keep.Load()) {
			q.chunks, q.taken, q.late = nil, nil, slices.Clone(q.late)
		}
	}
	if !p.fenced { // a first load is often written in other sizes than the ticks after it
		for i := 0; minChunk<<i < smallChunk; i++ {
			p.chunks[i].drop(p.chunks[i].len())
		}
		p.fenced = true
	}
}

// takeBack puts some of a fence's buffers on one stripe, beside other workers doing so.
func (p *Pool) takeBack(stripe int, batches []*Batch, chunks []*write.Chunk) {
	var returned [classes]int64
	for _, c := range chunks {
		returned[classOf(c)]++
	}
	for _, c := range chunks {
		p.chunks[classOf(c)].list(stripe).Put(c)
	}
	for class, n := range returned {
		if n > 0 {
			p.chunks[class].returned.Add(n)
		}
	}
	for _, b := range batches {
		b.reset()
	}
	for _, b := range batches {
		p.batches.list(stripe).Put(b)
	}
	clear(batches)
	clear(chunks)
}
