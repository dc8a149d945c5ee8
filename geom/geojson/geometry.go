package geojson

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
)

// Geometry is the parts of a feature, whatever its type. Positions are as the input has
// them, with longitude as X and latitude as Y.
type Geometry struct {
	Polygons [][][]geom.Vec // each an outer ring followed by its holes, all closed
	Lines    [][]geom.Vec   // a point is a line of one position
	HasZ     bool           // some position has a height; the others are at 0
}

// Empty reports whether g has no position, as in a feature whose geometry is null. Its
// shapes are then invalid.
func (g Geometry) Empty() bool { return len(g.Polygons)+len(g.Lines) == 0 }

// Bounds returns the box around the positions, or the zero Box if there are none. For
// what crosses the antimeridian, use the bounds of [Geometry.GeoShape].
func (g Geometry) Bounds() geom.Box {
	if g.Empty() {
		return geom.Box{}
	}
	inf := math.Inf(1)
	b := geom.Box{Min: geom.Vec{X: inf, Y: inf, Z: inf}, Max: geom.Vec{X: -inf, Y: -inf, Z: -inf}}
	include := func(paths [][]geom.Vec) {
		for _, path := range paths {
			for _, p := range path {
				b = b.Union(geom.Point(p))
			}
		}
	}
	include(g.Lines)
	for _, rings := range g.Polygons {
		include(rings)
	}
	return b
}

// Shape returns g in a flat world, through every height. Lines and points have no width.
func (g Geometry) Shape() geom.Shape { return geom.MultiPolygon(g.parts()...) }

// GeoShape returns g on the Earth, through every height. One point makes a circle with a
// radius of so many metres, and lines or several points a corridor. If g has polygons,
// metres is not used, and any lines and points beside them have no width.
//
// The shape is invalid if g is [Geometry.Empty], or a position is not a longitude and a latitude.
func (g Geometry) GeoShape(metres float64) geom.Shape {
	if len(g.Polygons) > 0 || g.Empty() {
		return geom.GeoMultiPolygon(g.parts()...)
	}
	if line := g.Lines[0]; len(g.Lines) == 1 && len(line) == 1 {
		if p, err := geom.GeoPoint(line[0].X, line[0].Y); err == nil {
			return geom.GeoCircle(p.Min.X, p.Min.Y, metres)
		}
	}
	return geom.GeoCorridor(metres, g.Lines...)
}

// parts returns the polygons, and each line as a ring that goes there and back. Such a
// ring encloses nothing, and its edges belong to it.
func (g Geometry) parts() [][][]geom.Vec {
	parts := slices.Clip(g.Polygons)
	for _, line := range g.Lines {
		back, start := slices.Clone(line), line[:min(1, len(line))]
		slices.Reverse(back)
		parts = append(parts, [][]geom.Vec{slices.Concat(line, back, start, start)})
	}
	return parts
}
