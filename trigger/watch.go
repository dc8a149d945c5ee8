package trigger

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// watch follows the index from cut to cut, to tell which regions need a query.
//
// When few entries changed, each change is looked up among the regions, and
// marks those in which its entry's standing changed. Otherwise all are marked.
// Marked regions are then evaluated in the same way, so both give the same events.
type watch struct {
	seq, loads uint64 // of the last cut seen
	layers     []layerWatch
	all        zones.LayerSet
	static     zones.LayerSet
	interest   interest

	alive     bitset
	stale     bitset // what is inside may have changed
	restless  bitset // needs a visit all the same: for a Dwell, or a pass
	following bitset
	sweeping  bitset
	passes    []pass // through swept regions on the way to this cut, in order
}

type layerWatch struct {
	stamp   store.StateID
	changed uint64 // the serial of the last evaluation to find it changed
}

// interest counts the regions that watch each kind of layer.
type interest struct{ dynamic, static, swept int }

func (n *interest) add(d *Region, by int) {
	if d.Target != Static {
		n.dynamic += by
	}
	if d.Target != Dynamic {
		n.static += by
	}
	if d.Swept {
		n.swept += by
	}
}

// pass is an entry that went through a region between two cuts.
type pass struct {
	slot uint32
	zones.Hit
}

// Where more than a crowd of regions overlap, marking costs changes times
// regions. It is given up once it has cost about as much as querying for all.
const (
	crowd         = 32
	leastPatience = 1 << 15
)

// observe brings the marks up to date with the index's cut.
func (rs *Regions) observe() (sparse bool, err error) {
	c := &rs.hub.Cut
	if c.Seq == rs.seq && rs.layers != nil {
		return true, nil
	}
	consecutive := c.Seq == rs.seq+1
	rs.seq, rs.passes, sparse = c.Seq, rs.passes[:0], true
	// Looking a change up among the regions costs about half of what querying for one does.
	budget := 2 * (rs.everyTick.count() + len(rs.queued))
	rs.patience.Store(int64(leastPatience + 8*budget))
	for i := range c.Now.Layers {
		layer := &c.Now.Layers[i]
		if i == len(rs.layers) {
			rs.layers = append(rs.layers, layerWatch{})
		}
		watchers := rs.interest.dynamic
		if rs.all |= 1 << i; layer.Static {
			rs.static, watchers = rs.static|1<<i, rs.interest.static
		}
		w := &rs.layers[i]
		if w.stamp == layer.View.StateID() {
			continue
		}
		w.stamp, w.changed = layer.View.StateID(), rs.serial
		if watchers == 0 {
			continue
		}
		if c.Before == nil || i >= len(c.Before.Layers) {
			sparse = false
			continue
		}
		rs.diff, rs.diffLayer = query.Diff{From: &c.Before.Layers[i].View, To: &layer.View}, zones.LayerID(i)
		size := rs.diff.Size(budget)
		budget -= size
		sparse = sparse && consecutive && budget >= 0
		if rs.marking = sparse; sparse || rs.interest.swept > 0 {
			parts := rs.diff.Parts()
			err = cmp.Or(err, rs.runner.Try(parts, max(1, parts*64/(size+1)), rs.diffRange))
			sparse = sparse && rs.patience.Load() >= 0
		}
	}
	if rs.diff = (query.Diff{}); !sparse || err != nil {
		copy(rs.stale, rs.alive)
	}
	rs.collectPasses()
	return sparse, err
}

func (rs *Regions) collectPasses() {
	for _, w := range rs.workers {
		if w != nil {
			rs.passes, w.passes = append(rs.passes, w.passes...), w.passes[:0]
		}
	}
	slices.SortFunc(rs.passes, func(a, b pass) int { return cmp.Or(cmp.Compare(a.slot, b.slot), a.Compare(b.Hit)) })
	for _, p := range rs.passes {
		rs.restless.add(p.slot)
	}
}

func (rs *Regions) diffSome(lo, hi, id int) {
	w := rs.worker(id)
	for part := lo; part < hi; part++ {
		rs.diff.Each(part, &w.change, func(c *query.Change) { rs.notice(w, c) })
	}
}

