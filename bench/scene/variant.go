package scene

import (
	"math"
	"math/rand/v2"

	"github.com/vicinity/vicinity/geom"
)

// Variant changes a scene, for the cases that time other work than square regions.
type Variant struct {
	Points bool    // entities have no size
	Rooms  bool    // each RoomEntities of a swarm keep to a room, with its own regions
	Drift  float64 // share of the rows that swap places in each tick, for good
	Shapes Shapes
	// Tethered keeps each entity of a file near its place there, so that the map stays recognisable.
	Tethered bool
	// Polygons are the regions of Borders. If there are none, about 200 are drawn.
	Polygons []geom.Shape
}

// Shapes says what a scene's regions are.
type Shapes uint8

// The choices of regions. But for Borders, each holds about 50 entities.
const (
	Own       Shapes = iota // the scene's own
	Circles                 // or spheres, in a filled volume
	Mixed                   // sectors and rotated rectangles, or spheres and frustums
	Following               // region i is a circle around the entity in slot i
	Borders                 // adjoining polygons, over which the entities are scattered
)

func (s *Scene) vary(v Variant) {
	rng := rand.New(rand.NewPCG(s.seed, 4))
	if s.areaOf == nil { // clones share it
		s.drift = v.Drift
	}
	if v.Rooms {
		s.setRooms(rng)
	}
	if v.Points {
		for i := range s.Boxes {
			s.Boxes[i].Max = s.Boxes[i].Min
		}
	}
	switch v.Shapes {
	case Circles, Mixed:
		for i := range s.Regions {
			s.Regions[i] = s.reshaped(rng, &s.Regions[i], v.Shapes == Mixed, i%2 == 0)
		}
	case Following:
		s.follows, s.Regions = true, s.Regions[:min(len(s.Regions), len(s.Boxes))]
		s.follow()
	case Borders:
		s.setBorders(rng, v.Polygons)
	default:
	}
}

// Follows reports whether each region is a circle around the entity in its slot.
func (s *Scene) Follows() bool { return s.follows }

func (s *Scene) follow() {
	if !s.follows {
		return
	}
	for i := range s.Regions {
		at := s.Boxes[i].Center()
		s.Regions[i] = round(geom.Circle(at, 40), at, 40)
	}
}

func (s *Scene) swapRows(rng *rand.Rand) {
	for range int(s.drift * float64(len(s.IDs)) / 2) {
		a, b := rng.IntN(len(s.IDs)), rng.IntN(len(s.IDs))
		s.IDs[a], s.IDs[b], s.Boxes[a], s.Boxes[b] = s.IDs[b], s.IDs[a], s.Boxes[b], s.Boxes[a]
		s.velocity[a], s.velocity[b] = s.velocity[b], s.velocity[a]
	}
}

func round(shape geom.Shape, at geom.Vec, radius float64) Region {
	return Region{Shape: shape, Bounds: shape.Bounds(), Radius: radius, At: at}
}

// reshaped returns a region of about the same place and size as r.
func (s *Scene) reshaped(rng *rand.Rand, r *Region, mixed, even bool) Region {
	at, side := r.Center(), r.Bounds.Max.X-r.Bounds.Min.X
	angle, f := uniform(rng, 0, 2*math.Pi), new(faces)
	way := func(angle float64) geom.Vec { return geom.Vec{X: math.Cos(angle), Y: math.Sin(angle)} }
	var shape geom.Shape
	switch radius := side * 39 / regionSide; {
	case s.OnXZ:
		shape = geom.Circle(at, radius).On(geom.XZ)
		return Region{Shape: shape, Bounds: shape.Bounds()}
	case s.Filled && (!mixed || even):
		return round(geom.Sphere(at, 0.62*side), at, 0.62*side)
	case !mixed:
		return round(geom.Circle(at, radius), at, radius)
	case s.Filled:
		turn := geom.Look(geom.Vec{X: rng.NormFloat64(), Y: rng.NormFloat64(), Z: rng.NormFloat64()}, geom.Vec{Z: 1})
		shape = geom.Frustum(at, turn, math.Pi/2, 0, side, 1.5)
		f.add(at, turn.Apply(geom.Vec{X: 1}), side)
		for _, normal := range []geom.Vec{{X: -1, Y: 1}, {X: -1, Y: -1}, {X: -1, Z: 1.5}, {X: -1, Z: -1.5}} {
			f.add(at, turn.Apply(normal), 0)
		}
	case even:
		shape, f.radius = geom.Sector(at, angle, math.Pi/2, 2*radius), 2*radius
		f.add(at, way(angle+3*math.Pi/4), 0)
		f.add(at, way(angle-3*math.Pi/4), 0)
	default:
		shape, f.complete = geom.RotatedRect(at, angle, 0.7*side, 1.4*side), true
		for i, half := range []float64{0.7, 0.35, 0.7, 0.35} {
			f.add(at, way(angle+float64(i)*math.Pi/2), half*side)
		}
	}
	return Region{Shape: shape, Bounds: shape.Bounds(), At: at, faces: f}
}

// faces is a convex shape as a user would hold it for quick tests: some planes, and
// for a sector a radius. It could be wrong within rounding of an edge.
type faces struct {
	n        int
	planes   [5]plane
	radius   float64
	complete bool // with the bounds they are every separating axis
}

type plane struct {
	normal, abs geom.Vec
	level       float64
}

func (f *faces) add(at, normal geom.Vec, level float64) {
	abs := geom.Vec{X: math.Abs(normal.X), Y: math.Abs(normal.Y), Z: math.Abs(normal.Z)}
	f.planes[f.n] = plane{normal, abs, level + normal.Dot(at)}
	f.n++
}

// overlaps leaves to package geom only the few boxes that two faces cut.
func (f *faces) overlaps(r *Region, b *geom.Box) bool {
	middle, half := b.Min.Add(b.Max).Scale(0.5), b.Max.Sub(b.Min).Scale(0.5)
	var beyond, cut int
	for i := range f.planes[:f.n] {
		p := &f.planes[i]
		height, reach := p.normal.Dot(middle)-p.level, p.abs.Dot(half)
		beyond, cut = beyond|bit(height > reach), cut+bit(height > -reach)
	}
	if f.radius > 0 {
		x, y := math.Abs(middle.X-r.At.X), math.Abs(middle.Y-r.At.Y)
		nearX, nearY, farX, farY := x-half.X+math.Abs(x-half.X), y-half.Y+math.Abs(y-half.Y), x+half.X, y+half.Y
		beyond |= bit(nearX*nearX+nearY*nearY > 4*f.radius*f.radius)
		cut += bit(farX*farX+farY*farY > f.radius*f.radius)
	}
	if (1-beyond)&bit(cut > 1)&bit(!f.complete) == 1 {
		return r.Shape.Overlaps(*b)
	}
	return beyond == 0
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
