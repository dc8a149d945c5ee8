package trigger

import (
	"maps"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// regionsFormat is the version of the section's encoding. Version 2 shares shapes,
// and ends with the registry's lastGen and the passes that have yet to be reported.
// Version 3 has how followers are turned.
const regionsFormat = 3

// Section returns the regions' state, to save and load with the index: their
// handles, descriptions, occupants and turns. Save after the tick's evaluation,
// and the loaded world gives the events that the original would have. A load
// replaces every region. shapes decodes custom shapes, and may be nil.
func (rs *Regions) Section(name string, shapes *geom.Registry) zones.Section {
	read := func(r *codec.Reader, version uint64) func() { return rs.read(r, version, shapes) }
	return eval.Format{
		Owner: "trigger.Regions", Version: regionsFormat, Resource: rs.Resource(), Write: rs.write, Read: read,
		Changes: rs.writeChanges, NewMerger: func() eval.Merger { return newRegionMerger(shapes) },
	}.Section(name)
}

func (rs *Regions) write(w *codec.Writer) {
	rs.running.RLock()
	defer rs.running.RUnlock()
	defer rs.mu.RUnlock(rs.mu.RLock())
	g, t := &rs.registry, &rs.table
	w.ShareShapes()
	t.schedule.writePhases(w.Uint(rs.base.Tick))
	w.Int(len(g.slots))
	for i, s := range g.slots {
		taken := t.living(g.handle(uint32(i))) != nil
		if w.Uint(uint64(s.gen)).Bool(s.alive).Bool(taken); taken {
			t.writeRegion(w, uint32(i))
		}
		if w.Bool(s.edit != nil); s.edit != nil {
			writeDef(w, s.edit)
		}
	}
	for _, list := range [][]uint32{g.pending, g.free} {
		w.Int(len(list))
		for _, i := range list {
			w.Uint(uint64(i))
		}
	}
	rs.sweeper.passes.write(w.Uint(uint64(g.lastGen)), rs.base.Hub.Cut.Seq)
}

func (rs *Regions) read(r *codec.Reader, version uint64, shapes *geom.Registry) (install func()) {
	if version >= 2 {
		r.ShareShapes()
	}
	g, t, tick := new(registry), new(table), r.Uint()
	t.locator.kernels = rs.base.Hub.Kernels
	t.schedule.readPhases(r)
	n := r.Len(4)
	r.Require(n <= maxRegions, "too many regions")
	for i := uint32(0); int(i) < n && r.Err == nil; i++ {
		s := slot{gen: uint32(r.Upto(math.MaxUint32)), alive: r.Bool()}
		taken := r.Bool()
		if taken {
			t.readRegion(r, version, handleOf(i, s.gen), tick, shapes)
		}
		if r.Bool() {
			s.edit = readDef(r, version, shapes)
		}
		r.Require(s.gen > 0 && (!s.alive || taken || s.edit != nil), "a region has no description")
		g.slots, g.count = append(g.slots, s), g.count+bit(s.alive)
	}
	var waiting passes
	if g.readLists(r, t); version >= 2 {
		g.lastGen = uint32(r.Upto(maxLastGen))
		waiting = readPasses(r, t)
	}
	if r.Err == nil {
		t.locator.commit(nil)
	}
	return func() {
		rs.running.Lock()
		defer rs.running.Unlock()
		rs.mu.Lock()
		defer rs.mu.Unlock()
		rs.registry, rs.table, rs.watcher.layers, rs.sweeper.passes = *g, *t, nil, waiting
		rs.watcher.retests = retests{}
		waiting.date(rs.base.Hub.Cut.Seq)
		rs.base.Restore(tick, true)
		rs.visitor.reset(tick)
	}
}

func (s *schedule) writePhases(w *codec.Writer) {
	w.Int(len(s.phases))
	for _, period := range slices.Sorted(maps.Keys(s.phases)) {
		w.Uint(period).Uint(s.phases[period])
	}
}

func (s *schedule) readPhases(r *codec.Reader) {
	s.phases = make(map[uint64]uint64)
	for range r.Len(2) {
		period, phase := r.Uint(), r.Uint()
		r.Require(phase < period, "a phase exceeds its period")
		s.phases[period] = phase
	}
}

// readLists reads the order of the pending and the free slots, which decides
// the handles to come, and checks it against the slots themselves.
func (g *registry) readLists(r *codec.Reader, t *table) {
	listed := make([]bool, len(g.slots))
	busy := func(i uint32) bool {
		s := &g.slots[i]
		return s.edit != nil || !s.alive && t.living(g.handle(i)) != nil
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
		r.Require(busy(i) || g.slots[i].alive, "a free slot is pending")
		g.enqueue(i)
	})
	each(func(i uint32) {
		r.Require(!busy(i) && !g.slots[i].alive, "a free slot is in use")
		g.release(i)
	})
	for i := range g.slots {
		r.Require(listed[i] || !busy(uint32(i)), "a change is not pending")
	}
}
