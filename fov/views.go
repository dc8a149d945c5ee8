package fov

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// link gives the package cells its way in, without adding to the exported names.
type link = remote.Link[Seen]

// Views is a set of observers over one index. Make one with [New]. It is safe
// for concurrent use, within the limits that [Views.Results] states.
type Views struct {
	link
	hub      *cut.Hub
	resource deps.Resource
	catalog  atomic.Pointer[catalog]
	calls    jobrun.Calls[call]
	inCell   atomic.Bool

	// mu guards the observers as the user last described them. An evaluation holds
	// it only to take in changes, and never while the user's code runs.
	mu      sync.RWMutex
	byID    map[uint64]*observer
	listed  []*observer // in no order
	pending []*observer // changed since the last evaluation
	stats   Stats

	evaluation // guarded by resource
}

// observer is one observer, from its first Put to its Remove.
type observer struct {
	id uint64

	// Evaluations own these.
	spec    spec
	taken   bool // it is in order, at index
	dropped bool // it has been removed from there
	index   int
	serial  uint64 // of the evaluation that last refreshed it
	seen    []Seen
	gone    []zones.Hit
	missing []int
	values  table

	// mu lets other goroutines read status while evaluations, who own it, write.
	mu     sync.Mutex
	status status

	// Views.mu guards these.
	want    spec
	stores  int // how many the catalog had when want was given
	slot    int // in listed
	pending bool
	removed atomic.Bool // Results reads it without the lock
}

type status struct {
	anchor   geom.Vec // the centre of followed
	followed zones.Hit
	anchored bool
	seen     int
}

func (o *observer) setStatus(s status) {
	if s != o.status {
		o.mu.Lock()
		o.status = s
		o.mu.Unlock()
	}
}

func byID(a, b *observer) int { return cmp.Compare(a.id, b.id) }

func noObserver(id uint64) error { return fmt.Errorf("%w: %d", ErrNoObserver, id) }

// New returns an empty set of observers over index.
func New(index *zones.Index) *Views {
	v := &Views{hub: cut.Of(index), byID: map[uint64]*observer{}}
	v.link = remote.NewLink(&bridge{Views: v})
	v.resource.Name = "fov.Views"
	v.calls.Init(&v.hub.Hook, v.runCall)
	k := &catalog{rules: map[string]func([]byte) (test, error){}}
	k.access = deps.Access{Reads: []*deps.Resource{index.Resource()}, Writes: []*deps.Resource{&v.resource}}
	k.access.Name = "fov.Views.Evaluate"
	v.catalog.Store(k)
	v.prepare()
	return v
}

// Resource returns what orders the views' jobs. Evaluations write it, so a job
// that reads it can use [Views.Results] while later ticks are scheduled.
func (v *Views) Resource() *deps.Resource { return &v.resource }

// Put adds an observer or replaces its description, from the next evaluation
// on. A replaced observer keeps its last result to compare with; to start anew,
// as for a client that reconnects, remove it first.
func (v *Views) Put(id uint64, def Observer) (err error) {
	s := specOf(&def)
	if err := s.check(); err != nil {
		return err
	}
	if s.test = v.bound(id, s.predicate); s.test == nil {
		if s.test, err = v.catalog.Load().bind(s.predicate); err != nil {
			return err
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.hub.Closed.Load() {
		return zones.ErrClosed
	}
	o := v.byID[id]
	if o == nil {
		o = &observer{id: id}
		v.list(o)
	}
	o.want = s
	v.enqueue(o)
	return nil
}

// bound returns the observer's test if it is already that of p, which spares
// an observer that only moves from decoding its state again.
func (v *Views) bound(id uint64, p Predicate) test {
	if p.rule == "" {
		return nil
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	if o := v.byID[id]; o != nil && o.want.predicate == p {
		return o.want.test
	}
	return nil
}

func (v *Views) list(o *observer) {
	v.byID[o.id], o.slot, v.listed = o, len(v.listed), append(v.listed, o)
}

func (v *Views) enqueue(o *observer) {
	if o.stores = len(v.catalog.Load().stores); !o.pending {
		o.pending, v.pending = true, append(v.pending, o)
	}
}

// Remove deletes an observer and its result, or fails with [ErrNoObserver].
func (v *Views) Remove(id uint64) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.hub.Closed.Load() {
		return zones.ErrClosed
	}
	o := v.byID[id]
	if o == nil {
		return noObserver(id)
	}
	n := len(v.listed) - 1
	last := v.listed[n]
	v.listed[o.slot], last.slot = last, o.slot
	v.listed = slices.Delete(v.listed, n, n+1)
	delete(v.byID, id)
	o.removed.Store(true)
	v.enqueue(o)
	return nil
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
	v.mu.RLock()
	defer v.mu.RUnlock()
	o := v.byID[id]
	if o == nil {
		return ObserverInfo{}, noObserver(id)
	}
	s := o.readStatus()
	info := ObserverInfo{Observer: o.want.observer(), Seen: s.seen}
	if !o.want.follows {
		info.Placed = info.Shape
	} else if s.anchored && s.followed == o.want.followed {
		info.Placed = info.Shape.Translate(s.anchor)
	}
	return info, nil
}

func (o *observer) readStatus() status {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.status
}

// All yields every observer in the order of their IDs, on any goroutine at any
// time. It holds no lock between two of them, so it may or may not see changes
// made meanwhile.
func (v *Views) All() iter.Seq2[uint64, ObserverInfo] {
	return func(yield func(uint64, ObserverInfo) bool) {
		v.mu.RLock()
		all := slices.Clone(v.listed)
		v.mu.RUnlock()
		slices.SortFunc(all, byID)
		for _, o := range all {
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
	v.mu.RLock()
	defer v.mu.RUnlock()
	s := v.stats
	s.Observers = len(v.listed)
	return s
}
