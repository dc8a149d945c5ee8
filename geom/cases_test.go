package geom_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

var (
	origin geom.Vec
	level  geom.Rotation
	square = []geom.Vec{v2(0, 0), v2(10, 0), v2(10, 10), v2(0, 10)}
	hole   = []geom.Vec{v2(4, 4), v2(6, 4), v2(6, 6), v2(4, 6), v2(4, 4)}
)

func up(x float64) float64   { return math.Nextafter(x, inf) }
func down(x float64) float64 { return math.Nextafter(x, -inf) }

func TestKnownAnswers(t *testing.T) {
	type boxes = []geom.Box
	closeUp := boxes{geom.Rect(0.2, -0.5, 1.2, 0.5), geom.Rect(-0.3, -0.5, 0.7, 0.5)}
	for name, c := range map[string]struct {
		shape   geom.Shape
		in, out boxes
	}{
		"touching":          {geom.Rect(0, 0, 1, 1).Shape(), boxes{geom.Rect(1, 1, 2, 2)}, boxes{geom.Rect(up(1), 1, 2, 2), at(1, 1, 1)}},
		"same float32":      {geom.Area(0, 0, 75.02750896, 1), boxes{at(75.02750896, 0, 9)}, boxes{geom.Rect(75.02751435, 0, 80, 1)}},
		"far away":          {geom.Circle(v2(-1e300, 5), 1), boxes{at(-1e300, 6, 0)}, boxes{at(1e23, 0, 0), at(-1e300, up(6), 0), at(1e308, 5, 0)}},
		"vast sphere":       {geom.Sphere(origin, 5*0x1p1000), boxes{at(3*0x1p1000, 0, 4*0x1p1000)}, boxes{at(3*0x1p1000, 1e-300, 4*0x1p1000)}},
		"far view":          {geom.Trapezoid(v2(1e300, 0), math.Pi/2, 1, 1, 10), boxes{at(1e300, 5, 0)}, boxes{at(1e300, -5, 0), at(up(1e300), 5, 0)}},
		"Y-up world":        {geom.Circle(origin, 5).On(geom.XZ), boxes{at(3, 100, 3), at(3, -1e9, 4)}, boxes{at(0, 0, 6)}},
		"Y-up area":         {geom.Area(0, 2, 1, 3).On(geom.XZ).Heights(7, 8), boxes{at(1, 7, 3)}, boxes{at(1, 3, 7), at(1, up(8), 3)}},
		"moved heights":     {geom.Circle(origin, 1).Heights(0, 1).Translate(v3(5, 0, 10)), boxes{at(6, 0, 11)}, boxes{at(5, 0, 1)}},
		"close trapezoid":   {geom.Trapezoid(origin, 0, math.Pi/2, 0, 10), append(closeUp, at(10, 10, 0), at(0, 0, 0)), boxes{at(5, up(5), 0)}},
		"close sector":      {geom.Sector(origin, 0, math.Pi/2, 10), append(closeUp, at(5, 5, 0), at(10, 0, 0)), boxes{at(5, up(5), 0), at(up(10), 0, 0)}},
		"close frustum":     {geom.Frustum(origin, level, math.Pi/2, 0.1, 10, 2), append(closeUp, at(10, 10, 5)), boxes{at(4, 0, up(2)), at(down(0.1), 0, 0)}},
		"wide view":         {geom.Sector(origin, 0, 1.5*math.Pi, 10), boxes{at(5, 0, 0), at(-1, 5, 0), at(-5, 5, 0), at(6, -8, 0)}, boxes{at(-5, 0, 0), at(6, up(8), 0)}},
		"full turn":         {geom.Sector(origin, 1, 2*math.Pi, 10), boxes{at(-10, 0, 0)}, boxes{at(-8, 8, 0)}},
		"nearly full turn":  {geom.Sector(origin, 1, down(2*math.Pi), 10), boxes{at(-9, 0, 0), at(9, 0, 0)}, boxes{at(-8, 8, 0)}},
		"half turn":         {geom.Sector(origin, math.Pi/2, math.Pi, 10), boxes{at(-10, 0, 0), at(10, 0, 0)}, boxes{at(3, down(0), 0)}},
		"no opening":        {geom.Sector(origin, math.Pi, 0, 10), boxes{at(-10, 0, 0), geom.Rect(-5, -1, -4, 1)}, boxes{at(1, 0, 0), at(-5, up(0), 0)}},
		"tiny opening":      {geom.Sector(origin, 0.7, 1e-16, 10), boxes{geom.Rect(3, 0, 3, 9)}, boxes{geom.Rect(-9, -9, -1, 9)}},
		"quarter turn":      {geom.RotatedRect(origin, 3*math.Pi/2, 2, 8), boxes{at(1, 4, 0), at(-1, -4, 0)}, boxes{at(up(1), 4, 0), at(up(1), -4, 0), at(1, up(4), 0)}},
		"hole":              {geom.Polygon(square, hole), boxes{at(4, 5, 0), at(10, 10, 0), geom.Rect(-9, -9, 19, 19)}, boxes{geom.Rect(up(4), up(4), down(6), 5)}},
		"bow tie":           {geom.Polygon([]geom.Vec{v2(0, 0), v2(4, 4), v2(4, 0), v2(0, 4)}), boxes{at(1, 2, 0), at(2, 2, 0)}, boxes{at(2, 1, 0)}},
		"Y-up camera":       {geom.Frustum(origin, geom.Look(v3(0, 0, -1), v3(0, 1, 0)), math.Pi/2, 1, 8, 2), boxes{at(8, 4, -8)}, boxes{at(4, 8, -8), at(0, 0, 4)}},
		"past frustum edge": {geom.Frustum(origin, level, math.Pi/2, 1, 10, 1), boxes{box(9, 10, -1, 20, 20, 1)}, boxes{box(9, up(10), -1, 20, 20, 1)}},
		"resting cuboid":    {geom.Cuboid(v3(0, 0, 1), geom.Yaw(0.3), v3(2, 2, 2)), boxes{at(0, 0, 0), at(0.5, 0, 2)}, boxes{at(0, 0, down(0)), at(0, 0, up(2))}},
	} {
		for _, b := range c.in {
			if !c.shape.Overlaps(b) {
				t.Errorf("%s: misses %v (%v)", name, b, c.shape.Err())
			}
		}
		for _, b := range append(c.out, at(nan, nan, 0), geom.Rect(99, -99, -99, 99)) {
			if c.shape.Overlaps(b) || c.shape.Covers(b) || c.shape.Crosses(b, b) {
				t.Errorf("%s: overlaps %v", name, b)
			}
		}
	}
}

