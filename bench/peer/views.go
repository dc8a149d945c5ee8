package peer

import (
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Views keeps, for each of a scene's circles, the points in it: ordered by ID, with
// their boxes, and compared with the last tick's.
type Views struct {
	*Grid
	Results []View
	// Nearest, if above 0, has a view keep only so many other points, within Reach.
	Nearest int
	Reach   float64
	// Walls, if not nil, hide the points behind them.
	Walls   *Walls
	scratch [][]uint64 // by worker
}

// View is what one observer sees.
type View struct {
	Seen        []Seen
	Disappeared []uint64
	last        []Seen
}

// Seen is a point in a view.
type Seen struct {
	ID              uint64
	Box             geom.Box
	Appeared, Moved bool
}

// NewViews returns views that have seen nothing yet. IDs must be below 2^32.
func NewViews(s *scene.Scene, cell float64, workers int) *Views {
	return &Views{Grid: NewGrid(s, GridLayout{cell, true}, workers), Results: make([]View, len(s.Regions)), scratch: make([][]uint64, workers)}
}

// Tick sorts the grid and refreshes every view.
func (g *Views) Tick(*scene.Changes) {
	g.sort()
	goloop.For(len(g.workerList), len(g.order), regionChunk, func(w, lo, hi int) {
		keys := g.scratch[w]
		for _, r := range g.order[lo:hi] {
			if at := &g.scene.Regions[r].At; g.Nearest > 0 {
				keys = g.appendNearestKeys(keys[:0], &packedPoint{at.X, at.Y, g.scene.IDs[r]})
			} else {
				keys = g.appendKeys(keys[:0], &g.scene.Regions[r])
			}
			if g.Walls != nil {
				keys = g.Walls.keepVisible(keys, g.points, &g.scene.Regions[r])
			}
			slices.Sort(keys)
			g.Results[r].refresh(keys, g.points)
		}
		g.scratch[w] = keys
	})
}

// appendKeys appends, for each point in a circle, its ID above its place in the grid.
func (g *Views) appendKeys(dst []uint64, r *scene.Region) []uint64 {
	u, v, x, y := &g.axes[0], &g.axes[1], r.At.X, r.At.Y
	u0, u1 := u.cell(x-r.Radius), u.cell(x+r.Radius)+1
	for row := v.cell(y - r.Radius); row <= v.cell(y+r.Radius); row++ {
		from, to, n := g.start[row*u.cells+u0], g.start[row*u.cells+u1], len(dst)
		dst = slices.Grow(dst, int(to-from))[:n+int(to-from)]
		for i := from; i < to; i++ {
			p := &g.points[i]
			dst[n] = p.id<<32 | uint64(i)
			n += bit((p.x-x)*(p.x-x)+(p.y-y)*(p.y-y) <= r.Radius*r.Radius)
		}
		dst = dst[:n]
	}
	return dst
}

func (g *Views) appendNearestKeys(dst []uint64, eye *packedPoint) []uint64 {
	var places [mostNearest]int32
	for _, i := range g.nearest(&places, eye, g.Nearest) {
		if p := &g.points[i]; (p.x-eye.x)*(p.x-eye.x)+(p.y-eye.y)*(p.y-eye.y) <= g.Reach*g.Reach {
			dst = append(dst, p.id<<32|uint64(i))
		}
	}
	return dst
}

func (v *View) refresh(keys []uint64, points []packedPoint) {
	last := v.Seen
	v.Seen, v.last, v.Disappeared = slices.Grow(v.last[:0], len(keys))[:len(keys)], last, v.Disappeared[:0]
	for i, key := range keys {
		p, s := &points[uint32(key)], &v.Seen[i]
		for ; len(last) > 0 && last[0].ID < p.id; last = last[1:] {
			v.Disappeared = append(v.Disappeared, last[0].ID)
		}
		s.ID, s.Box.Min, s.Box.Max = p.id, geom.Vec{X: p.x, Y: p.y}, geom.Vec{X: p.x, Y: p.y}
		if s.Appeared, s.Moved = len(last) == 0 || last[0].ID != p.id, false; !s.Appeared {
			s.Moved, last = last[0].Box.Min.X != p.x || last[0].Box.Min.Y != p.y, last[1:]
		}
	}
	for i := range last {
		v.Disappeared = append(v.Disappeared, last[i].ID)
	}
}
