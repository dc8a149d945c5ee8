package trigger

import (
	"fmt"

	"github.com/vicinity/vicinity/internal/eval"
)

// Reason says why an entry left a region. The zero Reason is none.
type Reason uint8

// The reasons. Where several hold, the last in this list is given.
const (
	MovedOut Reason = iota + 1 // it is no longer in the shape, or its exit margin
	Filtered                   // its categories no longer match the filter
	// RegionChanged is for a region that was destroyed, that was updated in what it finds, or
	// whose followed entry is absent.
	RegionChanged
	Disabled
	Removed
	Expired // by a zones.Expiry, within the last 1,024 fences; later it counts as Removed
)

// String returns words such as "moved out".
func (r Reason) String() string {
	if r > Expired {
		return fmt.Sprintf("Reason(%d)", uint8(r))
	}
	return [...]string{"none", "moved out", "filtered", "region changed", "disabled", "removed", "expired"}[r]
}

// TrackReasons makes later evaluations note why each entry left, for [Regions.Reason].
// That costs a lookup for each Leave. It is not saved, so call it before the first tick.
func (rs *Regions) TrackReasons() {
	rs.base.Hub.KeepsExpired.Store(true)
	rs.explains.Store(true)
}

// Reason returns why a Leave of the last evaluation happened. It is valid for as long as
// [Regions.Events] is. For any other event, and without [Regions.TrackReasons], it is zero.
func (rs *Regions) Reason(e Event) Reason {
	if rs.base.Stopped() {
		return 0
	}
	return rs.visitor.reason(e)
}

func (v *visitor) reason(e Event) Reason {
	slot := e.Region.slot()
	if e.Kind != Leave || !v.table.explains || int(slot/64) >= len(v.visited) || !v.visited.has(slot) {
		return 0
	}
	r := v.table.regions[slot]
	if r.gen != e.Region.gen() || r.out.n == 0 {
		return 0
	}
	changes := r.out.changes()
	for i, _ := findChange(changes, e.Hit); i < len(changes) && changes[i].hit() == e.Hit; i++ {
		if changes[i].kind == Leave {
			return changes[i].reason
		}
	}
	return 0
}

// explain gives a region's Leaves their reasons. It calls none of the user's code.
func (w *visitWorker) explain(r *region, changes []change) {
	hub, filter := w.v.hub, eval.Filter(&r.def.Filter)
	for i := range changes {
		c := &changes[i]
		if c.kind != Leave {
			continue
		}
		if c.reason = MovedOut; i > 0 && changes[i-1].hit() == c.hit() { // after its own Enter, so it passed through
			continue
		}
		if int(c.layer) >= len(hub.Cut.Now.Layers) {
			c.reason = Removed
			continue
		}
		switch e, present := hub.Cut.Now.Layers[c.layer].View.Get(c.id); {
		case !present && hub.Expired.Has(uint8(c.layer), c.id):
			c.reason = Expired
		case !present:
			c.reason = Removed
		case e.Disabled:
			c.reason = Disabled
		case r.redefined || !r.placed:
			c.reason = RegionChanged
		case !filter.Admits(&e):
			c.reason = Filtered
		}
	}
}