func TestTunnellingAndFlicker(t *testing.T) {
	wall := geom.Area(10, 0, 10.1, 10)
	if !wall.Crosses(at(0, 5, 0), at(20, 5, 0)) || wall.Crosses(at(0, 5, 0), at(20, 16, 0)) {
		t.Error("wrong answer for a move through or past a thin wall")
	}
	floor := geom.Polygon(square, hole).Heights(0, 1)
	if !floor.Crosses(at(1, 1, 9), at(2, 2, -9)) || floor.Crosses(at(5, 5, 9), at(5.5, 5, -9)) || floor.Crosses(at(1, 1, 90), at(20, 1, -1)) {
		t.Error("wrong answer for a fall through a floor, through its hole or past it")
	}
	zone := geom.Area(0, 0, 10, 10)
	if !zone.Near(at(10.1, 5, 0), 0.5) || !zone.Near(at(10.5, 5, 0), 0.5) || zone.Near(at(10.4, 10.4, 0), 0.5) || zone.Near(at(10.1, 5, 0), nan) {
		t.Error("the margin is not a distance")
	}
	if can := geom.Circle(origin, 1).Heights(0, 1); !can.Near(at(4, 0, 5), 5) || can.Near(at(4, 0, up(5)), 5) || !can.Near(at(1e300, 0, 0), inf) {
		t.Error("the margin does not combine ground and height")
	}
}

