package twin

import (
	"math"
	"math/rand/v2"

	"github.com/vicinity/vicinity/geom"
)

// Terrain is a way of placing boxes.
type Terrain uint8

// The terrains.
const (
	Uniform   Terrain = iota
	Lattice           // whole numbers: boxes touch, and distances tie
	Clustered         // tight heaps far apart
	Stacked           // a few points, shared by all
	Remote            // so far from zero that float32 cannot tell the boxes apart
	Hairline          // edges a rounding apart
	Upright           // on the XZ plane in 3D, and on a line in 2D
	Wild              // small boxes, with outliers and world-sized ones among them
	Terrains          // their number
)

// Pattern is a way of writing a range of IDs.
type Pattern uint8

// The patterns.
const (
	Fill     Pattern = iota // put each, in order
	Drift                   // move each a little, in order
	Scatter                 // move some far, in random order
	Mix                     // any write, to any of them, often repeated
	Drain                   // remove each
	Patterns                // their number
)

// Gen makes writes and queries from a seed. It is not safe for concurrent use.
type Gen struct {
	*rand.Rand
	Terrain Terrain
	Is3D    bool
	// Layers is the number of layers of an index, or 0 for a quadtree, which has
	// fewer kinds of write and of filter.
	Layers int
}

// Seeded returns g with a new stream of numbers.
func (g Gen) Seeded(seed uint64) Gen {
	g.Rand = rand.New(rand.NewPCG(seed, 1))
	return g
}

// ID maps small numbers to IDs of every size, 0 and the largest included.
func ID(n int) uint64 {
	switch id := uint64(n); n % 4 {
	case 1:
		return -(id/4 + 1)
	case 2:
		return id << 32
	default:
		return id
	}
}

func pick[T any](g Gen, from ...T) T { return from[g.IntN(len(from))] }

func (g Gen) vec(coordinate func() float64) geom.Vec {
	v := geom.Vec{X: coordinate(), Y: coordinate()}
	if g.Is3D {
		v.Z = coordinate()
	}
	return v
}

func (g Gen) within(n float64) geom.Vec { return g.vec(func() float64 { return n * g.Float64() }) }
func (g Gen) whole(n int) geom.Vec      { return g.vec(func() float64 { return float64(g.IntN(n)) }) }
func (g Gen) around(n float64) geom.Vec {
	return g.vec(func() float64 { return n * (2*g.Float64() - 1) })
}

// Box returns a box of the terrain.
func (g Gen) Box() geom.Box {
	at, size := g.around(500), g.within(pick(g, 0, 2, 12.0))
	switch g.Terrain {
	case Lattice:
		at, size = g.whole(70), g.whole(3)
	case Clustered:
		at, size = g.whole(3).Scale(1e5).Add(g.around(20)), g.within(0.5)
	case Stacked:
		at, size = g.whole(2), geom.Vec{}
	case Remote:
		at = at.Add(geom.Vec{X: 1e15, Y: -3e12})
	case Hairline:
		at, size = g.whole(40).Scale(75.02750896).Add(g.whole(3).Scale(1e-12)), g.whole(2).Scale(75.02750896)
	case Upright:
		at.Y, size.Y = 0, 0
	case Wild:
		switch far := pick(g, 1e23, 1e39, 1e300, math.MaxFloat64); g.IntN(300) {
		case 0:
			at, size = g.around(far), geom.Vec{}
		case 1:
			return geom.Box{Min: g.within(-far), Max: g.within(far)}
		case 2:
			at, size = g.around(5e-324), g.within(1e-310)
		}
	default:
	}
	return geom.Box{Min: at, Max: at.Add(size)}
}

func (g Gen) bits() uint64 { return pick[uint64](g, 0, 1, 2, 3, 4, 6, 1<<63, 1<<63|1) }

// Writes returns n writes to the IDs numbered from first on. now is where
// entries drift from.
func (g Gen) Writes(p Pattern, first, n int, now Layer) []Write {
	writes, ops := make([]Write, n), Ops
	if g.Layers == 0 {
		ops = Teleport
	}
	// With one mask for all, whole subtrees match a filter or fail it.
	shared, alike := g.bits(), g.IntN(2) == 0
	stride, spread := pick(g, 1e-3, 1, 30), pick(g, n/8+1, n, 4*n)
	for i := range writes {
		w := Write{Op: Put, ID: ID(first + i), Box: g.Box(), Categories: shared}
		if !alike {
			w.Categories = g.bits()
		}
		switch p {
		case Drift:
			if e, ok := now[w.ID]; ok {
				w.Op, w.Box = Move, e.Box.Translate(g.around(stride))
			}
		case Scatter:
			w.Op, w.ID = Move, ID(first+g.IntN(4*n))
		case Mix:
			w.Op, w.ID = Op(g.IntN(int(ops))), ID(first+g.IntN(spread))
		case Drain:
			w.Op = TryRemove
		default:
		}
		writes[i] = w
	}
	return writes
}

