package fov

import (
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// occlusion is a worker's scratch space for lines of sight.
type occlusion struct {
	scan  query.Scan
	lines query.Lines
	spare occluder
}

// hide drops the hits whose centres are not in l's line of sight. One search around all
// the lines finds the occluders, and each is then tried on them all.
func (w *worker) hide(h *hits, l *sight) {
	c, world := &w.occlusion, w.candidate.world
	c.lines.Reset(l.eye, len(h.IDs))
	first := 0
	for _, part := range h.layers {
		c.lines.Aim(first, &world.Layers[part.layer].View, h.Refs[first:part.end])
		first = part.end
	}
	c.scan.SetBox(c.lines.Bounds(), eval.Filter(&l.occluders))
	for layer, view := range layers(world, l.occluders) {
		kept, kernels := w.views.occluders[layer], view.Base.Kernels
		first, refs := h.inLayer(zones.LayerID(layer))
		for c.scan.Start(view); c.lines.Any() && c.scan.Next(); {
			kept.prefetch(kernels, &c.scan)
			for lane := range store.Lanes(&c.scan.Lanes) {
				if l.follows && l.followed == (zones.Hit{ID: c.scan.IDs[lane], Layer: zones.LayerID(layer)}) {
					continue
				}
				self := slices.Index(refs, c.scan.Ref(lane))
				if self >= 0 {
					self += first
				}
				c.try(kernels, kept.get(&c.scan, lane, &c.spare), self, h, world, l.eye)
			}
		}
	}
	h.keep(&c.lines)
}

// try drops the lines that an occluder blocks, but for its own, or -1.
func (c *occlusion) try(kernels kernel.Set, o *occluder, self int, h *hits, world *cut.World, eye geom.Vec) {
	c.lines.Block(kernels, &o.body, self, func(i int) bool {
		var box geom.Box
		part := slices.IndexFunc(h.layers, func(part layerEnd) bool { return i < part.end })
		world.Layers[h.layers[part].layer].View.Load(&box, h.Refs[i])
		return o.blocks(eye, box.Center())
	})
}

// inLayer returns the hits in one layer, and where they start.
func (h *hits) inLayer(layer zones.LayerID) (first int, refs []store.Ref) {
	for _, part := range h.layers {
		if part.layer == layer {
			return first, h.Refs[first:part.end]
		}
		first = part.end
	}
	return 0, nil
}

// keep drops the hits whose lines are blocked.
func (h *hits) keep(lines *query.Lines) {
	h.IDs, h.Refs = query.KeepClear(lines, h.IDs), query.KeepClear(lines, h.Refs)
	if len(h.InMargin) > 0 {
		h.InMargin = query.KeepClear(lines, h.InMargin)
	}
	for i := range h.layers {
		h.layers[i].end = lines.ClearBefore(h.layers[i].end)
	}
}
