package geom_test

import (
	"math"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

func TestGeoCircleAgreesWithDistance(t *testing.T) {
	var seen tally
	for seed := range scaled(300) {
		g := newGen(seed)
		center := v2(g.between(-6, 6)*30, g.between(-3, 3)*30)
		radius := math.Pow(10, g.between(0, 7)) * 1.9
		s := geom.GeoCircle(center.X, center.Y, radius)
		g.grid = false
		spread := min(radius/5e4, 180)
		for range 10 {
			p := v2(math.Remainder(center.X+g.between(-1, 1)*[]float64{spread, 180}[g.IntN(2)], 360), center.Y+g.between(-1, 1)*spread)
			b := geom.Rect(p.X, min(max(p.Y, -90), 90), min(p.X+g.length(1)*spread, 180), min(max(p.Y+g.length(1)*spread, -90), 90))

			// The nearest place is on one of three meridians. Sample them.
			const steps = 64
			nearest := inf
			for _, x := range []float64{b.Min.X, b.Max.X, clamp(center, b).X} {
				for i := range steps + 1 {
					nearest = min(nearest, geom.GeoDistance(center, v2(x, b.Min.Y+b.Size().Y*float64(i)/steps)))
				}
			}
			got, doubt := s.Overlaps(b), b.Size().Y/steps*111200/2
			if seen.add(got); got && nearest-doubt > radius+1e-6 || !got && nearest < radius-1e-6 {
				t.Fatalf("seed %d: %v m around %v and %v, %v m away: %v", seed, radius, center, b, nearest, got)
			}
		}
	}
	seen.check(t)
}

func TestGeoCircleWraps(t *testing.T) {
	if d := geom.GeoDistance(v2(10, 0), v2(77, 90)); math.Abs(d-10_007_557) > 1 {
		t.Errorf("equator to pole is %v m", d)
	}
	dateLine, pole := geom.GeoCircle(179.9, 0, 50_000), geom.GeoCircle(0, 89.9, 50_000)
	if !dateLine.Overlaps(at(-179.9, 0, 0)) || dateLine.Overlaps(at(0, 0, 0)) || len(dateLine.Outline(geom.XY)) != 2 {
		t.Error("wrong across the antimeridian")
	}
	if !pole.Overlaps(at(180, 89.8, 0)) || pole.Overlaps(at(180, 89.6, 0)) || !geom.GeoCircle(5, 90, 0).Overlaps(at(-120, 90, 0)) {
		t.Error("wrong over the pole")
	}
	if !geom.GeoCircle(0, 0, 1e9).Overlaps(at(180, 0, 0)) || !geom.GeoCircle(2.35, 48.85, 0).Overlaps(at(2.35, 48.85, 0)) {
		t.Error("wrong for the largest or smallest radius")
	}
	if !geom.GeoCircle(170, 10, 500).Translate(v2(20, 5)).Equal(geom.GeoCircle(-170, 15, 500)) {
		t.Error("translation does not wrap")
	}
	if !pole.CanNear() || !pole.CanCross() {
		t.Error("denies margins or sweeps")
	}
}

func outlined(t *testing.T, s geom.Shape) geom.Shape {
	t.Helper()
	var parts [][][]geom.Vec
	for _, ring := range s.Outline(geom.XY) {
		parts = append(parts, [][]geom.Vec{ring})
	}
	polygon := geom.MultiPolygon(parts...)
	if b := polygon.Bounds(); polygon.Err() != nil || b.Min.X < -180 || b.Max.X > 180 || b.Min.Y < -90 || b.Max.Y > 90 {
		t.Fatalf("the outline spans %v: %v", b, polygon.Err())
	}
	return polygon
}

func TestGeoOutlineAtThePolesAndTheAntimeridian(t *testing.T) {
	for _, k := range []geom.Vec{v2(1, 1), v2(1, -1), v2(-1, 1), v2(-1, -1)} {
		if !outlined(t, geom.GeoCircle(20*k.X, 87*k.Y, 1e6)).Overlaps(at(-160.5*k.X, 84.475*k.Y, 0)) {
			t.Errorf("%v: a place beyond the pole is left out", k)
		}
		if !outlined(t, geom.GeoCircle(179.97*k.X, -16.8*k.Y, 5000)).Overlaps(at(179.99999*k.X, -16.833*k.Y, 0)) {
			t.Errorf("%v: a place beside the antimeridian is left out", k)
		}
	}
}

func TestGeoOutlineFollowsTheCircle(t *testing.T) {
	const halfWay = 20_015_114.4
	var seen tally
	for seed := range scaled(1500) {
		g := newGen(seed)
		radius := []float64{math.Pow(10, 7*g.Float64()), halfWay * g.Float64(), halfWay / 6 * float64(g.IntN(8))}[g.IntN(3)]
		reach := min(radius/halfWay*180, 180)
		near := func(limit float64) float64 {
			x := []float64{limit, max(limit-2*reach*g.Float64(), 0), limit * g.Float64(), limit / 3 * float64(g.IntN(3))}[g.IntN(4)]
			return x * float64(1-2*g.IntN(2))
		}
		center := v2(near(180), near(90))
		polygon := outlined(t, geom.GeoCircle(center.X, center.Y, radius))
		if !polygon.Overlaps(geom.Point(center)) {
			t.Fatalf("seed %d: %v m around %v leaves out its centre", seed, radius, center)
		}
		for range 100 {
			x := []float64{center.X + reach*(4*g.Float64()-2), 360 * g.Float64(), near(180)}[g.IntN(3)]
			p := v2(math.Remainder(x, 360), min(max(center.Y+reach*(2.2*g.Float64()-1.1), -90), 90))
			beyond := geom.GeoDistance(center, p) - radius
			got := polygon.Overlaps(geom.Point(p))
			if seen.add(got); got != (beyond <= 0) && math.Abs(beyond) > 0.002*min(radius, math.Abs(halfWay-radius))+0.001 {
				t.Fatalf("seed %d: %v m around %v holds %v, which is %v m beyond it: %v", seed, radius, center, p, beyond, got)
			}
		}
	}
	seen.check(t)
}

func TestSplitAntimeridian(t *testing.T) {
	span := func(west, east float64) geom.Box { return geom.Rect(west, 1, east, 2) }
	for b, want := range map[geom.Box][]geom.Box{
		span(167, -66.9): {span(167, 180), span(-180, -66.9)},
		span(170, 190):   {span(170, 180), span(-180, -170)},
		span(-190, -170): {span(170, 180), span(-180, -170)},
		span(200, 210):   {span(-160, -150)},
		span(-10, 180):   {span(-10, 180)},
		span(0, 360):     {span(-180, 180)},
	} {
		if got, err := geom.SplitAntimeridian(b); err != nil || !slices.Equal(got, want) {
			t.Errorf("%v: got %v, %v", b, got, err)
		}
	}
}
