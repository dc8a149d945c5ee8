package geojson

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// geometryReader gathers the positions of one feature.
type geometryReader struct {
	Geometry
	rest      string     // coordinates not yet read; known to be valid JSON
	path      []geom.Vec // of the point, line or ring being read
	pathDepth int        // of arrays around the positions of one path: 0 for points
	inPolygon bool
}

// add reads a GeoJSON geometry object.
func (o *geometryReader) add(g members) error {
	kind := kindOf(g)
	var depth int // of arrays around a position
	switch kind {
	case "geometrycollection":
		var parts []members
		if raw := g.get("geometries"); raw != nil && json.Unmarshal(raw, &parts) != nil {
			return fmt.Errorf("%s is not an array of geometries", quote(raw))
		}
		for _, part := range parts {
			if err := o.add(part); err != nil {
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
		return fmt.Errorf("%s is not a GeoJSON geometry type", quote(spelling(g.get("type"))))
	}
	coordinates := g.get("coordinates")
	if isNull(coordinates) {
		return fmt.Errorf("the %s has no coordinates", kind)
	}
	if o.inPolygon, o.pathDepth = strings.HasSuffix(kind, "polygon"), 1; strings.HasSuffix(kind, "point") {
		o.pathDepth = 0
	}
	if o.rest = string(coordinates); strings.Trim(o.rest, "[]"+jsonSpace) == "" {
		return nil // empty, as the standard allows for every type
	}
	if err := o.array(depth); err != nil {
		return fmt.Errorf("%s: %w", kind, err)
	}
	return nil
}

// take moves past b if that is what comes next.
func (o *geometryReader) take(b byte) bool {
	for o.rest != "" && (o.rest[0] <= ' ' || o.rest[0] == ',') {
		o.rest = o.rest[1:]
	}
	if o.rest == "" || o.rest[0] != b {
		return false
	}
	o.rest = o.rest[1:]
	return true
}

func (o *geometryReader) array(depth int) error {
	if !o.take('[') {
		return fmt.Errorf("expected an array, found %s; the coordinates are not nested as this type needs", quote(o.rest))
	}
	parts := &o.Polygons
	if o.inPolygon && depth == 2 {
		*parts = append(*parts, nil)
	}
	var err error
	if depth == 0 {
		err = o.position()
	}
	for depth > 0 && err == nil && !o.take(']') {
		err = o.array(depth - 1)
	}
	switch last := len(*parts) - 1; {
	case err != nil:
		return err
	case o.inPolygon && depth == 2 && (*parts)[last] == nil:
		*parts = (*parts)[:last]
	case depth != o.pathDepth || o.path == nil:
	case o.inPolygon:
		if o.path[0] != o.path[len(o.path)-1] {
			o.path = append(o.path, o.path[0])
		}
		(*parts)[last], o.path = append((*parts)[last], o.path), nil
	default:
		o.Lines, o.path = append(o.Lines, o.path), nil
	}
	return nil
}

// position reads up to a closing bracket. Numbers past the third, such as a
// time or a measure, are not coordinates.
func (o *geometryReader) position() error {
	var v [3]float64
	n := 0
	for ; !o.take(']'); n++ {
		end := strings.IndexAny(o.rest, ",]")
		if end < 0 || o.rest[0] == '[' {
			return fmt.Errorf("expected a number, found %s; the coordinates are nested too deeply for this type", quote(o.rest))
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
		if err != nil || strings.Trim(digits, "0123456789.+-eE") != "" || strings.ContainsAny(digits, "xX_") {
			return fmt.Errorf("the coordinate %s is not a finite number", quote(token))
		}
		if n < len(v) {
			v[n] = f
		}
	}
	if n < 2 {
		return fmt.Errorf("a position needs two or three numbers, and one has %d", n)
	}
	o.path, o.HasZ = append(o.path, geom.Vec{X: v[0], Y: v[1], Z: v[2]}), o.HasZ || n > 2
	return nil
}
