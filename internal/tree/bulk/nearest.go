package bulk

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// nearestMost is the most candidates that one source may have in reach.
const nearestMost = 256

type nearestScratch struct {
	// A key is the bits of a square, with the lowest eight replaced by its index here.
	keys, sorted [nearestMost]uint32
	places       [nearestMost]uint32 // in the blocks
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
	want := float64(l.k) + 1.5*math.Sqrt(float64(l.k)) + 1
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

// listNearest gives a source its k nearest out of some blocks, which have all within
// radius. It reports false if that holds too few, or far too many.
func (w *worker[L]) listNearest(s source, blocks []block, reach *kernel.Reach, radius float64) bool {
	l, n, sure := w.lists, 0, 0
	for i := range blocks {
		hits, first := &w.verdicts[0], n
		w.test(s, &blocks[i], reach, hits)
		for lane := range store.Lanes(&hits.Maybe) {
			w.keys[uint8(n)], w.places[uint8(n)] = math.Float32bits(w.squares[lane])&^0xff|uint32(n), uint32(i)<<8|uint32(lane)
			n++
		}
		if n > nearestMost {
			return false
		}
		if m, inner := &hits.Maybe, &hits.Sure; hits.Unsure() {
			sure += new(kernel.Mask{m[0] & inner[0], m[1] & inner[1], m[2] & inner[2], m[3] & inner[3]}).Count()
		} else {
			sure += n - first
		}
	}
	if sure < l.k && radius < l.within {
		return false
	}
	k, sorted := min(l.k, n), w.sorted[:n]
	l.from.Base.Kernels.Sort(sorted, w.keys[:n])
	// Each square is off by less than half the difference of the two limits, and by the bits it lost.
	settled, tolerance := sure >= k, reach.Outer-reach.Inner+reach.Outer*0x1p-13
	for i := 1; i < min(k+1, n); i++ {
		if !(math.Float32frombits(sorted[i])-math.Float32frombits(sorted[i-1]) > tolerance) {
			settled = false
		}
	}
	if w.reserve(k); settled && !l.distances && w.chunk.oneLayer {
		out := w.chunk.ids[w.used:][:k]
		for i, key := range sorted[:k] {
			at := w.places[uint8(key)]
			out[i] = blocks[at>>8].ids[uint8(at)]
		}
		w.used += k
		w.keep(s, w.last(k))
		w.prefetchRoom(l.from.Base.Kernels)
		return true
	}
	// Beyond the kth, only one that is about as near can take its place.
	for n > k && sure >= k && math.Float32frombits(sorted[n-1])-math.Float32frombits(sorted[k-1]) > tolerance {
		n--
	}
	for _, key := range sorted[:n] {
		at := w.places[uint8(key)]
		w.prefetchOne(blocks[at>>8].candidates[uint8(at)])
	}
	box, best := boxAt(l.from.View, s.ref), w.best(l.k)
	for _, key := range sorted[:n] {
		at := w.places[uint8(key)]
		b := &blocks[at>>8]
		if r := w.measure(b.ids[uint8(at)], b.candidates[uint8(at)], &box); r.Distance <= l.within {
			best.Keep(r)
		}
	}
	w.ranked = best.Sorted()
	w.keep(s, w.putRanked(w.ranked))
	return true
}
