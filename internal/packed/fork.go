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
	t.forkTo = nil
	for i, gen := range src.nodeGen {
		if gen > dst.gen {
			dst.nodes[i], dst.nodeGen[i] = src.nodes[i], gen
		}
	}
	dst.gen, dst.count, dst.top, dst.table = src.gen+1, src.count, src.top, src.table

	if len(t.spares) == maxSpares {
		t.spares = slices.Delete(t.spares, 0, 1)
	}
	t.spares = append(t.spares, spare{v: src})
	t.head, t.frozen = dst, false
}

// takeSpare returns the newest version that nobody pins, or an empty one.
func (t *Tree) takeSpare() *Version {
	defer t.Idle()
	for i, s := range slices.Backward(t.spares) {
		if t.free(s.v) {
			t.spares = slices.Delete(t.spares, i, i+1)
			return s.v
		}
	}
	return &Version{lineage: t.head.lineage}
}

func (t *Tree) free(v *Version) bool { return t.opts.Pinned != nil && !t.opts.Pinned(v) }

// Idle ages the spare versions. Call it when a tick passes without a write.
func (t *Tree) Idle() {
	for i := range t.spares {
		if s := &t.spares[i]; t.free(s.v) {
			s.idle++
		}
	}
	t.spares = slices.DeleteFunc(t.spares, func(s spare) bool { return s.idle > spareIdle })
}

func (t *Tree) catchUpSlots(lo, hi int, _ *worker) {
	src, dst := t.head, t.forkTo
	for span := lo; span < hi; span++ {
		if src.spans[span] <= dst.gen {
			continue
		}
		dst.spans[span] = src.spans[span]
		first, end := src.spanOf(span)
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
			dst.copyBoxes(src, i*runSlots, changed)
		}
	}
}

func (v *Version) copyAttrs(src *Version, first int) {
	copy(v.ids[first:], src.ids[first:first+runSlots])
	if src.cats != nil {
		copy(v.cats[first:], src.cats[first:first+runSlots])
	}
	if src.legs != nil {
		copy(v.legs[first:], src.legs[first:first+runSlots])
	}
}

func (v *Version) copyBoxes(src *Version, first int, slots uint64) {
	to, from := v.boxes[first<<v.shift:], src.boxes[first<<v.shift:]
	if slots == ^uint64(0) {
		copy(to, from[:runSlots<<v.shift])
		return
	}
	for i := range ones(slots) {
		if v.shift == 0 {
			to[i] = from[i]
		} else {
			to[2*i], to[2*i+1] = from[2*i], from[2*i+1]
		}
	}
}

func (t *Tree) catchUpPages(lo, hi int, _ *worker) {
	src, dst := t.head, t.forkTo
	for i := int32(lo); i < int32(hi); i++ {
		changed := src.pageLog[i].since(dst.gen)
		if changed == 0 {
			continue
		}
		dst.pageLog[i] = src.pageLog[i]
		to, from := dst.pages[i], src.pages[i]
		to.pageHead = from.pageHead
		boxes := uint16(changed)
		if t.settling.dense {
			boxes = 0 // every leaf is about to be gathered afresh
		}
		for plane := range src.planes() {
			to, from := dst.block(i, plane), src.block(i, plane)
			to.Bounds = from.Bounds
			for leaf := range ones(boxes) {
				to.Leaves[leaf] = from.Leaves[leaf]
			}
		}
		for leaf := range ones(uint16(changed >> simd.Lanes)) {
			at := leaf * simd.Lanes
			*(*[simd.Lanes]uint64)(to.ids[at:]) = [simd.Lanes]uint64(from.ids[at:])
			*(*[simd.Lanes]uint32)(to.slots[at:]) = [simd.Lanes]uint32(from.slots[at:])
		}
	}
}
