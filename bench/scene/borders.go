package scene

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/geom"
)

// setBorders makes some polygons the regions, and scatters the entities over them.
func (s *Scene) setBorders(rng *rand.Rand, polygons []geom.Shape) {
	if len(polygons) == 0 {
		polygons = drawCountries(rng, s.World.Max.X, len(s.IDs))
	}
	s.Regions = make([]Region, len(polygons))
	var sides []float64
	var grounds []geom.Box
	for i, shape := range polygons {
		b := shape.Bounds()
		s.Regions[i] = Region{Shape: shape, Bounds: b}
		b.Min.Z, b.Max.Z = 0, 0
		if grounds, sides = append(grounds, b), append(sides, b.Size().X); i == 0 {
			s.World = b
		}
		s.World = union(s.World, b)
	}
	slices.Sort(sides)
	s.areas, s.Speed = []geom.Box{s.World}, sides[len(sides)/2]/1000
	for i := range s.Boxes {
		s.Boxes[i] = within(rng, grounds[rng.IntN(len(grounds))], 0)
		s.drawVelocity(rng, i)
	}
}

// drawCountries divides a square into 14 by 14 polygons with ragged, shared borders.
// With 300,000 entities or more, a border has from 12 to 12,500 vertices.
func drawCountries(rng *rand.Rand, side float64, entities int) []geom.Shape {
	const n = 14
	var corners [n + 1][n + 1]geom.Vec
	for x := range corners {
		for y := range corners[x] {
			corners[x][y] = geom.Vec{X: float64(x) + uniform(rng, -0.2, 0.2), Y: float64(y) + uniform(rng, -0.2, 0.2)}.Scale(side / n)
		}
	}
	// Detail varies by area, so that some polygons have little on any side.
	most := min(12_500, max(12, float64(entities)/24))
	border := func(x, y, toX, toY int) []geom.Vec {
		detail := min(max(0.5+0.6*math.Sin(float64(x)*0.9)*math.Cos(float64(y)*0.7)+uniform(rng, -0.1, 0.1), 0), 1)
		return ragged(rng, corners[x][y], corners[toX][toY], int(12*math.Pow(most/12, detail)))
	}
	var east, north [n + 1][n + 1][]geom.Vec
	for a := range n {
		for b := range n + 1 {
			east[a][b], north[b][a] = border(a, b, a+1, b), border(b, a, b, a+1)
		}
	}
	var shapes []geom.Shape
	for x := range n {
		for y := range n {
			top, left := slices.Clone(east[x][y+1]), slices.Clone(north[x][y])
			slices.Reverse(top)
			slices.Reverse(left)
			shapes = append(shapes, geom.Polygon(slices.Concat(east[x][y][1:], north[x+1][y][1:], top[1:], left[1:])))
		}
	}
	return shapes
}

// ragged returns a line of some edges between two points, which wanders at every
// scale and never turns back.
func ragged(rng *rand.Rand, from, to geom.Vec, edges int) []geom.Vec {
	offsets := make([]float64, edges+1)
	var divide func(lo, hi int)
	divide = func(lo, hi int) {
		if mid := (lo + hi) / 2; mid > lo {
			offsets[mid] = (offsets[lo]+offsets[hi])/2 + uniform(rng, -0.1, 0.1)*math.Pow(float64(hi-lo)/float64(edges), 0.8)
			divide(lo, mid)
			divide(mid, hi)
		}
	}
	divide(0, edges)
	along, line := to.Sub(from), make([]geom.Vec, edges+1)
	for i := range line {
		t := float64(i) / float64(edges)
		line[i] = from.Add(along.Scale(t)).Add(geom.Vec{X: -along.Y, Y: along.X}.Scale(offsets[i] * min(1, 8*t, 8*(1-t))))
	}
	line[edges] = to
	return line
}
