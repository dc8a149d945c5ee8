package zones

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/pin"
	"github.com/vicinity/vicinity/internal/stage"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
)

// reportsKept is how many ticks' reports can be asked for.
const reportsKept = 64

// rejectionsKept bounds what a report carries over from earlier fences of its
// tick, or a program that never advances the tick would pile them up for ever.
const rejectionsKept = 1 << 16

// Report is what the fence of one tick did. If a tick had several fences, it
// covers them all.
type Report struct {
	Tick     uint64
	Writes   int // staged writes that it took, rejected ones included
	Duration time.Duration
	// Rejected lists the writes whose ID proved wrong, by fence and then by layer.
	// Those to one ID are in the order of writing. Of a tick's earlier fences the
	// last 65,536 are kept. Callers share it, and must not change it.
	Rejected []*WriteError
}

// fenceReport is a Report without its rejections.
type fenceReport struct {
	tick     uint64
	writes   int
	duration time.Duration
}

// fence is the state of an index's fences.
type fence struct {
	calls jobrun.Calls[uint64]
	pins  atomic.Int32 // held by the cut, which are not the user's snapshots

	// Only writer jobs touch these.
	now, before pin.Pin[cut.World] // the cut's worlds
	layers      []*Layer           // that the running fence has locked
	queues      []*stage.Queue
	steps       layerSteps

	mu       sync.Mutex // guards the rest; never held during other work
	reports  [reportsKept]fenceReport
	rejected map[uint64][]*WriteError // by place in reports; most have none
	made     uint64                   // reports so far
	totals   Stats
}

func (f *fence) init(x *Index) {
	f.calls.Init(&x.hub.Hook, x.runFence)
	f.now = x.pins.Claim()
	x.hub.Cut.Now = f.now.Hold(&x.root)
	f.pins.Store(1)
}

// Fence schedules the end of a tick, as a writer job spread over all workers.
// It applies the writes committed before it starts, shows them all at once, and
// fixes the state of every layer that this tick's triggers, views and saves read.
//
// The handles in after only order it: it runs even if they failed. A staged
// write that proves wrong goes to the [Report] and does not fail it. Ticks may
// repeat or skip; going back fails with [ErrTick] and leaves the writes staged.
func (x *Index) Fence(tick uint64, after ...jobs.Handle) jobs.Handle {
	return x.write("zones.Fence", x.fence.calls.Bind(tick), jobs.Combine(after...).OrderOnly())
}

// prefetch starts loading the index's own parts, which other indexes may have pushed out of the cache.
func (x *Index) prefetch() {
	kernels, l := x.hub.Kernels, x.layer
	kernel.Prefetch(kernels, l)
	kernel.Prefetch(kernels, x.hub)
	kernel.Prefetch(kernels, x.hub.Cut.Now)
	kernel.Prefetch(kernels, x.pins)
	kernel.Prefetch(kernels, x.pool)
	kernel.Prefetch(kernels, l.queue)
}

func (x *Index) runFence(tick uint64) error {
	x.prefetch()
	if err := x.writable(); err != nil {
		return err
	}
	if last := x.hub.Cut.Now.Tick; tick < last {
		return fmt.Errorf("zones: fence: %w from %d to %d", ErrTick, last, tick)
	}
	return x.lockingLayers(func() error { return x.endTick(tick) })
}

// lockingLayers is mutate for a change that takes the staged writes of layers.
func (x *Index) lockingLayers(change func() error) error {
	f := &x.fence
	f.layers, f.queues = f.layers[:0], f.queues[:0]
	defer func() {
		for _, l := range f.layers {
			l.mu.Unlock()
		}
	}()
	return x.mutate(change)
}

// take locks a SingleVersion layer, and returns its writes from before limit.
func (f *fence) take(l *Layer, limit uint64) write.Chunks {
	l.mu.Lock()
	kernel.Prefetch(l.index.hub.Kernels, l.tree)
	f.layers, f.queues = append(f.layers, l), append(f.queues, l.queue)
	return l.queue.Take(l.runner, limit)
}

// showLayers puts the layers that were taken from in a world.
func (f *fence) showLayers(w *cut.World) {
	for _, l := range f.layers {
		w.Layers[l.id].View = l.tree.Publish()
	}
}

