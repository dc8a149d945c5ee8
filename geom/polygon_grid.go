package geom

import (
	"math"
	"math/bits"
)

// gridLeast is the number of vertices from which a polygon gets a grid.
const gridLeast = 32

// interiorGrid knows the cells of a polygon's bounds that no edge comes near, so that
// most boxes need no edge test.
//
// Its answers are exact although cells are found with rounding, since that never
// reverses an order: a box that meets an edge's bounds shares a cell with them.
type interiorGrid struct {
	plane       Plane
	from, scale Vec
	last        float64 // cell of a row, which has up to 64
	rows        []gridRow
}

// gridRow has a bit for each cell.
type gridRow struct{ inside, outside uint64 }

// newGrid returns a grid for the ground plane on which g is larger, or nil.
func newGrid(g *polygon) *interiorGrid {
	bounds, plane := g.nodes[0].box, XY
	if size := bounds.Size(); size.Z > size.Y {
		plane = XZ
	}
	bounds = plane.box(bounds)
	side, size := min(64, 2*math.Floor(math.Sqrt(float64(len(g.vertices))))), bounds.Size()
	scale := Vec{X: side / size.X, Y: side / size.Y}
	if len(g.vertices) < gridLeast || !size.finite() || !scale.finite() {
		return nil
	}
	grid := &interiorGrid{plane, bounds.Min, scale, side - 1, make([]gridRow, int(side))}
	var edges [64]uint64
	for _, r := range g.rings {
		for i := r.first; i < r.last; i++ {
			first, last, cells := grid.cells(plane.flat(g.vertices[i]), plane.flat(g.vertices[i+1]))
			for y := first; y <= last; y++ {
				edges[y] |= cells
			}
		}
	}
	for y := range grid.rows {
		for free := ^edges[y] & (1<<len(grid.rows) - 1); free != 0; {
			run := free &^ (free + free&-free)
			grid.classify(g, y, run)
			free &^= run
		}
	}
	return grid
}

// classify finds out, from one point, which side some adjoining free cells are on.
func (grid *interiorGrid) classify(g *polygon, y int, run uint64) {
	x := float64(bits.TrailingZeros64(run))
	p := grid.from.Add(Vec{X: (x + 0.5) / grid.scale.X, Y: (float64(y) + 0.5) / grid.scale.Y})
	if row, _, cell := grid.cells(p, p); row != y || cell&run == 0 { // the cells are finer than float64
		return
	}
	if g.against(&probe{box: Point(p), local: Point(p)}, grid.plane) == inside {
		grid.rows[y].inside |= run
	} else {
		grid.rows[y].outside |= run
	}
}

// cells returns the rows and the columns of the box with two given corners.
func (grid *interiorGrid) cells(a, b Vec) (first, last int, columns uint64) {
	x0, x1 := grid.cell((a.X-grid.from.X)*grid.scale.X), grid.cell((b.X-grid.from.X)*grid.scale.X)
	y0, y1 := grid.cell((a.Y-grid.from.Y)*grid.scale.Y), grid.cell((b.Y-grid.from.Y)*grid.scale.Y)
	return min(y0, y1), max(y0, y1), 2<<(max(x0, x1)&63) - 1<<(min(x0, x1)&63)
}

func (grid *interiorGrid) cell(at float64) int {
	if at > grid.last {
		at = grid.last
	}
	if at > 0 {
		return int(at)
	}
	return 0
}

// place says where a box lies, if all its cells are known to be on one side.
func (grid *interiorGrid) place(b *Box) (_ place, known bool) {
	first, last, columns := grid.cells(b.Min, b.Max)
	in, out := columns, columns
	for _, row := range grid.rows[first : last+1] {
		in, out = in&row.inside, out&row.outside
	}
	if in == columns {
		return inside, true
	}
	return outside, out == columns
}
