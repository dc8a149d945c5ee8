package apply

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

func (t *Applier) noteWritten(lo, hi int, w *worker) {
	v, b, runs := t.v, &t.plan, w.slots[:0]
	for span := lo; span < hi; span++ {
		for run := range store.Bits(b.touched[span]) {
			runs = append(runs, uint32(span*store.SpanRuns+run))
		}
		if len(runs) < store.LookAhead && span+1 < hi {
			continue
		}
		kernel.PrefetchAt(v.Kernels, v.Runs, runs)
		for _, i := range runs {
			if m := b.written[i]; m != 0 {
				v.NoteSlots(i, m, m != b.direct[i])
			}
		}
		runs = runs[:0]
	}
}

// writeDirect stores the direct writes, and counts the rest by part.
func (t *Applier) writeDirect() {
	b, total, folded := &t.folding, t.plan.Writes, t.plan.Writes-t.plan.directs
	b.chunks, b.seed = t.plan.chunks, t.v.Table.Seed+1
	b.groups = max(1, min(len(b.chunks), t.loop.Ranges(), 16*t.loop.Workers(), total/t.plan.share()))
	b.parts = max(1, min(folded/foldPart, 1024), min(folded/256, 4*t.loop.Workers()))
	b.offsets = memory.Sized(b.offsets, b.groups*b.stride())
	t.loop.Each(t, b.groups, 1, func(t *Applier, lo, hi int, w *worker) {
		for g := lo; g < hi; g++ {
			counts := t.folding.row(g)
			clear(counts)
			first, end := t.folding.group(g)
			for i := first; i < end; i++ {
				t.writeChunk(w, &t.plan.chunks[i], counts)
			}
		}
	})
}

func (t *Applier) writeChunk(w *worker, c *located, counts []int32) {
	v, p := t.v, &t.plan
	inRows := len(c.rows) > 0
	if inRows && p.dense && p.allDirect(c.rows) {
		for _, r := range c.rows {
			storeRow(v, r, c.Chunk, p.Writes >= store.StreamLeast)
		}
		return
	}
	if inRows {
		c.slots = t.slots.Take(c.N)
		c.spellOut()
	}
	if c.scattered {
		t.lastOrder.note(p, c)
	}
	if !inRows && p.dense && p.directs == p.Writes && v.Shift == 0 {
		scatter(v, c.slots[:c.N], c.Box)
		return
	}
	for lo := 0; lo < c.N; lo += store.LookAhead {
		slots := c.slots[lo:min(lo+store.LookAhead, c.N)]
		if !inRows {
			v.PrefetchBoxes(slots)
		}
		for j, slot := range slots {
			i := lo + j
			if !p.isDirect(slot) {
				if c.outcomes == nil {
					c.outcomes = t.outcomes.Take(c.N)
					clear(c.outcomes)
				}
				counts[t.folding.part(c.ID[i])]++
				continue
			}
			if storeBox(v, slot, c.Chunk, i); !p.dense {
				w.edits = append(w.edits, store.Edit{Slot: slot, Kind: store.Moved})
			}
		}
	}
}

// scatter stores 2D boxes. It asks for a few slots at a time, well ahead, so that the
// processor is never out of loads to wait for.
func scatter(v *store.Version, slots []uint32, boxes []kernel.Exact) {
	const step, ahead = 16, 32
	to := v.Boxes
	for lo := 0; lo < len(slots); lo += step {
		v.PrefetchBoxes(slots[min(lo+ahead, len(slots)):min(lo+ahead+step, len(slots))])
		for i, slot := range slots[lo:min(lo+step, len(slots))] {
			to[slot] = boxes[lo+i]
		}
	}
}

// storeBox copies a write's box to a slot.
func storeBox(v *store.Version, slot uint32, c *write.Chunk, i int) {
	if v.Boxes[slot<<(v.Shift&1)] = c.Box[i]; v.Shift != 0 {
		e, z := &v.Boxes[2*slot+1], &c.Height[i]
		e[0], e[2] = z[0], -z[1] // the other two places are always zero
	}
}

func storeRow(v *store.Version, r row, c *write.Chunk, stream bool) {
	if v.Shift == 0 {
		kernel.Copy(v.Kernels.Streaming(stream), v.Boxes[r.first:], c.Box[r.at:][:r.n])
		return
	}
	for i := range r.n {
		storeBox(v, r.first+uint32(i), c, int(r.at+i))
	}
}

func (p *Plan) allDirect(rows []row) bool {
	for _, r := range rows {
		for run, mask := range store.RunsOf(r.first, int(r.n)) {
			if p.direct[run]&mask != mask {
				return false
			}
		}
	}
	return true
}
