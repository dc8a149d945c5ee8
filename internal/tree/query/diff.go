package query

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Change is what happened to one ID between two views.
type Change struct {
	Old, New write.Record
	Was, Is  bool // present before, and after
}

// Travelled reports whether the entry moved from the old box to the new one
// without teleporting, and was enabled at both ends.
func (c *Change) Travelled() bool {
	return c.Was && c.Is && c.Old.TeleportStamp == c.New.TeleportStamp && !c.Old.Disabled && !c.New.Disabled
}

// Diff is the way from one view to a later one. Within a lineage it costs in
// proportion to what changed. Both views must be pinned.
type Diff struct{ From, To *store.View }

// Parts returns the number of independent parts that Each takes.
func (d Diff) Parts() int { return max(len(d.From.Base.Spans), len(d.To.Base.Spans)) + 1 }

// changed returns the slots of a run that may differ.
func (d Diff) changed(run int) uint64 {
	from, to := d.From.Base, d.To.Base
	slots, live := ^uint64(0), uint64(0)
	if run < len(to.Runs) {
		if live = to.Runs[run].Live; from.Lineage == to.Lineage {
			slots = to.Runs[run].Changes.Since(from.Gen)
		}
	}
	if slots&^live != 0 && run < len(from.Runs) {
		live |= from.Runs[run].Live
	}
	return slots & live
}

// runs returns those of a span that may differ.
func (d Diff) runs(span int) uint64 {
	from, to := d.From.Base, d.To.Base
	if from.Lineage != to.Lineage {
		return from.RunsIn(span) | to.RunsIn(span)
	}
	return to.Spans[span].Since(from.Gen)
}

// Size estimates the number of changes, and stops counting past limit. Short of that, it is 0
// only if there are none. It counts slots, so a removal and an addition in one slot count as one.
func (d Diff) Size(limit int) int {
	if *d.From == *d.To {
		return 0
	}
	n := d.From.Logged + d.To.Logged
	for span := 0; span < d.Parts()-1 && n <= limit; span++ {
		n += d.sizeOf(span)
	}
	return n
}

// sizeOf trusts a sample only if it is at least half full, so that it never gives under half the truth.
func (d Diff) sizeOf(span int) int {
	const everyNinth = 0x8040_2010_0804_0201
	count := func(runs uint64) (n int) {
		for run := range store.Bits(runs) {
			n += bits.OnesCount64(d.changed(span*store.SpanRuns + run))
		}
		return n
	}
	runs := d.runs(span)
	sample := count(runs & everyNinth)
	if runs == ^uint64(0) && sample >= 8*store.RunSlots/2 {
		return 8 * sample
	}
	return sample + count(runs&^everyNinth)
}

// Each visits the changes of one part. Over all parts, an ID whose record
// differs is visited once. The visitor is given c, the caller's scratch space,
// overwritten for each change.
func (d Diff) Each(part int, c *Change, visit func(*Change)) {
	switch {
	case *d.From == *d.To:
	case part == d.Parts()-1:
		d.eachLogged(c, visit)
	default:
		var buf [2 * store.RunSlots]uint32
		slots := buf[:0]
		for run := range store.Bits(d.runs(part)) {
			run += part * store.SpanRuns
			for bit := range store.Bits(d.changed(run)) {
				slots = append(slots, uint32(run*store.RunSlots+bit))
			}
			if len(slots) >= store.RunSlots {
				d.eachSlot(slots, c, visit)
				slots = slots[:0]
			}
		}
		d.eachSlot(slots, c, visit)
	}
}

func (d Diff) eachSlot(slots []uint32, c *Change, visit func(*Change)) {
	from, to := d.From.Base, d.To.Base
	from.PrefetchRecords(slots)
	from.PrefetchRuns(slots)
	to.PrefetchRecords(slots)
	to.PrefetchRuns(slots)
	for _, slot := range slots {
		was, is := from.Live(slot), to.Live(slot)
		same := was && is && from.IDs[slot] == to.IDs[slot]
		if is && !d.logged(to.IDs[slot]) {
			to.LoadRecord(&c.New, slot)
			if c.Was, c.Is = true, true; same {
				from.LoadRecord(&c.Old, slot)
			} else {
				c.Old, c.Was = d.From.Get(c.New.ID)
			}
			c.visitIfChanged(visit)
		}
		// An ID that moved to another slot is reported there.
		if was && !same && !d.logged(from.IDs[slot]) && to.Find(from.IDs[slot]) == 0 {
			*c = Change{Old: from.Record(slot), Was: true}
			visit(c)
		}
	}
}

func (d Diff) logged(id uint64) bool { return d.From.Overridden(id) || d.To.Overridden(id) }

// eachLogged visits the IDs that either view's log names.
func (d Diff) eachLogged(c *Change, visit func(*Change)) {
	for side, v := range [2]*store.View{d.To, d.From} {
		for i := range v.Logged {
			if r := &v.Log.Records[i]; r.Last(v.Logged) && (side == 0 || !d.To.Overridden(r.ID)) {
				c.Old, c.Was = d.From.Get(r.ID)
				c.New, c.Is = d.To.Get(r.ID)
				c.visitIfChanged(visit)
			}
		}
	}
}

func (c *Change) visitIfChanged(visit func(*Change)) {
	if c.Was != c.Is || c.Old != c.New {
		visit(c)
	}
}

// ID returns the ID that changed.
func (c *Change) ID() uint64 {
	if c.Is {
		return c.New.ID
	}
	return c.Old.ID
}
