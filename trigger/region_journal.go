package trigger

import (
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
)

// regionPart is how much of a region a section's changes hold. Each includes those before.
type regionPart uint8

const (
	partSlot        regionPart = iota + 1 // what the registry knows
	partTurn                              // its last and its next evaluation, and where it stands
	partDescription                       // as evaluations know it
	partOccupants                         // which otherwise follow from its events
)

// regionJournal is what has changed since the section's last Changes. The lock running guards it.
//
// A region that is evaluated every tick with no events is left out. regionMerger.Write
// brings it up to date.
type regionJournal struct {
	events  eventLog
	changed map[uint32]regionPart

	evaluated   bool // all due regions have been, last at the schedule's allTick
	pendingKept int  // how much of the registry's list is as it was logged
}

func (j *regionJournal) note(slot uint32, part regionPart) {
	j.changed[slot] = max(j.changed[slot], part)
}

// noteEdits is called before an evaluation takes in the registry's edits.
func (rs *Regions) noteEdits() {
	j, g := &rs.journal, &rs.registry
	if !j.events.on {
		return
	}
	j.pendingKept = 0
	for _, i := range g.pending {
		switch r, edit := rs.table.living(g.handle(i)), g.slots[i].edit; {
		case edit == nil:
			j.note(i, partSlot)
		case r == nil || (r.def.Dwell == 0) != (edit.Dwell == 0): // which changes who waits, with no event
			j.note(i, partOccupants)
		default:
			j.note(i, partDescription)
		}
	}
}

// noteEvaluation is called after an evaluation, however it ended.
func (rs *Regions) noteEvaluation(turn eval.Turn, all bool) {
	j, t, v := &rs.journal, &rs.table, &rs.visitor
	if !j.events.on {
		return
	}
	j.events.addRegions(v)
	j.evaluated = j.evaluated || all
	if turn.Rewound {
		for slot := range t.alive.all() {
			j.note(slot, partOccupants)
		}
	}
	for slot := range v.visited.all() {
		if t.regions[slot].out.n > 0 {
			j.note(slot, partTurn)
		}
	}
	for _, slot := range rs.follower.slots {
		if len(v.visited) == 0 || v.visited.has(slot) || !t.schedule.due.has(slot) {
			j.note(slot, partTurn)
		}
	}
	for _, slot := range t.schedule.queued {
		j.note(slot, partTurn)
	}
	for w := range v.pool.All {
		if w.serial != v.serial { // the evaluation was refused before its visits
			continue
		}
		for _, slot := range w.failed {
			j.note(slot, partTurn)
		}
	}
}

// writeChanges writes the events, and then the present state of what else has changed.
func (rs *Regions) writeChanges(w *codec.Writer, section string) {
	rs.running.Lock()
	defer rs.running.Unlock()
	rs.mu.Lock()
	defer rs.mu.Unlock()
	j, g, t := &rs.journal, &rs.registry, &rs.table
	if j.changed == nil {
		j.changed = make(map[uint32]regionPart)
	}
	w.ShareShapes()
	j.events.take(rs.base.Hub, section, w)
	t.schedule.writePhases(w.Uint(rs.base.Tick))
	w.Bool(j.evaluated).Uint(t.schedule.allTick).Int(len(g.slots))

	for _, i := range g.pending {
		if !g.slots[i].logged {
			j.note(i, partSlot)
		}
	}
	for i, part := range j.changed {
		if int(i) < len(g.slots) {
			rs.writePart(w, i, part)
		}
	}
	writeListEnd(w.Uint(0), g.pending, j.pendingKept)
	writeListEnd(w, g.free, min(g.freeKept, len(g.free)))
	rs.sweeper.passes.write(w.Uint(uint64(g.lastGen)), rs.base.Hub.Cut.Seq)

	j.evaluated, j.pendingKept, g.freeKept = false, len(g.pending), len(g.free)
	if len(j.changed) > 4096 { // a map never shrinks, and is walked whole
		j.changed = make(map[uint32]regionPart)
	}
	clear(j.changed)
}

func (rs *Regions) writePart(w *codec.Writer, i uint32, part regionPart) {
	s, t := &rs.registry.slots[i], &rs.table
	r := t.living(rs.registry.handle(i))
	if r == nil {
		part = partSlot
	}
	w.Uint(uint64(part)).Uint(uint64(i)).Uint(uint64(s.gen)).Bool(s.alive).Bool(r != nil)
	if s.logged = true; w.Bool(s.edit != nil).Err == nil && s.edit != nil {
		writeDef(w, s.edit)
	}
	switch part {
	case partOccupants:
		t.writeRegion(w, i)
	case partDescription:
		writeDef(w, &r.def)
		fallthrough
	case partTurn:
		t.writeTurn(w, i)
	}
}

// writeListEnd writes a list of slots, but for a start that has not changed.
func writeListEnd(w *codec.Writer, list []uint32, kept int) {
	w.Int(kept).Int(len(list) - kept)
	for _, i := range list[kept:] {
		w.Uint(uint64(i))
	}
}

func readListEnd(r *codec.Reader, list []uint32) []uint32 {
	list = list[:r.Int(len(list))]
	for range r.Len(1) {
		list = append(list, uint32(r.Upto(maxRegions)))
	}
	return list
}
