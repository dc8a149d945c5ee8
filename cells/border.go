package cells

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/zones"
)

// maxOutbox is how many handovers to one cell may wait for the log before
// entries stay where they are instead.
const maxOutbox = 16

type leaver struct {
	zones.Entry
	to int
}

// patrol looks at what touches the border or lies beyond it. It notes the
// strays, and returns the entries that belong elsewhere, by cell and entry.
func (c *Cell) patrol() (leavers []leaver) {
	var scan query.Scan
	c.strays = c.strays[:0]
	for i := range c.hub.Cut.Now.Layers {
		layer := &c.hub.Cut.Now.Layers[i]
		if layer.Static {
			if b, ok := layer.View.Bounds(); ok {
				c.noteStray(b)
			}
			continue
		}
		for side, box := range c.sides {
			scan.SetBox(box, store.Filter{})
			for scan.Start(&layer.View); scan.Next(); {
				for lane := range store.Lanes(&scan.Lanes) {
					r := scan.Record(lane)
					if slices.ContainsFunc(c.sides[:side], r.Box.Overlaps) {
						continue
					}
					if !r.Disabled {
						c.noteStray(r.Box)
					}
					if to := c.config.Layout.Owner(r.Box.Center()); to != c.config.Cell {
						hit := zones.Hit{ID: r.ID, Layer: zones.LayerID(i)}
						leavers = append(leavers, leaver{zones.Entry{Hit: hit, Box: r.Box, Categories: r.Categories, Disabled: r.Disabled}, to})
					}
				}
			}
		}
	}
	slices.SortFunc(leavers, func(a, b leaver) int { return cmp.Or(cmp.Compare(a.to, b.to), a.Compare(b.Hit)) })
	return leavers
}

// noteStray records b if it is out of reach. Past the limit, it joins the nearest.
func (c *Cell) noteStray(b geom.Box) {
	if c.contacts[c.config.Cell].reach.Contains(b) {
		return
	}
	if b = finite(b); len(c.strays) < maxStrays {
		c.strays = append(c.strays, b)
		return
	}
	best, centre := 0, b.Center()
	for i := range c.strays {
		if c.strays[i].Distance(centre) < c.strays[best].Distance(centre) {
			best = i
		}
	}
	c.strays[best] = c.strays[best].Union(b)
}

// handOver commits the leavers to the outboxes. Those whose cell is silent or
// lacks their layer, or for whom the log is too far behind, stay for now.
func (c *Cell) handOver(tick uint64, leavers []leaver) {
	var list []*handover
	var h *handover
	var item, components []byte
	willing := make([]bool, len(c.peers))
	c.mu.Lock()
	limit := c.limit
	for i := range c.peers {
		willing[i] = c.contacts[i].heard != nil && len(c.peers[i].outbox) < maxOutbox
	}
	c.mu.Unlock()
	for _, l := range leavers {
		if !willing[l.to] || int(l.Layer) >= c.contacts[l.to].heard.layers {
			continue
		}
		var err error
		components, err = c.views.Pack(components[:0], l.Hit)
		if item = (&traveller{l.Entry, components}).append(item[:0]); err == nil && len(item) > limit {
			err = fmt.Errorf("it takes %d bytes, and a record holds %d", len(item), limit)
		}
		if err != nil {
			c.report(fmt.Errorf("cells: entry %d stays in cell %d: %w", l.ID, c.config.Cell, err))
			continue
		}
		if h == nil || h.to != l.to || len(h.data)+len(item) > limit {
			h = &handover{from: c.config.Cell, to: l.to, tick: tick}
			list = append(list, h)
		}
		h.data, h.entries = append(h.data, item...), append(h.entries, traveller{Entry: l.Entry})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range list {
		p := &c.peers[h.to]
		p.sent++
		h.serial, p.outbox, c.held = p.sent, append(p.outbox, h), append(c.held, h)
		signal(p.work)
	}
}
