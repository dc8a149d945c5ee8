package trigger

import (
	"fmt"
	"iter"
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/zones"
)

// Kind says what an event reports.
type Kind uint8

// The kinds of event.
const (
	Enter Kind = iota + 1 // outside at the last evaluation, and inside now
	Leave                 // the other way round
	Dwell                 // inside for a region's Dwell ticks
)

// String returns "enter", "leave" or "dwell".
func (k Kind) String() string {
	if k < Enter || k > Dwell {
		return fmt.Sprintf("Kind(%d)", uint8(k))
	}
	return [...]string{Enter: "enter", Leave: "leave", Dwell: "dwell"}[k]
}

// Event is something that an entry did in a region.
type Event struct {
	Region Handle
	Key    uint64 // the region's
	zones.Hit
	Kind Kind
}

// change is an event without its region.
type change struct {
	id     uint64
	layer  zones.LayerID
	kind   Kind
	reason Reason // of a Leave, if the regions track them
}

func (c change) hit() zones.Hit { return zones.Hit{ID: c.id, Layer: c.layer} }

func findChange(sorted []change, h zones.Hit) (int, bool) {
	return slices.BinarySearchFunc(sorted, h, func(c change, h zones.Hit) int { return c.hit().Compare(h) })
}

// Events yields the last evaluation's events, ordered by region handle, then
// layer, then ID. Call it once that evaluation has completed and finish before
// the next one starts, which reuses the buffers; a job that reads
// [Regions.Resource] does both. The loop's body may create, update and destroy
// regions.
func (rs *Regions) Events() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		if !rs.base.Stopped() {
			rs.visitor.events(yield)
		}
	}
}

// events takes a few regions at a time, so that their cache misses overlap.
func (v *visitor) events(yield func(Event) bool) {
	var room [16]uint32
	slots := room[:0]
	for slot := range v.visited.all() {
		v.table.regions[slot].prefetchEvents(v.hub.Kernels)
		if slots = append(slots, slot); len(slots) == len(room) {
			if !v.eventsOf(slots, yield) {
				return
			}
			slots = room[:0]
		}
	}
	v.eventsOf(slots, yield)
}

func (v *visitor) eventsOf(slots []uint32, yield func(Event) bool) bool {
	for _, slot := range slots {
		if r := v.table.regions[slot]; r.out.n > 0 {
			kernel.PrefetchSlice(v.hub.Kernels, r.out.changes())
		}
	}
	for _, slot := range slots {
		r := v.table.regions[slot]
		if r.out.n == 0 {
			continue
		}
		e := Event{Region: handleOf(slot, r.gen), Key: r.def.Key}
		for _, c := range r.out.changes() {
			if e.Hit, e.Kind = c.hit(), c.kind; !yield(e) {
				return false
			}
		}
	}
	return true
}

// Evaluated yields, in order, the regions that the last evaluation found due.
// It is valid for as long as [Regions.Events] is.
func (rs *Regions) Evaluated() iter.Seq[Handle] {
	return func(yield func(Handle) bool) {
		for slot := range rs.table.schedule.due.all() {
			if rs.base.Stopped() || !yield(handleOf(slot, rs.table.regions[slot].gen)) {
				return
			}
		}
	}
}
