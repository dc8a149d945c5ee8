package cells

import (
	"context"
	"fmt"
	"time"
)

const (
	// A failed call to the transport is tried again after a pause between these.
	firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond
	// A write to the log gets this long at first, and twice as long after each
	// time that it ran out, so that a slow log still makes progress.
	firstPatience, longestPatience = time.Second, 16 * time.Second
)

// start begins the cell's run, in the background. The caller holds mu.
func (c *Cell) start() {
	c.started, c.loaded = true, c.cursor
	c.running.Go(func() {
		self, transport := c.config.Cell, c.config.Transport
		if !c.persist("listen", func(context.Context) error { return transport.Listen(c.ctx, self, c.deliver) }) {
			return
		}
		epoch, ok := c.write(self, logged{kind: kindClaim})
		if !ok {
			return
		}
		limit := c.askLimit()
		c.mu.Lock()
		c.epoch, c.limit = epoch, limit
		c.mu.Unlock()
		c.running.Go(func() { c.carry(epoch) })
		for to := range c.peers {
			c.running.Go(func() { c.courier(to, epoch) })
		}
		c.persist("read the log", func(context.Context) error {
			c.mu.Lock()
			after := max(c.cursor, 1) - 1
			c.resuming = c.cursor > 0
			c.mu.Unlock()
			err := transport.Read(c.ctx, self, len(c.peers), after, c.ingest)
			return fmt.Errorf("after record %d: %w", after, err)
		})
	})
}

// persist calls try until it succeeds or the cell ends, and reports which.
func (c *Cell) persist(what string, try func(context.Context) error) bool {
	patience := firstPatience
	for pause := firstPause; c.ctx.Err() == nil; pause = min(2*pause, longestPause) {
		ctx, cancel := context.WithTimeout(c.ctx, patience)
		err := try(ctx)
		if ctx.Err() != nil {
			patience = min(2*patience, longestPatience)
		}
		if cancel(); err == nil || c.ctx.Err() != nil {
			return err == nil
		}
		c.report(fmt.Errorf("%w: %s: %w", ErrTransport, what, err))
		select {
		case <-time.After(pause):
		case <-c.ctx.Done():
		}
	}
	return false
}

// write appends a record, however long that takes.
func (c *Cell) write(to int, e logged) (seq uint64, ok bool) {
	data := e.encode(c.world)
	c.mu.Lock()
	cursor := c.cursor
	c.mu.Unlock()
	ok = c.persist("append to the log", func(ctx context.Context) (err error) {
		seq, err = c.config.Transport.Append(ctx, c.config.Cell, to, data)
		return err
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if !ok {
		return 0, false
	}
	if seq <= cursor {
		c.fail(fmt.Errorf("%w: it has read up to record %d, and the log ends at %d", ErrStale, cursor, seq))
		return 0, false
	}
	c.stats.Records++
	c.stats.LogBytes += uint64(len(data))
	return seq, true
}

// courier writes this cell's records to one cell, in order, and trims them.
func (c *Cell) courier(to int, epoch uint64) {
	var trimmed, tried uint64
	for _, ok := c.write(to, logged{kind: kindMarker, epoch: epoch}); ok; {
		switch e, through := c.errand(to, trimmed); {
		case e.kind != kindClaim:
			_, ok = c.write(to, e)
		case through > tried:
			// It is tried once: the next trim covers it, and handovers must not wait.
			ctx, cancel := context.WithTimeout(c.ctx, firstPatience)
			if err := c.config.Transport.Trim(ctx, c.config.Cell, to, through); err == nil {
				trimmed = through
			} else if c.ctx.Err() == nil {
				c.report(fmt.Errorf("%w: trim the log: %w", ErrTransport, err))
			}
			cancel()
			tried = through
		default:
			select {
			case <-c.peers[to].work:
			case <-c.ctx.Done():
				return
			}
		}
	}
}

// errand returns the next record to write to a cell, or else how far to trim.
func (c *Cell) errand(to int, trimmed uint64) (e logged, through uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &c.peers[to]
	if !c.replayed || c.fatal != nil {
		return logged{}, 0
	}
	if to == c.config.Cell {
		if p.savedSeq = c.noted; c.declared > p.appended {
			p.appended = c.declared
			return logged{kind: kindNote, epoch: c.epoch, saved: c.declared}, 0
		}
	}
	for _, h := range p.outbox {
		if h.serial > p.appended {
			p.appended = h.serial
			return logged{kind: kindHandover, epoch: c.epoch, handover: h}, 0
		}
	}
	if trimmed < p.lastSeq {
		through = min(c.noted, p.savedSeq)
	}
	return logged{}, through
}
