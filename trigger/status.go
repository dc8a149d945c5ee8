package trigger

import (
	"iter"
	"slices"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// RegionInfo is a region's description and where it stands.
type RegionInfo struct {
	Region
	// Placed is Shape where the region last was, which differs only if it follows
	// an entry. It is the zero Shape while that entry has not been found.
	Placed    geom.Shape
	Occupants int
}

// Get describes a region. It does not wait for an evaluation to finish.
func (rs *Regions) Get(h Handle) (RegionInfo, error) {
	rs.mu.RLock()
	defer rs.mu.RUnlock()
	if err := rs.verify(h); err != nil {
		return RegionInfo{}, err
	}
	return rs.describe(h.slot()), nil
}

// taken returns the slot's region, if an evaluation has taken it in.
func (rs *Regions) taken(i uint32) *region {
	if int(i) < len(rs.regions) && rs.regions[i].live && rs.regions[i].gen == rs.slots[i].gen {
		return &rs.regions[i]
	}
	return nil
}

// current returns a living slot's description and shape, if it has one.
func (rs *Regions) current(i uint32) (def *Region, shape geom.Shape) {
	r, def := rs.taken(i), rs.slots[i].edit
	if def == nil {
		def = &r.def
	}
	switch {
	case def.Follow == nil:
		shape = def.Shape
	case r != nil && r.placed && r.def.Follow != nil && *r.def.Follow == *def.Follow:
		shape = def.Shape.Translate(r.anchor)
	}
	return def, shape
}

func (rs *Regions) describe(i uint32) RegionInfo {
	def, shape := rs.current(i)
	info := RegionInfo{Region: def.detached(), Placed: shape}
	if r := rs.taken(i); r != nil {
		info.Occupants = int(r.occupancy.Load())
	}
	return info
}

// All yields every region in the order of their handles. It holds no lock
// between two of them, so it may or may not see changes made meanwhile.
func (rs *Regions) All() iter.Seq2[Handle, RegionInfo] {
	return func(yield func(Handle, RegionInfo) bool) {
		for h, info := rs.first(0); h != 0 && yield(h, info); {
			h, info = rs.first(h.slot() + 1)
		}
	}
}

func (rs *Regions) first(from uint32) (Handle, RegionInfo) {
	rs.mu.RLock()
	defer rs.mu.RUnlock()
	for i := from; int(i) < len(rs.slots); i++ {
		if rs.slots[i].alive {
			return handleOf(i, rs.slots[i].gen), rs.describe(i)
		}
	}
	return 0, RegionInfo{}
}

// settled calls read with a region between two evaluations, if it has had one.
func (rs *Regions) settled(h Handle, read func(*region)) error {
	rs.running.RLock()
	defer rs.running.RUnlock()
	rs.mu.RLock()
	err := rs.verify(h)
	var r *region
	if err == nil {
		r = rs.taken(h.slot())
	}
	rs.mu.RUnlock()
	if r != nil && !r.fresh {
		read(r)
	}
	return err
}

// Occupants appends to dst what was inside a region at its last evaluation, by
// layer and then ID. It waits for an evaluation that is running.
func (rs *Regions) Occupants(dst []zones.Hit, h Handle) ([]zones.Hit, error) {
	first := len(dst)
	err := rs.settled(h, func(r *region) { dst = r.appendOccupants(dst) })
	slices.SortFunc(dst[first:], zones.Hit.Compare)
	return dst, err
}

func (r *region) appendOccupants(dst []zones.Hit) []zones.Hit {
	for i := range 1 + len(r.more) {
		set := r.set(i)
		for _, id := range set.ids {
			dst = append(dst, zones.Hit{ID: id, Layer: set.layer})
		}
	}
	return dst
}

// Status is what a region's last evaluation found. An entry that a swept
// region saw pass through is in none of the counts.
type Status struct {
	Evaluated bool // false until there has been one
	Tick      uint64
	Enters    int
	Leaves    int
	Stays     int // inside both then and the time before
}

// Status reports on a region's last evaluation. It waits for one that is running.
func (rs *Regions) Status(h Handle) (s Status, err error) {
	err = rs.settled(h, func(r *region) {
		s = Status{Evaluated: true, Tick: rs.lastTick(h.slot())}
		if s.Tick == r.last { // otherwise nothing near it had changed
			s.Enters, s.Leaves = int(r.enters), int(r.leaves)
		}
		s.Stays = int(r.occupancy.Load()) - s.Enters
	})
	return s, err
}

// RegionStats is a set of regions' counters at one moment.
type RegionStats struct {
	Regions int

	// Of the last evaluation.
	Due           int  // regions whose turn it was
	Queries       int  // of a layer, by one of them; the rest of the answers were cached
	StaticQueries int  // the part of Queries that went to static layers
	Sparse        bool // it went from what changed to the regions near that
	Duration      time.Duration

	// So far.
	Evaluations, Enters, Leaves, Dwells uint64
}

// Stats returns the counters. It does not wait for an evaluation to finish.
func (rs *Regions) Stats() RegionStats {
	rs.mu.RLock()
	defer rs.mu.RUnlock()
	s := rs.stats
	s.Regions = rs.count
	return s
}
