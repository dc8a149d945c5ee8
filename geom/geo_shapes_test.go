package geom_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

func ring(lonLat ...float64) (r []geom.Vec) {
	for p := range slices.Chunk(lonLat, 2) {
		r = append(r, v2(p[0], p[1]))
	}
	return r
}

func TestGeoPolygonsAsFilesWriteThem(t *testing.T) {
	ships, others := ring(179, -17, -179, -17, 180, -17, -180, -17, -178, -15), ring(0, -17, 176, -17, -177, -17, 181, -17)
	band, offBand := ring(0, 15, 180, 15, -180, 10, -90, 20), ring(0, 21, 0, 9, 180, 90, 0, -90)
	polar, offPolar := ring(0, -90, 77, -71, 180, -80, -180, -80, 10, -70), ring(0, -69, 180, 0, 0, 90)
	type parts = [][][]geom.Vec
	for name, c := range map[string]struct {
		parts   parts
		in, out []geom.Vec
	}{
		"jumping":     {parts{{ring(177, -20, -178, -20, -178, -15, 177, -15)}}, ships, others},
		"counting on": {parts{{ring(177, -20, 182, -20, 182, -15, 177, -15)}}, ships, others},
		"westward":    {parts{{ring(-183, -20, -178, -20, -178, -15, -183, -15)}}, ships, others},
		"cut":         {parts{{ring(177, -20, 180, -20, 180, -15, 177, -15)}, {ring(-180, -20, -178, -20, -178, -15, -180, -15)}}, ships, others},
		"both 180s":   {parts{{ring(177, -20, 180, -20, -180, -20, -178, -20, -178, -15, -180, -15, 180, -15, 177, -15)}}, ships, others},
		"up to 180":   {parts{{ring(177, -20, 180, -20, 180, -15, 177, -15)}}, ring(-180, -17), ring(-179.999, -17)},
		"0 to 360":    {parts{{ring(350, 0, 10, 0, 10, 5, 350, 5)}}, ring(0, 1, -9, 1), ring(180, 1, 11, 1)},
		"hole across": {parts{{ring(170, 0, -170, 0, -170, 9, 170, 9), ring(-181, 4, -179, 4, -179, 5, -181, 5)}}, ring(178, 4.5, 180, 6), ring(180, 4.5, -179.5, 4.5, 179.5, 4.5)},
		"band":        {parts{{ring(-180, 10, 180, 10, 180, 20, -180, 20, -180, 10)}}, band, offBand},
		"band to 360": {parts{{ring(0, 10, 0, 20, 360, 20, 360, 10)}}, band, offBand},
		"half dense":  {parts{{ring(-180, 10, -60, 10, 60, 10, 180.00000000000006, 10, 180, 20, -180, 20)}}, band, offBand},
		"overlapping": {parts{{ring(-190, 10, -60, 10, 60, 10, 190, 10, 190, 20, 60, 20, -60, 20, -190, 20), ring(174, 11, 176, 11, 176, 13, 174, 13)}}, slices.Concat(band, ring(175, 15, -175, 12)), slices.Concat(offBand, ring(175, 12))},
		"two rounds":  {parts{{ring(0, 10, 120, 10, -120, 10), ring(5, 20, -115, 20, 125, 20)}}, band, offBand},
		"world":       {parts{{ring(-180, -90, 180, -90, 180, 90, -180, 90)}}, slices.Concat(band, polar), ring(0, 91)},
		"cap":         {parts{{ring(-180, -70, -90, -70, 0, -70, 90, -70, 180, -70)}}, polar, offPolar},
		"cap, open":   {parts{{ring(30, -70, 150, -70, -90, -70)}}, polar, offPolar},
		"cap, closed": {parts{{ring(-180, -70, 0, -70, 180, -70, 180, -90, -180, -90)}}, polar, offPolar},
		"far pole":    {parts{{ring(0, 60, 120, 60, 240, 60, 240, -90, 241, -90, 241, 60)}}, ring(0, 0), ring(0, 70)},
		"tropics":     {parts{{ring(0, 10, 120, 10, -120, 10), ring(0, -10, 120, -10, -120, -10)}}, ring(5, 0), ring(5, 20, 5, -20)},
		"cap, holed":  {parts{{ring(0, 70, 120, 70, 240, 70), ring(-1, 75, 1, 75, 1, 76, -1, 76)}}, ring(0, 90, 0, 74, 180, 75.5), ring(0, 75.5, 0, 69)},
		"wide wedge":  {parts{{ring(-135, 80, 0, 80, 135, 80, 135, 90, -135, 90)}}, ring(0, 85, 134, 89), ring(180, 85, 0, 79)},
	} {
		for range 2 {
			s := geom.GeoMultiPolygon(c.parts...)
			drawn := s.Outline(geom.XY)
			if len(drawn) == 0 {
				t.Fatalf("%s: %v", name, s.Err())
			}
			for i, p := range slices.Concat(c.in, c.out) {
				if got := s.Overlaps(geom.Point(p)); got != (i < len(c.in)) || got && !s.Bounds().Overlaps(geom.Point(p)) {
					t.Errorf("%s: holds %v = %v", name, p, got)
				}
			}
			if !geom.Rect(-180, -90, 180, 90).Shape().Covers(geom.Polygon(drawn[0], drawn[1:]...).Heights(0, 0).Bounds()) {
				t.Errorf("%s is drawn off the map", name)
			}
			for _, part := range c.parts {
				slices.Reverse(part[0])
			}
		}
	}
}

