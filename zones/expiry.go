package zones

import (
	"fmt"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/write"
)

// Expiry removes the entries of a layer that have not been written for some ticks.
// Make one with [NewExpiry]. It is safe for concurrent use.
type Expiry struct {
	layer *Layer
	ticks uint64

	// The layer's lock guards the rest.
	times    writeTimes
	doubtful []uint64 // IDs whose entries may have come or gone since the last fence
	partial  bool     // the layer may hold entries that times lacks
	expired  []uint64 // by the last fence
	journal  expiryJournal
}

// NewExpiry makes a layer's entries expire, for as long as the index lasts. An entry
// last written in tick t is removed by the first fence of tick t + ticks or later,
// unless that fence takes another write to it. Any write that names the entry counts,
// also one that changes nothing. A commit or edit outside a fence counts as made in
// the next fence's tick, and so do the entries that the layer holds already.
//
// Staged writes cost what they did: the fence keeps the times. In a [Versioned] layer
// the fence removes entries as a commit of its own, for which others may briefly wait.
//
// It fails with [ErrLayer] if ticks is below 1, if there is no such layer, or if the
// layer has an Expiry.
func NewExpiry(index *Index, layer LayerID, ticks int) (*Expiry, error) {
	l, err := layerFor(index, layer)
	if err != nil {
		return nil, err
	}
	if ticks < 1 {
		return nil, fmt.Errorf("%w %q: entries cannot expire after %d ticks", ErrLayer, l.opts.Name, ticks)
	}
	e := &Expiry{layer: l, ticks: uint64(ticks), partial: true}
	l.mu.Lock() // so no write is half applied, and missed by both the notes and the first walk
	defer l.mu.Unlock()
	if !l.lifetimes.expiry.CompareAndSwap(nil, e) {
		return nil, fmt.Errorf("%w %q: it has an Expiry already", ErrLayer, l.opts.Name)
	}
	return e, nil
}

// Expired appends to dst the IDs that the last fence removed, in ascending order.
// It waits for a fence that is running.
func (e *Expiry) Expired(dst []uint64) []uint64 {
	e.layer.mu.Lock()
	defer e.layer.mu.Unlock()
	return append(dst, e.expired...)
}

func (e *Expiry) note(chunks write.Chunks) {
	for _, c := range chunks {
		for i, id := range c.IDs() {
			e.noteOne(id, c.Op[i])
		}
	}
}

// noteOne cannot know how the write will end, nor whether it is the last to its ID.
func (e *Expiry) noteOne(id uint64, op write.Op) {
	if e.journal.note(id); e.times.set(id, nextTick) || op.Removes() {
		e.doubtful = append(e.doubtful, id)
	}
}

func (e *Expiry) reset() {
	e.times, e.doubtful, e.partial, e.expired = writeTimes{}, nil, true, nil
}

// checkDoubtful makes times list exactly the layer's entries. Only a fence may call it.
func (e *Expiry) checkDoubtful() {
	view, record, layer := e.layer.tree.View(), &e.layer.index.hub.Expired, uint8(e.layer.id)
	for _, id := range e.doubtful {
		if _, present := view.Get(id); present {
			record.Remove(layer, id)
		} else {
			e.times.remove(id)
		}
	}
	e.doubtful = memory.Trimmed(e.doubtful, 1024)
	if !e.partial {
		return
	}
	e.partial = false
	for r := range view.All() {
		if record.Remove(layer, r.ID); !e.times.has(r.ID) {
			e.times.set(r.ID, nextTick)
			e.journal.note(r.ID)
		}
	}
}

// advance returns a removal for each entry that expires at tick. Only a fence may call it.
func (e *Expiry) advance(tick uint64) (removals write.Chunks) {
	e.expired = e.times.advance(memory.Trimmed(e.expired, 1024), tick, e.ticks)
	slices.Sort(e.expired)
	hub := e.layer.index.hub
	for _, id := range e.expired {
		removals.Append(write.OpTryRemove, id, &geom.Box{}, 0)
		if until := hub.Cut.Seq + 1 + cut.GoneKept; hub.KeepsExpired.Load() {
			if hub.Expired.Add(uint8(e.layer.id), id, until); e.journal.on {
				e.journal.expired = append(e.journal.expired, expiredEntry{id, until})
			}
		}
	}
	return removals
}
