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
	indexes      [nearestMost]int32 // among the candidates
}

// nearest returns the k entries nearest to a source, by a search of its own.
func (w *worker[L]) nearest(s *source, box geom.Box, k int) []query.Ranked {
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
func (w *worker[L]) guessRadius(sources []source) (radius, widest float64) {
	l, s := w.lists, &sources[len(sources)/2]
	if l.k > nearestMost/4 || len(sources) < 4 {
		return store.Inf, store.Inf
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

// listNearest gives a source its k nearest out of t, which has all within radius. It
// reports false if that holds too few, or far too many.
func (w *worker[L]) listNearest(s *source, t *columns, reach *kernel.Reach, radius float64) bool {
	l, n, sure := w.lists, 0, 0
	for i := 0; i*store.PageLanes < t.n; i++ {
		var hits kernel.Hits
		if w.test(s, t, i, reach, &hits); n+hits.Maybe.Count() > nearestMost {
			return false
		}
		b, m, inner := &t.blocks[i], &hits.Maybe, &hits.Sure
		for lane := range store.Lanes(m) {
			w.keys[uint8(n)], w.indexes[uint8(n)] = math.Float32bits(w.squares[lane])&^0xff|uint32(n), b.index[lane]
			n++
		}
		sure += new(kernel.Mask{m[0] & inner[0], m[1] & inner[1], m[2] & inner[2], m[3] & inner[3]}).Count()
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
		for i, key := range sorted[:k] {
			w.chunk.ids[w.used+i] = w.candidates.ids[w.indexes[uint8(key)]]
		}
		w.used += k
		w.keep(s, w.last(k))
		return true
	}
	if settled {
		sorted = sorted[:k]
	}
	for _, key := range sorted {
		c := &w.candidates.list[w.indexes[uint8(key)]]
		l.among.Layers[c.layer].Base.PrefetchBoxes([]uint32{c.ref})
	}
	box, best := boxAt(l.from.View, s.ref), w.best(l.k)
	for _, key := range sorted {
		if r := w.measure(w.indexes[uint8(key)], &box); r.Distance <= l.within {
			best.Keep(r)
		}
	}
	w.ranked = best.Sorted()
	w.keep(s, w.putRanked(w.ranked))
	return true
}
