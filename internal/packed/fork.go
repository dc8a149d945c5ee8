package packed

import (
	"slices"

	"github.com/vicinity/vicinity/internal/simd"
)

const (
	maxSpares = 4
	// A spare is dropped after being passed over this many times while free,
	// so a held snapshot or a quiet layer leaves no lasting copy.
	spareIdle = 16
)

type spare struct {
	v    *Version
	idle int
}

// thaw makes head writable. If it has been published, a spare takes its place
// and catches up. In a bulk write, what is about to be replaced is not copied.
func (t *Tree) thaw() {
	if !t.frozen {
		return
	}
	src, dst := t.head, t.takeSpare()
	if len(dst.ids) != len(src.ids) || len(dst.cats) != len(src.cats) || len(dst.legs) != len(src.legs) {
		*dst = Version{lineage: dst.lineage, pages: dst.pages, heights: dst.heights}
		dst.resizeSlots(len(src.ids))
		dst.need(src.cats != nil, src.legs != nil)
	}
	dst.reservePages(len(src.pageLog))
	dst.pageLog = sized(dst.pageLog, len(src.pageLog))
	dst.nodes, dst.nodeGen = sized(dst.nodes, len(src.nodes)), sized(dst.nodeGen, len(src.nodes))

	t.forkTo = dst
	t.each(len(src.spans), 8, (*Tree).catchUpSlots)
	t.each(len(src.pageLog), 64, (*Tree).catchUpPages)
	t.each(len(src.nodes), 64, (*Tree).catchUpNodes)
	t.forkTo = nil
	dst.gen, dst.count, dst.top, dst.table = src.gen+1, src.count, src.top, src.table

	if len(t.spares) == maxSpares {
		t.spares = slices.Delete(t.spares, 0, 1)
	}
	t.spares = append(t.spares, spare{v: src})
	t.head, t.frozen = dst, false
}

// takeSpare returns the newest version that nobody pins, or an empty one.
func (t *Tree) takeSpare() *Version {
	defer t.ageSpares()
	for i, s := range slices.Backward(t.spares) {
		if t.free(s.v) {
			t.spares = slices.Delete(t.spares, i, i+1)
			return s.v
		}
	}
	return &Version{lineage: t.head.lineage}
}

func (t *Tree) free(v *Version) bool { return t.opts.Pinned != nil && !t.opts.Pinned(v) }

// Idle ages what is kept for the next write. Call it when a tick passes without one.
func (t *Tree) Idle() {
	t.ageSpares()
	t.bulk.slots.reset()
}

func (t *Tree) ageSpares() {
	for i := range t.spares {
		if s := &t.spares[i]; t.free(s.v) {
			s.idle++
		}
	}
	t.spares = slices.DeleteFunc(t.spares, func(s spare) bool { return s.idle > spareIdle })
}

func (t *Tree) catchUpSlots(lo, hi int, w *worker) {
	src, dst := t.head, t.forkTo
	for span := lo; span < hi; span++ {
		if src.spans[span] <= dst.gen {
			continue
		}
		dst.spans[span] = src.spans[span]
		first, end := src.spanOf(span)
		slots := w.slots[:0] // lone boxes, which are loaded together
		for i := first; i < end; i++ {
			r := &src.runs[i]
			changed := r.changes.since(dst.gen)
			if changed == 0 {
				continue
			}
			dst.runs[i] = *r
			if r.attrGen > dst.gen {
				dst.copyAttrs(src, i*runSlots)
			}
			if t.bulk.active {
				changed &^= t.bulk.direct[i]
			}
			if changed == ^uint64(0) {
				at := i * runSlots << src.shift
				copy(dst.boxes[at:], src.boxes[at:][:runSlots<<src.shift])
				continue
			}
			for bit := range ones(changed) {
				slots = append(slots, uint32(i*runSlots+bit))
			}
			if len(slots) >= lookAhead {
				dst.copyBoxes(src, slots)
				slots = slots[:0]
			}
		}
		dst.copyBoxes(src, slots)
	}
}

func (v *Version) copyAttrs(src *Version, first int) {
	copy(v.ids[first:], src.ids[first:first+runSlots])
	v.flips[first/runSlots] = src.flips[first/runSlots]
	if src.cats != nil {
		copy(v.cats[first:], src.cats[first:first+runSlots])
	}
	if src.legs != nil {
		copy(v.legs[first:], src.legs[first:first+runSlots])
	}
}

func (v *Version) copyBoxes(src *Version, slots []uint32) {
	src.prefetchBoxes(slots)
	v.prefetchBoxes(slots)
	for _, slot := range slots {
		if v.shift == 0 {
			v.boxes[slot] = src.boxes[slot]
		} else {
			*(*box)(v.boxes[2*slot:]) = box(src.boxes[2*slot:])
		}
	}
}

func (t *Tree) catchUpNodes(lo, hi int, _ *worker) {
	src, dst := t.head, t.forkTo
	for i := lo; i < hi; i++ {
		if gen := src.nodeGen[i]; gen > dst.gen {
			dst.nodes[i] = src.nodes[i]
			dst.nodeGen[i] = gen
		}
	}
}

// missed is what a spare lacks of a page.
type missed struct {
	index          int32
	boxes, members uint16 // leaves
}

// catchUpPages starts loading each changed page a few pages before it copies it.
func (t *Tree) catchUpPages(lo, hi int, _ *worker) {
	src, dst := t.head, t.forkTo
	var ring [4]missed
	n := 0
	for i := int32(lo); i < int32(hi); i++ {
		changed := src.pageLog[i].since(dst.gen)
		if changed == 0 {
			continue
		}
		dst.pageLog[i] = src.pageLog[i]
		m := &ring[n%len(ring)]
		if n++; n > len(ring) {
			dst.copyPage(src, m)
		}
		if m.index, m.boxes, m.members = i, uint16(changed), uint16(changed>>simd.Lanes); t.settling.dense {
			m.boxes = 0 // every leaf is about to be gathered afresh
		}
		for _, v := range [2]*Version{src, dst} {
			v.prefetchPage(i)
			v.prefetchLeaves(i, m.boxes)
			if m.members != allLeaves { // the processor follows a whole page by itself
				v.prefetchLeafSlots(i, m.members)
				v.prefetchLeafIDs(i, m.members)
			}
		}
	}
	for i := range ring[:min(n, len(ring))] {
		dst.copyPage(src, &ring[i])
	}
}

func (v *Version) copyPage(src *Version, m *missed) {
	to, from := v.pages[m.index], src.pages[m.index]
	to.pageHead = from.pageHead
	for plane := range src.planes() {
		to, from := v.block(m.index, plane), src.block(m.index, plane)
		to.Bounds = from.Bounds
		for leaf := range ones(m.boxes) {
			to.Leaves[leaf] = from.Leaves[leaf]
		}
	}
	for leaf := range ones(m.members) {
		at := leaf * simd.Lanes
		copy(to.ids[at:], from.ids[at:][:simd.Lanes])
		copy(to.slots[at:], from.slots[at:][:simd.Lanes])
	}
}
