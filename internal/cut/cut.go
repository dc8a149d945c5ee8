// Package cut is how the packages above an index reach its cut: the state of all
// layers that a fence fixes for the tick's regions, pairs, views and saves.
package cut

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/savefile"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/jobs"
)

// MaxLayers is how many layers an index can have. It leaves a 64-bit set of
// layers one bit that none has.
const MaxLayers = savefile.MaxLayers

// Layer is one layer's state in a world.
type Layer struct {
	View    store.View
	Commits uint64 // so far, in a Versioned layer
	Static  bool
}

// World is one state of all of an index's layers. Once published it never
// changes, but its views may be read only while it is pinned.
type World struct {
	Tick   uint64 // of the latest fence
	Seq    uint64 // of the cut that it is, or follows
	Layers []Layer
	room   [2]Layer // for Layers, so that most worlds are one allocation
}

// Clone returns a copy of w to change and publish.
func (w *World) Clone() *World {
	c := &World{Tick: w.Tick, Seq: w.Seq}
	c.Layers = append(c.room[:0], w.Layers...)
	return c
}

// Bounds returns a box that holds every entry of a set of layers, or of all for the zero
// set. With no entry there it reports false.
func (w *World) Bounds(layers uint64) (all geom.Box, found bool) {
	for i := range w.Layers {
		if layers != 0 && layers>>i&1 == 0 {
			continue
		}
		if b, ok := w.Layers[i].View.Bounds(); ok && found {
			all = all.Union(b)
		} else if ok {
			all, found = b, true
		}
	}
	return all, found
}

// Cut is the world as the latest fence, or load, left it. Both of its worlds
// stay pinned until the next one.
type Cut struct {
	// Seq counts fences and loads. It is 0 before the first, when Now is empty.
	Seq uint64
	// Loads counts the loads alone. Across one, ticks may go back.
	Loads uint64
	Now   *World
	// Before is the Now of cut Seq - 1. It is nil at first and after a load,
	// and may have fewer layers than Now.
	Before *World
}

// Hub is an index's cut, and what a job needs to read it. Only the index writes to it.
type Hub struct {
	Name    string // may be empty
	Sched   *jobs.Scheduler
	Kernels kernel.Set
	Hook    stall.Hook
	Flusher Flusher

	// These change between fences, so any goroutine may read them.
	jobNames     atomic.Pointer[[]string]
	Closed       atomic.Bool
	Broken       atomic.Bool   // a write was interrupted halfway
	Static       atomic.Uint64 // a bit for each static layer
	Copies       atomic.Uint64 // Copy once the index has a halo, and otherwise 0
	Journal      Journal
	Volumes      VolumeSets
	KeepsExpired atomic.Bool // an evaluator reads Expired

	// Resource guards the rest: writer jobs change it, and reader jobs may read it.
	Resource deps.Resource
	Cut      Cut
	backlog  backlog
	jumps    jumpWatchers
	Expired  Expired
}

// Link is embedded in an index, to give this module's packages its hub without
// adding to the index's exported names.
type Link struct{ h *Hub }

// NewLink returns the link to h.
func NewLink(h *Hub) Link { return Link{h} }

func (l Link) hub() *Hub { return l.h }

// Of returns the hub of a *zones.Index.
func Of(index interface{ hub() *Hub }) *Hub { return index.hub() }

// Filter is zones.Filter, whose type lies above this package.
type Filter[LayerSet ~uint64] struct {
	Any, All, None uint64
	Layers         LayerSet
	SkipDisabled   bool
}

// ForTree converts f, and leaves choosing the layers to the caller.
func (f *Filter[_]) ForTree() store.Filter {
	return store.Filter{Any: f.Any, All: f.All, None: f.None, SkipDisabled: f.SkipDisabled}
}
