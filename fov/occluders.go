package fov

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// idleLoops is how many loops may pass without a look at a layer's occluders before they are dropped.
const idleLoops = 256

// occluders is the bodies of one layer's entries that have blocked sight, by slot. Many
// observers meet each, and finding a volume's shape costs more than testing it. They
// are good for as long as neither the layer nor its volumes change.
type occluders struct {
	wanted atomic.Bool // by some worker, since the last prepare

	// Only prepare changes these, between loops.
	bySlot  []atomic.Pointer[occluder]
	epoch   uint64 // never 0
	state   store.StateID
	volumes cut.Volumes
	version uint64 // of the volumes
	idle    int
}

// occluder is written by the worker that swaps its epoch to 0, and may be read once it has the present one.
type occluder struct {
	epoch      atomic.Uint64
	categories uint64
	body       geom.Body
}

func (c *occluders) prepare(view *store.View, volumes cut.Volumes) {
	var version uint64
	if c.volumes = volumes; volumes != nil {
		version = volumes.Version()
	}
	if state := view.StateID(); state != c.state || version != c.version {
		c.state, c.version, c.epoch = state, version, c.epoch+1
	}
	slots := int(view.Base.Top)
	switch c.idle++; {
	case c.wanted.Swap(false):
		if c.idle = 0; slots > len(c.bySlot) || eval.Oversized(len(c.bySlot), slots) {
			c.bySlot = make([]atomic.Pointer[occluder], slots+slots/4)
		}
	case c.idle > idleLoops:
		c.bySlot = nil
	}
}

// get returns the occluder in a lane of a scan. It may use spare for that.
func (c *occluders) get(scan *query.Scan, lane uint8, spare *occluder) *occluder {
	if !c.wanted.Load() {
		c.wanted.Store(true)
	}
	o, ref := spare, scan.Ref(lane)
	if uint64(ref) < uint64(len(c.bySlot)) {
		if c.bySlot[ref].Load() == nil {
			fresh := new(occluder)
			fresh.epoch.Store(^uint64(0))
			c.bySlot[ref].CompareAndSwap(nil, fresh)
		}
		kept := c.bySlot[ref].Load()
		if epoch := kept.epoch.Load(); epoch == c.epoch {
			return kept
		} else if epoch != 0 && kept.epoch.CompareAndSwap(epoch, 0) {
			o = kept
		}
	}
	r, isVolume := scan.Record(lane), false
	if o.categories = r.Categories; c.volumes != nil {
		o.body, isVolume = c.volumes.Body(r.ID, r.Box)
	}
	if !isVolume {
		o.body, _ = r.Box.Shape().Body() // a stored box is valid
	}
	o.epoch.Store(c.epoch)
	return o
}

// prepareOccluders readies them for a loop over the cut.
func (v *Views) prepareOccluders() {
	hub := v.base.Hub
	for i := range hub.Cut.Now.Layers {
		if i == len(v.occluders) {
			v.occluders = append(v.occluders, new(occluders))
		}
		v.occluders[i].prepare(&hub.Cut.Now.Layers[i].View, hub.Volumes.Of(i))
	}
}
