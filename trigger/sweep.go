package trigger

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// pass is an entry that went through a region between two cuts.
type pass struct {
	slot uint32
	zones.Hit
}

// sweeps is the passes that have not become events yet, by slot and then entry.
type sweeps struct{ passes []pass }

func (s *sweeps) sort() {
	slices.SortFunc(s.passes, func(a, b pass) int { return cmp.Or(cmp.Compare(a.slot, b.slot), a.Compare(b.Hit)) })
}

// of returns the passes through one region.
func (s *sweeps) of(slot uint32) []pass {
	find := func(slot uint32) int {
		i, _ := slices.BinarySearchFunc(s.passes, slot, func(p pass, slot uint32) int { return cmp.Compare(p.slot, slot) })
		return i
	}
	return s.passes[find(slot):find(slot+1)]
}

func (s *sweeps) drop(visited bitset) {
	s.passes = slices.DeleteFunc(s.passes, func(p pass) bool { return visited.has(p.slot) })
}

// sweep finds the swept regions that an entry touched on its way to somewhere outside.
func (w *watchWorker) sweep(c *query.Change, hit zones.Hit) {
	w.table.locator.near(&w.scan, c.Old.Box.Union(c.New.Box), store.Filter{Any: sweptCategory}, func(slot uint32) {
		r := w.table.regions[slot]
		if f := eval.Filter(r.def.Filter); !r.fresh && w.counts(r, hit) && f.Admits(&c.Old) && f.Admits(&c.New) &&
			!r.shape.Overlaps(c.New.Box) && r.shape.Crosses(c.Old.Box, c.New.Box) {
			w.found = append(w.found, pass{slot, hit})
		}
	})
}

// addPasses gives an Enter and a Leave for each pass by an entry that was not an
// occupant and is not one now.
func (w *visitWorker) addPasses(r *region, passes []pass, changes []change) {
	w.passed = w.passed[:0]
	for _, p := range passes {
		if _, cameOrWent := findChange(changes, p.Hit); !cameOrWent {
			w.passed = append(w.passed, p.Hit)
		}
	}
	for i := 0; i <= len(r.more) && len(w.passed) > 0; i++ {
		for _, id := range r.set(i).ids {
			if at, stays := slices.BinarySearchFunc(w.passed, zones.Hit{ID: id, Layer: r.set(i).layer}, zones.Hit.Compare); stays {
				w.passed = slices.Delete(w.passed, at, at+1)
			}
		}
	}
	for _, h := range w.passed {
		w.changes = append(w.changes, change{h.ID, h.Layer, Enter}, change{h.ID, h.Layer, Leave})
		w.kinds[Enter]++
		w.kinds[Leave]++
	}
}
