// Customjobs is a small engine loop that runs the index on the engine's own pool.
// Its jobs read and write the index in both the declared and the explicit form.
//
// A column of units marches through a gate, in which a flare burns for part of
// each tick.
package main

import (
	"errors"
	"fmt"
	"log"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

const (
	workers = 4
	units   = 10_000
	flareID = units
)

type engine struct {
	pool  *pool
	sched *jobs.Scheduler
	index *zones.Index
	gate  geom.Box

	positions []geom.Vec
	guard     deps.Resource // orders the jobs that use positions
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	e := &engine{pool: newPool(workers), gate: geom.Rect(0, -5, 100, 5), positions: make([]geom.Vec, units)}
	defer e.pool.close()
	e.sched = jobs.New(jobs.WithExecutor(e.pool, workers))
	defer e.sched.Close()
	e.index = zones.New(e.sched)
	defer e.index.Close()

	for i := range e.positions {
		e.positions[i].X = -0.5 - float64(i)
	}
	for tick := range uint64(4) {
		if err := e.tick(tick); err != nil {
			return err
		}
	}
	return nil
}

func (e *engine) tick(tick uint64) error {
	positions, index := []*deps.Resource{&e.guard}, []*deps.Resource{e.index.Resource()}
	var withFlare, withoutFlare int

	// The declared form: each job says what it touches, and its order follows.
	marched := deps.For(e.sched, deps.Access{Writes: positions}, units, e.march)
	staged := deps.For(e.sched, deps.Access{Reads: positions}, units, e.stage)
	fenced := e.index.Fence(tick, staged)
	lit := deps.Go(e.sched, deps.Access{Writes: index}, e.lightFlare)
	counted := deps.Go(e.sched, deps.Access{Reads: index}, e.countInto(&withFlare))

	// The explicit form: ask what to wait for, schedule, register.
	res := e.index.Resource()
	doused := e.sched.Go(e.douseFlare, res.WriteAfter())
	if err := res.AddWriter(doused); err != nil {
		return err
	}

	// It also serves work that goes straight to the pool, with a promise as its handle.
	var recounted jobs.Promise
	ready := res.ReadAfter()
	if err := res.AddReader(recounted.Handle()); err != nil {
		return err
	}
	e.pool.queue <- func() {
		recounted.Complete(errors.Join(ready.Wait(), e.countInto(&withoutFlare)()))
	}

	// Resources order jobs but pass on no errors, so collect them all.
	if err := e.sched.Combine(marched, staged, fenced, lit, counted, doused, recounted.Handle()).Wait(); err != nil {
		return err
	}
	fmt.Printf("tick %d: %d in the gate with the flare, %d without\n", tick, withFlare, withoutFlare)
	return nil
}

func (e *engine) march(r jobs.Range) error {
	for i := r.Lo; i < r.Hi; i++ {
		e.positions[i].X += 30
	}
	return nil
}

func (e *engine) stage(r jobs.Range) error {
	batch := e.index.Batch()
	defer batch.Discard()
	for i := r.Lo; i < r.Hi; i++ {
		if err := batch.Put(uint64(i), geom.Point(e.positions[i])); err != nil {
			log.Print(err) // returning it would lose the other writes
		}
	}
	return batch.Commit()
}

func (e *engine) lightFlare() error {
	return e.index.Edit(func(ed *zones.Editor) error { return ed.Add(flareID, geom.Point(e.gate.Center())) })
}

func (e *engine) douseFlare() error {
	return e.index.Edit(func(ed *zones.Editor) error { return ed.Remove(flareID) })
}

func (e *engine) countInto(n *int) func() error {
	return func() (err error) {
		snap := e.index.Snapshot()
		defer snap.Release()
		*n, err = snap.Count(e.gate.Shape(), zones.Filter{})
		return err
	}
}
