package peer

import (
	"math"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
)

// Sight casts segments through a grid of boxes that stand still. A box is copied
// into every cell that it touches, and a segment steps from cell to cell.
type Sight struct {
	u, v  axis
	start []int32
	boxes []packedBox
}

// NewSight files the scene's boxes.
func NewSight(s *scene.Scene, cell float64) *Sight {
	along := func(lo, hi float64) axis {
		n := math.Floor((hi-lo)/cell) + 1
		return axis{lo, 1 / cell, n - 1, int(n)}
	}
	g := &Sight{u: along(s.World.Min.X, s.World.Max.X), v: along(s.World.Min.Y, s.World.Max.Y), start: []int32{0}}
	cells := make([][]packedBox, g.u.cells*g.v.cells)
	for i, b := range s.Boxes {
		for v := g.v.cell(b.Min.Y); v <= g.v.cell(b.Max.Y); v++ {
			for u := g.u.cell(b.Min.X); u <= g.u.cell(b.Max.X); u++ {
				lo, hi := s.Ground(&b)
				cells[v*g.u.cells+u] = append(cells[v*g.u.cells+u], packedBox{rect{lo, hi}, s.IDs[i]})
			}
		}
	}
	for _, boxes := range cells {
		g.boxes = append(g.boxes, boxes...)
		g.start = append(g.start, int32(len(g.boxes)))
	}
	return g
}

// FirstHit returns the first box on a segment within the world, and of several the lowest ID.
func (g *Sight) FirstHit(from, to geom.Vec) (id uint64, found bool) {
	perX, perY := 1/(to.X-from.X), 1/(to.Y-from.Y)
	downX, downY := bit(perX < 0), bit(perY < 0)
	u, v, cell := g.u.cell(from.X), g.v.cell(from.Y), 1/g.u.scale
	nextX, nextY := (g.u.origin+float64(u+1-downX)*cell-from.X)*perX, (g.v.origin+float64(v+1-downY)*cell-from.Y)*perY
	for best := 1.0; uint(u) < uint(g.u.cells) && uint(v) < uint(g.v.cells); {
		c := v*g.u.cells + u
		boxes := g.boxes[g.start[c]:g.start[c+1]]
		for i := range boxes {
			b := &boxes[i]
			xs, ys := [2]float64{b.lo[0], b.hi[0]}, [2]float64{b.lo[1], b.hi[1]}
			inX, outX := (xs[downX&1]-from.X)*perX, (xs[downX&1^1]-from.X)*perX
			inY, outY := (ys[downY&1]-from.Y)*perY, (ys[downY&1^1]-from.Y)*perY
			if bit(inX <= outY)&bit(inY <= outX)&bit(outX >= 0)&bit(outY >= 0)&bit(inX <= best)&bit(inY <= best) == 1 {
				if in := max(inX, inY, 0); !found || in < best || b.id < id {
					best, id, found = in, b.id, true
				}
			}
		}
		switch {
		case best < nextX && best < nextY:
			return id, found
		case nextX < nextY:
			u, nextX = u+1-2*downX, nextX+cell*math.Abs(perX)
		default:
			v, nextY = v+1-2*downY, nextY+cell*math.Abs(perY)
		}
	}
	return id, found
}
