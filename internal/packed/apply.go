package packed

import (
	"slices"
	"sync"

	"github.com/vicinity/vicinity/internal/simd"
)

// Past one write in denseShare entries, reading every box back in tree order
// is cheaper than finding the lanes of the changed ones.
const denseShare = 20

// StreamLeast is the number of boxes that, with their copies, outgrow a server's
// share of the last cache.
const StreamLeast = 300_000

// bulk is the state of one call to Apply.
type bulk struct {
	active  bool
	streams bool // the writes are too many for the cache
	flips   bool // legs are flipped, not stamped
	chunks  []*Chunk
	slots   arena // for theirs

	// By run. A write is direct if it is the only one to its slot and changes
	// only the box. The others, and writes to unknown IDs, are folded by ID.
	direct, written []uint64
	touched         []bool    // by span: the two above may be set there
	markers         []*worker // those with marks to merge

	// Chunks are dealt into groups, and IDs into parts, to sort the folded
	// writes in parallel without losing their order.
	groups, parts int
	seed          uint64
	offsets       []int32 // by group, then part
	starts        []int32 // by part
	refs          []ref
	births        []int32    // by group
	deaths        [][]uint32 // by group: the slots freed
	entering      []uint32

	mu       sync.Mutex // guards refusals
	refusals []refusal
}

// Apply makes the chunks' writes, leaving out and returning those that prove
// wrong. It spoils the chunks' contents.
func (t *Tree) Apply(r Runner, chunks []*Chunk) []Refusal { return t.apply(r, chunks, false) }

// Step is Apply for a fence, whose teleports and removals take no memory. Legs can
// be compared across it only if it is the one Step, and the last write, between
// the two views.
func (t *Tree) Step(r Runner, chunks []*Chunk) []Refusal { return t.apply(r, chunks, true) }

func (t *Tree) apply(r Runner, chunks []*Chunk, flips bool) []Refusal {
	t.flush()
	t.use(r)
	defer t.use(nil)

	var total int
	var tall, tagged bool
	var kinds uint16
	for _, c := range chunks {
		total, tall, tagged, kinds = total+c.n, tall || c.tall, tagged || c.tagged, kinds|c.kinds
	}
	if total == 0 {
		return nil
	}
	shift := t.head.shift
	if tall {
		shift = 1
	}
	if t.head.count == 0 && total >= loadLeast && total <= MaxEntries && kinds < 1<<OpTeleport && t.load(chunks, total, shift, tagged) {
		return nil
	}
	if shift != t.head.shift {
		t.reshape(shift)
	}
	if !flips && kinds&(1<<OpTeleport|1<<OpRemove|1<<OpTryRemove) != 0 {
		t.leg += legStep
	}

	t.disables = t.disables || kinds&(1<<OpDisable) != 0

	b := &t.bulk
	b.active, b.flips, b.chunks, b.seed = true, flips, chunks, t.head.table.seed+1
	b.streams = total >= StreamLeast
	direct := t.resolve(total)
	t.settling.dense = total > t.head.count/denseShare
	t.thaw()
	t.head.need(tagged, t.head.stamped(t.leg))
	t.each(len(b.touched), 8, (*Tree).noteWritten)
	t.writeDirect(total, total-direct)
	if direct < total {
		t.fold(total - direct)
		t.bear()
	}
	refusals := b.finish(t.head.count)
	t.settle()
	return refusals
}

func (t *Tree) noteWritten(lo, hi int, _ *worker) {
	v, b := t.head, &t.bulk
	for span := lo; span < hi; span++ {
		if !b.touched[span] {
			continue
		}
		first, end := v.spanOf(span)
		for i := first; i < end; i++ {
			if m := b.written[i]; m != 0 {
				v.noteSlots(uint32(i), m, m != b.direct[i])
			}
		}
	}
}

func (b *bulk) isDirect(slot uint32) bool { return b.direct[slot/runSlots]>>(slot%runSlots)&1 != 0 }

// group returns the range of chunks in a group.
func (b *bulk) group(g int) (lo, hi int) {
	n := int64(len(b.chunks))
	return int(n * int64(g) / int64(b.groups)), int(n * int64(g+1) / int64(b.groups))
}

// writeDirect stores the direct writes, and counts the rest by part.
func (t *Tree) writeDirect(total, folded int) {
	b := &t.bulk
	b.groups = max(1, min(len(b.chunks), 16*t.width(), total/512))
	b.parts = max(1, min(folded/foldPart, 1024), min(folded/256, 4*t.width()))
	b.offsets = sized(b.offsets, b.groups*b.stride())
	t.each(b.groups, 1, func(t *Tree, lo, hi int, w *worker) {
		for g := lo; g < hi; g++ {
			counts := t.bulk.row(g)
			clear(counts)
			first, end := t.bulk.group(g)
			for _, c := range t.bulk.chunks[first:end] {
				t.writeChunk(w, c, counts)
			}
		}
		t.post(w)
	})
}

func (t *Tree) writeChunk(w *worker, c *Chunk, counts []int32) {
	v, b := t.head, &t.bulk
	c.slow = false
	inRows := len(c.rows) > 0
	if inRows && t.settling.dense && b.allDirect(c.rows) {
		for _, r := range c.rows {
			v.storeRow(r, c, b.streams)
		}
		return
	}
	if inRows {
		c.slots = b.slots.take(c.n)
		c.spellOut()
	}
	for lo := 0; lo < c.n; lo += lookAhead {
		slots := c.slots[lo:min(lo+lookAhead, c.n)]
		if !inRows {
			v.prefetchBoxes(slots)
		}
		if !t.settling.dense {
			simd.PrefetchAt(v.kernels, t.places, slots)
		}
		for j, slot := range slots {
			i := lo + j
			if !b.isDirect(slot) {
				c.slow = true
				counts[b.part(c.ids[i])]++
				continue
			}
			if v.storeBox(slot, c, i); !t.settling.dense {
				t.tell(w, slot, laneMoved)
			}
		}
	}
}

// storeBox copies a write's box to a slot.
func (v *Version) storeBox(slot uint32, c *Chunk, i int) {
	if v.boxes[slot<<(v.shift&1)] = c.boxes[i]; v.shift != 0 {
		e, z := &v.boxes[2*slot+1], &c.heights[i]
		e[0], e[2] = z[0], -z[1] // the other two places are always zero
	}
}

func (v *Version) storeRow(r row, c *Chunk, stream bool) {
	if v.shift == 0 {
		simd.Copy(v.kernels.Streaming(stream), v.boxes[r.first:], c.boxes[r.at:][:r.n])
		return
	}
	for i := range r.n {
		v.storeBox(r.first+uint32(i), c, int(r.at+i))
	}
}

func (b *bulk) allDirect(rows []row) bool {
	for _, r := range rows {
		for run, mask := range runsOf(r.first, int(r.n)) {
			if b.direct[run]&mask != mask {
				return false
			}
		}
	}
	return true
}

// finish returns the refusals in the order of the writes, and lets go of
// what belongs to the call.
func (b *bulk) finish(count int) []Refusal {
	slices.SortFunc(b.refusals, func(x, y refusal) int { return b.compare(&x.ref, &y.ref) })
	var list []Refusal
	for _, r := range b.refusals {
		list = append(list, Refusal{r.id, r.op, r.err})
	}
	for _, c := range b.chunks {
		if c.slots != nil { // reading is cheaper, since other cores hold the line
			c.slots = nil
		}
	}
	b.slots.reset()
	b.active, b.chunks, b.refusals, b.refs = false, nil, nil, trimmed(b.refs, count)
	return list
}
