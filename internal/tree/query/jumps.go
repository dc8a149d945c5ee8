package query

import "github.com/vicinity/vicinity/internal/tree/store"

// Jumps visits the IDs that teleported or were added. It reads no box of one that only moved.
func (d Diff) Jumps(visit func(id uint64)) {
	if *d.From == *d.To {
		return
	}
	var change Change
	check := func(c *Change) {
		if c.Is && (!c.Was || c.Old.TeleportStamp != c.New.TeleportStamp) {
			visit(c.New.ID)
		}
	}
	from, to := d.From.Base, d.To.Base
	for span := range d.Parts() - 1 {
		for run := range store.Bits(d.runs(span)) {
			run += span * store.SpanRuns
			for bit := range store.Bits(d.changed(run)) {
				if slot := uint32(run*store.RunSlots + bit); to.Live(slot) && !to.Continues(from, slot) && !d.logged(to.IDs[slot]) {
					change.New, change.Is = to.Record(slot), true
					change.Old, change.Was = d.From.Get(change.New.ID)
					check(&change)
				}
			}
		}
	}
	d.eachLogged(&change, check)
}
