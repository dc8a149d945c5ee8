package ask_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/cmd/stress/internal/ask"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
)

func sceneOf(features ...geojson.Geometry) *scenefile.Scene {
	s := &scenefile.Scene{Geometries: map[int]geojson.Geometry{}}
	for i, g := range features {
		box := geom.Point(scenefile.Paths(g)[0][0])
		for _, path := range scenefile.Paths(g) {
			for _, p := range path {
				box = box.Union(geom.Point(p))
			}
		}
		s.Boxes, s.Geometries[i] = append(s.Boxes, box), g
	}
	return s
}

func line(path ...geom.Vec) geojson.Geometry { return geojson.Geometry{Lines: [][]geom.Vec{path}} }

// squares returns a polygon whose rings lie at these distances from the origin.
func squares(halves ...float64) geojson.Geometry {
	var rings [][]geom.Vec
	for _, h := range halves {
		rings = append(rings, []geom.Vec{{X: -h, Y: -h}, {X: h, Y: -h}, {X: h, Y: h}, {X: -h, Y: h}, {X: -h, Y: -h}})
	}
	return geojson.Geometry{Polygons: [][][]geom.Vec{rings}}
}

func answer(t rapid.TB, s *scenefile.Scene) func(ask.Question, error) ask.Answer {
	return func(q ask.Question, err error) ask.Answer {
		if err != nil {
			t.Fatal(err)
		}
		a, err := q(s)
		if err != nil {
			t.Fatal(err)
		}
		return a
	}
}

// A query walks a feature's edges, and a region tests its footprint. They must agree.
func TestQueriesAgreeWithFootprints(t *testing.T) {
	point := rapid.Custom(func(t *rapid.T) geom.Vec {
		return geom.Vec{X: float64(rapid.IntRange(0, 12).Draw(t, "x")), Y: float64(rapid.IntRange(0, 12).Draw(t, "y"))}
	})
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.SliceOfNDistinct(point, 1, 7, rapid.ID).Draw(t, "path")
		g := line(path...)
		if len(path) > 2 && rapid.Bool().Draw(t, "polygon") {
			g = geojson.Geometry{Polygons: [][][]geom.Vec{{append(path, path[0])}}}
		}
		run, footprint := answer(t, sceneOf(g)), g.Shape()
		p, r := point.Draw(t, "p"), float64(rapid.IntRange(0, 4).Draw(t, "r"))
		box := geom.Rect(p.X, p.Y, p.X+r, p.Y+1)
		if got := run(ask.Touching(box.Shape(), p)).Count == 1; got != footprint.Overlaps(box) {
			t.Errorf("box: got %v", got)
		}
		near := footprint.Near(geom.Point(p), r)
		if got := run(ask.Touching(geom.Circle(p, r), p)).Count == 1; got != near {
			t.Errorf("circle: got %v", got)
		}
		if d := run(ask.Nearest(p, 1, true)).Distances[0]; math.Abs(d-r) > 1e-9 && d < r != near {
			t.Errorf("distance %v, but within %v is %v", d, r, near)
		}
	})
}

func TestExactHeights(t *testing.T) {
	run, above := answer(t, sceneOf(line(geom.Vec{}, geom.Vec{X: 8, Z: 6}), squares(20))), geom.Vec{Z: 5}
	if a := run(ask.Nearest(above, 2, false)); a.Rows[0] != 0 || math.Abs(a.Distances[0]-4) > 1e-12 || a.Distances[1] != 5 {
		t.Errorf("in 3D: %v", a)
	}
	if a := run(ask.Nearest(geom.Vec{X: 4, Y: 1}, 2, true)); a.Rows[0] != 1 || a.Distances[1] != 1 {
		t.Errorf("from above: %v", a)
	}
	for radius, want := range map[float64]int64{3.9: 0, 4: 1, 5: 2} {
		if a := run(ask.Touching(geom.Sphere(above, radius), above)); a.Count != want {
			t.Errorf("within %v: %v", radius, a)
		}
	}
}

func TestExactPairs(t *testing.T) {
	rising := line(geom.Vec{X: -3, Y: -3}, geom.Vec{X: 3, Y: 3})
	for name, c := range map[string]struct {
		a, b geojson.Geometry
		want int64
	}{
		"one inside the other": {squares(9), squares(1), 1},
		"in a hole":            {squares(9, 5), squares(1), 0},
		"filling a hole":       {squares(9, 5), squares(5), 1},
		"crossing lines":       {rising, line(geom.Vec{X: -1, Y: 2}, geom.Vec{X: 2}), 1},
		"parallel lines":       {rising, line(geom.Vec{Y: 1}, geom.Vec{X: 1, Y: 2}), 0},
	} {
		for _, s := range []*scenefile.Scene{sceneOf(c.a, c.b), sceneOf(c.b, c.a)} {
			if got := answer(t, s)(ask.Pairs, nil).Count; got != c.want {
				t.Errorf("%s: %d pairs", name, got)
			}
		}
	}
}
