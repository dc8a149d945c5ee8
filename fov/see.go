package fov

import (
	"cmp"
	"math"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/zones"
)

// hits is what a scan found: layer after layer, each in the order of its tree.
type hits struct {
	query.Places
	layers []layerEnd

	// For an observer of the nearest.
	reach   float64 // what is farther from the eye may be missing
	tooMany bool    // the scan gave up
}

func (h *hits) reset() {
	h.IDs, h.Refs, h.InMargin, h.layers, h.tooMany = h.IDs[:0], h.Refs[:0], h.InMargin[:0], h.layers[:0], false
}

type layerEnd struct {
	layer zones.LayerID
	end   int
}

// search fills h with the entries in l's shape and exit margin, and starts loading their
// boxes. If l keeps the nearest, a guess above 0 is how far to look at first.
func (w *worker) search(h *hits, l *sight, guess float64) {
	budget := math.MaxInt
	if h.reach = math.Inf(1); l.nearest > 0 && l.nearest < 1<<28 {
		budget, h.reach = 4*l.nearest+64, cmp.Or(guess, h.reach)
	}
	w.collect(h, l, budget)
}

// collect is search as far as h.reach. It gives up past a budget of entries.
func (w *worker) collect(h *hits, l *sight, budget int) {
	scan := &w.scan
	if scan.Set(&l.shape, l.margin, eval.Filter(&l.filter)); !math.IsInf(h.reach, 1) {
		scan.Clip(l.around(h.reach))
	}
	h.reset()
	scan.Boxes = true
	for layer, view := range layers(w.candidate.world, l.filter) {
		if scan.Start(view); !scan.AppendPlaces(&h.Places, budget) {
			h.tooMany = true
			return
		}
		h.layers = append(h.layers, layerEnd{zones.LayerID(layer), len(h.IDs)})
	}
}

// see fills w.found, which must be empty, with what l sees of its hits. If the
// observer is nil, what is in the exit margin stays in doubt.
func (w *worker) see(h *hits, l *sight, o *observer) {
	if h.tooMany || !math.IsInf(h.reach, 1) {
		w.seeNearest(h, l, o)
		return
	}
	w.appendHits(h, l)
	w.resolveMargin(l, o, 0)
	w.choose(l, l.test, 0, l.nearest)
	w.guess = 0 // the shape holds few enough
}

// appendHits appends to w.found, in order, those of some hits that are in the line of sight.
func (w *worker) appendHits(h *hits, l *sight) {
	if w.largest = max(w.largest, len(w.found)+len(h.IDs)); l.occluded && len(h.IDs) > 0 {
		w.hide(h, l)
	}
	n, first, all := len(w.found), 0, w.catalog.all()
	found := memory.Sized(w.found, n+len(h.IDs))
	for _, part := range h.layers {
		view, skips := &w.candidate.world.Layers[part.layer].View, l.skip && l.follows && l.followed.Layer == part.layer
		ids, refs := h.IDs[first:part.end], h.Refs[first:part.end]
		view.Base.PrefetchBoxes(refs) // again, since a busy processor drops some
		for _, i := range w.sorter.Sort(view.Base.Kernels, ids) {
			if id := ids[i]; !skips || id != l.followed.ID {
				s := &found[n]
				s.ID, s.Layer, s.selected, s.Ghost, s.Updated, s.inMargin = id, part.layer, all, false, false, l.margin > 0 && h.InMargin[first+int(i)]
				s.Categories = view.Load(&s.Box, refs[i])
				n++
			}
		}
		first = part.end
	}
	w.found = found[:n]
}

// resolveMargin keeps, of the entries from first on that are in the exit margin, those
// that o saw before. o may be nil.
func (w *worker) resolveMargin(l *sight, o *observer, first int) {
	if l.margin == 0 || o == nil {
		return
	}
	before, n := o.seen, first
	for i := first; i < len(w.found); i++ {
		s := &w.found[i]
		if s.inMargin {
			for len(before) > 0 && precedes(&before[0], s) {
				before = before[1:]
			}
			if len(before) == 0 || before[0].Hit != s.Hit {
				continue
			}
		}
		if s.inMargin = false; n != i {
			w.found[n] = *s
		}
		n++
	}
	w.found = w.found[:n]
}

// choose keeps the entries from first on that pass t, which may be nil. With room above
// 0 it keeps only so many, the nearest, and returns the room that is left. An entry
// that is still in doubt, in the exit margin, takes nobody's place.
func (w *worker) choose(l *sight, t test, first, room int) int {
	if room == 0 && t == nil {
		return 0
	}
	found := w.found[first:]
	w.candidate.Eye, w.kept = l.eye, memory.Sized(w.kept, len(found))
	take := func(i int) {
		if w.kept[i] = t == nil || w.passes(&found[i], t); w.kept[i] && !found[i].inMargin {
			room--
		}
	}
	if room == 0 || len(found) <= room {
		for i := range found {
			take(i)
		}
	} else {
		clear(w.kept)
		for ranks := w.byDistance(found, l); room > 0 && len(ranks) > 0; ranks = ranks[1:] {
			take(ranks[0].index)
			w.guess = ranks[0].distance
		}
	}
	n := 0
	for i, kept := range w.kept {
		if kept {
			found[n] = found[i]
			n++
		}
	}
	w.found = w.found[:first+n]
	return room
}

func (w *worker) passes(s *Seen, t test) bool {
	c := &w.candidate
	c.Hit, c.Box, c.Categories = s.Hit, s.Box, s.Categories
	selected := t(c)
	s.selected = selected & w.catalog.all()
	return selected != Nothing
}
