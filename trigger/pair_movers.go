package trigger

import (
	"cmp"

	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/zones"
)

// entriesAMover is how many entries a whole search gets through in the time that
// one mover's pairs take.
const entriesAMover = 32

// fewMoved reports whether the changes are known, and cheaper to follow than a whole search.
func (ps *pairSearcher) fewMoved(o *PairOptions) bool {
	c, watched := &ps.hub.Cut, eval.Layers(o.Filter)|eval.Layers(*cmp.Or(o.Against, &o.Filter))
	budget, known := 0, true
	for i := range c.Now.Layers {
		if watched>>i&1 != 0 {
			budget += c.Now.Layers[i].View.Len()
		}
	}
	budget, ps.movers = budget/entriesAMover, 0
	for i := range c.Now.Layers {
		if watched&ps.changed>>i&1 != 0 {
			changes, ok := ps.hub.ChangesSince(ps.since, i)
			if known = known && ok; known {
				ps.movers += changes.Size(budget - ps.movers)
			}
		}
	}
	for _, vs := range o.Oriented {
		if watched>>vs.Layer()&1 != 0 {
			synced, ok := vs.synced.since(ps.since)
			known, budget = known && ok, budget-len(synced)
		}
	}
	return known && ps.movers <= budget
}

// searchAroundMovers lists the pairs that the changed entries of either side had and have.
func (ps *pairSearcher) searchAroundMovers() {
	for ps.moving = range ps.sides {
		side := &ps.sides[ps.moving]
		if ps.changed>>side.layer&1 == 0 || ps.moving == 1 && *side == ps.sides[0] {
			continue
		}
		ps.changes, _ = ps.hub.ChangesSince(ps.since, int(side.layer))
		parts := ps.changes.Parts()
		ps.pool.Run(parts, max(1, parts*32/(ps.movers+1)), (*pairWorker).moverRange)
		if vs := side.volumes; vs != nil {
			ps.synced, _ = vs.synced.since(ps.since)
			ps.pool.Run(len(ps.synced), 64, (*pairWorker).volumeRange)
		}
	}
}

func (w *pairWorker) moverRange(lo, hi int) {
	for part := lo; part < hi; part++ {
		w.ps.changes.Each(part, &w.change, w.admitMover)
	}
	w.finishMovers()
}

// volumeRange covers the volumes that have turned and kept their boxes.
func (w *pairWorker) volumeRange(lo, hi int) {
	side, c := &w.ps.sides[w.ps.moving], &w.change
	for _, v := range w.ps.synced[lo:hi] {
		if c.New, c.Is = side.view.Get(v.id); c.Is {
			c.Old, c.Was = c.New, true
			w.admitMover(c)
		}
	}
	w.finishMovers()
}

// mover is a change, and a scan that is open on its old box.
type mover struct {
	query.Change
	scan query.Scan
}

// admitMover keeps three movers in flight, a step apart, so that each finds in the cache
// what its last step asked for.
func (w *pairWorker) admitMover(c *query.Change) {
	if w.movers == nil {
		w.movers = new([3]mover)
	}
	ps, m := w.ps, &w.movers[w.admitted%3]
	own, other := &ps.sides[ps.moving], &ps.sides[1-ps.moving]
	m.Change = *c
	switch m.Was = c.Was && own.filter.Admits(&c.Old); {
	case m.Was:
		m.scan.SetBox(c.Old.Box, other.filter)
	case c.Is:
		m.scan.SetBox(c.New.Box, other.filter) // only to load its pages
	default:
		return
	}
	m.scan.Open(other.view)
	if base := ps.old.base; base.directory.Built() && m.Was {
		base.directory.Prefetch(ps.hub.Kernels, &pairKey{ID: c.ID(), Layer: uint8(own.layer)})
	}
	w.admitted++
	w.advanceMovers(w.admitted-2, w.admitted-3)
}

// advanceMovers takes two of them, if they exist, through the second and the third step.
func (w *pairWorker) advanceMovers(second, third int) {
	if ps := w.ps; second >= 0 && second < w.admitted {
		m := &w.movers[second%3]
		if m.scan.SelectLeaves(); ps.old.base.directory.Built() && m.Was {
			lo, hi := ps.old.base.directory.Range(ps.old.base.keys, &pairKey{ID: m.ID(), Layer: uint8(ps.sides[ps.moving].layer)})
			kernel.PrefetchSlice(ps.hub.Kernels, ps.old.base.keys[lo:hi])
		}
	}
	if third >= 0 {
		w.searchAround(&w.movers[third%3])
	}
}

func (w *pairWorker) finishMovers() {
	w.advanceMovers(w.admitted-1, w.admitted-2)
	w.advanceMovers(w.admitted, w.admitted-1)
	w.admitted = 0
	w.refine()
}

// searchAround lists a mover's present pairs, and puts all its old ones in doubt. An
// old partner that has not changed still touches the old box. If both have changed,
// the lower one finds the pair in the set.
func (w *pairWorker) searchAround(m *mover) {
	ps, c, s := w.ps, &m.Change, &m.scan
	if ps.overflowed() {
		return
	}
	own, other := &ps.sides[ps.moving], &ps.sides[1-ps.moving]
	self := zones.Hit{ID: c.ID(), Layer: own.layer}
	if c.Was {
		first := pairKey{ID: self.ID, Layer: uint8(self.Layer), OtherLayer: uint8(other.layer)}
		w.ids = s.AppendIDs(w.ids[:0])
		for _, id := range w.ids {
			if partner := (zones.Hit{ID: id, Layer: other.layer}); partner.Compare(self) < 0 {
				w.doubt(pairOf(partner, self))
			}
		}
		for _, list := range [...]*pairList{ps.old.base, ps.old.edits} {
			keys, _ := list.from(first)
			for ; len(keys) > 0 && keys[0].ID == first.ID && keys[0].Layer == first.Layer && keys[0].OtherLayer == first.OtherLayer; keys = keys[1:] {
				w.doubt(keys[0])
			}
		}
	}
	if !c.Is || !own.filter.Admits(&c.New) {
		return
	}
	s.SetBox(c.New.Box, other.filter)
	s.Start(other.view)
	w.ids = s.AppendIDs(w.ids[:0])
	for _, id := range w.ids {
		ids := [2]uint64{self.ID, id}
		if (ids[0] != ids[1] || own.layer != other.layer) && !w.add(ids[ps.moving], ids[1-ps.moving]) {
			return
		}
	}
}

func (w *pairWorker) doubt(k pairKey) {
	if k.Tag = uint32(Leave); w.ps.old.has(k) {
		w.list(k)
	}
}
