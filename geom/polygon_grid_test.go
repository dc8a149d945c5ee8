package geom_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

// cell is a point with whole coordinates, in which the twin's arithmetic is exact.
type cell struct{ x, y int64 }

// wholePolygon is parts, made of rings.
type wholePolygon [][][]cell

// place reports whether an edge touches the box from lo to hi, and whether lo is inside.
func (p wholePolygon) place(lo, hi cell) (touched, inside bool) {
	for _, part := range p {
		odd := false
		for _, ring := range part {
			for i, a := range ring {
				b := ring[(i+1)%len(ring)]
				turn := func(x, y int64) int64 { return (b.x-a.x)*(y-a.y) - (b.y-a.y)*(x-a.x) }
				if a.y < lo.y != (b.y < lo.y) && turn(lo.x, lo.y) > 0 == (b.y > a.y) {
					odd = !odd
				}
				if min(a.x, b.x) <= hi.x && max(a.x, b.x) >= lo.x && min(a.y, b.y) <= hi.y && max(a.y, b.y) >= lo.y {
					s, t, u, v := turn(lo.x, lo.y), turn(lo.x, hi.y), turn(hi.x, lo.y), turn(hi.x, hi.y)
					touched = touched || min(s, t, u, v) <= 0 && max(s, t, u, v) >= 0
				}
			}
		}
		inside = inside || odd
	}
	return touched, inside
}

// randomWholePolygon lies within 0 and side, with its vertices at multiples of snap.
func randomWholePolygon(rng *rand.Rand, side, snap int64, vertices int) (p wholePolygon) {
	ring := func(x, y, radius float64, n int) (r []cell) {
		waves, depth := float64(rng.IntN(9)), rng.Float64()/2
		for i := range n {
			angle := 2 * math.Pi * float64(i) / float64(n)
			far := radius * (1 - depth*(1+math.Sin(waves*angle)))
			at := func(v float64) int64 { return min(max(int64(v*float64(side)), 0), side) / snap * snap }
			r = append(r, cell{at(x + far*math.Cos(angle)), at(y + far*math.Sin(angle))})
		}
		return r
	}
	p = wholePolygon{{ring(0.5, 0.5, 0.5+rng.Float64()/3, vertices)}}
	for range rng.IntN(5) {
		if r := ring(rng.Float64(), rng.Float64(), rng.Float64()/3, 4+rng.IntN(40)); rng.IntN(2) == 0 {
			p = append(p, [][]cell{r})
		} else {
			p[len(p)-1] = append(p[len(p)-1], r)
		}
	}
	return p
}

// A polygon of 32 vertices has a grid of its interior, and one of 256 a second.
func TestLargePolygonsAgreeWithWholeNumbers(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 3))
		side := []int64{7, 64, 1000, 1024, 1 << 20}[rng.IntN(5)]
		snap := max([]int64{1, side / 32, side / 64}[rng.IntN(3)], 1)
		whole := randomWholePolygon(rng, side, snap, []int{32, 64, 70, 256, 300, 1024}[rng.IntN(6)])
		// A power of two scales exactly, and so does an origin that leaves 53 bits.
		exponent, plane := []int{0, 0, -30, 40, -1074, -1030, -540, 520, 969}[rng.IntN(9)], geom.Plane(rng.IntN(2))
		origin, shift := []int64{0, -side / 2, 1 << 52}[rng.IntN(3)], []int64{0, 0, 3, -1 << 51}[rng.IntN(4)]
		height := float64(rng.IntN(2)) // vertices may stray from the ground, even more than they spread on it
		vec := func(c cell, by int64) geom.Vec {
			x, y := math.Ldexp(float64(c.x+by), exponent), math.Ldexp(float64(c.y+by), exponent)
			if plane == geom.XZ {
				return geom.Vec{X: x, Z: y}
			}
			return geom.Vec{X: x, Y: y}
		}
		parts := make([][][]geom.Vec, len(whole))
		for i, part := range whole {
			for _, ring := range part {
				var r []geom.Vec
				for _, c := range ring {
					up := geom.Vec{Z: height * float64(c.x%3)}
					if plane == geom.XZ {
						up.Y, up.Z = up.Z, 0
					}
					r = append(r, vec(c, origin).Add(up))
				}
				parts[i] = append(parts[i], r)
			}
		}
		shape, queries := geom.MultiPolygon(parts...).On(plane).Translate(vec(cell{}, shift)), 200
		if exponent < -100 || exponent > 100 { // each takes exact arithmetic
			queries = 30
		}
		for range queries {
			lo := cell{rng.Int64N(side+side/4) - side/8, rng.Int64N(side+side/4) - side/8}
			if ring := whole[rng.IntN(len(whole))][0]; rng.IntN(3) == 0 {
				lo = ring[rng.IntN(len(ring))]
			} else if rng.IntN(2) == 0 {
				lo = cell{lo.x / snap * snap, lo.y / snap * snap}
			}
			size := []int64{0, 1, snap, side / 20, side / 3}[rng.IntN(5)]
			lo = cell{lo.x + rng.Int64N(3) - 1 - size*rng.Int64N(2), lo.y + rng.Int64N(3) - 1}
			hi := cell{lo.x + size, lo.y + size*rng.Int64N(2)}
			b := geom.Box{Min: vec(lo, origin+shift), Max: vec(hi, origin+shift)}
			touched, inside := whole.place(lo, hi)
			overlaps, covers := shape.Overlaps(b), shape.Covers(b)
			if overlaps != (touched || inside) || !touched && covers != inside {
				t.Fatalf("seed %d, %v to %v: overlaps %v, covers %v; want touched %v, inside %v", seed, lo, hi, overlaps, covers, touched, inside)
			}
		}
	}
}
