package packed

import (
	"iter"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
)

// View is one state of a tree, for reading from any number of goroutines.
// Equal views hold the same entries. No query takes a lock or allocates.
type View struct {
	base  *Version
	delta *delta // its first n records override base
	n     int
	count int
}

// Base returns the version that must stay pinned while v is read.
func (v *View) Base() *Version { return v.base }

// Stamp identifies a state without keeping its memory or pinning it.
type Stamp struct {
	lineage *lineage
	gen     uint64
	n       int
}

// Stamp returns a value that is equal only for the same published state.
func (v *View) Stamp() Stamp { return Stamp{v.base.lineage, v.base.gen, v.n} }

// Len returns the number of entries.
func (v *View) Len() int { return v.count }

// Get returns the record of id.
func (v *View) Get(id uint64) (Record, bool) {
	if v.n != 0 {
		if r := v.delta.find(id, v.n); r != nil {
			if !r.present {
				return Record{}, false
			}
			return r.Record, true
		}
	}
	if slot := v.base.find(id); slot != 0 {
		return v.base.record(slot), true
	}
	return Record{}, false
}

// All yields every record, in the order of their slots.
func (v *View) All() iter.Seq[Record] {
	return func(yield func(Record) bool) { v.all(yield) }
}

func (v *View) all(yield func(Record) bool) {
	for i := range v.base.runs {
		for bit := range ones(v.base.runs[i].live) {
			if r := v.base.record(uint32(i*runSlots + bit)); !v.overridden(r.ID) && !yield(r) {
				return
			}
		}
	}
	for r := range v.recent(&Filter{}) {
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
	root := &v.base.nodes[0]
	for lane := range ones(root.filled) {
		include(v.base.laneBox(root, lane))
	}
	for r := range v.recent(&Filter{}) {
		include(r.Box)
	}
	return b, ok && v.count > 0
}

// Stats describes a tree's shape.
type Stats struct {
	Entries, Pages, Nodes, Depth int
	Is3D                         bool
}

// Stats measures v.
func (v *View) Stats() Stats {
	s := Stats{Entries: v.count, Is3D: v.base.shift != 0}
	v.base.measure(&s, 0, 1)
	return s
}

func (v *Version) measure(s *Stats, c child, depth int) {
	if s.Depth = max(s.Depth, depth); c.isPage() {
		s.Pages++
		return
	}
	s.Nodes++
	for _, below := range v.nodes[c].children[:v.nodes[c].n] {
		v.measure(s, below, depth+1)
	}
}

func (v *View) overridden(id uint64) bool { return v.n != 0 && v.delta.find(id, v.n) != nil }

// current returns the delta's record i if it is an entry of v that f admits.
func (v *View) current(i int, f *Filter) *Record {
	if r := &v.delta.records[i]; r.present && r.last(v.n) && f.Admits(&r.Record) {
		return &r.Record
	}
	return nil
}

// recent yields the entries of the delta that f admits.
func (v *View) recent(f *Filter) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for i := range v.n {
			if r := v.current(i, f); r != nil && !yield(r) {
				return
			}
		}
	}
}

// admit keeps, of some lanes of a page, the entries of v that f admits.
func (v *View) admit(ref pageRef, lanes *simd.Mask, f *Filter) {
	p := v.base.pages[ref.index]
	for i := range lanes {
		if lanes[i] &= p.used[i]; f.SkipDisabled {
			lanes[i] &^= p.disabled[i]
		}
	}
	if ref.mixed {
		for lane := range Lanes(lanes) {
			var miss uint64
			if !f.matches(v.base.categories(p.slots[lane])) {
				miss = 1
			}
			lanes[lane>>6] &^= miss << (lane & 63)
		}
	}
	if v.n != 0 {
		for lane := range Lanes(lanes) {
			if v.overridden(p.ids[lane]) {
				clearLane(lanes, lane)
			}
		}
	}
}
