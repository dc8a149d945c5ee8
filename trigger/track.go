package trigger

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// track is what moving a follower needs of it. A move within the leeway changes only
// the track and marks the region stale, and its visit calls catchUp. That comes in the
// same evaluation, and nothing depends on the shape of a stale region that is not swept.
type track struct {
	anchor geom.Vec // the entry's centre, which lookups read under Regions.mu
	entry  zones.Hit
	leeway geom.Box // the anchors at which region.located holds the shape
}

// noLeeway contains no point.
var noLeeway = geom.Box{Min: geom.Vec{X: 1}}

// leewayShare is how far a follower may move with no write to the locator, as a share of its size.
const leewayShare = 1.0 / 8

// bound works out a living region's box for the locator, and a follower's track.
// Several workers may call it for different regions.
func (t *table) bound(slot uint32) {
	r := t.regions[slot]
	if r.located = r.shape.Bounds(); r.def.Follow == nil {
		return
	}
	k := &t.tracks[slot]
	*k = track{r.anchor, *r.def.Follow, noLeeway}
	room := r.located.Size().Scale(leewayShare)
	switch d := &r.def; {
	case !r.placed || d.Swept || d.Shape.IsGeo() && d.ExitMargin > 0: // that margin in degrees changes with the latitude
	case d.FollowRotation || d.Heading != geom.Rotation{} || d.Shape.IsGeo():
		if wider := (geom.Box{Min: r.located.Min.Sub(room), Max: r.located.Max.Add(room)}); wider.Contains(r.located) { // not NaN
			r.located = wider
		}
	default:
		// Rounding never reverses an order, so the shape at any anchor lies between these two.
		const endless = 1e150
		room = geom.Vec{X: min(room.X, endless), Y: min(room.Y, endless), Z: min(room.Z, endless)}
		leeway := geom.Box{Min: r.anchor.Sub(room), Max: r.anchor.Add(room)}
		if least, most := d.Shape.Translate(leeway.Min), d.Shape.Translate(leeway.Max); least.Err() == nil && most.Err() == nil {
			r.located, k.leeway = least.Bounds().Union(most.Bounds()), leeway
		}
	}
}

// catchUp moves a follower's shape to its track's anchor. Only shapes that are
// placed by translation alone have a leeway, so no other is ever behind.
func (t *table) catchUp(slot uint32, r *region) {
	if anchor := t.tracks[slot].anchor; anchor != r.anchor {
		r.anchor, r.shape, r.edited = anchor, r.def.Shape.Translate(anchor), true
	}
}
