package inspect

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
)

// form is the numbers of one region or volume that the page may change. Its
// functions share them with its fields.
type form struct {
	fields  []field
	move    func(by geom.Vec)
	resize  func(minBy, maxBy geom.Vec) // nil if the shape can only move
	save    func() error
	restore func() error // puts back exactly what save replaced
}

type field struct {
	name   string
	values []*float64
	role   fieldRole
}

// fieldRole says which numbers a field takes.
type fieldRole int

const (
	position fieldRole = iota // any that is finite
	length                    // nor negative
	side                      // infinite too
)

func vecField(name string, v *geom.Vec, role fieldRole) field {
	return field{name, []*float64{&v.X, &v.Y, &v.Z}, role}
}

func (f field) set(i int, text string) error {
	label := f.name
	if len(f.values) > 1 {
		label += " " + axes[i]
	}
	switch x, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), "∞", "Inf", 1), 64); {
	case err != nil || math.IsNaN(x):
		return fmt.Errorf("%s must be a number, not %.32q", label, text)
	case f.role != side && math.IsInf(x, 0):
		return fmt.Errorf("%s must be finite, not %s", label, number(x))
	case f.role == length && x < 0:
		return fmt.Errorf("%s must be at least 0, not %s", label, number(x))
	default:
		*f.values[i] = x
		return nil
	}
}

// checkSides names the world's axis, where an area on XZ would name its own.
func checkSides(b geom.Box) error {
	lo, hi := coordinates(b.Min), coordinates(b.Max)
	for i, axis := range axes {
		if lo[i] > hi[i] {
			return fmt.Errorf("%s: Min %s is above Max %s", axis, number(lo[i]), number(hi[i]))
		}
	}
	return nil
}

func (f *form) texts() (texts []fieldText) {
	for _, field := range f.fields {
		t := fieldText{Name: field.name}
		for _, x := range field.values {
			t.Values = append(t.Values, number(*x))
		}
		texts = append(texts, t)
	}
	return texts
}

func (w *World) formOf(it item) (*form, error) {
	if it.kind == "region" && w.Regions != nil {
		return regionForm(w.Regions, trigger.Handle(it.ID))
	}
	if vs := w.volumesIn(it.Layer); vs != nil && it.kind == "entry" {
		return volumeForm(vs, it.ID)
	}
	return nil, refuse(http.StatusBadRequest, "only regions and volumes can be edited")
}

func regionForm(rs *trigger.Regions, h trigger.Handle) (*form, error) {
	info, err := rs.Get(h)
	if err != nil {
		return nil, err
	}
	var build func() geom.Shape
	f, check := new(form), func() error { return nil }
	parts, plane := fieldsOf(info.Shape), info.Shape.Plane()
	switch parts.kind {
	case "box", "area":
		b := info.Shape.Bounds()
		f.fields = []field{vecField("Min", &b.Min, side), vecField("Max", &b.Max, side)}
		check = func() error { return checkSides(b) }
		f.move = func(by geom.Vec) { f.resize(by, by) }
		f.resize = func(minBy, maxBy geom.Vec) { b.Min, b.Max = b.Min.Add(minBy), b.Max.Add(maxBy) }
		build = func() geom.Shape {
			if parts.kind == "box" {
				return b.Shape()
			}
			lo, hi := swap(plane, b.Min), swap(plane, b.Max)
			return geom.Area(lo.X, lo.Y, hi.X, hi.Y).On(plane).Heights(lo.Z, hi.Z)
		}
	case "circle", "sphere":
		f.fields = []field{vecField("Centre", &parts.origin, position), {"Radius", []*float64{&parts.radius}, length}}
		f.move = func(by geom.Vec) { parts.origin = parts.origin.Add(by) }
		f.resize = func(minBy, maxBy geom.Vec) {
			grown := maxBy.Sub(minBy) // along two axes, whose mean counts
			parts.radius += (grown.X + grown.Y + grown.Z) / 2
		}
		build = func() geom.Shape {
			if parts.kind == "sphere" {
				return geom.Sphere(parts.origin, parts.radius)
			}
			return geom.Circle(parts.origin, parts.radius).On(plane).Heights(parts.lo, parts.hi)
		}
	default:
		var shift geom.Vec
		f.fields = []field{vecField("Move by", &shift, position)}
		f.move = func(by geom.Vec) { shift = shift.Add(by) }
		build = func() geom.Shape { return info.Shape.Translate(shift) }
	}
	put := func(s geom.Shape) error {
		latest, err := rs.Get(h)
		if err != nil {
			return err
		}
		latest.Shape = s
		return rs.Update(h, latest.Region)
	}
	f.restore = func() error { return put(info.Shape) }
	f.save = func() error {
		if err := check(); err != nil {
			return err
		}
		return put(build())
	}
	return f, nil
}

// volumeForm edits the box in its owner's space. The transform is the host's.
func volumeForm(vs *trigger.Volumes, id uint64) (*form, error) {
	v, err := vs.Get(id)
	if err != nil {
		return nil, err
	}
	one := geom.Vec{X: 1, Y: 1, Z: 1}
	center, size := v.Center, cmp.Or(v.Size, one)
	put := func(center, size geom.Vec) error {
		latest, err := vs.Get(id) // the owner may have moved since
		if err != nil {
			return err
		}
		latest.Center, latest.Size = center, size
		return vs.Put(latest)
	}
	return &form{
		fields: []field{vecField("Centre", &center, position), vecField("Size", &size, length)},
		move: func(by geom.Vec) {
			by, scale := v.Transform.Rotation.Inverse().Apply(by), cmp.Or(v.Transform.Scale, one)
			center = center.Add(geom.Vec{X: unscale(by.X, scale.X), Y: unscale(by.Y, scale.Y), Z: unscale(by.Z, scale.Z)})
		},
		save: func() error {
			if size == (geom.Vec{}) {
				return errors.New("a volume's size cannot be 0 along every axis")
			}
			return put(center, size)
		},
		restore: func() error { return put(v.Center, v.Size) },
	}, nil
}

func unscale(x, scale float64) float64 {
	if scale == 0 {
		return 0
	}
	return x / scale
}

// shapeFields is what a Shape shows only through its encoding.
type shapeFields struct {
	kind           string
	origin         geom.Vec
	lo, hi, radius float64 // of a circle; a sphere has the radius alone
}

// fieldsOf reads the layout that docs/geometry.md gives.
func fieldsOf(s geom.Shape) shapeFields {
	kinds := [...]string{1: "box", "area", "circle", "sphere", "quadrilateral", "sector", "polygon", "cuboid", "frustum", "geographic circle", "custom", "capsule", "stadium", "geographic polygon", "corridor"}
	data, err := s.AppendBinary(nil)
	if err != nil || int(data[1]) >= len(kinds) {
		return shapeFields{kind: "custom"}
	}
	float := func(i int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(data[3+8*i:])) }
	a := shapeFields{kind: kinds[data[1]], origin: geom.Vec{X: float(0), Y: float(1), Z: float(2)}}
	switch a.kind {
	case "circle":
		a.lo, a.hi, a.radius = float(3), float(4), float(5)
	case "sphere":
		a.radius = float(3)
	}
	return a
}
