// City keeps zone blocks in a store of its own. Workers edit them, and the city
// is saved, loaded and rebuilt, while readers query it without a pause.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

const lotsPerStreet = 50

type city struct {
	sched  *jobs.Scheduler
	index  *zones.Index
	blocks *zones.Layer
	store  store
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "city")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	c := &city{sched: jobs.New()}
	defer c.sched.Close()
	c.index = zones.New(c.sched)
	if c.blocks, err = c.index.AddLayer(zones.LayerOptions{Name: "blocks", Static: true}); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(context.Background())
	var readers errgroup.Group
	for range 2 {
		readers.Go(func() error { return c.watch(ctx) })
	}
	err = c.play(filepath.Join(dir, "city.save"))
	stop()
	if err := errors.Join(err, readers.Wait()); err != nil {
		return err
	}
	fmt.Println("readers only ever saw whole streets")
	return nil
}

func (c *city) play(path string) error {
	c.layOut(100)
	if err := c.endTick(1, "built"); err != nil {
		return err
	}

	if err := c.endTick(2, "deepened", c.edit(func(_ int, st *street) {
		for i := range st.Lots {
			st.Lots[i].Depth = 6
		}
		c.store.flag(st, zones.Updated)
	})); err != nil {
		return err
	}
	saved := c.index.StartSaveFile(path, c.store.section()) // the next tick does not wait for the disk

	if err := c.endTick(3, "bulldozed", c.edit(func(n int, st *street) {
		if n%2 == 1 {
			c.store.flag(st, zones.Deleted)
		}
	})); err != nil {
		return err
	}

	if err := saved.Wait(); err != nil {
		return err
	}
	tick, err := c.index.LoadFile(path, c.store.section())
	if err != nil {
		return err
	}
	if err := c.report("loaded"); err != nil {
		return err
	}

	// A game with a file format of its own replaces the store, and the next sync
	// rebuilds the layer from all of it.
	if err := c.blocks.MarkLoaded(); err != nil {
		return err
	}
	c.layOut(20)
	return c.endTick(tick+1, "rebuilt")
}

// layOut replaces the store with streets that radiate from the centre. The
// last is the preview of a road tool, which is never indexed.
func (c *city) layOut(streets int) {
	c.store.streets = make([]street, streets+1)
	for n := range c.store.streets {
		st := &c.store.streets[n]
		sin, cos := math.Sincos(2 * math.Pi * float64(n) / float64(streets))
		for i := range lotsPerStreet {
			out := 1000 + 32*float64(i)
			st.Lots = append(st.Lots, lot{ID: uint64(n*lotsPerStreet + i), X: out * cos, Y: out * sin, Facing: geom.Vec{X: -sin, Y: cos}, Width: 4, Depth: 2})
		}
		c.store.flag(st, zones.Created)
	}
	c.store.flag(&c.store.streets[streets], zones.Temporary)
}

// edit has the workers call fn for every street. Call it between ticks.
func (c *city) edit(fn func(n int, st *street)) jobs.Handle {
	return deps.For(c.sched, deps.Access{Writes: []*deps.Resource{&c.store.resource}}, len(c.store.streets), func(r jobs.Range) error {
		for n := r.Lo; n < r.Hi; n++ {
			fn(n, &c.store.streets[n])
		}
		return nil
	})
}

func (c *city) endTick(tick uint64, what string, edits ...jobs.Handle) error {
	synced := c.blocks.Sync(c.store.source(), edits...)
	if err := jobs.Combine(synced, c.index.Fence(tick, synced)).Wait(); err != nil {
		return err
	}
	return c.report(what)
}

func (c *city) report(what string) error {
	snap := c.index.Snapshot()
	defer snap.Release()
	near, err := snap.Count(geom.Circle(geom.Vec{X: 1500}, 80), zones.Filter{})
	if err == nil {
		fmt.Printf("tick %d, %s: %d blocks, %d near the station\n", snap.Tick(), what, snap.Len(), near)
	}
	return err
}

// watch queries until ctx ends, and fails if it ever sees part of a street.
func (c *city) watch(ctx context.Context) error {
	for ctx.Err() == nil {
		snap := c.index.Snapshot()
		n, err := snap.Count(geom.Circle(geom.Vec{}, 5000), zones.Filter{})
		snap.Release()
		if err != nil {
			return err
		}
		if n%lotsPerStreet != 0 {
			return fmt.Errorf("a reader saw %d blocks", n)
		}
		runtime.Gosched()
	}
	return nil
}