func (g Gen) filter() (f Filter) {
	for _, mask := range []*uint64{&f.Any, &f.All, &f.None} {
		if g.IntN(5) == 0 {
			*mask = g.bits()
		}
	}
	if g.Layers > 0 {
		f.SkipDisabled = g.IntN(2) == 0
		if g.IntN(3) == 0 {
			f.Layers = g.Uint64N(2 << g.Layers)
		}
	}
	return f
}

// spot returns a corner of an entry, where answers are most easily wrong, or a
// place near one.
func (g Gen) spot(w World) geom.Vec {
	b := g.Box()
	if len(w) > 0 {
		b = w[g.IntN(len(w))].Box
	}
	p := pick(g, b.Min, b.Max, b.Center().Add(g.around(9)))
	if g.IntN(8) == 0 {
		p.Z += 3 // off a 2D world's plane
	}
	return p
}

// nearSpot is spot for tests that take exact arithmetic, and so milliseconds
// for each entry, when they start at an outlier.
func (g Gen) nearSpot(w World) geom.Vec {
	if p := g.spot(w); p.Len() < 1e100 {
		return p
	}
	return geom.Vec{}
}

// above is a user's own shape: everything from some Y on.
type above float64

func (a above) Overlaps(b geom.Box) bool { return b.Max.Y >= float64(a) }
func (a above) Bounds() geom.Box {
	b := Everything()
	b.Min.Y = float64(a)
	return b
}

// Everything returns the infinite box.
func Everything() geom.Box {
	far := geom.Vec{X: math.Inf(1), Y: math.Inf(1), Z: math.Inf(1)}
	return geom.Box{Min: far.Scale(-1), Max: far}
}

func (g Gen) shape(w World) geom.Shape {
	p, r, angle := g.nearSpot(w), pick(g, 1, 5, 40, 300.0, 3000), pick(g, 0, math.Pi/2, 7*g.Float64())
	turn := geom.AxisAngle(geom.Vec{X: g.Float64(), Y: g.Float64(), Z: 1}, angle)
	ring := func(r float64) []geom.Vec {
		return []geom.Vec{p.Add(geom.Vec{X: -r, Y: -r, Z: -r}), p.Add(geom.Vec{X: r, Y: -r, Z: -r}),
			p.Add(geom.Vec{X: r / 2}), p.Add(geom.Vec{X: r, Y: r, Z: r}), p.Add(geom.Vec{X: -r, Y: r, Z: r})}
	}
	var ground geom.Shape
	switch g.IntN(15) {
	case 0:
		return geom.Point(g.spot(w)).Shape()
	case 1:
		return geom.Point(g.spot(w)).Union(geom.Point(g.spot(w))).Shape()
	case 2:
		return Everything().Shape()
	case 3:
		return geom.Sphere(p, pick(g, 0, r))
	case 4:
		return geom.Cuboid(p, turn, geom.Vec{X: r, Y: r / 2, Z: r})
	case 5:
		return geom.Frustum(p, turn, 1.2, r/10, r, 1.5)
	case 6:
		return geom.Custom(above(p.Y))
	case 7:
		ground = geom.Area(p.X, p.Y, p.X+r, pick(g, p.Y+r, math.Inf(1)))
	case 8:
		ground = geom.Circle(p, r)
	case 9:
		ground = geom.RotatedRect(p, angle, r/2, r)
	case 10:
		ground = geom.Trapezoid(p, angle, math.Pi/2, r/10, r)
	case 11:
		ground = geom.Sector(p, angle, pick(g, 0.5, math.Pi, 5, 2*math.Pi), r)
	case 12:
		ground = geom.Polygon(ring(r), ring(r/4))
	case 13:
		ground = geom.MultiPolygon([][]geom.Vec{ring(r), ring(r / 2)}, [][]geom.Vec{ring(r / 8)})
	default:
		return geom.GeoCircle(pick(g, 0, 179.9), 60*g.Float64(), 1000*r)
	}
	if g.IntN(4) == 0 {
		return ground.On(geom.XZ)
	} else if g.IntN(4) == 0 {
		return ground.Heights(p.Z, p.Z+r)
	}
	return ground
}

func (g Gen) ray(w World) geom.Ray {
	from, to := g.nearSpot(w), g.nearSpot(w)
	if g.IntN(2) == 0 || from == to {
		return geom.Segment(from, to)
	}
	return geom.NewRay(from, pick(g, to.Sub(from), geom.Vec{X: 1}, geom.Vec{Y: -1}, geom.Vec{Z: -1}, geom.Vec{X: -1, Y: 1}))
}
