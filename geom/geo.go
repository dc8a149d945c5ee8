package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

const (
	// earthRadius is the mean radius in metres. A sphere is within about half a
	// percent of distances on the ellipsoid.
	earthRadius = 6371008.8
	degree      = math.Pi / 180
)

// GeoCircle returns the places within the given number of metres of a point on
// a spherical Earth, for data with longitude as X and latitude as Y, in
// degrees. It wraps across the antimeridian and over the poles, and holds
// nothing outside longitudes ±180 and latitudes ±90. It is a ground shape, for
// which [Shape.Near] takes a margin in metres, and [Shape.Crosses] a move the
// short way round. Translating it moves its centre by degrees and keeps its radius.
func GeoCircle(longitude, latitude, metres float64) Shape {
	if err := firstError(checkLatitude(latitude), checkDegrees("longitude", longitude, 180), checkLength("radius", metres)); err != nil {
		return refuse(err)
	}
	s := groundShape(kindGeo, Vec{})
	s.setGeo(longitude, latitude, metres)
	return s
}

func checkDegrees(name string, x, limit float64) error {
	if math.Abs(x) <= limit {
		return nil
	}
	return invalid("%s %v is not within ±%v degrees", name, x, limit)
}

// GeoDistance returns the distance in metres between two places on the sphere
// that [GeoCircle] uses. Each has longitude as X and latitude as Y, in degrees.
func GeoDistance(a, b Vec) float64 {
	sinA, cosA := math.Sincos(a.Y * degree)
	sinB, cosB := math.Sincos(b.Y * degree)
	sin, cos := math.Sincos((b.X - a.X) * degree)
	return earthRadius * math.Atan2(math.Hypot(cosB*sin, float64(cosA*sinB)-float64(sinA*cosB*cos)), sinA*sinB+cosA*cosB*cos)
}

// SplitAntimeridian returns one or two boxes within longitudes ±180 that cover
// what b does. b runs east from Min.X to Max.X, so both 167 to −66.9 and 167
// to 293.1 give two boxes. It refuses anything else that [Box.Check] does.
func SplitAntimeridian(b Box) ([]Box, error) {
	check := b
	if b.Min.X > b.Max.X {
		check.Min.X, check.Max.X = b.Max.X, b.Min.X
	}
	if err := check.Check(); err != nil {
		return nil, err
	}
	if b.Max.X-b.Min.X >= 360 {
		b.Min.X, b.Max.X = -180, 180
	}
	b.Min.X, b.Max.X = wrapLongitude(b.Min.X), wrapLongitude(b.Max.X)
	if b.Min.X <= b.Max.X {
		return []Box{b}, nil
	}
	eastern, western := b, b
	eastern.Max.X, western.Min.X = 180, -180
	return []Box{eastern, western}, nil
}

func wrapLongitude(x float64) float64 {
	if math.Abs(x) <= 180 {
		return x
	}
	return math.Remainder(x, 360)
}

// A search relies on Overlaps never turning false as a box grows, which
// rounded trigonometry would break near the edge. So angles pass only through
// functions that are monotone even as rounded, and the rest is exact algebra.

// xCotX returns x·cot x for x from 0 to π/2, by a continued fraction in which
// every step is monotone.
func xCotX(x float64) float64 {
	xx, d := x*x, 25.0
	for k := 23.0; k > 0; k -= 2 {
		d = k - xx/d
	}
	return max(d, 0)
}

// halfTangent returns tan(latitude/2), from -1 to 1.
func halfTangent(latitude float64) float64 {
	if math.Abs(latitude) == 90 {
		return latitude / 90
	}
	x := math.Abs(latitude) * (degree / 2)
	return math.Copysign(min(x/xCotX(x), 1), latitude)
}

// haversine returns sin²(angle/2), for an angle that is not negative.
func haversine(angle float64) float64 {
	if angle >= math.Pi {
		return 1
	}
	cot := xCotX(angle/2) / (angle / 2)
	return 1 / (1 + float64(cot*cot))
}

func (s *Shape) setGeo(longitude, latitude, metres float64) {
	angle := min(metres/earthRadius, math.Pi)
	s.p = [11]float64{longitude, latitude, metres, halfTangent(latitude), haversine(angle), math.Cos(latitude * degree)}
	// The padding is far above any rounding, so the bounds change no answer.
	const scale, pad = 1 + 0x1p-22, 0x1p-30
	reach := angle/degree*scale + pad
	b := Rect(-180, max(latitude-reach, -90), 180, min(latitude+reach, 90))
	if math.Abs(latitude)+reach < 90 {
		sin, cos := math.Sin(reach*degree), math.Cos(latitude*degree)
		half := math.Asin(min(sin/cos, 1))/degree*scale + pad
		if math.Abs(longitude)+half < 180 {
			b.Min.X, b.Max.X = longitude-half, longitude+half
		}
	}
	s.setDerivedBounds(b)
}

