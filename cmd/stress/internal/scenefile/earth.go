package scenefile

import (
	"cmp"
	"fmt"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
)

// Eastward makes a box from 177 to -178 one from 177 to 182.
func Eastward(b geom.Box) geom.Box {
	if b.Min.X > b.Max.X {
		b.Max.X += 360
	}
	return b
}

// GeoBox returns a box of longitudes and latitudes as a shape on the Earth, through every height.
func GeoBox(b geom.Box) (geom.Shape, error) {
	if err := checkOnEarth(b); err != nil {
		return geom.Shape{}, err
	}
	shape := outlineOf(b).GeoShape(0)
	return shape, shape.Err()
}

// outlineOf gives a box edges that are too short to be taken the other way round.
func outlineOf(b geom.Box) geojson.Geometry {
	west, east := b.Min.X, min(b.Max.X, b.Min.X+360)
	xs := [...]float64{west, west + (east-west)/3, east - (east-west)/3, east}
	ring := make([]geom.Vec, 2*len(xs), 2*len(xs)+1)
	for i, x := range xs {
		ring[i], ring[len(ring)-1-i] = geom.Vec{X: x, Y: b.Min.Y, Z: b.Min.Z}, geom.Vec{X: x, Y: b.Max.Y, Z: b.Max.Z}
	}
	return geojson.Geometry{Polygons: [][][]geom.Vec{{append(ring, ring[0])}}}
}

func checkOnEarth(b geom.Box) error {
	_, low := geom.GeoPoint(b.Min.X, b.Min.Y)
	_, high := geom.GeoPoint(b.Max.X, b.Max.Y)
	if err := cmp.Or(low, high, b.Check()); err != nil {
		return fmt.Errorf("--geo needs longitudes and latitudes: %w", err)
	}
	return nil
}

// onEarth refuses a record that is not in degrees, and brings its box within ±180. What
// crosses the antimeridian gets a box with every longitude, and a geometry if it had none.
func (rec *record) onEarth(use purpose) error {
	if err := checkOnEarth(rec.box); err != nil {
		return invalid("%v", err)
	}
	b := rec.box
	lo, _ := geom.GeoPoint(b.Min.X, b.Min.Y)
	hi, _ := geom.GeoPoint(b.Max.X, b.Max.Y)
	if _, _, jumps := rec.longEdge(); !jumps && lo.Min.X <= hi.Min.X && hi.Min.X-lo.Min.X > b.Max.X-b.Min.X-180 {
		rec.box.Min.X, rec.box.Min.Y, rec.box.Max.X, rec.box.Max.Y = lo.Min.X, lo.Min.Y, hi.Min.X, hi.Min.Y
	} else if use == forTrace {
		return invalid("this crosses ±180°, and in a trace an entity is one box; give its centre instead")
	} else {
		if rec.isBox() {
			rec.geometry = outlineOf(b)
		}
		rec.box.Min.X, rec.box.Max.X = -180, 180
	}
	if rec.isBox() || use != forScene {
		return nil
	}
	shape := rec.geometry.GeoShape(0) // a ring may hold a pole that it does not touch
	if err := shape.Err(); err != nil {
		return invalid("%v", err)
	}
	rec.box = shape.Heights(b.Min.Z, b.Max.Z).Bounds()
	return nil
}

// geoShape returns a region on the Earth.
func (s *source) geoShape(rec *record) (shape geom.Shape, err error) {
	b, metres := rec.box, 0.0
	if r := rec.radius; r != nil {
		scale, isLength := metresIn[lengthUnit(cmp.Or(r.unit, "m"))]
		if !isLength {
			return shape, invalid("--geo needs a radius in m, km, cm, mm, ft or mi, not in %s", quote(r.unit))
		}
		metres = r.value * scale
	}
	switch {
	case !rec.isBox():
		shape = rec.geometry.GeoShape(metres)
	case b.Min.X == b.Max.X && b.Min.Y == b.Max.Y:
		shape = geom.GeoCircle(b.Min.X, b.Min.Y, metres)
	default:
		shape = outlineOf(b).GeoShape(0)
	}
	// A table's box keeps its heights, also where it has been given an outline.
	if rec.is3D && rec.radius == nil && !rec.geometry.HasZ || rec.geometry.HasZ && rec.radius == nil && len(rec.geometry.Polygons) == 0 {
		shape = shape.Heights(b.Min.Z, b.Max.Z)
	}
	return shape, nil
}
