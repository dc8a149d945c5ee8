package geom

import (
	"math"
	"slices"
)

// A geographic polygon is kept as a planar one that is right within the map. Each ring is
// unrolled so that it never jumps, and copied at every turn of longitude at which it meets
// the map. So nothing is cut, and the tests stay those of a polygon, and exact.

const (
	// maxRingSpan bounds the copies of a ring.
	maxRingSpan = 720
	// pastPole is the latitude along which a ring around a pole is closed, off the map.
	pastPole = 91
)

// GeoPolygon returns a polygon on the Earth, with longitude as X and latitude as Y, in
// degrees. Rings are as for [Polygon], and edges are straight in longitude and latitude.
//
// An edge takes the short way round, so 177 to −178 and 177 to 182 are the same five
// degrees, and an edge that should span more than 180 needs a vertex in between. The
// exception is the side of a band: an edge of 360 degrees between two that run along its
// meridian. A ring that goes right round the Earth holds the nearer pole.
//
// Like [GeoCircle], it holds nothing outside longitudes ±180 and latitudes ±90, measures
// a margin in metres, and takes a move the short way round. It cannot be translated,
// except in height.
func GeoPolygon(outer []Vec, holes ...[]Vec) Shape {
	return GeoMultiPolygon(append([][]Vec{outer}, holes...))
}

// GeoMultiPolygon returns the union of several polygons on the Earth. Each part is an
// outer ring followed by its holes, as for [GeoPolygon].
func GeoMultiPolygon(parts ...[][]Vec) Shape {
	var flat [][][]Vec
	for i, part := range parts {
		paths := make([]geoPath, len(part))
		for j, ring := range part {
			if n := len(open(ring)); n < 3 {
				return refuse(invalid("polygon part %d, ring %d has %d vertices, fewer than 3", i, j, n))
			}
			path, at, err := unroll(ring, true)
			if err != nil {
				return refuse(locate(err, "polygon part %d, ring %d, vertex %d", i, j, at))
			}
			if west, east := path.span(); east-west > maxRingSpan || path.rounds()*path.rounds() > 1 {
				return refuse(invalid("polygon part %d, ring %d winds more than once round the Earth", i, j))
			}
			paths[j] = path
		}
		if len(paths) == 0 {
			return refuse(invalid("polygon part %d has no rings", i))
		}
		flat = appendCopies(flat, paths)
	}
	return MultiPolygon(flat...).onEarth()
}

// appendCopies appends the planar parts that stand for an outer ring and its holes.
func appendCopies(parts [][][]Vec, paths []geoPath) [][][]Vec {
	if west, east := paths[0].span(); east-west > 360 && !slices.ContainsFunc(paths, func(p geoPath) bool { return p.rounds() != 0 }) {
		// Its copies may overlap, and in one part they would cancel there.
		for turn := firstTurn(east); turn <= lastTurn(west); turn++ {
			part := [][]Vec{paths[0].appendAt(nil, turn)}
			for _, hole := range paths[1:] {
				from, to := hole.span()
				for t := int(math.Ceil((west - from) / 360)); to+float64(360*t) <= east; t++ {
					part = append(part, hole.appendAt(nil, turn+t))
				}
			}
			parts = append(parts, part)
		}
		return parts
	}
	var part [][]Vec
	pole := 0.0 // one for all rings, so that two of them around it leave a band
	for _, path := range paths {
		west, east := path.span()
		if path.rounds() == 0 {
			for turn := firstTurn(east); turn <= lastTurn(west); turn++ {
				part = append(part, path.appendAt(nil, turn))
			}
			continue
		}
		if pole == 0 {
			pole = path.pole()
		}
		part = append(part, path.around(pole, firstTurn(east), lastTurn(west)))
	}
	return append(parts, part)
}

// onEarth makes a geographic polygon of a planar one that is right within the map.
func (s Shape) onEarth() Shape {
	if s.kind == kindInvalid {
		return s
	}
	b := s.ref.polygon.nodes[0].box
	if limit := 180.0 + 2*maxRingSpan; !Rect(-limit, -pastPole, limit, pastPole).Contains(b) || !cutToMap(&b) {
		return refuse(invalid("geographic polygon spans %v to %v", b.Min, b.Max))
	}
	s.kind = kindGeoPolygon
	s.setDerivedBounds(b)
	return s
}

