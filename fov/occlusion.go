package fov

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// occlusion is a worker's scratch space for lines of sight.
type occlusion struct {
	scan    query.Scan
	centres []geom.Vec // of the entries in question
	visible []int32    // those that no occluder has hidden so far, ascending
}

// hide drops the entries from first on whose centres are not in l's line of sight. One
// search around all the lines finds the occluders, and each is then tried on what is left.
func (w *worker) hide(l *sight, first int) {
	found, c := w.found[first:], &w.occlusion
	if !l.occluded || len(found) == 0 {
		return
	}
	c.centres, c.visible = memory.Sized(c.centres, len(found)), memory.Sized(c.visible, len(found))
	around := geom.Point(l.eye)
	for i := range found {
		p := found[i].Box.Center()
		c.centres[i], c.visible[i] = p, int32(i)
		widen(&around.Min.X, &around.Max.X, p.X)
		widen(&around.Min.Y, &around.Max.Y, p.Y)
		widen(&around.Min.Z, &around.Max.Z, p.Z)
	}
	below, above := l.eye.Sub(around.Min), around.Max.Sub(l.eye)
	extent := geom.Vec{X: math.Max(below.X, above.X), Y: math.Max(below.Y, above.Y), Z: math.Max(below.Z, above.Z)}
	seeable := eval.Filter(&l.filter)
	c.scan.SetBox(around, eval.Filter(&l.occluders))
	c.scan.Boxes = true
	for layer, view := range layers(w.candidate.world, l.occluders) {
		volumes := w.views.base.Hub.Volumes.Of(layer)
		for c.scan.Start(view); len(c.visible) > 0 && c.scan.Next(); {
			c.scan.Prefetch()
			for lane := range store.Lanes(&c.scan.Lanes) {
				r := c.scan.Record(lane)
				hit := zones.Hit{ID: r.ID, Layer: zones.LayerID(layer)}
				if l.follows && hit == l.followed {
					continue
				}
				var body geom.Body
				var ok bool
				if volumes != nil {
					body, ok = volumes.Body(r.ID, r.Box)
				}
				if !ok {
					body, _ = r.Box.Shape().Body() // a stored box is valid
				}
				self := -1
				if eval.Layers(l.filter)>>layer&1 != 0 && seeable.Admits(&r) { // it does not hide itself
					if i, seen := slices.BinarySearchFunc(c.visible, hit, func(i int32, h zones.Hit) int { return found[i].Compare(h) }); seen {
						self = int(c.visible[i])
						c.visible = slices.Delete(c.visible, i, i+1)
					}
				}
				if c.visible = query.DropHidden(&body, l.eye, extent, c.centres, c.visible); self >= 0 {
					at, _ := slices.BinarySearch(c.visible, int32(self))
					c.visible = slices.Insert(c.visible, at, int32(self))
				}
			}
		}
	}
	for n, i := range c.visible {
		if n != int(i) {
			found[n] = found[i]
		}
	}
	w.found = w.found[:first+len(c.visible)]
}

func widen(lo, hi *float64, x float64) {
	if x < *lo {
		*lo = x
	}
	if x > *hi {
		*hi = x
	}
}
