package cells

import (
	"context"
	"time"
)

// helloEvery is how often a cell that is starting says so.
const helloEvery = 50 * time.Millisecond

// awaitPeers waits for the frames and handovers that a tick needs, and returns which tick.
func (c *Cell) awaitPeers(ctx context.Context) (uint64, error) {
	start, tick, wait := time.Now(), c.fencedTick()+1, c.config.Deadline
	var hello <-chan time.Time
	if !c.ticked {
		wait, hello = c.config.Startup, time.Tick(helloEvery)
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for expired, greeted := false, uint64(0); ; {
		c.mu.Lock()
		var running bool
		tick, running = c.catchUp(tick)
		fatal, again := c.fatal, c.takeGreetings()
		ready := fatal == nil && c.settle(tick, expired)
		c.mu.Unlock()
		if fatal != nil {
			return 0, fatal
		}
		for _, to := range again {
			c.post(to, c.contacts[to].sent)
		}
		if !c.ticked && (ready || greeted != tick) {
			c.sayHello(tick)
			greeted = tick
		}
		if ready {
			return tick, nil
		}
		if running && wait > c.config.Deadline { // the world has begun, so the rest are late
			wait = c.config.Deadline
			timer.Reset(min(wait, c.config.Startup-time.Since(start)))
		}
		select {
		case <-c.wake:
		case <-c.ctx.Done():
		case <-hello:
			greeted = 0
		case <-timer.C:
			expired = true
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// catchUp returns the tick to run: the next, or the latest that any cell has
// ended. It reports whether any has ended one. The caller holds mu.
func (c *Cell) catchUp(tick uint64) (_ uint64, running bool) {
	tick = max(tick, c.tick+1, c.floor)
	for i := range c.peers {
		if f := c.peers[i].latest(); f != nil && f.hello {
			tick = max(tick, f.tick+1)
		} else if f != nil {
			tick, running = max(tick, f.tick), true
		}
	}
	return tick, running
}

// takeGreetings returns the cells that started after their last frame was sent.
func (c *Cell) takeGreetings() (again []int) {
	for i := range c.peers {
		if c.peers[i].greeted && c.contacts[i].sent != nil {
			again = append(again, i)
		}
		c.peers[i].greeted = false
	}
	return again
}

func (c *Cell) sayHello(tick uint64) {
	f := frame{tick: tick - 1, hello: true, reach: c.config.Reach, layers: len(c.index.Layers())}
	for to := range c.peers {
		if to != c.config.Cell {
			c.mu.Lock()
			f.sent, f.saved = c.peers[to].sent, c.noted
			c.mu.Unlock()
			c.post(to, f.encode())
		}
	}
}

// settle reports whether the wait for tick is over, and if so fixes what the
// tick knows of each cell. The caller holds mu.
func (c *Cell) settle(tick uint64, expired bool) bool {
	c.lacking = c.lacking[:0]
	for i := range c.peers {
		if i == c.config.Cell {
			continue
		}
		p, k := &c.peers[i], &c.contacts[i]
		k.heard, k.latest, k.epoch = p.frameOf(tick-1), p.latest(), p.epoch
		behind, promise := k.latest == nil || k.latest.tick+1 < tick, k.heard
		if promise == nil {
			promise = k.latest
		}
		if promise != nil {
			k.reach = grown(c.config.Layout[i], promise.reach)
		}
		owed := promise != nil && promise.sent > p.in.serial
		if !expired && (behind && !p.silent || !behind && owed && !p.logLate) {
			return false
		}
		p.silent, p.logLate = behind, owed
		if k.heard == nil || owed {
			c.lacking = append(c.lacking, i)
		}
	}
	return true
}
