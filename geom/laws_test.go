package geom_test

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
)

// widen moves some sides of b outward: by one rounding, a little, or without end.
func (g *gen) widen(b geom.Box) geom.Box {
	for i, side := range []*float64{&b.Min.X, &b.Max.X, &b.Min.Y, &b.Max.Y, &b.Min.Z, &b.Max.Z} {
		sign := float64(i%2*2 - 1)
		switch g.IntN(12) {
		case 0, 1, 2:
			*side = math.Nextafter(*side, sign*inf)
		case 3:
			*side += sign * g.length(3)
		case 4:
			*side = sign * []float64{inf, math.MaxFloat64, 1e305}[g.IntN(3)]
		}
	}
	return b
}

// These are the laws that a tree search relies on.
func TestLawsHoldAtTheEdge(t *testing.T) {
	for _, kind := range allKinds {
		t.Run(kind, func(t *testing.T) {
			var seen tally
			for seed := range scaled(100) {
				g := newGen(seed)
				if strings.HasPrefix(kind, "geo") {
					g.unit = 1
				}
				s, _ := g.shape(t, kind)
				if !s.Overlaps(everything) {
					t.Fatalf("seed %d: misses the whole world", seed)
				}
				for range 6 {
					start := g.box(3)
					for _, d := range append(edge(g.vec(12), func(d geom.Vec) bool { return s.Overlaps(start.Translate(d)) }), geom.Vec{}) {
						b := start.Translate(d)
						seen.add(s.Overlaps(b))
						if broken := brokenLaw(g, s, b); broken != "" {
							t.Fatalf("seed %d, %v: %s", seed, b, broken)
						}
					}
				}
			}
			seen.check(t)
		})
	}
}

func brokenLaw(g *gen, s geom.Shape, b geom.Box) string {
	wider, margin, hit := g.widen(b), g.length(2), s.Overlaps(b)
	world := geom.Point(geom.Vec{}).Grow(1000 * g.unit)
	cut := geom.Box{Min: clamp(wider.Min, world), Max: clamp(wider.Max, world)}
	near := s.Near(b, margin)
	switch {
	case hit && !s.Overlaps(wider):
		return "a larger box is missed"
	case s.Overlaps(wider) != s.Overlaps(cut) || s.Near(wider, margin) != s.Near(cut, margin):
		return "a far side changes the answer"
	case hit && !s.Bounds().Overlaps(b), s.IsBox() && hit != s.Bounds().Overlaps(b):
		return "the bounds disagree"
	case s.Near(b, 0) != hit || s.Crosses(b, b) != hit:
		return "no margin, or no move, differs from overlap"
	case hit && !near, near && !s.NearBounds(margin).Overlaps(b), near && !s.Near(wider, margin):
		return "the margin is inconsistent"
	}
	for _, c := range []geom.Box{b, cut} {
		for i := 0; i < 20 && s.Covers(c); i++ {
			pick := func(lo, hi float64) float64 { return []float64{lo, hi, lo + (hi-lo)*g.Float64()*0.99}[g.IntN(3)] }
			if !s.Overlaps(at(pick(c.Min.X, c.Max.X), pick(c.Min.Y, c.Max.Y), pick(c.Min.Z, c.Max.Z))) {
				return "a covered box has a point outside"
			}
		}
	}
	return ""
}

func clamp(p geom.Vec, b geom.Box) geom.Vec {
	return v3(min(max(p.X, b.Min.X), b.Max.X), min(max(p.Y, b.Min.Y), b.Max.Y), min(max(p.Z, b.Min.Z), b.Max.Z))
}

func anyVec(t *rapid.T, label string) geom.Vec {
	x := rapid.Custom(func(t *rapid.T) float64 {
		return math.Ldexp(rapid.Float64Range(-2, 2).Draw(t, "digits"), rapid.SampledFrom([]int{0, 0, 0, 400, -400, 1000, -1000, 1021, -1070}).Draw(t, "exponent"))
	})
	return v3(x.Draw(t, label+".X"), x.Draw(t, label+".Y"), x.Draw(t, label+".Z"))
}

func TestMixedMagnitudes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, q := anyVec(t, "p"), anyVec(t, "q")
		b := geom.Point(anyVec(t, "a")).Union(geom.Point(anyVec(t, "b")))
		outer := b.Union(geom.Point(anyVec(t, "c")))
		if outer.Distance(p) > b.Distance(p) || (b.Distance(p) == 0) != b.Contains(geom.Point(p)) || !b.Contains(geom.Point(b.Center())) {
			t.Fatal("distance or centre is inconsistent")
		}
		if r := math.Abs(q.X); geom.Sphere(p, r).Overlaps(b) != within(hull{pt(p)}, hull{pt(clamp(p, b))}, of(r)) {
			t.Fatal("sphere disagrees with the twin")
		}
		ray := geom.Segment(p, q)
		distance, hit := ray.Hit(b)
		if ray.Err() == nil && hit != b.Shape().Crosses(geom.Point(p), geom.Point(q)) {
			t.Fatal("a segment and a moving point disagree")
		}
		if sooner, ok := ray.Hit(outer); hit && (!ok || !(sooner <= distance)) {
			t.Fatal("a larger box is hit later")
		}
	})
}

func TestDistanceIsMonotoneWhereItRescales(t *testing.T) {
	for _, x := range []float64{0x1p400, 0x1p-400, 0x1p-1060, 0x1p1023} {
		p, last := v3(0.6*x, 0.8*x, 0), 0.0
		for range 20 {
			p.X = math.Nextafter(p.X, 0)
		}
		for range 40 {
			p.X = math.Nextafter(p.X, inf)
			d := geom.Point(p).Distance(geom.Vec{})
			if d < last || math.Abs(d/x-1) > 0.01 {
				t.Fatalf("distance to %v is %v, after %v", p, d, last)
			}
			last = d
		}
	}
}

func TestLargePolygonAgreesWithItsTriangles(t *testing.T) {
	g := newGen(1)
	ring := star(g, 3000)
	var triangles [][][]geom.Vec
	var singles []geom.Shape
	for i, p := range ring {
		triangle := []geom.Vec{{}, p, ring[(i+1)%len(ring)]}
		triangles, singles = append(triangles, [][]geom.Vec{triangle}), append(singles, geom.Polygon(triangle))
	}
	frame := []geom.Vec{v2(-200, -200), v2(200, -200), v2(200, 200), v2(-200, 200)}
	whole, parts, negative := geom.Polygon(ring), geom.MultiPolygon(triangles...), geom.Polygon(frame, ring)
	var seen tally
	for range 300 {
		b, want := g.box(110), false
		for _, s := range singles {
			want = want || s.Overlaps(b)
		}
		if seen.add(want); whole.Overlaps(b) != want || parts.Overlaps(b) != want || negative.Covers(b) == want {
			t.Fatalf("overlap with %v is not %v", b, want)
		}
	}
	seen.check(t)
}

// star returns a ragged ring of radius about 100.
func star(g *gen, n int) []geom.Vec {
	ring := make([]geom.Vec, n)
	for i := range ring {
		a := 2 * math.Pi * float64(i) / float64(n)
		ring[i] = v2(math.Cos(a), math.Sin(a)).Scale(80 + 20*math.Sin(7*a) + g.Float64())
	}
	return ring
}