func TestKnownRays(t *testing.T) {
	cube := box(-10, -10, -10, 10, 10, 10)
	for name, c := range map[string]struct {
		ray  geom.Ray
		box  geom.Box
		want float64 // negative for a miss
	}{
		"down":           {geom.NewRay(v3(0, 20, 0), v3(0, -7, 0)), cube, 10},
		"inside":         {geom.NewRay(origin, v3(1, 2, 3)), cube, 0},
		"away":           {geom.NewRay(v3(0, 20, 0), v3(0, 1, 0)), cube, -1},
		"along a face":   {geom.NewRay(v3(10, 20, 10), v3(0, -1, 0)), cube, 10},
		"ends on a face": {geom.Segment(v2(20, 0), v2(10, 0)), cube, 10},
		"stops short":    {geom.Segment(v2(20, 0), v2(up(10), 0)), cube, -1},
		"one point":      {geom.Segment(origin, origin), cube, 0},
		"point outside":  {geom.Segment(v2(20, 0), v2(20, 0)), cube, -1},
		"at a point":     {geom.NewRay(origin, v2(3, 4)), at(6, 8, 0), 10},
		"half-space":     {geom.NewRay(origin, v2(3, 4)), box(3, -inf, -inf, inf, inf, inf), 5},
		"tiny direction": {geom.NewRay(origin, v2(5e-324, 0)), at(2, 0, 0), 2},
		"lopsided":       {geom.NewRay(origin, v2(0x1p600, 0x1p-600)), box(0, 0x1p-1000, 0, inf, 1, 0), 0x1p200},
		"invalid":        {geom.Ray{}, everything, -1},
	} {
		if d, ok := c.ray.Hit(c.box); ok != (c.want >= 0) || ok && d != c.want {
			t.Errorf("%s: got %v, %v; want %v", name, d, ok, c.want)
		}
	}
}

