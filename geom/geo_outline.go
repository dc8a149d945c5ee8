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

// mapOutline returns the rings of a geographic polygon or corridor, cut to the map.
func (s *Shape) mapOutline() (rings [][]Vec) {
	g, metres := s.ref.polygon, s.geoRadius()
	add := func(ring []Vec) {
		if ring = cutRing(ring); len(ring) >= 3 {
			rings = append(rings, ring)
		}
	}
	for _, r := range g.rings {
		line := g.vertices[r.first:r.last]
		if s.kind == kindGeoPolygon {
			add(line)
			continue
		}
		strip := stripAround(line, metres/earthRadius/degree)
		for _, shift := range [...]float64{0, 360, -360} {
			shifted := slices.Clone(strip)
			for i := range shifted {
				shifted[i].X += shift
			}
			add(shifted)
		}
	}
	return rings
}

// stripAround goes out along one side of a line and back along the other, at a distance
// in degrees of latitude, and round the outside of each bend.
func stripAround(line []Vec, reach float64) (ring []Vec) {
	stretch := func(p Vec) float64 { return 1 / max(math.Cos(p.Y*degree), reach/180, 1e-9) }
	bearing := func(a, b Vec) float64 { return math.Atan2(b.Y-a.Y, (b.X-a.X)/stretch(a.Add(b).Scale(0.5))) }
	back := slices.Clone(line[1 : len(line)-1])
	slices.Reverse(back)
	tour := slices.Concat(line, back)
	for i, p := range tour {
		from, to := bearing(tour[(i+len(tour)-1)%len(tour)], p), bearing(p, tour[(i+1)%len(tour)])
		turn := math.Remainder(to-from, 2*math.Pi)
		if i == 0 || i == len(line)-1 {
			turn = math.Pi
		}
		for _, d := range arc(from-math.Pi/2, turn, reach) {
			ring = append(ring, Vec{X: p.X + d.X*stretch(p), Y: p.Y + d.Y})
		}
	}
	return ring
}

// cutRing returns the part of a ring that is on the map, or nil if that is only along the antimeridian.
func cutRing(ring []Vec) []Vec {
	if b := around(ring); b.Min.X >= 180 || b.Max.X <= -180 {
		return nil
	}
	for _, side := range [...]float64{1, -1} {
		var kept []Vec
		for i, b := range ring {
			if a := ring[(i+len(ring)-1)%len(ring)]; a.X*side > 180 != (b.X*side > 180) {
				kept = append(kept, Vec{X: 180 * side, Y: a.Y + (b.Y-a.Y)*(180*side-a.X)/(b.X-a.X)})
			}
			if b.X*side <= 180 {
				kept = append(kept, b)
			}
		}
		ring = kept
	}
	for i := range ring {
		ring[i].Y = min(max(ring[i].Y, -90), 90)
	}
	return ring
}
