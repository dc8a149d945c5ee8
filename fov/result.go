package fov

import (
	"fmt"
	"iter"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// Change compares an entry with the observer's last fresh result.
type Change uint8

// The changes.
const (
	Unchanged Change = iota // it was there, with the same box
	Appeared                // it was not there
	Moved                   // it was there, with another box
)

// String returns "unchanged", "appeared" or "moved".
func (c Change) String() string {
	if c > Moved {
		return fmt.Sprintf("Change(%d)", uint8(c))
	}
	return [...]string{"unchanged", "appeared", "moved"}[c]
}

// Seen is an entry as an observer saw it. [Component.Of] gives its components.
type Seen struct {
	zones.Hit
	Box        geom.Box
	Categories uint64
	Change     Change
	// Ghost marks an entry that another cell owns. It is not in this cell's index.
	Ghost bool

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
	detach(r.Seen)
	return r
}

// detach gives a list its own copy of its component values.
func detach(list []Seen) {
	var t *table
	for i := len(list) - 1; i >= 0; i-- { // downward, to size each column once
		if t == nil && list[i].selected != Nothing {
			t = new(table)
		}
		t.adopt(&list[i], i)
	}
}

// Changes turns an observer's last fresh result into its present one. It shares
// no memory with the views, so any goroutine may keep it. The lists are ordered
// by layer and then ID.
type Changes struct {
	Observer, Tick  uint64
	Appeared, Moved []Seen
	Disappeared     []zones.Hit
	Missing         []int // as in [Result]
}

// Changes returns a copy of what appeared, moved and disappeared. It allocates
// nothing if nothing did.
func (r Result) Changes() Changes {
	c := Changes{Observer: r.Observer, Tick: r.Tick}
	c.Disappeared, c.Missing = append(c.Disappeared, r.Disappeared...), append(c.Missing, r.Missing...)
	var n [Moved + 1]int
	for i := range r.Seen {
		n[min(r.Seen[i].Change, Moved)]++
	}
	appeared, moved := n[Appeared], n[Moved]
	if appeared+moved == 0 {
		return c
	}
	both := make([]Seen, appeared+moved)
	c.Appeared, c.Moved = both[:0:appeared], both[appeared:appeared]
	for _, s := range r.Seen {
		switch s.Change {
		case Appeared:
			c.Appeared = append(c.Appeared, s)
		case Moved:
			c.Moved = append(c.Moved, s)
		}
	}
	detach(both)
	return c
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
	return Result{o.id, true, v.results.tick, slices.Clip(o.seen), slices.Clip(o.gone), slices.Clip(o.missing)}
}
