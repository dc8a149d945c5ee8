package fov

import (
	"fmt"
	"sync"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/zones"
)

// bridge is the views as their cell sees them. The interface remote.Views
// describes its methods.
type bridge struct {
	*Views
	self, cells int
	fixed       *catalog
	rounds      [3]round // by tick: one being asked, one answered, one merged
	travellers  travellers

	// For handovers, one entry at a time.
	handedOver table
	encoded    codec.Writer

	ghostMu     sync.Mutex
	ghostSerial uint64 // of the results that ghosts was made from
	ghosts      map[zones.Hit]Seen
	ghostValues table
}

func (b *bridge) Join(hub *cut.Hub, self, n int) bool {
	if hub != b.base.Hub || !b.inCell.CompareAndSwap(false, true) {
		return false
	}
	b.self, b.cells, b.rounds, b.travellers = self, n, [3]round{}, travellers{}
	return true
}

func (b *bridge) Leave() { b.inCell.Store(false) }

func (b *bridge) Begin() []*deps.Resource {
	b.fixed = b.catalog.Load()
	return b.fixed.stores
}

func (b *bridge) Pack(dst []byte, h zones.Hit) ([]byte, error) {
	return b.pack(dst, h, b.fixed.portable)
}

func (b *bridge) pack(dst []byte, h zones.Hit, selected Selection) ([]byte, error) {
	s := Seen{Hit: h, selected: selected}
	b.handedOver.fetch(b.fixed, &s, 0)
	w := codec.NewWriter(dst)
	err := b.fixed.writeValues(w, &s, &b.encoded)
	return w.Data, err
}

func (b *bridge) Unpack(h zones.Hit, data []byte) error {
	r, s, k := codec.NewReader(data), Seen{Hit: h}, b.fixed
	unknown, err := b.handedOver.readValues(&r, k, k.portable, &s, 0)
	for i := range k.portable.each(maxComponents) {
		if s.selected&(1<<i) != 0 {
			b.handedOver.columns[i].store(0, h)
		} else {
			k.components[i].remove(h)
		}
	}
	switch {
	case r.End() != nil:
		return r.Err
	case unknown > 0:
		return fmt.Errorf("fov: entry %d came with %d components that have no Set here", h.ID, unknown)
	}
	return err
}

func (b *bridge) Forget(h zones.Hit) {
	for i := range b.fixed.portable.each(maxComponents) {
		b.fixed.components[i].remove(h)
	}
}

// Ghost returns a remote entry with every component that any observer got.
// The table is made on the first call of a tick, so it costs nothing unused.
func (b *bridge) Ghost(h zones.Hit) (Seen, bool) {
	b.ghostMu.Lock()
	defer b.ghostMu.Unlock()
	if b.ghostSerial != b.results.serial {
		if b.ghostSerial = b.results.serial; b.ghosts == nil {
			b.ghosts = map[zones.Hit]Seen{}
		}
		clear(b.ghosts)
		for _, travels := range []bool{true, false} { // an owner's answer goes over a copy, which may be old
			for _, o := range b.results.due {
				if b.fresh(o) && !o.removed.Load() && b.travels(o) == travels {
					b.addGhosts(o.seen)
				}
			}
		}
	}
	s, ok := b.ghosts[h]
	if s.selected == Nothing { // as in a result, so that the two compare equal
		s.table, s.row = nil, 0
	}
	return s, ok
}

func (b *bridge) addGhosts(seen []Seen) {
	for _, s := range seen {
		if s.Ghost {
			b.addGhost(s)
		}
	}
}

func (b *bridge) addGhost(s Seen) {
	known, ok := b.ghosts[s.Hit]
	if !ok {
		known.row = int32(len(b.ghosts))
	}
	b.ghostValues.adopt(&s, int(known.row))
	s.selected, s.Change, s.Updated = s.selected|known.selected, Unchanged, false
	b.ghosts[s.Hit] = s
}
