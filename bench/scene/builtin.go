package scene

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/geom"
)

const (
	occupants  = 50   // what a region is sized to hold
	meanSide   = 2    // of an entity, whose sides are uniform in [1, 3)
	regionSide = 68.7 // holds 50 at the swarm's density: (68.7 + 2)² / 100
	topSpeed   = 0.5
)

// City names the scene whose agents are a swarm. Package city builds the rest.
const City = "city"

type kind struct {
	name      string
	entities  int
	perRegion int // entities to a region
	fill      func(s *Scene, rng *rand.Rand, n int)
}

func kinds() []kind {
	return []kind{
		{"swarm", 1_000_000, 100, swarm},
		{"scattered-ids", 1_000_000, 100, scatteredIDs},
		{"hotspots", 1_000_000, 100, hotspots},
		{"churn", 1_000_000, 100, churn},
		{"outlier", 1_000_000, 100, outlier},
		{"ground-xz", 1_000_000, 100, groundXZ},
		{"volume", 1_000_000, 100, volume},
		{"geofence", 200_000, 4, geofence},
		{City, 100_000, 100, swarm},
	}
}

// Names lists the built-in scenes.
func Names() []string {
	var names []string
	for _, k := range kinds() {
		names = append(names, k.name)
	}
	return names
}

func find(name string) (kind, bool) {
	for _, k := range kinds() {
		if k.name == name {
			return k, true
		}
	}
	return kind{}, false
}

func swarm(s *Scene, rng *rand.Rand, n int) {
	side := worldSide(n)
	s.populate(rng, n, geom.Rect(0, 0, side, side))
}

func scatteredIDs(s *Scene, rng *rand.Rand, n int) {
	swarm(s, rng, n)
	s.shuffled = true
	salt := rng.Uint64()
	for i, id := range s.IDs {
		s.IDs[i] = Mix(id + salt)
	}
}

func hotspots(s *Scene, rng *rand.Rand, n int) {
	const clusters, columns, rows = 20, 5, 4
	swarm(s, rng, n)
	side := s.World.Max.X
	// A fiftieth of the world's width makes a cluster about a hundred times as
	// dense as the swarm. One to a plot keeps clusters apart.
	width := max(side/50, 4)
	for c := range clusters {
		x, y := side*float64(c%columns)/columns, side*float64(c/columns)/rows
		plot := geom.Rect(x, y, x+side/columns, y+side/rows)
		s.areas = append(s.areas, within(rng, plot, width))
	}
	s.areaOf = make([]uint8, n)
	for i := range s.areaOf {
		if rng.IntN(10) > 0 {
			s.areaOf[i] = uint8(1 + rng.IntN(clusters))
			s.spawn(rng, i)
		}
	}
	holding := func(count, side float64) float64 {
		return max(1, side*math.Sqrt(occupants/count)-meanSide)
	}
	inner, outer := holding(0.9*float64(n)/clusters, width), holding(0.1*float64(n), side)
	areas := s.areas
	s.place = func(rng *rand.Rand) Region {
		// Regions go where the entities are. A wide one must miss the clusters
		// to hold about 50; a small world may have no such place.
		if rng.IntN(10) == 0 {
			for range 20 {
				b := within(rng, areas[0], outer)
				if !slices.ContainsFunc(areas[1:], func(c geom.Box) bool { return Touch(&b, &c) }) {
					return area(b)
				}
			}
		}
		return area(within(rng, areas[1+rng.IntN(clusters)], inner))
	}
}

func churn(s *Scene, rng *rand.Rand, n int) {
	swarm(s, rng, n)
	s.churns = true
}

func outlier(s *Scene, rng *rand.Rand, n int) {
	const offset = 1e9
	side := worldSide(n)
	s.populate(rng, n, geom.Rect(offset, offset, offset+side, offset+side))
	odd := append([]geom.Box{geom.Rect(1e23, offset, 1e23, offset+1)}, slices.Repeat([]geom.Box{s.World}, 10)...)
	odd = append(odd, slices.Repeat([]geom.Box{within(rng, s.World, 0)}, n/100)...)
	// These stand still, though they are written like any other entity.
	for i, slot := range rng.Perm(n)[:min(n, len(odd))] {
		s.Boxes[slot], s.velocity[slot] = odd[i], geom.Vec{}
	}
}

func groundXZ(s *Scene, rng *rand.Rand, n int) {
	swarm(s, rng, n)
	s.Is3D, s.OnXZ = true, true
	for i, b := range s.Boxes {
		s.Boxes[i] = upright(b, 0, b.Max.X-b.Min.X)
		s.velocity[i].Y, s.velocity[i].Z = 0, s.velocity[i].Y
	}
	floor := s.World
	s.World = upright(floor, 0, 4)
	s.areas = []geom.Box{s.World}
	s.place = func(rng *rand.Rand) Region {
		r := area(within(rng, floor, regionSide))
		return Region{Shape: r.Shape.On(geom.XZ), Bounds: upright(r.Bounds, math.Inf(-1), math.Inf(1)), IsBox: true}
	}
}

