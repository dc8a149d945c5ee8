package scenefile

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

// Geometry is the parts of a feature.
type Geometry struct {
	Polygons [][][]geom.Vec // each an outer ring followed by its holes
	Lines    [][]geom.Vec   // a point is a line of one position
}

// Footprint returns g as seen from above, through every height.
func (g Geometry) Footprint() geom.Shape {
	parts := slices.Clone(g.Polygons)
	for _, line := range g.Lines {
		// A ring that goes there and back encloses nothing, and its edges belong to it.
		back := slices.Clone(line)
		slices.Reverse(back)
		parts = append(parts, [][]geom.Vec{slices.Concat(line, back, line[:1], line[:1])})
	}
	return geom.MultiPolygon(parts...)
}

// Paths returns the lines, and then the rings of the polygons.
func (g Geometry) Paths() [][]geom.Vec {
	paths := slices.Clone(g.Lines)
	for _, rings := range g.Polygons {
		paths = append(paths, rings...)
	}
	return paths
}

// isBox reports whether the box says all that there is to say of rec.
func (rec *record) isBox() bool {
	return len(rec.geometry.Polygons) == 0 && (rec.geometry.Lines == nil || rec.box.Min == rec.box.Max)
}

// An outline gathers the positions of one feature.
type outline struct {
	rec       *record
	rest      string     // coordinates not yet read; known to be valid JSON
	path      []geom.Vec // of the point, line or ring being read
	positions int
	flat      bool // drop Z
	pathDepth int  // of arrays around the positions of one path: 0 for points
	inPolygon bool
}

// add reads a GeoJSON geometry object into the box and geometry of o.rec.
func (o *outline) add(g members) error {
	kind := strings.ToLower(strings.TrimSpace(scalar(g.get("type"))))
	var depth int // of arrays around a position
	switch kind {
	case "geometrycollection":
		var parts []members
		if raw := g.get("geometries"); raw != nil && json.Unmarshal(raw, &parts) != nil {
			return invalid("%s is not an array of geometries", quote(string(raw)))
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
		return invalid("%s is not a GeoJSON geometry type", quote(scalar(g.get("type"))))
	}
	coordinates := g.get("coordinates")
	if isNull(coordinates) {
		return invalid("the %s has no coordinates", kind)
	}
	o.inPolygon, o.pathDepth = strings.HasSuffix(kind, "polygon"), count(!strings.HasSuffix(kind, "point"))
	if o.rest = string(coordinates); strings.Trim(o.rest, "[]"+jsonSpace) == "" {
		return nil // empty, as the standard allows for every type
	}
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
	parts := &o.rec.geometry.Polygons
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
		o.rec.geometry.Lines, o.path = append(o.rec.geometry.Lines, o.path), nil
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
	if n > 2 && !o.flat {
		p.Z, o.rec.is3D = v[2], true
	}
	o.path = append(o.path, p)
	if o.positions++; o.positions == 1 {
		o.rec.box = geom.Point(p)
	}
	o.rec.box = o.rec.box.Union(geom.Point(p))
	return nil
}
