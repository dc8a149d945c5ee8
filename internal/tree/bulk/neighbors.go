package bulk

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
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
	ref  store.Ref
	lane uint8
}

type neighborScratch struct {
	page     int      // of the sources, or the complement of their first record in the log
	listed   []uint32 // the lists that it has made,
	repeated int      // and how many of their sources had the same ones in the last search

	scan       query.Scan
	candidates candidates
	columns    columns
	sources    kernel.Sources
	single     [2]kernel.Group // holds a source that is taken singly
	tags       []uint32        // of the candidates that some sources may list
	rankings   []ranking       // by lane of a leaf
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
		return fmt.Errorf("%w: the layers hold more than 2^31 entries", ErrTooManyResults)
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
	w.lists = l
	for i := lo; i < hi; i++ {
		var lanes kernel.Mask
		if index, ok := query.PageEntries(l.from.View, &l.from.Base.Nodes[i/kernel.Lanes], i%kernel.Lanes, &l.of, &lanes); ok {
			w.page = int(index)
			w.search(&lanes)
		}
	}
}

func (l *Lists[L]) searchLog(lo, hi int, w *worker[L]) {
	w.lists = l
	for i := lo; i < hi && !l.overflowed(); i++ {
		if r := l.from.Current(i, &l.of); r != nil {
			w.page = ^(i - i%store.PageLanes)
			w.searchOne(source{r.ID, store.InLog | store.Ref(i), uint8(i)})
		}
	}
}

func sourceOf(p *store.Page, lane uint8) source { return source{p.IDs[lane], p.Slots[lane], lane} }

// search gives lists to some sources of the worker's page.
func (w *worker[L]) search(lanes *kernel.Mask) {
	switch leaves := store.LeavesOf(lanes); {
	case w.lists.overflowed() || lanes.Count() > 1 && w.searchTogether(lanes):
	case leaves&(leaves-1) != 0:
		for leaf := range store.Bits(leaves) {
			part := store.LeafMask(leaf, lanes.Leaf(leaf))
			w.search(&part)
		}
	default:
		for lane := range store.Lanes(lanes) {
			if !w.lists.overflowed() {
				w.searchOne(sourceOf(w.lists.from.Base.Pages[w.page], lane))
			}
		}
	}
}

// around sets a box around the sources of each leaf of a page, and returns one around them all.
func around(xy, z *kernel.Block, lanes *kernel.Mask, leaves *[kernel.Lanes]quads) quads {
	inf := float32(store.Inf)
	none := quads{{inf, inf, inf, inf}, {inf, inf, inf, inf}}
	all := none
	for leaf := range store.Bits(store.LeavesOf(lanes)) {
		box, own := &leaves[leaf], lanes.Leaf(leaf)
		if *box = (quads{xy.Bounds[leaf], z.Bounds[leaf]}); bits.OnesCount16(own) < kernel.Lanes/2 { // too few to fill those
			*box = none
			for i := range store.Bits(own) {
				box.include(&xy.Leaves[leaf][i], &z.Leaves[leaf][i])
			}
		}
		all.include(&box[0], &box[1])
	}
	return all
}

// searchTogether reports false, and lists nothing, if sharing would not pay.
func (w *worker[L]) searchTogether(lanes *kernel.Mask) bool {
	l, v := w.lists, w.lists.from.Base
	p, z := v.Pages[w.page], v.HeightsOf(int32(w.page))
	var leaves [kernel.Lanes]quads
	box := around(&p.XY, z, lanes, &leaves)
	stored := store.Box{store.Widen(&box[0], &p.Origin[0]), store.Widen(&box[1], &p.Origin[1])}
	bounds, radius, widest := stored.Geom(), l.within, l.within
	size, budget := bounds.Size().Len(), 32*lanes.Count()+128
	v.PrefetchPageSlots(int32(w.page))
	if l.k > 0 {
		radius, widest = w.guessRadius(p, lanes)
		budget += 16 * min(l.k, nearestMost)
	} else if size <= 2*radius { // each would gather nearly the same
		budget = math.MaxInt
	}
	var offset float64
	for _, side := range [...]float32{box[0][0], box[0][1], box[0][2], box[0][3], box[1][0], box[1][2]} {
		offset += math.Abs(float64(side))
	}
	w.prefetchLists(p, lanes, store.LeavesOf(lanes))
	reach, wider := ball{radius: radius}, ball{radius: widest}
	if !reach.SetRadius(widest, offset) || !w.gather(bounds, widest, &p.Origin, 64*(offset+radius), budget) {
		return false
	}
	if offset += w.candidates.offset; !reach.SetRadius(radius, offset) || !wider.SetRadius(widest, offset) {
		return false
	}
	for rest := store.LeavesOf(lanes); rest != 0 && !l.overflowed(); {
		leaf := bits.TrailingZeros16(rest)
		rest &= rest - 1
		w.prefetchLists(p, lanes, rest)
		reach.From(&leaves[leaf][0], &leaves[leaf][1])
		near := w.columns.narrow(v.Kernels, &reach.Reach, l.hasZ)
		if l.k == 0 {
			w.listLeaf(p, z, leaf, lanes.Leaf(leaf), near, &reach.Reach)
		} else {
			w.listLeafNearest(p, z, leaf, lanes.Leaf(leaf), near, &reach, &wider)
		}
	}
	return true
}

