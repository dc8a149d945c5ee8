package zones

import (
	"sync"
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/pin"
	"github.com/vicinity/vicinity/internal/stage"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/simd"
)

type link = cut.Link

// Index is a set of boxes in one or more layers. Make one with [New]. It is safe
// for concurrent use. Its write methods go to the default layer.
type Index struct {
	link
	writer // of the default layer

	hub  *cut.Hub
	self []*deps.Resource // the hub's, ready for an Access
	pins *pin.Table[cut.World]
	pool *stage.Pool

	// layers only grows, and only after root has, so a world loaded later has
	// every layer in it.
	layers   atomic.Pointer[[]*Layer]
	layersMu sync.Mutex // serializes the growth

	fence fence

	journal  atomic.Pointer[Journal]      // set once, with every layer locked
	lastFile atomic.Pointer[jobs.Promise] // done once every file save so far is

	_    [64]byte // root changes with every commit, and the fields above are read by every write
	root atomic.Pointer[cut.World]
	_    [64]byte
}

// New returns an empty index whose jobs run on sched. It has one layer, dynamic
// and [SingleVersion]. A layer stores two axes until it is given a box with a Z
// other than zero. New panics if sched is nil.
func New(sched *jobs.Scheduler, opts ...Option) *Index {
	if sched == nil {
		panic("zones: New needs a scheduler; make one with jobs.New")
	}
	c := config{simd: simd.Best(), stagingLimit: defaultStagingLimit}
	for _, opt := range opts {
		opt(&c)
	}
	hub := &cut.Hub{Name: c.name, Sched: sched, Resource: deps.Resource{Name: "zones.Index"}}
	hub.Kernels = kernel.Set(c.simd)
	x := &Index{
		link: cut.NewLink(hub), hub: hub, self: []*deps.Resource{&hub.Resource},
		pins: pin.NewTable[cut.World](&hub.Hook), pool: stage.NewPool(&hub.Hook, c.stagingLimit),
	}
	hub.Flusher = flusher{x}
	x.root.Store(new(cut.World))
	x.layers.Store(new([]*Layer))
	x.writer = x.addLayer(LayerOptions{Name: "default"}).writer
	x.fence.init(x)
	return x
}

// Close ends the index: later calls, and jobs that have not started, fail with
// [ErrClosed]. Snapshots that are held stay readable. Close does not wait, and
// leaves the scheduler running. Closing twice is harmless.
func (x *Index) Close() { x.hub.Closed.Store(true) }

// SIMD names the kernels in use: "avx512", "avx2", "neon" or "go".
func (x *Index) SIMD() string { return simd.Set(x.hub.Kernels).String() }

// Resource returns what orders the index's jobs. Fences, loads and writer jobs
// write it; saves, reader jobs and the evaluation of triggers and views read it.
// Snapshots, staged writes and [Versioned] commits stand outside it.
func (x *Index) Resource() *deps.Resource { return &x.hub.Resource }

func (x *Index) closed() bool { return x.hub.Closed.Load() }

// writable returns the reason why the index takes no writes, if there is one.
func (x *Index) writable() error {
	switch {
	case x.closed():
		return ErrClosed
	case x.hub.Broken.Load():
		return ErrBroken
	}
	return nil
}

// mutate calls change, which alters trees or takes from queues, and calls none of
// the user's code. If it panics or exits, those are half changed and the writes
// spoiled, so nothing may touch them again. Call it inside the layers' locks, so
// that whoever takes one next sees the mark.
func (x *Index) mutate(change func() error) error {
	if x.hub.Broken.Load() {
		return ErrBroken
	}
	returned := false
	defer func() {
		if !returned {
			x.hub.Broken.Store(true)
		}
	}()
	err := change()
	returned = true
	return err
}

// publish swaps in a copy of the root that change has edited. It tries again
// if another layer's writer got in first, so change may run more than once.
func (x *Index) publish(change func(*cut.World)) *cut.World {
	for {
		old := x.root.Load()
		next := old.Clone()
		change(next)
		x.hub.Hook.At(stall.Publishing)
		if x.root.CompareAndSwap(old, next) {
			x.hub.Hook.At(stall.Published)
			return next
		}
	}
}

// Read schedules fn as a reader job. It sees what the fences and writer jobs
// scheduled before it did, and those scheduled after it wait for it. The
// snapshot is released when fn returns.
func (x *Index) Read(fn func(Snapshot) error, after ...jobs.Handle) jobs.Handle {
	if fn == nil {
		return refusedJob("read", errNoFunction)
	}
	return x.read("zones.Read", fn, after)
}

func (x *Index) read(name string, fn func(Snapshot) error, after []jobs.Handle) jobs.Handle {
	return deps.Go(x.hub.Sched, deps.Access{Reads: x.self, Options: jobs.Options{Name: x.hub.JobName(name)}}, func() error {
		snap := x.Snapshot()
		defer snap.Release()
		if snap.world == nil {
			return ErrClosed
		}
		return fn(snap)
	}, after...)
}

// write schedules fn as a writer job.
func (x *Index) write(name string, fn func() error, after ...jobs.Handle) jobs.Handle {
	return deps.Go(x.hub.Sched, deps.Access{Writes: x.self, Options: jobs.Options{Name: x.hub.JobName(name)}}, fn, after...)
}
