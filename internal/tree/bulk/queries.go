package bulk

import (
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// From so many entries on, queries are faster in spatial order than it costs to put
// them in it. A ray reads less of the tree than a shape, so it gains less.
const (
	shapesSortedLeast = 20_000
	raysSortedLeast   = 500_000
)

type querySearch struct {
	shapes []geom.Shape
	rays   []geom.Ray
	first  int // hits to keep of each ray

	// The queries' indices are in Other.
	given, ordered []order.Record
	curve          order.Curve
	spatial        bool
}

type queryScratch struct {
	scans [3]query.Scan // of the present shape and the next two
	casts [query.CastSteps + 1]query.Cast
	ids   []uint64
	ends  []int // of each layer's
}

// FindInShapes gives each shape the entries that touch it, by layer and ID. r may be nil.
func (l *Lists[L]) FindInShapes(r parallel.Runner, shapes []geom.Shape, among Selection, limit int) error {
	l.Clear()
	for i := range shapes {
		if err := shapes[i].Err(); err != nil {
			return fmt.Errorf("shape %d: %w", i, err)
		}
	}
	if err := l.begin(r, among, false, limit); err != nil {
		return err
	}
	l.shapes = shapes
	return l.run(r, len(shapes), shapesSortedLeast, (*Lists[L]).searchShapes)
}

// FindOnRays gives each ray the first k entries that it touches, or all if k is 0.
func (l *Lists[L]) FindOnRays(r parallel.Runner, rays []geom.Ray, k int, among Selection, limit int) error {
	if l.Clear(); k < 0 {
		return fmt.Errorf("%w: k is %d", geom.ErrInvalid, k)
	}
	for i := range rays {
		if err := rays[i].Err(); err != nil {
			return fmt.Errorf("ray %d: %w", i, err)
		}
	}
	if err := l.begin(r, among, true, limit); err != nil {
		return err
	}
	if l.rays, l.first = rays, k; k == 0 {
		l.first = math.MaxInt
	}
	return l.run(r, len(rays), raysSortedLeast, (*Lists[L]).searchRays)
}

func (l *Lists[L]) run(r parallel.Runner, n, sortedLeast int, search func(l *Lists[L], lo, hi int, w *worker[L])) error {
	defer l.release()
	entries, bounds := 0, geom.Box{}
	for _, layer := range l.among.Layers {
		if b, _ := layer.Bounds(); layer.Len() > entries {
			entries, bounds = layer.Len(), b
		}
	}
	l.byEntry, l.spatial, l.curve, l.given = false, entries >= sortedLeast, order.NewCurve(bounds), memory.Sized(l.given, n)
	if l.spatial {
		l.loop.Each(l, n, 1024, (*Lists[L]).locate)
		l.unsorted = l.unsorted[:0]
		for i, parts := 0, l.loop.Workers(); i < parts; i++ {
			l.unsorted = append(l.unsorted, l.given[n/parts*i+min(i, n%parts):n/parts*(i+1)+min(i+1, n%parts)])
		}
		l.ordered = l.sorter.Sort(r, l.ordered, l.unsorted)
	}
	l.lists = memory.Sized(l.lists, n)
	l.loop.Each(l, n, 32, search)
	err := l.finish()
	if err == nil {
		l.n = n // last, as a shape may panic
	}
	return err
}

func (l *Lists[L]) locate(lo, hi int, _ *worker[L]) {
	for i := lo; i < hi; i++ {
		var at geom.Vec
		if l.rays != nil {
			at = l.rays[i].Origin()
		} else {
			at = l.shapes[i].Bounds().Center()
		}
		l.given[i] = order.Record{ID: l.curve.Place(at), Other: uint64(i)}
	}
}

// query returns the index of the query whose turn is the ith.
func (l *Lists[L]) query(i int) int {
	if l.spatial {
		return int(l.ordered[i].Other)
	}
	return i
}

// prefetchQuery starts loading a query whose turn is a little after the ith, and the place
// for its list. In spatial order both are far from the last.
func (l *Lists[L]) prefetchQuery(i int) {
	if i += 8; l.spatial && i < len(l.ordered) {
		at, kernels := l.query(i), l.kernels
		if kernel.Prefetch(kernels, &l.lists[at]); l.rays != nil {
			kernel.PrefetchPart(kernels, &l.rays[at], 0, 128+63)
		} else {
			kernel.PrefetchPart(kernels, &l.shapes[at], 0, 128+63)
		}
	}
}

// searchShapes keeps three in flight, a step apart, so that each finds in the cache
// what its last step asked for.
func (l *Lists[L]) searchShapes(lo, hi int, w *worker[L]) {
	w.lists = l
	layers := l.among.Layers
	scan := func(i int) *query.Scan { return &w.scans[i%len(w.scans)] }
	for i := lo - 2; i < hi && !l.overflowed(); i++ {
		if l.prefetchQuery(i); i+2 < hi && len(layers) > 0 {
			scan(i+2).Set(&l.shapes[l.query(i+2)], l.among.Filter)
			scan(i + 2).Open(layers[0].View)
		}
		if i+1 >= lo && i+1 < hi && len(layers) > 0 {
			scan(i + 1).SelectLeaves()
		}
		if i >= lo {
			w.listHits(scan(i), &l.lists[l.query(i)])
		}
	}
}

// listHits makes a list of the hits of a scan, which is open on the first layer.
func (w *worker[L]) listHits(s *query.Scan, to *list) {
	layers := w.lists.among.Layers
	w.ids, w.ends = w.ids[:0], w.ends[:0]
	for i, layer := range layers {
		if i > 0 {
			s.Start(layer.View)
		}
		w.ids = s.AppendIDs(w.ids)
		w.ends = append(w.ends, len(w.ids))
	}
	w.reserve(len(w.ids))
	first := 0
	for i, end := range w.ends {
		ids := w.ids[first:end]
		out, outLayers := w.chunk.ids[w.used:][:len(ids)], w.chunk.layers[w.used:][:len(ids)]
		for at, from := range w.sorter.Sort(layers[i].Base.Kernels, ids) {
			out[at], outLayers[at] = ids[from], L(layers[i].ID)
		}
		first, w.used = end, w.used+len(ids)
	}
	w.setToLast(to, len(w.ids))
}

// searchRays likewise keeps one in flight for each step.
func (l *Lists[L]) searchRays(lo, hi int, w *worker[L]) {
	w.lists = l
	layers, best := l.among.Layers, w.best(l.first)
	cast := func(i int) *query.Cast { return &w.casts[uint(i)%uint(len(w.casts))] }
	for i := lo - query.CastSteps; i < hi && !l.overflowed(); i++ {
		l.prefetchQuery(i)
		if newest := i + query.CastSteps; newest < hi {
			_ = cast(newest).Set(&l.rays[l.query(newest)]) // they have been checked
			cast(newest).Filter = l.among.Filter
		}
		for next := min(i+query.CastSteps, hi-1); next > i && next >= lo && len(layers) > 0; next-- {
			cast(next).Advance(layers[0].View)
		}
		if i >= lo {
			w.listFirst(cast(i), &best, &l.lists[l.query(i)])
		}
	}
}

// listFirst makes a list of the first hits of a cast, which has advanced on the first layer.
func (w *worker[L]) listFirst(c *query.Cast, best *query.Best[query.Ranked], to *list) {
	best.Reset()
	for _, layer := range w.lists.among.Layers {
		c.Layer = uint32(layer.ID)
		c.Run(layer.View, best.Keep)
	}
	w.ranked = best.Sorted()
	w.putRanked(w.ranked)
	w.setToLast(to, len(w.ranked))
}
