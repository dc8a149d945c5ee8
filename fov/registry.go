package fov

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// observer is one observer, from its first Put to its Remove.
type observer struct {
	id uint64

	// Evaluations own these.
	spec    spec
	taken   bool // it is in order, at index
	dropped bool // it has been removed from there
	index   int
	overdue bool        // its last refresh failed
	serial  uint64      // of the evaluation that last refreshed it
	seq     uint64      // of the cut that it then saw
	jumped  []zones.Hit // since then, up to a load
	guess   float64     // how far its nearest reached, or 0; it affects no result
	seen    []Seen
	gone    []zones.Hit
	missing []int
	values  table

	// mu guards the rest. Evaluations alone write status, so they read it freely.
	mu      sync.Mutex
	status  status
	want    spec
	stores  int // how many the catalog had when want was given
	pending bool
	below   *observer   // in the stack of the pending
	removed atomic.Bool // Results reads it without the lock
}

type status struct {
	anchor   geom.Vec      // the centre of followed
	facing   geom.Rotation // and how its volume is turned, if that matters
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

// registry is the observers as the user last described them. Calls for
// different observers share no lock.
type registry struct {
	byID *xsync.MapOf[uint64, *observer]
	// Stacks of those changed since the last evaluation. An ID always goes to the same one.
	pending [32]struct {
		_   [56]byte
		top atomic.Pointer[observer]
	}
}

func newRegistry() *registry { return &registry{byID: xsync.NewMapOf[uint64, *observer]()} }

func (g *registry) put(id uint64, s *spec, stores int) {
	for done := false; !done; {
		o, found := g.byID.LoadOrCompute(id, func() *observer {
			o := &observer{id: id}
			o.mu.Lock() // before it can be found, or a removal could succeed and then be undone
			return o
		})
		if found {
			o.mu.Lock()
		}
		if done = !o.removed.Load(); done {
			o.want, o.stores = *s, stores
			g.enqueue(o)
		}
		o.mu.Unlock()
	}
}

// remove enqueues the observer before its ID is free, so that no evaluation has
// both it and its successor.
func (g *registry) remove(id uint64) (err error) {
	g.byID.Compute(id, func(o *observer, found bool) (_ *observer, remove bool) {
		if !found {
			err = noObserver(id)
			return nil, true
		}
		o.mu.Lock()
		defer o.mu.Unlock()
		o.removed.Store(true)
		g.enqueue(o)
		return nil, true
	})
	return err
}

// enqueue needs o.mu.
func (g *registry) enqueue(o *observer) {
	// A worker often has a range of IDs, and then keeps to one stack for a while.
	top := &g.pending[write.Hash(o.id/64, 0)>>32%uint64(len(g.pending))].top
	for !o.pending {
		o.below = top.Load()
		o.pending = top.CompareAndSwap(o.below, o)
	}
}

// takePending visits the changed observers, each locked meanwhile.
func (g *registry) takePending(visit func(*observer)) {
	for i := range g.pending {
		for o := g.pending[i].top.Swap(nil); o != nil; {
			o.mu.Lock()
			below := o.below
			o.below, o.pending = nil, false
			visit(o)
			o.mu.Unlock()
			o = below
		}
	}
}

// bound returns the observer's test if it is already that of p, which spares
// an observer that only moves from decoding its state again.
func (g *registry) bound(id uint64, p Predicate) test {
	if p.rule == "" {
		return nil
	}
	if o, ok := g.byID.Load(id); ok {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.want.predicate == p {
			return o.want.test
		}
	}
	return nil
}

func (g *registry) sorted() (all []*observer) {
	for _, o := range g.byID.Range {
		all = append(all, o)
	}
	slices.SortFunc(all, byID)
	return all
}
