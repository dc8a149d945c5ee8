package packed

import (
	"bytes"
	"iter"
	"math/bits"
	"unsafe" // see sameWords
)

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
			v.findSlots(c)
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

// findSlots tries the slot after the previous one first, since most programs
// write in the same order every tick. Misses are looked up together.
func (v *Version) findSlots(c *Chunk) {
	if c.straight = v.inRow(c); c.straight {
		return
	}
	c.slots = sized(c.slots, len(c.ids))
	ids, slots, known := c.ids[:c.n], c.slots[:c.n], v.ids[:v.top]
	var missed [lookAhead]uint16
	var guess uint32
	n, streak := 0, 1
	for i, id := range ids {
		if uint(guess) < uint(len(known)) && known[guess] == id && id != 0 {
			slots[i], streak = guess, 0
			guess++
			continue
		}
		// One miss may be a stranger in an orderly run; more mean that the run
		// has moved. Look for it ever more rarely, as there may be none.
		if streak++; streak > 1 && streak&(streak-1) == 0 {
			if slots[i] = v.find(id); slots[i] != 0 {
				guess = slots[i]
			}
		} else if missed[n], n = uint16(i), n+1; n == lookAhead {
			v.findAll(ids, slots, missed[:])
			n = 0
		}
		guess++
	}
	v.findAll(ids, slots, missed[:n])
}

// inRow reports whether a chunk's IDs have consecutive slots, and sets the first.
func (v *Version) inRow(c *Chunk) bool {
	if c.n == 0 {
		return false
	}
	if c.first = v.find(c.ids[0]); c.first == 0 || c.first+uint32(c.n) > v.top || !sameWords(v.ids[c.first:][:c.n], c.ids[:c.n]) {
		return false
	}
	for run, mask := range runsOf(c.first, c.n) { // ID 0 also matches a dead slot
		if v.runs[run].live&mask != mask {
			return false
		}
	}
	return true
}

// sameWords is slices.Equal through the runtime's vector comparison, which
// only bytes get.
func sameWords(a, b []uint64) bool {
	bytesOf := func(s []uint64) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), 8*len(s)) }
	return bytes.Equal(bytesOf(a), bytesOf(b))
}

// slot returns the slot of a write.
func (c *Chunk) slot(i int) uint32 {
	if c.straight {
		return c.first + uint32(i)
	}
	return c.slots[i]
}

// runsOf yields the runs, and the bits in each, of n consecutive slots.
func runsOf(first uint32, n int) iter.Seq2[uint32, uint64] {
	return func(yield func(uint32, uint64) bool) {
		for end := first + uint32(n); first < end; {
			width := min(end-first, runSlots-first%runSlots)
			if !yield(first/runSlots, ^uint64(0)>>(runSlots-width)<<(first%runSlots)) {
				return
			}
			first += width
		}
	}
}

func (w *worker) see(run uint32, slots uint64) {
	m := &w.marks[run]
	m.folded |= m.seen & slots
	m.seen |= slots
	w.spans[run/spanRuns] = true
}

func (w *worker) markChunk(v *Version, c *Chunk) {
	if c.straight {
		for run, mask := range runsOf(c.first, c.n) {
			w.see(run, mask)
		}
	} else {
		for _, slot := range c.slots[:c.n] {
			w.see(slot/runSlots, 1<<(slot%runSlots))
		}
	}
	retags := c.tagged || v.cats != nil
	if !retags && c.kinds < 1<<OpAdd {
		return
	}
	for i, op := range c.ops[:c.n] {
		if slot := c.slot(i); op > OpMove || retags && op != OpMove && c.categories(i) != v.categories(slot) {
			w.marks[slot/runSlots].folded |= 1 << (slot % runSlots)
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
