package stage

import (
	"math/bits"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/freelist"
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

// spares keeps about as many spare items as recent ticks have used.
type spares[T any] struct {
	list     freelist.List[T]
	least    int
	keep     atomic.Int64 // beyond least; written by the fence
	returned int          // by this fence; the fence's own
}

func (s *spares[T]) put(item *T) {
	if s.list.Len() < s.least+int(s.keep.Load()) {
		s.list.Put(item)
	}
}

// adapt follows a rise in demand at once, and a fall over some dozens of ticks.
func (s *spares[T]) adapt() {
	keep := s.keep.Load()
	keep = max(int64(s.returned+s.returned/4), keep-(keep+15)/16)
	s.keep.Store(keep)
	s.returned = 0
	for extra := s.list.Len() - s.least - int(keep); extra > 0; extra-- {
		s.list.Get()
	}
}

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
	p.batches.list.Hook, p.batches.least = hook, alwaysKept
	for i := range p.chunks {
		p.chunks[i].list.Hook, p.chunks[i].least = hook, alwaysKept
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
	if c := p.chunks[class].list.Get(); c != nil {
		c.Reset() // here, since the fence takes them back on one core
		return c
	}
	return write.NewChunk(minChunk << class)
}

func (p *Pool) sparesOf(c *write.Chunk) *spares[write.Chunk] {
	return &p.chunks[bits.TrailingZeros(uint(c.Cap()/minChunk))]
}

func (p *Pool) putChunks(chunks []*write.Chunk) {
	for _, c := range chunks {
		p.sparesOf(c).put(c)
	}
	clear(chunks)
}

// Recycle ends a fence: it takes back the buffers of what each queue gave it.
func (p *Pool) Recycle(queues []*Queue) {
	for _, q := range queues {
		p.batches.returned += len(q.taken)
		for _, c := range q.chunks {
			p.sparesOf(c).returned++
		}
	}
	p.batches.adapt()
	for i := range p.chunks {
		p.chunks[i].adapt()
	}
	for _, q := range queues {
		q.release()
	}
	if !p.fenced { // a first load is often written in other sizes than the ticks after it
		for i := 0; minChunk<<i < smallChunk; i++ {
			for range p.chunks[i].list.Len() {
				p.chunks[i].list.Get()
			}
		}
		p.fenced = true
	}
}
