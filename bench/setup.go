package bench

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

const ourName = "vicinity"

// setup is what a case builds its match from.
type setup struct {
	Options
	*Match
	ctx     context.Context
	start   *scene.Scene // the scene at tick 0, until a side takes it
	workers int
}

// sceneCopy is a side's own copy of the scene, so that it can go at its own pace.
type sceneCopy struct {
	*scene.Scene
	changes *scene.Changes
}

func (f *sceneCopy) step() error {
	f.changes = f.Step()
	return nil
}

// ours is Vicinity with its scene.
type ours struct {
	sceneCopy
	*world.World
	events   []peer.Event
	eventSum uint64 // the digests of all events so far, which sum up the occupants
}

// aged loads s into Vicinity and runs it for the ticks of Age. Peers then start
// from a copy of the aged scene: their trees are new, while Vicinity's has aged.
func (b *setup) aged(s *scene.Scene, o world.Options) (*ours, error) {
	w, err := world.New(s, o)
	if err != nil {
		return nil, err
	}
	b.closers = append(b.closers, w.Close)
	v := &ours{sceneCopy: sceneCopy{s, s.Load()}, World: w}
	for tick := 0; tick <= b.Age; tick++ {
		if tick > 0 {
			v.changes = s.Step()
		}
		if err := b.ctx.Err(); err != nil {
			return nil, err
		}
		if err := w.Tick(v.changes); err != nil {
			return nil, err
		}
		if !o.NoRegions {
			v.digestEvents()
		}
	}
	b.finalChecks = append(b.finalChecks, v.checkEntries)
	if !o.NoRegions {
		b.finalChecks = append(b.finalChecks, func() error { return checkOccupants(v.Scene, v.eventSum, v.Workers) })
	}
	return v, nil
}

func (v *ours) digestEvents() uint64 {
	v.events = v.AppendEvents(v.events[:0])
	digest := digestEvents(slices.Values(v.events))
	v.eventSum += digest
	return digest
}

// digestEvents does not depend on the order, and a Leave undoes its Enter.
func digestEvents(events iter.Seq[peer.Event]) (sum uint64) {
	for e := range events {
		if h := mix(uint64(e.Region), e.ID); e.Enter {
			sum += h
		} else {
			sum -= h
		}
	}
	return sum
}

func mix(a, b uint64) uint64 { return scene.Mix(scene.Mix(a+1) + b) }

// checkOccupants checks that all the events so far add up to who is inside now.
func checkOccupants(s *scene.Scene, eventSum uint64, workers int) error {
	grid := peer.NewGrid(s, peer.UsualGrid(s), workers)
	grid.Tick(nil)
	if digestEvents(grid.Events()) != eventSum {
		return fmt.Errorf("%w: the events do not add up to the final occupants", ErrMismatch)
	}
	return nil
}

// checkEntries checks that the index holds the scene, and nothing else but walls.
func (v *ours) checkEntries() error {
	snap := v.Index.Snapshot()
	defer snap.Release()
	inf := math.Inf(1)
	hits, err := snap.Append(nil, geom.Area(-inf, -inf, inf, inf), zones.Filter{None: isWall})
	if err != nil {
		return err
	}
	if len(hits) != len(v.IDs) {
		return fmt.Errorf("%w: the index has %d entries, want %d", ErrMismatch, len(hits), len(v.IDs))
	}
	for slot, id := range v.IDs {
		e, err := snap.Get(zones.Hit{ID: id, Layer: hits[0].Layer})
		if err != nil {
			return fmt.Errorf("%w: %w", ErrMismatch, err)
		}
		if e.Box != v.Boxes[slot] {
			return fmt.Errorf("%w: ID %d is at %v, want %v", ErrMismatch, id, e.Box, v.Boxes[slot])
		}
	}
	return nil
}
