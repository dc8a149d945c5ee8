package cells

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// ticker is the state of the tick in progress.
type ticker struct {
	ticked   bool
	contacts []contact // by cell
	lacking  []int     // the cells whose handovers it may lack
	doubted  []int     // the cells that all its results may lack
	rounds   [3]round  // by tick
	applied  []*handover
	requests []remote.Request

	sides  []geom.Box // outside this cell's area
	strays []geom.Box
}

// contact is another cell as this tick found it.
type contact struct {
	reach  geom.Box
	heard  *frame // of the tick before, or nil
	latest *frame
	epoch  uint64
	zones  []geom.Box // where it may hold something in the next tick
	sent   []byte     // the last frame that it was sent
}

// round is the questions of one tick.
type round struct {
	tick      uint64
	questions []remote.Question
	routed    bool
	lacking   []int // of this cell, in the tick that answered them
}

func (c *Cell) prepare() {
	c.sides, c.contacts = outside(c.config.Layout[c.config.Cell]), make([]contact, len(c.peers))
	for i, area := range c.config.Layout {
		c.contacts[i].reach = grown(area, c.config.Reach)
	}
}

// Receive begins a tick and returns its number. Ticks start at 1, or after the
// one that was loaded, and skip when this cell has fallen behind the others.
//
// It waits, up to the deadline, for every cell to end the last tick. Entries
// that have left are then removed and those that have arrived are put, as writes
// that show at this tick's fence; their components are deleted and set at once.
// Last, it makes fresh the results of the observers that were due two ticks ago,
// which show the whole world at the fence of the last tick. They are valid until Send.
//
// The first call replays the log. After an error no tick has begun, and Receive
// can be called again, unless that is [ErrClosed], [ErrStale] or [ErrReplaced].
func (c *Cell) Receive(ctx context.Context) (tick uint64, err error) {
	defer c.flushFaults()
	if err := c.awaitLog(ctx); err != nil {
		return 0, err
	}
	// A fence that is still to run must not have this tick's number, or Send would
	// take it for this tick's and leave the arrivals unfenced.
	if err := c.index.Resource().ReadAfter().Wait(); err != nil {
		return 0, err
	}
	if tick, err = c.awaitPeers(ctx); err != nil {
		return 0, err
	}
	stores := c.views.Begin()
	access := deps.Access{Writes: append([]*deps.Resource{&c.resource, c.viewsResource}, stores...)}
	// A fence that is still to run must not take this tick's arrivals for the last.
	access.Reads, access.Name = []*deps.Resource{c.index.Resource()}, "cells.Receive"
	if err := deps.Go(c.hub.Sched, access, func() error { return c.begin(tick) }).Wait(); err != nil {
		return 0, err
	}
	c.setHaunted(true)
	return tick, nil
}

// awaitLog starts the cell if need be, and waits until it has read the log.
func (c *Cell) awaitLog(ctx context.Context) error {
	var timeout <-chan time.Time
	for expired := false; ; {
		c.mu.Lock()
		if !c.started && c.fatal == nil {
			c.start()
		}
		fatal, inTick, replayed, cause := c.fatal, c.inTick, c.replayed, c.lastErr
		c.mu.Unlock()
		switch {
		case fatal != nil:
			return fatal
		case inTick:
			return fmt.Errorf("%w: Receive before the last tick's Send", ErrOrder)
		case replayed:
			return ctx.Err()
		case expired:
			return errors.Join(fmt.Errorf("%w: the log was not read within %v", ErrTransport, c.config.Startup), cause)
		case timeout == nil:
			timeout = time.After(c.config.Startup)
		}
		select {
		case <-c.wake:
		case <-c.ctx.Done():
		case <-timeout:
			expired = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Cell) fencedTick() uint64 {
	s := c.index.Snapshot()
	defer s.Release()
	return s.Tick()
}

// begin is the job of Receive.
func (c *Cell) begin(tick uint64) error {
	c.mu.Lock()
	clear(c.applied)
	c.applied = c.applied[:0]
	for _, h := range c.held {
		if h.tick < tick {
			c.applied = append(c.applied, h)
		}
	}
	looked := len(c.held)
	c.mu.Unlock()
	// They stay held until all are applied: after a failure, doing them again is harmless.
	var left, arrived uint64
	for _, h := range c.applied {
		if err := c.apply(h); err != nil {
			c.applied = c.applied[:0]
			return err
		}
		if h.to == c.config.Cell {
			arrived += uint64(len(h.entries))
		} else {
			left += uint64(len(h.entries))
		}
	}
	c.collect(tick)
	partial, err := c.views.Merge(tick, func(cell int, err error) { c.report(badMessage(cell, err)) })

	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault(err)
	later := slices.Clone(c.held[looked:])
	c.held = append(slices.DeleteFunc(c.held[:looked], func(h *handover) bool { return h.tick < tick }), later...)
	if c.ticked {
		c.stats.SkippedTicks += tick - c.tick - 1
	}
	c.stats.Left, c.stats.Arrived, c.stats.Partial = c.stats.Left+left, c.stats.Arrived+arrived, c.stats.Partial+uint64(partial)
	c.tick, c.inTick, c.ticked = tick, true, true
	return nil
}

func (c *Cell) apply(h *handover) (err error) {
	layers, arriving := c.index.Layers(), h.to == c.config.Cell
	for _, e := range h.entries {
		if int(e.Layer) >= len(layers) {
			return fmt.Errorf("%w: the log hands over entry %d in layer %d, which the index lacks", ErrConfig, e.ID, e.Layer)
		}
		l := layers[e.Layer]
		if !arriving {
			err = l.TryRemove(e.ID)
		} else if err = l.Put(e.ID, e.Box, e.Categories); err == nil && e.Disabled {
			err = l.Disable(e.ID)
		} else if err == nil {
			err = l.Enable(e.ID)
		}
		if err != nil {
			return fmt.Errorf("cells: hand over entry %d: %w", e.ID, err)
		}
		if !arriving {
			c.views.Forget(e.Hit)
		} else if err := c.views.Unpack(e.Hit, e.components); err != nil {
			c.report(badMessage(h.from, err))
		}
	}
	return nil
}

// Handover is an entry's change of owner.
type Handover struct {
	zones.Entry // as it was at the last fence of the cell that it left
	From, To    int
}

// Handovers yields the entries that left or arrived at the last Receive, in
// order. After a restart one entry may do both, or come back from a cell that it
// never reached. Finish before the next Receive.
func (c *Cell) Handovers() iter.Seq[Handover] {
	return func(yield func(Handover) bool) {
		for _, h := range c.applied {
			for _, e := range h.entries {
				if !yield(Handover{e.Entry, h.from, h.to}) {
					return
				}
			}
		}
	}
}
