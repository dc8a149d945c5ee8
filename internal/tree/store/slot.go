package store

import (
	"iter"
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
)

func (v *Version) Live(slot uint32) bool {
	return slot < v.Top && v.Runs[slot/RunSlots].Live>>(slot%RunSlots)&1 != 0
}

func (v *Version) Disabled(slot uint32) bool {
	return v.Runs[slot/RunSlots].Disabled>>(slot%RunSlots)&1 != 0
}

func (v *Version) Categories(slot uint32) uint64 {
	if v.Cats == nil {
		return 0
	}
	return v.Cats[slot]
}

func (v *Version) Box(slot uint32) (b geom.Box) {
	v.LoadBox(&b, slot)
	return b
}

// LoadBox is Box in place. Copying a box that was just written stalls the processor.
func (v *Version) LoadBox(b *geom.Box, slot uint32) {
	e := &v.Boxes[slot<<(v.Shift&1)]
	if b.Min, b.Max = (geom.Vec{X: e[0], Y: e[1]}), (geom.Vec{X: 0 - e[2], Y: 0 - e[3]}); v.Shift != 0 {
		e = &v.Boxes[2*slot+1]
		b.Min.Z, b.Max.Z = e[0], 0-e[2]
	}
}

func (v *Version) Record(slot uint32) (r write.Record) {
	v.LoadRecord(&r, slot)
	return r
}

// LoadRecord is Record in place.
func (v *Version) LoadRecord(r *write.Record, slot uint32) {
	v.loadRecord(r, slot, v.Runs[slot/RunSlots].Disabled)
}

func (v *Version) loadRecord(r *write.Record, slot uint32, disabled uint64) {
	v.LoadBox(&r.Box, slot)
	r.ID, r.Categories, r.Disabled, r.TeleportStamp = v.IDs[slot], v.Categories(slot), disabled>>(slot%RunSlots)&1 != 0, v.teleportStamp(slot)
}

// Store writes a record, but for the bitmaps of its run.
func (v *Version) Store(slot uint32, r *write.Record) {
	b := Stored(&r.Box)
	v.Boxes[slot<<v.Shift] = b[0]
	if v.Shift != 0 {
		v.Boxes[2*slot+1] = b[1]
	}
	v.IDs[slot] = r.ID
	if v.Cats != nil {
		v.Cats[slot] = r.Categories
	}
	v.setTeleportStamp(slot, r.TeleportStamp)
}

// NoteSlots records a change to some slots of a run.
func (v *Version) NoteSlots(index uint32, mask uint64, attrs bool) {
	r := &v.Runs[index]
	r.Changes.note(v.Gen, mask)
	if attrs {
		r.attrGen = v.Gen
	}
	v.Spans[index/SpanRuns].note(v.Gen, 1<<(index%SpanRuns))
}

// SpanOf returns the runs of a span.
func (v *Version) SpanOf(span int) (lo, hi int) {
	return span * SpanRuns, min((span+1)*SpanRuns, len(v.Runs))
}

// RunsIn returns the same as bits, and none for a span past the end.
func (v *Version) RunsIn(span int) uint64 {
	return 1<<min(max(len(v.Runs)-span*SpanRuns, 0), SpanRuns) - 1
}

// SharedRecord is Record for when other workers change the same run's bitmaps.
func (v *Version) SharedRecord(slot uint32) (r write.Record) {
	v.loadRecord(&r, slot, atomic.LoadUint64(&v.Runs[slot/RunSlots].Disabled))
	return r
}

// MarkLive marks a new entry's slot.
func (v *Version) MarkLive(slot uint32, disabled bool) {
	r, bit := &v.Runs[slot/RunSlots], uint64(1)<<(slot%RunSlots)
	r.Live |= bit
	if disabled {
		r.Disabled |= bit
	}
	v.NoteSlots(slot/RunSlots, bit, true)
}

// LiveSlots appends the live slots of a run to dst.
func (v *Version) LiveSlots(dst []uint32, run int) []uint32 {
	for bit := range Bits(v.Runs[run].Live) {
		dst = append(dst, uint32(run*RunSlots+bit))
	}
	return dst
}

// Centre returns the middle of a slot's box. Halving first cannot overflow.
func (v *Version) Centre(slot uint32) (x, y, z float64) {
	e := &v.Boxes[slot<<(v.Shift&1)]
	if x, y = e[0]/2-e[2]/2, e[1]/2-e[3]/2; v.Shift != 0 {
		e = &v.Boxes[2*slot+1]
		z = e[0]/2 - e[2]/2
	}
	return x, y, z
}

// RunsOf yields the runs, and the bits in each, of n consecutive slots.
func RunsOf(first uint32, n int) iter.Seq2[uint32, uint64] {
	return func(yield func(uint32, uint64) bool) {
		for end := first + uint32(n); first < end; {
			width := min(end-first, RunSlots-first%RunSlots)
			if !yield(first/RunSlots, ^uint64(0)>>(RunSlots-width)<<(first%RunSlots)) {
				return
			}
			first += width
		}
	}
}

// Changes is what a write did to the slots, and the pages do not show yet.
type Changes struct {
	// Dense says that so many entries moved that Edits leaves the moves out.
	Dense bool
	Edits []Edit
	Added []uint32 // slots that are in no page
}

// Edit is a change to an entry that is in a page.
type Edit struct {
	Slot uint32
	Kind EditKind
}

// EditKind says what changed.
type EditKind uint8

// The kinds of edit.
const (
	Moved    EditKind = iota
	Retagged          // its categories or disabled state changed, and perhaps its box
	Removed
)

// Include grows b to hold a slot's box.
func (v *Version) Include(b *Box, slot uint32) {
	if b[0].Include(&v.Boxes[slot<<(v.Shift&1)]); v.Shift != 0 {
		b[1].Include(&v.Boxes[2*slot+1])
	}
}
