package fov

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/zones"
)

// canRank reports whether the tree's search for the nearest measures just as l does.
func (l *sight) canRank() bool {
	if !l.shape.IsGeo() {
		return l.margin == 0 || !query.IsCustom(&l.shape) // a user's Near need not hold for a subtree's box
	}
	at, err := geom.GeoPoint(l.eye.X, l.eye.Y)
	return err == nil && at.Min.X == l.eye.X && at.Min.Y == l.eye.Y && l.shape.Plane() == geom.XY
}

// takeRanked is takeBand for everything beyond some distance, when no band is thin enough,
// as in a pile. It costs more for each entry, but the tree passes over ties by their IDs.
func (w *worker) takeRanked(h *hits, l *sight, o *observer, beyond float64, room int) int {
	last := query.Ranked{ID: math.MaxUint64, Layer: math.MaxUint32, Distance: beyond}
	for k := 2*room + 8; ; k = 4 * min(k, 1<<28) {
		w.rankAfter(l, last, k)
		w.setHits(h, l)
		if room = w.takeBand(h, l, o, -1, room); room == 0 || len(w.nearest) < k {
			return room
		}
		last = w.nearest[k-1]
	}
}

// rankAfter fills w.nearest, in order, with the k entries of l's shape and exit margin that follow last.
func (w *worker) rankAfter(l *sight, last query.Ranked, k int) {
	best, limit := query.BestRanked(w.nearest[:0], k), query.Ranked{ID: math.MaxUint64, Distance: math.Inf(1)}
	keep := func(r query.Ranked) query.Ranked {
		if last.Before(r) {
			limit = best.Keep(r)
		}
		return limit
	}
	var flat query.Nearest
	var geo query.GeoNearest
	flat.SetBox(geom.Point(l.eye), k, math.Inf(1))
	if l.shape.IsGeo() {
		_ = geo.Set(l.eye, k, math.Inf(1)) // canRank has checked the eye
	}
	within, filter := func(b geom.Box) bool { return l.shape.Near(b, l.margin) }, eval.Filter(&l.filter)
	for layer, view := range layers(w.candidate.world, l.filter) {
		if l.shape.IsGeo() {
			geo.Within, geo.Filter, geo.Layer = within, filter, uint32(layer)
			geo.Run(view, keep)
		} else {
			flat.Within, flat.Filter, flat.Layer = within, filter, uint32(layer)
			flat.Run(view, keep)
		}
	}
	w.nearest = best.Sorted()
}

// setHits fills h with the entries of w.nearest.
func (w *worker) setHits(h *hits, l *sight) {
	h.reset()
	h.reach = math.Inf(1)
	for layer, view := range layers(w.candidate.world, l.filter) {
		for _, r := range w.nearest {
			if r.Layer != uint32(layer) {
				continue
			}
			ref := view.Ref(r.ID)
			if h.IDs, h.Refs = append(h.IDs, r.ID), append(h.Refs, ref); l.margin > 0 {
				var box geom.Box
				view.Load(&box, ref)
				h.InMargin = append(h.InMargin, !l.shape.Overlaps(box))
			}
		}
		h.layers = append(h.layers, layerEnd{zones.LayerID(layer), len(h.IDs)})
	}
}
