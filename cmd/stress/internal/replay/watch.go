package replay

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/inspect"
)

// controls is what the page asks of a watched replay, and where that has got to.
type controls struct {
	trace   *scenefile.Trace
	changed chan struct{}

	mu      sync.Mutex
	state   inspect.Playback
	seeking bool
	target  uint64
}

func newControls(trace *scenefile.Trace) *controls {
	first, last := trace.Rows[0], trace.Rows[len(trace.Rows)-1]
	state := inspect.Playback{First: first.Tick, Tick: first.Tick, Last: last.Tick + 1, Playing: true, Bounds: first.Box}
	for _, row := range trace.Rows {
		state.Bounds = state.Bounds.Union(row.Box)
	}
	return &controls{trace: trace, changed: make(chan struct{}, 1), state: state}
}

func (c *controls) Playback() inspect.Playback {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state
}

func (c *controls) Label(tick uint64) string {
	if c.trace.Tick == 0 {
		return "tick " + c.trace.Label(tick)
	}
	return c.trace.Label(tick)
}

// Play starts again from the beginning if the replay is at its end.
func (c *controls) Play(on bool) {
	c.order(func() {
		if c.state.Playing = on; on && !c.seeking && c.state.Tick == c.state.Last {
			c.seeking, c.target = true, c.state.First
		}
	})
}

func (c *controls) Seek(tick uint64) {
	c.order(func() { c.seeking, c.target = true, min(max(tick, c.state.First), c.state.Last) })
}

func (c *controls) order(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

type move int

const (
	stay move = iota
	play      // a tick, and then rest
	skip      // a tick at once
	rewind
)

// decide returns what a replay should do that has played the tick at, and would play next.
func (c *controls) decide(at, next uint64, more bool) move {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.seeking && c.target < at:
		return rewind
	case c.seeking && more && next <= c.target:
		c.state.Tick = next
		return skip
	case c.seeking: // nothing happens from at to the target
		c.seeking, c.state.Tick = false, c.target
	}
	if c.state.Playing = c.state.Playing && more; !c.state.Playing {
		return stay
	}
	c.state.Tick = next
	return play
}

// watch plays as the page says until ctx ends. To go back, it loads the world as it was
// before the first tick and plays forward, which needs no memory for each tick.
func (p *player) watch(ctx context.Context) error {
	var start bytes.Buffer
	if err := p.index.Save(&start, p.regions.Section("regions", nil)); err != nil {
		return err
	}
	c := newControls(p.trace)
	p.Show(inspect.World{Index: p.index, Regions: p.regions}, c)
	pace := time.NewTicker(p.Pace)
	defer pace.Stop()
	err := p.step(p.result.FirstTick)
	for err == nil && ctx.Err() == nil {
		var paced <-chan time.Time
		next, more := p.next()
		switch c.decide(p.tick, next, more) {
		case rewind:
			p.place = place{rows: p.trace.Rows}
			if _, err = p.index.Load(bytes.NewReader(start.Bytes()), p.regions.Section("regions", nil)); err == nil {
				err = p.step(p.result.FirstTick)
			}
			continue
		case skip:
			err = p.step(next)
			continue
		case play:
			err, paced = p.step(next), pace.C
		case stay:
		}
		select {
		case <-paced:
		case <-c.changed:
		case <-ctx.Done():
		}
	}
	p.result.Interrupted = p.result.LastTick < c.Playback().Last
	return err
}
