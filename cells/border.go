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
	b.strays = b.strays[:0]
	for i := range world.Layers {
		layer := &world.Layers[i]
		if layer.Static {
			if box, ok := layer.View.Bounds(); ok {
				b.addStray(box)
			}
			continue
		}
		for side, box := range b.sides {
			scan.SetBox(box, store.Filter{})
			for scan.Start(&layer.View); scan.Next(); {
				for lane := range store.Lanes(&scan.Lanes) {
					r := scan.Record(lane)
					if slices.ContainsFunc(b.sides[:side], r.Box.Overlaps) {
						continue
					}
					if !r.Disabled {
						b.addStray(r.Box)
					}
					if b.config.Layout.Owner(r.Box.Center()) == b.config.Cell {
						continue
					}
					e, err := latest.Get(zones.Hit{ID: r.ID, Layer: zones.LayerID(i)})
					if to := b.config.Layout.Owner(e.Box.Center()); err == nil && to != b.config.Cell {
						leavers = append(leavers, leaver{e, to})
					}
				}
			}
		}
	}
	slices.SortFunc(leavers, func(x, y leaver) int { return cmp.Or(cmp.Compare(x.to, y.to), x.Compare(y.Hit)) })
	return leavers
}

// addStray records box if it is out of reach. Past the limit, it joins the nearest.
func (b *border) addStray(box geom.Box) {
	if b.contacts[b.config.Cell].reach.Contains(box) {
		return
	}
	if box = finite(box); len(b.strays) < maxStrays {
		b.strays = append(b.strays, box)
		return
	}
	best, centre := 0, box.Center()
	for i := range b.strays {
		if b.strays[i].Distance(centre) < b.strays[best].Distance(centre) {
			best = i
		}
	}
	b.strays[best] = b.strays[best].Union(box)
}

// handOver commits the removals that are due, and then the leavers, to the
// outboxes. Leavers whose cell is silent or lacks their layer, or for whom the
// log is too far behind, stay for now.
func (b *border) handOver(tick uint64, leavers []leaver) {
	b.mu.Lock()
	limit, accepts, removals := b.limit, make([]bool, len(b.contacts)), b.ledger.departures.take(tick)
	for i := range b.contacts {
		accepts[i] = b.contacts[i].heard != nil && len(b.ledger.accounts[i].outbox) < maxOutbox
	}
	leavers = slices.DeleteFunc(leavers, func(l leaver) bool { return b.ledger.departures.holdsBack(l.Hit, tick) })
	b.mu.Unlock()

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
		e.components = nil // the buffer is reused
		h.data, h.entries = append(h.data, item...), append(h.entries, e)
		return nil
	}
	// Removals go first, or one would take away a new entry that has its ID.
	for _, r := range removals {
		b.report(add(r.to, handedEntry{Entry: zones.Entry{Hit: r.Hit}, removal: true}))
	}
	for _, l := range leavers {
		if !accepts[l.to] || int(l.Layer) >= b.contacts[l.to].heard.layers {
			continue
		}
		var err error
		if components, err = b.views.Pack(components[:0], l.Hit); err == nil {
			err = add(l.to, handedEntry{Entry: l.Entry, components: components})
		}
		if err != nil {
			b.report(fmt.Errorf("cells: entry %d stays in cell %d: %w", l.ID, b.config.Cell, err))
		}
	}
	b.locked(func() { b.ledger.enqueue(list) })
}