// notice finds the regions that one change concerns.
func (rs *Regions) notice(w *worker, c *query.Change) {
	hit := zones.Hit{ID: c.ID(), Layer: rs.diffLayer}
	if rs.marking && rs.patience.Load() >= 0 {
		rs.mark(w, c, hit)
	}
	if rs.interest.swept > 0 && c.Travelled() && c.Old.Box != c.New.Box {
		rs.locator.near(&w.scan, c.Old.Box.Union(c.New.Box), store.Filter{Any: sweptCategory}, func(slot uint32) {
			if r := &rs.regions[slot]; !r.fresh && rs.counts(r, hit) && r.crossed(c) {
				w.passes = append(w.passes, pass{slot, hit})
			}
		})
	}
}

// mark marks the regions in which a change alters its entry's standing.
func (rs *Regions) mark(w *worker, c *query.Change, hit zones.Hit) {
	w.near = w.near[:0]
	list := func(slot uint32) {
		kernel.Prefetch(rs.hub.Kernels, &rs.regions[slot].def)
		kernel.Prefetch(rs.hub.Kernels, &rs.regions[slot].shape)
		w.near = append(w.near, slot)
	}
	both := c.Old.Box.Union(c.New.Box)
	short := c.Was && c.Is && longest(both) <= rs.locator.reach
	if short {
		rs.locator.near(&w.scan, both, store.Filter{}, list)
	}
	if !short && c.Was {
		rs.locator.near(&w.scan, c.Old.Box, store.Filter{}, list)
	}
	if !short && c.Is {
		rs.locator.near(&w.scan, c.New.Box, store.Filter{}, list)
	}
	if len(w.near) > crowd && rs.patience.Add(-int64(len(w.near))) < 0 {
		return
	}
	onlyMoved := short && c.Old.Categories == c.New.Categories && c.Old.Disabled == c.New.Disabled
	const ahead = 3
	for i := -ahead; i < len(w.near); i++ {
		if i+ahead < len(w.near) {
			kernel.PrefetchBehind(rs.hub.Kernels, &rs.regions[w.near[i+ahead]].shape) // a small polygon's vertices
		}
		if i < 0 {
			continue
		}
		r := &rs.regions[w.near[i]]
		if !rs.counts(r, hit) || onlyMoved && r.def.ExitMargin == 0 && (r.shape.Covers(both) || !r.shape.Overlaps(both)) {
			continue
		}
		if r.standing(&c.Old, c.Was) != r.standing(&c.New, c.Is) {
			rs.stale.sharedSet(w.near[i], true)
		}
	}
}

func longest(b geom.Box) float64 {
	return max(b.Max.X-b.Min.X, b.Max.Y-b.Min.Y, b.Max.Z-b.Min.Z)
}

func (rs *Regions) counts(r *region, h zones.Hit) bool {
	return r.def.layers(1<<h.Layer, rs.static) != 0 && !r.def.skips(h)
}

// standing is all that a region's events depend on about an entry.
type standing uint8

const (
	outside standing = iota
	inMargin
	inside
)

func (r *region) standing(e *write.Record, present bool) standing {
	switch f := r.def.filter(); {
	case !present || !f.Admits(e):
		return outside
	case r.shape.Overlaps(e.Box):
		return inside
	case r.def.ExitMargin > 0 && r.shape.Near(e.Box, r.def.ExitMargin):
		return inMargin
	}
	return outside
}

// crossed reports whether an entry touched the region on its way to somewhere outside.
func (r *region) crossed(c *query.Change) bool {
	f := r.def.filter()
	return f.Admits(&c.Old) && f.Admits(&c.New) && !r.shape.Overlaps(c.New.Box) && r.shape.Crosses(c.Old.Box, c.New.Box)
}

// passesOf returns the passes through one region.
func (w *watch) passesOf(slot uint32) []pass {
	find := func(slot uint32) int {
		i, _ := slices.BinarySearchFunc(w.passes, slot, func(p pass, slot uint32) int { return cmp.Compare(p.slot, slot) })
		return i
	}
	return w.passes[find(slot):find(slot+1)]
}
