package inspect

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"net/http"
	"strconv"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
)

// form is the numbers of one region or volume that the page may change. Its
// functions share them with its fields.
type form struct {
	fields []field
	move   func(by geom.Vec)
	resize func(minBy, maxBy geom.Vec) // nil if the shape can only move
	save   func() error
}

type field struct {
	name   string
	values []*float64
}

func vecField(name string, v *geom.Vec) field { return field{name, []*float64{&v.X, &v.Y, &v.Z}} }

func (f *form) texts() (texts []fieldText) {
	for _, field := range f.fields {
		t := fieldText{Name: field.name}
		for _, x := range field.values {
			t.Values = append(t.Values, strconv.FormatFloat(*x, 'g', -1, 64))
		}
		texts = append(texts, t)
	}
	return texts
}

func (w *World) formOf(it item) (*form, error) {
	if it.kind == "region" {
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
	f := new(form)
	parts, plane := fieldsOf(info.Shape), info.Shape.Plane()
	switch parts.kind {
	case "box", "area":
		b := info.Shape.Bounds()
		f.fields = []field{vecField("Min", &b.Min), vecField("Max", &b.Max)}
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
		f.fields = []field{vecField("Centre", &parts.origin), {"Radius", []*float64{&parts.radius}}}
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
		f.fields = []field{vecField("Move by", &shift)}
		f.move = func(by geom.Vec) { shift = shift.Add(by) }
		build = func() geom.Shape { return info.Shape.Translate(shift) }
	}
	f.save = func() error {
		def := info.Region
		def.Shape = build()
		return rs.Update(h, def)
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
	return &form{
		fields: []field{vecField("Centre", &center), vecField("Size", &size)},
		move: func(by geom.Vec) {
			by, scale := v.Transform.Rotation.Inverse().Apply(by), cmp.Or(v.Transform.Scale, one)
			center = center.Add(geom.Vec{X: unscale(by.X, scale.X), Y: unscale(by.Y, scale.Y), Z: unscale(by.Z, scale.Z)})
		},
		save: func() error {
			if size == (geom.Vec{}) {
				return errors.New("a volume's size cannot be 0 along every axis")
			}
			latest, err := vs.Get(id) // the owner may have moved since
			if err != nil {
				return err
			}
			latest.Center, latest.Size = center, size
			return vs.Put(latest)
		},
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
	number := func(i int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(data[3+8*i:])) }
	a := shapeFields{kind: kinds[data[1]], origin: geom.Vec{X: number(0), Y: number(1), Z: number(2)}}
	switch a.kind {
	case "circle":
		a.lo, a.hi, a.radius = number(3), number(4), number(5)
	case "sphere":
		a.radius = number(3)
	}
	return a
}
