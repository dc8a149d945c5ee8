package trigger

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// What goes with an entry is a list of these, each followed by its content.
const (
	carriedFollower = iota // a region that follows the entry
	carriedStay            // the entry's place in a split region
)

// split reports whether every cell has its own part of a region, for the entries that it owns.
func (d *Region) split() bool { return d.Follow == nil && d.Filter.None&cut.Copy != 0 }

// regionCarrier is the regions as a [remote.Carrier].
type regionCarrier struct{ *Regions }

func (c regionCarrier) Over(hub *cut.Hub) bool { return hub == c.base.Hub }

// living yields the slots and latest descriptions of the living regions. It needs mu.
func (c regionCarrier) living(yield func(uint32, *Region) bool) {
	for i := range uint32(len(c.registry.slots)) {
		if c.registry.slots[i].alive && !yield(i, c.definition(i)) {
			return
		}
	}
}

// Watched implements [remote.Watcher].
func (c regionCarrier) Watched(yield func(geom.Box) bool) {
	defer c.mu.RUnlock(c.mu.RLock())
	for _, def := range c.living {
		if def.Follow == nil && !def.split() && !yield(def.Shape.NearBounds(def.ExitMargin)) {
			return
		}
	}
}

func (c regionCarrier) Export(leaving map[zones.Hit]*codec.Writer) {
	c.running.RLock()
	defer c.running.RUnlock()
	defer c.mu.RUnlock(c.mu.RLock())
	var inside []zones.Hit
	waits := map[zones.Hit]uint64{}
	for i, def := range c.living {
		r := c.table.living(c.registry.handle(i))
		if def.Follow != nil && leaving[*def.Follow] != nil {
			w := leaving[*def.Follow]
			writeDef(w.Int(carriedFollower), def)
			if w.Bool(r != nil); r != nil {
				c.table.writeRegion(w, i)
			}
		}
		if r == nil || !def.split() {
			continue
		}
		clear(waits)
		for s := range r.waiting.all {
			if leaving[s.Hit] != nil {
				waits[s.Hit] = s.since
			}
		}
		inside = r.appendOccupants(inside[:0])
		for _, h := range inside {
			if w := leaving[h]; w != nil {
				since, ok := waits[h]
				if w.Int(carriedStay).Uint(def.Key).Bool(ok); ok {
					w.Uint(since)
				}
			}
		}
	}
}

func (c regionCarrier) Transfer(t *remote.Transfer) (err error) {
	c.running.Lock()
	defer c.running.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	// Slots are about to be reused, so the last evaluation's events go now.
	c.table.schedule.reset()
	c.visitor.reset(c.base.Tick)
	c.table.applyEdits(&c.registry, c.base.Tick, false)

	splits := map[uint64]uint32{}
	for i, def := range c.living {
		switch {
		case def.split():
			splits[def.Key] = i
			c.table.dropOccupants(i, func(h zones.Hit) bool { return t.Left[h] })
		case def.Follow != nil && t.Left[*def.Follow]:
			c.table.dropOccupants(i, func(zones.Hit) bool { return true })
			c.registry.destroy(i)
		}
	}
	for _, a := range t.Arrivals {
		r := codec.NewReader(a.Data)
		for len(r.Data) > 0 {
			if r.Int(carriedStay) == carriedFollower {
				c.adoptFollower(&r, t)
				continue
			}
			i, known := splits[r.Uint()]
			s, waits := stay{Hit: a.Hit}, r.Bool()
			if waits {
				s.since = r.Upto(t.Tick)
			}
			if known && r.Err == nil {
				c.table.addOccupant(i, s, waits)
			}
		}
		err = cmp.Or(err, r.Err)
	}
	if len(t.Removed) > 0 {
		for i, def := range c.living {
			if def.Follow != nil && t.Removed[*def.Follow] {
				c.registry.destroy(i)
			}
		}
	}
	return err
}

func (c regionCarrier) adoptFollower(r *codec.Reader, t *remote.Transfer) {
	def, evaluated := readDef(r, regionsFormat, t.Shapes), r.Bool()
	state := *r
	if evaluated { // first into a spare table, as a failure leaves a region half made
		new(table).readRegion(r, regionsFormat, handleOf(0, 1), t.Tick, t.Shapes)
	}
	if r.Err != nil {
		return
	}
	h, err := c.registry.create(def)
	if err != nil {
		r.Fail(err)
	} else if evaluated {
		c.table.readRegion(&state, regionsFormat, h, t.Tick, t.Shapes)
	}
}

// dropOccupants takes some occupants out of a region, with no Leave.
func (t *table) dropOccupants(i uint32, gone func(zones.Hit) bool) {
	r, n := t.regions[i], 0
	for k := range 1 + len(r.more) {
		set := r.set(k)
		had := len(set.ids)
		if set.ids = slices.DeleteFunc(set.ids, func(id uint64) bool { return gone(zones.Hit{ID: id, Layer: set.layer}) }); len(set.ids) < had {
			set.index, n = nil, n+had-len(set.ids)
		}
	}
	if n > 0 {
		r.waiting.drop(gone)
		t.recount(i, -n)
	}
}

// addOccupant puts an entry in a region, with no Enter.
func (t *table) addOccupant(i uint32, s stay, waits bool) {
	r := t.regions[i]
	set := r.ensureSet(s.Layer)
	if set.find(s.ID) >= 0 {
		return
	}
	set.add(s.ID)
	if waits && r.def.Dwell > 0 {
		r.waiting.insert(s)
		t.mustVisit.add(i)
	}
	t.recount(i, 1)
}

// recount notes a change of a region's occupants that no evaluation made.
func (t *table) recount(i uint32, by int) {
	r := t.regions[i]
	r.occupancy.Add(int32(by))
	r.edited, r.enters = true, min(r.enters, r.occupancy.Load())
	t.occupants += by
	t.stale.add(i)
}