func TestGeoRefusals(t *testing.T) {
	_, swapped := geom.GeoPoint(37.8, -122.4)
	_, projected := geom.GeoPoint(500_000, 40)
	line := ring(0, 0, 1, 1)
	for i, c := range []struct {
		err  error
		want string
	}{
		{swapped, "-122.4 is not within ±90 degrees; longitude comes first, so the two may be swapped"},
		{projected, "longitude 500000"},
		{geom.GeoCircle(500_000, 4e6, 1).Err(), "4e+06 is not within ±90 degrees; the coordinates may be projected"},
		{geom.GeoCircle(0, 91, 1).Err(), "swapped"},
		{geom.GeoPolygon(ring(0, 0, 1, 0, 1, 95)).Err(), "swapped (polygon part 0, ring 0, vertex 2)"},
		{geom.GeoPolygon(line).Err(), "fewer than 3"},
		{geom.GeoPolygon(ring(0, 1, 120, 1, 240, 1, 0, 2, 120, 2, 240, 2)).Err(), "more than once"},
		{geom.GeoMultiPolygon().Err(), "no parts"},
		{geom.GeoCorridor(1, ring(0, math.NaN())).Err(), "latitude NaN"},
		{geom.GeoCorridor(-1, line).Err(), "-1"},
		{geom.GeoCorridor(1).Err(), "no lines"},
		{geom.GeoCorridor(1, line).Translate(v2(1, 0)).Err(), "fixed to the Earth"},
		{geom.GeoCorridor(1, line).Rotate(geom.Rotation{}).Err(), "geographic"},
	} {
		if !strings.Contains(fmt.Sprint(c.err), c.want) {
			t.Errorf("case %d: %v, want %q", i, c.err, c.want)
		}
	}
}

// nearby returns a place within some degrees of p, which near a pole is at any longitude.
func (g *gen) nearby(p geom.Vec, degrees float64) geom.Vec {
	across := min(degrees/math.Cos(p.Y*math.Pi/180), 85)
	return v2(math.Remainder(p.X+(2*g.Float64()-1)*across, 360), min(max(p.Y+(2*g.Float64()-1)*degrees, -90), 90))
}

// lerp follows an edge the short way round.
func lerp(a, b geom.Vec, t float64) geom.Vec {
	return v2(math.Remainder(a.X+t*math.Remainder(b.X-a.X, 360), 360), a.Y+t*(b.Y-a.Y))
}

// least samples f from 0 to 1, and then ever more finely around the lowest sample.
func least(f func(t float64) float64) float64 {
	best, at := inf, 0.5
	for width, steps := 0.5, 12.0; width > 1e-5; width, steps = width/steps, 4 {
		for i, around := -steps, at; i <= steps; i++ {
			if t := min(max(around+width*i/steps, 0), 1); f(t) < best {
				best, at = f(t), t
			}
		}
	}
	return best
}

