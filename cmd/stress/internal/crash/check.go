package crash

import (
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// checker holds what the children were told, until the next recovery shows if it was true.
type checker struct {
	*Result
	oracle *oracle
	script script // of the last child that recovered

	commits, verified [writers]uint64 // the last of each writer to return, and to be recovered
	durable           uint64
	delivered         []trigger.FeedEvent
	seen              uint64 // the highest number among all that were ever delivered
}

func (c *checker) mismatch(format string, args ...any) {
	if c.Mismatches++; len(c.Differences) < 10 {
		c.Differences = append(c.Differences, fmt.Sprintf("after kill %d: %s", c.Kills, fmt.Sprintf(format, args...)))
	}
}

func (c *checker) take(r *report, s script) {
	switch {
	case r.Recovered != nil:
		c.recovered(r.Recovered)
		c.script = s
	case r.Commit != 0:
		c.commits[r.Writer] = r.Commit
		c.Commits++
	case r.Error != "":
		c.mismatch("%s", r.Error)
	}
	c.durable, c.delivered = max(c.durable, r.Durable), append(c.delivered, r.Events...)
}

func (c *checker) recovered(r *recovered) {
	if r.TornBytes > 0 {
		c.TornTails++
	}
	if r.Tick < c.durable {
		c.mismatch("tick %d was recovered, and tick %d was durable", r.Tick, c.durable)
	}
	for c.oracle.tick < r.Tick {
		c.oracle.play(c.script)
	}
	c.Ticks, c.Events = c.oracle.tick, c.oracle.lastEvent()
	c.checkDelivered()
	if acked := r.Stats.Acknowledged; acked > c.seen {
		c.LostEvents += acked - c.seen
	} else if acked >= c.oracle.checked && acked <= c.Events {
		c.oracle.events, c.oracle.checked = c.oracle.events[acked-c.oracle.checked:], acked
	} else {
		c.mismatch("events are acknowledged up to %d of %d, and earlier were up to %d", acked, c.Events, c.oracle.checked)
	}
	if r.Stats.LastEvent != c.Events {
		c.mismatch("the feed has %d events at tick %d, and the oracle %d", r.Stats.LastEvent, r.Tick, c.Events)
	}
	c.checkWorld(r)
	for c.oracle.tick < c.durable { // the run ends here, so the oracle may go on to what was lost
		c.oracle.play(c.script)
	}
	c.LostEvents, c.durable = max(c.LostEvents, c.oracle.lastEvent()-c.Events), r.Tick
}

// checkDelivered counts an event as lost if it was skipped, or shown and not recovered.
func (c *checker) checkDelivered() {
	for _, e := range c.delivered {
		if e.Number > c.seen+1 {
			c.LostEvents += e.Number - c.seen - 1
		}
		c.seen, e.Region.Region = max(c.seen, e.Number), 0 // the oracle knows regions by key
		switch o := c.oracle; {
		case e.Number > o.lastEvent():
			c.LostEvents++
		case e.Number <= o.checked:
			c.mismatch("event %d came again after it was acknowledged", e.Number)
		case e != o.events[e.Number-o.checked-1]:
			c.mismatch("the feed has %+v, and the oracle %+v", e, o.events[e.Number-o.checked-1])
		}
	}
	c.delivered = c.delivered[:0]
}

func (c *checker) checkWorld(r *recovered) {
	o, found := c.oracle, [ledgerLayer + 1]map[uint64]geom.Box{{}, {}, {}}
	for _, e := range r.Entries {
		found[e.Layer][e.ID] = e.Box
	}
	for layer, want := range []map[uint64]geom.Box{o.entities, o.volumes} {
		for id, box := range want {
			if got, ok := found[layer][id]; !ok || got != box {
				c.mismatch("ID %d of layer %d is at %v, and in the oracle at %v", id, layer, got, box)
			}
		}
	}
	if len(found[0]) != len(o.entities) || len(found[volumeLayer]) != len(o.volumes) || r.Volumes != len(o.volumes) {
		c.mismatch("there are %d entities and %d volumes, and in the oracle %d and %d", len(found[0]), r.Volumes, len(o.entities), len(o.volumes))
	}
	for key := range o.regions {
		if want := o.regions[key].occupants(); !slices.Equal(r.Occupants[key], want) {
			c.mismatch("region %d holds %v, and in the oracle %v", key, r.Occupants[key], want)
		}
	}
	if len(r.Pairs) != len(o.pairs) || slices.ContainsFunc(r.Pairs, func(p zones.Pair) bool { return !o.pairs[p] }) {
		c.mismatch("the %d pairs are not the oracle's %d", len(r.Pairs), len(o.pairs))
	}
	for writer := range writers {
		c.checkLedger(writer, found[ledgerLayer])
	}
}

// checkLedger allows one commit more than has returned, if it is whole.
func (c *checker) checkLedger(writer int, found map[uint64]geom.Box) {
	at := func(place int) uint64 { return uint64(found[ledgerID(writer, place)].Min.X) }
	last, returned := at(0), c.commits[writer]
	if c.LostCommits += returned - min(last, returned); last > returned+1 {
		c.mismatch("writer %d has commit %d, and made at most %d", writer, last, returned+1)
	}
	for place := range ledgerHead {
		if at(place) != last {
			c.mismatch("writer %d has parts of commits %d and %d", writer, last, at(place))
		}
	}
	for n := last; n > 0 && last-n < ledgerRing; n-- {
		if got := at(ringPlace(n)); got < n {
			c.LostCommits++
		} else if got > n {
			c.mismatch("writer %d has a part of commit %d", writer, got)
		}
	}
	c.commits[writer], c.verified[writer] = last, last
}

// giveUp counts as lost all that only a later recovery could have vouched for.
func (c *checker) giveUp() {
	for writer, returned := range c.commits {
		c.LostCommits += returned - c.verified[writer]
	}
	c.checkDelivered()
}