func TestRefusalsNameTheValue(t *testing.T) {
	circle := geom.Circle(origin, 1)
	errOf := func(_ any, err error) error { return err }
	for _, c := range []struct {
		want string
		err  error
	}{
		{"min X is NaN", at(nan, nan, 0).Check()},
		{"max Y is +Inf", geom.Rect(0, 0, 1, inf).Check()},
		{"antimeridian, split", geom.Rect(167, 0, -66.9, 1).Check()},
		{"antimeridian, split", geom.Area(167, 0, -66.9, 1).Err()},
		{"min Z 2 is above max Z 1", box(0, 0, 2, 1, 1, 1).Shape().Err()},
		{"zero Shape", geom.Shape{}.On(geom.XZ).Heights(0, 1).Translate(v2(1, 1)).Err()},
		{"center (NaN, NaN, 0)", geom.Circle(v2(nan, nan), 1).On(geom.XZ).Err()},
		{"radius -2 is negative", geom.Sphere(origin, -2).Err()},
		{"radius +Inf", geom.Circle(origin, inf).Err()},
		{"angle NaN", geom.RotatedRect(origin, nan, 1, 1).Err()},
		{"width -1", geom.RotatedRect(origin, 0, -1, 1).Err()},
		{"view angle 90", geom.Trapezoid(origin, 0, 90, 0, 1).Err()},
		{"view angle 3.14", geom.Frustum(origin, level, math.Pi, 0, 1, 1).Err()},
		{"view angle 270", geom.Sector(origin, 0, 270, 1).Err()},
		{"near distance 3", geom.Trapezoid(origin, 0, 1, 3, 2).Err()},
		{"aspect ratio 0", geom.Frustum(origin, level, 1, 0, 1, 0).Err()},
		{"range of float64", geom.Trapezoid(origin, 0, 3, 0, 1e308).Err()},
		{"range of float64", geom.Frustum(origin, level, 3, 0, 1e308, 1).Err()},
		{"range of float64", geom.Sector(v2(1e308, 0), 0, 1, 1e308).Err()},
		{"size Y -1", geom.Cuboid(origin, level, v3(1, -1, 1)).Err()},
		{"axis (0, 0, 0)", geom.Cuboid(origin, geom.AxisAngle(origin, 1), origin).Err()},
		{"angle +Inf", geom.Yaw(1).Compose(geom.Yaw(inf)).Inverse().Err()},
		{"quaternion (0, 0, 0, 0)", geom.Transform{Rotation: geom.Quaternion(0, 0, 0, 0)}.Check()},
		{"forward direction (0, 0, 0)", geom.OrientedBox{Rotation: geom.Look(origin, v2(0, 1))}.Check()},
		{"has 2 vertices", geom.Polygon(square, square[:2]).Err()},
		{"ring 0, vertex 1 (NaN", geom.Polygon([]geom.Vec{{}, v2(nan, 0), v2(1, 1)}).Err()},
		{"no parts", geom.MultiPolygon().Err()},
		{"part 0 has no rings", geom.MultiPolygon(nil).Err()},
		{"give its vertices as X and Z", geom.Polygon(square).On(geom.XZ).Err()},
		{"Plane(7)", circle.On(7).Err()},
		{"heights 2 to 1", circle.Heights(2, 1).Err()},
		{"needs a ground shape", geom.Sphere(origin, 1).Heights(0, 1).Err()},
		{"needs a ground shape", everything.Shape().On(geom.XZ).Err()},
		{"translation (+Inf", circle.Translate(v2(inf, 0)).Err()},
		{"origin (+Inf", circle.Translate(v2(1e308, 0)).Translate(v2(1e308, 0)).Err()},
		{"nil", geom.Custom(nil).Err()},
		{"nil", geom.Custom((*halfSpace)(nil)).Err()},
		{"NaN", geom.Custom(halfSpace{nan}).Err()},
		{"latitude 91", geom.GeoCircle(0, 91, 1).Err()},
		{"radius -1", geom.GeoCircle(0, 0, -1).Err()},
		{"min Y 2", errOf(geom.SplitAntimeridian(geom.Rect(170, 2, -170, 1)))},
		{"mesh 0 at depth 1", errOf(geom.Model{Children: []geom.Model{{Meshes: []geom.Box{everything}}}}.Bounds())},
		{"direction (0, 0, 0)", geom.NewRay(origin, origin).Err()},
		{"end (NaN", geom.Segment(origin, v2(nan, 0)).Err()},
		{"zero Ray", geom.Ray{}.Err()},
	} {
		if !errors.Is(c.err, geom.ErrInvalid) || !strings.Contains(c.err.Error(), c.want) {
			t.Errorf("got %v, want ErrInvalid with %q", c.err, c.want)
		}
	}
	if err := geom.Rect(-1.7e308, 0, 1.7e308, 0).Check(); err != nil {
		t.Errorf("a finite box is refused: %v", err)
	}
	if bad := geom.Circle(origin, -1); bad.Overlaps(everything) || bad.Near(everything, 1) || bad.CanCross() || bad.Outline(geom.XY) != nil {
		t.Error("an invalid shape gives answers")
	}
}

func TestCoversSaysYesWellInside(t *testing.T) {
	for name, s := range samples() {
		if !s.Covers(box(2, 1, 0, 2.5, 1.5, 0.5)) && name != "geo" {
			t.Errorf("%s does not cover a box well inside", name)
		}
	}
}

