package packed

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
)

const (
	runSlots = 64 // slots to a run: one word of each bitmap
	spanRuns = 64 // runs to a span, the unit of work over slots
)

// run is the state of 64 consecutive slots, in one cache line.
type run struct {
	live, disabled uint64
	attrGen        uint64 // last change of an ID, categories or a leg
	changes        history
}

// lineage is shared by versions whose slots and pages are numbered alike.
type lineage struct {
	kernels  simd.Set
	shift    uint   // 0 in 2D, 1 in 3D: log2 of the planes in a box
	firstLeg uint32 // the stamp that a zero in legs stands for
}

// Version is one state of a tree. The writer owns it until it is published,
// and again once nothing pins it. In between nobody changes it.
type Version struct {
	*lineage
	gen   uint64
	count int

	// Slot 0 is never live and holds the empty box: unused lanes point at it.
	// A dead slot's ID is 0.
	top   uint32 // slots from here on have never been used
	boxes []simd.Exact
	ids   []uint64
	cats  []uint64 // nil while all are zero
	legs  []uint32 // nil while all are zero
	flips []uint64 // by run: the lowest bit of each leg
	runs  []run
	spans []uint64 // generation of each span's last change
	table *table

	nodes   []node // the root is the first
	nodeGen []uint64
	pages   []*page       // may be longer than pageLog
	heights []*simd.Block // the pages' Z planes; nil in 2D
	pageLog []history     // bits 0-15: a leaf's boxes; 16-31: its members
}

func (v *Version) planes() int { return 1 << v.shift }

func (v *Version) live(slot uint32) bool {
	return slot < v.top && v.runs[slot/runSlots].live>>(slot%runSlots)&1 != 0
}

func (v *Version) disabled(slot uint32) bool {
	return v.runs[slot/runSlots].disabled>>(slot%runSlots)&1 != 0
}

func (v *Version) categories(slot uint32) uint64 {
	if v.cats == nil {
		return 0
	}
	return v.cats[slot]
}

func (v *Version) box(slot uint32) geom.Box {
	if v.shift == 0 {
		return flatBox(&v.boxes[slot])
	}
	return (*box)(v.boxes[2*slot:]).geom()
}

func (v *Version) record(slot uint32) Record {
	return v.recordWith(slot, v.runs[slot/runSlots].disabled)
}

func (v *Version) recordWith(slot uint32, disabled uint64) Record {
	r := Record{ID: v.ids[slot], Box: v.box(slot), Categories: v.categories(slot), Disabled: disabled>>(slot%runSlots)&1 != 0}
	r.Leg = v.legOf(slot)
	return r
}

// store writes a record, but for the bitmaps of its run.
func (v *Version) store(slot uint32, r *Record) {
	b := stored(&r.Box)
	v.boxes[slot<<v.shift] = b[0]
	if v.shift != 0 {
		v.boxes[2*slot+1] = b[1]
	}
	v.ids[slot] = r.ID
	if v.cats != nil {
		v.cats[slot] = r.Categories
	}
	v.setLeg(slot, r.Leg)
}

// noteSlots records a change to some slots of a run.
func (v *Version) noteSlots(index uint32, mask uint64, attrs bool) {
	r := &v.runs[index]
	r.changes.note(v.gen, mask)
	if attrs {
		r.attrGen = v.gen
	}
	v.spans[index/spanRuns] = v.gen
}

// spanOf returns the runs of a span.
func (v *Version) spanOf(span int) (lo, hi int) {
	return span * spanRuns, min((span+1)*spanRuns, len(v.runs))
}

// prefetchBoxes starts loading the exact boxes of some slots.
func (v *Version) prefetchBoxes(slots []uint32) {
	simd.PrefetchEvery(v.kernels, v.boxes, v.planes(), slots)
}

// need makes room for values that are not zero.
func (v *Version) need(cats, legs bool) {
	if cats && v.cats == nil {
		v.cats = allocate[uint64](len(v.ids))
	}
	if legs && v.legs == nil {
		v.legs = allocate[uint32](len(v.ids))
	}
}

// reserveSlots makes sure of n slots. Large trees grow in small steps, since
// every version pays for the spare room.
func (v *Version) reserveSlots(n int) {
	have := len(v.ids)
	if n <= have {
		return
	}
	n = max(n+n/512, have+max(have/8, min(have, 1<<15)))
	v.resizeSlots((n + runSlots - 1) / runSlots * runSlots)
}

func (v *Version) resizeSlots(n int) {
	v.boxes = regrown(v.boxes, n<<v.shift)
	v.ids = regrown(v.ids, n)
	if v.cats != nil {
		v.cats = regrown(v.cats, n)
	}
	if v.legs != nil {
		v.legs = regrown(v.legs, n)
	}
	v.runs, v.flips = regrown(v.runs, n/runSlots), regrown(v.flips, n/runSlots)
	v.spans = regrown(v.spans, (len(v.runs)+spanRuns-1)/spanRuns)
	for plane := range v.planes() {
		v.boxes[plane] = emptyExact
	}
}

// reservePages makes sure of n pages. They come in slabs, so growth moves none.
func (v *Version) reservePages(n int) {
	more := n - len(v.pages)
	if more <= 0 {
		return
	}
	more = max(more, len(v.pages)/64)
	slab := allocate[page](more)
	for i := range slab {
		v.pages = append(v.pages, &slab[i])
	}
	if v.shift != 0 {
		slab := allocate[simd.Block](more)
		for i := range slab {
			v.heights = append(v.heights, &slab[i])
		}
	}
}
