package geom_test

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

var effort = flag.Int("geom.effort", 1, "multiplies the number of seeds in the seeded tests")

// scaled returns how many seeds to run in place of the usual number.
func scaled(seeds int) int {
	if testing.Short() {
		seeds /= 3
	}
	return seeds * *effort
}

// gen makes shapes and boxes. Half of the seeds stay on a small grid, where
// things touch exactly, and a few are scaled to where squares leave float64.
type gen struct {
	*rand.Rand
	grid bool
	unit float64
}

func newGen(seed int) *gen {
	g := &gen{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), grid: seed%2 == 0, unit: 1}
	if seed%7 == 6 {
		g.unit = []float64{0x1p990, 0x1p-990, 0x1p510, 0x1p-530}[seed/7%4]
	}
	return g
}

func (g *gen) between(lo, hi int) float64 {
	if g.grid {
		return float64(lo + g.IntN(hi-lo+1))
	}
	return float64(lo) + float64(g.Float64()*float64(hi-lo))
}

func (g *gen) length(hi int) float64 {
	if g.IntN(8) == 0 {
		return 0
	}
	return float64(g.between(0, hi) * g.unit)
}

func (g *gen) vec(r int) geom.Vec {
	return v3(g.between(-r, r), g.between(-r, r), g.between(-r, r)).Scale(g.unit)
}

func (g *gen) size(hi int) geom.Vec { return v3(g.length(hi), g.length(hi), g.length(hi)) }
func (g *gen) angle() float64       { return g.between(-8, 8) * (math.Pi / 4) }
func (g *gen) plane() geom.Plane    { return geom.Plane(g.IntN(2)) }

func (g *gen) box(r int) geom.Box {
	b := geom.Point(g.vec(r))
	if g.IntN(4) > 0 {
		b.Max = b.Max.Add(g.size(4))
	}
	return b
}

func (g *gen) rotation() geom.Rotation {
	switch g.IntN(4) {
	case 0:
		return geom.Yaw(g.angle())
	case 1:
		return geom.AxisAngle(v3(0, 1, 0), g.angle()).Compose(geom.Yaw(g.angle()))
	}
	return geom.Quaternion(g.between(-2, 2), g.between(-2, 2), g.between(-2, 2), g.between(1, 2))
}

func (g *gen) heights() (lo, hi float64) {
	lo = float64(g.between(-3, 1) * g.unit)
	return []float64{-inf, lo, lo}[g.IntN(3)], []float64{inf, lo + g.length(3), lo + g.length(3)}[g.IntN(3)]
}

func lay(plane geom.Plane, ring []geom.Vec) []geom.Vec {
	ring = slices.Clone(ring)
	for i, p := range ring {
		if plane == geom.XZ {
			ring[i] = v3(p.X, 0, p.Y)
		}
	}
	return ring
}

// band returns a concave ring, perhaps with a hole, and convex pieces that tile it.
func (g *gen) band() (rings, pieces [][]geom.Vec) {
	n, holed, turned := 2+g.IntN(6), g.IntN(2) == 0, g.IntN(2) == 0
	var rows [4][]geom.Vec // from bottom to top, with the hole between the middle two
	x, base := g.between(-7, -2), g.between(-2, 2)
	for i := range n {
		x += g.between(1, 2)
		ys := [4]float64{g.between(-6, -3), g.between(-2, -1), g.between(1, 2), g.between(3, 6)}
		if i <= 1 || i >= n-2 {
			ys[1], ys[2] = 0, 0
		}
		for j, y := range ys {
			p := v2(x, y+base).Scale(g.unit)
			if turned {
				p.X, p.Y = p.Y, p.X
			}
			rows[j] = append(rows[j], p)
		}
	}
	loop := func(a, b []geom.Vec) []geom.Vec {
		b = slices.Clone(b)
		slices.Reverse(b)
		return slices.Concat(a, b)
	}
	rings = [][]geom.Vec{loop(rows[0], rows[3])}
	strips := [][2]int{{0, 3}}
	if holed && n > 4 {
		rings, strips = append(rings, loop(rows[1][1:n-1], rows[2][1:n-1])), [][2]int{{0, 1}, {2, 3}}
	}
	for i := range n - 1 {
		for _, s := range strips {
			pieces = append(pieces, loop(rows[s[0]][i:i+2], rows[s[1]][i:i+2]))
		}
	}
	return rings, pieces
}

// twinned lists the kinds of shape that the twin models exactly.
var twinned = []string{"box", "area", "circle", "sphere", "rect", "trapezoid", "polygon", "cuboid", "frustum", "capsule", "stadium"}

var allKinds = append(slices.Clone(twinned), "sector", "cylinder", "geo", "slot", "geopolygon", "geocorridor")

