package store

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/parallel"
)

// Overwritten is what a write is about to replace, and a fork need not copy.
type Overwritten struct {
	Boxes []uint64 // by run, or nil
	Lanes bool     // the boxes in every page
}

// Forker makes next versions out of old ones.
type Forker struct {
	loop     parallel.Loop[Forker, struct{}]
	src, dst *Version
	skip     Overwritten
}

// Fork returns the version after src. It reuses dst, an earlier one of the same
// lineage that nobody reads, by copying only what that has missed. dst may be nil.
func (f *Forker) Fork(r parallel.Runner, src, dst *Version, skip Overwritten) *Version {
	if dst == nil {
		dst = &Version{Lineage: src.Lineage}
	}
	if len(dst.IDs) != len(src.IDs) || len(dst.Cats) != len(src.Cats) || len(dst.Stamps) != len(src.Stamps) {
		*dst = Version{Lineage: dst.Lineage, Tree: kernel.Tree{Pages: dst.Pages, Heights: dst.Heights}}
		dst.resizeSlots(len(src.IDs))
		dst.Need(src.Cats != nil, src.Stamps != nil)
	}
	dst.ReservePages(len(src.PageHistory))
	dst.PageHistory = memory.Sized(dst.PageHistory, len(src.PageHistory))
	dst.Nodes, dst.NodeGen = memory.Sized(dst.Nodes, len(src.Nodes)), memory.Sized(dst.NodeGen, len(src.Nodes))

	f.src, f.dst, f.skip = src, dst, skip
	f.loop.Use(r)
	f.loop.Each(f, len(src.Spans), 4, (*Forker).catchUp)
	f.src, f.dst, f.skip = nil, nil, Overwritten{}
	dst.Gen, dst.Count, dst.Top, dst.Table, dst.Disables = src.Gen+1, src.Count, src.Top, src.Table, src.Disables
	return dst
}

// catchUp copies some spans of slots, and as large a share of the pages and of the nodes.
func (f *Forker) catchUp(lo, hi int, _ *struct{}) {
	share := func(n int) (int, int) {
		spans := int64(len(f.src.Spans))
		return int(int64(n) * int64(lo) / spans), int(int64(n) * int64(hi) / spans)
	}
	f.catchUpSlots(lo, hi)
	f.catchUpPages(share(len(f.src.PageHistory)))
	f.catchUpNodes(share(len(f.src.Nodes)))
}

func (f *Forker) catchUpSlots(lo, hi int) {
	var buf [2 * RunSlots]uint32
	src, dst := f.src, f.dst
	for span := lo; span < hi; span++ {
		runs := src.Spans[span].Since(dst.Gen) & src.RunsIn(span)
		if runs == 0 {
			continue
		}
		dst.Spans[span] = src.Spans[span]
		slots := buf[:0] // lone boxes, which are loaded together
		for run := range Bits(runs) {
			i := span*SpanRuns + run
			r := &src.Runs[i]
			changed := r.Changes.Since(dst.Gen)
			if changed == 0 {
				continue
			}
			dst.Runs[i] = *r
			if r.attrGen > dst.Gen {
				dst.copyAttrs(src, i*RunSlots)
			}
			if f.skip.Boxes != nil {
				changed &^= f.skip.Boxes[i]
			}
			if changed == ^uint64(0) {
				at := i * RunSlots << src.Shift
				copy(dst.Boxes[at:], src.Boxes[at:][:RunSlots<<src.Shift])
				continue
			}
			for bit := range Bits(changed) {
				slots = append(slots, uint32(i*RunSlots+bit))
			}
			if len(slots) >= LookAhead {
				dst.copyBoxes(src, slots)
				slots = slots[:0]
			}
		}
		dst.copyBoxes(src, slots)
	}
}

func (v *Version) copyAttrs(src *Version, first int) {
	copy(v.IDs[first:], src.IDs[first:first+RunSlots])
	v.toggles[first/RunSlots] = src.toggles[first/RunSlots]
	if src.Cats != nil {
		copy(v.Cats[first:], src.Cats[first:first+RunSlots])
	}
	if src.Stamps != nil {
		copy(v.Stamps[first:], src.Stamps[first:first+RunSlots])
	}
}

func (v *Version) copyBoxes(src *Version, slots []uint32) {
	src.PrefetchBoxes(slots)
	v.PrefetchBoxes(slots)
	for _, slot := range slots {
		if v.Shift == 0 {
			v.Boxes[slot] = src.Boxes[slot]
		} else {
			*(*Box)(v.Boxes[2*slot:]) = Box(src.Boxes[2*slot:])
		}
	}
}

func (f *Forker) catchUpNodes(lo, hi int) {
	src, dst := f.src, f.dst
	for i := lo; i < hi; i++ {
		if gen := src.NodeGen[i]; gen > dst.Gen {
			dst.Nodes[i] = src.Nodes[i]
			dst.NodeGen[i] = gen
		}
	}
}

// missed is what a spare lacks of a page.
type missed struct {
	index          int32
	boxes, members uint16 // leaves
}

// catchUpPages starts loading each changed page a few pages before it copies it.
func (f *Forker) catchUpPages(lo, hi int) {
	src, dst := f.src, f.dst
	var ring [4]missed
	n := 0
	for i := int32(lo); i < int32(hi); i++ {
		changed := src.PageHistory[i].Since(dst.Gen)
		if changed == 0 {
			continue
		}
		dst.PageHistory[i] = src.PageHistory[i]
		m := &ring[n%len(ring)]
		if n++; n > len(ring) {
			dst.copyPage(src, m)
		}
		if m.index, m.boxes, m.members = i, uint16(changed), uint16(changed>>kernel.Lanes); f.skip.Lanes {
			m.boxes = 0 // every leaf is about to be gathered afresh
		}
		for _, v := range [2]*Version{src, dst} {
			v.PrefetchPage(i)
			v.PrefetchLeaves(i, m.boxes)
			if m.members != AllLeaves { // the processor follows a whole page by itself
				v.PrefetchLeafSlots(i, m.members)
				v.PrefetchLeafIDs(i, m.members)
			}
		}
	}
	for i := range ring[:min(n, len(ring))] {
		dst.copyPage(src, &ring[i])
	}
}

func (v *Version) copyPage(src *Version, m *missed) {
	to, from := v.Pages[m.index], src.Pages[m.index]
	to.PageHead = from.PageHead
	for plane := range src.Planes() {
		to, from := v.Block(m.index, plane), src.Block(m.index, plane)
		to.Bounds = from.Bounds
		for leaf := range Bits(m.boxes) {
			to.Leaves[leaf] = from.Leaves[leaf]
		}
	}
	for leaf := range Bits(m.members) {
		at := leaf * kernel.Lanes
		copy(to.IDs[at:], from.IDs[at:][:kernel.Lanes])
		copy(to.Slots[at:], from.Slots[at:][:kernel.Lanes])
	}
}
