package apply

import (
	"math/bits"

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
	chunks  []located
	directs int
	dense   bool

	direct, written []uint64 // by run
	touched         []bool   // by span: those two may be set there
}

// located is a chunk and the slots of its writes, in lists that the applier lends.
type located struct {
	*write.Chunk
	rows     []row     // if the slots are mostly consecutive
	slots    []uint32  // otherwise, or if some write is not direct
	outcomes []outcome // only if some write is folded

	scattered bool // its slots are in no order,
	orderAt   int  // and go here in the applier's lastOrder
}

// Overwritten returns what carrying out p will replace.
func (p *Plan) Overwritten() store.Overwritten {
	return store.Overwritten{Boxes: p.direct, Lanes: p.dense}
}

func (p *Plan) isDirect(slot uint32) bool {
	return p.direct[slot/store.RunSlots]>>(slot%store.RunSlots)&1 != 0
}

// Resolve finds each write's slot in v, which it only reads. The plan is good
// for one call of [Applier.Write], on v or on a fork of it.
func (t *Applier) Resolve(r parallel.Runner, v *store.Version, chunks write.Chunks, sum write.Summary) *Plan {
	p := t.begin(r, v, chunks)
	if len(p.direct) != len(v.Runs) {
		p.direct, p.written, p.touched = make([]uint64, len(v.Runs)), make([]uint64, len(v.Runs)), make([]bool, len(v.Spans))
	}
	t.loop.Each(t, len(chunks), max(1, 512*len(chunks)/sum.Writes), (*Applier).locate)
	t.loop.Each(t, len(v.Spans), 8, (*Applier).mergeMarks)
	p.Summary, p.directs, p.dense = sum, t.tally(), sum.Writes > v.Count/denseShare
	t.lastOrder.plan(v, p)
	return p
}

func (t *Applier) locate(lo, hi int, w *worker) {
	v := t.v
	if len(w.marks) != len(v.Runs) {
		w.marks, w.spans = make([]mark, len(v.Runs)), make([]bool, len(v.Spans))
	}
	for i := lo; i < hi; i++ {
		c := &t.plan.chunks[i]
		if v.Shift != 0 {
			c.NeedZ()
		}
		if w.rows = findRows(v, w.rows[:0], c.Chunk); len(w.rows) > 0 {
			c.rows = append(t.rows.Take(len(w.rows))[:0], w.rows...)
		} else {
			c.slots = t.slots.Take(c.N)
			t.findSlots(c)
		}
		w.markChunk(v, c)
	}
}

// mark is what one worker has seen of the writes to a run. Each worker keeps
// its own, so that writes in random order share no cache line.
type mark struct {
	seen   uint64
	folded uint64 // seen twice, or more than a move
}

func (m *mark) add(slots uint64) { m.folded, m.seen = m.folded|m.seen&slots, m.seen|slots }

func (w *worker) markChunk(v *store.Version, c *located) {
	for _, r := range c.rows {
		for run, mask := range store.RunsOf(r.first, int(r.n)) {
			w.marks[run].add(mask)
			w.spans[run/store.SpanRuns] = true
		}
	}
	if len(c.rows) == 0 {
		marks, spans := w.marks, w.spans
		for _, slot := range c.slots[:c.N] {
			marks[slot/store.RunSlots].add(1 << (slot % store.RunSlots))
			spans[slot/store.RunSlots/store.SpanRuns] = true
		}
	}
	retags := c.HasCats || v.Cats != nil
	if !retags && c.Kinds < 1<<write.OpAdd || c.OnlyMoves() {
		return
	}
	check := func(i int, slot uint32) {
		if op := c.Op[i]; op > write.OpMove || retags && op != write.OpMove && c.CategoriesOf(i) != v.Categories(slot) {
			w.marks[slot/store.RunSlots].folded |= 1 << (slot % store.RunSlots)
		}
	}
	for _, r := range c.rows {
		for i := range r.n {
			check(int(r.at+i), r.first+uint32(i))
		}
	}
	if len(c.rows) == 0 {
		for i, slot := range c.slots[:c.N] {
			check(i, slot)
		}
	}
}

// mergeMarks tallies the direct writes.
func (t *Applier) mergeMarks(lo, hi int, me *worker) {
	v, p := t.v, &t.plan
	for span := lo; span < hi; span++ {
		first, end := v.SpanOf(span)
		written, direct := p.written[first:end], p.direct[first:end]
		if p.touched[span] {
			clear(written)
			clear(direct)
			p.touched[span] = false
		}
		for w := range t.loop.All {
			if len(w.marks) != len(v.Runs) || !w.spans[span] {
				continue
			}
			w.spans[span], p.touched[span] = false, true
			marks := w.marks[first:end]
			for i, m := range marks {
				direct[i] = direct[i]&^m.seen | m.seen&^m.folded&^written[i]
				written[i] |= m.seen
			}
			clear(marks)
		}
		if !p.touched[span] {
			continue
		}
		if span == 0 { // slot 0 stands for every unknown ID
			written[0], direct[0] = written[0]&^1, direct[0]&^1
		}
		for _, slots := range direct {
			me.tally += bits.OnesCount64(slots)
		}
	}
}
