package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// Every geographic shape is some edges and a distance from them: a circle has one edge
// of no length, and a polygon a distance of zero, and its inside too. Margins and moves
// are therefore tested in one way for all three.

// IsGeo reports whether s lies on the Earth, as a [GeoCircle], [GeoPolygon] and
// [GeoCorridor] do.
func (s Shape) IsGeo() bool { return s.isGeo() }

func (s *Shape) isGeo() bool {
	return s.kind == kindGeo || s.kind == kindGeoPolygon || s.kind == kindGeoCorridor
}

// NearBounds returns a box that every box overlaps for which [Shape.Near] is true. It is
// the bounds grown by margin, which for a geographic shape is in metres.
func (s Shape) NearBounds(margin float64) Box {
	if !s.isGeo() || !(margin > 0) {
		return s.bounds().Grow(margin)
	}
	b := geoBounds(s.derivedBounds(), margin)
	b.Min.Z, b.Max.Z = exact.AddDown(s.lo, -margin), exact.AddUp(s.hi, margin)
	return s.plane.box(b)
}

// geoRadius returns how many metres s reaches from its edges.
func (s *Shape) geoRadius() float64 {
	switch s.kind {
	case kindGeo:
		return s.p[2]
	case kindGeoCorridor:
		return s.p[0]
	default:
		return 0
	}
}

// geoTouches reports whether a geographic shape overlaps a flat box.
func (s *Shape) geoTouches(flat *Box) bool {
	switch s.kind {
	case kindGeo:
		return s.geoOverlaps(flat)
	case kindGeoPolygon:
		return s.againstMap(flat) != outside
	default:
		return s.derivedBounds().Overlaps(*flat) && s.nearEdges(*flat, s.p[0])
	}
}

// geoNear is Near for a box that is clear of s. Heights count as metres.
func (s *Shape) geoNear(b *Box, margin float64) bool {
	var flat Box
	if bottom, top := s.footprint(b, &flat); bottom > s.hi || top < s.lo {
		rise := max(bottom-s.hi, s.lo-top)
		if rise > margin || math.IsInf(rise, 1) {
			return false
		}
		if s.geoTouches(&flat) {
			return true
		}
		margin *= math.Sqrt((1 - rise/margin) * (1 + rise/margin))
	}
	if s.kind == kindGeo {
		return flat.GeoDistance(Vec{X: s.p[0], Y: s.p[1]}) <= min(s.p[2]+margin, math.MaxFloat64)
	}
	return s.nearEdges(flat, s.geoRadius()+margin)
}

// anyGeoEdge reports whether test is true for an edge that may be within some metres of
// a flat box. Adding shift to the box's longitudes brings it beside that edge.
func (s *Shape) anyGeoEdge(flat Box, metres float64, test func(a, b Vec, shift Vec) bool) bool {
	grown := geoGrow(flat, metres)
	for _, shift := range [...]Vec{{}, {X: 360}, {X: -360}} {
		window := grown.Translate(shift)
		if !cutToMap(&window) {
			continue
		}
		e := edges{window: window}
		if s.kind == kindGeo {
			centre := Vec{X: s.p[0], Y: s.p[1]}
			e.own[0], e.own[1], e.end = centre, centre, 1
		} else {
			e.polygon = s.ref.polygon
		}
		for e.advance() {
			if test(e.a, e.b, shift) {
				return true
			}
		}
	}
	return false
}

// nearEdges reports whether a flat box is within some metres of an edge. If the two do not
// meet, they are closest at a corner of the box or an end of the edge: along an edge, the
// distance to a parallel is linear, and that to a meridian has no minimum in between.
func (s *Shape) nearEdges(flat Box, metres float64) bool {
	if !cutToMap(&flat) {
		return false
	}
	corners, n := cornersOf(&flat), 1
	if flat.Min != flat.Max {
		// A search relies on a box being near if a point in it is, whatever the rounding.
		metres, n = metres*(1+0x1p-32)+1e-7, len(corners)
	}
	return s.anyGeoEdge(flat, metres, func(a, b, shift Vec) bool {
		q := probe{box: flat.Translate(shift), local: flat.Translate(shift)}
		if q.touches([]Vec{a, b}, XY) || n > 1 && min(flat.GeoDistance(a), flat.GeoDistance(b)) <= metres {
			return true
		}
		for _, corner := range corners[:n] {
			if nearGeoEdge(corner, a, b, metres) {
				return true
			}
		}
		return false
	})
}

func cornersOf(b *Box) [4]Vec {
	return [...]Vec{b.Min, b.Max, {X: b.Min.X, Y: b.Max.Y}, {X: b.Max.X, Y: b.Min.Y}}
}

