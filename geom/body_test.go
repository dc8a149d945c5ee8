package geom_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

var bodyKinds = []string{"point", "sphere", "capsule", "box", "cuboid"}

// body returns a shape that is a body, in 2D if flat.
func (g *gen) body(kind string, flat bool) geom.Shape {
	keep := func(v geom.Vec) geom.Vec {
		if flat {
			v.Z = 0
		}
		return v
	}
	switch at := keep(g.vec(2)); kind {
	case "point":
		return geom.Sphere(at, 0)
	case "sphere":
		return geom.Sphere(at, g.length(3))
	case "capsule":
		return geom.Capsule(keep(g.vec(3)), keep(g.vec(3)), g.length(2)).Translate(at)
	case "box":
		return geom.Box{Min: at, Max: at.Add(keep(g.size(4)))}.Shape()
	default:
		if flat {
			return geom.Cuboid(at, geom.Yaw(g.angle()), keep(g.size(6)))
		}
		return geom.Cuboid(at, g.rotation(), g.size(6))
	}
}

// bodyOf returns a shape's body, and the hull and radius that its encoding gives.
func bodyOf(t testing.TB, s geom.Shape) (*geom.Body, hull, num) {
	t.Helper()
	b, err := s.Body()
	if err != nil {
		t.Fatal(err)
	}
	v := values(t, s)
	vec := func(i int) geom.Vec { return v3(v[i], v[i+1], v[i+2]) }
	switch len(v) {
	case 4:
		return &b, hull{pt(vec(0))}, of(v[3])
	case 6:
		return &b, corners(geom.Box{Min: vec(0), Max: vec(3)}), zero()
	case 10:
		return &b, hull{pt(vec(3)), pt(vec(6))}.moved(pt(vec(0))), of(v[9])
	}
	return &b, solidHull(t, s, false), zero()
}

// moved returns the hull around copies of h at several places.
func (h hull) moved(places ...point) (all hull) {
	for _, at := range places {
		for _, p := range h {
			all = append(all, step(p, of(1), at))
		}
	}
	return all
}

func justBody(s geom.Shape) *geom.Body {
	b, _ := s.Body()
	return &b
}

func eachPairOfBodies(t *testing.T, seeds int, check func(g *gen, flat bool, a, b geom.Shape, seen *tally) string) {
	var seen tally
	for i, first := range bodyKinds {
		for j, second := range bodyKinds {
			for n := range scaled(seeds) {
				seed, flat := n+(5*i+j)*1001, n/2%2 == 0
				g := newGen(seed)
				if fault := check(g, flat, g.body(first, flat), g.body(second, flat), &seen); fault != "" {
					t.Fatalf("seed %d, %s and %s, flat %v: %s", seed, first, second, flat, fault)
				}
			}
		}
	}
	seen.check(t)
}

// nearEdge returns the shape, and copies on both sides of the rounding at which an answer changes.
func (g *gen) nearEdge(s geom.Shape, flat bool, answer func(*geom.Body) bool) []geom.Shape {
	var moves []geom.Vec
	for try := 0; try < 30 && moves == nil; try++ {
		d := g.vec(5)
		if flat {
			d.Z = 0
		}
		moves = edge(d, func(d geom.Vec) bool { return answer(justBody(s.Translate(d))) })
	}
	shapes := []geom.Shape{s}
	for _, d := range moves {
		shapes = append(shapes, s.Translate(d))
	}
	return shapes
}

func TestBodiesTouchAsTheTwinSays(t *testing.T) {
	eachPairOfBodies(t, 6, func(g *gen, flat bool, first, second geom.Shape, seen *tally) string {
		a, hullA, radiusA := bodyOf(t, first)
		for _, s := range g.nearEdge(second, flat, a.Overlaps) {
			b, hullB, radiusB := bodyOf(t, s)
			want := within(hullA, hullB, add(radiusA, radiusB))
			if seen.add(want); a.Overlaps(b) != want || b.Overlaps(a) != want {
				return "the answer is wrong"
			}
			if b.Bounds() != s.Bounds() {
				return "the body and its shape have different bounds"
			}
		}
		return ""
	})
}

