package cluster

import (
	"fmt"
	"math/bits"
	"slices"
)

// tallied is how many ticks back reports are still put together.
const tallied = 64

// tally is what the cells have reported of one tick, with a bit for each cell.
type tally struct {
	complete uint64 // all the results that were due came, and none was partial
	whole    uint64
	owned    [][]uint64

	punctual  uint64 // its halo was complete
	seamless  bool   // so were all
	restarted bool   // a cell began a run with it, perhaps after its last run had reported it
	events    []happening
	sights    []sight
	lists     int
}

func (c *coordinator) tally(tick uint64) *tally {
	if c.tallies[tick] == nil {
		c.tallies[tick] = new(tally)
	}
	return c.tallies[tick]
}

// enter adds a cell to a set, and reports whether it was the last one lacking.
func (c *coordinator) enter(set *uint64, cell int) bool {
	before := *set
	*set |= 1 << cell
	return *set != before && bits.OnesCount64(*set) == c.Cells
}

// checkReport checks the results that a cell had in a tick.
func (c *coordinator) checkReport(p *process, r *report) {
	found := c.result.Mismatches
	wrong := func(observer uint64, err error) {
		c.mismatch(r.Tick, fmt.Errorf("cell %d, observer %d: %w", p.cell, observer, err))
	}
	partial := 0
	for i := range r.Results {
		s := &r.Results[i]
		if len(s.Missing) > 0 {
			partial++
		}
		if c.oracle != nil {
			if err := c.oracle.check(r.Tick-1, s); err != nil {
				wrong(s.Observer, err)
			}
		}
	}
	if c.measured(r.Tick) {
		c.result.Results += len(r.Results)
		c.result.PartialResults += partial
	}
	if p.streak <= delay {
		return // it was not there to ask
	}
	var due []uint64
	for i := range c.Observers {
		id := uint64(p.cell*c.Observers + i)
		// After a skip, an observer whose turn was skipped asks at once.
		overdue := p.streak == delay+1 && slices.ContainsFunc(r.Results, func(s viewResult) bool { return s.Observer == id })
		if overdue || (r.Tick-delay)%period(id) == 0 {
			due = append(due, id)
		}
	}
	if !slices.EqualFunc(r.Results, due, func(s viewResult, id uint64) bool { return s.Observer == id }) {
		c.mismatch(r.Tick, fmt.Errorf("cell %d has %d results, which are not those of the %d observers that were due", p.cell, len(r.Results), len(due)))
	}
	if partial > 0 || c.result.Mismatches > found || !c.enter(&c.tally(r.Tick).complete, p.cell) {
		return
	}
	if c.complete = max(c.complete, r.Tick); c.oracle != nil && c.measured(r.Tick) {
		c.result.VerifiedTicks++
	}
}

// countOwners counts each entity's owners, at the first tick in which every cell
// found that none was on its way.
func (c *coordinator) countOwners(p *process, r *report) {
	if !r.Whole || p.streak <= delay || c.result.Counted {
		return
	}
	t := c.tally(r.Tick)
	if t.owned = append(t.owned, p.owned); !c.enter(&t.whole, p.cell) {
		return
	}
	owners := make([]uint8, c.Entities)
	for _, id := range slices.Concat(t.owned...) {
		if id >= uint64(len(owners)) {
			c.mismatch(r.Tick-1, fmt.Errorf("a cell holds entity %d, which was never made", id))
			continue
		}
		owners[id]++
	}
	for _, n := range owners {
		if n == 0 {
			c.result.Lost++
		} else if n > 1 {
			c.result.Duplicated++
		}
	}
	for _, owned := range t.owned {
		c.result.LoadRatio = max(c.result.LoadRatio, float64(len(owned)*c.Cells)/float64(c.Entities))
	}
	c.result.Counted = true
}