// The twin finds how near a box, still or moving, comes to an edge by searching along both.
func TestGeoShapesAgreeWithASearch(t *testing.T) {
	var seen tally
	for seed := range scaled(90) {
		g := newGen(seed)
		size := []float64{1e-4, 0.02, 8}[seed%3]
		place := v2([]float64{180, -179.99, 33}[g.IntN(3)], []float64{0, 60, -89.99, 90, -45}[g.IntN(5)])
		a, b := g.nearby(place, size), g.nearby(place, size)
		box := func() geom.Box {
			p, side := g.nearby(place, 2*size), float64(seed/3%2)*size/3
			return geom.Rect(p.X, p.Y, min(p.X+side, 180), min(p.Y+side, 90))
		}
		from, to := box(), box()
		gap := func(box geom.Box) float64 {
			return least(func(t float64) float64 { return box.GeoDistance(lerp(a, b, t)) })
		}
		moved := func(t float64) (d float64) {
			d = inf
			step := math.Remainder(to.Center().X-from.Center().X, 360) - (to.Center().X - from.Center().X)
			for _, turn := range []float64{0, -math.Round(step)} {
				end := to.Translate(v2(math.Round(step), 0))
				d = min(d, gap(geom.Box{Min: from.Min.Scale(1 - t).Add(end.Min.Scale(t)), Max: from.Max.Scale(1 - t).Add(end.Max.Scale(t))}.Translate(v2(turn, 0))))
				if math.Round(step) == 0 {
					break
				}
			}
			return d
		}
		still, moving, doubt := gap(from), least(moved), size*111e3*2e-3
		for _, slack := range []float64{-doubt, doubt} {
			want, line := slack > 0, []geom.Vec{a, b}
			if r := still + slack; r > 0 {
				seen.add(want)
				half := geom.GeoCorridor(r/2, line)
				if geom.GeoCorridor(r, line).Overlaps(from) != want || half.Near(from, r/2) != want || want && !half.NearBounds(r/2).Overlaps(from) ||
					geom.GeoPolygon([]geom.Vec{a, b, b}).Near(from, r) != want {
					t.Fatalf("seed %d: %v is %v m from %v, but within %v m is not %v", seed, from, still, line, r, want)
				}
			}
			if r := moving + slack; r > 0 && geom.GeoCorridor(r, line).Crosses(from, to) != want {
				t.Fatalf("seed %d: %v to %v comes %v m from %v, but within %v m is not %v", seed, from, to, moving, line, r, want)
			}
		}
	}
	seen.check(t)
}

func TestGeoMarginsAndMovesWithHeights(t *testing.T) {
	metre := 1 / geom.GeoDistance(v2(0, 0), v2(0, 1))
	for _, s := range []geom.Shape{
		geom.GeoCircle(180, 0, 100), geom.GeoCorridor(100, ring(179, 0, -179, 0)), geom.GeoPolygon(ring(179, -1, -179, -1, -179, 100*metre, 179, 100*metre)),
	} {
		s = s.Heights(0, 10)
		if above := at(-180, 130*metre, 50); s.Near(above, 49.9) || !s.Near(above, 50.1) || !s.Near(at(180, 0, 50), 40) || s.Near(at(180, 0, 50), 39) {
			t.Error("a margin does not combine 30 m on the ground with 40 m of height")
		}
		if !s.Crosses(at(178, 0, 5), at(-178, 0, 5)) || !s.Crosses(at(180, 0, 20), at(180, 0, -20)) || s.Crosses(at(178, 0, 11), at(-178, 0, 30)) || s.Crosses(at(-100, 0, 5), at(79, 0, 5)) {
			t.Error("wrong about a move")
		}
	}
}

func TestCorridorOutline(t *testing.T) {
	s := geom.GeoCorridor(5000, ring(179.5, 60, -179.5, 60.2, -179.4, 60.9))
	var parts [][][]geom.Vec
	for _, r := range s.Outline(geom.XY) {
		parts = append(parts, [][]geom.Vec{r})
		if i := slices.IndexFunc(r, func(p geom.Vec) bool { return !s.Near(geom.Point(p), 100) }); i >= 0 {
			t.Errorf("%v is off the corridor", r[i])
		}
	}
	if drawn := geom.MultiPolygon(parts...); !drawn.Overlaps(at(179.45, 60, 0)) || !drawn.Overlaps(at(-179.4, 60.94, 0)) {
		t.Errorf("%d rings miss an end", len(parts))
	}
}

func TestCorridorEndsNearTheSideOfABox(t *testing.T) {
	road, side := ring(-1, 0, 0, 0), geom.Rect(0.005, -1, 1, 1) // 556 m apart
	if !geom.GeoCorridor(560, road).Overlaps(side) || geom.GeoCorridor(550, road).Overlaps(side) {
		t.Error("the corridor does not end 556 m from the box")
	}
}
