package fov

import (
	"cmp"
	"slices"
	"sort"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// worker is the scratch space for one observer at a time.
type worker struct {
	views     *Views
	catalog   *catalog
	candidate Candidate
	scan      query.Scan
	placed    sight

	found   []Seen
	picks   []uint64 // indices in found: sorting these moves a twelfth of the bytes
	ranks   []rank
	gone    []zones.Hit
	largest int // the longest that found has been since the last trim

	// Values are put together here, and reach the observer once none can fail.
	values  table
	encoded codec.Writer

	counts Stats
}

type rank struct {
	distance float64
	index    int
}

// trim drops the scratch space once the crowd that needed it has gone.
func (w *worker) trim() {
	if eval.Oversized(cap(w.found)+cap(w.gone), w.largest+1024) {
		w.found, w.picks, w.ranks, w.gone, w.values = nil, nil, nil, nil, table{}
	}
	w.largest = 0
}

// place puts l where it looks from, given the centre of the followed entry.
// It reports false if that is too far out for the shape to exist.
func (l *sight) place(anchor geom.Vec) bool {
	switch {
	case l.follows:
		l.shape, l.eye = l.shape.Translate(anchor), l.eye.Add(anchor)
		l.hasEye = true
		return l.shape.Err() == nil && geom.Point(l.eye).Check() == nil
	case !l.hasEye && l.test != nil:
		l.eye = l.shape.Bounds().Center()
	}
	return true
}

// refresh gives the ith due observer a result from this index alone.
func (w *worker) refresh(i int) {
	o, l, at := w.views.results.due[i], &w.placed, status{}
	*l, w.candidate.Observer = o.spec.sight, o.id
	if l.follows {
		e, ok := eval.Get(w.candidate.world, l.followed)
		at = status{anchor: e.Box.Center(), followed: l.followed, anchored: ok}
	}
	w.found = w.found[:0]
	if (at.anchored || !l.follows) && l.place(at.anchor) {
		w.gather(l)
		w.resolveMargin(l, o.seen)
	}
	w.choose(l, l.test)
	w.fetch(Everything)
	o.missing = o.missing[:0]
	w.publish(o, at)
}

// gather appends to w.found the entries in l's shape and exit margin.
func (w *worker) gather(l *sight) {
	scan := &w.scan
	if l.margin > 0 {
		scan.SetBox(l.shape.Bounds().Grow(l.margin), eval.Filter(&l.filter))
	} else {
		scan.Set(&l.shape, eval.Filter(&l.filter))
	}
	for layer, view := range layers(w.candidate.world, l.filter) {
		for scan.Start(view); scan.Next(); {
			scan.Prefetch()
			w.found = slices.Grow(w.found, scan.Len())
			for lane := range store.Lanes(&scan.Lanes) {
				r := scan.Record(lane)
				hit := zones.Hit{ID: r.ID, Layer: zones.LayerID(layer)}
				inMargin := l.margin > 0 && !l.shape.Overlaps(r.Box)
				if inMargin && !l.shape.Near(r.Box, l.margin) || l.skip && l.follows && hit == l.followed {
					continue
				}
				w.found = w.found[:len(w.found)+1]
				s := &w.found[len(w.found)-1]
				s.Hit, s.Box, s.Categories, s.selected = hit, r.Box, r.Categories, Everything
				s.Ghost, s.inMargin = false, inMargin
			}
		}
	}
}

// resolveMargin keeps, of the entries in the exit margin, those seen before.
func (w *worker) resolveMargin(l *sight, before []Seen) {
	if l.margin == 0 {
		return
	}
	n := 0
	for i := range w.found {
		if s := &w.found[i]; !s.inMargin || contains(before, s.Hit) {
			w.found[n] = *s
			w.found[n].inMargin = false
			n++
		}
	}
	w.found = w.found[:n]
}

func contains(list []Seen, h zones.Hit) bool {
	_, ok := sort.Find(len(list), func(i int) int { return h.Compare(list[i].Hit) })
	return ok
}

// choose fills w.picks with the entries of w.found that pass t and are among
// the nearest, in the order of a result. One that is still in doubt, in the
// exit margin, takes nobody's place.
func (w *worker) choose(l *sight, t test) {
	w.picks, w.candidate.Eye, w.largest = w.picks[:0], l.eye, max(w.largest, len(w.found))
	if l.nearest == 0 || len(w.found) <= l.nearest {
		for i := range w.found {
			if t == nil || w.passes(i, t) {
				w.picks = append(w.picks, uint64(i))
			}
		}
	} else {
		room := l.nearest
		for _, r := range w.byDistance(l.eye) {
			if t != nil && !w.passes(r.index, t) {
				continue
			}
			if w.picks = append(w.picks, uint64(r.index)); !w.found[r.index].inMargin {
				if room--; room == 0 {
					break
				}
			}
		}
	}
	w.sortPicks()
}

func (w *worker) passes(i int, t test) bool {
	s, c := &w.found[i], &w.candidate
	c.Hit, c.Box, c.Categories = s.Hit, s.Box, s.Categories
	s.selected = t(c)
	return s.selected != Nothing
}

func (w *worker) byDistance(eye geom.Vec) []rank {
	w.ranks = w.ranks[:0]
	for i := range w.found {
		w.ranks = append(w.ranks, rank{w.found[i].Box.Distance(eye), i})
	}
	slices.SortFunc(w.ranks, func(a, b rank) int {
		if a.distance != b.distance {
			return cmp.Compare(a.distance, b.distance)
		}
		s, t := &w.found[a.index], &w.found[b.index]
		return cmp.Or(cmp.Compare(s.ID, t.ID), cmp.Compare(s.Layer, t.Layer))
	})
	return w.ranks
}

// sortPicks orders w.picks by layer, ID and then index. Where the three fit in
// one word, as they mostly do, it sorts plain numbers.
func (w *worker) sortPicks() {
	const indexBits, idBits = 14, 44
	var ids uint64
	for _, i := range w.picks {
		ids |= w.found[i].ID
	}
	if ids>>idBits != 0 || len(w.found)>>indexBits != 0 {
		slices.SortFunc(w.picks, func(a, b uint64) int {
			return cmp.Or(w.found[a].Compare(w.found[b].Hit), cmp.Compare(a, b))
		})
		return
	}
	for at, i := range w.picks {
		w.picks[at] = (uint64(w.found[i].Layer)<<idBits|w.found[i].ID)<<indexBits | i
	}
	slices.Sort(w.picks)
	for at := range w.picks {
		w.picks[at] &= 1<<indexBits - 1
	}
}

// fetch reads the picks' selected components, out of those allowed.
func (w *worker) fetch(allowed Selection) {
	allowed &= 1<<len(w.catalog.components) - 1
	for row, i := range w.picks {
		s := &w.found[i]
		if s.selected &= allowed; s.selected != Nothing {
			w.values.fetch(w.catalog, s, row)
		}
	}
}

// publish makes the picks o's result. It runs none of the user's code, so an
// observer is either wholly refreshed or untouched.
func (w *worker) publish(o *observer, at status) {
	before := o.seen
	w.gone = w.gone[:0]
	for _, i := range w.picks {
		s := &w.found[i]
		for len(before) > 0 && before[0].Compare(s.Hit) < 0 {
			w.gone, before = append(w.gone, before[0].Hit), before[1:]
		}
		switch {
		case len(before) == 0 || before[0].Hit != s.Hit:
			s.Change = Appeared
			w.counts.Appeared++
		case before[0].Box != s.Box:
			s.Change, before = Moved, before[1:]
			w.counts.Moved++
		default:
			s.Change, before = Unchanged, before[1:]
		}
	}
	for i := range before {
		w.gone = append(w.gone, before[i].Hit)
	}

	n := len(w.picks)
	if eval.Oversized(cap(o.seen), n) {
		o.values = table{}
	}
	o.seen, o.gone = resized(o.seen, n), resized(o.gone, len(w.gone))
	copy(o.gone, w.gone)
	w.copyPicks(o.seen, &o.values)
	o.serial, at.seen = w.views.results.serial, n
	o.setStatus(at)
	w.counts.Refreshed++
	w.counts.Seen += n
	w.counts.Disappeared += uint64(len(w.gone))
}

// copyPicks copies the picks to list, and their values to t.
func (w *worker) copyPicks(list []Seen, t *table) {
	for row := len(list) - 1; row >= 0; row-- { // downward, to size each column once
		s := &list[row]
		if *s = w.found[w.picks[row]]; s.selected != Nothing {
			t.adopt(s, row)
		} else {
			s.table, s.row = nil, 0
		}
	}
}

// resized returns s with length n and any content. It leaves room for a crowd
// to vary without allocating, and gives memory back when the crowd has gone.
func resized[T any](s []T, n int) []T {
	if n > cap(s) || eval.Oversized(cap(s), n) {
		return make([]T, n, n+n/2+8)
	}
	return s[:n]
}
