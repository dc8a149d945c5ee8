// Package store is the layout of a tree's versions.
//
// An entry's exact box lives in a slot, which it keeps for life. Slots are handed
// out in the order of first writing, so a program that writes in the same order
// each tick streams through them.
//
// Space is split at medians, up to sixteen parts to a node: two quadtree levels.
// At the bottom, a part's entries share a page of sixteen leaves of sixteen lanes.
// A lane holds a float32 copy of the box, relative to the page's own origin, so
// that neither a far outlier nor a far world costs precision.
package store

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
)

const (
	RunSlots = 64 // slots to a run: one word of each bitmap
	SpanRuns = 64 // runs to a span, the unit of work over slots
)

// run is the state of 64 consecutive slots, in one cache line.
type run struct {
	Live, Disabled uint64
	attrGen        uint64 // last change of an ID, categories or a stamp
	Changes        History
}

// Lineage is shared by versions whose slots and pages are numbered alike.
type Lineage struct {
	Kernels   kernel.Set
	Shift     uint   // 0 in 2D, 1 in 3D: log2 of the planes in a box
	BaseStamp uint32 // the stamp that a zero in stamps stands for
}

// Version is one state of a tree. The writer owns it until it is published,
// and again once nothing pins it. In between nobody changes it.
type Version struct {
	*Lineage
	Gen   uint64
	Count int
	// Disables is set before any entry is disabled, and spares other trees the lookups.
	Disables bool

	// Slot 0 is never live and holds the empty box: unused lanes point at it.
	// A dead slot's ID is 0.
	Top     uint32 // slots from here on have never been used
	Boxes   []kernel.Exact
	IDs     []uint64
	Cats    []uint64 // nil while all are zero
	Stamps  []uint32 // nil while all are zero
	toggles []uint64 // by run: the lowest bit of each stamp
	Runs    []run
	Spans   []History // of each span's runs
	Table   *table

	kernel.Tree
	NodeGen     []uint64
	PageHistory []History // by page in use. Bits 0-15: a leaf's boxes; 16-31: its members
}

// NewVersion begins a lineage, with room for n entries. Its pages are yet to be built.
func NewVersion(kernels kernel.Set, shift uint, stamp uint32, n int) *Version {
	v := &Version{Lineage: &Lineage{kernels, shift, stamp}, Gen: 1, Top: 1, Table: NewTable(1)}
	v.ReserveSlots(n + 1)
	return v
}

// Small reports whether the tree is too small to be worth scratch space of its own.
func (v *Version) Small() bool { return len(v.IDs) <= SpanRuns*RunSlots }

func (v *Version) Planes() int { return 1 << v.Shift }

// Need makes room for values that are not zero.
func (v *Version) Need(cats, stamps bool) {
	if cats && v.Cats == nil {
		v.Cats = memory.Allocate[uint64](len(v.IDs))
	}
	if stamps && v.Stamps == nil {
		v.Stamps = memory.Allocate[uint32](len(v.IDs))
	}
}

// ReserveSlots makes sure of n slots. Large trees grow in small steps, since
// every version pays for the spare room.
func (v *Version) ReserveSlots(n int) {
	have := len(v.IDs)
	if n <= have {
		return
	}
	n = max(n+n/512, have+max(have/8, min(have, 1<<15)))
	v.resizeSlots((n + RunSlots - 1) / RunSlots * RunSlots)
}

func (v *Version) resizeSlots(n int) {
	v.Boxes = memory.Regrown(v.Boxes, n<<v.Shift)
	v.IDs = memory.Regrown(v.IDs, n)
	if v.Cats != nil {
		v.Cats = memory.Regrown(v.Cats, n)
	}
	if v.Stamps != nil {
		v.Stamps = memory.Regrown(v.Stamps, n)
	}
	v.Runs, v.toggles = memory.Regrown(v.Runs, n/RunSlots), memory.Regrown(v.toggles, n/RunSlots)
	v.Spans = memory.Regrown(v.Spans, (len(v.Runs)+SpanRuns-1)/SpanRuns)
	for plane := range v.Planes() {
		v.Boxes[plane] = emptyExact
	}
}

// ReservePages makes sure of n pages. They come in slabs, so growth moves none.
func (v *Version) ReservePages(n int) {
	more := n - len(v.Pages)
	if more <= 0 {
		return
	}
	more = max(more, len(v.Pages)/64)
	slab := memory.Allocate[Page](more)
	for i := range slab {
		v.Pages = append(v.Pages, &slab[i])
	}
	if v.Shift != 0 {
		slab := memory.Allocate[kernel.Block](more)
		for i := range slab {
			v.Heights = append(v.Heights, &slab[i])
		}
	}
}

// History says which of 64 things changed in the latest generations. Two are
// enough for three versions in rotation; an older one is told "all of them".
type History struct {
	gen  [3]uint64 // of the last three changes, newest first
	mask [2]uint64 // what the first two touched
}

func (h *History) note(gen, mask uint64) {
	if h.gen[0] != gen {
		h.gen = [3]uint64{gen, h.gen[0], h.gen[1]}
		h.mask = [2]uint64{0, h.mask[0]}
	}
	h.mask[0] |= mask
}

// Since returns at least what changed after generation gen.
func (h *History) Since(gen uint64) uint64 {
	switch {
	case h.gen[0] <= gen:
		return 0
	case h.gen[1] <= gen:
		return h.mask[0]
	case h.gen[2] <= gen:
		return h.mask[0] | h.mask[1]
	}
	return ^uint64(0)
}

// StreamLeast is the number of boxes that, with their copies, outgrow a server's
// share of the last cache.
const StreamLeast = 300_000