// endTick is a fence's work. It leaves the layers in fence.layers locked.
func (x *Index) endTick(tick uint64) error {
	f, start := &x.fence, time.Now()
	report := Report{Tick: tick}
	if err := x.feed(); err != nil {
		return err
	}
	// The cut before last is done with, and its versions are the ones to reuse.
	x.hub.KeepChanges()
	x.forgetBefore()

	// The layers are listed after the clock is read, or a write to a new layer
	// could be missed while a later write to an old one is taken.
	limit := x.pool.BeginFence()
	for _, l := range *x.layers.Load() {
		if l.opts.Mode == SingleVersion {
			chunks, expired := l.lifetimes.withExpired(f.take(l, limit), tick)
			report.Writes -= expired
			f.steps.add(l, chunks)
		} else {
			if err := l.expireVersioned(tick); err != nil {
				return err
			}
			l.idleVersioned()
		}
	}
	f.steps.run(x.hub.Sched, &report, true)
	x.publishCut(true, func(w *cut.World) {
		w.Tick = tick
		f.showLayers(w)
	})
	x.settleLifetimes()
	x.pool.Recycle(f.queues)
	x.pins.Trim()
	report.Duration = time.Since(start)
	f.file(report)
	return nil
}

// feed has the layers' volumes commit their changes, for this fence to take.
func (x *Index) feed() error {
	for _, l := range *x.layers.Load() {
		if err := cut.Feed(&l.feederSlot); err != nil {
			return err
		}
	}
	return nil
}

// unlimited begins batches that the staging limit does not refuse.
type unlimited struct{ layer *Layer }

func (u unlimited) Batch() Batch {
	b := u.layer.Batch()
	b.buf.Unlimited, b.buf.Began = true, math.MaxUint64 // nor does any commit conflict with them
	return b
}

// quietFences is how many fences pass without a commit before a Versioned layer
// counts as idle. So a layer in use never finds a fence holding its lock.
const quietFences = 16

// idleVersioned ages what a Versioned layer keeps for its next commit. It never
// waits for the lock.
func (l *Layer) idleVersioned() {
	if commits := l.current().Commits; commits != l.quiet.commits {
		l.quiet.commits, l.quiet.fences = commits, 0
	}
	if l.quiet.fences++; l.quiet.fences < quietFences || !l.mu.TryLock() {
		return
	}
	defer l.mu.Unlock()
	if l.tree.Idle(); l.open.Load() == 0 {
		l.history.changed = nil
	}
}

// publishCut publishes a world and makes it the cut. If it follows from the last
// cut, that one stays for comparison. Only a writer job may call it.
func (x *Index) publishCut(follows bool, change func(*cut.World)) {
	f, c, next := &x.fence, &x.hub.Cut, x.pins.Claim()
	// The pin is set before the swap, while the versions that it takes over from
	// Versioned layers are still current; if they are not, the swap fails.
	world := x.publish(func(w *cut.World) {
		change(w)
		w.Seq = c.Seq + 1
		next.Show(w)
	})
	f.before.Release()
	f.before, f.now = f.now, next
	*c = cut.Cut{Seq: c.Seq + 1, Loads: c.Loads, Now: world, Before: c.Now}
	f.pins.Store(2)
	if !follows {
		c.Loads++
		x.forgetBefore()
	}
}

func (x *Index) forgetBefore() {
	x.fence.before.Release()
	x.fence.pins.Store(1)
	x.hub.Cut.Before = nil
}

func (f *fence) file(r Report) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.totals.Fences++
	f.totals.Writes += uint64(r.Writes)
	f.totals.Rejected += uint64(len(r.Rejected))
	f.totals.LastFence = r.Duration
	at := (f.made - 1) % reportsKept
	if last := f.reports[at]; f.made > 0 && last.tick == r.Tick {
		earlier := f.rejected[at]
		r.Writes, r.Duration = last.writes+r.Writes, last.duration+r.Duration
		r.Rejected = append(earlier[max(0, len(earlier)-rejectionsKept):], r.Rejected...)
	} else {
		at = f.made % reportsKept
		f.made++
	}
	if f.reports[at] = (fenceReport{r.Tick, r.Writes, r.Duration}); len(r.Rejected) == 0 {
		delete(f.rejected, at)
		return
	}
	if f.rejected == nil {
		f.rejected = make(map[uint64][]*WriteError)
	}
	f.rejected[at] = r.Rejected
}

// Report returns the report of a tick, if it is among the last 64 that were fenced.
func (x *Index) Report(tick uint64) (Report, bool) {
	f := &x.fence
	f.mu.Lock()
	defer f.mu.Unlock()
	for age := range min(f.made, reportsKept) {
		at := (f.made - 1 - age) % reportsKept
		if r := f.reports[at]; r.tick == tick {
			return Report{Tick: tick, Writes: r.writes, Duration: r.duration, Rejected: slices.Clip(f.rejected[at])}, true
		}
	}
	return Report{}, false
}
