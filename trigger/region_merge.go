package trigger

import (
	"cmp"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/zones"
)

// regionMerger is an eval.Merger. It keeps up only what a save holds, in regions with no
// index, and leaves checking the outcome to the load that follows.
type regionMerger struct {
	rs     *Regions
	shapes *geom.Registry

	changes     int            // so far
	evaluatedIn int            // the last of them to follow an evaluation of all,
	allTick     uint64         // and its tick
	turnIn      map[uint32]int // the last of them to have a region's turn

	waiting map[*region]map[zones.Hit]uint64 // in place of a region's list, once it has an event
}

func newRegionMerger(shapes *geom.Registry) *regionMerger {
	rs := new(Regions)
	rs.base.Hub = new(cut.Hub)
	rs.visitor = visitor{hub: rs.base.Hub, table: &rs.table, watcher: &rs.watcher, sweeper: &rs.sweeper} // which a load resets
	return &regionMerger{rs: rs, shapes: shapes, turnIn: map[uint32]int{}, waiting: map[*region]map[zones.Hit]uint64{}}
}

func (m *regionMerger) Saved(r *codec.Reader, version uint64) {
	if install := m.rs.read(r, version, m.shapes); r.Err == nil {
		install()
	}
}

func (m *regionMerger) Change(r *codec.Reader, version uint64) {
	rs, g, t := m.rs, &m.rs.registry, &m.rs.table
	m.changes++
	r.ShareShapes()
	readEvents(r, func(e *FeedEvent) {
		// A region that is new comes with its occupants.
		if region := t.living(e.Region.Region); region != nil {
			r.Require(m.applyEvent(region, &e.Region, e.Tick), "a region's event does not follow from those before")
		}
	})
	rs.base.Tick = r.Uint()
	t.schedule.readPhases(r)
	if evaluated, tick := r.Bool(), r.Uint(); evaluated {
		m.evaluatedIn, m.allTick = m.changes, tick
	}
	slots := r.Int(min(maxRegions, len(g.slots)+len(r.Data))) // each new one is listed
	for i := slots; i < len(g.slots); i++ {
		m.drop(uint32(i))
	}
	g.slots = withLen(g.slots, slots)
	for part := regionPart(r.Upto(uint64(partOccupants))); part != 0; part = regionPart(r.Upto(uint64(partOccupants))) {
		m.readPart(r, version, part)
	}
	g.pending, g.free, g.lastGen = readListEnd(r, g.pending), readListEnd(r, g.free), uint32(r.Upto(maxLastGen))
	rs.sweeper.passes = readPasses(r, t)
	rs.sweeper.passes.date(0)
}

func (m *regionMerger) drop(i uint32) {
	if t := &m.rs.table; int(i) < len(t.regions) {
		t.alive.remove(i)
	}
}

func (m *regionMerger) readPart(rd *codec.Reader, version uint64, part regionPart) {
	g, t, tick := &m.rs.registry, &m.rs.table, m.rs.base.Tick
	i, s := uint32(rd.Upto(maxRegions)), slot{gen: uint32(rd.Upto(math.MaxUint32)), alive: rd.Bool()}
	taken := rd.Bool()
	if rd.Bool() {
		s.edit = readDef(rd, version, m.shapes)
	}
	r := t.living(handleOf(i, s.gen))
	known := taken && r != nil || taken == (part != partSlot) && (part == partSlot || part == partOccupants)
	if rd.Require(int(i) < len(g.slots) && known, "a change is to a region that is not there"); rd.Err != nil {
		return
	}
	if g.slots[i] = s; part != partSlot {
		m.turnIn[i] = m.changes
	}
	switch part {
	case partSlot:
		if !taken {
			m.drop(i)
		}
	case partOccupants:
		delete(m.waiting, r)
		t.readRegion(rd, version, handleOf(i, s.gen), tick, m.shapes)
	case partDescription:
		r.def = *readDef(rd, version, m.shapes)
		fallthrough
	case partTurn:
		t.readTurn(rd, version, i, tick)
	}
}

// applyEvent reports whether the event was possible.
func (m *regionMerger) applyEvent(r *region, e *Event, tick uint64) bool {
	set := r.ensureSet(e.Layer)
	if inside := set.find(e.ID) >= 0; inside == (e.Kind == Enter) {
		return false
	}
	switch e.Kind {
	case Enter:
		set.add(e.ID)
	case Leave:
		set.remove(e.ID)
	}
	if r.def.Dwell == 0 {
		return true
	}
	waiting := m.waiting[r]
	if waiting == nil {
		waiting = make(map[zones.Hit]uint64)
		for s := range r.waiting.all {
			waiting[s.Hit] = s.since
		}
		m.waiting[r] = waiting
	}
	if delete(waiting, e.Hit); e.Kind == Enter {
		waiting[e.Hit] = tick
	}
	return true
}

// ensureSet returns the list for a layer, which it adds if need be.
func (r *region) ensureSet(layer zones.LayerID) *occupants {
	if r.setOf(layer) == nil {
		sets := append([]occupants{r.first, {layer: layer}}, r.more...)
		slices.SortFunc(sets, func(a, b occupants) int { return cmp.Compare(a.layer, b.layer) })
		r.first, r.more = sets[0], sets[1:]
	}
	return r.setOf(layer)
}

func (m *regionMerger) Write(w *codec.Writer) {
	t := &m.rs.table
	for r, waiting := range m.waiting {
		stays := r.waiting.stays[:0]
		for hit, since := range waiting {
			stays = append(stays, stay{hit, since})
		}
		slices.SortFunc(stays, func(a, b stay) int { return cmp.Or(cmp.Compare(a.since, b.since), a.Compare(b.Hit)) })
		r.waiting = waitList{stays: stays}
	}
	// A region that was due and is not listed is one of every tick, and had no events.
	for slot := range t.alive.all() {
		if r := t.regions[slot]; m.turnIn[slot] < m.evaluatedIn && t.schedule.dueAt(slot) <= m.allTick {
			r.last, r.enters, r.leaves = m.allTick, 0, 0
			t.schedule.plan(slot, later(m.allTick, 1))
		}
	}
	m.rs.write(w)
}
