package cells

import (
	"context"
	"fmt"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/jobs"
)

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
	if err := c.log.awaitReplay(ctx); err != nil {
		return 0, err
	}
	// A fence that is still to run must not have this tick's number, or Send would
	// take it for this tick's and leave the arrivals unfenced.
	if err := c.index.Resource().ReadAfter().Wait(); err != nil {
		return 0, err
	}
	if tick, err = c.lockstep.awaitPeers(ctx); err != nil {
		return 0, err
	}
	stores := c.views.Begin()
	access := deps.Access{Writes: append([]*deps.Resource{&c.resource, c.viewsResource}, stores...)}
	if c.halo != nil {
		access.Writes = append(access.Writes, c.halo.carriers.resources...)
	}
	// A fence that is still to run must not take this tick's arrivals for the last.
	access.Reads, access.Name = []*deps.Resource{c.index.Resource()}, cut.Of(c.index).JobName("cells.Receive")
	if err := deps.Go(cut.Of(c.index).Sched, access, func() error { return c.begin(tick) }).Wait(); err != nil {
		return 0, err
	}
	c.setGhostsValid(true)
	return tick, nil
}

// begin is the job of Receive.
func (c *Cell) begin(tick uint64) error {
	if err := c.applier.applyDue(tick); err != nil {
		return err
	}
	c.applier.transfer(tick)
	c.router.collect(tick, c.ledger.epoch)
	partial, err := c.views.Merge(tick, func(cell int, err error) { c.report(badMessage(cell, err)) })

	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault(err)
	c.applier.retire()
	if c.stats.Partial += uint64(partial); c.lockstep.ticked {
		c.stats.SkippedTicks += tick - c.ledger.tick - 1
	}
	c.ledger.tick, c.ledger.inTick, c.lockstep.ticked = tick, true, true
	return nil
}

// Fence is [zones.Index.Fence] for the tick in progress. With a halo it also sends the
// neighbours their copies and waits, up to the deadline and on no worker, for this cell's.
// So the tick's regions, pairs and queries see all cells' entries of the same tick.
//
// Call it once in a tick, in the place of the index's own. Writes that are staged after
// it has begun reach the neighbours a tick later. Outside a tick it fails with [ErrOrder].
// On [Memory], the first call may itself wait for a cell that is just starting.
func (c *Cell) Fence(after ...jobs.Handle) jobs.Handle {
	tick, err := c.tickInProgress("Fence")
	switch {
	case err != nil:
		var refused jobs.Promise
		refused.Complete(err)
		return refused.Handle()
	case c.halo == nil || c.halo.tick == tick:
		return c.index.Fence(tick, after...)
	}
	c.lockstep.awaitHellos(tick)
	exchanged := c.halo.exchange(tick, &c.resource, jobs.Combine(after...).OrderOnly())
	return jobs.Combine(exchanged, c.index.Fence(tick, exchanged))
}

func (c *Cell) tickInProgress(call string) (uint64, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fatal == nil && !c.ledger.inTick {
		return 0, fmt.Errorf("%w: %s before Receive", ErrOrder, call)
	}
	return c.ledger.tick, c.fatal
}

// Send ends the tick. It waits for the handles in after, whether or not they
// fail, and fences the tick unless the user has scheduled that already. From
// that state it answers the other cells, puts the questions of its own observers
// that are due, and hands over the entries of dynamic layers whose centres are
// in another cell. It does not wait for the transport, nor for other cells
// unless it has to call [Cell.Fence] for a halo.
//
// An entry that is handed over stays in the index until the next Receive. If it
// is removed before then, it is removed from every cell. Other writes to it that
// are staged after the fence, or made after Send, are lost.
func (c *Cell) Send(after ...jobs.Handle) error {
	defer c.flushFaults()
	tick, err := c.tickInProgress("Send")
	if err != nil {
		return err
	}
	if err := jobs.Combine(jobs.Combine(after...).OrderOnly(), c.index.Resource().ReadAfter()).Wait(); err != nil {
		return err
	}
	if c.fencedTick() < tick || c.halo != nil && c.halo.tick != tick {
		if err := c.Fence().Wait(); err != nil {
			return err
		}
	}
	c.setGhostsValid(false)
	access := deps.Access{
		Reads:   append([]*deps.Resource{c.index.Resource()}, c.views.Begin()...),
		Writes:  []*deps.Resource{&c.resource, c.viewsResource},
		Options: jobs.Options{Name: cut.Of(c.index).JobName("cells.Send")},
	}
	if c.halo != nil {
		access.Reads = append(access.Reads, c.halo.carriers.resources...)
	}
	c.lockstep.replaceStandIns(tick)
	return deps.Go(cut.Of(c.index).Sched, access, func() error { c.end(tick); return nil }).Wait()
}

// end is the job of Send.
func (c *Cell) end(tick uint64) {
	defer c.locked(func() { c.ledger.inTick = false })
	world, frames := cut.Of(c.index).Cut.Now, make([]frame, len(c.config.Layout))
	c.router.answer(frames)
	c.router.ask(tick, c.lockstep.lacking)
	c.applier.readProbes(world.Tick)
	c.border.handOver(tick, c.border.findLeavers(world))
	asked := c.router.dispatch(tick, c.border.strays, frames)
	c.locked(func() { c.stats.Questions += asked })
	for i := range frames {
		f := &frames[i]
		f.tick, f.layers, f.lacking, f.strays = tick, len(world.Layers), c.lockstep.lacking, c.border.strays
	}
	if c.halo != nil {
		c.halo.announce(c.border.strays, frames)
		c.shareLoad(tick, world, frames)
	}
	c.lockstep.broadcast(frames)
}
