package zones

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/tree/query"
)

// ErrOldSnapshot fails a cast that needs a volume's shape as of a snapshot, once that shape is
// no longer kept. Take a new snapshot.
var ErrOldSnapshot = errors.New("zones: the snapshot is too old for the shapes of volumes")

// CastOptions say what moves along a ray, and what it can hit. The zero value casts the
// ray itself at the boxes of all entries.
type CastOptions struct {
	// Shape, if not zero, moves with its origin on the ray: a geom.Sphere, Capsule,
	// Cuboid or Box.Shape around (0, 0, 0).
	Shape  geom.Shape
	Filter Filter
	// Skip lists entries that are never hit, such as the shooter.
	Skip []Hit
	// Volumes makes the entries of volumes count by their true shapes. The cast then takes
	// their short locks, and needs a recent snapshot: one lasts through the next fence.
	// After that, or after a second Sync of volumes, the cast can fail with [ErrOldSnapshot].
	Volumes bool
	// Test, if not nil, is given each entry that would be hit, in no particular order,
	// and says whether and where it is hit. It can only move a hit farther along the
	// ray: a smaller distance than it was given is ignored.
	Test func(Entry, geom.Contact) (geom.Contact, bool)
}

// Impact is an entry that a cast hits, and where.
type Impact struct {
	Hit
	geom.Contact
}

func (i *Impact) rank() query.Ranked { return rankOf(Neighbor{i.Hit, i.Distance}) }

// Impacts appends to dst everything that a cast hits, in the order that it does, and by ID
// and then layer at equal distances. After an error dst is as it was.
func (s Snapshot) Impacts(dst []Impact, ray geom.Ray, o CastOptions) ([]Impact, error) {
	first := len(dst)
	if err := s.impacts(&ray, &o, func(i Impact) query.Ranked { dst = append(dst, i); return unbounded }); err != nil {
		return dst[:first], err
	}
	slices.SortFunc(dst[first:], func(a, b Impact) int {
		return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Layer, b.Layer))
	})
	return dst, nil
}

// FirstImpact returns the first that [Snapshot.Impacts] would, if there is one.
func (s Snapshot) FirstImpact(ray geom.Ray, o CastOptions) (first Impact, found bool, err error) {
	err = s.impacts(&ray, &o, func(i Impact) query.Ranked {
		if !found || i.rank().Before(first.rank()) {
			first, found = i, true
		}
		return first.rank()
	})
	if err != nil {
		return Impact{}, false, err
	}
	return first, found, nil
}

// unbounded is the limit of a search that wants everything.
var unbounded = query.Ranked{ID: math.MaxUint64, Distance: math.Inf(1)}

// impacts gives keep the impacts up to the limit that it last returned.
func (s Snapshot) impacts(ray *geom.Ray, o *CastOptions, keep func(Impact) query.Ranked) (err error) {
	c := caster{ray: ray, CastOptions: o, hasShape: o.Shape != geom.Shape{}}
	if c.hasShape {
		c.mover, err = o.Shape.Body()
	}
	if err = cmp.Or(ray.Err(), err); err != nil {
		return err
	}
	limit := unbounded
	offer := func(r query.Ranked) query.Ranked {
		if err != nil {
			return limit
		}
		var i Impact
		var ok bool
		if i, ok, err = c.confirm(s.world, s.volumes, r); err != nil {
			limit = query.Ranked{}
		} else if ok {
			limit = keep(i)
		}
		return limit
	}
	if c.hasShape {
		return cmp.Or(s.sweep(ray, c.mover.Bounds(), o.Filter, offer), err)
	}
	return cmp.Or(s.cast(ray, o.Filter, offer), err)
}

func (s Snapshot) sweep(ray *geom.Ray, mover geom.Box, f Filter, keep func(query.Ranked) query.Ranked) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.pin.Exit()
	var sweep query.Sweep
	sweep.Set(ray, mover)
	for layer, view := range s.views(f.Layers) {
		sweep.Filter, sweep.Layer = treeFilter(&f), uint32(layer)
		sweep.Run(view, keep)
	}
	return nil
}

// caster finds the true contacts of the entries whose boxes a cast reaches.
type caster struct {
	*CastOptions
	ray      *geom.Ray
	mover    geom.Body
	hasShape bool
}

// confirm never gives a distance before r's, on which the search has pruned.
func (c *caster) confirm(w *cut.World, sets *cut.VolumeSets, r query.Ranked) (i Impact, ok bool, err error) {
	if i.Hit = neighborOf(r).Hit; slices.Contains(c.Skip, i.Hit) {
		return i, false, nil
	}
	record, _ := w.Layers[i.Layer].View.Get(i.ID)
	var body geom.Body
	var isVolume, known bool
	if volumes := sets.Of(int(i.Layer)); c.Volumes && volumes != nil {
		if body, isVolume, known = volumes.BodyAt(w.Seq, i.ID, record.Box); !known {
			return i, false, ErrOldSnapshot
		}
	}
	if isVolume {
		i.Contact, ok = c.onVolume(&body, record.Box, r.Distance)
	} else if i.Contact, ok = c.onBox(record.Box); !c.hasShape {
		i.Distance = r.Distance // as Cast rounds it
	}
	if i.Distance = max(i.Distance, r.Distance); i.Distance == 0 {
		i.Normal = geom.Vec{}
	}
	if !ok || c.Test == nil {
		return i, ok, nil
	}
	least := i.Distance
	if i.Contact, ok = c.Test(entryOf(int(i.Layer), record), i.Contact); ok && math.IsNaN(i.Distance) {
		return i, false, fmt.Errorf("%w: the cast's Test gave entry %d the distance NaN", geom.ErrInvalid, i.ID)
	}
	i.Distance = max(i.Distance, least)
	return i, ok, nil
}

func (c *caster) onBox(box geom.Box) (geom.Contact, bool) {
	body, _ := box.Shape().Body() // a stored box is valid
	return c.mover.Cast(*c.ray, &body)
}

// onVolume is given a distance before which the cast does not reach the volume's box. The
// body of a round volume in 2D stands out of that box, and the cast must touch both at once.
func (c *caster) onVolume(body *geom.Body, box geom.Box, least float64) (geom.Contact, bool) {
	contact, ok := c.mover.Cast(*c.ray, body)
	if !ok || box.Min.Z != box.Max.Z || body.Bounds() == box {
		return contact, ok
	}
	rounding := 1e-9 * (contact.Distance + box.Size().Len())
	before, after := contact.Distance-rounding, contact.Distance+rounding
	level := c.ray.At(contact.Distance).Z == c.ray.Origin().Z
	if level && !c.hasShape && least <= after {
		return contact, true
	}
	flat, ok := c.onBox(box)
	switch {
	case !ok:
	case flat.Distance > after: // it may have left the body by then
		there := c.ray.At(flat.Distance)
		_, ok = c.mover.Cast(geom.Segment(there, there), body)
		return flat, ok
	case flat.Distance < before && !level: // or have passed through the box already
		plane, _ := box.Shape().Body()
		_, ok = c.mover.Cast(geom.Segment(c.ray.At(before), c.ray.At(after)), &plane)
	}
	return contact, ok
}
