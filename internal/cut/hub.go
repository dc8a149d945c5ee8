package cut

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/jobs"
)

// Hub is an index's cut, and what a job needs to read it. Only the index writes to it.
type Hub struct {
	Sched   *jobs.Scheduler
	Kernels kernel.Set
	Hook    stall.Hook

	// These change between fences, so any goroutine may read them.
	Closed atomic.Bool
	Static atomic.Uint64 // a bit for each static layer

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
