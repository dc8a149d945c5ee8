// Package cut is what an index shows to the packages that evaluate it.
package cut

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/packed"
	"github.com/vicinity/vicinity/internal/savefile"
	"github.com/vicinity/vicinity/internal/simd"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/jobs"
)

// MaxLayers is how many layers an index can have. It leaves a 64-bit set of
// layers one bit that none has.
const MaxLayers = savefile.MaxLayers

// Layer is one layer's state in a world.
type Layer struct {
	View    packed.View
	Commits uint64 // so far, in a Versioned layer
	Static  bool
}

// World is one state of all of an index's layers. Once published it never
// changes, but its views may be read only while it is pinned.
type World struct {
	Tick   uint64 // of the latest fence
	Layers []Layer
	room   [2]Layer // for Layers, so that most worlds are one allocation
}

// Clone returns a copy of w to change and publish.
func (w *World) Clone() *World {
	c := &World{Tick: w.Tick}
	c.Layers = append(c.room[:0], w.Layers...)
	return c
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

// Hub is an index's side of the bargain.
type Hub struct {
	Sched   *jobs.Scheduler
	Kernels simd.Set
	Hook    stall.Hook
	Closed  atomic.Bool
	Static  atomic.Uint64 // a bit for each static layer

	// Feeders has, by layer, what a fence calls first, to commit writes that are
	// kept outside the index. Each is set at most once.
	Feeders [64]atomic.Pointer[func() error]
	// FeederBatch is a func(*zones.Layer) zones.Batch, whose types this package
	// cannot name. It begins a batch that the staging limit does not refuse.
	FeederBatch any

	// Resource guards Cut: writer jobs replace it, and reader jobs may read it.
	Resource deps.Resource
	Cut      Cut
}

// Link is embedded in an index, to give this module's packages its hub without
// adding to the index's exported names.
type Link struct{ h *Hub }

// NewLink returns the link to h.
func NewLink(h *Hub) Link { return Link{h} }

func (l Link) hub() *Hub { return l.h }

// Of returns the hub of a *zones.Index.
func Of(index interface{ hub() *Hub }) *Hub { return index.hub() }
