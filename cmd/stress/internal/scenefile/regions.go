package scenefile

import "github.com/vicinity/vicinity/geom"

// Region is one row or feature of a region file.
type Region struct {
	ID    string     // as for Scene.IDs
	Shape geom.Shape // valid
}

// ReadRegions reads one region for each row or feature, in file order.
// Polygons keep their outline, holes and parts; a point with a radius column is
// a circle or a sphere; anything else is its box. Polygons, and shapes without
// Z, reach through every height. Errors are as for [ReadScene].
func ReadRegions(path string, o Options) ([]Region, error) {
	return read(path, o, (*source).regions)
}

func (s *source) regions() ([]Region, error) {
	var regions []Region
	err := s.eachNamed(forRegions, func(rec *record) error {
		shape := rec.shape()
		if err := shape.Err(); err != nil {
			return invalid("%v", err)
		}
		regions = append(regions, Region{ID: rec.id, Shape: shape})
		return nil
	})
	return regions, err
}

func (rec *record) shape() geom.Shape {
	b := rec.box
	switch {
	case rec.polygons != nil:
		return geom.MultiPolygon(rec.polygons...)
	case rec.round && rec.is3D:
		return geom.Sphere(b.Min, rec.radius)
	case rec.round:
		return geom.Circle(b.Min, rec.radius)
	case rec.is3D:
		return b.Shape()
	}
	return geom.Area(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y)
}
