package bulk

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// listLeaf is listWithin for some sources of a leaf. In the usual case it measures
// them all before it reads a verdict, which would otherwise stall the processor.
func (w *worker[L]) listLeaf(p *store.Page, z *kernel.Block, leaf int, lanes uint16, near []block, reach *kernel.Reach) {
	l, kernels, rest := w.lists, w.lists.from.Base.Kernels, lanes
	boxes, heights := &p.XY.Leaves[leaf], &z.Leaves[leaf]
	if len(near) == 1 && !l.distances && len(l.among.Layers) == 1 {
		b := &near[0]
		for i := range store.Bits(lanes) {
			reachFrom(reach, &boxes[i&15], &heights[i&15])
			kernels.Within(&b.sides, reach, b.groups(), l.hasZ, &w.squares, &w.verdicts[i&15])
		}
		w.reserve(kernel.Lanes*b.n + kernel.PickSpill)
		for i := range store.Bits(lanes) {
			if hits, lane := &w.verdicts[i&15], uint8(leaf<<4|i); !hits.Unsure() {
				w.columns.leaveOut(lane, b, &hits.Maybe)
				n := kernels.Pick(w.chunk.ids[w.used:], &b.ids, &hits.Maybe)
				w.used, rest = w.used+n, rest&^(1<<(i&15))
				w.keep(sourceOf(p, lane), w.last(n))
				w.prefetchRoom(kernels)
			}
		}
	}
	for i := range store.Bits(rest) {
		reachFrom(reach, &boxes[i], &heights[i])
		w.listWithin(sourceOf(p, uint8(leaf<<4|i)), near, reach)
	}
}

// listWithin gives a source all of some blocks that is within the distance.
func (w *worker[L]) listWithin(s source, blocks []block, reach *kernel.Reach) {
	l := w.lists
	w.reserve(min(len(blocks)*store.PageLanes, len(w.candidates.list)) + kernel.PickSpill)
	c, first := w.chunk, w.used
	for i := range blocks {
		b, hits := &blocks[i], kernel.Hits{}
		if w.test(s, b, reach, &hits); l.distances || hits.Unsure() {
			box := w.prefetch(s, b, &hits.Maybe)
			for lane := range store.Lanes(&hits.Maybe) {
				if r := w.measure(b.ids[lane], b.candidates[lane], &box); r.Distance <= l.within {
					w.put(r)
				}
			}
			continue
		}
		if at := w.used; !c.oneLayer {
			for lane := range store.Lanes(&hits.Maybe) {
				g, _ := w.candidates.find(b.candidates[lane])
				c.layers[at] = L(l.among.Layers[g.layer].ID)
				at++
			}
		}
		w.used += l.from.Base.Kernels.Pick(c.ids[w.used:], &b.ids, &hits.Maybe)
	}
	w.keep(s, w.last(w.used-first))
}

// test measures a block from a source, and leaves the source itself out. Without a
// reach, it is sure of nothing.
func (w *worker[L]) test(s source, b *block, reach *kernel.Reach, hits *kernel.Hits) {
	if l := w.lists; reach != nil {
		l.from.Base.Kernels.Within(&b.sides, reach, b.groups(), l.hasZ, &w.squares, hits)
	} else {
		*hits = kernel.Hits{}
		for lane := range b.n {
			store.SetLane(&hits.Maybe, uint8(lane))
		}
	}
	w.columns.leaveOut(s.lane, b, &hits.Maybe)
}

// prefetch starts loading the exact boxes of some lanes, and returns the source's.
func (w *worker[L]) prefetch(s source, b *block, lanes *kernel.Mask) geom.Box {
	for lane := range store.Lanes(lanes) {
		w.prefetchOne(b.candidates[lane])
	}
	return boxAt(w.lists.from.View, s.ref)
}

func (w *worker[L]) prefetchOne(at candidate) {
	g, ref := w.candidates.find(at)
	w.lists.among.Layers[g.layer].Base.PrefetchBoxes([]store.Ref{ref})
}

// measure returns a candidate with its exact distance from a box.
func (w *worker[L]) measure(id uint64, at candidate, from *geom.Box) query.Ranked {
	g, ref := w.candidates.find(at)
	layer := &w.lists.among.Layers[g.layer]
	return query.Ranked{ID: id, Layer: uint32(layer.ID), Distance: query.Distance(boxAt(layer.View, ref), from.Min, from.Max)}
}
