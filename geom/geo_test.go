package geom_test

import (
	"math"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

func TestGeoCircleAgreesWithDistance(t *testing.T) {
	var seen tally
	for seed := range 300 * *effort {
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
	if pole.CanNear() || pole.CanCross() {
		t.Error("claims margins or sweeps")
	}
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
