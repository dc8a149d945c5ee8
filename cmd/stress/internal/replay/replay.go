// Package replay plays recorded movement against trigger regions.
package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Options describe a replay.
type Options struct {
	Regions    []scenefile.Region
	Swept      bool
	ExitMargin float64
	Dwell      int // in ticks
	// ReloadEvery, if not 0, saves the world after every so many ticks and goes
	// on in a new one loaded from that. A gap in the trace takes one reload at most.
	ReloadEvery uint64

	// Event, if set, is given the events by tick, region and entity. Its error
	// ends the replay.
	Event func(Event) error
	// Progress, if set, is told between ticks what share of the rows is done.
	Progress func(done float64)

	// Show, if set, is given the world before the first tick. The replay then takes Pace
	// for a tick, obeys the player and lasts until ctx ends. A tick that is played again
	// gives no events and adds to no total. It does not go with ReloadEvery.
	Show func(inspect.World, inspect.Player)
	Pace time.Duration
}

// Event is an Enter, a Leave or a Dwell.
type Event struct {
	Tick           uint64
	Region, Entity int // indices into Options.Regions and the trace's IDs
	Kind           trigger.Kind
}

// Result is the totals of a replay.
type Result struct {
	Entities  int    `json:"entities"`
	Regions   int    `json:"regions"`
	FirstTick uint64 `json:"first_tick"`
	LastTick  uint64 `json:"last_tick"`
	FirstTime string `json:"first_time,omitempty"` // of a trace with times
	LastTime  string `json:"last_time,omitempty"`
	Reloads   int    `json:"reloads"`

	Enters      int64  `json:"enters"`
	Leaves      int64  `json:"leaves"`
	Dwells      int64  `json:"dwells"`
	Entered     int    `json:"entered"` // entities with at least one Enter
	EventHash   string `json:"event_hash"`
	Interrupted bool   `json:"interrupted"`
}

type player struct {
	Options
	place
	trace    *scenefile.Trace
	last     []uint64 // by entity, the tick of its last row
	result   Result
	unplayed uint64 // the first tick that is not in the result
	sched    *jobs.Scheduler
	index    *zones.Index
	regions  *trigger.Regions
	entered  []bool
	hash     uint64
	save     bytes.Buffer
}

// place is how far a trace has been played.
type place struct {
	tick      uint64
	rows      []scenefile.Row // that are still to come
	ended     []uint64        // entities whose last row was in that tick
	dwellsDue []uint64        // the ticks at which those who entered will have stayed long enough
}

// Run plays a trace up to one tick past its last row. An entity exists from its
// first row to its last. If ctx ends, the result is of the ticks so far.
func Run(ctx context.Context, trace *scenefile.Trace, o Options) (*Result, error) {
	p := &player{Options: o, place: place{rows: trace.Rows}, trace: trace, sched: jobs.New()}
	defer p.sched.Close()
	p.entered, p.last = make([]bool, len(trace.IDs)), make([]uint64, len(trace.IDs))
	for _, row := range trace.Rows {
		p.last[row.Entity] = row.Tick
	}
	p.result = Result{Entities: len(trace.IDs), Regions: len(o.Regions), FirstTick: trace.Rows[0].Tick}
	p.reset()
	for i, r := range o.Regions {
		if _, err := p.regions.Create(trigger.Region{Key: uint64(i), Shape: r.Shape, Swept: o.Swept, ExitMargin: o.ExitMargin, Dwell: o.Dwell}); err != nil {
			return nil, fmt.Errorf("region %q: %w", r.ID, err)
		}
	}
	run := p.play
	if o.Show != nil {
		run = p.watch
	}
	if err := run(ctx); err != nil {
		return nil, fmt.Errorf("tick %d: %w", p.tick, err)
	}
	if trace.Tick != 0 {
		p.result.FirstTime, p.result.LastTime = trace.Label(p.result.FirstTick), trace.Label(p.result.LastTick)
	}
	p.result.EventHash = fmt.Sprintf("%016x", p.hash)
	return &p.result, nil
}

