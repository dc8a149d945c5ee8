package bulk

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// nearestMost is the most candidates that one source may have in reach.
const nearestMost = store.PageLanes

// ranking is one source's candidates in reach.
type ranking struct {
	squares      kernel.Squares
	keys, sorted kernel.Keys
	hits         kernel.Hits
	n            int
	_            [56]byte // keeps each on a cache line boundary
}

// ball is a reach and its radius.
type ball struct {
	kernel.Reach
	radius float64
}

// nearest returns the k entries nearest to a source, by a search of its own.
func (w *worker[L]) nearest(s source, box geom.Box, k int) []query.Ranked {
	l, best := w.lists, w.best(k+1)
	var search query.Nearest
	search.SetBox(box, k+1, l.within)
	for _, layer := range l.among.Layers {
		search.Filter, search.Layer = l.among.Filter, uint32(layer.ID)
		search.Run(layer.View, best.Keep)
	}
	w.ranked = slices.DeleteFunc(best.Sorted(), func(r query.Ranked) bool { return r.ID == s.id && r.Layer == uint32(l.from.ID) })
	return w.ranked[:min(k, len(w.ranked))]
}

// guessRadius returns a distance within which most sources will have k neighbours,
// and one within which nearly all will. It judges by one of them.
func (w *worker[L]) guessRadius(p *store.Page, lanes *kernel.Mask) (radius, widest float64) {
	l, before := w.lists, lanes.Count()/2
	if l.k > nearestMost/4 || before < 2 {
		return store.Inf, store.Inf
	}
	var s source
	for lane := range store.Lanes(lanes) {
		if s, before = sourceOf(p, lane), before-1; before < 0 {
			break
		}
	}
	want := float64(l.k) + 1.6*math.Sqrt(float64(l.k)) + 1
	sample := max(31, int(want))
	found := w.nearest(s, boxAt(l.from.View, s.ref), sample)
	if len(found) < sample {
		return l.within, l.within
	}
	power := 1 / 2.0
	if l.hasZ {
		power = 1 / 3.0
	}
	radius = found[sample-1].Distance * math.Pow(want/float64(sample), power)
	return min(radius, l.within), min(1.5*radius, l.within)
}

// listLeafNearest gives each of some sources of a leaf its nearest. A source with too
// few in reach tries the wider ball.
func (w *worker[L]) listLeafNearest(p *store.Page, z *kernel.Block, leaf int, lanes uint16, near []block, first, wider *ball) {
	l := w.lists
	w.rankings = memory.Sized(w.rankings, kernel.Lanes)
	if len(near) == 1 {
		lanes = w.rank(p, z, leaf, lanes, &near[0], first)
	}
	for i := range store.Bits(lanes) {
		wider.From(&p.XY.Leaves[leaf][i], &z.Leaves[leaf][i])
		near = w.columns.narrow(l.from.Base.Kernels, &wider.Reach, l.hasZ)
		if len(near) != 1 || w.rank(p, z, leaf, 1<<i, &near[0], wider) != 0 {
			w.searchOne(sourceOf(p, uint8(leaf<<4|i)))
		}
	}
}

// rank gives lists out of a block, which has all within a ball of each source, and returns
// the sources with too few there. It takes them all through one step at a time, since
// reading what a kernel has just written would stall the processor.
func (w *worker[L]) rank(p *store.Page, z *kernel.Block, leaf int, lanes uint16, b *block, reach *ball) uint16 {
	l, kernels, all := w.lists, w.lists.from.Base.Kernels, (*[kernel.Lanes]ranking)(w.rankings)
	boxes, heights := &p.XY.Leaves[leaf], &z.Leaves[leaf]
	for i := range store.Bits(lanes) {
		reach.From(&boxes[i&15], &heights[i&15])
		kernels.Within(&b.Sides, &reach.Reach, b.groups(), l.hasZ, &all[i&15].squares, &all[i&15].hits)
	}
	for i := range store.Bits(lanes) {
		r := &all[i&15]
		r.n = kernels.Keys(&r.keys, &r.squares, &r.hits.Maybe)
	}
	for i := range store.Bits(lanes) {
		r := &all[i&15]
		kernels.Sort(r.sorted[:], r.keys[:r.n])
	}
	for i := range store.Bits(lanes) {
		if w.listNearest(sourceOf(p, uint8(leaf<<4|i)), b, reach, &all[i&15]) {
			lanes &^= 1 << (i & 15)
		}
	}
	return lanes
}

// listNearest gives a source the first k of its ranking. It reports false if that has too few.
func (w *worker[L]) listNearest(s source, b *block, reach *ball, r *ranking) bool {
	l, sorted, sure := w.lists, r.sorted[:r.n], r.n
	if m, inner := &r.hits.Maybe, &r.hits.Sure; r.hits.Unsure() {
		sure = new(kernel.Mask{m[0] & inner[0], m[1] & inner[1], m[2] & inner[2], m[3] & inner[3]}).Count()
	}
	// The source is its own nearest, unless others touch it.
	for i, own := 0, w.columns.own[s.lane]; own != noTag && i < len(sorted); i++ {
		if lane := uint8(sorted[i]); b.Tags[lane] == own {
			for ; i > 0; i-- {
				sorted[i] = sorted[i-1]
			}
			sorted, sure = sorted[1:], sure-int(r.hits.Sure[lane>>6]>>(lane&63)&1)
			break
		}
	}
	if sure < l.k && reach.radius < l.within {
		return false
	}
	n := len(sorted)
	k := min(l.k, n)
	// Each square is off by less than half the difference of the two limits, and by the bits it lost.
	tolerance := reach.Outer - reach.Inner + reach.Outer*0x1p-13
	if w.reserve(k); sure >= k && !l.distances && w.chunk.oneLayer && apart(sorted[:min(k+1, n)], tolerance) {
		w.prefetchRoom(k)
		out, ids := w.chunk.ids[w.used:][:k], w.candidates.ids
		for i, key := range sorted[:k] {
			out[i] = ids[b.Tags[uint8(key)]]
		}
		w.used += k
		w.keep(s, w.used-k, w.used)
		return true
	}
	// Beyond the kth, only one that is about as near can take its place.
	for n > k && sure >= k && math.Float32frombits(sorted[n-1])-math.Float32frombits(sorted[k-1]) > tolerance {
		n--
	}
	for _, key := range sorted[:n] {
		w.prefetch(b.Tags[uint8(key)])
	}
	box, best := boxAt(l.from.View, s.ref), w.best(l.k)
	for _, key := range sorted[:n] {
		if r := w.measure(b.Tags[uint8(key)], &box); r.Distance <= l.within {
			best.Keep(r)
		}
	}
	w.ranked = best.Sorted()
	w.keepRanked(s, w.ranked)
	return true
}

// apart reports whether each of some ascending keys is well above the one before.
func apart(keys []uint32, tolerance float32) bool {
	last := float32(math.Inf(-1))
	for _, key := range keys {
		square := math.Float32frombits(key)
		if !(square-last > tolerance) {
			return false
		}
		last = square
	}
	return true
}
