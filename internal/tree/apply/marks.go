package apply

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// marks is what one worker has seen of the writes. Each worker keeps its own, so that
// writes in random order share no cache line, but only for the spans that it meets.
type marks struct {
	bySpan []*spanMarks
	made   []*spanMarks // which are clear unless they are in bySpan
	used   int
}

type spanMarks struct {
	runs uint64 // that have any
	of   [store.SpanRuns]mark
}

// mark is some slots of a run.
type mark struct {
	seen   uint64
	folded uint64 // seen twice, or more than a move
}

// add marks some slots of a run.
func (m *marks) add(run uint32, slots uint64) { m.spanOf(run).add(run, slots) }

// addEach is add for single slots, without a call for each.
func (m *marks) addEach(slots []uint32) {
	for _, slot := range slots {
		m.spanOf(slot/store.RunSlots).add(slot/store.RunSlots, 1<<(slot%store.RunSlots))
	}
}

func (m *marks) spanOf(run uint32) *spanMarks {
	if s := m.bySpan[run/store.SpanRuns]; s != nil {
		return s
	}
	return m.begin(run / store.SpanRuns)
}

func (s *spanMarks) add(run uint32, slots uint64) {
	of := &s.of[run%store.SpanRuns]
	s.runs, of.folded, of.seen = s.runs|1<<(run%store.SpanRuns), of.folded|of.seen&slots, of.seen|slots
}

func (m *marks) begin(span uint32) *spanMarks {
	if m.used++; m.used > len(m.made) {
		m.made = append(m.made, new(spanMarks))
	}
	m.bySpan[span] = m.made[m.used-1]
	return m.bySpan[span]
}

func (w *worker) markChunk(v *store.Version, c *located) {
	m := &w.marks
	for _, r := range c.rows {
		for run, mask := range store.RunsOf(r.first, int(r.n)) {
			m.add(run, mask)
		}
	}
	if len(c.rows) == 0 {
		m.addEach(c.slots[:c.N])
	}
	retags := c.HasCats || v.Cats != nil
	if !retags && c.Kinds < 1<<write.OpAdd || c.OnlyMoves() {
		return
	}
	check := func(i int, slot uint32) {
		if op := c.Op[i]; op > write.OpMove || retags && op.Retags() && c.CategoriesOf(i) != v.Categories(slot) {
			m.add(slot/store.RunSlots, 1<<(slot%store.RunSlots)) // as if it were written twice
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
	p := &t.plan
	for span := lo; span < hi; span++ {
		written, direct, touched := p.written[span*store.SpanRuns:], p.direct[span*store.SpanRuns:], uint64(0)
		for i := range store.Bits(p.touched[span]) {
			written[i], direct[i] = 0, 0
		}
		for w := range t.loop.All {
			if len(w.marks.bySpan) != len(p.touched) || w.marks.bySpan[span] == nil {
				continue
			}
			s := w.marks.bySpan[span]
			for i := range store.Bits(s.runs) {
				m := &s.of[i%store.SpanRuns]
				direct[i] = direct[i]&^m.seen | m.seen&^m.folded&^written[i]
				written[i], *m = written[i]|m.seen, mark{}
			}
			touched, s.runs, w.marks.bySpan[span] = touched|s.runs, 0, nil
		}
		if p.touched[span] = touched; span == 0 { // slot 0 stands for every unknown ID
			written[0], direct[0] = written[0]&^1, direct[0]&^1
		}
		for i := range store.Bits(touched) {
			me.tally += bits.OnesCount64(direct[i])
		}
	}
}
