package zones

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// Neighbor is an entry and its distance from a point, or along a ray.
type Neighbor struct {
	Hit
	Distance float64
}

func neighborOf(r query.Ranked) Neighbor { return Neighbor{Hit{r.ID, LayerID(r.Layer)}, r.Distance} }

func rankOf(n Neighbor) query.Ranked {
	return query.Ranked{ID: n.ID, Layer: uint32(n.Layer), Distance: n.Distance}
}

// Nearest appends to dst the k entries whose boxes are nearest to p, and no
// farther than maxDistance, which may be +Inf. They come nearest first, and by
// ID and then layer at equal distances.
func (s Snapshot) Nearest(dst []Neighbor, p geom.Vec, k int, maxDistance float64, f Filter) ([]Neighbor, error) {
	var search query.Nearest
	if err := search.Set(p, k, maxDistance); err != nil {
		return dst, err
	}
	if err := s.enter(); err != nil {
		return dst, err
	}
	defer s.pin.Exit()
	if k == 0 {
		return dst, nil
	}
	best := query.Best[Neighbor]{List: dst, K: k, Wrap: neighborOf, Peek: rankOf}
	for layer, view := range s.views(f.Layers) {
		search.Filter, search.Layer = treeFilter(&f), uint32(layer)
		search.Run(view, best.Keep)
	}
	return best.Sorted(), nil
}

// Cast appends to dst every entry that a ray or segment touches, in the order
// that it meets them, and by ID and then layer at equal distances. For points and
// normals, a moving shape, or the true shapes of volumes, use [Snapshot.Impacts].
func (s Snapshot) Cast(dst []Neighbor, ray geom.Ray, f Filter) ([]Neighbor, error) {
	best := query.Best[Neighbor]{List: dst, K: math.MaxInt, Wrap: neighborOf, Peek: rankOf}
	err := s.cast(&ray, f, best.Keep)
	return best.Sorted(), err
}

// FirstHit returns the first entry that [Snapshot.Cast] would, if there is one.
func (s Snapshot) FirstHit(ray geom.Ray, f Filter) (Neighbor, bool, error) {
	var first query.First
	err := s.cast(&ray, f, first.Keep)
	return neighborOf(first.Ranked), first.Found, err
}

func (s Snapshot) cast(ray *geom.Ray, f Filter, keep func(query.Ranked) query.Ranked) error {
	var cast query.Cast
	if err := cast.Set(ray); err != nil {
		return err
	}
	if err := s.enter(); err != nil {
		return err
	}
	defer s.pin.Exit()
	for layer, view := range s.views(f.Layers) {
		cast.Filter, cast.Layer = treeFilter(&f), uint32(layer)
		cast.Run(view, keep)
	}
	return nil
}
