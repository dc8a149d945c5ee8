package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/simd"
)

// build returns a tree of the boxes, under their indexes, for each instruction set.
func build(boxes []geom.Box) map[simd.Set]*store.View {
	views := map[simd.Set]*store.View{}
	for set := range simd.AVX512 + 1 {
		if !set.Supported() {
			continue
		}
		var chunks write.Chunks
		for i := range boxes {
			chunks.Append(write.OpAdd, uint64(i), &boxes[i], 0)
		}
		tr := tree.New(tree.Options{Kernels: kernel.Set(set)})
		tr.Apply(nil, chunks)
		views[set] = new(tr.Publish())
	}
	return views
}

// place is a random spot and scale: from sizes whose squares underflow to those
// that overflow float32, and up to where float64 barely resolves the size.
type place struct {
	*rand.Rand
	at   geom.Vec
	size float64
	deep bool
}

func newPlace(seed uint64) place {
	p := place{Rand: rand.New(rand.NewPCG(seed, 1)), deep: seed%2 == 1}
	p.size = math.Ldexp(1+p.Float64(), []int{0, 5, -20, 30, -54, -57, -72, -140, 58, 61, 85, 126}[p.IntN(12)])
	p.at = p.offset().Scale(math.Ldexp(1, []int{0, 0, 10, 24, 45}[p.IntN(5)]))
	return p
}

func (p place) offset() geom.Vec {
	v := geom.Vec{X: p.NormFloat64(), Y: p.NormFloat64()}
	if p.deep {
		v.Z = p.NormFloat64()
	}
	return v.Scale(p.size)
}

func (p place) shape() geom.Shape {
	angle, turn := p.Float64()*7, geom.Look(geom.Vec{X: p.NormFloat64(), Y: p.NormFloat64(), Z: p.NormFloat64()}, geom.Vec{Z: 1})
	if p.IntN(4) == 0 {
		angle = float64(p.IntN(8)) * math.Pi / 4
	}
	thin := []float64{1, 0.3, 1e-7, 0}[p.IntN(4)]
	at := p.at
	if !p.deep && p.IntN(3) == 0 {
		at.Z = p.size / 4 // a 3D shape over a 2D world
	}
	var s geom.Shape
	switch p.IntN(9) {
	case 0:
		return geom.Sphere(at, p.size)
	case 1:
		return geom.Cuboid(at, turn, geom.Vec{X: 2, Y: 1, Z: thin}.Scale(p.size))
	case 2:
		return geom.Frustum(at, turn, 2*thin, p.size*float64(p.IntN(2))/4, p.size, 1.5)
	case 3:
		return geom.Box{Min: at, Max: at.Add(geom.Vec{X: p.size, Y: p.size * thin, Z: p.size})}.Shape()
	case 4:
		s = geom.Area(at.X, at.Y, at.X+p.size, at.Y+p.size*thin)
	case 5:
		s = geom.Circle(at, p.size)
	case 6:
		s = geom.RotatedRect(at, angle, p.size*thin, 2*p.size)
	case 7:
		s = geom.Trapezoid(at, angle, 2*thin, p.size*float64(p.IntN(2))/4, p.size)
	default:
		s = geom.Sector(at, angle, []float64{1e-9, 1, 3, math.Pi, 4, 6.28}[p.IntN(6)], p.size)
	}
	if p.IntN(4) == 0 {
		s = s.On(geom.XZ)
	}
	if p.IntN(3) == 0 {
		s = s.Heights(at.Z-p.size, at.Z+p.size*float64(p.IntN(2)))
	}
	return s
}

// edgeBoxes returns boxes of all sizes around the place, and pairs on either side of
// where hits changes its answer: one ulp apart, and also a little farther.
func (p place) edgeBoxes(hits func(geom.Box) bool) []geom.Box {
	var boxes, in, out []geom.Box
	for range 150 {
		lo := p.at.Add(p.offset().Scale(0.7))
		d := p.offset().Scale([]float64{0, 0, 0.05, 1, 1e6}[p.IntN(5)])
		b := geom.Point(lo).Union(geom.Point(lo.Add(d)))
		if boxes = append(boxes, b); hits(b) {
			in = append(in, b)
		} else {
			out = append(out, b)
		}
	}
	for i := 0; i < 25 && len(in) > 0 && len(out) > 0; i++ {
		a, b := in[p.IntN(len(in))], out[p.IntN(len(out))]
		for step := range 80 {
			mid := geom.Box{Min: a.Min.Scale(0.5).Add(b.Min.Scale(0.5)), Max: a.Max.Scale(0.5).Add(b.Max.Scale(0.5))}
			if hits(mid) {
				a = mid
			} else {
				b = mid
			}
			if step == 79 || step >= 14 && step <= 26 && step%3 == i%3 {
				boxes = append(boxes, a, b)
			}
		}
	}
	// Outliers drag some pages' origins far from the shape.
	far := p.offset().Scale([]float64{1e3, 1e7, 1e30, 1e200}[p.IntN(4)])
	for range p.IntN(2) * 300 {
		boxes = append(boxes, geom.Point(p.at.Add(far.Scale(p.Float64()))))
	}
	return boxes
}

func seeds() uint64 {
	if testing.Short() {
		return 120
	}
	return 600
}