// samples returns one shape of each kind, all around (2, 1, 0).
func samples() map[string]geom.Shape {
	eye := v3(0.1, -0.2, 0.3)
	return map[string]geom.Shape{
		"capsule":   geom.Capsule(v3(-1.1, 0.2, 0.3), v3(4.4, 2.5, 1.6), 2.7),
		"stadium":   geom.Stadium(v3(-1.1, 0.2, 0.3), v3(4.4, 2.5, 1.6), 2.7).Heights(-3.3, 4.1),
		"box":       box(-1, -2, -3, 4, 5, 6).Shape(),
		"area":      geom.Area(-5, -4, 6, 7).On(geom.XZ),
		"circle":    geom.Circle(eye, 7.3).Heights(-2, 3),
		"sphere":    geom.Sphere(eye, 7.3),
		"rect":      geom.RotatedRect(eye, 0.4, 9, 14),
		"trapezoid": geom.Trapezoid(eye, 0.4, 1.7, 0.2, 9),
		"sector":    geom.Sector(eye, 0.4, 2.2, 9),
		"polygon":   geom.Polygon(square, hole).Translate(eye),
		"cuboid":    geom.Cuboid(eye, geom.AxisAngle(v3(1, 2, 3), 0.5), v3(14, 9, 11)),
		"frustum":   geom.Frustum(eye, geom.Look(v3(3, 1, 0.2), v3(0, 0.1, 1)), 1.7, 0.2, 9, 1.5),
		"geo":       geom.GeoCircle(0.1, -0.2, 7e5),
	}
}

func TestOutlineTracesTheShape(t *testing.T) {
	g := newGen(1)
	shapes := samples()
	shapes["wide"] = geom.Sector(origin, 3, 5, 8).On(geom.XZ)
	for name, s := range shapes {
		plane := s.Plane()
		rings := s.Outline(plane)
		drawn := geom.Polygon(rings[0], rings[1:]...).On(plane)
		for range 500 {
			column := geom.Point(g.vec(11))
			if plane == geom.XY {
				column.Min.Z, column.Max.Z = -inf, inf
			} else {
				column.Min.Y, column.Max.Y = -inf, inf
			}
			blur := column.Grow(0.05)
			if s.Overlaps(column) && !drawn.Overlaps(blur) || drawn.Overlaps(column) && !s.Overlaps(blur) {
				t.Fatalf("%s: the outline is wrong at %v", name, column)
			}
		}
	}
	if ring := everything.Shape().Outline(geom.XZ)[0]; ring[2] != v3(math.MaxFloat64, 0, math.MaxFloat64) {
		t.Errorf("the outline of everything is %v", ring)
	}
}

func TestEndsOfTheRange(t *testing.T) {
	const most, least = math.MaxFloat64, math.SmallestNonzeroFloat64
	if got := box(most, -most, -inf, most, most, inf).Center(); got != v3(most, 0, 0) {
		t.Errorf("centre is %v", got)
	}
	if got := box(0x1p1023, least, 1, 0x1.8p1023, least, 3).Center(); got != v3(0x1.4p1023, least, 2) {
		t.Errorf("centre is %v", got)
	}
	if d := box(3*0x1p1000, -inf, 4*0x1p1000, inf, inf, inf).Distance(origin); d != 5*0x1p1000 {
		t.Errorf("distance is %v", d)
	}
	if err := (geom.OrientedBox{Center: v2(most, 0), Size: v2(most, 1)}).Check(); !errors.Is(err, geom.ErrInvalid) {
		t.Errorf("a box with an infinite corner: %v", err)
	}
	speck := geom.Sector(origin, 0.3, 2, 40*least)
	if got, _, err := geom.DecodeShape(encode(t, speck), nil); err != nil || !got.Overlaps(at(40*least, 0, 0)) || got.Overlaps(at(41*least, 0, 0)) {
		t.Errorf("a subnormal sector: %v", err)
	}
	if ray := geom.NewRay(v2(most, 1), v2(-most, 0)); ray.Origin() != v2(most, 1) || ray.At(most) != v2(0, 1) {
		t.Errorf("the ray reaches %v", ray.At(most))
	}
}
