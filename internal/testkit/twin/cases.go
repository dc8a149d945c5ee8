package twin

import (
	"errors"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
)

// Case is an input that spatial indexes are known to get wrong, with answers
// that were worked out without the twin.
type Case struct {
	Name   string
	Writes []Write
	Finds  []Find
	Pairs  int // or -1 for too many to list
}

// Find is a query and the IDs that it must return, in order.
type Find struct {
	Shape geom.Shape
	IDs   []uint64
}

func adds(boxes ...geom.Box) (writes []Write) {
	for id, b := range boxes {
		writes = append(writes, Write{Op: Add, ID: uint64(id), Box: b})
	}
	return writes
}

// Cases returns the known hard inputs.
func Cases() []Case {
	at := func(x, y, z float64) geom.Box { return geom.Point(geom.Vec{X: x, Y: y, Z: z}) }
	finds := func(s geom.Shape, ids ...uint64) Find { return Find{s, ids} }
	heap := make([]uint64, 10_000)
	for i := range heap {
		heap[i] = uint64(i)
	}
	one := geom.Vec{X: 1, Y: 1}
	return []Case{
		{"coincident points", adds(slices.Repeat([]geom.Box{at(1, 2, 0)}, len(heap))...),
			[]Find{finds(at(1, 2, 0).Shape(), heap...), finds(geom.Circle(one, 0.99))}, -1},
		{"far away", adds(at(1e23, 0, 0), at(-1e300, 5, 0), at(0, 0, 0)),
			[]Find{finds(at(1e23, 0, 0).Shape(), 0), finds(geom.Circle(geom.Vec{X: -1e300}, 5), 1), finds(geom.Area(-1, -1, 1, 1), 2)}, 0},
		{"rounding", adds(geom.Rect(70, 0, 75.02750896, 1), geom.Rect(75.02751435, 0, 80, 1)),
			[]Find{finds(geom.Area(70, 0, 75.02750896, 1), 0), finds(geom.Area(75.02751435, 0, 80, 1), 1), finds(geom.Area(75.027509, 0, 75.027514, 1))}, 0},
		{"touching", adds(geom.Rect(0, 0, 1, 1), geom.Rect(1, 1, 2, 2)),
			[]Find{finds(geom.Area(0, 0, 1, 1), 0, 1), finds(geom.Circle(one, 0), 0, 1), finds(geom.Sphere(geom.Vec{X: 1, Y: 1, Z: 3}, 3), 0, 1),
				finds(geom.RotatedRect(geom.Vec{}, 0, 2, 2), 0, 1), finds(geom.Sector(one, 0.7, 0.1, 1), 0, 1),
				finds(geom.Polygon([]geom.Vec{one, {X: 5, Y: 0.5}, {X: 5}}), 0, 1)}, 1},
		{"stale entry", append(adds(at(1, 1, 0)), Write{Op: Move, Box: at(900, 900, 0)}, Write{Op: Remove}),
			[]Find{finds(at(1, 1, 0).Shape()), finds(at(900, 900, 0).Shape())}, 0},
		{"Y-up world", adds(at(3, 100, 3), at(0, 0, 6)), []Find{finds(geom.Circle(geom.Vec{}, 5).On(geom.XZ), 0)}, 0},
		{"too close to see", adds(geom.Rect(0.2, -0.5, 1.2, 0.5), geom.Rect(-0.3, -0.5, 0.7, 0.5)),
			[]Find{finds(geom.Trapezoid(geom.Vec{}, 0, math.Pi/2, 0, 10), 0, 1), finds(geom.Sector(geom.Vec{}, 0, math.Pi/2, 10), 0, 1),
				finds(geom.Frustum(geom.Vec{}, geom.Rotation{}, math.Pi/2, 0.1, 10, 1), 0, 1)}, 1},
		{"wide view", adds(at(5, 0, 0), at(-1, 5, 0), at(-5, 0, 0)), []Find{finds(geom.Sector(geom.Vec{}, 0, 1.5*math.Pi, 10), 0, 1)}, 0},
		{"any ID", []Write{{Op: Add}, {Op: Add, ID: 1 << 32}, {Op: Add, ID: 1 << 63}, {Op: Add, ID: math.MaxUint64},
			{Op: Move, ID: math.MaxUint64, Box: at(9, 9, 0)}, {Op: Remove, ID: 1 << 32}},
			[]Find{finds(at(0, 0, 0).Shape(), 0, 1<<63), finds(at(9, 9, 0).Shape(), math.MaxUint64)}, 1},
	}
}

// Check compares s, which has had the case's writes, with its answers.
func (c Case) Check(s Subject) (err error) {
	for _, f := range c.Finds {
		var ids []uint64
		for _, k := range s.Append(f.Shape, Filter{}) {
			ids = append(ids, k.ID)
		}
		slices.Sort(ids)
		n := len(f.IDs)
		err = errors.Join(err, differ("append", ids, f.IDs),
			differ("count and search", []int{s.Count(f.Shape, Filter{}), len(s.Search(f.Shape, Filter{}))}, []int{n, n}),
			differ("any", []bool{s.Any(f.Shape, Filter{})}, []bool{n > 0}))
	}
	if c.Pairs >= 0 {
		err = errors.Join(err, differ("pairs", []int{len(s.Pairs(Filter{}))}, []int{c.Pairs}))
	}
	return err
}
