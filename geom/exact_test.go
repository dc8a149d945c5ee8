package geom_test

import (
	"math"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

// Each question is asked at a random place, and on both sides of the very
// rounding at which the package changes its answer.
func TestShapesAgreeWithExactTwin(t *testing.T) {
	for _, kind := range twinned {
		t.Run(kind, func(t *testing.T) {
			seeds := 42
			if kind == "polygon" || kind == "capsule" || kind == "stadium" {
				seeds = 14
			}
			var seen tally
			for seed := range scaled(seeds) {
				g := newGen(seed)
				s, w := g.shape(t, kind)
				b, end, margin := g.box(6), g.box(8), g.length(3)
				for _, q := range []struct {
					name      string
					got, want func(geom.Vec) bool
				}{
					{
						"Overlaps",
						func(d geom.Vec) bool { return s.Overlaps(b.Translate(d)) },
						func(d geom.Vec) bool { return w.near(0, b.Translate(d)) },
					}, {
						"Near",
						func(d geom.Vec) bool { return s.Near(b.Translate(d), margin) },
						func(d geom.Vec) bool { return w.near(margin, b.Translate(d)) },
					}, {
						"Crosses",
						func(d geom.Vec) bool { return s.Crosses(b.Translate(d), end.Translate(d)) },
						func(d geom.Vec) bool { return w.near(0, b.Translate(d), end.Translate(d)) },
					},
				} {
					var moves []geom.Vec
					for try := 0; try < 100 && moves == nil; try++ {
						moves = edge(g.vec(10), q.got)
					}
					for _, d := range append(moves, geom.Vec{}) {
						want := q.want(d)
						if seen.add(want); q.got(d) != want {
							t.Fatalf("seed %d: %s of %v (to %v, margin %v) moved by %v is not %v", seed, q.name, b, end, margin, d, want)
						}
					}
				}
			}
			seen.check(t)
		})
	}
}

// Polygons are checked exactly above, so one just inside and one just outside
// can vouch for a curved shape everywhere but in the sliver between them.
func TestCurvedShapesLieBetweenPolygons(t *testing.T) {
	var seen tally
	for seed := range scaled(150) {
		g := newGen(seed)
		g.unit = 1
		origin, plane, angle, view, radius := g.vec(2), g.plane(), g.angle(), g.between(1, 8)*(math.Pi/4), g.between(1, 7)
		lo, hi := g.heights()
		const steps = 128
		fan := func(view, radius float64) geom.Shape {
			var parts [][][]geom.Vec
			for half := range 2 {
				ring := []geom.Vec{{}}
				for i := range steps + 1 {
					sin, cos := math.Sincos(angle + view/2*(float64(half-1)+float64(i)/steps))
					ring = append(ring, v2(cos, sin).Scale(radius))
				}
				parts = append(parts, [][]geom.Vec{lay(plane, ring)})
			}
			return geom.MultiPolygon(parts...).On(plane).Translate(origin).Heights(lo, hi)
		}
		s := geom.Sector(origin, angle, view, radius).On(plane).Heights(lo, hi)
		inner, outer := fan(view-1e-6, radius*0.999), fan(view+1e-6, radius*1.001)
		for range 100 {
			b, end, margin := g.box(8), g.box(8), g.length(3)
			for name, ask := range map[string]func(geom.Shape) bool{
				"Overlaps": func(s geom.Shape) bool { return s.Overlaps(b) },
				"Near":     func(s geom.Shape) bool { return s.Near(b, margin) },
				"Crosses":  func(s geom.Shape) bool { return s.Crosses(b, end) },
			} {
				got := ask(s)
				if seen.add(got); got && !ask(outer) || !got && ask(inner) {
					t.Fatalf("seed %d: %s of %v (to %v, margin %v) = %v", seed, name, b, end, margin, got)
				}
			}
		}
	}
	seen.check(t)
}

func TestOrientedBoxesAgreeWithExactTwin(t *testing.T) {
	var seen tally
	for seed := range scaled(120) {
		g := newGen(seed)
		a := geom.OrientedBox{Center: g.vec(2), Rotation: g.rotation(), Size: g.size(6)}
		b := geom.OrientedBox{Center: g.vec(2), Rotation: g.rotation(), Size: g.size(6)}
		way := g.vec(12)
		switch seed % 5 {
		case 0: // 2D
			a.Rotation, b.Rotation = geom.Yaw(g.angle()), geom.Yaw(g.angle())
			a.Center.Z, b.Center.Z, a.Size.Z, b.Size.Z, way.Z = 0, 0, 0, 0, 0
		case 1:
			b.Rotation = a.Rotation
		}
		moved := func(d geom.Vec) geom.OrientedBox {
			return geom.OrientedBox{Center: b.Center.Add(d), Rotation: b.Rotation, Size: b.Size}
		}
		for _, d := range append(edge(way, func(d geom.Vec) bool { return a.Overlaps(moved(d)) }), geom.Vec{}) {
			b := moved(d)
			want := within(solidHull(t, a.Shape(), false), solidHull(t, b.Shape(), false), zero())
			if seen.add(want); a.Overlaps(b) != want || b.Overlaps(a) != want {
				t.Fatalf("seed %d: overlap of %v and %v is not %v", seed, a, b, want)
			}
		}
		checkEncloses(t, seed, a.Bounds(), twin{hulls: []hull{solidHull(t, a.Shape(), false)}}, inf)
	}
	seen.check(t)
}

func TestBoundsHoldTheShapeAndLittleElse(t *testing.T) {
	for _, kind := range twinned {
		for seed := range scaled(60) {
			g := newGen(seed)
			s, w := g.shape(t, kind)
			checkEncloses(t, seed, s.Bounds(), w, 1e-12*g.unit+1e-300)
		}
	}
}

func checkEncloses(t *testing.T, seed int, b geom.Box, w twin, spare float64) {
	t.Helper()
	for axis := range 3 {
		for sign, limit := range map[float64]num{-1: pt(b.Min)[axis], 1: pt(b.Max)[axis]} {
			least := inf
			for _, h := range w.hulls {
				for _, p := range h {
					room := sub(mul(of(sign), sub(limit, p[axis])), of(w.radius))
					if room.Sign() < 0 {
						t.Fatalf("seed %d: bounds %v miss %v", seed, b, p)
					}
					f, _ := room.Float64()
					least = min(least, f)
				}
			}
			if least > spare && !limit.IsInf() {
				t.Fatalf("seed %d: bounds %v are %v too large", seed, b, least)
			}
		}
	}
}

func TestRaysAgreeWithExactTwin(t *testing.T) {
	var seen tally
	for seed := range scaled(300) {
		g := newGen(seed)
		from, b := g.vec(6), g.box(3)
		to := b.Center().Add(g.vec(1))
		ray, end := geom.Segment(from, to), pt(to)
		if d := to.Sub(from); seed%3 == 0 && d != (geom.Vec{}) {
			ray, end = geom.NewRay(from, d), step(pt(from), of(0x1p70), pt(d))
		}
		hits := func(d geom.Vec) bool { _, ok := ray.Hit(b.Translate(d)); return ok }
		for _, d := range append(edge(g.vec(10), hits), geom.Vec{}) {
			b := b.Translate(d)
			distance, got := ray.Hit(b)
			if seen.add(got); got != within(hull{pt(from), end}, corners(b), zero()) {
				t.Fatalf("seed %d: hit on %v = %v", seed, b, got)
			}
			if !got {
				continue
			}
			p := ray.At(distance)
			if b.Distance(p) > 1e-12*g.unit || math.Abs(p.Sub(from).Len()-distance) > 1e-12*g.unit ||
				(distance == 0) != b.Contains(geom.Point(from)) {
				t.Fatalf("seed %d: distance %v to %v", seed, distance, b)
			}
			if _, sooner := geom.Segment(from, ray.At(distance*0.999)).Hit(b.Grow(-1e-9 * g.unit)); sooner && distance > 0 {
				t.Fatalf("seed %d: %v is hit before %v", seed, b, distance)
			}
		}
	}
	seen.check(t)
}