// geoOverlaps takes the box's meridian nearest the centre. With t and u the
// half-tangents of a latitude on it and of the centre's, the haversine formula
// puts a place inside when
//
//	(t − u)² + (1 − t²)(1 − u²)·hav(Δlongitude) − (1 + t²)(1 + u²)·hav(radius) ≤ 0,
//
// a quadratic in t, which is least at an end of the box or at its vertex.
func (s *Shape) geoOverlaps(flat *Box) bool {
	if where := s.geoSide(flat); where != undecided {
		return where == inside
	}
	bounds := s.derivedBounds()
	if !bounds.Overlaps(*flat) {
		return false
	}
	b, longitude := flat.nearestPart(bounds), s.p[0]
	apart := min(gap(b.Min.X, b.Max.X, longitude), (180-b.Max.X)+(180+longitude), (180+b.Min.X)+(180-longitude))
	if yes, sure := s.roughlyGeoOverlaps(&b, apart); sure {
		return yes
	}
	across, first := haversine(apart*degree), halfTangent(b.Min.Y)
	last := first
	if b.Max.Y != b.Min.Y {
		last = halfTangent(b.Max.Y)
	}
	var c exact.Calc
	for {
		one, u, t := c.Of(1), c.Of(s.p[3]), line{c.Of(first), c.Of(last)}
		turn, radius := one.Sub(u.Square()).Mul(c.Of(across)), one.Add(u.Square()).Mul(c.Of(s.p[4]))
		within := func(t exact.Num) bool {
			return c.LessEq(t.Sub(u).Square().Add(one.Sub(t.Square()).Mul(turn)), one.Add(t.Square()).Mul(radius))
		}
		yes := within(t.from)
		if !yes && first != last {
			curve := one.Sub(turn).Sub(radius)
			yes = within(t.to) || within(t.at(u.Sub(curve.Mul(t.from)).Fraction(curve.Mul(t.to.Sub(t.from)))))
		}
		if c.Settled() {
			return yes
		}
	}
}

// geoDoubt returns how far a plain haversine must be from a circle's own to agree with
// geoOverlaps. Both are good to about 1e-15 of its square root.
func (s *Shape) geoDoubt() float64 { return s.p[4]*1e-6 + 1e-21 }

// geoSide places most flat boxes near a small circle, with no trigonometry. It bounds the
// haversine by x²/4·(1 − x²/12) ≤ sin²(x/2) ≤ x²/4, and lets a cosine change as fast as its angle.
func (s *Shape) geoSide(b *Box) place {
	// Twice each axis's distance to the middle of the box, and its size.
	x, y := math.Abs((b.Min.X-s.p[0])+(b.Max.X-s.p[0])), math.Abs((b.Min.Y-s.p[1])+(b.Max.Y-s.p[1]))
	width, height, cos := b.Max.X-b.Min.X, b.Max.Y-b.Min.Y, s.p[5]
	across, along := (x+width)*(degree/2), (y+height)*(degree/2)
	if !(across+along < 0.1 && math.Abs(s.p[0])+x+width < 180 && math.Abs(s.p[1])+y+height < 90) {
		return undecided
	}
	if along*along+cos*(cos+along)*across*across < 4*(s.p[4]-s.geoDoubt()) {
		return inside
	}
	x, y = (x-width+math.Abs(x-width))*(degree/4), (y-height+math.Abs(y-height))*(degree/4) // the gaps
	if (y*y+cos*(cos-along)*x*x)*(1-(across+along)*(across+along)/12) > 4*(s.p[4]+s.geoDoubt()) {
		return outside
	}
	return undecided
}

// roughlyGeoOverlaps decides a box, so many degrees of longitude away, unless it is close
// to the rim. It tries one of its places, and then the least that each term can be.
func (s *Shape) roughlyGeoOverlaps(b *Box, apart float64) (yes, sure bool) {
	latitude := min(max(s.p[1], b.Min.Y), b.Max.Y)
	along, across := quickHaversine(latitude-s.p[1]), s.p[5]*quickHaversine(apart)
	h := along + across*math.Cos(latitude*degree)
	if h < s.p[4]-s.geoDoubt() {
		return true, true
	}
	if b.Min.Y != b.Max.Y {
		h = along + across*math.Cos(min(max(-b.Min.Y, b.Max.Y), 90)*degree)
	}
	return false, h > s.p[4]+s.geoDoubt()
}

// geoCovers takes the most that each term of the haversine can be in a flat box.
func (s *Shape) geoCovers(b *Box) bool {
	if !s.derivedBounds().Contains(*b) {
		return false
	}
	along, across := max(b.Max.Y-s.p[1], s.p[1]-b.Min.Y), min(max(b.Max.X-s.p[0], s.p[0]-b.Min.X), 180)
	return quickHaversine(along)+s.p[5]*quickHaversine(across)*math.Cos(gap(b.Min.Y, b.Max.Y, 0)*degree) < s.p[4]-s.geoDoubt()
}
