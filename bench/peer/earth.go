package peer

import (
	"math"
	"slices"

	"github.com/tidwall/rtree"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
)

const (
	earthRadius = 6371008.8
	degree      = math.Pi / 180
)

// place is a longitude and a latitude, with the cosine that every haversine needs.
type place struct{ lon, lat, cos float64 }

func placeOf(p geom.Vec) place { return place{p.X, p.Y, math.Cos(p.Y * degree)} }

func haversine(dLon, dLat, cosines float64) float64 {
	across, along := math.Sin(dLon*(degree/2)), math.Sin(dLat*(degree/2))
	return along*along + cosines*across*across
}

// GeoPoints is an R-tree of places, searched by a lower bound on the haversine.
type GeoPoints struct{ index rtree.RTreeG[geoItem] }

type geoItem struct {
	cos  float64
	slot int
}

// NewGeoPoints indexes the corner of each box.
func NewGeoPoints(boxes []geom.Box) *GeoPoints {
	g := new(GeoPoints)
	for slot, b := range boxes {
		at := [2]float64{b.Min.X, b.Min.Y}
		g.index.Insert(at, at, geoItem{placeOf(b.Min).cos, slot})
	}
	return g
}

// Nearest appends the slots of the k places closest to p.
func (g *GeoPoints) Nearest(dst []int, p geom.Vec, k int) []int {
	from, end := placeOf(p), len(dst)+k
	g.index.Nearby(func(lo, hi [2]float64, it geoItem, isItem bool) float64 {
		if isItem {
			return haversine(lo[0]-from.lon, lo[1]-from.lat, from.cos*it.cos)
		}
		dLon, dLat := max(lo[0]-from.lon, from.lon-hi[0], 0), max(lo[1]-from.lat, from.lat-hi[1], 0)
		return haversine(min(dLon, 360-dLon-(hi[0]-lo[0])), dLat, from.cos*math.Cos(max(-lo[1], hi[1])*degree))
	}, func(_, _ [2]float64, it geoItem, _ float64) bool {
		dst = append(dst, it.slot)
		return len(dst) < end
	})
	return dst
}

// GeoFences is [Fences] for circles on the Earth, none of which crosses the antimeridian.
type GeoFences struct {
	workerList
	index   rtree.RTreeG[int32]
	circles []geoCircle
	last    []geom.Box // by ID
}

type geoCircle struct {
	place
	limit float64 // the haversine of its radius
}

// NewGeoFences starts with vehicles at some places: those inside give no Enter.
func NewGeoFences(vehicles []geom.Box, workers int) *GeoFences {
	return &GeoFences{workerList: make(workerList, workers), last: slices.Clone(vehicles)}
}

// Add adds the next circle.
func (f *GeoFences) Add(centre geom.Vec, metres float64) {
	b := geom.GeoCircle(centre.X, centre.Y, metres).Bounds()
	f.index.Insert([2]float64{b.Min.X, b.Min.Y}, [2]float64{b.Max.X, b.Max.Y}, int32(len(f.circles)))
	f.circles = append(f.circles, geoCircle{placeOf(centre), haversine(0, metres/earthRadius/degree, 0)})
}

func (c *geoCircle) holds(p place) bool {
	return haversine(p.lon-c.lon, p.lat-c.lat, p.cos*c.cos) <= c.limit
}

// Tick finds the events that some short moves cause, with one search around both ends of each.
func (f *GeoFences) Tick(ids []uint64, boxes []geom.Box) {
	f.reset()
	goloop.For(len(f.workerList), len(ids), 64, func(worker, lo, hi int) {
		own := &f.workerList[worker]
		for i := lo; i < hi; i++ {
			from, to := placeOf(f.last[ids[i]].Min), placeOf(boxes[i].Min)
			f.last[ids[i]] = boxes[i]
			f.index.Search([2]float64{min(from.lon, to.lon), min(from.lat, to.lat)}, [2]float64{max(from.lon, to.lon), max(from.lat, to.lat)},
				func(_, _ [2]float64, r int32) bool {
					if inside := f.circles[r].holds(to); inside != f.circles[r].holds(from) {
						own.events = append(own.events, Event{ids[i], r, inside})
					}
					return true
				})
		}
	})
}
