package peer

import (
	"slices"

	"github.com/tidwall/rtree"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Borders looks each moving point up among detailed polygons: in an R-tree of their
// rings, and then among the edges that a ring has at the point's height.
type Borders struct {
	workerList
	rings   rtree.RTreeG[*ring]
	holders [][]int32 // by slot: the regions that hold it
}

// ring is one closed outline, with its edges filed in bands by height.
type ring struct {
	region int32
	bands  axis
	start  []int32
	edges  []edge
}

type edge struct{ x, y, toY, slope float64 }

// NewBorders starts from the scene as it is now: those inside give no Enter.
func NewBorders(s *scene.Scene, workers int) *Borders {
	p := &Borders{workerList: make(workerList, workers), holders: make([][]int32, len(s.IDs))}
	for r := range s.Regions {
		for _, points := range s.Regions[r].Shape.Outline(geom.XY) {
			b := geom.Point(points[0])
			for _, at := range points {
				b = b.Union(geom.Point(at))
			}
			lo, hi := s.Ground(&b)
			p.rings.Insert(lo, hi, newRing(int32(r), points, lo[1], hi[1]))
		}
	}
	room := make([]int32, len(s.IDs))
	for slot := range p.holders {
		p.holders[slot] = p.lookUp(room[slot:slot:slot+1], s.Boxes[slot].Min)
	}
	return p
}

func newRing(region int32, points []geom.Vec, bottom, top float64) *ring {
	n := len(points)/2 + 1
	r := &ring{region: region, bands: axis{bottom, float64(n) / (top - bottom), float64(n - 1), n}, start: []int32{0}}
	bands, from := make([][]edge, n), points[len(points)-1]
	for _, to := range points {
		for band := r.bands.cell(min(from.Y, to.Y)); from.Y != to.Y && band <= r.bands.cell(max(from.Y, to.Y)); band++ {
			bands[band] = append(bands[band], edge{from.X, from.Y, to.Y, (to.X - from.X) / (to.Y - from.Y)})
		}
		from = to
	}
	for _, edges := range bands {
		r.edges = append(r.edges, edges...)
		r.start = append(r.start, int32(len(r.edges)))
	}
	return r
}

// lookUp appends the regions that hold a point: those with an odd number of rings around it.
func (p *Borders) lookUp(dst []int32, at geom.Vec) []int32 {
	p.rings.Search([2]float64{at.X, at.Y}, [2]float64{at.X, at.Y}, func(_, _ [2]float64, r *ring) bool {
		band, odd := r.bands.cell(at.Y), 0
		edges := r.edges[r.start[band]:r.start[band+1]]
		for i := range edges {
			e := &edges[i]
			odd ^= (bit(e.y > at.Y) ^ bit(e.toY > at.Y)) & bit(at.X < e.x+(at.Y-e.y)*e.slope)
		}
		if odd == 0 {
			return true
		}
		if i := slices.Index(dst, r.region); i >= 0 {
			dst = slices.Delete(dst, i, i+1)
		} else {
			dst = append(dst, r.region)
		}
		return true
	})
	return dst
}

// Tick finds the events that the moves cause.
func (p *Borders) Tick(c *scene.Changes) {
	p.reset()
	goloop.For(len(p.workerList), len(c.Moved.Slots), 256, func(w, lo, hi int) {
		own := &p.workerList[w]
		for i := lo; i < hi; i++ {
			own.picked = p.lookUp(own.picked[:0], c.Moved.Boxes[i].Min)
			was := &p.holders[c.Moved.Slots[i]]
			if slices.Equal(*was, own.picked) {
				continue
			}
			for enter, lists := range [2][2][]int32{{*was, own.picked}, {own.picked, *was}} {
				for _, r := range lists[0] {
					if !slices.Contains(lists[1], r) {
						own.events = append(own.events, Event{c.Moved.IDs[i], r, enter == 1})
					}
				}
			}
			*was = append((*was)[:0], own.picked...)
		}
	})
}
