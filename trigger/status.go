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
	defer rs.mu.RUnlock(rs.mu.RLock())
	if err := rs.registry.verify(h); err != nil {
		return RegionInfo{}, err
	}
	return rs.describe(h.slot()), nil
}

// definition returns a living slot's latest description.
func (rs *Regions) definition(i uint32) *Region {
	if def := rs.registry.slots[i].edit; def != nil {
		return def
	}
	return &rs.table.regions[i].def
}

// placed returns a living slot's shape where it stands, or the zero Shape.
func (rs *Regions) placed(i uint32) geom.Shape {
	def := rs.definition(i)
	if def.Follow == nil {
		return def.Shape
	}
	if r := rs.table.living(rs.registry.handle(i)); r != nil && r.placed && r.def.Follow != nil && *r.def.Follow == *def.Follow {
		return def.placedAt(r.facing, rs.table.tracks[i].anchor)
	}
	return geom.Shape{}
}

func (rs *Regions) describe(i uint32) RegionInfo {
	info := RegionInfo{Region: rs.definition(i).detached(), Placed: rs.placed(i)}
	if r := rs.table.living(rs.registry.handle(i)); r != nil {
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
	defer rs.mu.RUnlock(rs.mu.RLock())
	for i := from; int(i) < len(rs.registry.slots); i++ {
		if rs.registry.slots[i].alive {
			return rs.registry.handle(i), rs.describe(i)
		}
	}
	return 0, RegionInfo{}
}

// readEvaluated calls read with a region between two evaluations, if it has had one.
func (rs *Regions) readEvaluated(h Handle, read func(*region)) error {
	rs.running.RLock()
	defer rs.running.RUnlock()
	token := rs.mu.RLock()
	err := rs.registry.verify(h)
	rs.mu.RUnlock(token)
	if r := rs.table.living(h); err == nil && r != nil && !r.fresh {
		read(r)
	}
	return err
}

// Occupants appends to dst what was inside a region at its last evaluation, by
// layer and then ID. It waits for an evaluation that is running.
func (rs *Regions) Occupants(dst []zones.Hit, h Handle) ([]zones.Hit, error) {
	first := len(dst)
	err := rs.readEvaluated(h, func(r *region) { dst = r.appendOccupants(dst) })
	slices.SortFunc(dst[first:], zones.Hit.Compare)
	return dst, err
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
	err = rs.readEvaluated(h, func(r *region) {
		s = Status{Evaluated: true, Tick: rs.table.schedule.lastTick(h.slot(), r)}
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
	defer rs.mu.RUnlock(rs.mu.RLock())
	s := rs.stats
	s.Regions = rs.registry.count
	return s
}
