package peer

import (
	"math"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Neighbours lists the points near each point, on a packed grid.
type Neighbours struct {
	*Grid
	radius float64
	k      int
	lists  []list // in cell order, or by slot
}

// list is one point's neighbours, in a worker's found.
type list struct {
	id               uint64
	worker, from, to int32
}

// NewNeighbours returns a finder of all within radius, or with k above 0 of the k nearest.
func NewNeighbours(s *scene.Scene, cell float64, workers int, radius float64, k int) *Neighbours {
	return &Neighbours{NewGrid(s, GridLayout{cell, true}, workers), radius, k, make([]list, len(s.IDs))}
}

// Tick sorts the grid and finds every list, in cell order.
func (g *Neighbours) Tick(*scene.Changes) {
	g.begin()
	goloop.For(len(g.workerList), len(g.points), 1024, func(w, lo, hi int) {
		var places [mostNearest]int32
		found := g.workerList[w].found
		for i := lo; i < hi; i++ {
			p, from := &g.points[i], len(found)
			if g.k > 0 {
				for _, place := range g.nearest(&places, p, g.k) {
					found = append(found, g.points[place].id)
				}
			} else {
				found = g.appendAround(found, p.x, p.y)
			}
			g.lists[i] = list{p.id, int32(w), int32(from), int32(len(found))}
		}
		g.workerList[w].found = found
	})
}

// TickByRow is Tick in the order of the scene's rows, as a caller's own loop would ask.
func (g *Neighbours) TickByRow(use func(slot int, ids []uint64)) {
	g.begin()
	goloop.For(len(g.workerList), len(g.points), 1024, func(w, lo, hi int) {
		found := g.workerList[w].found
		for slot := lo; slot < hi; slot++ {
			at := &g.scene.Boxes[slot].Min
			found = g.appendAround(found[:0], at.X, at.Y)
			use(slot, found)
		}
		g.workerList[w].found = found
	})
}

// begin sorts the grid and empties the workers' lists.
func (g *Grid) begin() {
	g.sort()
	for w := range g.workerList {
		g.workerList[w].found = g.workerList[w].found[:0]
	}
}

// All yields each point's ID and list. A list by radius holds the point itself too.
func (g *Neighbours) All(yield func(uint64, []uint64) bool) {
	for _, l := range g.lists {
		if !yield(l.id, g.workerList[l.worker].found[l.from:l.to]) {
			return
		}
	}
}

func (g *Neighbours) appendAround(dst []uint64, x, y float64) []uint64 {
	u, v, r := &g.axes[0], &g.axes[1], g.radius
	u0, u1, v1 := u.cell(x-r), u.cell(x+r)+1, v.cell(y+r)
	for row := v.cell(y-r) * u.cells; row <= v1*u.cells; row += u.cells {
		dst = appendWithin(dst, g.points[g.start[row+u0]:g.start[row+u1]], x, y, r*r)
	}
	return dst
}

const mostNearest = 16

// nearest returns the places in the grid of the k other points that are nearest to p. It
// searches rings of cells, until no farther one can hold a nearer point.
func (g *Grid) nearest(places *[mostNearest]int32, p *packedPoint, k int) []int32 {
	var squares [mostNearest]float64
	if k = min(k, mostNearest, len(g.points)-1); k == 0 {
		return nil
	}
	for i := range k {
		squares[i] = math.MaxFloat64
	}
	u, v := &g.axes[0], &g.axes[1]
	cu, cv := u.cell(p.x), v.cell(p.y)
	scan := func(row, u0, u1 int) {
		if u0, u1 = max(u0, 0), min(u1, u.cells-1); row < 0 || row >= v.cells || u0 > u1 {
			return
		}
		first := g.start[row*u.cells+u0]
		run, worst := g.points[first:g.start[row*u.cells+u1+1]], squares[(k-1)&15]
		for j := range run {
			o := &run[j]
			if d := (o.x-p.x)*(o.x-p.x) + (o.y-p.y)*(o.y-p.y); d < worst && o.id != p.id {
				i := k - 1
				for ; i > 0 && squares[(i-1)&15] > d; i-- {
					squares[i&15], places[i&15] = squares[(i-1)&15], places[(i-1)&15]
				}
				squares[i&15], places[i&15] = d, first+int32(j)
				worst = squares[(k-1)&15]
			}
		}
	}
	fu, fv := (p.x-u.origin)*u.scale-float64(cu), (p.y-v.origin)*v.scale-float64(cv)
	toEdge := max(0, min(fu, 1-fu, fv, 1-fv))
	scan(cv, cu-1, cu+1)
	for ring := 1; ; ring++ {
		scan(cv-ring, cu-ring, cu+ring)
		scan(cv+ring, cu-ring, cu+ring)
		for row := cv - ring + 1; ring > 1 && row < cv+ring; row++ {
			scan(row, cu-ring, cu-ring)
			scan(row, cu+ring, cu+ring)
		}
		if clear := (float64(ring) + toEdge) / u.scale; squares[k-1] <= clear*clear {
			return places[:k]
		}
	}
}
