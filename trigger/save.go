package trigger

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// regionsFormat is the version of the section's encoding.
const regionsFormat = 1

// Section returns the regions' state, to save and load with the index: their
// handles, descriptions, occupants and turns. Save after the tick's evaluation,
// and the loaded world gives the events that the original would have. A load
// replaces every region. shapes decodes custom shapes, and may be nil.
func (rs *Regions) Section(name string, shapes *geom.Registry) zones.Section {
	return zones.Section{Name: name, Resource: &rs.resource, Save: rs.save, Load: func(data []byte) (func(), error) {
		loaded, err := rs.decode(&codec.Reader{Data: data}, shapes)
		if err != nil {
			return nil, fmt.Errorf("trigger: load regions: %w", err)
		}
		return func() { rs.install(loaded) }, nil
	}}
}

func (rs *Regions) save() ([]byte, error) {
	rs.running.RLock()
	defer rs.running.RUnlock()
	rs.mu.RLock()
	defer rs.mu.RUnlock()
	var w codec.Writer
	w.Uint(regionsFormat)
	w.Uint(rs.tick)
	w.Int(len(rs.phases))
	for _, period := range slices.Sorted(maps.Keys(rs.phases)) {
		w.Uint(period)
		w.Uint(rs.phases[period])
	}
	// A region that still owes its Leaves is saved as one about to be destroyed.
	ending := slices.Sorted(slices.Values(rs.ending))
	w.Int(len(rs.slots))
	for i, s := range rs.slots {
		w.Uint(uint64(s.gen))
		w.Bool(s.alive)
		_, owes := slices.BinarySearch(ending, uint32(i))
		taken := owes || rs.taken(uint32(i)) != nil
		if w.Bool(taken); taken {
			rs.encodeRegion(&w, uint32(i))
		}
		if w.Bool(s.edit != nil); s.edit != nil {
			encodeDef(&w, s.edit)
		}
	}
	for _, list := range [][]uint32{slices.Concat(rs.ending, rs.pending), rs.free} {
		w.Int(len(list))
		for _, i := range list {
			w.Uint(uint64(i))
		}
	}
	if w.Err != nil {
		return nil, fmt.Errorf("trigger: save regions: %w", w.Err)
	}
	return w.Data, nil
}

// decode builds a set of regions that nothing else refers to yet.
func (rs *Regions) decode(r *codec.Reader, shapes *geom.Registry) (*Regions, error) {
	if err := r.Format(regionsFormat); err != nil {
		return nil, err
	}
	to := new(Regions)
	to.tick, to.phases, to.locator.kernels = r.Uint(), make(map[uint64]uint64), rs.hub.Kernels
	for range r.Len(2) {
		period, phase := r.Uint(), r.Uint()
		r.Require(phase < period, "a phase exceeds its period")
		to.phases[period] = phase
	}
	n := r.Len(4)
	r.Require(n <= maxRegions, "too many regions")
	for i := uint32(0); int(i) < n && r.Err == nil; i++ {
		s := slot{gen: uint32(r.Upto(math.MaxUint32)), alive: r.Bool()}
		taken := r.Bool()
		if taken {
			to.grow(int(i) + 1)
			to.decodeRegion(r, i, s.gen, shapes)
		}
		if r.Bool() {
			s.edit = decodeDef(r, shapes)
		}
		r.Require(s.gen > 0 && (!s.alive || taken || s.edit != nil), "a region has no description")
		if to.slots = append(to.slots, s); s.alive {
			to.count++
		}
	}
	to.decodeLists(r)
	if err := r.End(); err != nil {
		return nil, codec.Blame(err)
	}
	to.locator.commit(nil)
	return to, nil
}

// decodeLists reads the order of the pending and the free slots, which decides
// the handles to come, and checks it against the slots themselves.
func (rs *Regions) decodeLists(r *codec.Reader) {
	listed := make([]bool, len(rs.slots))
	busy := func(i uint32) bool {
		s := &rs.slots[i]
		return s.edit != nil || !s.alive && rs.taken(i) != nil
	}
	each := func(use func(i uint32)) {
		for range r.Len(1) {
			i := r.Uint()
			if r.Require(i < uint64(len(listed)) && !listed[i], "a slot is unknown or repeated"); r.Err != nil {
				return
			}
			listed[i] = true
			use(uint32(i))
		}
	}
	each(func(i uint32) {
		r.Require(busy(i) || rs.slots[i].alive, "a free slot is pending")
		rs.enqueue(i)
	})
	each(func(i uint32) {
		r.Require(!busy(i) && !rs.slots[i].alive, "a free slot is in use")
		rs.release(i)
	})
	for i := range rs.slots {
		r.Require(listed[i] || !busy(uint32(i)), "a change is not pending")
	}
}

func (rs *Regions) install(from *Regions) {
	rs.running.Lock()
	defer rs.running.Unlock()
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.registry, rs.state = from.registry, from.state
	rs.due, rs.visited, rs.ranked, rs.ending, rs.ended = from.due, from.visited, from.ranked, nil, nil
}
