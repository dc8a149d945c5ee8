package verify

import (
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/zones"
)

// Sample is some of the right answers at one tick. It never changes, so it is safe
// for concurrent use.
type Sample struct {
	Tick    uint64
	count   int
	entries []entry
	answers []answer
}

type entry struct {
	id  uint64
	box geom.Box
}

func (e entry) check(v View) error {
	got, err := v.Get(zones.Hit{ID: e.id})
	if err != nil {
		return fmt.Errorf("ID %d: %w", e.id, err)
	}
	if got.Box != e.box {
		return fmt.Errorf("ID %d is at %v, want %v", e.id, got.Box, e.box)
	}
	return nil
}

type answer struct {
	probe *scene.Region
	ids   []uint64 // sorted
}

// Sample samples the current tick, which the given changes led to.
func (o *Oracle) Sample(c *scene.Changes) *Sample {
	w := &Sample{Tick: o.tick, count: len(o.scene.IDs)}
	// Samples spread over each list of writes fall into many batches, so a
	// snapshot that lacks part of the tick shows.
	for _, writes := range []scene.Writes{c.Moved, c.Teleported, c.Added, o.scene.All()} {
		parts := min(len(writes.IDs), 128)
		for part := range parts {
			lo, hi := goloop.Part(part, parts, len(writes.IDs))
			i := lo + o.rng.IntN(hi-lo)
			w.entries = append(w.entries, entry{writes.IDs[i], writes.Boxes[i]})
		}
	}
	for range 32 {
		probe := o.probe()
		w.answers = append(w.answers, answer{probe, o.search(probe)})
	}
	return w
}

// Checker holds one goroutine's buffers, so that checking does not allocate.
// The zero value is ready.
type Checker struct {
	hits []zones.Hit
	ids  []uint64
}

// Check reports how a snapshot differs from the sample of its tick, and how
// many queries it took to find out.
func (c *Checker) Check(v View, w *Sample) (queries int, err error) {
	if v.Tick() != w.Tick {
		return 0, fmt.Errorf("the snapshot shows tick %d", v.Tick())
	}
	for _, e := range w.entries {
		if err := e.check(v); err != nil {
			return 0, fmt.Errorf("torn snapshot: %w", err)
		}
	}
	for _, a := range w.answers {
		if err := c.query(v, a.probe, a.ids); err != nil {
			return 0, err
		}
	}
	n, err := v.Count(everywhere().Shape(), entities)
	if err != nil {
		return 0, fmt.Errorf("counting all entries: %w", err)
	}
	if n != w.count {
		return 0, fmt.Errorf("torn snapshot: %d entries, want %d", n, w.count)
	}
	return len(w.answers) + 1, nil
}

func (c *Checker) query(v View, r *scene.Region, want []uint64) (err error) {
	if c.hits, err = v.Append(c.hits[:0], r.Shape, entities); err != nil {
		return fmt.Errorf("query in %v: %w", r.Bounds, err)
	}
	c.ids = c.ids[:0]
	for _, h := range c.hits {
		c.ids = append(c.ids, h.ID)
	}
	slices.Sort(c.ids)
	if !slices.Equal(c.ids, want) {
		return fmt.Errorf("query in %v: %w", r.Bounds, difference(c.ids, want))
	}
	return nil
}
