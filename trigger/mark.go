package trigger

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// lookedUp is a change and the regions around it.
type lookedUp struct {
	query.Change
	both  geom.Box    // around its two boxes
	short bool        // that box is searched, not each end
	scan  *query.Scan // while that search is under way
	near  []uint32
}

// inFlight is a ring of the changes that a worker has begun on, and another of their searches.
type inFlight struct {
	changes [8]lookedUp
	scans   [4]query.Scan
}

// markRange takes each change through all steps at once if the regions are few. Otherwise
// it keeps several in flight, a step apart, so that each finds in the cache what its last
// step asked for.
func (w *watchWorker) markRange(parts *eval.Items) {
	if w.table.locator.hasTrees {
		w.markInFlight(parts)
		return
	}
	for ; parts.Next < parts.End; parts.Next++ {
		w.changes.Each(parts.Next, &w.change, func(c *query.Change) {
			if w.crowdBudget.Load() >= 0 {
				w.lookUp(&w.single, c, &w.scan)
				w.mark(&w.single)
			}
		})
	}
}

func (w *watchWorker) markInFlight(parts *eval.Items) {
	if w.flight == nil {
		w.flight = new(inFlight)
	}
	f, n := w.flight, uint(0)
	behind := func(steps uint) *lookedUp { return &f.changes[(n-steps)%uint(len(f.changes))] }
	const steps = 6
	advance := func() {
		if scan := behind(1).scan; scan != nil {
			scan.SelectLeaves()
		}
		w.list(behind(2))
		w.loadRegions(behind(3))
		w.loadPolygons(behind(4))
		w.loadGrids(behind(5))
		w.mark(behind(steps))
		n++
	}
	for ; parts.Next < parts.End; parts.Next++ {
		w.changes.Each(parts.Next, &w.change, func(c *query.Change) {
			if w.crowdBudget.Load() >= 0 {
				w.lookUp(behind(0), c, &f.scans[n%uint(len(f.scans))])
				advance()
			}
		})
		if parts.Next == parts.End-1 { // still in the loop, so that a failure has a part
			for range steps {
				advance()
			}
		}
	}
}

// fail gives up the marking, which leaves every region to find out for itself.
func (w *watchWorker) fail(parts *eval.Items) string {
	w.crowdBudget.Store(-1)
	if parts.Next, w.flight = parts.End, nil; w.testing == nil {
		return "trigger.regions"
	}
	return w.testing.name()
}

// lookUp lists the regions around a change, or begins a search for them.
func (w *watchWorker) lookUp(l *lookedUp, c *query.Change, scan *query.Scan) {
	locator := &w.table.locator
	l.Change, l.both, l.near = *c, c.Old.Box.Union(c.New.Box), l.near[:0]
	switch l.short = c.Was && c.Is && longest(l.both) <= locator.reach; {
	case l.short && locator.open(scan, l.both):
		l.scan = scan
	case l.short:
		locator.near(scan, l.both, l.add)
	default:
		if c.Was {
			locator.near(scan, c.Old.Box, l.add)
		}
		if c.Is {
			locator.near(scan, c.New.Box, l.add)
		}
	}
}

func (l *lookedUp) add(slot uint32) { l.near = append(l.near, slot) }

// list ends the search, and starts loading the regions' addresses.
func (w *watchWorker) list(c *lookedUp) {
	if c.scan != nil {
		takeSlots(c.scan, c.add)
		c.scan = nil
	}
	if len(c.near) > crowd && w.crowdBudget.Add(-int64(len(c.near))) < 0 {
		c.near = c.near[:0]
	}
	kernel.PrefetchAt(w.hub.Kernels, w.table.regions, c.near)
}

func (w *watchWorker) loadRegions(c *lookedUp) {
	const startOfShape = 128
	for _, slot := range c.near {
		if r := w.table.regions[slot]; w.table.plain.has(slot) {
			kernel.PrefetchPart(w.hub.Kernels, r, 0, startOfShape)
		} else {
			r.prefetch(w.hub.Kernels, startOfShape)
		}
	}
}

// loadPolygons asks for a small polygon's vertices, or the heads of a large one's grids.
func (w *watchWorker) loadPolygons(c *lookedUp) {
	for _, slot := range c.near {
		kernel.PrefetchBehind(w.hub.Kernels, &w.table.regions[slot].shape)
	}
}

func (w *watchWorker) loadGrids(c *lookedUp) {
	for _, slot := range c.near {
		query.PrefetchGrid(w.hub.Kernels, &w.table.regions[slot].shape, &c.both)
	}
}

// mark finds the regions in which a change alters its entry's standing, and empties its list.
func (w *watchWorker) mark(c *lookedUp) {
	t, hit := w.table, zones.Hit{ID: c.ID(), Layer: w.layer}
	onlyMoved := c.short && c.Old.Categories == c.New.Categories && c.Old.Disabled == c.New.Disabled
	for _, slot := range c.near {
		if t.stale.sharedHas(slot) { // it will query, and its shape may have yet to catch up
			continue
		}
		r := t.regions[slot]
		def := &plainRegion
		if !t.plain.has(slot) {
			def = &r.def
		}
		if w.testing = r; !def.counts(hit, w.static) || onlyMoved && def.ExitMargin == 0 && !query.Straddles(&r.shape, &c.both) {
			continue
		}
		if def.standing(&r.shape, &c.Old, c.Was) != def.standing(&r.shape, &c.New, c.Is) {
			w.retests = append(w.retests, order.Record{ID: uint64(slot), Other: hit.ID, OtherLayer: uint8(hit.Layer)})
		}
	}
	w.testing, c.near = nil, c.near[:0]
}

// plainRegion stands in for the description of a plain region, to spare a cache miss.
var plainRegion Region

// isPlain reports whether d counts entries, and gives them their standing, as plainRegion does.
func (d *Region) isPlain() bool {
	return d.Filter == zones.Filter{} && d.Target == Dynamic && d.ExitMargin == 0 && !d.SkipFollowed
}

func longest(b geom.Box) float64 {
	return max(b.Max.X-b.Min.X, b.Max.Y-b.Min.Y, b.Max.Z-b.Min.Z)
}

// standing is all that a region's events depend on about an entry.
type standing uint8

const (
	outside standing = iota
	inMargin
	inside
)

func (d *Region) standing(placed *geom.Shape, e *write.Record, present bool) standing {
	switch f := eval.Filter(&d.Filter); {
	case !present || !f.Admits(e):
		return outside
	case placed.Overlaps(e.Box):
		return inside
	case d.ExitMargin > 0 && placed.Near(e.Box, d.ExitMargin):
		return inMargin
	}
	return outside
}
