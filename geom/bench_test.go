package geom_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

var (
	shapeSink geom.Shape
	boolSink  bool
)

func constructors() map[string]func() geom.Shape {
	p, polygon := v3(0.1, 0.2, 0.3), geom.Polygon(square)
	return map[string]func() geom.Shape{
		"area":      func() geom.Shape { return geom.Area(0, 0, 1, 1).On(geom.XZ).Heights(0, 1) },
		"circle":    func() geom.Shape { return geom.Circle(p, 3.3) },
		"rect":      func() geom.Shape { return geom.RotatedRect(p, 0.3, 1, 2) },
		"trapezoid": func() geom.Shape { return geom.Trapezoid(p, 0.3, 1, 0, 9) },
		"sector":    func() geom.Shape { return geom.Sector(p, 0.3, 1, 9) },
		"half disc": func() geom.Shape { return geom.Sector(p, 0.3, math.Pi, 9) },
		"cuboid":    func() geom.Shape { return geom.Cuboid(p, geom.Yaw(0.3), p) },
		"frustum":   func() geom.Shape { return geom.Frustum(p, geom.Look(p, v3(0, 0, 1)), 1, 0.1, 9, 1.5) },
		"capsule":   func() geom.Shape { return geom.Capsule(origin, p, 2) },
		"rotate":    func() geom.Shape { return geom.Sector(p, 0.3, 1, 9).Rotate(geom.Yaw(2)) },
		"geo":       func() geom.Shape { return geom.GeoCircle(2.3, 48.8, 500) },
		"translate": func() geom.Shape { return polygon.Translate(p) },
	}
}

// probes returns boxes and points around the samples: 3D, flat, and on a grid.
func probes() []geom.Box {
	g := newGen(1)
	boxes := make([]geom.Box, 512)
	for i := range boxes {
		g.grid = i%4 == 0
		if boxes[i] = g.box(9); i%3 == 0 {
			boxes[i].Min.Z, boxes[i].Max.Z = 0, 0
		}
	}
	return boxes
}

func TestNothingAllocates(t *testing.T) {
	check := func(name string, f func()) {
		if n := testing.AllocsPerRun(3, f); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
	for name, build := range constructors() {
		check("building "+name, func() { shapeSink = build() })
	}
	boxes, shapes := probes(), samples()
	shapes["round circle"], shapes["round view"] = geom.Circle(origin, 5), geom.Frustum(origin, level, math.Pi/2, 0, 8, 1)
	shapes["round sector"], shapes["round polygon"] = geom.Sector(origin, 0, math.Pi/2, 5), geom.Polygon(square, hole)
	shapes["flat cuboid"] = geom.Cuboid(origin, geom.Yaw(0.3), v2(9, 7))
	for name, s := range shapes {
		check("testing "+name, func() {
			for _, b := range boxes {
				boolSink = s.Overlaps(b) != s.Covers(b) != s.Equal(s) != (s.Err() == nil) != s.Bounds().Overlaps(b)
			}
		})
	}
	for name, s := range samples() {
		check("margins and sweeps of "+name, func() {
			for i, b := range boxes[1:] {
				boolSink = s.Near(b, 0.77) != s.Crosses(boxes[i], b)
			}
		})
	}
	check("rays and oriented boxes", func() {
		ray, o := geom.NewRay(origin, v2(1, 2)), geom.OrientedBox{Rotation: geom.Yaw(0.3), Size: v2(9, 7)}
		for _, b := range boxes {
			_, hit := ray.Hit(b)
			boolSink = hit != o.Overlaps(geom.OrientedBox{Center: b.Min, Rotation: geom.Yaw(b.Max.X), Size: b.Size()})
		}
	})
}

func BenchmarkBuild(b *testing.B) {
	all := constructors()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		b.Run(name, func(b *testing.B) {
			for build := all[name]; b.Loop(); {
				shapeSink = build()
			}
		})
	}
}

func benchmarkShapes(b *testing.B, ask func(s *geom.Shape, box *geom.Box) bool) {
	boxes, shapes := probes(), samples()
	ring := star(newGen(1), 5000)
	for i := range ring {
		ring[i] = ring[i].Scale(0.1)
	}
	shapes["polygon5000"] = geom.Polygon(ring)
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		b.Run(name, func(b *testing.B) {
			s := shapes[name]
			for i := 0; b.Loop(); i++ {
				boolSink = ask(&s, &boxes[i&511])
			}
		})
	}
}

func BenchmarkOverlaps(b *testing.B) {
	benchmarkShapes(b, func(s *geom.Shape, box *geom.Box) bool { return s.Overlaps(*box) })
}

func BenchmarkNear(b *testing.B) {
	benchmarkShapes(b, func(s *geom.Shape, box *geom.Box) bool { return s.Near(*box, 0.77) })
}

func BenchmarkCrosses(b *testing.B) {
	benchmarkShapes(b, func(s *geom.Shape, box *geom.Box) bool { return s.Crosses(*box, box.Translate(v2(1.3, 0.7))) })
}

func BenchmarkRayHit(b *testing.B) {
	boxes, ray := probes(), geom.NewRay(v3(-9, -8, -1), v3(1, 0.9, 0.1))
	for i := 0; b.Loop(); i++ {
		_, boolSink = ray.Hit(boxes[i&511])
	}
}

func BenchmarkOrientedOverlaps(b *testing.B) {
	boxes, o := probes(), geom.OrientedBox{Rotation: geom.Yaw(0.3), Size: v3(9, 7, 8)}
	turn := geom.AxisAngle(v3(1, 2, 3), 1)
	for i := 0; b.Loop(); i++ {
		boolSink = o.Overlaps(geom.OrientedBox{Center: boxes[i&511].Min, Rotation: turn, Size: v3(3, 4, 5)})
	}
}

func BenchmarkSmallPolygon(b *testing.B) {
	ring := star(newGen(1), 8)
	b.ReportAllocs()
	for b.Loop() {
		shapeSink = geom.Polygon(ring)
	}
}
