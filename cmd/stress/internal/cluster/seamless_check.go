package cluster

import (
	"errors"
	"fmt"
	"slices"
)

// truthsKept is how many ticks back a cell's report can still be checked.
const truthsKept = 4 * lead

// seamlessOracle is a single index that goes through every tick in order, as events need.
type seamlessOracle struct {
	*oracle
	*evaluators
	truths map[uint64]*truth
}

// truth is what the single index gives in one tick.
type truth struct {
	events []happening
	lists  []item // by entity
	sights map[uint64]sight
}

func newSeamlessOracle(p *plan) (*seamlessOracle, error) {
	o, err := newOracle(p)
	if err != nil {
		return nil, err
	}
	e, err := newEvaluators(o.index, o.views)
	if err == nil {
		err = e.addFixed(p, true)
	}
	for id := uint64(0); id < uint64(p.Entities) && err == nil; id++ {
		err = e.follow(p, id)
	}
	if err != nil {
		o.close()
		return nil, err
	}
	return &seamlessOracle{o, e, map[uint64]*truth{}}, nil
}

// truthAt returns nil for a tick that is too long ago.
func (o *seamlessOracle) truthAt(tick uint64) (*truth, error) {
	for o.fences < tick {
		o.fences++
		placed, views := o.place(o.fences), o.oracle.views
		events, lists, err := o.evaluate(o.fences, o.oracle.index.Fence(o.fences, placed))
		if err := errors.Join(err, placed.Wait(), views.Evaluate(o.fences).Wait()); err != nil {
			return nil, fmt.Errorf("in the single index: %w", err)
		}
		slices.SortFunc(events, happening.compare)
		t := &truth{events, lists, map[uint64]sight{}}
		for r := range views.Results() {
			t.sights[r.Observer] = o.sightOf(r)
		}
		o.truths[o.fences] = t
		delete(o.truths, o.fences-truthsKept)
	}
	return o.truths[tick], nil
}

// steady reports whether no cell was late or restarted in some ticks up to one, or since the world's start.
func (c *coordinator) steady(tick, ticks uint64) bool {
	for t := tick; t+ticks > tick && t > 0; t-- {
		if c.tallies[t] == nil || !c.tallies[t].seamless || c.tallies[t].restarted {
			return false
		}
	}
	return true
}

// checkSeamless checks a cell's neighbour lists and lines of sight. Once all cells have
// reported a tick, it checks that those add up, and that so do the events.
func (c *coordinator) checkSeamless(p *process, r *report) error {
	if r.Late {
		c.result.PartialTicks++
	}
	if c.seamless == nil {
		return nil
	}
	now, err := c.seamless.truthAt(r.Tick)
	before := c.seamless.truths[r.Tick-1]
	if err != nil || now == nil {
		return err
	}
	for _, list := range r.Lists {
		if list.ID >= uint64(len(now.lists)) || list != now.lists[list.ID] {
			return fmt.Errorf("cell %d: entity %d has other neighbours than in a single index, and is not marked partial", p.cell, list.ID)
		}
	}
	for _, s := range r.Sights {
		if before != nil && s.Seen != before.sights[s.Observer].Seen {
			return fmt.Errorf("cell %d: the observer of entity %d sees other things than in a single index", p.cell, s.Observer-travelling)
		}
	}
	t := c.tally(r.Tick)
	t.events, t.sights, t.lists = append(t.events, r.Events...), append(t.sights, r.Sights...), t.lists+len(r.Lists)
	t.restarted = t.restarted || r.First && r.Tick > 1
	if r.Late || t.restarted || !c.enter(&t.punctual, p.cell) {
		return nil
	}
	events, sights := t.events, t.sights
	if t.seamless, t.events, t.sights = true, nil, nil; !c.steady(r.Tick, 4) {
		return nil
	}
	if t.lists != c.Entities {
		return fmt.Errorf("%d entities have a list of neighbours, out of %d", t.lists, c.Entities)
	}
	if before != nil && (len(sights) != len(before.sights) || slices.ContainsFunc(sights, func(s sight) bool { return s != before.sights[s.Observer] })) {
		return fmt.Errorf("the %d results of travelling observers do not have the changes of a single index's %d", len(sights), len(before.sights))
	}
	slices.SortFunc(events, happening.compare)
	for i := range max(len(events), len(now.events)) {
		if i == len(events) || i < len(now.events) && events[i].compare(now.events[i]) > 0 {
			return fmt.Errorf("no cell gives the event %+v", now.events[i])
		}
		if i == len(now.events) || events[i] != now.events[i] {
			return fmt.Errorf("the event %+v is given twice, or not by a single index", events[i])
		}
	}
	c.result.VerifiedEvents += len(events)
	return nil
}
