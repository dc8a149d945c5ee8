package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
)

// grow makes room for n slots.
func (rs *Regions) grow(n int) {
	if n <= len(rs.regions) {
		return
	}
	rs.regions = slices.Grow(rs.regions, n-len(rs.regions))[:n]
	rs.queue.place = append(rs.queue.place, make([]int32, n-len(rs.queue.place))...)
	rs.locator.grow(n)
	for _, set := range [...]*bitset{&rs.everyTick, &rs.alive, &rs.stale, &rs.restless, &rs.following, &rs.sweeping, &rs.due, &rs.visited, &rs.ranked} {
		*set = append(*set, make(bitset, (n+63)/64-len(*set))...)
	}
}

// absorb takes in what the user has changed since the last evaluation. Without
// destructions, those stay pending.
func (rs *Regions) absorb(destructions bool) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for _, i := range rs.ended { // their last events have now been read
		rs.regions[i] = region{}
	}
	rs.ended = rs.ended[:0]
	rs.grow(len(rs.slots))

	pending := rs.pending
	rs.pending = rs.pending[:0]
	for _, i := range pending {
		s := &rs.slots[i]
		if !s.alive && !destructions {
			rs.pending = append(rs.pending, i)
			continue
		}
		if s.edit != nil {
			rs.define(i, s.edit)
		}
		if s.pending, s.edit = false, nil; !s.alive {
			rs.end(i)
		}
	}
	rs.locator.commit(rs.runner)
}

// define gives a region its description.
func (rs *Regions) define(i uint32, def *Region) {
	r := &rs.regions[i]
	old := r.def
	if r.live {
		rs.interest.add(&old, -1)
	} else {
		*r = region{gen: rs.slots[i].gen, live: true, fresh: true, sweptAt: rs.seq}
		rs.alive.add(i)
		rs.plan(i, 0)
	}
	r.def = *def
	rs.interest.add(def, 1)
	rs.following.sharedSet(i, def.Follow != nil)
	rs.sweeping.sharedSet(i, def.Swept)

	if r.fresh || !def.sees(&old) {
		sameEntry := r.placed && def.Follow != nil && old.Follow != nil && *def.Follow == *old.Follow
		r.edited, r.placed, r.shape = true, def.Follow == nil, def.Shape
		if sameEntry {
			r.moveTo(r.anchor)
		}
		rs.stale.add(i)
	}
	rs.locator.stage(i, r)
	if !r.fresh && (def.period() != old.period() || def.PinPhase != old.PinPhase) {
		rs.spellOut(i)
		r.staggered = false
		rs.replan(i)
	}
	if def.Dwell == 0 {
		r.waiting = nil
	} else if old.Dwell == 0 { // those inside start counting now
		for _, hit := range r.appendOccupants(nil) {
			r.waiting = append(r.waiting, stay{hit, rs.tick})
		}
		rs.restless.add(i)
	}
}

// end makes a region empty and due for its last evaluation.
func (rs *Regions) end(i uint32) {
	r := &rs.regions[i]
	rs.interest.add(&r.def, -1)
	r.live, r.placed, r.edited, r.waiting = false, false, true, nil
	rs.unplan(i)
	rs.alive.remove(i)
	rs.following.remove(i)
	rs.locator.stage(i, r)
	rs.ending = append(rs.ending, i)
}

func (r *region) moveTo(anchor geom.Vec) {
	r.anchor, r.shape = anchor, r.def.Shape.Translate(anchor)
	r.placed = r.shape.Err() == nil // it fails only past the largest float64
}

// follow moves the due regions that follow an entry to where that entry is.
// Swept ones move in any case, since a cut's passes are looked for only once.
func (rs *Regions) follow() {
	rs.list = rs.list[:0]
	for i, w := range rs.following {
		rs.ranked[i] = w & (rs.due[i] | rs.sweeping[i])
	}
	for slot := range rs.ranked.all() {
		rs.list = append(rs.list, slot)
	}
	if len(rs.list) == 0 {
		return
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.runner.Run(len(rs.list), 256, rs.followRange)
	for _, slot := range rs.list {
		if r := &rs.regions[slot]; r.edited {
			rs.stale.add(slot)
			rs.locator.stage(slot, r)
		}
	}
	rs.locator.commit(rs.runner)
}

func (rs *Regions) followSome(lo, hi, _ int) {
	layers := rs.hub.Cut.Now.Layers
	for _, slot := range rs.list[lo:hi] {
		r := &rs.regions[slot]
		var e write.Record
		var found bool
		if target := r.def.Follow; int(target.Layer) < len(layers) {
			e, found = layers[target.Layer].View.Get(target.ID)
		}
		if centre := e.Box.Center(); !found || e.Disabled {
			r.edited, r.placed = r.edited || r.placed, false
		} else if !r.placed || centre != r.anchor {
			r.moveTo(centre)
			r.edited = true
		}
	}
}
