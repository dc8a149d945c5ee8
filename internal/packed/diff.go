package packed

import "math/bits"

// Change is what happened to one ID between two views.
type Change struct {
	Old, New Record
	Was, Is  bool // present before, and after
}

// Travelled reports whether the entry moved from the old box to the new one
// without teleporting, and was enabled at both ends.
func (c *Change) Travelled() bool {
	return c.Was && c.Is && c.Old.Leg == c.New.Leg && !c.Old.Disabled && !c.New.Disabled
}

// Diff is the way from one view to a later one. Within a lineage it costs in
// proportion to what changed. Both views must be pinned.
type Diff struct{ From, To *View }

// Parts returns the number of independent parts that Each takes.
func (d Diff) Parts() int { return max(len(d.From.base.spans), len(d.To.base.spans)) + 1 }

// changed returns the slots of a run that may differ.
func (d Diff) changed(run int) uint64 {
	from, to := d.From.base, d.To.base
	var live uint64
	if run < len(from.runs) {
		live = from.runs[run].live
	}
	if run >= len(to.runs) {
		return live
	}
	if live |= to.runs[run].live; from.lineage != to.lineage {
		return live
	}
	return live & to.runs[run].changes.since(from.gen)
}

func (d Diff) quiet(span int) bool {
	from, to := d.From.base, d.To.base
	return from.lineage == to.lineage && to.spans[span] <= from.gen
}

// Size estimates the number of changes, and stops counting past limit. It
// counts slots, so a removal and an addition in one slot count as one.
func (d Diff) Size(limit int) int {
	if *d.From == *d.To {
		return 0
	}
	n := d.From.n + d.To.n
	for span := 0; span < d.Parts()-1 && n <= limit; span++ {
		if !d.quiet(span) {
			for run := span * spanRuns; run < (span+1)*spanRuns; run++ {
				n += bits.OnesCount64(d.changed(run))
			}
		}
	}
	return n
}

// Each visits the changes of one part. Over all parts, an ID whose record
// differs is visited once. The visitor is given c, the caller's scratch space,
// overwritten for each change.
func (d Diff) Each(part int, c *Change, visit func(*Change)) {
	switch {
	case *d.From == *d.To:
	case part == d.Parts()-1:
		d.eachLogged(c, visit)
	case !d.quiet(part):
		var buf [4 * runSlots]uint32
		slots := buf[:0]
		for run := part * spanRuns; run < (part+1)*spanRuns; run++ {
			for bit := range ones(d.changed(run)) {
				slots = append(slots, uint32(run*runSlots+bit))
			}
			if len(slots) >= runSlots || run == (part+1)*spanRuns-1 {
				d.eachSlot(slots, c, visit)
				slots = slots[:0]
			}
		}
	}
}

func (d Diff) eachSlot(slots []uint32, c *Change, visit func(*Change)) {
	from, to := d.From.base, d.To.base
	from.prefetchRecords(slots)
	to.prefetchRecords(slots)
	for _, slot := range slots {
		was, is := from.live(slot), to.live(slot)
		same := was && is && from.ids[slot] == to.ids[slot]
		if is && !d.logged(to.ids[slot]) {
			if c.New, c.Is = to.record(slot), true; same {
				c.Old, c.Was = from.record(slot), true
			} else {
				c.Old, c.Was = d.From.Get(c.New.ID)
			}
			c.report(visit)
		}
		// An ID that moved to another slot is reported there.
		if was && !same && !d.logged(from.ids[slot]) && to.find(from.ids[slot]) == 0 {
			*c = Change{Old: from.record(slot), Was: true}
			visit(c)
		}
	}
}

func (d Diff) logged(id uint64) bool { return d.From.overridden(id) || d.To.overridden(id) }

// eachLogged visits the IDs that either view's delta names.
func (d Diff) eachLogged(c *Change, visit func(*Change)) {
	for side, v := range [2]*View{d.To, d.From} {
		for i := range v.n {
			if r := &v.delta.records[i]; r.last(v.n) && (side == 0 || !d.To.overridden(r.ID)) {
				c.Old, c.Was = d.From.Get(r.ID)
				c.New, c.Is = d.To.Get(r.ID)
				c.report(visit)
			}
		}
	}
}

func (c *Change) report(visit func(*Change)) {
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
