// Package run ticks a scene on Vicinity, measures it and, if asked, verifies it.
package run

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/cmd/stress/internal/chaos"
	"github.com/vicinity/vicinity/cmd/stress/internal/city"
	"github.com/vicinity/vicinity/cmd/stress/internal/verify"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/inspect"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/internal/latency"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// warmUp is how many ticks grow the buffers before timing starts. A short run
// gives up a quarter of its ticks instead.
const warmUp = 30

type runner struct {
	Options
	result   Result
	scene    *scene.Scene
	world    *world.World
	city     *city.City // nil in other scenes
	readers  *readers
	times    *latency.Histogram
	mallocs  uint64
	events   []peer.Event
	hash     uint64
	injector *chaos.Injector

	// For verifying.
	oracle      *verify.Oracle
	checker     verify.Checker
	cityChecker *city.Checker
	place       map[trigger.Handle]int
	due         []bool
}

// Run returns an error if the run could not start. Once it has, whatever goes
// wrong is a mismatch, and ends the run. If ctx ends, the result is of the ticks
// so far, unless a file was still being read.
func Run(ctx context.Context, o Options) (*Result, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	if o.Chaos && o.Readers == 0 {
		o.Readers = 2
	}
	s, err := newScene(ctx, o.Scene)
	if err != nil {
		return nil, err
	}
	w, err := world.New(s, o.World)
	if err != nil {
		return nil, err
	}
	r := &runner{Options: o, scene: s, world: w, times: latency.New(), readers: newReaders(s, &o)}
	r.result = Result{Scene: s.Name, Entities: len(s.IDs), Regions: len(s.Regions), Workers: w.Workers, SIMD: w.Index.SIMD()}
	if s.Name == scene.City {
		if r.city, err = city.New(s, w, o.World.Every, o.Scene.Seed); err != nil {
			return nil, errors.Join(err, w.Close())
		}
		r.cityChecker = city.NewChecker(r.city, s)
	}
	if o.Verify {
		r.oracle = verify.NewOracle(s, o.World.Every, o.Scene.Seed)
		r.place, r.due = make(map[trigger.Handle]int, len(w.Handles)), make([]bool, len(w.Handles))
		for i, h := range w.Handles {
			r.place[h] = i
		}
	}
	w.Handles = nil // not the index's memory

	r.tick(0, s.Load())
	r.result.LoadMS = r.times.Summary(time.Millisecond).Max
	r.restartFigures()
	if o.Show != nil {
		shown := inspect.World{Name: s.Name, Index: w.Index, Regions: w.Regions}
		if r.city != nil {
			shown.Pairs, shown.Views, shown.Volumes = r.city.Pairs, r.city.Views, append(shown.Volumes, r.city.Volumes)
		}
		if s.OnXZ {
			shown.Plane = geom.XZ
		}
		o.Show(shown)
	}
	if o.Started != nil {
		if err := o.Started(w); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	if r.result.Mismatches == 0 {
		r.loop(ctx)
	}
	if o.Stopped != nil {
		o.Stopped()
	}
	r.finish()
	return &r.result, nil
}

func newScene(ctx context.Context, c scene.Config) (*scene.Scene, error) {
	if !c.IsFile() {
		return scene.New(c)
	}
	return goloop.Await(ctx, func() (*scene.Scene, error) { return scene.New(c) })
}

func (r *runner) loop(ctx context.Context) {
	if r.startChaos(); r.result.Mismatches > 0 {
		return
	}
	defer r.stopChaos()
	heap := newHeapWatch(r.Duration)
	defer func() { r.result.Heap = heap.verdict() }()
	r.readers.start(r.world.Index)
	defer r.readers.stop(&r.result)
	warm := warmUp
	if r.Ticks > 0 {
		warm = min(warm, r.Ticks/4)
	}
	start := time.Now()
	for r.result.Mismatches == 0 && !r.readers.failed.Load() {
		if r.result.Interrupted = ctx.Err() != nil; r.result.Interrupted {
			return
		}
		if r.result.Ticks == warm {
			r.restartFigures()
		}
		r.result.Ticks++
		changes := r.scene.Step()
		if r.oracle != nil {
			r.oracle.Advance(changes)
		}
		r.tick(uint64(r.result.Ticks), changes)
		r.chaosBetweenTicks()
		elapsed := time.Since(start)
		if r.result.Ticks > heapWarmUp {
			heap.sample(elapsed)
		}
		if r.Progress != nil {
			r.Progress(r.result.Ticks, elapsed)
		}
		if r.result.Ticks == r.Ticks || r.Duration > 0 && elapsed >= r.Duration {
			return
		}
	}
}

func (r *runner) restartFigures() {
	r.times.Reset()
	r.mallocs = 0
}

func (r *runner) tick(tick uint64, changes *scene.Changes) {
	var sample *verify.Sample
	if r.oracle != nil {
		// Readers must have the truth before the fence can show them the tick.
		sample = r.oracle.Sample(changes)
		r.readers.publish(sample)
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	if r.injector != nil {
		r.injector.Begin(tick)
	}
	start := time.Now()
	err := goloop.Guard(func() error { return r.advance(changes) })
	r.times.Add(time.Since(start))
	if r.injector != nil {
		err = errors.Join(err, goloop.Guard(r.injector.End))
	}
	runtime.ReadMemStats(&after)
	r.mallocs += after.Mallocs - before.Mallocs
	if err == nil {
		err = goloop.Guard(func() error {
			if r.count(tick); r.oracle != nil {
				r.verify(sample)
			}
			return nil
		})
	}
	if err != nil {
		r.result.mismatch(tick, err)
	}
}

// count adds the tick's events to the totals and the hash.
func (r *runner) count(tick uint64) {
	r.events = r.world.AppendEvents(r.events[:0])
	if r.Faults.Events != nil {
		r.events = r.Faults.Events(tick, r.events)
	}
	for _, e := range r.events {
		where := uint64(e.Region) << 1
		if e.Enter {
			r.result.Enters++
			where++
		} else {
			r.result.Leaves++
		}
		r.hash = scene.Mix(scene.Mix(r.hash+tick<<32+where) + e.ID)
	}
	if r.city != nil {
		r.hash = r.city.Hash(r.hash)
	}
}

func (r *runner) advance(changes *scene.Changes) error {
	if r.city != nil {
		return r.city.Tick(changes)
	}
	return r.world.Tick(changes)
}

func (r *runner) checkEvents() error {
	// What r.events leaves out: other regions, and each event's handle and layer.
	for e := range r.world.Regions.Events() {
		i, ours := r.place[e.Region]
		if !ours && r.Chaos && e.Key >= scene.MaxRegions {
			continue // the injector checks its own
		}
		if !ours || e.Key != uint64(i) || e.Kind != trigger.Enter && e.Kind != trigger.Leave || e.Layer != zones.DefaultLayer && r.city == nil {
			return fmt.Errorf("unexpected event: %v of ID %d in layer %d, from a region with key %d", e.Kind, e.ID, e.Layer, e.Key)
		}
	}
	if r.city != nil {
		return r.cityChecker.Check(r.city.Report(r.events, r.due))
	}
	return r.oracle.CheckEvents(r.events, r.due)
}

func (r *runner) verify(sample *verify.Sample) {
	clear(r.due)
	for h := range r.world.Regions.Evaluated() {
		if i, ours := r.place[h]; ours {
			r.due[i] = true
		}
	}
	snap := r.world.Index.Snapshot()
	defer snap.Release()
	_, torn := r.checker.Check(&snap, sample)
	if torn == nil {
		torn = r.oracle.CheckEntries(&snap)
	}
	for _, err := range []error{r.checkEvents(), torn, r.oracle.CheckQueries(&snap), r.oracle.CheckBulk(r.world.Index, &snap, sample)} {
		if err != nil {
			r.result.mismatch(sample.Tick, err)
		}
	}
	if r.result.Mismatches == 0 {
		r.result.VerifiedTicks = int(sample.Tick)
	}
}

func (r *Result) mismatch(tick uint64, err error) {
	r.Mismatches++
	r.Differences = append(r.Differences, Mismatch{tick, err.Error()})
}

func (r *runner) finish() {
	res := &r.result
	res.EventHash = fmt.Sprintf("%016x", r.hash)
	res.TickMS = r.times.Summary(time.Millisecond)
	res.AllocsPerTick = float64(r.mallocs) / float64(max(res.TickMS.Count, 1))

	// The index and regions weigh what dropping them frees, so that the scene
	// and the verifier, which stay, do not count.
	r.readers = nil
	with := liveHeap()
	if r.city != nil {
		res.City, r.city = r.city.Totals(), nil
	}
	if err := r.world.Close(); err != nil {
		res.mismatch(uint64(res.Ticks), err)
	}
	res.HeapBytesPerEntity = max(0, with-liveHeap()) / float64(res.Entities)
	runtime.KeepAlive(r)
}

func liveHeap() float64 {
	// A pool lets go of its contents over two collections.
	runtime.GC()
	runtime.GC()
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc)
}
