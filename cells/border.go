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

// border moves entries between the index and the ledger. Receive and Send own it.
type border struct {
	*shared
	ledger   *ledger
	contacts []contact
	sides    []geom.Box  // outside this cell's area
	strays   []geom.Box  // around what the cell holds beyond its reach
	applied  []*handover // by the last Receive
}

type leaver struct {
	zones.Entry
	to int
}

// findLeavers looks at what touches the border or lies beyond it. It notes the
// strays, and returns the entries that belong elsewhere, by cell and entry.
func (b *border) findLeavers(world *cut.World) (leavers []leaver) {
	var scan query.Scan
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
					if to := b.config.Layout.Owner(r.Box.Center()); to != b.config.Cell {
						hit := zones.Hit{ID: r.ID, Layer: zones.LayerID(i)}
						leavers = append(leavers, leaver{zones.Entry{Hit: hit, Box: r.Box, Categories: r.Categories, Disabled: r.Disabled}, to})
					}
				}
			}
		}
	}
	slices.SortFunc(leavers, func(a, box leaver) int { return cmp.Or(cmp.Compare(a.to, box.to), a.Compare(box.Hit)) })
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

// handOver commits the leavers to the outboxes. Those whose cell is silent or
// lacks their layer, or for whom the log is too far behind, stay for now.
func (b *border) handOver(tick uint64, leavers []leaver) {
	var list []*handover
	var h *handover
	var item, components []byte
	b.mu.Lock()
	limit, accepts := b.limit, make([]bool, len(b.contacts))
	for i := range b.contacts {
		accepts[i] = b.contacts[i].heard != nil && len(b.ledger.accounts[i].outbox) < maxOutbox
	}
	b.mu.Unlock()
	for _, l := range leavers {
		if !accepts[l.to] || int(l.Layer) >= b.contacts[l.to].heard.layers {
			continue
		}
		var err error
		components, err = b.views.Pack(components[:0], l.Hit)
		if item = (&handedEntry{l.Entry, components}).append(item[:0]); err == nil && len(item) > limit {
			err = fmt.Errorf("it takes %d bytes, and a record holds %d", len(item), limit)
		}
		if err != nil {
			b.report(fmt.Errorf("cells: entry %d stays in cell %d: %w", l.ID, b.config.Cell, err))
			continue
		}
		if h == nil || h.to != l.to || len(h.data)+len(item) > limit {
			h = &handover{from: b.config.Cell, to: l.to, tick: tick}
			list = append(list, h)
		}
		h.data, h.entries = append(h.data, item...), append(h.entries, handedEntry{Entry: l.Entry})
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, h := range list {
		a := &b.ledger.accounts[h.to]
		a.lastSerial++
		h.serial, a.outbox, b.ledger.unapplied = a.lastSerial, append(a.outbox, h), append(b.ledger.unapplied, h)
		signal(a.work)
	}
}

// applyDue applies the handovers of ticks before this one. They stay in the
// ledger until all are applied: after a failure, doing them again is harmless.
func (b *border) applyDue(tick uint64) error {
	b.locked(func() { b.applied = append(b.applied[:0], b.ledger.unapplied...) })
	b.applied = slices.DeleteFunc(b.applied, func(h *handover) bool { return h.tick >= tick })
	for _, h := range b.applied {
		if err := b.apply(h); err != nil {
			b.applied = b.applied[:0]
			return err
		}
	}
	return nil
}

// retire drops the applied handovers from the ledger, and counts them. The caller holds mu.
func (b *border) retire() {
	rest := b.applied
	b.ledger.unapplied = slices.DeleteFunc(b.ledger.unapplied, func(h *handover) bool {
		if len(rest) == 0 || h != rest[0] {
			return false
		}
		if rest = rest[1:]; h.to == b.config.Cell {
			b.stats.Arrived += uint64(len(h.entries))
		} else {
			b.stats.Left += uint64(len(h.entries))
		}
		return true
	})
}

func (b *border) apply(h *handover) (err error) {
	layers, arriving := b.index.Layers(), h.to == b.config.Cell
	for _, e := range h.entries {
		if int(e.Layer) >= len(layers) {
			return fmt.Errorf("%w: the log hands over entry %d in layer %d, which the index lacks", ErrConfig, e.ID, e.Layer)
		}
		l := layers[e.Layer]
		if !arriving {
			err = l.TryRemove(e.ID)
		} else if err = l.Put(e.ID, e.Box, e.Categories); err == nil && e.Disabled {
			err = l.Disable(e.ID)
		} else if err == nil {
			err = l.Enable(e.ID)
		}
		if err != nil {
			return fmt.Errorf("cells: hand over entry %d: %w", e.ID, err)
		}
		if !arriving {
			b.views.Forget(e.Hit)
		} else if err := b.views.Unpack(e.Hit, e.components); err != nil {
			b.report(badMessage(h.from, err))
		}
	}
	return nil
}
