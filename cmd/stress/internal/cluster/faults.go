package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// injectFaults goes through every fault in a seeded order, and on until the ticks are
// done. After each, the cells must come back to complete results.
func (c *coordinator) injectFaults() {
	f, rng := new(Faults), rand.New(rand.NewPCG(c.Seed, 1<<40))
	c.result.Chaos = f
	anyCell := func() []int { return []int{rng.IntN(c.Cells)} }
	faults := []func(){
		func() { c.isolate(rng, &f.Pauses, anyCell(), func(o *orders, on bool) { o.Paused = on }) },
		func() { c.isolate(rng, &f.Disconnections, anyCell(), disconnect) },
		func() { c.kill(rng, &f.SenderKills, true, false) },
		func() { c.kill(rng, &f.ReceiverKills, false, true) },
		func() { c.kill(rng, &f.PairKills, true, true) },
		func() { c.restartBroker(rng) },
	}
	if c.Crowd {
		faults = append(faults, func() { c.killInRelayout(rng, false) }, func() { c.killInRelayout(rng, true) })
		defer c.advance(48) // for the borders to follow the crowd again
	}
	for n := 0; c.recovered() && (n < len(faults) || c.result.Ticks < c.Ticks); n++ {
		if n%len(faults) == 0 {
			rng.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		if c.advance(1 + rng.IntN(8)) {
			faults[n%len(faults)]()
		}
	}
}

func disconnect(o *orders, on bool) { o.Disconnected = on }

// recovered waits for complete results in every cell, to questions yet to be asked.
func (c *coordinator) recovered() bool {
	since := c.latest + lead + delay
	return c.await("complete results in every cell", func() bool { return c.complete > since })
}

// awaitExclusion waits until the other cells have given up on one, and gone on a while.
func (c *coordinator) awaitExclusion(rng *rand.Rand, cell int) {
	ticks := 1 + rng.IntN(12)
	_ = c.await(fmt.Sprintf("the others to go on without cell %d", cell), func() bool {
		return !slices.ContainsFunc(c.running, func(p *process) bool {
			return p != nil && p.cell != cell && !slices.Contains(p.stats.Silent, cell)
		})
	}) && c.advance(ticks)
}

// isolate gives some cells an order, and takes it back once that has told.
func (c *coordinator) isolate(rng *rand.Rand, count *int, targets []int, order func(o *orders, on bool)) {
	give := func(on bool) {
		for _, cell := range targets {
			if p := c.running[cell]; p != nil {
				c.instruct(p, func(o *orders) { order(o, on) })
			}
		}
	}
	*count++
	give(true)
	c.awaitExclusion(rng, targets[0])
	give(false)
}

// kill ends partners of a handover that has just been made, and so is most
// likely in neither's save, and starts them again.
func (c *coordinator) kill(rng *rand.Rand, count *int, sender, receiver bool) {
	// In a world with too few handovers, any two cells will do.
	from := rng.IntN(c.Cells)
	to, atOnce := (from+1+rng.IntN(c.Cells-1))%c.Cells, rng.IntN(3) == 0
	c.handover.from, c.handover.to = 0, 0
	limit := c.latest + 50
	if !c.await("a handover", func() bool { return c.handover.from != c.handover.to || c.latest > limit }) {
		return
	}
	if c.handover.from != c.handover.to {
		from, to = c.handover.from, c.handover.to
		*count++
	}
	var cells []int
	for _, cell := range []int{from, to} {
		if cell == from && sender || cell == to && receiver {
			cells = append(cells, cell)
		}
	}
	c.killAndRestart(rng, cells, atOnce)
}

// killInRelayout has the first cell propose the first layout again, which moves most entities.
// It kills that cell or another, between the proposal and the last of those handovers.
func (c *coordinator) killInRelayout(rng *rand.Rand, proposer bool) {
	c.instruct(c.running[0], func(o *orders) { o.Resets++ })
	target := 0
	if !proposer {
		target = 1 + rng.IntN(c.Cells-1)
	}
	if c.advance(lead + rng.IntN(10)) {
		c.result.Chaos.LayoutKills++
		c.killAndRestart(rng, []int{target}, rng.IntN(3) == 0)
	}
}

func (c *coordinator) killAndRestart(rng *rand.Rand, cells []int, atOnce bool) {
	var targets []*process
	for _, cell := range cells {
		targets = append(targets, c.running[cell])
		c.stop(c.running[cell], true)
		c.result.Chaos.Kills++
	}
	// A process must be gone before the next reads its save.
	c.await("a killed cell to end", func() bool { return !slices.ContainsFunc(targets, func(p *process) bool { return !p.gone }) })
	if len(targets) < c.Cells && !atOnce {
		c.awaitExclusion(rng, targets[0].cell)
	}
	for _, p := range targets {
		if !p.gone {
			continue
		}
		if err := c.spawn(p.cell); err != nil {
			c.mismatch(c.latest, err)
		}
	}
}

// restartBroker leaves the user's own server alone, and cuts every cell off instead.
func (c *coordinator) restartBroker(rng *rand.Rand) {
	if c.broker.options == nil {
		c.isolate(rng, &c.result.Chaos.Disconnections, rng.Perm(c.Cells), disconnect)
		return
	}
	c.broker.stop()
	c.result.Chaos.BrokerRestarts++
	c.awaitExclusion(rng, 0)
	if err := c.broker.start(); err != nil {
		c.mismatch(c.latest, err)
	}
}
