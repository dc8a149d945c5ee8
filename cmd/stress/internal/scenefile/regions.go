package scenefile

import (
	"errors"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// Region is one row or feature of a region file.
type Region struct {
	ID    string     // as for Scene.IDs
	Shape geom.Shape // valid
	// FlatRadius says that it has a radius, and that its file shows no sign of degrees.
	FlatRadius bool
}

// ReadRegions reads one region for each row or feature, in file order.
// Lines and polygons keep their form; a point with a radius is a circle or a
// sphere; anything else is its box. Polygons, and shapes without Z, reach
// through every height. With Options.Geo each is a geographic shape, and a line with
// a radius a corridor. Errors are as for [ReadScene].
func ReadRegions(path string, o Options) ([]Region, error) {
	if warn := o.Warn; warn != nil {
		o.Warn = func(message string) { warn(regionFlags.Replace(message)) }
	}
	regions, err := read(path, o, (*source).regions)
	if e, ok := errors.AsType[*Error](err); ok {
		e.Cause = regionFlags.Replace(e.Cause)
	}
	return regions, err
}

// regionFlags makes a message name the flags that apply to a file of regions.
var regionFlags = strings.NewReplacer("--columns", "--region-columns", "--encoding", "--encoding, or --region-encoding for this file alone")

func (s *source) regions() ([]Region, error) {
	var regions []Region
	ids, err := s.eachNamed(forRegions, func(rec *record) error {
		shape, err := s.shape(rec)
		if err != nil {
			return err
		}
		if err := shape.Err(); err != nil {
			return invalid("%v", err)
		}
		regions = append(regions, Region{Shape: shape, FlatRadius: rec.radius != nil && rec.isBox() && !rec.radius.onDegrees && !isDegrees(rec.radius.unit)})
		return nil
	})
	for i := range regions {
		regions[i].ID = ids[i]
	}
	return regions, err
}

func (s *source) shape(rec *record) (geom.Shape, error) {
	b := rec.box
	if b.Min == b.Max && rec.radius == nil && s.choices.column[roleRadius] != off {
		s.warnings.add(pointRegion, rec.line)
	}
	switch {
	case s.choices.geo:
		return s.geoShape(rec)
	case rec.radius != nil && rec.isBox():
		return s.circle(rec)
	case rec.radius != nil:
		s.warnings.add(radiusUnused, rec.line, rec.number)
	}
	switch g := rec.geometry; {
	case !rec.isBox() && rec.is3D && len(g.Polygons) == 0:
		return g.Shape().Heights(b.Min.Z, b.Max.Z), nil
	case !rec.isBox():
		return g.Shape(), nil
	case rec.is3D:
		return b.Shape(), nil
	}
	return geom.Area(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y), nil
}

// A radius is as the file gives it.
type radius struct {
	value     float64
	unit      string // "" if none is named
	onDegrees bool   // the centre seems to be a longitude and a latitude
}

// metresIn holds the units of a radius on the Earth.
var metresIn = map[string]float64{"mm": 0.001, "cm": 0.01, "m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.344}

// circle returns the circle or sphere around a point.
func (s *source) circle(rec *record) (geom.Shape, error) {
	center, r := rec.box.Min, rec.radius
	_, isLength := metresIn[lengthUnit(r.unit)]
	switch {
	case r.onDegrees && isLength && rec.geometry.Empty():
		return geom.Shape{}, ambiguous("the radius is in %s, but the position is in degrees; add --geo to measure on the Earth", r.unit)
	case r.onDegrees && isLength && !s.choices.gives(roleRadius): // GeoJSON and WKT are also used for flat worlds
		return geom.Shape{}, ambiguous("the radius is in %s, but the position seems to be in degrees; add --geo to measure on the Earth, or in a flat world name the radius with --columns radius=NAME", r.unit)
	case r.onDegrees && !isDegrees(r.unit):
		s.warnings.add(radiusInDegrees, rec.line, r.value)
	}
	if rec.is3D {
		return geom.Sphere(center, r.value), nil
	}
	return geom.Circle(center, r.value), nil
}