func matching(boxes []geom.Box, hits func(geom.Box) bool) (ids []uint64) {
	for i, b := range boxes {
		if hits(b) {
			ids = append(ids, uint64(i))
		}
	}
	return ids
}

func expect(t *testing.T, what string, boxes []geom.Box, got, want []uint64) {
	t.Helper()
	if slices.Sort(got); slices.Equal(got, want) {
		return
	}
	for i, b := range boxes {
		if has := slices.Contains(got, uint64(i)); has != slices.Contains(want, uint64(i)) {
			t.Fatalf("%s: for %v the scan says %v", what, b, has)
		}
	}
	t.Fatalf("%s: a hit is repeated", what)
}

func TestShapesAreExactAtTheirEdges(t *testing.T) {
	for seed := range seeds() {
		p := newPlace(seed)
		shape := p.shape()
		if err := shape.Err(); err != nil {
			t.Fatal(err)
		}
		boxes := p.edgeBoxes(shape.Overlaps)
		want := matching(boxes, shape.Overlaps)
		for set, view := range build(boxes) {
			var scan query.Scan
			scan.Set(&shape, store.Filter{})
			scan.Start(view)
			expect(t, fmt.Sprint("seed ", seed, ", ", set), boxes, scan.AppendIDs(nil), want)
		}
	}
}

func TestMarginsAreExactAtTheirEdges(t *testing.T) {
	for seed := range seeds() / 6 {
		p := newPlace(seed)
		shape, margin := p.shape(), p.size*[]float64{0.3, 1e-6}[p.IntN(2)]
		near := func(b geom.Box) bool { return shape.Near(b, margin) }
		boxes := append(p.edgeBoxes(near), p.edgeBoxes(shape.Overlaps)[150:]...)
		wantNear, wantInside := matching(boxes, near), matching(boxes, shape.Overlaps)
		for set, view := range build(boxes) {
			var scan query.NearScan
			var got, inside []uint64
			scan.Set(&shape, margin, store.Filter{})
			for scan.Start(view); scan.Next(); {
				for lane := range store.Lanes(&scan.Lanes) {
					got = append(got, scan.IDs[lane])
				}
				for lane := range store.Lanes(&scan.Inside) {
					inside = append(inside, scan.IDs[lane])
				}
			}
			expect(t, fmt.Sprint("near, seed ", seed, ", ", set), boxes, got, wantNear)
			expect(t, fmt.Sprint("inside, seed ", seed, ", ", set), boxes, inside, wantInside)
		}
	}
}

func sortRanked(list []query.Ranked) []query.Ranked {
	slices.SortFunc(list, func(a, b query.Ranked) int {
		if a.Before(b) {
			return -1
		}
		return 1
	})
	return list
}

func best(k int) *query.Best[query.Ranked] {
	same := func(r query.Ranked) query.Ranked { return r }
	return &query.Best[query.Ranked]{K: k, Wrap: same, Peek: same}
}

func TestRaysAreExactAtTheirEdges(t *testing.T) {
	for seed := range seeds() / 2 {
		p := newPlace(seed)
		from, way := p.at.Add(p.offset()), p.offset().Scale(2)
		way.Y *= []float64{1, 1, 0, 1e-9, 1e-25}[p.IntN(5)]
		if p.IntN(4) == 0 { // from far away
			from, way = from.Sub(way.Scale(1e6)), way.Scale(1e6+1)
		}
		ray := []geom.Ray{geom.NewRay(from, way), geom.Segment(from, from.Add(way))}[p.IntN(2)]
		boxes := p.edgeBoxes(func(b geom.Box) bool { _, ok := ray.Hit(b); return ok })
		var want []query.Ranked
		for i, b := range boxes {
			if d, ok := ray.Hit(b); ok {
				want = append(want, query.Ranked{ID: uint64(i), Distance: d})
			}
		}
		sortRanked(want)
		for set, view := range build(boxes) {
			for _, k := range []int{1, 7, len(boxes)} {
				var cast query.Cast
				got, err := best(k), cast.Set(&ray)
				if cast.Run(view, got.Keep); err != nil || !slices.Equal(got.Sorted(), want[:min(k, len(want))]) {
					t.Fatalf("seed %d, %v: the first %d differ; error %v", seed, set, k, err)
				}
			}
		}
	}
}

func TestNearestIsExactAtItsLimit(t *testing.T) {
	for seed := range seeds() / 2 {
		p := newPlace(seed)
		boxes := p.edgeBoxes(func(b geom.Box) bool { return b.Distance(p.at) <= p.size })
		var want []query.Ranked
		for i, b := range boxes {
			if d := b.Distance(p.at); d <= p.size {
				want = append(want, query.Ranked{ID: uint64(i), Distance: d})
			}
		}
		sortRanked(want)
		for set, view := range build(boxes) {
			for _, k := range []int{1, 30, len(boxes)} {
				var search query.Nearest
				got, err := best(k), search.Set(p.at, k, p.size)
				if search.Run(view, got.Keep); err != nil || !slices.Equal(got.Sorted(), want[:min(k, len(want))]) {
					t.Fatalf("seed %d, %v: the nearest %d differ; error %v", seed, set, k, err)
				}
			}
		}
	}
}
