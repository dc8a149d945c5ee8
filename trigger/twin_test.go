package trigger_test

import (
	"cmp"
	"maps"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// regionTwin works out one region's events by looking at every entry.
type regionTwin struct {
	def       trigger.Region
	inside    map[zones.Hit]*stayTwin
	passed    map[zones.Hit]bool // since its last evaluation
	fragile   bool               // its shape can fail
	evaluated bool
	last      uint64
	mayWait   bool // the next evaluation may be staggered
	destroyed bool
	status    trigger.Status
}

type stayTwin struct {
	since uint64
	dwelt bool
}

// worldTwin is the entries at one fence.
type worldTwin map[zones.Hit]entryTwin

type entryTwin struct {
	zones.Entry
	stamp int // changes with a teleport or a removal
}

const staticTwinLayer = 1

func (r *regionTwin) counts(e zones.Entry) bool {
	d, f := r.def, r.def.Filter
	return !e.Disabled &&
		(f.Any == 0 || e.Categories&f.Any != 0) && e.Categories&f.All == f.All && e.Categories&f.None == 0 &&
		(f.Layers == 0 || f.Layers&zones.Only(e.Layer) != 0) &&
		(d.Target == trigger.Both || (d.Target == trigger.Static) == (e.Layer == staticTwinLayer)) &&
		(!d.SkipFollowed || d.Follow == nil || *d.Follow != e.Hit)
}

// shape returns the zero Shape, which overlaps nothing, for an empty region.
func (r *regionTwin) shape(now worldTwin) geom.Shape {
	if r.destroyed {
		return geom.Shape{}
	}
	if r.def.Follow == nil {
		return r.def.Shape
	}
	if e, ok := now[*r.def.Follow]; ok && !e.Disabled {
		return r.def.Shape.Translate(e.Box.Center())
	}
	return geom.Shape{}
}

// sweep notes the entries that passed through between two fences. It works in the
// frame of the followed entry.
func (r *regionTwin) sweep(before, now worldTwin) {
	if !r.def.Swept || !r.evaluated {
		return
	}
	var from, to geom.Vec
	if r.def.Follow != nil {
		old, was := before[*r.def.Follow]
		e, is := now[*r.def.Follow]
		if !was || !is || old.Disabled || e.Disabled || old.stamp != e.stamp {
			return
		}
		from, to = old.Box.Center().Scale(-1), e.Box.Center().Scale(-1)
	}
	for hit, e := range now {
		old, was := before[hit]
		start, end := old.Box.Translate(from), e.Box.Translate(to)
		if was && old.stamp == e.stamp && r.counts(old.Entry) && r.counts(e.Entry) &&
			(from != to || old.Box != e.Box) && !r.def.Shape.Overlaps(end) && r.def.Shape.Crosses(start, end) {
			r.passed[hit] = true
		}
	}
}

func (r *regionTwin) evaluate(h trigger.Handle, tick uint64, now worldTwin) (events []trigger.Event) {
	emit := func(hit zones.Hit, kind trigger.Kind) {
		events = append(events, trigger.Event{Region: h, Key: r.def.Key, Hit: hit, Kind: kind})
	}
	shape, was := r.shape(now), maps.Clone(r.inside)
	r.status = trigger.Status{Evaluated: true, Tick: tick}
	for hit, stay := range was {
		if e, ok := now[hit]; !ok || !r.counts(e.Entry) || !shape.Near(e.Box, r.def.ExitMargin) {
			emit(hit, trigger.Leave)
			delete(r.inside, hit)
			r.status.Leaves++
			continue
		}
		if r.status.Stays++; r.def.Dwell > 0 && !stay.dwelt && tick-stay.since >= uint64(r.def.Dwell) {
			emit(hit, trigger.Dwell)
			stay.dwelt = true
		}
	}
	for hit, e := range now {
		if was[hit] != nil || !r.counts(e.Entry) {
			continue
		}
		if shape.Overlaps(e.Box) {
			emit(hit, trigger.Enter)
			r.inside[hit] = &stayTwin{since: tick}
			r.status.Enters++
		}
	}
	for hit := range r.passed {
		if r.def.Swept && !r.destroyed && was[hit] == nil && r.inside[hit] == nil {
			emit(hit, trigger.Enter)
			emit(hit, trigger.Leave)
		}
	}
	clear(r.passed)
	slices.SortFunc(events, func(a, b trigger.Event) int { return cmp.Or(a.Compare(b.Hit), cmp.Compare(a.Kind, b.Kind)) })
	r.mayWait, r.evaluated, r.last = !r.evaluated, true, tick
	return events
}

// window returns the first tick at which the region may be evaluated, and the
// first at which it must be.
func (r *regionTwin) window() (may, must uint64) {
	if !r.evaluated {
		return 0, 0
	}
	period := uint64(max(r.def.Every, 1))
	if r.mayWait && !r.def.PinPhase {
		return r.last + period, r.last + 2*period - 1
	}
	return r.last + period, r.last + period
}
