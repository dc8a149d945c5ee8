package geom

import (
	"math"
	"math/bits"
)

const (
	gridLeast  = 32  // vertices from which a polygon gets a grid
	coarseSide = 32  // cells along a side of the first, which stays in the cache
	finestSide = 512 // and of the second, at most
)

// interiorGrid knows the cells of a polygon's bounds that no edge comes near, so that
// most boxes need no edge test.
//
// Its answers are exact although cells are found with rounding, since that never
// reverses an order: a box that meets an edge's bounds shares a cell with them.
type interiorGrid struct {
	plane       Plane
	from, scale Vec
	side        int
	words       []gridWord    // strip after strip, each 64 cells wide and a word to a row
	finer       *interiorGrid // for what this one cannot tell, or nil
}

// gridWord has a bit for each of 64 cells in a row.
type gridWord struct{ inside, outside uint64 }

// cellRange is some cells, the last ones included.
type cellRange struct{ x0, x1, y0, y1 int }

// newGrids returns the grids that g is worth, or nil.
func newGrids(g *polygon) *interiorGrid {
	if len(g.vertices) < gridLeast {
		return nil
	}
	side := min(finestSide, 8*int(math.Sqrt(float64(len(g.vertices)))))
	grid := newGrid(g, min(side, coarseSide))
	if grid != nil && side >= 2*coarseSide {
		grid.finer = newGrid(g, side)
	}
	return grid
}

// newGrid returns a grid for the ground plane on which g is larger, or nil.
func newGrid(g *polygon, side int) *interiorGrid {
	bounds, plane := g.nodes[0].box, XY
	if size := bounds.Size(); size.Z > size.Y {
		plane = XZ
	}
	bounds = plane.box(bounds)
	size := bounds.Size()
	scale := Vec{X: float64(side) / size.X, Y: float64(side) / size.Y}
	if !size.finite() || !scale.finite() {
		return nil
	}
	grid := &interiorGrid{plane, bounds.Min, scale, side, make([]gridWord, (side+63)/64*side), nil}
	edges, budget := make([]uint64, len(grid.words)), 16*len(g.vertices)+16*len(grid.words)
	for _, r := range g.rings {
		for i := r.first; i < r.last; i++ {
			c := grid.cells(plane.flat(g.vertices[i]), plane.flat(g.vertices[i+1]))
			for strip := c.x0 / 64; strip <= c.x1/64; strip++ {
				for y := c.y0; y <= c.y1; y++ {
					edges[strip*side+y] |= c.columns(strip)
				}
				if budget -= c.y1 - c.y0; budget < 0 { // long edges, which leave few cells free
					return nil
				}
			}
		}
	}
	for i := range grid.words {
		for free := ^edges[i] & (cellRange{x1: side - 1}).columns(i/side); free != 0; {
			run := free &^ (free + free&-free)
			grid.classify(g, i, run)
			free &^= run
		}
	}
	return grid
}

// classify finds out which side some adjoining free cells of a word are on: from a
// neighbour, or else from one of their points.
func (grid *interiorGrid) classify(g *polygon, word int, run uint64) {
	x, y, known := word/grid.side*64+bits.TrailingZeros64(run), word%grid.side, gridWord{}
	p := grid.from.Add(Vec{X: (float64(x) + 0.5) / grid.scale.X, Y: (float64(y) + 0.5) / grid.scale.Y})
	if y > 0 {
		known = grid.words[word-1]
	}
	switch w := &grid.words[word]; {
	case known.inside&run != 0:
		w.inside |= run
	case known.outside&run != 0:
		w.outside |= run
	case grid.cells(p, p) != cellRange{x, x, y, y}: // the cells are finer than float64
	case g.against(&probe{box: Point(p), local: Point(p)}, grid.plane) == inside:
		w.inside |= run
	default:
		w.outside |= run
	}
}

// cells returns those of the box with two given corners.
func (grid *interiorGrid) cells(a, b Vec) cellRange {
	x0, x1 := grid.cell((a.X-grid.from.X)*grid.scale.X), grid.cell((b.X-grid.from.X)*grid.scale.X)
	y0, y1 := grid.cell((a.Y-grid.from.Y)*grid.scale.Y), grid.cell((b.Y-grid.from.Y)*grid.scale.Y)
	return cellRange{min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1)}
}

func (grid *interiorGrid) cell(at float64) int {
	switch {
	case at >= float64(grid.side):
		return grid.side - 1
	case at > 0:
		return int(at)
	}
	return 0
}

// wordAt returns the word and the bit of a point's cell.
func (grid *interiorGrid) wordAt(p Vec) (*gridWord, uint64) {
	x, y := grid.cell((p.X-grid.from.X)*grid.scale.X), grid.cell((p.Y-grid.from.Y)*grid.scale.Y)
	return &grid.words[x/64*grid.side+y], 1 << (x & 63)
}

// columns returns the bits of c in a strip that it reaches into.
func (c cellRange) columns(strip int) uint64 {
	return 2<<(min(c.x1-64*strip, 63)&63) - 1<<(max(c.x0-64*strip, 0)&63)
}

// place says where a box lies, if all its cells are known to be on one side.
func (grid *interiorGrid) place(b *Box) (_ place, known bool) {
	c := grid.cells(b.Min, b.Max)
	var notInside, notOutside uint64
	for strip := c.x0 / 64; strip <= c.x1/64; strip++ {
		columns := c.columns(strip)
		for _, w := range grid.words[strip*grid.side:][c.y0 : c.y1+1] {
			if notInside, notOutside = notInside|columns&^w.inside, notOutside|columns&^w.outside; notInside != 0 && notOutside != 0 {
				return undecided, false
			}
		}
	}
	if notInside == 0 {
		return inside, true
	}
	return outside, true
}
