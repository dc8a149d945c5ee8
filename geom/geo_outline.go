package geom

import (
	"math"
	"slices"
)

// geoOutline returns the ring around the centre, cut at the antimeridian, and
// one for each piece of the circle that lies beyond it.
func (s *Shape) geoOutline() [][]Vec {
	// The padding gives a circle of no radius an outline that holds its centre.
	angle := s.p[2]/earthRadius + 0x1p-31*degree
	if angle >= math.Pi {
		return [][]Vec{{{X: -180, Y: -90}, {X: 180, Y: -90}, {X: 180, Y: 90}, {X: -180, Y: 90}}}
	}
	// A centre in the west is drawn in the east, and mirrored at the end.
	longitude, edge := math.Abs(s.p[0]), easternEdge(s.p[1], angle)
	room := 180 - longitude
	var rings [][]Vec
	var main, beyond []Vec
	for i, p := range edge {
		if last := edge[max(i-1, 0)]; last.X > room != (p.X > room) {
			y := last.Y + (p.Y-last.Y)*((room-last.X)/(p.X-last.X))
			y = min(max(y, -90), 90)
			main, beyond = append(main, Vec{X: 180, Y: y}), append(beyond, Vec{X: -180, Y: y})
			if last.X > room {
				if len(open(beyond)) >= 3 {
					rings = append(rings, beyond)
				}
				beyond = nil
			}
		}
		if p.X > room {
			beyond = append(beyond, Vec{X: max(p.X-360+longitude, -180), Y: p.Y})
		} else {
			main = append(main, Vec{X: min(longitude+p.X, 180), Y: p.Y})
		}
	}
	for _, p := range slices.Backward(edge[1 : len(edge)-1]) {
		main = append(main, Vec{X: longitude - p.X, Y: p.Y})
	}
	rings = slices.Insert(rings, 0, main)
	for _, ring := range rings {
		for i := range ring {
			ring[i].X *= math.Copysign(1, s.p[0])
		}
	}
	return rings
}

// easternEdge traces half of a circle at longitude 0, from north to south. It
// starts and ends on that meridian, going round by a pole that the circle holds.
func easternEdge(latitude, angle float64) []Vec {
	center, rim := heading(latitude*degree), heading(angle)
	at := func(bearing float64) Vec {
		way := heading(bearing).Scale(rim.Y)
		x, y, z := rim.X*center.X-way.X*center.Y, math.Abs(way.Y), rim.X*center.Y+way.X*center.X
		return Vec{X: math.Atan2(y, x) / degree, Y: math.Atan2(z, math.Hypot(x, y)) / degree}
	}
	// Near a pole the edge bends sharply in degrees, so pieces are halved until they follow it.
	tolerance := max(min(angle, math.Pi-angle)*earthRadius*0.0015, 1e-6)
	strays := func(a, b Vec) bool {
		return slices.ContainsFunc([]float64{0.25, 0.5, 0.75}, func(t float64) bool {
			return math.Abs(GeoDistance(Vec{Y: latitude}, a.Add(b.Sub(a).Scale(t)))-angle*earthRadius) > tolerance
		})
	}
	edge := []Vec{at(0)}
	if edge[0].X > 90 {
		edge = []Vec{{Y: 90}, {X: 180, Y: 90}, edge[0]}
	}
	var trace func(from, to float64)
	trace = func(from, to float64) {
		if end := at(to); to-from > 2*math.Pi/arcSteps*1.5 || to-from > 0x1p-16 && strays(edge[len(edge)-1], end) {
			trace(from, (from+to)/2)
			trace((from+to)/2, to)
		} else {
			edge = append(edge, end)
		}
	}
	if trace(0, math.Pi); edge[len(edge)-1].X > 90 {
		edge = append(edge, Vec{X: 180, Y: -90}, Vec{Y: -90})
	}
	return edge
}
