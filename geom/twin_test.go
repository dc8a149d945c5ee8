package geom_test

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

// The twin shares no method with the package. It takes every shape as convex
// hulls of points, and finds the distance between two hulls by the
// Gilbert-Johnson-Keerthi descent, in arithmetic that never rounds.

type (
	num   = *big.Float
	point [3]num
	hull  []point
)

func zero() num           { return new(big.Float).SetPrec(big.MaxPrec) }
func of(x float64) num    { return zero().SetFloat64(x) }
func add(a, b num) num    { return zero().Add(a, b) }
func sub(a, b num) num    { return zero().Sub(a, b) }
func mul(a, b num) num    { return zero().Mul(a, b) }
func pt(v geom.Vec) point { return point{of(v.X), of(v.Y), of(v.Z)} }

func dot(p, q point) num { return add(add(mul(p[0], q[0]), mul(p[1], q[1])), mul(p[2], q[2])) }

// step returns p + k·q.
func step(p point, k num, q point) point {
	return point{add(p[0], mul(k, q[0])), add(p[1], mul(k, q[1])), add(p[2], mul(k, q[2]))}
}

func (h hull) extreme(along point, sign int) point {
	best, value := h[0], dot(h[0], along)
	for _, p := range h[1:] {
		if d := dot(p, along); d.Cmp(value) == sign {
			best, value = p, d
		}
	}
	return best
}

// within reports whether two hulls are at most limit apart.
func within(a, b hull, limit num) bool {
	simplex := hull{step(a[0], of(-1), b[0])}
	for {
		var v point
		var weight num
		simplex, v, weight = closest(simplex) // the closest point is v / weight
		square, reach := dot(v, v), mul(limit, weight)
		if square.Cmp(mul(reach, reach)) <= 0 {
			return true
		}
		w := step(a.extreme(v, -1), of(-1), b.extreme(v, 1))
		if progress := dot(v, w); progress.Sign() > 0 && mul(progress, progress).Cmp(mul(square, mul(limit, limit))) > 0 {
			return false
		}
		simplex = append(simplex, w)
	}
}

// closest finds the face of a simplex that holds its point nearest zero.
func closest(s hull) (face hull, v point, weight num) {
	var dots [4][4]num
	for i := range s {
		for j := range i + 1 {
			dots[i][j] = dot(s[i], s[j])
			dots[j][i] = dots[i][j]
		}
	}
	var share [16][4]num
	for set := uint(1); set < 1<<len(s); set++ {
		for j := range s {
			rest := set &^ (1 << j)
			if share[set][j] = zero(); rest == 0 {
				share[set][j] = of(1)
			}
			for i := range s {
				if rest != set && rest>>i&1 != 0 {
					share[set][j] = add(share[set][j], mul(share[rest][i], sub(dots[i][bits.TrailingZeros(rest)], dots[i][j])))
				}
			}
		}
	}
	for set := 1; ; set++ {
		ok := true
		for j := range s {
			ok = ok && share[set|1<<j][j].Sign() > 0 == (set>>j&1 != 0)
		}
		if !ok {
			continue
		}
		v, weight = pt(geom.Vec{}), zero()
		for j := range s {
			if set>>j&1 != 0 {
				face, v, weight = append(face, s[j]), step(v, share[set][j], s[j]), add(weight, share[set][j])
			}
		}
		return face, v, weight
	}
}

func corners(boxes ...geom.Box) (h hull) {
	seen := map[geom.Vec]bool{}
	for _, b := range boxes {
		for _, x := range []float64{b.Min.X, b.Max.X} {
			for _, y := range []float64{b.Min.Y, b.Max.Y} {
				for _, z := range []float64{b.Min.Z, b.Max.Z} {
					if v := v3(x, y, z); !seen[v] {
						seen[v], h = true, append(h, pt(v))
					}
				}
			}
		}
	}
	return h
}

// twin is the points within radius of any of its hulls.
type twin struct {
	hulls  []hull
	radius float64
}

func (w twin) near(margin float64, boxes ...geom.Box) bool {
	b := corners(boxes...)
	for _, h := range w.hulls {
		if within(h, b, add(of(w.radius), of(margin))) {
			return true
		}
	}
	return false
}

// values returns the numbers that s was built to, from its documented encoding.
func values(t testing.TB, s geom.Shape) (v []float64) {
	t.Helper()
	for data := encode(t, s)[3:]; len(data) >= 8; data = data[8:] {
		v = append(v, math.Float64frombits(binary.LittleEndian.Uint64(data)))
	}
	return v
}

func encode(t testing.TB, s geom.Shape) []byte {
	t.Helper()
	data, err := s.AppendBinary(nil)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func solidHull(t testing.TB, s geom.Shape, frustum bool) (h hull) {
	v := values(t, s)
	vec := func(i int) point { return pt(v3(v[i], v[i+1], v[i+2])) }
	for _, distance := range v[3:5] {
		for _, sign := range [][2]float64{{1, 1}, {1, -1}, {-1, 1}, {-1, -1}} {
			a, b := of(sign[0]*v[14]), of(sign[1]*v[15])
			if frustum {
				a, b = mul(a, of(distance)), mul(b, of(distance))
			}
			h = append(h, step(step(step(vec(0), of(distance), vec(5)), a, vec(8)), b, vec(11)))
		}
	}
	return h
}

// prism lifts ground points, given as X and Y and relative to at, to a hull.
// An open height range ends at tall, beyond every box of the test.
func prism(plane geom.Plane, at geom.Vec, lo, hi, tall float64, ground ...geom.Vec) (h hull) {
	for _, g := range ground {
		for _, height := range []float64{max(lo, -tall), min(hi, tall)} {
			p := point{add(of(at.X), of(g.X)), add(of(at.Y), of(g.Y)), of(height)}
			if plane == geom.XZ {
				p[1], p[2] = of(height), add(of(at.Z), of(g.Y))
			}
			h = append(h, p)
		}
	}
	return h
}

func v2(x, y float64) geom.Vec    { return geom.Vec{X: x, Y: y} }
func v3(x, y, z float64) geom.Vec { return geom.Vec{X: x, Y: y, Z: z} }
func at(x, y, z float64) geom.Box { return geom.Point(v3(x, y, z)) }

func box(x0, y0, z0, x1, y1, z1 float64) geom.Box {
	return geom.Box{Min: v3(x0, y0, z0), Max: v3(x1, y1, z1)}
}

var (
	inf        = math.Inf(1)
	nan        = math.NaN()
	everything = box(-inf, -inf, -inf, inf, inf, inf)
)
