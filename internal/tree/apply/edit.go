package apply

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Step applies a lone write to r, in a tree of count entries.
func (t *Applier) Step(r *write.Record, present bool, w *write.Write, count int) (bool, error) {
	if !present && w.Op.Creates() && count >= write.MaxEntries {
		return false, write.ErrFull
	}
	if w.Op.Teleports() {
		t.stamp += store.StampStep
	}
	return r.Apply(present, w, t.stamp)
}

// Set gives a slot its new record, or none; slot 0 asks for a new slot. An ID may be set
// once between two calls of [Applier.Changes].
func (t *Applier) Set(v *store.Version, slot uint32, r *write.Record, present bool) {
	t.begin(nil, v, nil)
	w := t.loop.Scratch(0)
	v.Need(r.Categories != 0, v.NeedsStamps(r.TeleportStamp))
	v.Disables = v.Disables || r.Disabled
	if slot == 0 {
		slot = t.takeSlots(1)[0]
		v.Store(slot, r)
		v.MarkLive(slot, r.Disabled)
		t.index(1)
		return
	}
	old := v.Record(slot)
	v.NoteSlots(slot/store.RunSlots, 1<<(slot%store.RunSlots), !present || old.Categories != r.Categories || old.TeleportStamp != r.TeleportStamp)
	if present {
		t.rewrite(w, slot, &old, r)
		return
	}
	t.remove(w, slot)
	t.freeSlots = append(t.freeSlots, slot)
	v.Count--
}

// rewrite and remove run on many workers at once, each on its own slots. Slots
// share words of the bitmaps, hence the atomics; readers come only after
// publication, and need none.

func (t *Applier) rewrite(w *worker, slot uint32, old, r *write.Record) {
	v := t.v
	v.Store(slot, r)
	word, bit := &v.Runs[slot/store.RunSlots].Disabled, uint64(1)<<(slot%store.RunSlots)
	switch {
	case r.Disabled && !old.Disabled:
		atomic.OrUint64(word, bit)
	case old.Disabled && !r.Disabled:
		atomic.AndUint64(word, ^bit)
	}
	if old.Disabled != r.Disabled || old.Categories != r.Categories {
		w.edits = append(w.edits, store.Edit{Slot: slot, Kind: store.Retagged})
	} else if !t.plan.dense {
		w.edits = append(w.edits, store.Edit{Slot: slot, Kind: store.Moved})
	}
}

func (t *Applier) remove(w *worker, slot uint32) {
	v := t.v
	r, bit := &v.Runs[slot/store.RunSlots], uint64(1)<<(slot%store.RunSlots)
	atomic.AndUint64(&r.Live, ^bit)
	if atomic.LoadUint64(&r.Disabled)&bit != 0 {
		atomic.AndUint64(&r.Disabled, ^bit)
	}
	v.IDs[slot] = 0
	t.lastOrder.free(slot)
	w.edits = append(w.edits, store.Edit{Slot: slot, Kind: store.Removed})
}
