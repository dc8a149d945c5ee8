// Package replay plays recorded movement against trigger regions.
package replay

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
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
	result    Result
	sched     *jobs.Scheduler
	index     *zones.Index
	regions   *trigger.Regions
	entered   []bool
	dwellsDue []uint64 // the ticks at which those who entered will have stayed long enough
	hash      uint64
	save      bytes.Buffer
}

// Run plays a trace up to one tick past its last row. An entity exists from its
// first row to its last. If ctx ends, the result is of the ticks so far.
func Run(ctx context.Context, trace *scenefile.Trace, o Options) (*Result, error) {
	p := &player{Options: o, sched: jobs.New(), entered: make([]bool, len(trace.IDs))}
	defer p.sched.Close()
	p.result = Result{Entities: len(trace.IDs), Regions: len(o.Regions), FirstTick: trace.Rows[0].Tick}
	p.reset()
	for i, r := range o.Regions {
		if _, err := p.regions.Create(trigger.Region{Key: uint64(i), Shape: r.Shape, Swept: o.Swept, ExitMargin: o.ExitMargin, Dwell: o.Dwell}); err != nil {
			return nil, fmt.Errorf("region %q: %w", r.ID, err)
		}
	}
	if err := p.play(ctx, trace); err != nil {
		return nil, fmt.Errorf("tick %d: %w", p.result.LastTick, err)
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

// play visits only the ticks with a row or a removal, or at which a Dwell may be due.
// No other can give an event.
func (p *player) play(ctx context.Context, trace *scenefile.Trace) error {
	last := make([]uint64, len(trace.IDs))
	for _, row := range trace.Rows {
		last[row.Entity] = row.Tick
	}
	var ended []uint64 // entities whose last row was in the previous tick
	var periods uint64
	for rows, tick := trace.Rows, uint64(0); len(rows) > 0 || len(ended) > 0; tick++ {
		if p.result.Interrupted = ctx.Err() != nil; p.result.Interrupted {
			return nil
		}
		if len(ended) == 0 {
			if tick = rows[0].Tick; len(p.dwellsDue) > 0 {
				tick = min(tick, p.dwellsDue[0])
			}
		}
		if len(p.dwellsDue) > 0 && p.dwellsDue[0] == tick {
			p.dwellsDue = p.dwellsDue[1:]
		}
		if n := p.ReloadEvery; n > 0 && (tick-p.result.FirstTick)/n > periods {
			periods = (tick - p.result.FirstTick) / n
			if err := p.reload(); err != nil {
				return err
			}
		}
		p.result.LastTick = tick

		batch := p.index.Batch()
		var err error
		for _, id := range ended {
			err = errors.Join(err, batch.Remove(id))
		}
		for ended = ended[:0]; err == nil && len(rows) > 0 && rows[0].Tick == tick; rows = rows[1:] {
			id := uint64(rows[0].Entity)
			if err = batch.Put(id, rows[0].Box); last[id] == tick {
				ended = append(ended, id)
			}
		}
		if err := errors.Join(err, batch.Commit()); err != nil {
			return err
		}
		if err := p.evaluate(tick); err != nil {
			return err
		}
		if p.Progress != nil {
			p.Progress(1 - float64(len(rows))/float64(len(trace.Rows)))
		}
	}
	return nil
}

func (p *player) evaluate(tick uint64) error {
	if err := p.regions.Evaluate(tick, p.index.Fence(tick)).Wait(); err != nil {
		return err
	}
	for e := range p.regions.Events() {
		switch e.Kind {
		case trigger.Enter:
			p.result.Enters++
			if due, n := tick+uint64(p.Dwell), len(p.dwellsDue); p.Dwell > 0 && (n == 0 || p.dwellsDue[n-1] != due) {
				p.dwellsDue = append(p.dwellsDue, due)
			}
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
