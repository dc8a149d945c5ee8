package apply

import (
	"slices"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// allocateSlots gives slots to the entries that the fold found to be new, in the order
// of their writes, so that next tick's writes find them in a row. Slots that
// were just freed come first, in the order of their removals: a pool of objects
// that reuses its places then keeps its order too.
func (t *Applier) allocateSlots() {
	v, b := t.v, &t.folding
	b.creations, b.freed = memory.Sized(b.creations, b.groups+1), memory.Sized(b.freed, b.groups)
	t.loop.Each(t, b.groups, 1, func(t *Applier, lo, hi int, _ *worker) {
		for g := lo; g < hi; g++ {
			t.folding.countOutcomes(g)
		}
	})
	var sum int32
	for g, n := range b.creations[:b.groups] {
		b.creations[g], sum = sum, sum+n
		t.freeSlots, v.Count = append(t.freeSlots, b.freed[g]...), v.Count-len(b.freed[g])
		b.freed[g] = memory.Trimmed(b.freed[g], v.Count/b.groups)
	}
	if sum == 0 {
		return
	}
	free := len(t.freeSlots)
	taken := t.takeSlots(min(int(sum), write.MaxEntries-v.Count))
	b.creations[b.groups], b.reused = sum, free-len(t.freeSlots)
	for i := b.reused; i < len(taken); {
		run, mask := taken[i]/store.RunSlots, uint64(0)
		for ; i < len(taken) && taken[i]/store.RunSlots == run; i++ {
			mask |= 1 << (taken[i] % store.RunSlots)
		}
		v.Runs[run].Live |= mask
		v.NoteSlots(run, mask, true)
	}
	t.loop.Each(t, b.groups, 1, (*Applier).storeCreated)
	t.index(len(taken))
}

// countOutcomes counts a group's new entries and lists the slots that it freed.
func (b *folding) countOutcomes(group int) {
	creations, freed := int32(0), b.freed[group][:0]
	b.eachOutcome(group, created|removed, func(chunk, at int) {
		if c := &b.chunks[chunk]; c.outcomes[at] == created {
			creations++
		} else {
			freed = append(freed, c.slots[at])
		}
	})
	b.creations[group], b.freed[group] = creations, freed
}

func (b *folding) eachOutcome(group int, wanted outcome, visit func(chunk, at int)) {
	first, end := b.group(group)
	for index := first; index < end; index++ {
		for i, o := range b.chunks[index].outcomes {
			if o&wanted != 0 {
				visit(index, i)
			}
		}
	}
}

func (t *Applier) storeCreated(lo, hi int, _ *worker) {
	v, b := t.v, &t.folding
	for g := lo; g < hi; g++ {
		first, end := int(b.creations[g]), int(b.creations[g+1])
		if first == end {
			continue
		}
		t.revive(t.added[min(first, b.reused):min(end, b.reused)])
		slots := t.added[min(first, len(t.added)):]
		b.eachOutcome(g, created, func(chunk, at int) {
			c := b.chunks[chunk].Chunk
			if len(slots) == 0 {
				b.refuse(&ref{id: c.ID[at], chunk: int32(chunk), at: uint16(at), op: c.Op[at]}, write.ErrFull)
				return
			}
			slot := slots[0]
			slots = slots[1:]
			if t.storeNew(slot, c, at); c.Op[at] == write.OpAddDisabled {
				atomic.OrUint64(&v.Runs[slot/store.RunSlots].Disabled, 1<<(slot%store.RunSlots))
			}
		})
	}
}

// revive makes dead slots live, and lists them as written, beside other workers doing so.
func (t *Applier) revive(slots []uint32) {
	v, p := t.v, &t.plan
	for batch := range slices.Chunk(slots, store.LookAhead) {
		v.PrefetchRuns(batch)
		v.PrefetchRecords(batch)
		for i := 0; i < len(batch); {
			run, mask := batch[i]/store.RunSlots, uint64(0)
			for ; i < len(batch) && batch[i]/store.RunSlots == run; i++ {
				mask |= 1 << (batch[i] % store.RunSlots)
			}
			atomic.OrUint64(&v.Runs[run].Live, mask)
			if atomic.LoadUint64(&p.written[run])&mask != mask { // freed by an earlier write
				atomic.OrUint64(&p.written[run], mask)
				atomic.OrUint64(&p.touched[run/store.SpanRuns], 1<<(run%store.SpanRuns))
			}
		}
	}
}

// storeNew fills a new entry's slot from its write.
func (t *Applier) storeNew(slot uint32, c *write.Chunk, i int) {
	v := t.v
	storeBox(v, slot, c, i)
	if v.IDs[slot] = c.ID[i]; v.Cats != nil {
		v.Cats[slot] = c.CategoriesOf(i)
	}
	if v.Stamps != nil { // the toggle stays as it was: only the stamp tells a new entry from an old one
		v.Stamps[slot] = t.stamp - v.BaseStamp
	}
}
