package trigger

import (
	"sync"
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// Regions is a set of trigger regions over one index. Make one with [NewRegions].
// It is safe for concurrent use, within the limits that [Regions.Events] states.
type Regions struct {
	carrierLink
	base eval.Evaluator[*Handle] // the argument is the one region to evaluate, or nil

	// running is held by an evaluation throughout, and guards the parts from table on.
	running sync.RWMutex
	// mu guards registry and stats. An evaluation also holds it while it changes a
	// region's definition or place, so either lock is enough for reading those. It
	// is taken after running.
	mu       lookupLock
	registry registry
	stats    RegionStats
	explains atomic.Bool // see TrackReasons

	table    table    // what evaluations remember
	follower follower // the steps of one, in order
	watcher  watcher
	sweeper  sweeper
	visitor  visitor
	journal  regionJournal
}

// NewRegions returns an empty set of regions over index.
func NewRegions(index *zones.Index) *Regions {
	rs := new(Regions)
	rs.carrierLink = remote.NewCarrierLink(regionCarrier{rs})
	rs.base.Init(index, "trigger.Regions", rs.evaluate)
	rs.table.locator.kernels = rs.base.Hub.Kernels
	rs.follower.init(rs.base.Hub, &rs.table)
	rs.watcher.init(rs.base.Hub, &rs.table)
	rs.sweeper.init(rs.base.Hub, &rs.table)
	rs.visitor.init(rs.base.Hub, &rs.table, &rs.watcher, &rs.sweeper)
	return rs
}

// Resource returns what orders the regions' jobs. Evaluations write it, so a
// job that reads it can use [Regions.Events] while later ticks are scheduled.
func (rs *Regions) Resource() *deps.Resource { return &rs.base.Resource }

// Create adds a region, which is due at the next evaluation.
func (rs *Regions) Create(def Region) (Handle, error) {
	if err := def.check(); err != nil {
		return 0, err
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.base.Hub.Closed.Load() {
		return 0, zones.ErrClosed
	}
	return rs.registry.create(new(def.detached()))
}

// Update replaces a region's description. Its next evaluation, Every ticks
// after its last, gives the Leaves and Enters that follow.
func (rs *Regions) Update(h Handle, def Region) error {
	if err := def.check(); err != nil {
		return err
	}
	return rs.edit(h, func(s *slot) {
		if s.edit == nil {
			s.edit = new(Region)
		}
		*s.edit = def.detached()
		rs.registry.keys.remove(h.slot())
		rs.registry.keys.add(h.slot(), def.Key)
	})
}

// Destroy removes a region. The next [Regions.Evaluate] gives a Leave for each
// occupant, whether or not the region was due.
func (rs *Regions) Destroy(h Handle) error {
	return rs.edit(h, func(*slot) { rs.registry.destroy(h.slot()) })
}

func (rs *Regions) edit(h Handle, change func(*slot)) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.base.Hub.Closed.Load() {
		return zones.ErrClosed
	}
	if err := rs.registry.verify(h); err != nil {
		return err
	}
	change(&rs.registry.slots[h.slot()])
	rs.registry.enqueue(h.slot())
	return nil
}
