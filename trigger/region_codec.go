package trigger

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/zones"
)

func writeDef(w *codec.Writer, d *Region) {
	w.Shape(d.Shape).Uint(d.Key).Filter(d.Filter).Int(int(d.Target)).Int(d.Every).Int(d.Dwell).Float(d.ExitMargin)
	w.Bool(d.Filter.SkipDisabled).Bool(d.PinPhase).Bool(d.Swept).Bool(d.SkipFollowed).Bool(d.Follow != nil)
	if d.Follow != nil {
		w.Hit(*d.Follow).Bool(d.FollowRotation).Rotation(d.Heading)
	}
}

func readDef(r *codec.Reader, version uint64, shapes *geom.Registry) *Region {
	d := &Region{Shape: r.Shape(shapes), Key: r.Uint(), Filter: r.Filter()}
	d.Target, d.Every, d.Dwell = Target(r.Upto(uint64(Both))), int(r.Upto(math.MaxInt32)), int(r.Upto(math.MaxInt32))
	d.ExitMargin = r.Float()
	d.Filter.SkipDisabled, d.PinPhase, d.Swept, d.SkipFollowed = r.Bool(), r.Bool(), r.Bool(), r.Bool()
	if r.Bool() {
		if d.Follow = new(r.Hit()); version >= 3 {
			d.FollowRotation, d.Heading = r.Bool(), r.Rotation()
		}
	}
	if err := d.check(); err != nil {
		r.Fail(err)
	}
	return d
}

// writeTurn writes the part of a region that evaluations change, but for its occupants.
// A journal logs it alone.
func (t *table) writeTurn(w *codec.Writer, i uint32) {
	r := t.regions[i]
	last, enters, leaves := t.schedule.lastTick(i, r), int(r.enters), int(r.leaves)
	if last != r.last {
		enters, leaves = 0, 0
	}
	w.Uint(t.schedule.dueAt(i)).Uint(last).Int(enters).Int(leaves).Bool(r.fresh).Bool(r.staggered)
	anchored := r.placed && r.def.Follow != nil
	if w.Bool(anchored); anchored {
		w.Rotation(r.facing).Vec(r.anchor)
	}
}

func (t *table) readTurn(rd *codec.Reader, version uint64, i uint32, tick uint64) {
	r := t.regions[i]
	t.schedule.plan(i, rd.Uint())
	r.last, r.enters, r.leaves = rd.Upto(tick), int32(rd.Upto(math.MaxInt32)), int32(rd.Upto(math.MaxInt32))
	r.fresh, r.staggered = rd.Bool(), rd.Bool()
	r.placed, r.shape = r.def.Follow == nil, r.def.Shape
	if rd.Bool() {
		rd.Require(r.def.Follow != nil, "a region is anchored and follows nothing")
		if version >= 3 {
			r.facing = rd.Rotation()
		}
		r.moveTo(rd.Vec())
	}
}

func (t *table) writeRegion(w *codec.Writer, i uint32) {
	r := t.regions[i]
	writeDef(w, &r.def)
	t.writeTurn(w, i)
	w.Int(1 + len(r.more))
	for k := range 1 + len(r.more) {
		set := r.set(k)
		w.Uint(uint64(set.layer)).Int(len(set.ids))
		for _, id := range set.ids {
			w.Uint(id)
		}
	}
	w.Int(r.waiting.len())
	for s := range r.waiting.all {
		w.Hit(s.Hit).Uint(s.since)
	}
}

func (t *table) readRegion(rd *codec.Reader, version uint64, h Handle, tick uint64, shapes *geom.Registry) {
	i, r := h.slot(), &region{gen: h.gen(), live: true, edited: true, def: *readDef(rd, version, shapes)}
	t.resize(max(len(t.regions), int(i)+1))
	t.regions[i] = r
	t.readTurn(rd, version, i, tick)
	for k := range rd.Len(2) {
		set := occupants{layer: zones.LayerID(rd.Int(cut.MaxLayers - 1))}
		set.ids = make([]uint64, rd.Len(1))
		for j := range set.ids {
			set.ids[j] = rd.Uint()
		}
		slices.Sort(set.ids)
		rd.Require(len(slices.Compact(set.ids)) == len(set.ids), "an occupant is repeated")
		t.occupants += len(set.ids)
		if r.occupancy.Add(int32(len(set.ids))); k == 0 {
			r.first = set
			continue
		}
		if rd.Require(set.layer > r.set(k-1).layer, "layers are out of order"); rd.Err != nil {
			return
		}
		r.more = append(r.more, set)
	}
	r.waiting.stays = make([]stay, rd.Len(3))
	for j := range r.waiting.stays {
		s := stay{rd.Hit(), rd.Upto(tick)}
		r.waiting.stays[j] = s
		_, inside := slices.BinarySearch(r.occupantsIn(s.Layer), s.ID)
		rd.Require(inside && r.def.Dwell > 0, "an entry waits to dwell and cannot")
	}
	if rd.Err == nil {
		t.stale.add(i)
		t.mustVisit.add(i)
		t.list(i)
	}
}
