package fov

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// idleLoops is how many loops may pass without a look at a layer's occluders before they are dropped.
const idleLoops = 256

// occluders is the bodies of one layer's entries that have blocked sight. Many
// observers meet each, and finding a volume's shape costs more than testing it. They
// are good for as long as neither the layer nor its volumes change.
//
// A worker takes a place in kept, fills it, and only then names it in bySlot. Two that
// meet an entry at once take a place each.
type occluders struct {
	wanted atomic.Bool // by some worker, since the last prepare

	// Only prepare sets these, between loops.
	bySlot  []atomic.Uint64 // an epoch above a place
	kept    []occluder
	epoch   uint32 // never 0 while there are slots
	state   store.StateID
	volumes cut.Volumes
	version uint64 // of the volumes
	idle    int    // loops without a look
	roomy   int    // loops in which kept was far too large

	_     [64]byte     // every look reads the fields above
	taken atomic.Int64 // places in this epoch, counting those that were refused
}

// occluder is what blocks sight.
type occluder struct {
	body geom.Body
	// A round volume in 2D has a flat box, and is only the part of its body in that.
	flat bool
	box  geom.Box
}

// blocks reports whether o touches a line of sight, as a cast would find.
func (o *occluder) blocks(eye, to geom.Vec) bool {
	if !query.Blocks(&o.body, eye, to) {
		return false
	}
	if !o.flat || eye.Z == to.Z && eye.Z == o.box.Min.Z {
		return true
	}
	line := geom.Segment(eye, to)
	distance, crosses := line.Hit(o.box)
	there := line.At(distance)
	return crosses && query.Blocks(&o.body, there, there)
}

func (c *occluders) prepare(view *store.View, volumes cut.Volumes) {
	var version uint64
	if c.volumes = volumes; volumes != nil {
		version = volumes.Version()
	}
	state := view.StateID()
	stale := state != c.state || version != c.version
	c.state, c.version = state, version
	switch c.idle++; {
	case c.wanted.Swap(false):
		c.idle, stale = 0, c.resize(int(view.Base.Top)) || stale
	case c.idle > idleLoops:
		c.bySlot, c.kept = nil, nil
	}
	if !stale {
		return
	}
	if c.epoch++; c.epoch == 0 {
		c.epoch = 1
		clear(c.bySlot)
	}
	c.taken.Store(0)
}

// resize fits the tables to their use so far, and reports whether that emptied one.
func (c *occluders) resize(slots int) (emptied bool) {
	if slots > len(c.bySlot) || eval.Oversized(len(c.bySlot), slots) {
		c.bySlot, emptied = make([]atomic.Uint64, slots+slots/4), true
	}
	// An entry that was refused a place counts each time, so the growth is limited.
	taken := int(min(c.taken.Load(), int64(min(slots, 4*len(c.kept)+1024))))
	if c.roomy++; !eval.Oversized(len(c.kept), taken) {
		c.roomy = 0
	}
	if 5*taken > 4*len(c.kept) || c.roomy > idleLoops {
		c.kept, c.roomy, emptied = make([]occluder, 2*taken), 0, true
	}
	return emptied
}

// prefetch starts loading the occluders of a scan's present group.
func (c *occluders) prefetch(kernels kernel.Set, scan *query.Scan) {
	for lane := range store.Lanes(&scan.Lanes) {
		if o := c.find(scan.Ref(lane)); o != nil {
			kernel.Prefetch(kernels, &o.body)
		}
	}
}

func (c *occluders) find(ref store.Ref) *occluder {
	if uint64(ref) < uint64(len(c.bySlot)) {
		if named := c.bySlot[ref].Load(); uint32(named>>32) == c.epoch {
			return &c.kept[uint32(named)]
		}
	}
	return nil
}

// get returns the occluder in a lane of a scan. It may use spare for that.
func (c *occluders) get(scan *query.Scan, lane uint8, spare *occluder) *occluder {
	if !c.wanted.Load() {
		c.wanted.Store(true)
	}
	ref := scan.Ref(lane)
	if o := c.find(ref); o != nil {
		return o
	}
	if uint64(ref) < uint64(len(c.bySlot)) {
		if place := c.taken.Add(1) - 1; place < int64(len(c.kept)) {
			c.fill(&c.kept[place], scan, lane)
			c.bySlot[ref].Store(uint64(c.epoch)<<32 | uint64(place))
			return &c.kept[place]
		}
	}
	c.fill(spare, scan, lane)
	return spare
}

func (c *occluders) fill(o *occluder, scan *query.Scan, lane uint8) {
	isVolume := false
	if o.box = scan.Box(lane); c.volumes != nil {
		o.body, isVolume = c.volumes.Body(scan.IDs[lane], o.box)
	}
	if !isVolume {
		o.body, _ = o.box.Shape().Body() // a stored box is valid
	}
	o.flat = isVolume && o.box.Min.Z == o.box.Max.Z && o.body.Bounds() != o.box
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
