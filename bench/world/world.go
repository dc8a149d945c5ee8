// Package world runs a scene on Vicinity, through the public API alone, the way
// a user's game loop would.
package world

import (
	"cmp"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/timeline"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/simd"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Options configure a World. The zero value is Vicinity's own defaults.
type Options struct {
	Workers   int                // 0 for one on every core
	Executor  string             // pool, goroutines, errgroup or inline
	Recorder  *timeline.Recorder // in place of that, if not nil
	SIMD      *simd.Set          // nil for the best
	Every     int                // ticks between evaluations of a region
	NoRegions bool               // leave out the scene's regions
	OneByOne  bool               // stage each move with a call of its own
	Versioned bool               // keep the entities in a Versioned layer
}

// World is an index with a scene's regions. One goroutine drives it, while any
// may use Index.
type World struct {
	Sched   *jobs.Scheduler
	Index   *zones.Index
	Regions *trigger.Regions // keyed by their place in the scene
	Handles []trigger.Handle // likewise
	Layer   *zones.Layer     // the Versioned layer, if there is one
	Workers int

	next    uint64 // the tick of the next fence
	group   *errgroup.Group
	changes *scene.Changes // what the staging jobs read
	// Bound once, since a method value allocates.
	moves, respawns func(jobs.Range) error
}

// New returns a world that is empty until it ticks with the scene's Load.
func New(s *scene.Scene, o Options) (*World, error) {
	w := &World{Workers: cmp.Or(o.Workers, goloop.Workers())}
	w.moves, w.respawns = w.stageMoves, w.stageRespawns
	if o.OneByOne {
		w.moves = w.stageEachMove
	}
	if o.SIMD != nil && !o.SIMD.Supported() {
		return nil, fmt.Errorf("this processor or build does not support %v", *o.SIMD)
	}
	var option jobs.Option
	switch o.Executor {
	case "", "pool":
		option = jobs.WithWorkers(w.Workers)
	case "goroutines":
		option = jobs.WithExecutor(jobs.Goroutines(), w.Workers)
	case "errgroup":
		w.group = new(errgroup.Group)
		w.group.SetLimit(w.Workers)
		option = jobs.WithExecutor(jobs.Group(w.group), w.Workers)
	case "inline":
		option = jobs.WithExecutor(jobs.Inline(), w.Workers)
	default:
		return nil, fmt.Errorf("no executor is called %q", o.Executor)
	}
	if o.Recorder != nil {
		option = jobs.WithExecutor(o.Recorder, w.Workers)
	}
	w.Sched = jobs.New(option)
	if o.SIMD != nil {
		w.Index = zones.New(w.Sched, zones.WithSIMD(*o.SIMD))
	} else {
		w.Index = zones.New(w.Sched)
	}
	if err := w.populate(s, o); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *World) populate(s *scene.Scene, o Options) (err error) {
	if o.Versioned {
		if w.Layer, err = w.Index.AddLayer(zones.LayerOptions{Name: "versioned", Mode: zones.Versioned}); err != nil {
			return err
		}
	}
	if o.NoRegions {
		return nil
	}
	w.Regions = trigger.NewRegions(w.Index)
	w.Handles = make([]trigger.Handle, len(s.Regions))
	for i := range s.Regions {
		r := trigger.Region{Key: uint64(i), Shape: s.Regions[i].Shape, Every: o.Every}
		if s.Follows() {
			r.Shape, r.Follow = geom.Circle(geom.Vec{}, s.Regions[i].Radius), &zones.Hit{ID: s.IDs[i]}
		}
		if w.Handles[i], err = w.Regions.Create(r); err != nil {
			return err
		}
	}
	return nil
}

// Close stops the workers and drops the index.
func (w *World) Close() (err error) {
	w.Index.Close()
	w.Sched.Close()
	if w.group != nil {
		err = w.group.Wait()
	}
	*w = World{}
	return err
}

// Tick stages the changes, fences and evaluates the regions, as one graph of
// jobs. The first tick is number 0.
func (w *World) Tick(c *scene.Changes) error { return w.tick(c, w.Regions != nil) }

// Apply is Tick without the regions.
func (w *World) Apply(c *scene.Changes) error { return w.tick(c, false) }

// Evaluate completes a tick that Apply began.
func (w *World) Evaluate() error { return w.Regions.Evaluate(w.next - 1).Wait() }

func (w *World) tick(c *scene.Changes, evaluate bool) error {
	tick := w.next
	w.next++
	w.changes = c
	var moved, respawned, evaluated jobs.Handle
	if n := len(c.Moved.IDs); n > 0 {
		moved = w.Sched.ForWith(jobs.Options{Name: "stage moves"}, n, w.moves)
	}
	if n := len(c.Added.IDs) + len(c.Teleported.IDs); n > 0 {
		respawned = w.Sched.ForWith(jobs.Options{Name: "stage additions"}, n, w.respawns)
	}
	fenced := w.Index.Fence(tick, moved, respawned)
	if evaluate {
		evaluated = w.Regions.Evaluate(tick, fenced)
	}
	// A fence outlives the failure of its prerequisites, so each is asked.
	if err := errors.Join(evaluated.Wait(), fenced.Wait(), moved.Wait(), respawned.Wait()); err != nil {
		return fmt.Errorf("tick %d: %w", tick, err)
	}
	if report, ok := w.Index.Report(tick); ok && len(report.Rejected) > 0 {
		return fmt.Errorf("tick %d: the fence rejected %d valid writes, first: %w", tick, len(report.Rejected), report.Rejected[0])
	}
	return nil
}

func (w *World) batch() zones.Batch {
	if w.Layer != nil {
		return w.Layer.Batch()
	}
	return w.Index.Batch()
}

func (w *World) stageMoves(r jobs.Range) error {
	batch := w.batch()
	defer batch.Discard()
	if _, err := batch.MoveAll(w.changes.Moved.IDs[r.Lo:r.Hi], w.changes.Moved.Boxes[r.Lo:r.Hi]); err != nil {
		return err
	}
	return batch.Commit()
}

func (w *World) stageEachMove(r jobs.Range) error {
	batch := w.batch()
	defer batch.Discard()
	ids, boxes := w.changes.Moved.IDs[r.Lo:r.Hi], w.changes.Moved.Boxes[r.Lo:r.Hi]
	for i, id := range ids {
		if err := batch.Move(id, boxes[i]); err != nil {
			return err
		}
	}
	return batch.Commit()
}

// stageRespawns takes a range over the additions followed by the teleports.
func (w *World) stageRespawns(r jobs.Range) error {
	batch, c := w.batch(), w.changes
	defer batch.Discard()
	for i := r.Lo; i < r.Hi; i++ {
		var err error
		if i < len(c.Removed) {
			err = batch.Remove(c.Removed[i])
		}
		if t := i - len(c.Added.IDs); t >= 0 {
			err = batch.Teleport(c.Teleported.IDs[t], c.Teleported.Boxes[t])
		} else if err == nil {
			err = batch.Add(c.Added.IDs[i], c.Added.Boxes[i])
		}
		if err != nil {
			return err
		}
	}
	return batch.Commit()
}

// AppendEvents adds the last evaluation's events to dst, in their order. It
// leaves out those of regions that are not the scene's.
func (w *World) AppendEvents(dst []peer.Event) []peer.Event {
	for e := range w.Regions.Events() {
		if e.Key < scene.MaxRegions {
			dst = append(dst, peer.Event{ID: e.ID, Region: int32(e.Key), Enter: e.Kind == trigger.Enter})
		}
	}
	return dst
}

// LastTick returns the number of the last tick.
func (w *World) LastTick() uint64 { return w.next - 1 }
