package packed

import "math/bits"

// mark is what one worker has seen of the writes to a run. Each worker keeps
// its own, so that writes in random order share no cache line.
type mark struct {
	seen   uint64
	folded uint64 // seen twice, or more than a move
}

// resolve finds each write's slot, sorts slots into direct and folded, and
// returns the number of direct writes. It only reads head.
func (t *Tree) resolve(total int) int {
	v, b := t.head, &t.bulk
	if len(b.direct) != len(v.runs) {
		b.direct, b.written, b.touched = make([]uint64, len(v.runs)), make([]uint64, len(v.runs)), make([]bool, len(v.spans))
	}
	t.each(len(b.chunks), max(1, 512*len(b.chunks)/total), func(t *Tree, lo, hi int, w *worker) {
		v := t.head
		if len(w.marks) != len(v.runs) {
			w.marks, w.spans = make([]mark, len(v.runs)), make([]bool, len(v.spans))
		}
		for _, c := range t.bulk.chunks[lo:hi] {
			if v.shift != 0 {
				c.raise()
			}
			if !v.findRows(c) {
				c.slots = t.bulk.slots.take(c.n)
				v.findSlots(c)
			}
			w.markChunk(v, c)
		}
	})
	b.markers = b.markers[:0]
	for _, w := range t.workers {
		if w != nil && len(w.marks) == len(v.runs) {
			b.markers = append(b.markers, w)
		}
	}
	t.each(len(v.spans), 8, (*Tree).mergeMarks)
	return t.tally()
}

func (w *worker) see(run uint32, slots uint64) {
	m := &w.marks[run]
	m.folded |= m.seen & slots
	m.seen |= slots
	w.spans[run/spanRuns] = true
}

func (w *worker) markChunk(v *Version, c *Chunk) {
	for _, r := range c.rows {
		for run, mask := range runsOf(r.first, int(r.n)) {
			w.see(run, mask)
		}
	}
	if len(c.rows) == 0 {
		for _, slot := range c.slots[:c.n] {
			w.see(slot/runSlots, 1<<(slot%runSlots))
		}
	}
	retags := c.tagged || v.cats != nil
	if !retags && c.kinds < 1<<OpAdd || c.onlyMoves() {
		return
	}
	check := func(i int, slot uint32) {
		if op := c.ops[i]; op > OpMove || retags && op != OpMove && c.categories(i) != v.categories(slot) {
			w.marks[slot/runSlots].folded |= 1 << (slot % runSlots)
		}
	}
	for _, r := range c.rows {
		for i := range r.n {
			check(int(r.at+i), r.first+uint32(i))
		}
	}
	if len(c.rows) == 0 {
		for i, slot := range c.slots[:c.n] {
			check(i, slot)
		}
	}
}

func (t *Tree) mergeMarks(lo, hi int, me *worker) {
	v, b := t.head, &t.bulk
	for span := lo; span < hi; span++ {
		first, end := v.spanOf(span)
		seen, folded := b.written[first:end], b.direct[first:end]
		if b.touched[span] {
			clear(seen)
			clear(folded)
			b.touched[span] = false
		}
		for _, w := range b.markers {
			if !w.spans[span] {
				continue
			}
			w.spans[span], b.touched[span] = false, true
			marks := w.marks[first:end]
			for i, m := range marks {
				folded[i] |= m.folded | seen[i]&m.seen
				seen[i] |= m.seen
			}
			clear(marks)
		}
		if !b.touched[span] {
			continue
		}
		if span == 0 {
			seen[0] &^= 1 // slot 0 stands for every unknown ID
		}
		for i := range seen {
			folded[i] = seen[i] &^ folded[i] // from here on it is b.direct
			me.tally += bits.OnesCount64(folded[i])
		}
	}
}
