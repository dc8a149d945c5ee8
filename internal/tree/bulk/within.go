package bulk

import (
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// listLeaf gives some sources of a leaf all of some blocks that is within the distance.
func (w *worker[L]) listLeaf(p *store.Page, z *kernel.Block, leaf int, lanes uint16, near []block, reach *kernel.Reach) {
	l, from := w.lists, &w.sources
	from.XY, from.Z, from.Tags = &p.XY.Leaves[leaf], &z.Leaves[leaf], (*[kernel.Lanes]uint32)(w.columns.own[leaf*kernel.Lanes:])
	if len(near) != 1 {
		for i := range store.Bits(lanes) {
			w.listOne(sourceOf(p, uint8(leaf<<4|i)), near, reach)
		}
		return
	}
	b, kernels := &near[0], l.from.Base.Kernels
	w.tags = memory.Sized(w.tags, b.groups()*kernel.Lanes*kernel.Lanes)
	unsure := kernels.ListWithin(&b.Sides, reach, b.groups(), l.hasZ, from, lanes, w.tags)
	if unsure != 0 || l.distances {
		first := uint32(0)
		for i := range store.Bits(lanes) {
			w.list(sourceOf(p, uint8(leaf<<4|i)), w.tags[first:from.Ends[i]], unsure>>i&1 == 0)
			first = from.Ends[i]
		}
		return
	}
	tags := w.tags[:from.Ends[(bits.Len16(lanes)-1)&15]]
	w.reserve(len(tags))
	first, start := w.used, w.used
	w.putTagged(tags)
	for ; lanes != 0; lanes &= lanes - 1 {
		i := bits.TrailingZeros16(lanes) & 15
		end := first + int(from.Ends[i])
		w.keep(sourceOf(p, uint8(leaf<<4|i)), start, end)
		start = end
	}
}

// listOne is listLeaf for one of w.sources. Without a reach, it is sure of nothing.
func (w *worker[L]) listOne(s source, blocks []block, reach *kernel.Reach) {
	l, lane, sure := w.lists, s.lane%kernel.Lanes, reach != nil
	w.tags = memory.Sized(w.tags, len(blocks)*store.PageLanes)
	tags := w.tags[:0]
	for i := range blocks {
		if b := &blocks[i]; reach != nil {
			unsure := l.from.Base.Kernels.ListWithin(&b.Sides, reach, b.groups(), l.hasZ, &w.sources, 1<<lane, w.tags[len(tags):])
			tags, sure = tags[:len(tags)+int(w.sources.Ends[lane])], sure && unsure == 0
		} else {
			for _, tag := range b.Tags[:b.n] {
				if tag != w.columns.own[s.lane] {
					tags = append(tags, tag)
				}
			}
		}
	}
	w.list(s, tags, sure)
}

// list gives a source those of some candidates that are within the distance, as all may surely be.
func (w *worker[L]) list(s source, tags []uint32, sure bool) {
	l := w.lists
	w.reserve(len(tags))
	first := w.used
	if sure && !l.distances {
		w.putTagged(tags)
	} else {
		for _, tag := range tags {
			w.prefetch(tag)
		}
		box := boxAt(l.from.View, s.ref)
		for _, tag := range tags {
			if r := w.measure(tag, &box); r.Distance <= l.within {
				w.put(r)
			}
		}
	}
	w.keep(s, first, w.used)
}

// putTagged adds some candidates to the results, for which there must be room.
func (w *worker[L]) putTagged(tags []uint32) {
	c, ids := w.chunk, w.candidates.ids
	w.prefetchRoom(len(tags))
	out := c.ids[w.used:][:len(tags)]
	for i, tag := range tags {
		out[i] = ids[tag]
	}
	for i := 0; i < len(tags) && !c.oneLayer; i++ {
		g, _ := w.candidates.find(tags[i])
		c.layers[w.used+i] = L(w.lists.among.Layers[g.layer].ID)
	}
	w.used += len(tags)
}

// prefetch starts loading a candidate's exact box.
func (w *worker[L]) prefetch(tag uint32) {
	g, ref := w.candidates.find(tag)
	w.lists.among.Layers[g.layer].Base.PrefetchBoxes([]store.Ref{ref})
}

// measure returns a candidate with its exact distance from a box.
func (w *worker[L]) measure(tag uint32, from *geom.Box) query.Ranked {
	g, ref := w.candidates.find(tag)
	layer := &w.lists.among.Layers[g.layer]
	return query.Ranked{ID: w.candidates.ids[tag], Layer: uint32(layer.ID), Distance: query.Distance(boxAt(layer.View, ref), from.Min, from.Max)}
}
