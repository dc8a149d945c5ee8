package trigger

import (
	"fmt"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// SetHeading is [Regions.Update] for a region's Heading alone. After the first call for
// a region it allocates nothing.
func (rs *Regions) SetHeading(h Handle, heading geom.Rotation) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.base.Hub.Closed.Load() {
		return zones.ErrClosed
	}
	if err := rs.registry.verify(h); err != nil {
		return err
	}
	s, def := &rs.registry.slots[h.slot()], rs.definition(h.slot())
	if err := eval.CheckTurning(&def.Shape, def.Follow != nil, false, heading); err != nil {
		return fmt.Errorf("%w: %w", ErrRegion, err)
	}
	if s.edit == nil {
		if s.spare == nil {
			s.spare = new(Region)
		}
		*s.spare, s.edit = *def, s.spare
	}
	s.edit.Heading = heading
	rs.registry.enqueue(h.slot())
	return nil
}

// placedAt returns a follower's shape, given how its entry is turned and where it is.
func (d *Region) placedAt(facing geom.Rotation, anchor geom.Vec) geom.Shape {
	if d.FollowRotation {
		return eval.Place(&d.Shape, facing.Compose(d.Heading), anchor)
	}
	return eval.Place(&d.Shape, d.Heading, anchor)
}
