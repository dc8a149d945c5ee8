package trigger

import (
	"fmt"
	"sync/atomic"
	"unsafe" // for the offsets to prefetch

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/zones"
)

// region is one region as evaluations see it.
type region struct {
	// shape is def.Shape, moved to the followed entry. It is first, since Go checks a
	// pointer by reading its first byte, and a test needs this cache line anyway.
	shape geom.Shape

	gen    uint32
	live   bool
	placed bool // it has a shape: false while the followed entry is missing
	edited bool // the occupants were found for another shape or filter
	fresh  bool // never evaluated

	first     occupants   // of the lowest layer that it watches: here, to spare a cache miss
	more      []occupants // of the others, ascending
	serial    uint64      // of the evaluation that last visited it
	last      uint64      // and its tick
	out       span
	enters    int32
	leaves    int32
	occupancy atomic.Int32 // for readers that hold only mu
	redefined bool         // the user has changed what it finds, since its last visit
	staggered bool         // its phase has been spread for the present Every

	def Region

	anchor  geom.Vec      // where shape stands: the centre of the followed entry
	facing  geom.Rotation // and how its volume is turned, if that matters
	located geom.Box      // holds the shape, as far as the locator knows
	// For a swept follower: how far that entry went in a straight line on the way
	// to this cut, or else that it teleported or appeared.
	shift  geom.Vec
	jumped bool

	waiting waitList
}

// set returns the ith list of occupants, for i up to len(r.more).
func (r *region) set(i int) *occupants {
	if i == 0 {
		return &r.first
	}
	return &r.more[i-1]
}

// span is where a region's events are.
type span struct {
	worker           *visitWorker
	buffer, first, n int32
}

func (s span) changes() []change {
	if int(s.buffer) < len(s.worker.full) {
		return s.worker.full[s.buffer][s.first:][:s.n]
	}
	return s.worker.changes[s.first:][:s.n]
}

func (r *region) name() string { return fmt.Sprintf("region with key %d", r.def.Key) }

// prefetch starts loading the first bytes of r, and its description from the filter on.
func (r *region) prefetch(kernels kernel.Set, first uintptr) {
	const rest = unsafe.Offsetof(r.def) + unsafe.Offsetof(r.def.Filter)
	kernel.PrefetchPart(kernels, r, 0, first)
	kernel.PrefetchPart(kernels, r, rest, unsafe.Offsetof(r.anchor)-rest+63)
}

// prefetchEvents starts loading what its events are made from.
func (r *region) prefetchEvents(kernels kernel.Set) {
	kernel.PrefetchPart(kernels, r, unsafe.Offsetof(r.gen), unsafe.Offsetof(r.def)-unsafe.Offsetof(r.gen)+63)
}

func (r *region) moveTo(anchor geom.Vec) {
	r.anchor, r.shape = anchor, r.def.placedAt(r.facing, anchor)
	r.placed = r.shape.Err() == nil // it fails only past the largest float64
}

func (r *region) appendOccupants(dst []zones.Hit) []zones.Hit {
	for i := range 1 + len(r.more) {
		set := r.set(i)
		for _, id := range set.ids {
			dst = append(dst, zones.Hit{ID: id, Layer: set.layer})
		}
	}
	return dst
}

// setOf returns the list for a layer, or nil.
func (r *region) setOf(layer zones.LayerID) *occupants {
	for i := range 1 + len(r.more) {
		if set := r.set(i); set.layer == layer {
			return set
		}
	}
	return nil
}

func (r *region) occupantsIn(layer zones.LayerID) []uint64 {
	if set := r.setOf(layer); set != nil {
		return set.ids
	}
	return nil
}

// amend applies some Enters and Leaves to the occupants.
func (r *region) amend(changes []change) {
	for _, c := range changes {
		if set := r.setOf(c.layer); c.kind == Enter {
			set.add(c.id)
		} else {
			set.remove(c.id)
		}
	}
}

// keep makes what the worker found the region's occupants.
func (r *region) keep(w *visitWorker) {
	if !r.listsMatch(w.lists) {
		sets := make([]occupants, max(1, len(w.lists)))
		for i, l := range w.lists {
			sets[i] = occupants{ids: r.occupantsIn(l.layer), layer: l.layer}
		}
		if r.first, r.more = sets[0], nil; len(sets) > 1 {
			r.more = sets[1:]
		}
	}
	first := 0
	for i, l := range w.lists {
		if !l.same {
			r.set(i).replace(w.found[first:l.end])
		}
		first = l.end
	}
}

func (r *region) listsMatch(lists []list) bool {
	if len(lists) == 0 {
		return r.first.ids == nil && r.more == nil
	}
	match := len(lists) == 1+len(r.more)
	for i := 0; match && i < len(lists); i++ {
		match = r.set(i).layer == lists[i].layer
	}
	return match
}

// dwell brings the waiting up to date with a region's Enters and Leaves, and
// gives a Dwell to those that have waited long enough.
func (r *region) dwell(w *visitWorker, changes []change, tick uint64) {
	if r.leaves > 0 {
		r.waiting.leave(changes)
	}
	for h := range r.waiting.due(tick, uint64(r.def.Dwell)) {
		w.changes = append(w.changes, change{h.ID, h.Layer, Dwell, 0})
		w.kinds[Dwell]++
	}
	r.waiting.tidy()
	for _, c := range changes {
		if c.kind == Enter {
			r.waiting.push(stay{c.hit(), tick})
		}
	}
}