func TestCastsAgreeWithTheTwin(t *testing.T) {
	eachPairOfBodies(t, 6, func(g *gen, flat bool, mover, target geom.Shape, seen *tally) string {
		from, to := g.vec(8), g.vec(2)
		if g.IntN(6) == 0 { // which mostly starts inside
			from = g.vec(1)
		}
		if flat {
			from.Z, to.Z = 0, 0
		}
		if g.IntN(10) == 0 {
			to = from
		}
		ray, end := geom.Segment(from, to), pt(to)
		if d := to.Sub(from); g.IntN(3) == 0 && d != (geom.Vec{}) {
			ray, end = geom.NewRay(from, d), step(pt(from), of(0x1p70), pt(d))
		}
		a, hullA, radiusA := bodyOf(t, mover)
		for _, s := range g.nearEdge(target, flat, func(b *geom.Body) bool { _, ok := a.Cast(ray, b); return ok }) {
			b, hullB, radiusB := bodyOf(t, s)
			radius, fine, coarse := add(radiusA, radiusB), of(1e-9*g.unit), 1e-4*g.unit
			c, got := a.Cast(ray, b)
			if seen.add(got); got != within(hullA.moved(pt(from), end), hullB, radius) {
				return "hit or miss is wrong"
			}
			if !got {
				continue
			}
			there := hullA.moved(pt(ray.At(c.Distance)))
			switch {
			case !within(there, hull{pt(c.Point)}, add(radiusA, fine)) || !within(hullB, hull{pt(c.Point)}, add(radiusB, fine)):
				return "the point is not on both"
			case c.Distance > coarse && within(hullA.moved(pt(from), pt(ray.At(c.Distance-coarse))), hullB, radius) && !grazes(c, to.Sub(from)):
				return "they touch sooner"
			case c.Distance == 0 && c.Normal != geom.Vec{}:
				return "there is a normal at the start"
			case c.Distance == 0:
				continue
			case math.Abs(c.Normal.Len()-1) > 1e-12:
				return "the normal is not of length 1"
			}
			n := pt(c.Normal)
			if room := sub(sub(dot(there.extreme(n, -1), n), dot(hullB.extreme(n, 1), n)), radius); room.Cmp(of(-1e-6*g.unit)) < 0 {
				return "the normal does not separate them"
			}
		}
		return ""
	})
}

// grazes reports whether a move runs along the surface, where rounding decides how soon it touches.
func grazes(c geom.Contact, way geom.Vec) bool { return math.Abs(c.Normal.Dot(way)) < 1e-9*way.Len() }

func TestKnownContacts(t *testing.T) {
	point, ball, crate := geom.Sphere(origin, 0), geom.Sphere(origin, 1), box(-1, -1, -1, 1, 1, 1).Shape()
	east, wall, west := geom.NewRay(origin, v2(3, 0)), box(10, -5, -5, 11, 5, 5).Shape(), v2(-1, 0)
	for name, c := range map[string]struct {
		mover, target geom.Shape
		ray           geom.Ray
		want          geom.Contact
	}{
		"ray on wall":       {point, wall, east, geom.Contact{Distance: 10, Point: v2(10, 0), Normal: west}},
		"ball on wall":      {ball, wall, east, geom.Contact{Distance: 9, Point: v2(10, 0), Normal: west}},
		"crate on wall":     {crate, wall, east, geom.Contact{Distance: 9, Point: v2(10, 0), Normal: west}},
		"ball on ball":      {ball, geom.Sphere(v2(8, 0), 2), east, geom.Contact{Distance: 5, Point: v2(6, 0), Normal: west}},
		"ray on post":       {point, geom.Capsule(v3(8, 0, -3), v3(8, 0, 5), 2), east, geom.Contact{Distance: 6, Point: v2(6, 0), Normal: west}},
		"ends on the wall":  {ball, wall, geom.Segment(origin, v2(9, 0)), geom.Contact{Distance: 9, Point: v2(10, 0), Normal: west}},
		"along a wall":      {point, wall, geom.NewRay(v2(0, 5), v2(1, 0)), geom.Contact{Distance: 10, Point: v2(10, 5), Normal: west}},
		"from inside":       {point, ball, east, geom.Contact{}},
		"no length, inside": {point, crate, geom.Segment(origin, origin), geom.Contact{}},
	} {
		if got, ok := justBody(c.mover).Cast(c.ray, justBody(c.target)); !ok || got != c.want {
			t.Errorf("%s: %+v, %v", name, got, ok)
		}
	}
	if _, ok := new(geom.Body).Cast(geom.NewRay(origin, origin), justBody(ball)); ok {
		t.Error("an invalid ray hits")
	}
}

