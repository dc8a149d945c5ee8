package cells

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// copyState is what a cell knows of a copy, besides what its index holds.
type copyState struct {
	owner int
	from  int    // the cell that has handed it to the owner, until the owner has sent it; else -1
	tick  uint64 // at which the owner last sent it
}

// stage writes the neighbours' entries to the index, and removes the copies that have gone.
// It compares with the index itself, which undoes the user's writes to a copy.
func (h *halo) stage(tick uint64) error {
	h.copiesMu.Lock()
	defer h.copiesMu.Unlock()
	if h.ctx.Err() != nil {
		return ErrClosed
	}
	snap, layers, self := h.index.Snapshot(), h.index.Layers(), h.config.Cell
	defer snap.Release()
	if n, _ := snap.Count(finite(space()).Shape(), zones.Filter{All: Copy}); n > len(h.copies) {
		h.report(fmt.Errorf("%w: entries of this cell have the category Copy, and will not be saved or handed over", ErrConfig))
	}
	cover := &coverage{late: slices.Clone(h.lockstep.lacking), wants: h.wants, holds: make([][]geom.Box, len(h.neighbours))}
	unheard, lacking := make([]bool, len(h.neighbours)), make([][]int, len(h.neighbours))
	lacking[self] = h.lockstep.lacking
	for i := range h.neighbours {
		n, k := &h.neighbours[i], &h.lockstep.contacts[i]
		if i == self {
			continue
		}
		e, m := k.announced(), n.message
		if e != nil {
			cover.holds[i] = e.holds
		}
		if m != nil && m.hasStatic {
			n.static, n.staticSum = m.static, m.staticSum
		}
		// One that has not heard this cell has sent what it wanted in an earlier tick or run.
		unheard[i] = k.heard == nil || len(cover.holds[i]) == 0 || n.near && (m == nil || m.epoch != h.lockstep.ledger.epoch || m.staticSum != n.staticSum || slices.Contains(m.lacking, self))
		if unheard[i] {
			cover.late = append(cover.late, i)
		}
		if m == nil {
			continue
		}
		lacking[i], cover.late = m.lacking, append(cover.late, m.lacking...)
		for _, list := range [][]copied{m.dynamic, n.static} {
			for j := range list {
				if err := h.put(snap, layers, &list[j], copyState{i, -1, tick}); err != nil {
					return err
				}
			}
		}
	}
	cover.late = slices.DeleteFunc(cover.late, func(cell int) bool { return cell == self })
	h.coverage.Store(cover)
	h.noteHanded(tick)
	for hit, c := range h.copies {
		if c.tick == tick {
			continue
		}
		settle := h.drop
		if unheard[c.owner] || slices.Contains(lacking[c.owner], c.from) {
			settle = h.keep
		}
		if err := settle(snap, layers[hit.Layer], hit); err != nil {
			return err
		}
	}
	h.locked(func() { h.stats.Copies = len(h.copies) })
	return nil
}

// noteHanded gives the copies that nobody has sent the owners that they were handed to.
func (h *halo) noteHanded(tick uint64) {
	for i, n := range h.neighbours {
		if n.message == nil {
			continue
		}
		for _, handed := range n.message.handed {
			if c, ok := h.copies[handed.Hit]; ok && c.tick != tick && c.owner == i {
				h.copies[handed.Hit] = copyState{handed.to, i, c.tick}
			}
		}
	}
}

func (h *halo) put(snap zones.Snapshot, layers []*zones.Layer, c *copied, state copyState) error {
	old, absent := snap.Get(c.Hit)
	if _, known := h.copies[c.Hit]; int(c.Layer) >= len(layers) || absent == nil && !known && old.Categories&Copy == 0 {
		return nil // this cell has its own, such as scenery that both have loaded
	}
	h.copies[c.Hit] = state
	h.views.SetCopy(c.Hit, c.components)
	err := h.write(layers[c.Layer], c.Entry, c.teleported, old, absent == nil)
	if bad := h.setVolume(c.Hit, c.Categories|Copy, c.volume); bad != nil {
		h.report(badMessage(state.owner, bad))
	}
	return err
}

// keep holds a copy whose owner is late as the last cut had it. Otherwise it could expire,
// or a write of the user's could make it this cell's own, to be saved and handed over.
func (h *halo) keep(snap zones.Snapshot, l *zones.Layer, hit zones.Hit) error {
	last := cut.Of(h.index).Cut.Now
	if int(hit.Layer) >= len(last.Layers) {
		return nil
	}
	r, was := last.Layers[hit.Layer].View.Get(hit.ID)
	if !was {
		return nil
	}
	old, absent := snap.Get(hit)
	return h.write(l, zones.Entry{Hit: hit, Box: r.Box, Categories: r.Categories, Disabled: r.Disabled}, false, old, absent == nil)
}

// write stages what it takes to turn old, if it is present, into a copy of e.
func (h *halo) write(l *zones.Layer, e zones.Entry, teleported bool, old zones.Entry, present bool) (err error) {
	if e.Categories |= Copy; !present || old.Box != e.Box || old.Categories != e.Categories || h.expiring>>e.Layer&1 != 0 {
		err = l.Put(e.ID, e.Box, e.Categories)
	}
	if teleported {
		err = errors.Join(err, l.Teleport(e.ID, e.Box))
	}
	if e.Disabled && !old.Disabled {
		err = errors.Join(err, l.Disable(e.ID))
	} else if old.Disabled && !e.Disabled {
		err = errors.Join(err, l.Enable(e.ID))
	}
	return err
}

func (h *halo) drop(snap zones.Snapshot, l *zones.Layer, hit zones.Hit) error {
	delete(h.copies, hit)
	h.views.SetCopy(hit, nil)
	if e, err := snap.Get(hit); err == nil && e.Categories&Copy == 0 {
		return nil // the user has made a new entry with its ID
	}
	return errors.Join(h.setVolume(hit, 0, nil), l.TryRemove(hit.ID))
}

func (h *halo) setVolume(hit zones.Hit, categories uint64, data []byte) error {
	if volumes := remote.VolumesOf(h.carriers.hub, hit.Layer); volumes != nil {
		return volumes.Import(hit.ID, categories, data)
	}
	return nil
}

// forget is for a copy whose entry has arrived.
func (h *halo) forget(hit zones.Hit) {
	h.copiesMu.Lock()
	defer h.copiesMu.Unlock()
	delete(h.copies, hit)
	h.views.SetCopy(hit, nil)
}

// keepAsCopy makes a copy of an entry that is leaving, so that to regions, pairs and
// views it never goes. It leaves the write to the index to the caller.
func (h *halo) keepAsCopy(e zones.Entry, to int) error {
	if components, err := h.views.Share(nil, e.Hit); err == nil {
		h.views.SetCopy(e.Hit, components)
	}
	h.copiesMu.Lock()
	defer h.copiesMu.Unlock()
	h.copies[e.Hit] = copyState{owner: to, from: h.config.Cell}
	return h.setVolume(e.Hit, e.Categories|Copy, h.carriers.volume(nil, e.Hit))
}

// close stages the removal of every copy.
func (h *halo) close() {
	h.copiesMu.Lock()
	defer h.copiesMu.Unlock()
	layers := h.index.Layers()
	for hit := range h.copies {
		_ = h.drop(zones.Snapshot{}, layers[hit.Layer], hit) // the index may be closed already
	}
}