func (s *Shape) geoCrosses(from, to Box) bool {
	if whole := from.Union(to); whole.Max.X-whole.Min.X <= 180 && !s.bounds().Overlaps(whole) {
		return false
	}
	if atEnd := s.overlaps(&to) || s.overlaps(&from); atEnd || from == to {
		return atEnd
	}
	from, to = s.plane.box(clampFinite(from)), s.plane.box(clampFinite(to))
	if !cutToMap(&from) || !cutToMap(&to) {
		return false
	}
	if step := to.Center().X - from.Center().X; math.Abs(step) > 180 {
		to = to.Translate(Vec{X: -math.Copysign(360, step)})
	}
	first, last := s.timesInHeights(&from, &to)
	if first > last {
		return false
	}
	from.Min.Z, from.Max.Z, to.Min.Z, to.Max.Z = 0, 0, 0, 0
	from, to = between(from, to, first), between(from, to, last)
	for _, shift := range [...]Vec{{}, {X: 360}, {X: -360}} {
		if first > 0 && s.geoTouches(new(from.Translate(shift))) || last < 1 && s.geoTouches(new(to.Translate(shift))) {
			return true
		}
	}
	// What a box sweeps is bordered by its two ends and by the paths of its corners.
	metres, starts, ends, n := s.geoRadius(), cornersOf(&from), cornersOf(&to), 4
	if metres == 0 {
		n = 0
	} else if from.Min == from.Max && to.Min == to.Max {
		n = 1
	}
	return s.anyGeoEdge(from.Union(to), metres, func(a, b, shift Vec) bool {
		for i := range n {
			if nearGeoEdge(a, starts[i], ends[i], metres) || b != a && nearGeoEdge(b, starts[i], ends[i], metres) {
				return true
			}
		}
		var c exact.Calc
		for {
			var way path
			way.set(&c, from.Translate(shift), to.Translate(shift), Vec{})
			if yes := way.meetsEdge(&c, always(&c), a, b); c.Settled() {
				return yes
			}
		}
	})
}

// timesInHeights returns the part of a move, from time 0 to 1, that is within the heights of s.
func (s *Shape) timesInHeights(from, to *Box) (first, last float64) {
	last = 1
	keep := func(start, end, limit float64) { // when the value is at most limit
		switch t := (limit/2 - start/2) / (end/2 - start/2); {
		case start > limit && end > limit:
			first = 2
		case start > limit:
			first = max(first, t)
		case end > limit:
			last = min(last, t)
		}
	}
	keep(from.Min.Z, to.Min.Z, s.hi)
	keep(-from.Max.Z, -to.Max.Z, -s.lo)
	return first, last
}

func between(from, to Box, t float64) Box {
	return Box{from.Min.Scale(1 - t).Add(to.Min.Scale(t)), from.Max.Scale(1 - t).Add(to.Max.Scale(t))}
}

// nearGeoEdge reports whether p is within some metres of the edge from a to b.
func nearGeoEdge(p, a, b Vec, metres float64) bool {
	q := edgeSearch{p: p, cos: math.Cos(p.Y * degree), limit: 2}
	if angle := metres / earthRadius; angle < math.Pi {
		q.limit = quickHaversine(angle / degree)
	}
	atA := q.haversineTo(a)
	if atA <= q.limit || a == b {
		return atA <= q.limit
	}
	// The haversine is (1 − P·Q)/2 for the unit vectors of p and of the place on the edge.
	// Bounding each part of Q's second derivative bounds the haversine's.
	north, east := math.Abs(b.Y-a.Y)*degree, math.Abs(b.X-a.X)*degree
	widest := math.Cos(gap(min(a.Y, b.Y), max(a.Y, b.Y), 0) * degree)
	bend := (north*north + q.cos*east*(2*north+east*widest)) / 2
	atB := q.haversineTo(b)
	return atB <= q.limit || q.dips(a, b, atA, atB, bend)
}

// edgeSearch looks for a place on an edge whose haversine from p is within a limit.
type edgeSearch struct {
	p          Vec
	cos, limit float64
}

func (q *edgeSearch) haversineTo(v Vec) float64 {
	return quickHaversine(v.Y-q.p.Y) + q.cos*math.Cos(v.Y*degree)*quickHaversine(v.X-q.p.X)
}

// dips halves an edge whose ends are beyond the limit. The haversine lies above the parabola
// through those ends whose second derivative is bend, which is a quarter in each half.
func (q *edgeSearch) dips(a, b Vec, atA, atB, bend float64) bool {
	t := 0.5 - (atB-atA)/bend
	if !(t > 0 && t < 1) || atA-bend/2*t*t > q.limit || bend < q.limit*0x1p-40+1e-30 {
		return false
	}
	middle := a.Add(b).Scale(0.5)
	at := q.haversineTo(middle)
	return at <= q.limit || q.dips(a, middle, atA, at, bend/4) || q.dips(middle, b, at, atB, bend/4)
}
