package zones

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// GeoNearest is [Snapshot.Nearest] on the Earth, for entries with longitude as X and
// latitude as Y. Distances are in metres, as [geom.Box.GeoDistance] gives them, so heights
// are ignored, and an entry outside longitudes ±180 or latitudes ±90 is never found.
func (s Snapshot) GeoNearest(dst []Neighbor, p geom.Vec, k int, maxMetres float64, f Filter) ([]Neighbor, error) {
	var search query.GeoNearest
	if err := search.Set(p, k, maxMetres); err != nil {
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
