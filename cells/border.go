package cells

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// maxOutbox is how many handovers to one cell may wait for the log before
// entries stay where they are instead.
const maxOutbox = 16

// border finds the entries that leave a cell, and hands them over. Send owns it.
type border struct {
	*shared
	ledger   *ledger
	contacts []contact
	sides    []geom.Box // outside this cell's area
	strays   []geom.Box // around what the cell holds beyond its reach
	outlying []geom.Box // scratch
	halo     *halo

	rank     uint64   // of the layout that sides are of
	draining bool     // entries that it took away from this cell are still here,
	former   geom.Box // within this
}

type leaver struct {
	zones.Entry
	to int
}

// findLeavers looks at what touches the border or lies beyond it. It notes the
// strays, and returns the entries that belong elsewhere, by cell and entry.
func (b *border) findLeavers(world *cut.World) (leavers []leaver) {
	var scan query.Scan
	// Editors and Versioned commits may have changed an entry since the fence.
	latest := b.index.Snapshot()
	defer latest.Release()
	if b.rank != b.layout.rank {
		b.rank, b.sides, b.draining, b.former = b.layout.rank, outside(b.layout.areas[b.config.Cell]), true, b.zone
	}
	outlying := b.outlying[:0]
	for i := range world.Layers {
		layer := &world.Layers[i]
		if layer.Static {
			if box, ok := layer.View.Bounds(); ok {
				outlying = append(outlying, box)
			}
			continue
		}
		for side, box := range b.sides {
			scan.SetBox(box, store.Filter{None: cut.Of(b.index).Copies.Load()})
			for scan.Start(&layer.View); scan.Next(); {
				for lane := range store.Lanes(&scan.Lanes) {
					r := scan.Record(lane)
					if slices.ContainsFunc(b.sides[:side], r.Box.Overlaps) {
						continue
					}
					if !r.Disabled {
						outlying = append(outlying, r.Box)
					}
					if b.destination(r.Box.Center()) == b.config.Cell {
						continue
					}
					e, err := latest.Get(zones.Hit{ID: r.ID, Layer: zones.LayerID(i)})
					if to := b.destination(e.Box.Center()); err == nil && to != b.config.Cell {
						leavers = append(leavers, leaver{e, to})
					}
				}
			}
		}
	}
	b.updateZone(leavers)
	b.strays, b.outlying = b.strays[:0], outlying
	for _, box := range outlying {
		if !b.contacts[b.config.Cell].reach.Contains(box) {
			b.strays = addBox(b.strays, box)
		}
	}
	slices.SortFunc(leavers, func(x, y leaver) int { return cmp.Or(cmp.Compare(x.to, y.to), x.Compare(y.Hit)) })
	return leavers
}

// destination returns the cell that one of this cell's entries belongs in, given the margin.
func (b *border) destination(centre geom.Vec) int {
	areas, self := b.layout.areas, b.config.Cell
	to := areas.Owner(centre)
	if to != self && b.config.ExitMargin > 0 && areas[self].Distance(centre)-areas[to].Distance(centre) <= b.config.ExitMargin {
		return self
	}
	return to
}

// updateZone stretches the cell's area around the entries that a new layout has left outside it.
func (b *border) updateZone(leavers []leaver) {
	near := grown(b.zone, b.config.Reach)
	b.zone = b.layout.areas[b.config.Cell]
	for _, l := range leavers {
		if centre := geom.Point(l.Box.Center()); b.draining && near.Contains(centre) {
			b.zone = b.zone.Union(centre)
		}
	}
	b.contacts[b.config.Cell].reach = grown(b.zone, b.config.Reach)
}

// limitRate keeps back the leavers that a new layout took away, past its rate. The
// farthest go first, so that the zone shrinks.
func (b *border) limitRate(leavers []leaver) []leaver {
	var displaced []leaver
	for _, l := range leavers {
		if b.former.Overlaps(geom.Point(l.Box.Center())) {
			displaced = append(displaced, l)
		}
	}
	if len(displaced) <= b.layout.rate {
		return leavers
	}
	area, waits := b.layout.areas[b.config.Cell], map[zones.Hit]bool{}
	slices.SortStableFunc(displaced, func(x, y leaver) int {
		return cmp.Compare(area.Distance(y.Box.Center()), area.Distance(x.Box.Center()))
	})
	for _, l := range displaced[b.layout.rate:] {
		waits[l.Hit] = true
	}
	return slices.DeleteFunc(leavers, func(l leaver) bool { return waits[l.Hit] })
}

// addBox appends box to a list. Past the limit, it joins the nearest.
func addBox(list []geom.Box, box geom.Box) []geom.Box {
	if box = finite(box); len(list) < maxStrays {
		return append(list, box)
	}
	best, centre := 0, box.Center()
	for i := range list {
		if list[i].Distance(centre) < list[best].Distance(centre) {
			best = i
		}
	}
	list[best] = list[best].Union(box)
	return list
}

// handOver commits the removals that are due, and then the leavers, to the
// outboxes. Leavers whose cell is silent, lacks their layer or has another layout, or for
// whom the log is too far behind, stay for now.
func (b *border) handOver(tick uint64, leavers []leaver) {
	b.mu.Lock()
	limit, accepts, removals := b.limit, make([]bool, len(b.contacts)), b.ledger.departures.take(tick)
	for i := range b.contacts {
		accepts[i] = b.contacts[i].heard != nil && b.contacts[i].heard.adopted() == b.layout.rank && len(b.ledger.accounts[i].outbox) < maxOutbox
	}
	found := len(leavers)
	leavers = slices.DeleteFunc(leavers, func(l leaver) bool {
		return !accepts[l.to] || int(l.Layer) >= b.contacts[l.to].heard.layers || b.ledger.departures.holdsBack(l.Hit, tick)
	})
	b.mu.Unlock()
	if b.draining {
		leavers = b.limitRate(leavers)
		b.draining = len(leavers) < found
	}
	var carried exports
	if b.halo != nil && len(leavers) > 0 {
		carried = b.halo.carriers.export(leavers)
	}

	var list []*handover
	var h *handover
	var item, components []byte
	add := func(to int, e handedEntry) error {
		if item = e.append(item[:0]); len(item) > limit {
			return fmt.Errorf("it takes %d bytes, and a record holds %d", len(item), limit)
		}
		if h == nil || h.to != to || h.removes() != e.removal || len(h.data)+len(item) > limit {
			h = &handover{from: b.config.Cell, to: to, tick: tick}
			list = append(list, h)
		}
		e.components, e.carried = nil, nil // the buffer is reused
		h.data, h.entries = append(h.data, item...), append(h.entries, e)
		return nil
	}
	// Removals go first, or one would take away a new entry that has its ID.
	for _, r := range removals {
		b.report(add(r.to, handedEntry{Entry: zones.Entry{Hit: r.Hit}, removal: true}))
	}
	for _, l := range leavers {
		with, err := carried.of(l.Hit)
		if err == nil {
			components, err = b.views.Pack(components[:0], l.Hit)
		}
		if err == nil {
			err = add(l.to, handedEntry{Entry: l.Entry, components: components, carried: with})
		}
		if err != nil {
			b.report(fmt.Errorf("cells: entry %d stays in cell %d: %w", l.ID, b.config.Cell, err))
		}
	}
	b.locked(func() { b.ledger.enqueue(list) })
}
