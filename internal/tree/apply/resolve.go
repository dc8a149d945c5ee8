package apply

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Past one write in denseShare entries, reading every box back in tree order
// is cheaper than finding the lanes of the changed ones.
const denseShare = 20

// Plan is some writes, with the slot that each goes to. A write is direct if it
// is the only one to its slot and changes only the box. The others, and writes
// to unknown IDs, are folded: played in order, ID by ID.
type Plan struct {
	write.Summary
	given   write.Chunks
	chunks  []located // the same, once they are
	directs int
	dense   bool

	scattered atomic.Bool // some chunk is

	direct, written []uint64 // by run
	touched         []uint64 // by span: the runs in which those two may be set
}

// located is a chunk and the slots of its writes, in lists that the applier lends.
type located struct {
	*write.Chunk
	rows     []row     // if the slots are mostly consecutive
	only     [1]row    // room for the usual case, so that workers need not share the arena
	slots    []uint32  // otherwise, or if some write is not direct
	outcomes []outcome // only if some write is folded

	scattered bool // its slots are in no order,
	orderAt   int  // and go here in the applier's lastOrder
}

// Overwritten returns what carrying out p will replace.
func (p *Plan) Overwritten() store.Overwritten {
	return store.Overwritten{Boxes: p.direct, Lanes: p.dense}
}

// share returns the fewest writes that are worth another worker. Sparse writes miss the
// cache, so each takes longer and fewer are enough.
func (p *Plan) share() int {
	if p.dense {
		return 512
	}
	return 128
}

func (p *Plan) isDirect(slot uint32) bool {
	return p.direct[slot/store.RunSlots]>>(slot%store.RunSlots)&1 != 0
}

// Resolve finds each write's slot in v, which it only reads. The plan is good
// for one call of [Applier.Write], on v or on a fork of it.
func (t *Applier) Resolve(r parallel.Runner, v *store.Version, chunks write.Chunks, sum write.Summary) *Plan {
	p := t.begin(r, v, chunks)
	if len(p.direct) != len(v.Runs) {
		p.direct, p.written, p.touched = make([]uint64, len(v.Runs)), make([]uint64, len(v.Runs)), make([]uint64, len(v.Spans))
	}
	p.Summary, p.dense = sum, sum.Writes > v.Count/denseShare
	t.loop.Each(t, len(chunks), max(1, p.share()*len(chunks)/sum.Writes), (*Applier).locate)
	t.loop.Each(t, len(v.Spans), 8, (*Applier).mergeMarks)
	for w := range t.loop.All {
		w.marks.used = 0
	}
	p.directs = t.tally()
	t.lastOrder.plan(v, p)
	return p
}

func (t *Applier) locate(lo, hi int, w *worker) {
	v := t.v
	if len(w.marks.bySpan) != len(v.Spans) {
		w.marks = marks{bySpan: make([]*spanMarks, len(v.Spans))}
	}
	for i := lo; i < hi; i++ {
		c := &t.plan.chunks[i]
		if *c = (located{Chunk: t.plan.given[i]}); v.Shift != 0 {
			c.NeedZ()
		}
		if w.rows = findRows(v, w.rows[:0], c.Chunk); len(w.rows) == 1 {
			c.only[0], c.rows = w.rows[0], c.only[:]
		} else if len(w.rows) > 0 {
			c.rows = append(t.rows.Take(len(w.rows))[:0], w.rows...)
		} else {
			c.slots = t.slots.Take(c.N)
			if t.findSlots(c); c.scattered && !t.plan.scattered.Load() {
				t.plan.scattered.Store(true)
			}
		}
		w.markChunk(v, c)
	}
}
