package store

import (
	"iter"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
)

// View is one state of a tree, for reading from any number of goroutines.
// Equal views hold the same entries. No query takes a lock or allocates.
type View struct {
	Base   *Version // must stay pinned while the view is read
	Log    *Log     // its first n records override base
	Logged int
	Count  int
}

// StateID identifies a state without keeping its memory or pinning it.
type StateID struct {
	Lineage *Lineage
	gen     uint64
	n       int
}

// StateID returns a value that is equal only for the same published state.
func (v *View) StateID() StateID { return StateID{v.Base.Lineage, v.Base.Gen, v.Logged} }

// Len returns the number of entries.
func (v *View) Len() int { return v.Count }

// Get returns the record of id.
func (v *View) Get(id uint64) (write.Record, bool) {
	if v.Logged != 0 {
		if i := v.Log.find(id, v.Logged); i >= 0 {
			r := &v.Log.Records[i]
			if !r.Present {
				return write.Record{}, false
			}
			return r.Record, true
		}
	}
	if slot := v.Base.Find(id); slot != 0 {
		return v.Base.Record(slot), true
	}
	return write.Record{}, false
}

// All yields every record, in the order of their slots.
func (v *View) All() iter.Seq[write.Record] {
	return func(yield func(write.Record) bool) { v.all(yield) }
}

func (v *View) all(yield func(write.Record) bool) {
	for i := range v.Base.Runs {
		for bit := range Bits(v.Base.Runs[i].Live) {
			if r := v.Base.Record(uint32(i*RunSlots + bit)); !v.Overridden(r.ID) && !yield(r) {
				return
			}
		}
	}
	for r := range v.Recent(&Filter{}) {
		if !yield(*r) {
			return
		}
	}
}

// Bounds returns a box that holds every entry, if there is one. It may be a
// little larger than it need be.
func (v *View) Bounds() (b geom.Box, ok bool) {
	include := func(more geom.Box) {
		if ok {
			more = more.Union(b)
		}
		b, ok = more, true
	}
	root := &v.Base.Nodes[0]
	for lane := range Bits(root.Filled) {
		include(v.Base.LaneBox(root, lane))
	}
	for r := range v.Recent(&Filter{}) {
		include(r.Box)
	}
	return b, ok && v.Count > 0
}

// Stats describes a tree's shape.
type Stats struct {
	Entries, Pages, Nodes, Depth int
	Is3D                         bool
}

// Stats measures v.
func (v *View) Stats() Stats {
	s := Stats{Entries: v.Count, Is3D: v.Base.Shift != 0}
	v.Base.measure(&s, 0, 1)
	return s
}

func (v *Version) measure(s *Stats, c Child, depth int) {
	if s.Depth = max(s.Depth, depth); c.IsPage() {
		s.Pages++
		return
	}
	s.Nodes++
	for _, below := range v.Nodes[c].Children[:v.Nodes[c].N] {
		v.measure(s, below, depth+1)
	}
}

func (v *View) Overridden(id uint64) bool { return v.Logged != 0 && v.Log.find(id, v.Logged) >= 0 }

// Current returns the log's record i if it is an entry of v that f admits.
func (v *View) Current(i int, f *Filter) *write.Record {
	if r := &v.Log.Records[i]; r.Present && r.Last(v.Logged) && f.Admits(&r.Record) {
		return &r.Record
	}
	return nil
}

// Recent yields the entries of the log that f admits.
func (v *View) Recent(f *Filter) iter.Seq[*write.Record] {
	return func(yield func(*write.Record) bool) {
		for i := range v.Logged {
			if r := v.Current(i, f); r != nil && !yield(r) {
				return
			}
		}
	}
}

// Ref leads to an entry of a view without a lookup. It is a slot, or else has the
// bit InLog and is the number of a record in the log.
type Ref = uint32

// InLog is above every slot.
const InLog Ref = 1 << 31

// Ref returns where an entry is, which v must have.
func (v *View) Ref(id uint64) Ref {
	if v.Logged != 0 {
		if i := v.Log.find(id, v.Logged); i >= 0 {
			return InLog | Ref(i)
		}
	}
	return v.Base.Find(id)
}

// Load sets b to an entry's box, and returns its categories.
func (v *View) Load(b *geom.Box, r Ref) uint64 {
	if r&InLog != 0 {
		record := &v.Log.Records[r&^InLog]
		*b = record.Box
		return record.Categories
	}
	v.Base.LoadBox(b, r)
	return v.Base.Categories(r)
}
