package twin

import (
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
)

// NeighborSearch asks for the neighbours of many entries.
type NeighborSearch struct {
	Of, Among Filter
	Within    float64
	K         int
	Distances bool
}

// List is one answer of a bulk call. Distances that were not asked for are 0.
type List struct {
	Of      Key
	Results []Neighbor
}

func between(a, b *geom.Box) float64 {
	gap := func(x, y float64) float64 { return max(x, y, 0) }
	return geom.Vec{X: gap(a.Min.X-b.Max.X, b.Min.X-a.Max.X), Y: gap(a.Min.Y-b.Max.Y, b.Min.Y-a.Max.Y), Z: gap(a.Min.Z-b.Max.Z, b.Min.Z-a.Max.Z)}.Len()
}

// NeighborSearch returns a search. Its distance is often that between two entries, or a
// rounding from it.
func (g Gen) NeighborSearch(w World) NeighborSearch {
	q := NeighborSearch{Within: pick(g, 0, 5e-324, 1e-30, 1, 2, 5, 30, 80), Distances: g.IntN(3) == 0}
	if g.IntN(2) == 0 {
		q.Of, q.Among = g.filter(), g.filter()
	}
	if g.IntN(2) == 0 {
		q.K, q.Within = pick(g, 1, 1, 2, 7, 7, 20, 70), pick(g, 0, q.Within)
	}
	if len(w) <= 300 && g.IntN(4) == 0 {
		q.K, q.Within = pick(g, 0, q.K, math.MaxInt), pick(g, 1e6, 1e18, 1e39, 1e300, math.Inf(1))
	} else if len(w) > 0 && g.IntN(2) == 0 {
		near := w.neighbors(&w[0], NeighborSearch{K: 1 + g.IntN(12), Distances: true})
		if len(near) > 0 && near[len(near)-1].Distance < 200 {
			d := near[len(near)-1].Distance
			q.Within = pick(g, d, math.Nextafter(d, 0), math.Nextafter(d, 1e9))
		}
	}
	return q
}

func (w World) neighbors(of *Entry, q NeighborSearch) (list []Neighbor) {
	if q.K > 0 && q.Within == 0 {
		q.Within = math.Inf(1)
	}
	for i := range w {
		n := Neighbor{w[i].Key, between(&of.Box, &w[i].Box)}
		if n.Key == of.Key || n.Distance > q.Within {
			continue
		}
		if q.K == 0 {
			list = append(list, n)
		} else if len(list) < q.K || n.rank(list[q.K-1]) < 0 {
			at, _ := slices.BinarySearchFunc(list, n, Neighbor.rank)
			list = slices.Insert(list, at, n)[:min(len(list)+1, q.K)]
		}
	}
	for i := 0; i < len(list) && !q.Distances; i++ {
		list[i].Distance = 0
	}
	return list
}

// CheckNeighbors compares whose lists there are, and the content of about so many of them.
func (w World) CheckNeighbors(got []List, q NeighborSearch, lists int) error {
	of, among := w.where(q.Of.admits), w.where(q.Among.admits)
	if len(got) != len(of) {
		return fmt.Errorf("%+v: %d lists, want %d", q, len(got), len(of))
	}
	for i := range of {
		if got[i].Of != of[i].Key {
			return fmt.Errorf("%+v: list %d is of %v, want %v", q, i, got[i].Of, of[i].Key)
		}
		if i%(len(of)/lists+1) != 0 {
			continue
		}
		if err := differ("neighbours", got[i].Results, among.neighbors(&of[i], q)); err != nil {
			return fmt.Errorf("%+v, of %+v: %w", q, of[i], err)
		}
	}
	return nil
}

// Queries returns n shapes and n rays, and a filter for them.
func (g Gen) Queries(w World, n int) (shapes []geom.Shape, rays []geom.Ray, f Filter) {
	for range n {
		shapes, rays = append(shapes, g.shape(w)), append(rays, g.ray(w))
	}
	return shapes, rays, g.filter()
}

// CheckInShape compares the entries that touch a shape, in order.
func (w World) CheckInShape(got []Neighbor, shape geom.Shape, f Filter) error {
	var want []Neighbor
	for i := range w {
		if f.admits(&w[i]) && shape.Overlaps(w[i].Box) {
			want = append(want, Neighbor{Key: w[i].Key})
		}
	}
	return differ(fmt.Sprintf("shape %+v, filter %+v", shape, f), got, want)
}

// CheckOnRay compares the first k entries on a ray, or all if k is 0.
func (w World) CheckOnRay(got []Neighbor, ray geom.Ray, k int, f Filter) error {
	want := w.where(f.admits).ranked(ray.Hit)
	if k > 0 {
		want = want[:min(k, len(want))]
	}
	return differ(fmt.Sprintf("first %d on %+v, filter %+v", k, ray, f), got, want)
}
