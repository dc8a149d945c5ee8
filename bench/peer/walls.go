package peer

import (
	"math"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
)

// Walls is rotated rectangles that stand still and block sight, filed once in a grid
// under every cell that they touch.
type Walls struct {
	u, v  axis
	start []int32
	walls []wall
}

type wall struct {
	rect
	x, y, cos, sin, length, width float64 // the sizes are halves
	firstU, firstV                int32   // of its cells
}

// NewWalls files 2D boxes in cells of about a view's radius.
func NewWalls(s *scene.Scene, boxes []geom.OrientedBox, cell float64) *Walls {
	along := func(lo, hi float64) axis {
		n := math.Floor((hi-lo)/cell) + 1
		return axis{lo, 1 / cell, n - 1, int(n)}
	}
	g := &Walls{u: along(s.World.Min.X, s.World.Max.X), v: along(s.World.Min.Y, s.World.Max.Y), start: []int32{0}}
	cells := make([][]wall, g.u.cells*g.v.cells)
	for _, o := range boxes {
		b, forward := o.Bounds(), o.Rotation.Apply(geom.Vec{X: 1})
		lo, hi := s.Ground(&b)
		w := wall{rect{lo, hi}, o.Center.X, o.Center.Y, forward.X, forward.Y, o.Size.X / 2, o.Size.Y / 2, int32(g.u.cell(lo[0])), int32(g.v.cell(lo[1]))}
		for v := int(w.firstV); v <= g.v.cell(hi[1]); v++ {
			for u := int(w.firstU); u <= g.u.cell(hi[0]); u++ {
				cells[v*g.u.cells+u] = append(cells[v*g.u.cells+u], w)
			}
		}
	}
	for _, walls := range cells {
		g.walls = append(g.walls, walls...)
		g.start = append(g.start, int32(len(g.walls)))
	}
	return g
}

// keepVisible drops the keys of the points that a wall hides from a circle's centre.
func (g *Walls) keepVisible(keys []uint64, points []packedPoint, r *scene.Region) []uint64 {
	x, y, reach := r.At.X, r.At.Y, r.Radius
	u0, u1, v0, v1 := g.u.cell(x-reach), g.u.cell(x+reach), g.v.cell(y-reach), g.v.cell(y+reach)
	for v := v0; v <= v1; v++ {
		for u := u0; u <= u1; u++ {
			for i := g.start[v*g.u.cells+u]; i < g.start[v*g.u.cells+u+1]; i++ {
				w := &g.walls[i]
				// A wall counts in the first cell that it shares with the view.
				dx, dy := twiceGap(w.lo[0], w.hi[0], x), twiceGap(w.lo[1], w.hi[1], y)
				if max(int(w.firstU), u0) == u && max(int(w.firstV), v0) == v && dx*dx+dy*dy <= 4*reach*reach {
					keys = w.keepVisible(keys, points, x, y)
				}
			}
		}
	}
	return keys
}

// keepVisible tries the three separating axes in the wall's frame, with no branch.
func (w *wall) keepVisible(keys []uint64, points []packedPoint, eyeX, eyeY float64) []uint64 {
	ux, uy, vx, vy := w.cos, w.sin, -w.sin, w.cos
	x, y := (eyeX-w.x)*ux+(eyeY-w.y)*uy, (eyeX-w.x)*vx+(eyeY-w.y)*vy
	if x < 0 {
		x, ux, uy = -x, -ux, -uy
	}
	if y < 0 {
		y, vx, vy = -y, -vx, -vy
	}
	need := func(half, at float64) float64 {
		if at <= half {
			return math.Inf(1)
		}
		return half - at
	}
	needX, needY, n := need(w.length, x), need(w.width, y), 0
	for _, key := range keys {
		p := &points[uint32(key)]
		dx, dy := (p.x-eyeX)*ux+(p.y-eyeY)*uy, (p.x-eyeX)*vx+(p.y-eyeY)*vy
		keys[n] = key
		n += bit(dx > needX) | bit(dy > needY) | bit(math.Abs(x*dy-y*dx) > w.length*math.Abs(dy)+w.width*math.Abs(dx))
	}
	return keys[:n]
}
