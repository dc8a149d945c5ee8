package fov

import (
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
	spare   occluder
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
		p := found[i].Box.Min
		if p != found[i].Box.Max {
			p = found[i].Box.Center()
		}
		c.centres[i], c.visible[i] = p, int32(i)
		widen(&around.Min.X, &around.Max.X, p.X)
		widen(&around.Min.Y, &around.Max.Y, p.Y)
		widen(&around.Min.Z, &around.Max.Z, p.Z)
	}
	below, above := l.eye.Sub(around.Min), around.Max.Sub(l.eye)
	extent := geom.Vec{X: max(below.X, above.X), Y: max(below.Y, above.Y), Z: max(below.Z, above.Z)}
	c.scan.SetBox(around, eval.Filter(&l.occluders))
	for layer, view := range layers(w.candidate.world, l.occluders) {
		for c.scan.Start(view); len(c.visible) > 0 && c.scan.Next(); {
			c.tryGroup(l, found, w.views.occluders[layer], zones.LayerID(layer), extent)
		}
	}
	for n, i := range c.visible {
		if n != int(i) {
			found[n] = found[i]
		}
	}
	w.found = w.found[:first+len(c.visible)]
}

// tryGroup drops what the scan's present occluders hide.
func (c *occlusion) tryGroup(l *sight, found []Seen, kept *occluders, layer zones.LayerID, extent geom.Vec) {
	seeable, inLayers := eval.Filter(&l.filter), eval.Layers(l.filter)>>layer&1 != 0
	for lane := range store.Lanes(&c.scan.Lanes) {
		hit := zones.Hit{ID: c.scan.IDs[lane], Layer: layer}
		if l.follows && hit == l.followed {
			continue
		}
		o, self := kept.get(&c.scan, lane, &c.spare), int32(-1)
		if inLayers && seeable.MayMatch(o.categories, o.categories) { // it does not hide itself
			if i, seen := slices.BinarySearchFunc(c.visible, hit, func(i int32, h zones.Hit) int { return found[i].Compare(h) }); seen {
				self = c.visible[i]
				c.visible = slices.Delete(c.visible, i, i+1)
			}
		}
		if c.visible = query.DropHidden(&o.body, l.eye, extent, c.centres, c.visible); self >= 0 {
			i, _ := slices.BinarySearch(c.visible, self)
			c.visible = slices.Insert(c.visible, i, self)
		}
	}
}

func widen(lo, hi *float64, x float64) {
	if x < *lo {
		*lo = x
	}
	if x > *hi {
		*hi = x
	}
}
