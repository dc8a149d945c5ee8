package scenefile

import (
	"fmt"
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

// CheckDegrees refuses a box that leaves longitudes ±180 or latitudes ±90.
func CheckDegrees(b geom.Box) error {
	if inDegrees(b) {
		return nil
	}
	p := b.Min
	if inDegrees(geom.Point(p)) {
		p = b.Max
	}
	return fmt.Errorf("--geo needs longitudes within ±180 and latitudes within ±90, in that order, not %v, %v", p.X, p.Y)
}

// onEarth refuses a record that would mean something else on the Earth than on a
// plane, and moves what is a rounding off the map onto its edge.
func (rec *record) onEarth() error {
	if err := CheckDegrees(rec.box); err != nil {
		return invalid("%v", err)
	}
	clamp := func(p *geom.Vec) { p.X, p.Y = min(max(p.X, -180), 180), min(max(p.Y, -90), 90) }
	clamp(&rec.box.Min)
	clamp(&rec.box.Max)
	for _, path := range rec.geometry.Paths() {
		for i := range path {
			clamp(&path[i])
		}
	}
	if from, to, ok := rec.longEdge(); ok {
		return ambiguous("the edge from longitude %v to %v may cross ±180°, which --geo cannot follow; cut the feature in two there, or add a position in between", from, to)
	}
	return nil
}

// longEdge finds an edge whose ends are closer across the antimeridian. One from
// -180 to 180 does not count: it borders a band or a cap.
func (rec *record) longEdge() (from, to float64, ok bool) {
	if rec.box.Max.X-rec.box.Min.X <= 180 {
		return 0, 0, false
	}
	for _, path := range rec.geometry.Paths() {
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
	for _, path := range rec.geometry.Paths() {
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
