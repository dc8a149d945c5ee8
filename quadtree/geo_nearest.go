package quadtree

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// GeoNearest is [Tree.Nearest] on the Earth, for entries with longitude as X and latitude
// as Y. Distances are in metres, as [geom.Box.GeoDistance] gives them, so heights are
// ignored, and an entry outside longitudes ±180 or latitudes ±90 is never found.
func (t *Tree) GeoNearest(dst []Neighbor, p geom.Vec, k int, maxMetres float64, f Filter) ([]Neighbor, error) {
	var s query.GeoNearest
	if err := s.Set(p, k, maxMetres); err != nil || k == 0 {
		return dst, err
	}
	best := query.Best[Neighbor]{List: dst, K: k, Wrap: neighborOf, Peek: rankOf}
	s.Filter = f.forTree()
	s.Run(t.view(), best.Keep)
	return best.Sorted(), nil
}
