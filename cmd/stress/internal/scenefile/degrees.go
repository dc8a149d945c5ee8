package scenefile

import (
	"math"

	"github.com/vicinity/vicinity/geom"
)

// degreeSlack allows for the 180.00000000000006 that map projections leave behind.
const degreeSlack = 1e-6

// nearAntimeridian is the longitude, east and west, from which a feature that
// has both is taken to lie across ±180°.
const nearAntimeridian = 170

// inDegrees reports whether b could be in longitude and latitude.
func inDegrees(b geom.Box) bool {
	return max(-b.Min.X, b.Max.X) <= 180+degreeSlack && max(-b.Min.Y, b.Max.Y) <= 90+degreeSlack
}

// longEdge finds an edge whose ends are closer across the antimeridian. One from
// -180 to 180 does not count: it borders a band or a cap.
func (rec *record) longEdge() (from, to float64, ok bool) {
	if rec.box.Max.X-rec.box.Min.X <= 180 {
		return 0, 0, false
	}
	for _, path := range Paths(rec.geometry) {
		for i := 1; i < len(path); i++ {
			from, to = path[i-1].X, path[i].X
			if span := math.Abs(to - from); span > 180 && span < 360-2*degreeSlack {
				return from, to, true
			}
		}
	}
	return 0, 0, false
}

// isCut reports whether rec reaches both ends of a world map, though no one part of it does.
func (rec *record) isCut() bool {
	if rec.box.Min.X > -nearAntimeridian || rec.box.Max.X < nearAntimeridian || rec.isBox() || !inDegrees(rec.box) {
		return false
	}
	for _, path := range Paths(rec.geometry) {
		var west, east bool
		for _, p := range path {
			west, east = west || p.X <= -nearAntimeridian, east || p.X >= nearAntimeridian
		}
		if west && east {
			return false
		}
	}
	return true
}
