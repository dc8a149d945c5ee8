package geom

import "math"

const (
	// maxLongitude lets a ring count on past the antimeridian for a whole turn.
	maxLongitude = 540
	// degreeSlack allows for the 90.00000000000001 that map projections leave behind.
	degreeSlack = 1e-6
)

// GeoPoint returns the box of one place, with longitude as X and latitude as Y. It
// brings a longitude of up to ±540 within ±180, where geographic shapes look for it,
// and refuses a latitude beyond ±90.
func GeoPoint(longitude, latitude float64) (Box, error) {
	p, err := checkPlace(Vec{X: longitude, Y: latitude})
	if err != nil {
		return Box{}, err
	}
	p.X = wrapLongitude(p.X)
	return Point(p), nil
}

// checkPlace returns p without its height, and on the map's edge if it was a rounding beyond.
func checkPlace(p Vec) (Vec, error) {
	snap := func(x, limit float64) float64 {
		if over := math.Abs(x) - limit; over > 0 && over <= degreeSlack {
			return math.Copysign(limit, x)
		}
		return x
	}
	p = Vec{X: snap(p.X, 180), Y: snap(p.Y, 90)}
	return p, firstError(checkLatitude(p.Y), checkDegrees("longitude", p.X, maxLongitude))
}

func checkLatitude(y float64) error {
	if math.Abs(y) > maxLongitude && finite(y) { // it is no longitude either
		return invalid("latitude %v is not within ±90 degrees; the coordinates may be projected or scaled", y)
	}
	if math.Abs(y) > 90 && finite(y) {
		return invalid("latitude %v is not within ±90 degrees; longitude comes first, so the two may be swapped", y)
	}
	return checkDegrees("latitude", y, 90)
}

// cutToMap cuts a flat box down to longitudes ±180 and latitudes ±90, and reports
// whether anything is left.
func cutToMap(b *Box) bool {
	b.Min.X, b.Min.Y, b.Max.X, b.Max.Y = max(b.Min.X, -180), max(b.Min.Y, -90), min(b.Max.X, 180), min(b.Max.Y, 90)
	return b.Min.X <= b.Max.X && b.Min.Y <= b.Max.Y
}

// GeoDistance returns the distance in metres from p to the nearest place in b, on the
// sphere that [GeoCircle] uses. Heights are ignored. As for geographic shapes, b counts
// only within longitudes ±180 and latitudes ±90: wholly outside, it is infinitely far.
func (b Box) GeoDistance(p Vec) float64 {
	if !cutToMap(&b) {
		return math.Inf(1)
	}
	p.X = wrapLongitude(p.X)
	q := Vec{X: min(max(p.X, b.Min.X), b.Max.X), Y: min(max(p.Y, b.Min.Y), b.Max.Y)}
	if direct := math.Abs(q.X - p.X); 360-(p.X-b.Min.X) < direct {
		q.X = b.Min.X
	} else if 360-(b.Max.X-p.X) < direct {
		q.X = b.Max.X
	}
	if q.X == p.X || b.Min.Y == b.Max.Y {
		return GeoDistance(p, q)
	}
	// Along the great circle of a meridian, the distance has one minimum.
	sin, cos := math.Sincos(p.Y * degree)
	if q.Y = math.Atan2(sin, cos*math.Cos((q.X-p.X)*degree)) / degree; b.Min.Y <= q.Y && q.Y <= b.Max.Y {
		return GeoDistance(p, q)
	}
	return min(GeoDistance(p, Vec{X: q.X, Y: b.Min.Y}), GeoDistance(p, Vec{X: q.X, Y: b.Max.Y}))
}

// geoGrow returns a flat box around the places within some metres of one on the map. It
// may reach up to half a turn past the antimeridian. The padding is far above any rounding.
func geoGrow(b Box, metres float64) Box {
	reach := min(metres/earthRadius/degree*(1+0x1p-20)+0x1p-29, 180)
	across := 180.0
	if poleward := max(-b.Min.Y, b.Max.Y) + reach; poleward < 90 {
		across = min(reach/math.Cos(poleward*degree), 180)
	}
	return Rect(b.Min.X-across, max(b.Min.Y-reach, -90), b.Max.X+across, min(b.Max.Y+reach, 90))
}

// geoBounds is geoGrow within the map. What crosses the antimeridian gets every longitude.
func geoBounds(b Box, metres float64) Box {
	if b = geoGrow(b, metres); b.Min.X < -180 || b.Max.X > 180 {
		b.Min.X, b.Max.X = -180, 180
	}
	return b
}

// quickHaversine returns sin²(angle/2) for an angle in degrees. Unlike haversine, it is
// not monotone as rounded.
func quickHaversine(degrees float64) float64 {
	sin := math.Sin(degrees * (degree / 2))
	return sin * sin
}