// againstMap places a flat box with respect to a geographic polygon.
func (s *Shape) againstMap(flat *Box) place {
	q := probe{box: *flat}
	if !cutToMap(&q.box) {
		return outside
	}
	q.local = q.box
	where := s.ref.polygon.against(&q, XY)
	if where == inside && q.box != *flat {
		return touching
	}
	return where
}

// geoVertex is a vertex as it was given, and the turns of longitude that make it follow
// on from the last. They are added late, so that it stays exact where it is on the map.
type geoVertex struct {
	x, y float64
	turn int
}

func (v geoVertex) at(turn int) Vec { return Vec{X: v.x + float64(360*(v.turn+turn)), Y: v.y} }

// geoPath is a line, or a ring with its first vertex repeated, that never jumps.
type geoPath []geoVertex

// firstTurn and lastTurn bound the turns at which something between two longitudes meets the map.
func firstTurn(east float64) int { return int(math.Ceil((-180 - east) / 360)) }
func lastTurn(west float64) int  { return int(math.Floor((180 - west) / 360)) }

// unroll returns a path of at least two vertices, or else the place of a bad one.
func unroll(vertices []Vec, ring bool) (path geoPath, bad int, err error) {
	path = make(geoPath, 0, len(vertices)+1)
	for i, v := range vertices {
		if v, err = checkPlace(v); err != nil {
			return nil, i, err
		}
		path = append(path, geoVertex{x: v.X, y: v.Y})
	}
	if ring {
		path = append(path, path[0])
	}
	if path = slices.Compact(path); len(path) == 1 {
		path = append(path, path[0])
	}
	for i := 1; i < len(path); i++ {
		path[i].turn = path[i-1].turn
		if step := path[i].x - path[i-1].x; math.Abs(step) > 180 && !path.bordersBand(i-1) {
			path[i].turn -= int(math.Round(step / 360))
		}
	}
	for ring && len(path) < 4 { // repeated vertices have left a line or a point
		path = slices.Insert(path, 0, path[0])
	}
	return path, 0, nil
}

// bordersBand reports whether the edge from vertex i goes a whole turn. Taken the short
// way, it would be nothing at all, or the tip of a spike along its meridian.
func (p geoPath) bordersBand(i int) bool {
	same := func(x, y float64) bool { return math.Abs(x-y) <= degreeSlack }
	a, b, last := p[i], p[i+1], len(p)-1
	if !same(math.Abs(b.x-a.x), 360) {
		return false
	}
	if closed := p[0].x == p[last].x && p[0].y == p[last].y; !closed && (i == 0 || i+1 == last) {
		return last == 1
	}
	before, after := p[(i+last-1)%last], p[(i+1)%last+1]
	return same(before.x, a.x) && same(after.x, b.x) && before.y > a.y == (after.y > b.y)
}

// rounds returns how many times a ring goes east round the Earth.
func (p geoPath) rounds() int { return p[len(p)-1].turn }

// span returns the range of longitudes.
func (p geoPath) span() (west, east float64) {
	west, east = math.Inf(1), math.Inf(-1)
	for _, v := range p {
		west, east = min(west, v.at(0).X), max(east, v.at(0).X)
	}
	return west, east
}

func (p geoPath) appendAt(dst []Vec, turn int) []Vec {
	for _, v := range p {
		dst = append(dst, v.at(turn))
	}
	return dst
}

// pole returns 1 if a ring around the Earth holds the north pole, and otherwise -1. That
// is a pole that it touches, or else the one on its smaller side: files do not agree on
// which way a ring runs.
func (p geoPath) pole() float64 {
	var north float64
	for i, v := range p[1:] {
		if math.Abs(v.y) == 90 {
			return v.y / 90
		}
		north += (v.at(0).X - p[i].at(0).X) * math.Sin((v.y+p[i].y)*(degree/2))
	}
	if north*float64(p.rounds()) < 0 {
		return -1
	}
	return 1
}

// around repeats a ring that goes round the Earth at each of some turns, so that it starts
// and ends off the map, and closes it beyond a pole.
func (p geoPath) around(pole float64, first, last int) (ring []Vec) {
	step := p.rounds()
	if step < 0 {
		first, last = last, first
	}
	for turn := first; turn != last+step; turn += step {
		ring = p[:len(p)-1].appendAt(ring, turn)
	}
	end := p[len(p)-1].at(last)
	return append(ring, end, Vec{X: end.X, Y: pole * pastPole}, Vec{X: ring[0].X, Y: pole * pastPole})
}
