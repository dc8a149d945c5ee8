package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/vicinity/vicinity/internal/latency"
)

const (
	// hangTimeout is how long anything may take, beyond its deadlines, before it has hung.
	hangTimeout = 30 * time.Second
	// lead is how many ticks the cells may be ahead of the checks.
	lead = 4
	// delay is the ticks from a question to its result.
	delay = 2
)

type coordinator struct {
	Options
	ctx      context.Context
	setup    setup
	result   Result
	broker   *broker
	oracle   *oracle         // nil unless verifying
	seamless *seamlessOracle // nor that of a seamless world

	running []*process // by cell; nil for a dead one
	events  chan event
	closing chan struct{}
	pipes   sync.WaitGroup

	latest   uint64 // the highest tick reported
	complete uint64 // the highest whose results were complete in every cell
	tallies  map[uint64]*tally
	handover struct{ from, to int } // the last reported; equal if none
	layout   uint64                 // the tick of the latest that a cell has adopted
	times    *latency.Histogram
	counting bool // the measured ticks are over
}

// Run returns an error if the run could not start, or, with the result, if it
// could not clean up. Whatever goes wrong in between is a mismatch. If ctx ends,
// the result is of the ticks so far.
func Run(ctx context.Context, o Options) (_ *Result, err error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "vicinity-cluster-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	c := &coordinator{
		Options: o, ctx: ctx, running: make([]*process, o.Cells), tallies: make(map[uint64]*tally), times: latency.New(),
		events: make(chan event, 4*lead*o.Cells), closing: make(chan struct{}),
		result: Result{Cells: o.Cells, Entities: o.Entities, Observers: o.Cells * o.Observers},
	}
	if c.broker, err = openBroker(ctx, o.NATS, dir); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, c.broker.close()) }()
	c.setup = setup{
		Plan: plan{o.Cells, o.Entities, o.Observers, o.Seed, o.Seamless || o.Crowd, o.Crowd, o.Chaos}, URL: c.broker.url, World: c.broker.world, Dir: dir,
		Deadline: o.deadline(), SaveEvery: 256, Verify: o.Verify, Damage: o.Damage,
	}
	if o.Chaos {
		c.setup.SaveEvery = 8
	}
	if o.Verify {
		if c.oracle, err = newOracle(&c.setup.Plan); err != nil {
			return nil, err
		}
		defer c.oracle.close()
	}
	if o.Verify && c.setup.Plan.Seamless {
		if c.seamless, err = newSeamlessOracle(&c.setup.Plan); err != nil {
			return nil, err
		}
		defer c.seamless.close()
	}
	defer c.stopAll()
	for cell := range c.running {
		if err := c.spawn(cell); err != nil {
			return nil, err
		}
	}
	if o.Chaos {
		c.injectFaults()
	} else {
		c.finishTicks()
	}
	c.finish()
	return &c.result, nil
}

func (c *coordinator) mismatch(tick uint64, err error) {
	if c.result.Mismatches++; len(c.result.Differences) < 10 {
		c.result.Differences = append(c.result.Differences, Mismatch{tick, err.Error()})
	}
}

// stopped reports whether the run is to end early.
func (c *coordinator) stopped() bool { return c.result.Mismatches > 0 || c.ctx.Err() != nil }

// await handles events until done, and reports false if the run stops first.
func (c *coordinator) await(what string, done func() bool) bool {
	if !c.handleUntil(c.ctx, func() bool { return c.stopped() || done() }) && !c.stopped() {
		c.mismatch(c.latest, fmt.Errorf("hang: waited %v for %s", c.hang(), what))
	}
	return !c.stopped()
}

func (c *coordinator) hang() time.Duration { return hangTimeout + 4*c.setup.Deadline }

