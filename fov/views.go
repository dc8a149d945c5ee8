package fov

import (
	"fmt"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// link gives the package cells its way in, without adding to the exported names.
type link = remote.Link[Seen]

// Views is a set of observers over one index. Make one with [New]. It is safe
// for concurrent use, within the limits that [Views.Results] states.
type Views struct {
	link
	base     eval.Evaluator[*catalog]
	catalog  atomic.Pointer[catalog]
	registry atomic.Pointer[registry] // a load replaces it
	inCell   atomic.Bool
	copies   atomic.Pointer[copyValues] // nil without a halo

	mu    sync.Mutex // guards stats, and the replacing of the catalog
	stats Stats

	// The resource guards these.
	schedule  schedule
	results   results
	tour      tour
	occluders []*occluders  // by layer
	jumps     cut.Jumps     // fences write it too, between evaluations
	rank      func(int) int // tour.index, bound once
	pool      eval.Pool[worker]
	using     *catalog               // by the loop in progress,
	each      func(w *worker, i int) // which calls this
}

// New returns an empty set of observers over index.
func New(index *zones.Index) *Views {
	v := &Views{results: results{serial: 1}}
	v.link = remote.NewLink(&bridge{Views: v})
	v.base.Init(index, "fov.Views", v.evaluate)
	v.pool.Init(v.base.Hub, "fov.views", func(w *worker) { w.views = v })
	v.tour.init(v.base.Hub)
	v.rank = v.tour.index
	v.catalog.Store(&catalog{rules: map[string]func([]byte) (test, error){}, access: v.base.Access})
	v.registry.Store(newRegistry())
	return v
}

// Resource returns what orders the views' jobs. Evaluations write it, so a job
// that reads it can use [Views.Results] while later ticks are scheduled.
func (v *Views) Resource() *deps.Resource { return &v.base.Resource }

// Put adds an observer or replaces its description, from the next evaluation
// on. A replaced observer keeps its last result to compare with; to start anew,
// as for a client that reconnects, remove it first.
func (v *Views) Put(id uint64, def Observer) (err error) {
	s := specOf(&def)
	if err := s.check(); err != nil {
		return err
	}
	g := v.registry.Load()
	if s.test = g.bound(id, s.predicate); s.test == nil {
		if s.test, err = v.catalog.Load().bind(s.predicate); err != nil {
			return err
		}
	}
	if v.base.Hub.Closed.Load() {
		return zones.ErrClosed
	}
	g.put(id, &s, len(v.catalog.Load().stores))
	return nil
}

// SetHeading replaces an observer's Heading, from the next evaluation on. It allocates nothing.
func (v *Views) SetHeading(id uint64, heading geom.Rotation) error {
	if v.base.Hub.Closed.Load() {
		return zones.ErrClosed
	}
	g := v.registry.Load()
	o, ok := g.byID.Load(id)
	if !ok {
		return noObserver(id)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.removed.Load() {
		return noObserver(id)
	}
	if err := eval.CheckTurning(&o.want.shape, o.want.follows, false, heading); err != nil {
		return fmt.Errorf("%w: %w", ErrObserver, err)
	}
	o.want.heading = heading
	g.enqueue(o)
	return nil
}

// Remove deletes an observer and its result, or fails with [ErrNoObserver].
func (v *Views) Remove(id uint64) error {
	if v.base.Hub.Closed.Load() {
		return zones.ErrClosed
	}
	return v.registry.Load().remove(id)
}

// ObserverInfo is an observer's description and where it stands.
type ObserverInfo struct {
	Observer
	// Placed is Shape where the observer last was, which differs only if it follows
	// an entry. It is the zero Shape while that entry has not been found.
	Placed geom.Shape
	// Seen is the number of entries in its last fresh result.
	Seen int
}

// Get describes an observer. It does not wait for an evaluation to finish.
func (v *Views) Get(id uint64) (ObserverInfo, error) {
	o, ok := v.registry.Load().byID.Load(id)
	if !ok {
		return ObserverInfo{}, noObserver(id)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	s := o.status
	info := ObserverInfo{Observer: o.want.observer(), Seen: s.seen}
	if !o.want.follows {
		info.Placed = info.Shape
	} else if s.anchored && s.followed == o.want.followed {
		info.Placed = eval.Place(&info.Shape, o.want.rotation(s.facing), s.anchor)
	}
	return info, nil
}

// All yields every observer in the order of their IDs, on any goroutine at any
// time. It holds no lock between two of them, so it may or may not see changes
// made meanwhile.
func (v *Views) All() iter.Seq2[uint64, ObserverInfo] {
	return func(yield func(uint64, ObserverInfo) bool) {
		for _, o := range v.registry.Load().sorted() {
			if info, err := v.Get(o.id); err == nil && !yield(o.id, info) {
				return
			}
		}
	}
}

// Stats is a set of observers' counters at one moment.
type Stats struct {
	Observers int

	// Of the last evaluation.
	Refreshed int // observers with a fresh result
	Seen      int // entries in those results
	Duration  time.Duration

	// So far.
	Evaluations, Appeared, Moved, Disappeared uint64
}

// Stats returns the counters. It does not wait for an evaluation to finish.
func (v *Views) Stats() Stats {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.stats
	s.Observers = v.registry.Load().byID.Size()
	return s
}
