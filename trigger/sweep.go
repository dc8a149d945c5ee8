package trigger

import (
	"cmp"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// sweeper finds the entries that went through swept regions on the way to a cut.
// An entry that moved looks for the regions along its path. A region that moved
// looks for the entries along its own that did not.
type sweeper struct {
	hub   *cut.Hub
	table *table
	pool  eval.Pool[sweepWorker]

	seq    uint64 // of the last cut seen
	passes passes

	// The search in progress.
	static zones.LayerSet
	diff   query.Diff
	layer  zones.LayerID
	moved  []uint32 // regions
	failed bitset   // those whose shapes are not to be asked again
}

type sweepWorker struct {
	*sweeper
	pathSearch
	change  query.Change
	found   []pass
	testing bool // it is asking the shape of the region in slot
	slot    uint32
}

func (s *sweeper) init(hub *cut.Hub, t *table) {
	s.hub, s.table = hub, t
	s.pool.Init(hub, "trigger.regions", func(w *sweepWorker) { w.sweeper = s })
}

// run adds the passes of the index's cut, unless it has seen that cut.
func (s *sweeper) run() (err error) {
	c, t := &s.hub.Cut, s.table
	if s.seq == c.Seq {
		return nil
	}
	if s.seq = c.Seq; t.interest.swept == 0 || c.Before == nil {
		return nil
	}
	s.static, s.failed = zones.LayerSet(s.hub.Static.Load()), withLen(s.failed[:0], len(t.alive))
	for i := range c.Before.Layers {
		s.diff, s.layer = query.Diff{From: &c.Before.Layers[i].View, To: &c.Now.Layers[i].View}, zones.LayerID(i)
		parts := s.diff.Parts()
		if size := s.diff.Size(64 * parts); size > 0 {
			err = cmp.Or(err, s.pool.Guard(parts, max(1, parts*64/size), (*sweepWorker).sweepEntries, (*sweepWorker).fail))
		}
	}
	s.diff, s.moved = query.Diff{}, eval.Reuse(s.moved, t.interest.swept)
	for slot := range t.following.all() {
		if t.sweeping.has(slot) && t.regions[slot].shift != (geom.Vec{}) && !t.regions[slot].fresh {
			s.moved = append(s.moved, slot)
		}
	}
	err = cmp.Or(err, s.pool.Guard(len(s.moved), 32, (*sweepWorker).sweepRegions, (*sweepWorker).fail))

	for w := range s.pool.All {
		for _, p := range w.found {
			t.mustVisit.add(p.slot)
		}
		s.passes = append(s.passes, w.found...)
		w.found, w.hits = eval.Reuse(w.found, len(w.found)+1024), eval.Reuse(w.hits, 1024)
		w.scan = query.Scan{} // it would keep an old version alive
	}
	s.passes.tidy(s.seq)
	return err
}

func (w *sweepWorker) sweepEntries(parts *eval.Items) {
	for ; parts.Next < parts.End; parts.Next++ {
		w.diff.Each(parts.Next, &w.change, func(c *query.Change) {
			if c.Travelled() && c.Old.Box != c.New.Box {
				c.Old.Categories &^= w.hub.Copies.Load() &^ c.New.Categories // the move of an entry that has just been handed here counts
				w.sweepEntry(c)
			}
		})
	}
}

// sweepEntry searches along an entry's move. To a geographic region, a hop across the
// antimeridian is two short paths instead, one at each end of the map.
func (w *sweepWorker) sweepEntry(c *query.Change) {
	w.sweepPath(c, c.Old.Box, c.New.Box)
	if w.table.interest.sweptGeo == 0 {
		return
	}
	if turn := shortWay(c.New.Box.Center().X - c.Old.Box.Center().X); turn.X != 0 {
		w.sweepPath(c, c.Old.Box, c.New.Box.Translate(turn))
		w.sweepPath(c, c.Old.Box.Translate(turn.Scale(-1)), c.New.Box)
	}
}

func (w *sweepWorker) sweepPath(c *query.Change, from, to geom.Box) {
	hit := zones.Hit{ID: c.New.ID, Layer: w.layer}
	watchers := sweptFilter(c.New.Categories, w.layer, w.static)
	for p := range projections {
		view := &w.table.locator.views[p]
		if view.Len() == 0 {
			continue
		}
		near := w.along(view, p.apply(from), p.apply(to), watchers, false)
		for i := range near {
			slot := uint32(near[i].ID)
			r := w.table.regions[slot]
			f := eval.Filter(&r.def.Filter)
			if !r.fresh && r.def.counts(hit, w.static) && f.Admits(&c.Old) && f.Admits(&c.New) && w.mayPass(slot, &c.Old.Box, &c.New.Box) {
				w.add(pass{slot: slot, Hit: hit}, c.Old.Box, c.New.Box)
			}
		}
	}
}

func (w *sweepWorker) sweepRegions(items *eval.Items) {
	c := &w.hub.Cut
	for ; items.Next < items.End; items.Next++ {
		slot := w.moved[items.Next]
		r := w.table.regions[slot]
		f := eval.Filter(&r.def.Filter)
		from, to := r.move()
		for rest := r.def.layers(1<<len(c.Before.Layers)-1, w.static); rest != 0; rest &= rest - 1 {
			layer := lowest(rest)
			for _, e := range w.along(&c.Now.Layers[layer].View, from, to, f, true) {
				hit := zones.Hit{ID: e.ID, Layer: layer}
				if r.def.skips(hit) || !w.mayPass(slot, &e.Box, &e.Box) {
					continue
				}
				if old, ok := eval.Get(c.Before, hit); ok && old.Box == e.Box && old.TeleportStamp == e.TeleportStamp && f.Admits(&old) {
					w.add(pass{slot: slot, Hit: hit}, e.Box, e.Box)
				}
			}
		}
	}
}

// mayPass reports whether a move passed through a region, or cannot be tested.
func (w *sweepWorker) mayPass(slot uint32, from, to *geom.Box) bool {
	r := w.table.regions[slot]
	if r.def.Follow != nil && r.jumped {
		return false
	}
	if w.failed.sharedHas(slot) {
		return true
	}
	start := *from
	if r.def.Follow != nil {
		start = r.shifted(start)
	}
	w.testing, w.slot = true, slot
	passed := passesThrough(&r.shape, start, *to)
	w.testing = false
	return passed
}

// add keeps a pass, with its move if the region's shape could not be asked.
func (w *sweepWorker) add(p pass, from, to geom.Box) {
	if w.failed.sharedHas(p.slot) {
		if r := w.table.regions[p.slot]; r.def.Follow != nil {
			back := r.anchor.Scale(-1)
			from, to = from.Translate(r.shift).Translate(back), to.Translate(back)
		}
		p.untested = &untestedMove{finiteBox(from), finiteBox(to), w.seq}
	}
	w.found = append(w.found, p)
}

// fail has the item done again without the shape that failed. What it has found
// already is then found twice, which tidy mends.
func (w *sweepWorker) fail(items *eval.Items) string {
	if !w.testing {
		items.Next++
		return "trigger.regions"
	}
	w.testing = false
	w.failed.sharedSet(w.slot, true)
	return w.table.regions[w.slot].name()
}

// A swept region's categories in the locator sum up what it looks for, so that an
// entry's search skips whole subtrees of regions that do not count it. Sets that
// do not fit are folded, which only lets more regions through.
const (
	// Bits 0 to 31 are the categories of which an entry needs one.
	needsNoCategory = 1 << 32
	watchesDynamic  = 1 << 33
	watchesStatic   = 1 << 34
	layersShift     = 35 // eight bits: its layers
	noneShift       = 43 // the rest: the lowest categories of Filter.None
)

func foldCategories(c uint64) uint64 { return uint64(uint32(c | c>>32)) }

func sweptCategories(d *Region) (c uint64) {
	if !d.Swept {
		return 0
	}
	if c = foldCategories(cmp.Or(d.Filter.All&-d.Filter.All, d.Filter.Any)); c == 0 {
		c = needsNoCategory
	}
	for layers := uint64(eval.Layers(d.Filter)); layers != 0; layers >>= 8 {
		c |= layers & 0xff << layersShift
	}
	c |= [...]uint64{Dynamic: watchesDynamic, Static: watchesStatic, Both: watchesDynamic | watchesStatic}[d.Target]
	return c | d.Filter.None<<noneShift
}

// sweptFilter admits the swept regions that may count an entry.
func sweptFilter(categories uint64, layer zones.LayerID, static zones.LayerSet) store.Filter {
	return store.Filter{
		Any:  foldCategories(categories) | needsNoCategory,
		All:  watchesDynamic<<(static>>layer&1) | 1<<(layersShift+layer%8),
		None: categories << noneShift,
	}
}