// upright lays the XY rectangle of b on the XZ plane.
func upright(b geom.Box, bottom, top float64) geom.Box {
	return geom.Box{Min: geom.Vec{X: b.Min.X, Y: bottom, Z: b.Min.Y}, Max: geom.Vec{X: b.Max.X, Y: top, Z: b.Max.Y}}
}

func volume(s *Scene, rng *rand.Rand, n int) {
	const cubeSide = 34.8 // holds 50: (34.8 + 2)³ / 1000
	s.Is3D, s.Filled = true, true
	side := 10 * math.Cbrt(float64(n))
	cube := geom.Box{Max: geom.Vec{X: side, Y: side, Z: side}}
	s.populate(rng, n, cube)
	s.place = func(rng *rand.Rand) Region {
		b := within(rng, cube, cubeSide)
		return Region{Shape: b.Shape(), Bounds: b, IsBox: true}
	}
}

func geofence(s *Scene, rng *rand.Rand, n int) {
	swarm(s, rng, n)
	s.Moving = 0.01
	for i := range s.Boxes {
		s.Boxes[i].Max = s.Boxes[i].Min
	}
	world := s.World
	s.place = func(rng *rand.Rand) Region {
		// Corners at even angles and uneven distances: simple, mostly concave,
		// and on average about the area of a swarm region.
		center := within(rng, world, 0).Min
		ring := make([]geom.Vec, 5+rng.IntN(8))
		turn := uniform(rng, 0, 2*math.Pi)
		bounds := geom.Box{Min: center, Max: center}
		for i := range ring {
			sin, cos := math.Sincos(turn + 2*math.Pi*float64(i)/float64(len(ring)))
			radius := uniform(rng, 24, 60)
			ring[i] = geom.Vec{X: center.X + float64(radius*cos), Y: center.Y + float64(radius*sin)}
			bounds = union(bounds, geom.Box{Min: ring[i], Max: ring[i]})
		}
		return Region{Shape: geom.Polygon(ring), Bounds: area(bounds).Bounds, ring: ring}
	}
}

func worldSide(n int) float64 { return 10 * math.Sqrt(float64(n)) }

// populate scatters n entities over world, with square regions to match.
func (s *Scene) populate(rng *rand.Rand, n int, world geom.Box) {
	s.World, s.areas, s.Speed = world, []geom.Box{world}, topSpeed
	s.IDs, s.Boxes, s.velocity = make([]uint64, n), make([]geom.Box, n), make([]geom.Vec, n)
	for i := range n {
		s.IDs[i] = uint64(i + 1)
		s.spawn(rng, i)
	}
	s.lastID = uint64(n)
	s.place = func(rng *rand.Rand) Region { return area(within(rng, world, regionSide)) }
}

// spawn gives a slot a new size, place and velocity.
func (s *Scene) spawn(rng *rand.Rand, slot int) {
	s.Boxes[slot] = within(rng, *s.walls(slot), uniform(rng, 1, 3))
	s.drawVelocity(rng, slot)
}

func (s *Scene) drawVelocity(rng *rand.Rand, slot int) {
	v := geom.Vec{X: uniform(rng, -s.Speed, s.Speed), Y: uniform(rng, -s.Speed, s.Speed)}
	if s.Is3D {
		v.Z = uniform(rng, -s.Speed, s.Speed)
	}
	s.velocity[slot] = v
}

// within draws a square inside outer, or a cube if outer has depth.
func within(rng *rand.Rand, outer geom.Box, side float64) geom.Box {
	span := func(lo, hi float64) (float64, float64) {
		start := uniform(rng, lo, max(lo, hi-side))
		return start, start + side
	}
	var b geom.Box
	b.Min.X, b.Max.X = span(outer.Min.X, outer.Max.X)
	b.Min.Y, b.Max.Y = span(outer.Min.Y, outer.Max.Y)
	if outer.Max.Z > outer.Min.Z {
		b.Min.Z, b.Max.Z = span(outer.Min.Z, outer.Max.Z)
	}
	return b
}

// area returns the region over the XY rectangle of b, through all heights.
func area(b geom.Box) Region {
	b.Min.Z, b.Max.Z = math.Inf(-1), math.Inf(1)
	return Region{Shape: geom.Area(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y), Bounds: b, IsBox: true}
}

func union(a, b geom.Box) geom.Box {
	return geom.Box{
		Min: geom.Vec{X: min(a.Min.X, b.Min.X), Y: min(a.Min.Y, b.Min.Y), Z: min(a.Min.Z, b.Min.Z)},
		Max: geom.Vec{X: max(a.Max.X, b.Max.X), Y: max(a.Max.Y, b.Max.Y), Z: max(a.Max.Z, b.Max.Z)},
	}
}

func uniform(rng *rand.Rand, lo, hi float64) float64 {
	// The conversion forbids a fused multiply-add, which would give a seed
	// another scene on another processor.
	return lo + float64(rng.Float64()*(hi-lo))
}

// Mix scrambles the bits of x. Different values stay different.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