func (g *gen) shape(t testing.TB, kind string) (s geom.Shape, w twin) {
	if kind == "geopolygon" || kind == "geocorridor" {
		g.unit = 1 // degrees
	}
	t.Helper()
	origin, plane, tall := g.vec(2), g.plane(), 64*g.unit
	lo, hi := g.heights()
	near := g.length(2)
	view, far := g.between(0, 5)*(math.Pi/6), near+g.length(6)
	switch kind {
	case "box":
		b := g.box(3)
		s, w.hulls = b.Shape(), []hull{corners(b)}
	case "area":
		b := g.box(3)
		s = geom.Area(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y).Heights(lo, hi).On(plane)
		w.hulls = []hull{prism(plane, geom.Vec{}, lo, hi, tall, b.Min, b.Max, v2(b.Min.X, b.Max.Y), v2(b.Max.X, b.Min.Y))}
	case "circle":
		s, w = geom.Circle(origin, far).On(plane), twin{[]hull{prism(plane, origin, -inf, inf, tall, geom.Vec{})}, far}
	case "sphere":
		s, w = geom.Sphere(origin, far), twin{[]hull{{pt(origin)}}, far}
	case "rect", "trapezoid":
		if s = geom.RotatedRect(origin, g.angle(), g.length(8), g.length(8)); kind == "trapezoid" {
			s = geom.Trapezoid(origin, g.angle(), view, near, far)
		}
		s = s.On(plane).Heights(lo, hi)
		v := values(t, s)[5:]
		w.hulls = []hull{prism(plane, origin, lo, hi, tall, v2(v[0], v[1]), v2(v[2], v[3]), v2(v[4], v[5]), v2(v[6], v[7]))}
	case "polygon":
		if g.IntN(2) == 0 {
			origin = geom.Vec{}
		}
		parts := make([][][]geom.Vec, 1+g.IntN(2))
		for i := range parts {
			rings, pieces := g.band()
			for _, ring := range rings {
				parts[i] = append(parts[i], lay(plane, ring))
			}
			for _, piece := range pieces {
				w.hulls = append(w.hulls, prism(plane, origin, lo, hi, tall, piece...))
			}
		}
		s = geom.MultiPolygon(parts...).On(plane).Translate(origin).Heights(lo, hi)
	case "cuboid":
		s = geom.Cuboid(origin, g.rotation(), g.size(8))
		w.hulls = []hull{solidHull(t, s, false)}
	case "frustum":
		s = geom.Frustum(origin, g.rotation(), view, near, far, g.between(1, 3)/2)
		w.hulls = []hull{solidHull(t, s, true)}
	case "capsule":
		a, b := g.vec(3), g.vec(3)
		s = geom.Capsule(a, b, near).Translate(origin)
		w = twin{[]hull{{step(pt(origin), of(1), pt(a)), step(pt(origin), of(1), pt(b))}}, near}
		if a == b { // a sphere, whose centre is rounded
			w.hulls = []hull{{pt(a.Add(origin))}}
		}
	case "stadium":
		ends := []geom.Vec{g.vec(3), g.vec(3)}
		laid := lay(plane, ends)
		s, w = geom.Stadium(laid[0], laid[1], near).On(plane).Translate(origin), twin{[]hull{prism(plane, origin, -inf, inf, tall, ends...)}, near}
	case "slot":
		s = geom.Stadium(g.vec(3), g.vec(3), near).On(plane).Heights(lo, hi)
	case "sector":
		s = geom.Sector(origin, g.angle(), g.between(0, 8)*(math.Pi/4), far).On(plane).Heights(lo, hi)
	case "cylinder":
		s = geom.Circle(origin, far).On(plane).Heights(lo, hi)
	case "geopolygon":
		rings, _ := g.band()
		s = geom.GeoPolygon(rings[0], rings[1:]...).On(plane).Heights(lo, hi)
	case "geocorridor":
		s = geom.GeoCorridor(g.between(0, 3)*1e5, []geom.Vec{g.vec(4), g.vec(4), g.vec(4)}).On(plane).Heights(lo, hi)
	case "geo":
		s = geom.GeoCircle(g.between(-3, 3), g.between(-3, 3), g.between(0, 6)*1e5).On(plane).Heights(lo, hi)
	}
	if err := s.Err(); err != nil {
		t.Fatal(err)
	}
	return s, w
}

// edge returns two moves, a rounding apart, between which the answer changes.
// It returns none if the answer is the same at zero and at d.
func edge(d geom.Vec, answer func(move geom.Vec) bool) []geom.Vec {
	a, b, first := geom.Vec{}, d, answer(geom.Vec{})
	if answer(b) == first {
		return nil
	}
	for range 60 {
		if m := a.Add(b).Scale(0.5); answer(m) == first {
			a = m
		} else {
			b = m
		}
	}
	return []geom.Vec{a, b}
}

// tally fails a test whose cases were nearly all of one answer.
type tally struct{ yes, no int }

func (c *tally) add(answer bool) {
	if answer {
		c.yes++
	} else {
		c.no++
	}
}

func (c *tally) check(t *testing.T) {
	t.Helper()
	if min(c.yes, c.no)*20 <= c.yes+c.no {
		t.Errorf("lopsided cases: %d true, %d false", c.yes, c.no)
	}
}