func (c *coordinator) handleUntil(ctx context.Context, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, c.hang())
	defer cancel()
	for !done() {
		select {
		case e := <-c.events:
			c.handle(e)
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// advance waits until some cell has gone so many ticks further.
func (c *coordinator) advance(ticks int) bool {
	for ; ticks > 0; ticks-- {
		if last := c.latest; !c.await("any cell to end a tick", func() bool { return c.latest > last }) {
			return false
		}
	}
	return true
}

// finishTicks waits for every cell's results of the last tick's questions.
func (c *coordinator) finishTicks() {
	last := uint64(c.Ticks + delay)
	for c.latest < last && c.advance(1) {
	}
	for cell, p := range c.running {
		c.await(fmt.Sprintf("cell %d to end the last tick", cell), func() bool { return p.tick >= last })
	}
}

func (c *coordinator) handle(e event) {
	p, r := e.from, e.report
	if r == nil {
		// Ctrl-C also reaches the cells, and ends one that has only just started.
		if err := p.exitError(); err != nil && c.ctx.Err() == nil {
			c.mismatch(p.tick, err)
		}
		if p.gone = true; !p.ended {
			c.stop(p, false)
		}
		return
	}
	if p.streak++; r.Tick != p.tick+1 {
		p.streak = 1
	}
	c.result.Duplicated += r.Repeats
	for _, text := range r.Problems {
		c.mismatch(r.Tick, fmt.Errorf("cell %d: %s", p.cell, text))
	}
	if c.measured(r.Tick) {
		c.measure(p, r)
	}
	c.checkReport(p, r)
	if err := c.checkSeamless(p, r); err != nil {
		c.mismatch(r.Tick, err)
	}
	if r.Stats.LayoutTick > c.layout {
		c.layout, c.result.Relayouts = r.Stats.LayoutTick, c.result.Relayouts+1
	}
	c.countOwners(p, r)
	p.tick, p.stats, p.owned = r.Tick, r.Stats, r.Owned
	if r.Tick > c.latest {
		c.latest = r.Tick
		maps.DeleteFunc(c.tallies, func(tick uint64, _ *tally) bool { return tick+tallied < c.latest })
		c.instructAll(func(o *orders) { o.Until = c.latest + lead })
	}
}

// measured reports whether a tick is one of those that the result is about.
func (c *coordinator) measured(tick uint64) bool {
	return !c.counting && (c.Chaos || tick <= uint64(c.Ticks+delay))
}

func (c *coordinator) measure(p *process, r *report) {
	res, t, now, was := &c.result, &c.result.PerTick, &r.Stats, &p.stats
	if ticks := int(r.Tick) - delay; ticks > res.Ticks {
		if res.Ticks = ticks; c.Progress != nil {
			c.Progress(ticks)
		}
	}
	res.TransportErrors += now.TransportErrors - was.TransportErrors
	if r.FromSave && res.Chaos != nil {
		res.Chaos.FromSave++
	}
	// The first ticks are for hellos and replays, and have no answers yet.
	if !r.First {
		res.Handovers += len(r.Senders)
		if len(r.Senders) > 0 {
			c.handover.from, c.handover.to = r.Senders[0], p.cell
		}
	}
	if r.First || r.Tick <= delay {
		return
	}
	c.times.Add(r.Took)
	t.Messages += float64(now.Messages - was.Messages)
	t.Bytes += float64(now.Bytes - was.Bytes)
	t.Records += float64(now.Records - was.Records)
	t.LogBytes += float64(now.LogBytes - was.LogBytes)
	t.Questions += float64(now.Questions - was.Questions)
	t.Ghosts += float64(r.Ghosts)
	t.Copies += float64(now.Copies)
	t.HaloBytes += float64(now.HaloBytes - was.HaloBytes)
}

// finish counts the entities, if every cell lives to be asked.
func (c *coordinator) finish() {
	res, t := &c.result, &c.result.PerTick
	for _, x := range []*float64{&t.Messages, &t.Bytes, &t.Records, &t.LogBytes, &t.Questions, &t.Ghosts, &t.Copies, &t.HaloBytes} {
		*x /= float64(max(res.Ticks, 1))
	}
	res.TickMS = c.times.Summary(time.Millisecond)

	ctx := c.ctx
	if res.Interrupted = ctx.Err() != nil; res.Interrupted {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
	}
	c.counting = true
	c.instructAll(func(o *orders) { o.CountOwners = true })
	if !c.handleUntil(ctx, func() bool { return res.Counted || !c.allAlive() }) && !c.stopped() {
		c.mismatch(c.latest, fmt.Errorf("hang: waited %v for a tick with no entity between two cells", c.hang()))
	}
	res.Interrupted = res.Interrupted || !res.Counted && c.ctx.Err() != nil
}

func (c *coordinator) allAlive() bool { return !slices.Contains(c.running, nil) }
