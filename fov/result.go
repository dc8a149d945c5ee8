package fov

import (
	"fmt"
	"iter"
	"slices"
	"unsafe" // for the part of an observer to prefetch

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/zones"
)

// Change compares an entry with the observer's last fresh result.
type Change uint8

// The changes.
const (
	Unchanged  Change = iota // it was there, with the same box
	Appeared                 // it was not there
	Moved                    // it was there, with another box
	Teleported               // for a Detailed observer: it was there, and has since teleported, or been removed and added
)

// String returns "unchanged", "appeared", "moved" or "teleported".
func (c Change) String() string {
	if c > Teleported {
		return fmt.Sprintf("Change(%d)", uint8(c))
	}
	return [...]string{"unchanged", "appeared", "moved", "teleported"}[c]
}

// Seen is an entry as an observer saw it. [Component.Of] gives its components.
type Seen struct {
	zones.Hit
	Box        geom.Box
	Categories uint64
	Change     Change
	// Ghost marks an entry that another cell owns. It is not in this cell's index.
	Ghost bool
	// Updated, for a Detailed observer, marks an entry that was there with other categories,
	// other selected components, or other values of those.
	Updated bool

	inMargin bool // only in the exit margin, and so seen only if it was before
	row      int32
	selected Selection
	table    *table
}

// Result is what an observer sees. Its memory is the observer's, to be read
// until the next evaluation starts and never written. To keep a result, or give
// it to another goroutine, use [Result.Changes] or [Result.Clone].
type Result struct {
	Observer uint64
	// Fresh is false if the observer was not refreshed. The rest is then empty.
	Fresh bool
	// Tick is that of the state that was read.
	Tick uint64
	// Seen is ordered by layer and then ID.
	Seen []Seen
	// Disappeared is what the last fresh result had and this one lacks, in the same order.
	Disappeared []zones.Hit
	// Missing names the cells whose entries may be absent from a partial result,
	// in ascending order. It is empty for a complete one, as on a single index.
	Missing []int
}

// Clone returns a copy of r, component values included, that stays as it is.
func (r Result) Clone() Result {
	r.Seen = slices.Clone(r.Seen)
	r.Disappeared, r.Missing = slices.Clone(r.Disappeared), slices.Clone(r.Missing)
	new(tables).detach(r.Seen, 0)
	return r
}

// tables holds detached values, in one table for each set of components.
type tables []*table

// detach copies the component values of a list's entries, from first on, to ts.
func (ts *tables) detach(list []Seen, first int) {
	for i := len(list) - 1; i >= first; i-- { // downward, to size each column once
		s := &list[i]
		if s.selected == Nothing {
			s.table, s.row = nil, 0
			continue
		}
		at := slices.IndexFunc(*ts, func(t *table) bool { return t.suits(s) })
		if at < 0 {
			at, *ts = len(*ts), append(*ts, new(table))
		}
		(*ts)[at].adopt(s, i)
	}
}

// Results yields the last evaluation's fresh results, by observer ID. Call it
// once that evaluation has completed and finish before the next one starts; a
// job that reads [Views.Resource] does both. The loop's body may put and remove
// observers. One that has been removed is left out, even if its ID is in use again.
func (v *Views) Results() iter.Seq[Result] {
	return func(yield func(Result) bool) {
		for _, o := range v.results.due {
			if v.fresh(o) && !o.removed.Load() && !yield(v.resultOf(o)) {
				return
			}
		}
	}
}

// Result returns one observer's result, fresh or not, or fails with
// [ErrNoObserver]. It may be called whenever [Views.Results] may.
func (v *Views) Result(id uint64) (Result, error) {
	o, ok := v.registry.Load().byID.Load(id)
	if !ok {
		return Result{}, noObserver(id)
	}
	return v.resultOf(o), nil
}

func (v *Views) fresh(o *observer) bool { return o.serial == v.results.serial && !v.base.Stopped() }

func (v *Views) resultOf(o *observer) Result {
	if !v.fresh(o) {
		return Result{Observer: o.id}
	}
	v.prefetchFrom(o)
	return Result{o.id, true, v.results.tick, slices.Clip(o.seen), slices.Clip(o.gone), slices.Clip(o.missing)}
}

// prefetchFrom starts loading a result that is about to be read. Results are mostly read
// by ID, so it also begins on the next one's, and on the observer after that.
func (v *Views) prefetchFrom(o *observer) {
	kernels, order := v.base.Hub.Kernels, v.schedule.order
	kernel.PrefetchAll(kernels, o.seen[:min(len(o.seen), 64)])
	if next := o.index + 1; next+1 < len(order) {
		kernel.PrefetchPart(kernels, order[next+1], unsafe.Offsetof(o.index), unsafe.Offsetof(o.values)-unsafe.Offsetof(o.index)+63)
		kernel.PrefetchSlice(kernels, order[next].gone)
		kernel.PrefetchAll(kernels, order[next].seen[:min(len(order[next].seen), 16)])
	}
}