func TestBodiesDoNotAllocate(t *testing.T) {
	g := newGen(1)
	var bodies []*geom.Body
	for i := range 20 {
		bodies = append(bodies, justBody(g.body(bodyKinds[i%5], i < 10)))
	}
	ray := geom.Segment(v2(-7, 0.3), v2(5, 0.1))
	if n := testing.AllocsPerRun(1, func() {
		for i, a := range bodies {
			for _, b := range bodies[:i] {
				_, hit := a.Cast(ray, b)
				boolSink = hit != a.Overlaps(b)
			}
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestBadCapsulesBodiesAndRotationsAreRefused(t *testing.T) {
	bodyErr := func(s geom.Shape) error { _, err := s.Body(); return err }
	for want, err := range map[string]error{
		"capsule radius -2 is negative": geom.Capsule(origin, v2(1, 0), -2).Err(),
		"capsule end (NaN, 0, 0)":       geom.Stadium(origin, v2(nan, 0), 1).Err(),
		"beyond the range":              geom.Capsule(origin, v2(1e308, 0), 1e308).Err(),
		"sphere radius -1":              bodyErr(geom.Sphere(origin, -1)),
		"use a Sphere for a Circle":     bodyErr(geom.Circle(origin, 1)),
		"use a Capsule for a Stadium":   bodyErr(geom.Stadium(origin, v2(1, 0), 1)),
		"a Cuboid for a RotatedRect":    bodyErr(geom.RotatedRect(origin, 1, 2, 3)),
		"use Box.Shape for an Area":     bodyErr(geom.Area(0, 0, 1, 1)),
		"box min X is -Inf":             bodyErr(everything.Shape()),
		"angle NaN":                     geom.Circle(origin, 1).Rotate(geom.Yaw(nan)).Err(),
		"infinite side":                 geom.Area(0, 0, inf, 1).Rotate(geom.Yaw(1)).Err(),
		"custom or geographic":          geom.GeoCircle(0, 0, 1).Rotate(geom.Rotation{}).Err(),
	} {
		if !errors.Is(err, geom.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRotatedShapesHoldTheRotatedPoints(t *testing.T) {
	for _, kind := range allKinds {
		if strings.HasPrefix(kind, "geo") {
			continue
		}
		var seen tally
		for seed := range scaled(30) {
			g := newGen(seed)
			g.unit = 1
			s, _ := g.shape(t, kind)
			r := g.rotation()
			if solid := strings.Contains("box sphere cuboid frustum capsule", kind); !solid {
				r = geom.AxisAngle([]geom.Vec{geom.XY: {Z: 1}, geom.XZ: {Y: 1}}[s.Plane()], g.angle())
			}
			turned := s.Rotate(r)
			if back, _, err := geom.DecodeShape(encode(t, turned), nil); err != nil || !back.Equal(turned) {
				t.Fatalf("%s, seed %d: it cannot be saved: %v", kind, seed, err)
			}
			for range 30 {
				p := g.vec(3)
				here, there := geom.Point(p), geom.Point(r.Apply(p))
				if seen.add(s.Overlaps(here)); s.Overlaps(here) && !turned.Overlaps(there.Grow(1e-9)) || turned.Overlaps(there) && !s.Overlaps(here.Grow(1e-9)) {
					t.Fatalf("%s, seed %d: %v", kind, seed, p)
				}
			}
		}
		if seen.yes == 0 && !testing.Short() {
			t.Errorf("no point was in a %s", kind)
		}
	}
}

func TestGroundShapesTurnWithTheHeadingAlone(t *testing.T) {
	cone := geom.Sector(origin, 0, 0.2, 10)
	for _, c := range []struct {
		plane   geom.Plane
		look    geom.Rotation
		towards geom.Vec
	}{
		{geom.XY, geom.Look(v3(0, 1, 5), v3(0, 0, 1)), v2(0, 9)},
		{geom.XZ, geom.Look(v3(0, 5, -1), v3(0, 1, 0)), v3(0, 0, -9)},
		{geom.XY, geom.Yaw(math.Pi).Compose(geom.AxisAngle(v2(0, 1), math.Pi/2)), v2(-9, 0)},
	} {
		if turned := cone.On(c.plane).Rotate(c.look); !turned.Overlaps(geom.Point(c.towards)) || turned.Overlaps(at(9, 0, 0)) {
			t.Errorf("the cone on %v does not point to %v", c.plane, c.towards)
		}
	}
}

// A stadium is the circles along its core, and those are checked with their heights elsewhere.
func TestStadiumsWithHeightsLieBetweenCircles(t *testing.T) {
	var seen tally
	for seed := range scaled(60) {
		g := newGen(seed)
		g.unit = 1
		a, b, radius, plane := g.vec(3), g.vec(3), g.between(0, 2), g.plane()
		lo, hi := g.heights()
		box, end, margin := g.box(5), g.box(8), g.length(3)
		for _, ask := range []func(geom.Shape) bool{
			func(s geom.Shape) bool { return s.Near(box, margin) },
			func(s geom.Shape) bool { return s.Crosses(box, end) },
		} {
			var inner, outer bool
			for i := range 65 {
				at := a.Add(b.Sub(a).Scale(float64(i) / 64))
				inner = inner || radius > 0 && ask(geom.Circle(at, radius*0.999).On(plane).Heights(lo, hi))
				outer = outer || ask(geom.Circle(at, radius+0.1).On(plane).Heights(lo, hi))
			}
			got := ask(geom.Stadium(a, b, radius).On(plane).Heights(lo, hi))
			if seen.add(got); got && !outer || !got && inner {
				t.Fatalf("seed %d: %v", seed, got)
			}
		}
	}
	seen.check(t)
}
