package packed

import "sync/atomic"

// Edit applies one write at once.
func (t *Tree) Edit(w *Write) error {
	t.flush()
	v := t.head
	var r Record
	slot := v.find(w.ID)
	if slot != 0 {
		r = v.record(slot)
	}
	present, err := t.step(&r, slot != 0, w, v.count)
	if err != nil || !present && slot == 0 {
		return err
	}
	if present && v.shift == 0 && !flat(&r.Box) {
		t.reshape(1)
		slot = t.head.find(w.ID)
	}
	t.thaw()
	t.set(slot, &r, present)
	t.settle()
	return nil
}

// step applies a lone write to r, in a tree of count entries.
func (t *Tree) step(r *Record, present bool, w *Write, count int) (bool, error) {
	if !present && w.Op.creates() && count >= MaxEntries {
		return false, ErrFull
	}
	if w.Op.breaksLeg() {
		t.leg += legStep
	}
	return r.Apply(present, w, t.leg)
}

// set gives a slot its new record, or none; slot 0 asks for a new slot. Pages
// catch up in settle, before which an ID is set at most once.
func (t *Tree) set(slot uint32, r *Record, present bool) {
	v, w := t.head, t.worker(0)
	v.need(r.Categories != 0, v.stamped(r.Leg))
	t.disables = t.disables || r.Disabled
	if slot == 0 {
		first := len(t.settling.migrants)
		t.settling.migrants = t.takeSlots(t.settling.migrants, 1)
		slot = t.settling.migrants[first]
		v.store(slot, r)
		v.enliven(slot, r.Disabled)
		t.index(t.settling.migrants[first:])
		return
	}
	old := v.record(slot)
	v.noteSlots(slot/runSlots, 1<<(slot%runSlots), !present || old.Categories != r.Categories || old.Leg != r.Leg)
	if present {
		t.rewrite(w, slot, &old, r)
		return
	}
	t.bury(w, slot)
	t.freeSlots = append(t.freeSlots, slot)
	v.count--
}

// enliven marks a new entry's slot.
func (v *Version) enliven(slot uint32, disabled bool) {
	r, bit := &v.runs[slot/runSlots], uint64(1)<<(slot%runSlots)
	r.live |= bit
	if disabled {
		r.disabled |= bit
	}
	v.noteSlots(slot/runSlots, bit, true)
}

// rewrite and bury run on many workers at once, each on its own slots. Slots
// share words of the bitmaps, hence the atomics; readers come only after
// publication, and need none.

func (t *Tree) rewrite(w *worker, slot uint32, old, r *Record) {
	v := t.head
	v.store(slot, r)
	word, bit := &v.runs[slot/runSlots].disabled, uint64(1)<<(slot%runSlots)
	switch {
	case r.Disabled && !old.Disabled:
		atomic.OrUint64(word, bit)
	case old.Disabled && !r.Disabled:
		atomic.AndUint64(word, ^bit)
	}
	if old.Disabled != r.Disabled || old.Categories != r.Categories {
		t.tell(w, slot, laneRetagged)
	} else if !t.settling.dense {
		t.tell(w, slot, laneMoved)
	}
}

func (t *Tree) bury(w *worker, slot uint32) {
	v := t.head
	r, bit := &v.runs[slot/runSlots], uint64(1)<<(slot%runSlots)
	atomic.AndUint64(&r.live, ^bit)
	if atomic.LoadUint64(&r.disabled)&bit != 0 {
		atomic.AndUint64(&r.disabled, ^bit)
	}
	v.ids[slot] = 0
	t.tell(w, slot, laneGone)
}
