package peer

import (
	"math"
	"math/bits"
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

// GridLayout is what can be tuned in a Grid.
type GridLayout struct {
	Cell float64 // the side of a cell
	// Packed copies each box next to the others of its cell, which slows the sort and
	// speeds the queries. Otherwise a cell lists slots alone.
	Packed bool
}

// Grid is a flat uniform grid, counting-sorted from nothing on every tick. It
// reads the scene's arrays in place: there is no staging and no snapshot.
//
// An entity is filed under the cell of its lowest corner, and a query reaches
// back by the size of an ordinary entity. The few larger ones share an extra
// cell that every query reads. What lies beyond the walls goes to the edge.
type Grid struct {
	workerList
	scene     *scene.Scene
	axes      [3]axis // along the ground twice, then height
	cells     int     // also the number of the extra cell
	reach     float64
	keys      []int32   // by slot
	cursors   [][]int32 // by worker and cell: first a count, then the next free place
	start     []int32   // by cell, into packed and slots
	packed    []packedBox
	points    []packedPoint // in place of packed, if no entity has a size
	slots     []int32
	order     []int32
	ticks     int
	occupants [][]uint64
}

type packedBox struct {
	rect
	id uint64
}

type packedPoint struct {
	x, y float64
	id   uint64
}

type axis struct {
	origin, scale, last float64
	cells               int
}

func (a *axis) cell(x float64) int {
	f := (x - a.origin) * a.scale
	if f >= a.last {
		return a.cells - 1
	}
	if f > 0 {
		return int(f)
	}
	return 0
}

// NewGrid returns a grid whose regions start empty. A cell so small that there
// would be far more cells than entities is enlarged.
func NewGrid(s *scene.Scene, layout GridLayout, workers int) *Grid {
	n := len(s.Boxes)
	g := &Grid{
		workerList: make(workerList, workers), scene: s, reach: ordinarySize(s), keys: make([]int32, n),
		order: spatialOrder(s), occupants: make([][]uint64, len(s.Regions)),
	}
	lo, hi := s.Ground(&s.World)
	origin, extent := [3]float64{lo[0], lo[1], s.World.Min.Z}, [3]float64{hi[0] - lo[0], hi[1] - lo[1]}
	if s.Filled {
		extent[2] = s.World.Max.Z - s.World.Min.Z
	}
	for cell := max(layout.Cell, 1e-300); g.cells == 0; cell *= 2 {
		var count [3]float64
		for a := range count {
			count[a] = math.Floor(min(extent[a], math.MaxFloat64)/cell) + 1
		}
		if total := count[0] * count[1] * count[2]; total <= float64(8*n) {
			g.cells = int(total)
			for a := range count {
				g.axes[a] = axis{origin[a], 1 / cell, count[a] - 1, int(count[a])}
			}
		}
	}
	g.start = make([]int32, g.cells+2)
	for range workers {
		g.cursors = append(g.cursors, make([]int32, g.cells+1))
	}
	// A packed box has two dimensions, so 3D would go back to the scene anyway.
	switch {
	case !layout.Packed || s.Is3D:
		g.slots = make([]int32, n)
	case slices.ContainsFunc(s.Boxes, func(b geom.Box) bool { return b.Min != b.Max }):
		g.packed = make([]packedBox, n)
	default:
		g.points = make([]packedPoint, n)
	}
	return g
}

// ordinarySize returns a side that all but the odd entity stays within.
func ordinarySize(s *scene.Scene) float64 {
	var sides []float64
	for i := 0; i < len(s.Boxes); i += 1 + len(s.Boxes)/4096 {
		b := &s.Boxes[i]
		lo, hi := s.Ground(b)
		side := max(hi[0]-lo[0], hi[1]-lo[1])
		if s.Filled {
			side = max(side, b.Max.Z-b.Min.Z)
		}
		sides = append(sides, side)
	}
	slices.Sort(sides)
	return 1.05 * sides[len(sides)*99/100]
}

// Tick sorts the whole scene again and evaluates every region.
func (g *Grid) Tick(*scene.Changes) {
	g.sort()
	g.reset()
	goloop.For(len(g.workerList), len(g.order), regionChunk, func(w, lo, hi int) {
		own := &g.workerList[w]
		for _, r := range g.order[lo:hi] {
			own.found = g.append(own.found[:0], &g.scene.Regions[r])
			own.diff(r, g.occupants[r])
			g.occupants[r] = append(g.occupants[r][:0], own.found...)
		}
	})
}

// sort files every entity under its cell. Regions that move keep their order for a while.
func (g *Grid) sort() {
	if g.ticks++; g.scene.Follows() && g.ticks%128 == 0 {
		g.order = spatialOrder(g.scene)
	}
	workers := len(g.workerList)
	eachPart := func(n int, fn func(part, lo, hi int)) {
		goloop.For(workers, workers, 1, func(_, part, _ int) {
			lo, hi := goloop.Part(part, workers, n)
			fn(part, lo, hi)
		})
	}
	eachPart(len(g.keys), g.count)
	totals := make([]int32, workers)
	eachPart(g.cells+1, func(part, lo, hi int) {
		var sum int32
		for _, counts := range g.cursors {
			for _, n := range counts[lo:hi] {
				sum += n
			}
		}
		totals[part] = sum
	})
	eachPart(g.cells+1, func(part, lo, hi int) {
		var at int32
		for _, n := range totals[:part] {
			at += n
		}
		for c := lo; c < hi; c++ {
			g.start[c] = at
			for _, cursor := range g.cursors {
				cursor[c], at = at, at+cursor[c]
			}
		}
	})
	g.start[g.cells+1] = int32(len(g.keys))
	eachPart(len(g.keys), g.scatter)
}

func (g *Grid) count(part, lo, hi int) {
	counts, keys, boxes := g.cursors[part], g.keys[lo:hi], g.scene.Boxes[lo:hi]
	clear(counts)
	u, v, w, reach := g.axes[0], g.axes[1], g.axes[2], g.reach
	onXZ, filled := g.scene.OnXZ, g.scene.Filled
	for i := range boxes {
		b := &boxes[i]
		near, far := b.Min.Y, b.Max.Y
		if onXZ {
			near, far = b.Min.Z, b.Max.Z
		}
		key := v.cell(near)*u.cells + u.cell(b.Min.X)
		if filled {
			key += w.cell(b.Min.Z) * u.cells * v.cells
		}
		if b.Max.X-b.Min.X > reach || far-near > reach || filled && b.Max.Z-b.Min.Z > reach {
			key = g.cells
		}
		keys[i] = int32(key)
		counts[key]++
	}
}

func (g *Grid) scatter(part, lo, hi int) {
	cursor, keys := g.cursors[part], g.keys[lo:hi]
	if g.slots != nil {
		for i, key := range keys {
			g.slots[cursor[key]] = int32(lo + i)
			cursor[key]++
		}
		return
	}
	boxes, ids := g.scene.Boxes[lo:hi], g.scene.IDs[lo:hi]
	if g.points != nil {
		for i, key := range keys {
			p := &g.points[cursor[key]]
			p.x, p.y, p.id = boxes[i].Min.X, boxes[i].Min.Y, ids[i]
			cursor[key]++
		}
		return
	}
	for i, key := range keys {
		b, p := &boxes[i], &g.packed[cursor[key]]
		p.lo[0], p.lo[1], p.hi[0], p.hi[1], p.id = b.Min.X, b.Min.Y, b.Max.X, b.Max.Y, ids[i]
		cursor[key]++
	}
}

func (g *Grid) append(dst []uint64, r *scene.Region) []uint64 {
	lo, hi := g.scene.Ground(&r.Bounds)
	span := func(a *axis, lo, hi float64) (int, int) {
		// The slack covers the rounding of both subtractions.
		return a.cell(math.Nextafter(lo-g.reach*(1+1e-9), math.Inf(-1))), a.cell(hi)
	}
	u0, u1 := span(&g.axes[0], lo[0], hi[0])
	v0, v1 := span(&g.axes[1], lo[1], hi[1])
	w0, w1 := span(&g.axes[2], r.Bounds.Min.Z, r.Bounds.Max.Z)
	first := len(dst)
	for w := w0; w <= w1; w++ {
		for v := v0; v <= v1; v++ {
			row := (w*g.axes[1].cells + v) * g.axes[0].cells
			dst = g.scan(dst, r, g.start[row+u0], g.start[row+u1+1])
		}
	}
	dst = g.scan(dst, r, g.start[g.cells], g.start[g.cells+1])
	if g.slots != nil {
		dst = dst[:first+refine(g.scene, r, dst[first:])]
	}
	return dst
}

// scan appends the IDs of the hits in a run of packed cells, or else the slots of
// all the candidates.
func (g *Grid) scan(dst []uint64, r *scene.Region, from, to int32) []uint64 {
	if g.slots != nil {
		for _, slot := range g.slots[from:to] {
			dst = append(dst, uint64(slot))
		}
		return dst
	}
	// Hits and misses come in no pattern, so this writes every candidate and
	// advances past the hits rather than branch on each.
	if g.points != nil {
		return scanPoints(dst, r, g.points[from:to])
	}
	n, q, run := len(dst), r.Bounds, g.packed[from:to]
	dst = slices.Grow(dst, len(run))[:n+len(run)]
	if x, y, limit := r.At.X, r.At.Y, 4*r.Radius*r.Radius; limit > 0 {
		for i := range run {
			p := &run[i]
			dx, dy := twiceGap(p.lo[0], p.hi[0], x), twiceGap(p.lo[1], p.hi[1], y)
			dst[n] = p.id
			n += bit(dx*dx+dy*dy <= limit)
		}
		return dst[:n]
	}
	for i := range run {
		p := &run[i]
		hit := bit(p.lo[0] <= q.Max.X) & bit(q.Min.X <= p.hi[0]) & bit(p.lo[1] <= q.Max.Y) & bit(q.Min.Y <= p.hi[1])
		if !r.IsBox && hit == 1 {
			hit = bit(r.Refine(new(geom.Rect(p.lo[0], p.lo[1], p.hi[0], p.hi[1]))))
		}
		dst[n] = p.id
		n += hit
	}
	return dst[:n]
}

// bucket is a place in a worker's open-addressed table of last tick's occupants.
type bucket struct {
	id           uint64
	taken, stays bool
}

// diff compares s.found with a region's last occupants. One small table that
// stays in the cache beats both a map per region and sorting.
func (s *scratch) diff(region int32, before []uint64) {
	if slices.Equal(before, s.found) {
		return
	}
	width := bits.Len(uint(3 * len(before)))
	s.table = slices.Grow(s.table[:0], 1<<width)[:1<<width]
	table := s.table
	clear(table)
	find := func(id uint64) *bucket {
		i := int(id * 0x9e3779b97f4a7c15 >> (64 - width))
		for table[i].taken && table[i].id != id {
			i = (i + 1) & (len(table) - 1)
		}
		return &table[i]
	}
	for _, id := range before {
		*find(id) = bucket{id: id, taken: true}
	}
	left := len(before)
	for _, id := range s.found {
		if at := find(id); at.taken {
			at.stays = true
			left--
		} else {
			s.events = append(s.events, Event{id, region, true})
		}
	}
	for i := 0; left > 0; i++ {
		if !find(before[i]).stays {
			s.events = append(s.events, Event{before[i], region, false})
			left--
		}
	}
}
