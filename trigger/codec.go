package trigger

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/zones"
)

func encodeDef(w *codec.Writer, d *Region) {
	w.Shape(d.Shape)
	for _, n := range [...]uint64{d.Key, d.Filter.Any, d.Filter.All, d.Filter.None, uint64(d.Filter.Layers), uint64(d.Target), uint64(d.Every), uint64(d.Dwell)} {
		w.Uint(n)
	}
	w.Float(d.ExitMargin)
	for _, b := range [...]bool{d.Filter.SkipDisabled, d.PinPhase, d.Swept, d.SkipFollowed, d.Follow != nil} {
		w.Bool(b)
	}
	if d.Follow != nil {
		w.Hit(*d.Follow)
	}
}

func decodeDef(r *codec.Reader, shapes *geom.Registry) *Region {
	d := &Region{Shape: r.Shape(shapes), Key: r.Uint()}
	d.Filter = zones.Filter{Any: r.Uint(), All: r.Uint(), None: r.Uint(), Layers: zones.LayerSet(r.Uint())}
	d.Target, d.Every, d.Dwell = Target(r.Upto(uint64(Both))), int(r.Upto(math.MaxInt32)), int(r.Upto(math.MaxInt32))
	d.ExitMargin = r.Float()
	d.Filter.SkipDisabled, d.PinPhase, d.Swept, d.SkipFollowed = r.Bool(), r.Bool(), r.Bool(), r.Bool()
	if r.Bool() {
		d.Follow = new(r.Hit())
	}
	if err := d.check(); err != nil {
		r.Fail(err)
	}
	return d
}

func (rs *Regions) encodeRegion(w *codec.Writer, i uint32) {
	r := &rs.regions[i]
	encodeDef(w, &r.def)
	var due uint64
	var enters, leaves int32
	if r.live {
		due = rs.dueAt(i)
	}
	if rs.lastTick(i) == r.last {
		enters, leaves = r.enters, r.leaves
	}
	for _, n := range [...]uint64{due, rs.lastTick(i), uint64(enters), uint64(leaves)} {
		w.Uint(n)
	}
	w.Bool(r.fresh)
	w.Bool(r.staggered)
	anchored := r.placed && r.def.Follow != nil
	if w.Bool(anchored); anchored {
		w.Vec(r.anchor)
	}
	w.Int(1 + len(r.more))
	for k := range 1 + len(r.more) {
		set := r.set(k)
		w.Uint(uint64(set.layer))
		w.Int(len(set.ids))
		for _, id := range set.ids {
			w.Uint(id)
		}
	}
	w.Int(len(r.waiting))
	for _, s := range r.waiting {
		w.Hit(s.Hit)
		w.Uint(s.since)
	}
}

func (rs *Regions) decodeRegion(rd *codec.Reader, i, gen uint32, shapes *geom.Registry) {
	r := &rs.regions[i]
	r.gen, r.live, r.edited, r.def = gen, true, true, *decodeDef(rd, shapes)
	rs.plan(i, rd.Uint())
	r.last, r.enters, r.leaves = rd.Upto(rs.tick), int32(rd.Upto(math.MaxInt32)), int32(rd.Upto(math.MaxInt32))
	r.fresh, r.staggered = rd.Bool(), rd.Bool()
	r.placed, r.shape = r.def.Follow == nil, r.def.Shape
	if rd.Bool() {
		rd.Require(r.def.Follow != nil, "a region is anchored and follows nothing")
		r.moveTo(rd.Vec())
	}
	for k := range rd.Len(2) {
		set := occupants{layer: zones.LayerID(rd.Int(cut.MaxLayers - 1))}
		set.ids = make([]uint64, rd.Len(1))
		for j := range set.ids {
			set.ids[j] = rd.Uint()
		}
		slices.Sort(set.ids)
		rd.Require(len(slices.Compact(set.ids)) == len(set.ids), "an occupant is repeated")
		if r.occupancy.Add(int32(len(set.ids))); k == 0 {
			r.first = set
			continue
		}
		if rd.Require(set.layer > r.set(k-1).layer, "layers are out of order"); rd.Err != nil {
			return
		}
		r.more = append(r.more, set)
	}
	r.waiting = make([]stay, rd.Len(3))
	for j := range r.waiting {
		r.waiting[j] = stay{rd.Hit(), rd.Upto(rs.tick)}
		_, inside := slices.BinarySearch(r.occupantsIn(r.waiting[j].Layer), r.waiting[j].ID)
		rd.Require(inside && r.def.Dwell > 0, "an entry waits to dwell and cannot")
	}
	if rd.Err != nil {
		return
	}
	rs.interest.add(&r.def, 1)
	rs.following.sharedSet(i, r.def.Follow != nil)
	rs.sweeping.sharedSet(i, r.def.Swept)
	for _, set := range [...]bitset{rs.alive, rs.stale, rs.restless} {
		set.add(i)
	}
	rs.locator.stage(i, r)
}