func (p *player) reset() {
	p.index = zones.New(p.sched)
	p.regions = trigger.NewRegions(p.index)
}

// next returns the next tick with a row or a removal, or at which a Dwell may be due.
// No other can give an event.
func (p *place) next() (tick uint64, more bool) {
	switch {
	case len(p.ended) > 0:
		return p.tick + 1, true
	case len(p.rows) == 0:
		return 0, false
	case len(p.dwellsDue) > 0:
		return min(p.rows[0].Tick, p.dwellsDue[0]), true
	}
	return p.rows[0].Tick, true
}

func (p *player) play(ctx context.Context) error {
	var periods uint64
	for tick, more := p.next(); more; tick, more = p.next() {
		if p.result.Interrupted = ctx.Err() != nil; p.result.Interrupted {
			return nil
		}
		if n := p.ReloadEvery; n > 0 && (tick-p.result.FirstTick)/n > periods {
			periods = (tick - p.result.FirstTick) / n
			if err := p.reload(); err != nil {
				return err
			}
		}
		if err := p.step(tick); err != nil {
			return err
		}
	}
	return nil
}

// step plays the tick that next returned.
func (p *player) step(tick uint64) error {
	if p.tick = tick; len(p.dwellsDue) > 0 && p.dwellsDue[0] == tick {
		p.dwellsDue = p.dwellsDue[1:]
	}
	batch := p.index.Batch()
	var err error
	for _, id := range p.ended {
		err = errors.Join(err, batch.Remove(id))
	}
	for p.ended = p.ended[:0]; err == nil && len(p.rows) > 0 && p.rows[0].Tick == tick; p.rows = p.rows[1:] {
		id := uint64(p.rows[0].Entity)
		if err = batch.Put(id, p.rows[0].Box); p.last[id] == tick {
			p.ended = append(p.ended, id)
		}
	}
	if err := errors.Join(err, batch.Commit()); err != nil {
		return err
	}
	if err := p.evaluate(tick); err != nil {
		return err
	}
	if p.Progress != nil {
		p.Progress(1 - float64(len(p.rows))/float64(len(p.trace.Rows)))
	}
	return nil
}

func (p *player) evaluate(tick uint64) error {
	if err := p.regions.Evaluate(tick, p.index.Fence(tick)).Wait(); err != nil {
		return err
	}
	again := tick < p.unplayed
	if !again {
		p.result.LastTick, p.unplayed = tick, tick+1
	}
	for e := range p.regions.Events() {
		if due, n := tick+uint64(p.Dwell), len(p.dwellsDue); e.Kind == trigger.Enter && p.Dwell > 0 && (n == 0 || p.dwellsDue[n-1] != due) {
			p.dwellsDue = append(p.dwellsDue, due)
		}
		if again {
			continue
		}
		switch e.Kind {
		case trigger.Enter:
			p.result.Enters++
		case trigger.Leave:
			p.result.Leaves++
		case trigger.Dwell:
			p.result.Dwells++
		}
		if !p.entered[e.ID] {
			p.entered[e.ID] = true
			p.result.Entered++
		}
		for _, n := range [...]uint64{tick, e.Key, e.ID, uint64(e.Kind)} {
			p.hash = scene.Mix(p.hash + n + 1)
		}
		if p.Event != nil {
			if err := p.Event(Event{tick, int(e.Key), int(e.ID), e.Kind}); err != nil {
				return err
			}
		}
	}
	return nil
}

// reload goes on in a new index and new regions, which know only what was saved.
func (p *player) reload() error {
	p.save.Reset()
	if err := p.index.Save(&p.save, p.regions.Section("regions", nil)); err != nil {
		return err
	}
	p.index.Close()
	p.reset()
	p.result.Reloads++
	_, err := p.index.Load(&p.save, p.regions.Section("regions", nil))
	return err
}
