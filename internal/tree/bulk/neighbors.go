package bulk

import (
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// The entries that get a list are the sources. Those of one page share the work:
//
//  1. One scan gathers the candidates around them all, which are sorted once.
//  2. For each leaf, those near it are picked out, in the same order.
//  3. Each source is measured against those few, sixteen at a time.
//
// Sources that lie too far apart to share are split into leaves, and then taken singly.

// Neighbors describes a search for neighbours.
type Neighbors struct {
	Of, Among Selection
	Within    float64 // with K, 0 is no limit
	K         int     // if not 0, only so many, nearest first
	Distances bool
	Limit     int
}

type neighborSearch struct {
	byEntry bool // the lists are of neighbours
	of      store.Filter
	from    Layer  // of the sources,
	base    uint32 // whose lists start here
	within  float64
	k       int
	hasZ    bool
}

// source is an entry that gets a list.
type source struct {
	id   uint64
	box  sides
	ref  store.Ref
	lane uint8
}

type neighborScratch struct {
	sources    []source
	listed     []uint32 // the lists that it has made
	group      int      // the sources' page, or the complement of their first record in the log
	scan       query.Scan
	candidates candidates
	own        [store.PageLanes]int32 // by lane: 1 + a source's index among the candidates, or 0
	all, near  columns
	squares    kernel.Squares
	verdicts   [kernel.Lanes]kernel.Hits
	nearestScratch
}

// FindNeighbors gives each source the others near it. r may be nil.
func (l *Lists[L]) FindNeighbors(r parallel.Runner, q Neighbors) error {
	l.Clear()
	switch {
	case !(q.Within >= 0):
		return fmt.Errorf("%w: Within is %v", geom.ErrInvalid, q.Within)
	case q.K < 0:
		return fmt.Errorf("%w: K is %d", geom.ErrInvalid, q.K)
	case q.K > 0 && q.Within == 0:
		q.Within = store.Inf
	}
	if err := l.begin(r, q.Among, q.Distances, q.Limit); err != nil {
		return err
	}
	defer l.release()
	l.neighborSearch = neighborSearch{byEntry: true, of: q.Of.Filter, within: q.Within, k: min(q.K, 1<<29)}
	slots := 0
	for _, layer := range q.Of.Layers {
		slots += int(layer.Base.Top) + layer.Logged
	}
	if slots > math.MaxInt32 {
		return fmt.Errorf("%w: the layers hold more than 2^31 entries", ErrTooMany)
	}
	l.beginEntries(slots)
	for _, l.from = range q.Of.Layers {
		l.hasZ = l.from.Base.Shift != 0 || l.from.Logged != 0
		for _, layer := range q.Among.Layers {
			l.hasZ = l.hasZ || layer.Base.Shift != 0 || layer.Logged != 0
		}
		l.loop.Each(l, len(l.from.Base.Nodes)*kernel.Lanes, 2, (*Lists[L]).searchPages)
		l.loop.Each(l, l.from.Logged, 32, (*Lists[L]).searchLog)
		l.base += l.from.Base.Top + uint32(l.from.Logged)
	}
	if err := l.finish(); err != nil {
		return err
	}
	l.orderEntries()
	return nil
}

func (l *Lists[L]) searchPages(lo, hi int, w *worker[L]) {
	v := l.from.Base
	w.lists = l
	for i := lo; i < hi; i++ {
		var lanes kernel.Mask
		index, ok := query.PageEntries(l.from.View, &v.Nodes[i/kernel.Lanes], i%kernel.Lanes, &l.of, &lanes)
		if !ok {
			continue
		}
		p, heights := v.Pages[index], v.HeightsOf(index)
		w.sources, w.group = memory.Sized(w.sources, lanes.Count()), int(index)
		n := 0
		for lane := range store.Lanes(&lanes) {
			s := &w.sources[n]
			s.id, s.ref, s.lane, n = p.IDs[lane], p.Slots[lane], lane, n+1
			s.box.set(&p.XY.Leaves[lane>>4][lane&15], &heights.Leaves[lane>>4][lane&15])
		}
		w.search(w.sources, &p.Origin)
	}
}

func (l *Lists[L]) searchLog(lo, hi int, w *worker[L]) {
	w.lists = l
	for i := lo; i < hi; i++ {
		if r := l.from.Current(i, &l.of); r != nil {
			w.sources, w.group = append(w.sources[:0], source{id: r.ID, ref: store.InLog | store.Ref(i), lane: uint8(i)}), ^(i - i%store.PageLanes)
			w.search(w.sources, nil)
		}
	}
}

// firstLeaf returns the sources that are in the same leaf as the first.
func firstLeaf(sources []source) []source {
	n := 1
	for n < len(sources) && sources[n].lane>>4 == sources[0].lane>>4 {
		n++
	}
	return sources[:n]
}

// around returns a box around some sources of one page.
func (w *worker[L]) around(sources []source) (b sides) {
	v, index := w.lists.from.Base, int32(w.group)
	xy, z := &v.Pages[index].XY.Bounds, &v.HeightsOf(index).Bounds
	for b = sources[0].box; len(sources) > 0; {
		leaf := firstLeaf(sources)
		if sources = sources[len(leaf):]; len(leaf) >= kernel.Lanes/2 { // they have about the leaf's bounds
			var bounds sides
			bounds.set(&xy[leaf[0].lane>>4], &z[leaf[0].lane>>4])
			b.include(&bounds)
			continue
		}
		for i := range leaf {
			b.include(&leaf[i].box)
		}
	}
	return b
}

// search gives lists to some sources of one page, whose frame has the given origin.
func (w *worker[L]) search(sources []source, origin *store.Box) {
	switch {
	case w.lists.overflowed():
	case len(sources) == 1:
		w.searchOne(&sources[0])
	case !w.searchTogether(sources, origin):
		oneLeaf := len(firstLeaf(sources)) == len(sources)
		for len(sources) > 0 {
			part := sources[:1]
			if !oneLeaf {
				part = firstLeaf(sources)
			}
			w.search(part, origin)
			sources = sources[len(part):]
		}
	}
}

// searchTogether reports false, and lists nothing, if sharing would not pay.
func (w *worker[L]) searchTogether(sources []source, origin *store.Box) bool {
	l, box := w.lists, w.around(sources)
	stored := store.Box{
		store.Widen(&kernel.Quad{box[0][0], box[1][0], box[0][1], box[1][1]}, &origin[0]),
		store.Widen(&kernel.Quad{box[2][0], 0, box[2][1], 0}, &origin[1]),
	}
	bounds, radius, widest := stored.Geom(), l.within, l.within
	size, budget := bounds.Size().Len(), 32*len(sources)+128
	if l.k > 0 {
		radius, widest = w.guessRadius(sources)
		budget += 16 * min(l.k, nearestMost)
	} else if size <= 2*radius { // each would gather nearly the same
		budget = math.MaxInt
	}
	var offset float64
	for _, s := range &box {
		offset += math.Abs(float64(s[0])) + math.Abs(float64(s[1]))
	}
	var reach, wider kernel.Reach
	if !reach.SetRadius(widest, offset) || !w.gather(bounds, widest, origin, 64*(offset+radius), budget) {
		return false
	}
	if offset += w.candidates.offset; !reach.SetRadius(radius, offset) || !wider.SetRadius(widest, offset) {
		return false
	}
	for len(sources) > 0 && !l.overflowed() {
		leaf := firstLeaf(sources)
		box, sources = w.around(leaf), sources[len(leaf):]
		box.reachFrom(&reach)
		kernel.PrefetchAt(l.from.Base.Kernels, l.lists[l.base:], l.from.Base.Pages[w.group].Slots[leaf[0].lane&^15:][:kernel.Lanes])
		w.near.narrow(&w.all, l.from.Base.Kernels, &reach, l.hasZ, &w.squares)
		if l.k == 0 {
			w.listLeaf(leaf, &reach)
			continue
		}
		for i := range leaf {
			s := &leaf[i]
			if s.box.reachFrom(&reach); !w.listNearest(s, &w.near, &reach, radius) {
				if wider.Core = reach.Core; !w.listNearest(s, &w.all, &wider, widest) {
					w.searchOne(s)
				}
			}
		}
	}
	return true
}

// searchOne works in the source's own frame.
func (w *worker[L]) searchOne(s *source) {
	l := w.lists
	box := boxAt(l.from.View, s.ref)
	if l.k > 0 {
		w.keep(s, w.putRanked(w.nearest(s, box, l.k)))
		return
	}
	origin, size := store.PointBox(box.Min.X, box.Min.Y, box.Min.Z), box.Size()
	offset := size.X + size.Y + size.Z
	w.gather(box, l.within, &origin, min(64*(offset+l.within), math.MaxFloat32), math.MaxInt)
	var reach kernel.Reach
	if new(narrowed(box, &origin)).reachFrom(&reach); reach.SetRadius(l.within, offset+w.candidates.offset) {
		w.listWithin(s, &w.all, &reach)
	} else {
		w.listWithin(s, &w.all, nil)
	}
}

// gather fills w.all with what may be within radius of some bounds. It gives up, and
// reports false, past a budget of candidates.
func (w *worker[L]) gather(bounds geom.Box, radius float64, origin *store.Box, far float64, budget int) bool {
	l, c, s := w.lists, &w.candidates, &w.scan
	*c, w.own = candidates{list: c.list[:0], ids: c.ids[:0], ends: c.ends[:0]}, [store.PageLanes]int32{}
	s.SetBox(bounds.Grow(radius*(1+1e-9)), l.among.Filter) // a distance is rounded
	s.Boxes = true
	for i, layer := range l.among.Layers {
		for s.Start(layer.View); s.Next(); {
			n := len(c.list)
			if n+s.Len() > budget {
				return false
			}
			c.add(s, layer.View, i, origin, far)
			if index, first, inPage := s.Page(); layer.ID == l.from.ID && (inPage && int(index) == w.group || !inPage && ^first == w.group) {
				for lane := range store.Lanes(&s.Lanes) {
					n++
					w.own[lane] = int32(n)
				}
			}
		}
		c.ends = append(c.ends, len(c.list))
	}
	sorter := &w.sorter
	if l.k > 0 {
		sorter = nil
	}
	w.all.fill(c, l.from.Base.Kernels, sorter)
	return true
}

// test measures a block from a source, and leaves the source itself out. Without a
// reach, it is sure of nothing.
func (w *worker[L]) test(s *source, t *columns, block int, reach *kernel.Reach, hits *kernel.Hits) {
	if l := w.lists; reach != nil {
		l.from.Base.Kernels.Within(&t.blocks[block].sides, reach, t.groups(block), l.hasZ, &w.squares, hits)
	} else {
		*hits = kernel.Hits{}
		for lane := range min(t.n-block*store.PageLanes, store.PageLanes) {
			store.SetLane(&hits.Maybe, uint8(lane))
		}
	}
	if own := w.own[s.lane]; own != 0 && int(t.at[own-1])/store.PageLanes == block {
		store.ClearLane(&hits.Maybe, uint8(t.at[own-1]))
	}
}

// measure returns a candidate with its exact distance from a box.
func (w *worker[L]) measure(index int32, from *geom.Box) query.Ranked {
	c := &w.candidates.list[index]
	layer := &w.lists.among.Layers[c.layer]
	return query.Ranked{ID: w.candidates.ids[index], Layer: uint32(layer.ID), Distance: query.Distance(boxAt(layer.View, c.ref), from.Min, from.Max)}
}

// listWithin gives a source all of t that is within the distance.
func (w *worker[L]) listWithin(s *source, t *columns, reach *kernel.Reach) {
	l := w.lists
	w.reserve(t.n + kernel.PickSpill)
	c, first := w.chunk, w.used
	for i := 0; i*store.PageLanes < t.n; i++ {
		var hits kernel.Hits
		w.test(s, t, i, reach, &hits)
		b, lanes, sure := &t.blocks[i], &hits.Maybe, &hits.Sure
		if l.distances || lanes[0]&^sure[0]|lanes[1]&^sure[1]|lanes[2]&^sure[2]|lanes[3]&^sure[3] != 0 {
			box := boxAt(l.from.View, s.ref)
			for lane := range store.Lanes(lanes) {
				if r := w.measure(b.index[lane], &box); r.Distance <= l.within {
					w.put(r)
				}
			}
			continue
		}
		if !c.oneLayer {
			at := w.used
			for lane := range store.Lanes(lanes) {
				c.layers[at] = L(l.among.Layers[w.candidates.list[b.index[lane]].layer].ID)
				at++
			}
		}
		l.from.Base.Kernels.Pick(c.ids[w.used:], &b.ids, lanes)
		w.used += lanes.Count()
	}
	w.keep(s, w.last(w.used-first))
}

// listLeaf is listWithin on w.near for each source of a leaf. In the usual case it
// measures them all before it reads a verdict, which would otherwise stall the processor.
func (w *worker[L]) listLeaf(leaf []source, reach *kernel.Reach) {
	l, t, kernels := w.lists, &w.near, w.lists.from.Base.Kernels
	w.reserve(len(leaf)*min(t.n, store.PageLanes) + kernel.PickSpill)
	b, groups, plain := &t.blocks[0], t.groups(0), t.n <= store.PageLanes && !l.distances && w.chunk.oneLayer
	for i := 0; plain && i < len(leaf); i++ {
		leaf[i].box.reachFrom(reach)
		kernels.Within(&b.sides, reach, groups, l.hasZ, &w.squares, &w.verdicts[i&15])
	}
	for i := range leaf {
		s, lanes, sure := &leaf[i], &w.verdicts[i&15].Maybe, &w.verdicts[i&15].Sure
		if !plain || (lanes[0]^sure[0])|(lanes[1]^sure[1])|(lanes[2]^sure[2])|(lanes[3]^sure[3]) != 0 {
			s.box.reachFrom(reach)
			w.listWithin(s, t, reach)
			continue
		}
		if own := w.own[s.lane]; own != 0 {
			store.ClearLane(lanes, uint8(t.at[own-1]))
		}
		n := lanes.Count()
		kernels.Pick(w.chunk.ids[w.used:], &b.ids, lanes)
		w.used += n
		w.keep(s, w.last(n))
	}
}

// keep makes a list a source's.
func (w *worker[L]) keep(s *source, made list) {
	l, at := w.lists, w.lists.base+s.ref&^store.InLog
	if s.ref&store.InLog != 0 {
		at += l.from.Base.Top
	}
	r := &l.lists[at]
	r.id, r.layer, r.search, r.chunk, r.from, r.to = s.id, l.from.ID, l.order.search, made.chunk, made.from, made.to
	w.listed = append(w.listed, at)
}
