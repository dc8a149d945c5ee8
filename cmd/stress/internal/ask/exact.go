package ask

import (
	"iter"
	"math"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
)

// A feature is lines and polygons, with the box around them. A polygon fills
// the heights of that box, since rings need not lie in a plane.
type feature struct {
	geojson.Geometry
	box geom.Box
}

// edges yields each edge as a box that moves from one end to the other. A lone
// point is an edge of no length.
func (f feature) edges() iter.Seq2[geom.Box, geom.Box] {
	return func(yield func(from, to geom.Box) bool) {
		for n, path := range scenefile.Paths(f.Geometry) {
			for i := min(1, len(path)-1); i < len(path); i++ {
				from, to := geom.Point(path[max(i-1, 0)]), geom.Point(path[i])
				if n >= len(f.Lines) {
					from.Min.Z, from.Max.Z, to.Min.Z, to.Max.Z = f.box.Min.Z, f.box.Max.Z, f.box.Min.Z, f.box.Max.Z
				}
				if !yield(from, to) {
					return
				}
			}
		}
	}
}

// covers reports whether p is within a polygon of f, as seen from above.
func (f feature) covers(p geom.Vec) bool {
	p.Z = f.box.Min.Z
	return len(f.Polygons) > 0 && f.box.Overlaps(geom.Point(p)) && geom.MultiPolygon(f.Polygons...).Overlaps(geom.Point(p))
}

// meetsEdge reports whether an edge of f touches shape.
func (f feature) meetsEdge(shape geom.Shape) bool {
	for from, to := range f.edges() {
		if shape.IsGeo() { // it looks only within ±180; the positions have been checked
			from, _ = geom.GeoPoint(from.Min.X, from.Min.Y)
			to, _ = geom.GeoPoint(to.Min.X, to.Min.Y)
		}
		if shape.Crosses(from, to) {
			return true
		}
	}
	return false
}

// distance returns how far p is from f.
func (f feature) distance(p geom.Vec) float64 {
	least := math.Inf(1)
	if f.covers(p) {
		least = max(f.box.Min.Z-p.Z, p.Z-f.box.Max.Z, 0)
	}
	for from, to := range f.edges() {
		// Of an edge with some height, the nearest level counts.
		a, b := from.Min, to.Min
		a.Z, b.Z = min(max(p.Z, from.Min.Z), from.Max.Z), min(max(p.Z, to.Min.Z), to.Max.Z)
		least = min(least, segmentDistance(p, a, b))
	}
	return least
}

func segmentDistance(p, a, b geom.Vec) float64 {
	// At a quarter of the size, no difference or length overflows.
	way, offset := b.Scale(0.25).Sub(a.Scale(0.25)), p.Scale(0.25).Sub(a.Scale(0.25))
	if length := way.Len(); length > 0 {
		unit := geom.Vec{X: way.X / length, Y: way.Y / length, Z: way.Z / length}
		offset = offset.Sub(unit.Scale(min(max(offset.Dot(unit), 0), length)))
	}
	return 4 * offset.Len()
}

// flattened returns a copy of f at height 0.
func (f feature) flattened() feature {
	flat := feature{geojson.Geometry{Polygons: f.Polygons}, flatten(f.box)}
	for _, line := range f.Lines {
		level := make([]geom.Vec, len(line))
		for i, p := range line {
			level[i] = geom.Vec{X: p.X, Y: p.Y}
		}
		flat.Lines = append(flat.Lines, level)
	}
	return flat
}

func flatten(b geom.Box) geom.Box {
	b.Min.Z, b.Max.Z = 0, 0
	return b
}
