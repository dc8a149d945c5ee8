package scenefile

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// geometry is a GeoJSON geometry object.
type geometry struct {
	Type        string          `json:"type"`
	Coordinates json.RawMessage `json:"coordinates"`
	Geometries  []geometry      `json:"geometries"`
}

// A polygon is an outer ring followed by its holes.
type polygon = [][]geom.Vec

// An outline gathers the positions of one feature.
type outline struct {
	rec       *record
	rest      string // coordinates not yet read; known to be valid JSON
	positions int
	flat      bool // drop Z
	keep      bool // keep the rings of polygons
	inPolygon bool
	others    bool // there are points or lines
}

// read sets the box of rec and, for a region, its polygons.
func (g *geometry) read(rec *record, region, flat bool) error {
	o := outline{rec: rec, keep: region, flat: flat}
	if err := o.add(g); err != nil {
		return err
	}
	if o.positions == 0 {
		return invalid("its geometry is empty; give it coordinates, or remove it")
	}
	if rec.polygons != nil && o.others {
		return ambiguous("a region cannot mix polygons with points or lines; make them separate features")
	}
	return nil
}

func (o *outline) add(g *geometry) error {
	kind := strings.ToLower(strings.TrimSpace(g.Type))
	var depth int // of arrays around a position
	switch kind {
	case "geometrycollection":
		for i := range g.Geometries {
			if err := o.add(&g.Geometries[i]); err != nil {
				return err
			}
		}
		return nil
	case "point":
	case "multipoint", "linestring":
		depth = 1
	case "multilinestring", "polygon":
		depth = 2
	case "multipolygon":
		depth = 3
	default:
		return invalid("%s is not a GeoJSON geometry type", quote(g.Type))
	}
	if isNull(g.Coordinates) {
		return invalid("the %s has no coordinates", kind)
	}
	isPolygon := strings.HasSuffix(kind, "polygon")
	o.inPolygon, o.others = isPolygon && o.keep, o.others || !isPolygon
	o.rest = string(g.Coordinates)
	return within(kind, o.array(depth))
}

// take moves past b if that is what comes next.
func (o *outline) take(b byte) bool {
	for o.rest != "" && (o.rest[0] <= ' ' || o.rest[0] == ',') {
		o.rest = o.rest[1:]
	}
	if o.rest == "" || o.rest[0] != b {
		return false
	}
	o.rest = o.rest[1:]
	return true
}

func (o *outline) array(depth int) error {
	if !o.take('[') {
		return invalid("expected an array, found %s; the coordinates are not nested as this type needs", quote(o.rest))
	}
	if depth == 0 {
		return o.position()
	}
	if parts := &o.rec.polygons; o.inPolygon && depth == 2 {
		*parts = append(*parts, nil)
	} else if o.inPolygon && depth == 1 {
		last := &(*parts)[len(*parts)-1]
		*last = append(*last, nil)
	}
	for !o.take(']') {
		if err := o.array(depth - 1); err != nil {
			return err
		}
	}
	return nil
}

// position reads up to a closing bracket. Numbers past the third, such as a
// time or a measure, are not coordinates.
func (o *outline) position() error {
	var v [3]float64
	n := 0
	for ; !o.take(']'); n++ {
		end := strings.IndexAny(o.rest, ",]")
		if end < 0 || o.rest[0] == '[' {
			return invalid("expected a number, found %s; the coordinates are nested too deeply for this type", quote(o.rest))
		}
		token := strings.TrimSpace(o.rest[:end])
		o.rest = o.rest[end:]
		if n >= len(v) && token == "null" {
			continue
		}
		digits := token
		if len(token) > 2 && token[0] == '"' && token[len(token)-1] == '"' {
			digits = token[1 : len(token)-1] // converters from CSV leave numbers as strings
		}
		f, err := strconv.ParseFloat(digits, 64)
		if err != nil || !plain(digits) {
			return invalid("the coordinate %s is not a finite number", quote(token))
		}
		if n < len(v) {
			v[n] = f
		}
	}
	if n < 2 {
		return invalid("a position needs two or three numbers, and one has %d", n)
	}
	p := geom.Vec{X: v[0], Y: v[1]}
	if o.inPolygon {
		rings := o.rec.polygons[len(o.rec.polygons)-1]
		rings[len(rings)-1] = append(rings[len(rings)-1], p)
	}
	if n > 2 && !o.flat {
		p.Z, o.rec.is3D = v[2], true
	}
	if o.positions++; o.positions == 1 {
		o.rec.box = geom.Point(p)
	}
	o.rec.box = o.rec.box.Union(geom.Point(p))
	return nil
}
