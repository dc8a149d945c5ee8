package ask

import (
	"cmp"
	"math"
	"slices"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// InGeoBox is [Touching] for a box on the Earth, which may count on past longitude 180.
// A feature fills the heights of its box.
func InGeoBox(b geom.Box) (Question, error) {
	ground := geom.Rect(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y)
	shape, err := scenefile.GeoBox(ground)
	if err != nil {
		return nil, err
	}
	parts, err := geom.SplitAntimeridian(ground)
	shape = shape.Heights(b.Min.Z, b.Max.Z)
	return touching(shape, func(f feature) bool { return slices.ContainsFunc(parts, f.GeoShape(0).Overlaps) }), cmp.Or(err, shape.Err())
}

// InGeoCircle is [Touching] for the places within some metres of p.
func InGeoCircle(p geom.Vec, metres float64) (Question, error) {
	at, err := geom.GeoPoint(p.X, p.Y)
	shape := geom.GeoCircle(at.Min.X, at.Min.Y, metres)
	return touching(shape, func(f feature) bool { return f.GeoShape(0).Near(at, metres) }), cmp.Or(err, shape.Err())
}

// GeoNearest is [Nearest] in metres, as seen from above.
func GeoNearest(p geom.Vec, k int) (Question, error) {
	at, err := geom.GeoPoint(p.X, p.Y)
	return func(s *scenefile.Scene) (a Answer, err error) {
		err = indexed(s.Boxes, func(_ *jobs.Scheduler, snap zones.Snapshot) error {
			k := min(k, len(s.Boxes))
			found, err := snap.GeoNearest(nil, at.Min, k+len(s.Geometries), math.Inf(1), zones.Filter{})
			a = best(found, k, func(n zones.Neighbor) float64 {
				if g, ok := s.Geometries[int(n.ID)]; ok {
					return geoDistance(g, at)
				}
				return n.Distance
			})
			return err
		})
		return a, err
	}, err
}

// geoDistance finds the least margin within which a place is near g, to a millimetre.
func geoDistance(g geojson.Geometry, at geom.Box) float64 {
	shape := g.GeoShape(0)
	if shape.Overlaps(at) {
		return 0
	}
	near, far := 0.0, 1.0
	for !shape.Near(at, far) {
		near, far = far, 2*far
	}
	for far-near > 1e-4 {
		if middle := (near + far) / 2; shape.Near(at, middle) {
			far = middle
		} else {
			near = middle
		}
	}
	return math.Round(far*1000) / 1000
}