// prefetchLists starts loading the lists of the sources in the first of some leaves.
func (w *worker[L]) prefetchLists(p *store.Page, lanes *kernel.Mask, leaves uint16) {
	if l, leaf := w.lists, bits.TrailingZeros16(leaves); leaves != 0 {
		kernel.PrefetchToWrite(l.from.Base.Kernels, l.lists[l.base:], p.Slots[leaf*kernel.Lanes:][:bits.Len16(lanes.Leaf(leaf))])
	}
}

// searchOne works in the source's own frame.
func (w *worker[L]) searchOne(s source) {
	l := w.lists
	box := boxAt(l.from.View, s.ref)
	if l.k > 0 {
		w.keepRanked(s, w.nearest(s, box, l.k))
		return
	}
	origin, size := store.PointBox(box.Min.X, box.Min.Y, box.Min.Z), box.Size()
	offset, own := size.X+size.Y+size.Z, narrowed(box, &origin)
	w.gather(box, l.within, &origin, min(64*(offset+l.within), math.MaxFloat32), math.MaxInt)
	lane, reach := s.lane%kernel.Lanes, new(kernel.Reach)
	w.single[0][lane], w.single[1][lane] = own[0], own[1]
	w.sources.XY, w.sources.Z, w.sources.Tags = &w.single[0], &w.single[1], (*[kernel.Lanes]uint32)(w.columns.own[s.lane-lane:])
	if !reach.SetRadius(l.within, offset+w.candidates.offset) {
		reach = nil
	}
	w.listOne(s, w.columns.all, reach)
}

// gather fills the columns with what may be within radius of some bounds. It gives up,
// and reports false, past a budget of candidates.
func (w *worker[L]) gather(bounds geom.Box, radius float64, origin *store.Box, far float64, budget int) bool {
	l, c, s := w.lists, &w.candidates, &w.scan
	c.reset()
	s.SetBox(bounds.Grow(radius*(1+1e-9)), l.among.Filter) // a distance is rounded
	for i, layer := range l.among.Layers {
		for s.Start(layer.View); s.Next(); {
			if len(c.list)+s.Len() > budget {
				return false
			}
			if index, first, inPage := s.Page(); layer.ID == l.from.ID && (inPage && int(index) == w.page || !inPage && ^first == w.page) {
				c.own.first, c.own.end = len(c.list), len(c.list)+s.Len()
			}
			c.add(s, layer.View, i, origin, far)
		}
		c.ends = append(c.ends, len(c.list))
	}
	sorter := &w.sorter
	if l.k > 0 {
		sorter = nil
	}
	w.columns.fill(c, l.from.Base.Kernels, sorter, l.hasZ)
	return true
}

// keep makes a range of the worker's chunk a source's list.
func (w *worker[L]) keep(s source, from, to int) {
	l, at := w.lists, w.lists.base+s.ref&^store.InLog
	if s.ref&store.InLog != 0 {
		at += l.from.Base.Top
	}
	r := &l.lists[at]
	w.repeated += store.Bit(r.id == s.id) & store.Bit(r.layer == l.from.ID) & store.Bit(r.search == l.order.last)
	r.id, r.layer, r.search, r.chunk, r.from, r.to = s.id, l.from.ID, l.order.search, w.index, uint32(from), uint32(to)
	w.listed = append(w.listed, at)
}

func (w *worker[L]) keepRanked(s source, results []query.Ranked) {
	w.putRanked(results)
	w.keep(s, w.used-len(results), w.used)
}
