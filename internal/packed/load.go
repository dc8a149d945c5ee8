package packed

import "slices"

// loadLeast is the number of writes from which filling an empty tree is worth
// its own path.
const loadLeast = 4096

// load fills an empty tree from writes that all add distinct IDs, as those of a
// rebuild or a first tick do. It needs no fold, and knows every size at the
// start. If the writes prove otherwise it leaves the tree empty and reports false.
func (t *Tree) load(chunks []*Chunk, total int, shift uint, tagged bool) bool {
	t.restart(shift, 0)
	v, b := t.head, &t.bulk
	b.chunks, v.top, v.count, t.wear = chunks, uint32(total)+1, total, total
	t.each(2, 1, (*Tree).allocateAll)
	v.need(tagged, false)
	next := uint32(1)
	for _, c := range chunks {
		c.oneRow[0].first, next = next, next+uint32(c.n)
	}
	t.each(len(chunks), 1, (*Tree).loadChunks)
	if b.chunks = nil; t.tally() > 0 {
		t.restart(shift, 0)
		t.regrowAll()
		return false
	}
	for run, mask := range runsOf(1, total) {
		v.runs[run].live = mask
		v.noteSlots(run, mask, true)
	}
	t.regrowAll()
	return true
}

// allocateAll makes the arrays in two halves, as clearing them is a good part of the work.
func (t *Tree) allocateAll(lo, hi int, _ *worker) {
	v := t.head
	if lo == 0 {
		v.reserveSlots(int(v.top))
		t.places, v.table = allocate[place](len(v.ids)), newTable(v.top)
	}
	if hi == 2 {
		v.reservePages(v.count/pageFill + v.count/pageFill/256 + 1)
	}
}

// loadChunks tallies the chunks that do not only add new IDs.
func (t *Tree) loadChunks(lo, hi int, w *worker) {
	v := t.head
	for _, c := range t.bulk.chunks[lo:hi] {
		if w.tally > 0 || slices.ContainsFunc(c.ops[:c.n], func(op Op) bool { return !op.creates() }) {
			w.tally++
			return
		}
		if v.shift != 0 {
			c.raise()
		}
		first := c.oneRow[0].first
		for i := range c.n {
			t.storeNew(first+uint32(i), c, i)
		}
		for at := 0; at < c.n; at += pageLanes {
			slots := w.slots[:min(pageLanes, c.n-at)]
			for i := range slots {
				slots[i] = first + uint32(at+i)
			}
			if _, repeats := v.enter(slots); repeats {
				w.tally++
			}
		}
	}
}
