package geom

import (
	"cmp"
	"math"
	"slices"
)

// arcSteps is how many straight pieces draw a full turn.
const arcSteps = 64

// Outline returns rings that draw s as seen from above the given plane. Each
// is closed by joining its last point to its first. Points are world positions
// at height 0, and always finite: an infinite side is at the largest float64.
// Curves are approximate. A custom shape, or a ground shape seen from the
// side, is drawn as its bounds, and an invalid shape has no rings.
func (s Shape) Outline(plane Plane) [][]Vec {
	rings, origin := s.outline(plane)
	world := finiteWorld()
	for _, ring := range rings {
		for i, p := range ring {
			ring[i] = plane.vec(world.nearest(p.Add(origin)))
		}
	}
	return rings
}

// outline returns rings in ground coordinates, relative to an origin.
func (s *Shape) outline(plane Plane) (rings [][]Vec, origin Vec) {
	origin = plane.flat(s.at)
	switch {
	case s.kind == kindInvalid:
	case s.IsBox(), s.kind == kindCustom, s.onGround() && s.plane != plane:
		b := plane.box(s.bounds())
		return [][]Vec{{{X: b.Min.X, Y: b.Min.Y}, {X: b.Max.X, Y: b.Min.Y}, {X: b.Max.X, Y: b.Max.Y}, {X: b.Min.X, Y: b.Max.Y}}}, Vec{}
	case s.kind == kindCircle, s.kind == kindSphere:
		rings = [][]Vec{arc(0, 2*math.Pi, s.p[0])[:arcSteps]}
	case s.kind == kindCapsule, s.kind == kindStadium:
		rings = [][]Vec{capsuleOutline(plane.flat(s.vec(0)), plane.flat(s.vec(3)), s.p[6])}
	case s.kind == kindQuad:
		var ring [5]Vec
		s.quadRing(&ring)
		rings = [][]Vec{ring[:4]}
	case s.kind == kindSector:
		e := s.sectorEdges()
		start := math.Atan2(e[0].Y, e[0].X)
		turn := math.Mod(math.Atan2(e[2].Y, e[2].X)-start+2*math.Pi, 2*math.Pi)
		if s.p[5] == wide && turn < 1 || s.p[5] != wide && turn > 5 {
			turn = 2*math.Pi - turn // rounded past the start
		}
		rings = [][]Vec{append(arc(start, turn, s.p[0]), Vec{})}
	case s.kind == kindPolygon:
		for _, r := range s.ref.polygon.rings {
			ring := slices.Clone(s.ref.polygon.vertices[r.first:r.last])
			for i, p := range ring {
				ring[i] = plane.flat(p)
			}
			rings = append(rings, ring)
		}
	case s.kind == kindGeoPolygon, s.kind == kindGeoCorridor:
		rings = s.mapOutline()
	case s.kind == kindGeo:
		rings = s.geoOutline()
	default:
		rings = [][]Vec{s.shadow(plane)}
	}
	return rings, origin
}

func arc(start, turn, radius float64) []Vec {
	steps := max(1, int(math.Ceil(turn/(2*math.Pi)*arcSteps)))
	points := make([]Vec, steps+1, steps+2)
	for i := range points {
		points[i] = heading(start + turn*float64(i)/float64(steps)).Scale(radius)
	}
	return points
}

// shadow returns the convex hull of a solid's corners, on the plane.
func (s *Shape) shadow(plane Plane) []Vec {
	axes, world := s.axes(), finiteWorld()
	var corners, hull []Vec
	for _, t := range [...]float64{s.lo, s.hi} {
		w, h := s.section(t)
		w, h = min(w, math.MaxFloat64), min(h, math.MaxFloat64)
		for _, p := range [...]Vec{{t, w, h}, {t, w, -h}, {t, -w, h}, {t, -w, -h}} {
			corners = append(corners, plane.flat(world.nearest(combine(&axes, p))))
		}
	}
	slices.SortFunc(corners, func(a, b Vec) int { return cmp.Or(cmp.Compare(a.X, b.X), cmp.Compare(a.Y, b.Y)) })
	for range 2 { // the lower half, then the upper
		start := len(hull)
		for _, p := range corners {
			for n := len(hull); n >= start+2 && side(hull[n-2], hull[n-1], p, Vec{}) <= 0; n-- {
				hull = hull[:n-1]
			}
			hull = append(hull, p)
		}
		hull = hull[:len(hull)-1]
		slices.Reverse(corners)
	}
	return hull
}
