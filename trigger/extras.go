package trigger

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/zones"
)

// extras adds the Dwells and passes to a region's events, which start at first.
func (rs *Regions) extras(w *worker, slot uint32, first int) {
	r, plain := &rs.regions[slot], len(w.changes)
	if r.def.Dwell > 0 && r.live {
		r.dwell(w, w.changes[first:], rs.tick)
	}
	if r.def.Swept && r.live && r.sweptAt != rs.seq {
		r.sweptAt = rs.seq
		passes := rs.passesOf(slot)
		held := w.held(r, passes)
		for i, p := range passes {
			// An occupant that leaves, or that the exit margin holds, did not pass.
			if _, left := findChange(w.changes[first:plain], p.Hit); !left && !held.has(uint32(i)) {
				w.changes = append(w.changes, change{p.ID, p.Layer, Enter}, change{p.ID, p.Layer, Leave})
				w.kinds[Enter]++
				w.kinds[Leave]++
			}
		}
	}
	if len(w.changes) > plain {
		slices.SortFunc(w.changes[first:], func(a, b change) int {
			return cmp.Or(a.hit().Compare(b.hit()), cmp.Compare(a.kind, b.kind))
		})
	}
	rs.restless.sharedSet(slot, len(r.waiting) > 0)
}

// held returns which of a region's passes are by its occupants. They ended outside
// its shape, so only an exit margin or another shape can hold one.
func (w *worker) held(r *region, passes []pass) bitset {
	w.holding = append(w.holding[:0], make(bitset, (len(passes)+63)/64)...)
	if r.def.ExitMargin == 0 && !r.edited || len(passes) == 0 {
		return w.holding
	}
	for i := range 1 + len(r.more) {
		set := r.set(i)
		for _, id := range set.ids {
			if at, found := slices.BinarySearchFunc(passes, zones.Hit{ID: id, Layer: set.layer}, pass.Compare); found {
				w.holding.add(uint32(at))
			}
		}
	}
	return w.holding
}

func findChange(sorted []change, h zones.Hit) (int, bool) {
	return slices.BinarySearchFunc(sorted, h, func(c change, h zones.Hit) int { return c.hit().Compare(h) })
}

// dwell brings the waiting up to date with a region's Enters and Leaves, and
// gives a Dwell to those that have waited long enough.
func (r *region) dwell(w *worker, changes []change, tick uint64) {
	if r.leaves > 0 {
		r.waiting = slices.DeleteFunc(r.waiting, func(s stay) bool {
			_, left := findChange(changes, s.Hit)
			return left
		})
	}
	ripe := 0
	for ; ripe < len(r.waiting) && tick-r.waiting[ripe].since >= uint64(r.def.Dwell); ripe++ {
		w.changes = append(w.changes, change{r.waiting[ripe].ID, r.waiting[ripe].Layer, Dwell})
	}
	w.kinds[Dwell] += uint64(ripe)
	r.waiting = slices.Delete(r.waiting, 0, ripe)
	for _, c := range changes {
		if c.kind == Enter {
			r.waiting = append(r.waiting, stay{c.hit(), tick})
		}
	}
}
