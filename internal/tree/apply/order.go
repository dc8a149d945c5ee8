package apply

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// anchorEvery is how many slots there are to one whose place in the order is kept.
const anchorEvery = 8

// writeOrder is the order of the last writes that did not follow the slots. A program
// whose own order has drifted still repeats most of it from one tick to the next.
//
// An entry keeps its slot for life. So within a lineage, each ID here still has its
// slot unless that has been freed since.
type writeOrder struct {
	lineage *store.Lineage
	ids     []uint64
	slots   []uint32
	freed   []uint64 // by run; slot 0, which unknown IDs have, always is
	anchors []uint32 // by slot / anchorEvery: perhaps its index in slots
	age     int      // calls of idle since it was noted

	hits    atomic.Int64 // right guesses in the present writes
	useless bool         // the last order gave too few, so none is kept until idle starts afresh
}

// find sets the slots of the IDs from first on. Those before are known.
func (o *writeOrder) find(v *store.Version, ids []uint64, slots []uint32, first int) {
	var missed [store.LookAhead]uint16
	at, n, hits := o.after(v, slots[:first]), 0, 0
	for lo := first; lo < len(ids); {
		hi, had := min(lo+store.LookAhead/2, len(ids)), n
		prefetchAhead(v.Kernels, ids[lo:])
		prefetchAhead(v.Kernels, o.ids[at:])
		prefetchAhead(v.Kernels, o.slots[at:])
		guessed := slots[lo:][:copy(slots[lo:hi], o.slots[at:])]
		for i := range store.Bits(o.wrong(at, ids[lo:][:len(guessed)])) {
			missed[n], n = uint16(lo+i), n+1
		}
		for i := lo + len(guessed); i < hi; i++ {
			missed[n], n = uint16(i), n+1
		}
		lost := n-had > (hi-lo)*3/4
		hits += hi - lo - (n - had)
		if n > store.LookAhead/2 || lost {
			v.FindAll(ids, slots, missed[:n])
			n = 0
		}
		if at += len(guessed); lost {
			at = o.after(v, slots[lo:hi])
		}
		lo = hi
	}
	v.FindAll(ids, slots, missed[:n])
	o.hits.Add(int64(hits))
}

// prefetchAhead starts loading a later stretch of a list. The lookups between stretches
// keep the processor from doing so itself.
func prefetchAhead[T uint32 | uint64](kernels kernel.Set, list []T) {
	const ahead, stretch = 2 * store.LookAhead, store.LookAhead / 2
	if len(list) >= ahead+stretch {
		kernel.PrefetchAll(kernels, list[ahead:ahead+stretch])
	}
}

// wrong returns a bit for each of up to 64 IDs whose slot is not the one in the order, from at on.
func (o *writeOrder) wrong(at int, ids []uint64) (mask uint64) {
	was, slots, freed := o.ids[at:][:len(ids)], o.slots[at:][:len(ids)], o.freed
	for i, slot := range slots {
		mask |= (uint64(store.Bit(was[i] != ids[i])) | freed[slot/store.RunSlots]>>(slot%store.RunSlots)&1) << (i & 63)
	}
	return mask
}

// after returns the index of what followed some slots the last time, if they came
// together then too, or else the end.
func (o *writeOrder) after(v *store.Version, slots []uint32) int {
	for i := len(slots) - 1; i > 0 && o.lineage == v.Lineage; i-- {
		if slot := slots[i]; slot%anchorEvery == 0 && int(slot/anchorEvery) < len(o.anchors) {
			at := int(o.anchors[slot/anchorEvery])
			if next := at + len(slots) - i; at > 0 && next < len(o.slots) && o.slots[at-1] == slots[i-1] {
				return next
			}
		}
	}
	return len(o.slots)
}

// plan gives each scattered chunk its place in the next order. A few writes do not
// replace the order of many.
func (o *writeOrder) plan(v *store.Version, p *Plan) {
	if hits := o.hits.Swap(0); p.dense && hits < int64(len(o.slots)/8) {
		*o = writeOrder{useless: true}
	}
	n := 0
	if p.scattered.Load() {
		for i := range p.chunks {
			c := &p.chunks[i]
			if c.scattered = c.scattered && p.dense && !o.useless; c.scattered {
				c.orderAt, n = n, n+c.N
			}
		}
		p.scattered.Store(false)
	}
	if n > 0 && cap(o.slots) > 4*n+1024 || n == 0 && !o.useless && (p.dense || o.lineage != v.Lineage) {
		*o = writeOrder{}
	}
	if n > 0 {
		o.lineage, o.ids, o.slots = v.Lineage, memory.Sized(o.ids, n), memory.Sized(o.slots, n)
		o.freed, o.anchors = memory.Sized(o.freed, len(v.Runs)), memory.Sized(o.anchors, len(v.IDs)/anchorEvery)
		clear(o.freed)
		o.freed[0], o.age = 1, 0
	}
}

// idle drops an order that has long gone unused.
func (o *writeOrder) idle() {
	if o.age++; o.age > 32 {
		*o = writeOrder{}
	}
}

// free notes that a slot's entry is gone, beside other workers doing so.
func (o *writeOrder) free(slot uint32) {
	if run := int(slot / store.RunSlots); run < len(o.freed) {
		atomic.OrUint64(&o.freed[run], 1<<(slot%store.RunSlots))
	}
}

// note records a scattered chunk. Only a direct write sets an anchor, since no other
// worker has one to the same slot.
func (o *writeOrder) note(p *Plan, c *located) {
	copy(o.slots[c.orderAt:], c.slots[:c.N])
	copy(o.ids[c.orderAt:], c.ID[:c.N])
	for lo := 0; lo < c.N; lo += 128 { // a few in every stretch are enough
		for i, slot := range c.slots[lo:min(lo+32, c.N)] {
			if slot%anchorEvery == 0 && p.isDirect(slot) {
				o.anchors[slot/anchorEvery] = uint32(c.orderAt + lo + i)
			}
		}
	}
}
