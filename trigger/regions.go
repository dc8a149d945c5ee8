package trigger

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/zones"
)

// maxRegions leaves room in the trees that index them.
const maxRegions = 1 << 26

// Regions is a set of trigger regions over one index. Make one with [NewRegions].
// It is safe for concurrent use, within the limits that [Regions.Events] states.
type Regions struct {
	hub      *cut.Hub
	resource deps.Resource
	access   deps.Access
	calls    jobrun.Calls[uint64]

	// running is held by an evaluation throughout, and guards the state below.
	running sync.RWMutex
	// mu guards the registry. An evaluation also holds it for the short steps
	// that change a region's definition or place, or the locator, so either lock
	// is enough for reading those. It is taken after running.
	mu sync.RWMutex
	registry
	stats RegionStats // guarded by mu

	state
	evaluation
}

// registry is the regions as the user last described them.
type registry struct {
	slots   []slot
	free    []uint32
	pending []uint32 // slots that the next evaluation must take in
	count   int
}

type slot struct {
	gen     uint32
	alive   bool
	pending bool
	edit    *Region // not taken in yet
}

// state is what evaluations remember.
type state struct {
	regions []region // by slot; shorter than slots until the next evaluation
	locator locator
	schedule
	watch
}

// region is one region as evaluations see it.
type region struct {
	gen    uint32
	live   bool
	placed bool // it has a shape: false while the followed entry is missing
	edited bool // the occupants were found for another shape or filter
	fresh  bool // never evaluated

	first     occupants   // of the lowest layer that it watches: here, to spare a cache miss
	more      []occupants // of the others, ascending
	serial    uint64      // of the evaluation that last visited it
	last      uint64      // and its tick
	out       span
	enters    int32
	leaves    int32
	occupancy atomic.Int32 // for readers that hold only mu
	staggered bool         // its phase has been spread for the present Every

	shape geom.Shape // def.Shape, moved to the followed entry
	def   Region

	anchor  geom.Vec
	waiting []stay // occupants that are yet to dwell, oldest first
	sweptAt uint64 // the cut whose moves it has seen
}

// occupants is the IDs inside a region in one layer, in the order of the tree.
type occupants struct {
	ids   []uint64
	layer zones.LayerID
}

// set returns the ith list of occupants, for i up to len(r.more).
func (r *region) set(i int) *occupants {
	if i == 0 {
		return &r.first
	}
	return &r.more[i-1]
}

// span is where a region's events are.
type span struct{ worker, first, n int32 }

type stay struct {
	zones.Hit
	since uint64
}

// NewRegions returns an empty set of regions over index.
func NewRegions(index *zones.Index) *Regions {
	rs := &Regions{hub: cut.Of(index)}
	rs.resource.Name = "trigger.Regions"
	rs.calls.Init(&rs.hub.Hook, func(tick uint64) error { return rs.evaluate(tick, nil) })
	rs.access = deps.Access{Reads: []*deps.Resource{index.Resource()}, Writes: []*deps.Resource{&rs.resource}}
	rs.access.Name = "trigger.Regions.Evaluate"
	rs.locator.kernels = rs.hub.Kernels
	rs.prepare()
	return rs
}

// Resource returns what orders the regions' jobs. Evaluations write it, so a
// job that reads it can use [Regions.Events] while later ticks are scheduled.
func (rs *Regions) Resource() *deps.Resource { return &rs.resource }

// Create adds a region, which is due at the next evaluation.
func (rs *Regions) Create(def Region) (Handle, error) {
	if err := def.check(); err != nil {
		return 0, err
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	i := uint32(len(rs.slots))
	switch n := len(rs.free); {
	case rs.hub.Closed.Load():
		return 0, zones.ErrClosed
	case n > 0:
		i, rs.free = rs.free[n-1], rs.free[:n-1]
	case i == maxRegions:
		return 0, fmt.Errorf("%w: there are already %d", ErrRegion, maxRegions)
	default:
		rs.slots = append(rs.slots, slot{})
	}
	s := &rs.slots[i]
	s.gen, s.alive, s.edit = s.gen+1, true, new(def.detached())
	rs.count++
	rs.enqueue(i)
	return handleOf(i, s.gen), nil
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
	})
}

// Destroy removes a region. The next [Regions.Evaluate] gives a Leave for each
// occupant, whether or not the region was due.
func (rs *Regions) Destroy(h Handle) error {
	return rs.edit(h, func(s *slot) {
		s.alive = false
		rs.count--
	})
}

func (rs *Regions) edit(h Handle, change func(*slot)) error {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.hub.Closed.Load() {
		return zones.ErrClosed
	}
	if err := rs.verify(h); err != nil {
		return err
	}
	change(&rs.slots[h.slot()])
	rs.enqueue(h.slot())
	return nil
}

func (g *registry) verify(h Handle) error {
	if i := h.slot(); uint64(i) >= uint64(len(g.slots)) || !g.slots[i].alive || g.slots[i].gen != h.gen() {
		return fmt.Errorf("%w: handle %#x", ErrNoRegion, uint64(h))
	}
	return nil
}

func (g *registry) enqueue(i uint32) {
	if !g.slots[i].pending {
		g.slots[i].pending, g.pending = true, append(g.pending, i)
	}
}

// release lets a slot be used again, unless its generations have run out.
func (g *registry) release(i uint32) {
	if g.slots[i].gen < math.MaxUint32 {
		g.free = append(g.free, i)
	}
}
