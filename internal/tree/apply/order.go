package apply

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// anchorEvery is how many slots there are to one whose place in the order is kept.
const anchorEvery = 8

// writeOrder is the order of the last writes that did not follow the slots. A program
// whose own order has drifted still repeats most of it from one tick to the next. It
// only gives guesses, so it may be out of date in any way.
type writeOrder struct {
	slots   []uint32
	anchors []uint32 // by slot / anchorEvery: its index in slots
}

// find sets the slots of the IDs from first on. Those before are known.
func (o *writeOrder) find(v *store.Version, ids []uint64, slots []uint32, first int) {
	var missed [store.LookAhead]uint16
	known, guesses, n := v.IDs[:v.Top], o.after(slots[:first]), 0
	for lo := first; lo < len(ids); {
		hi := min(lo+store.LookAhead/2, len(ids))
		if len(guesses) > hi-lo { // the next turn's
			kernel.PrefetchAt(v.Kernels, known, guesses[hi-lo:min(len(guesses), store.LookAhead)])
		}
		had := n
		for i, id := range ids[lo:hi] {
			var slot uint32
			if i < len(guesses) && guesses[i] < uint32(len(known)) {
				slot = guesses[i]
			}
			slots[lo+i], missed[n%store.LookAhead] = slot, uint16(lo+i)
			if known[slot] != id || id == 0 {
				n++
			}
		}
		lost := n-had > (hi-lo)*3/4
		if n > store.LookAhead/2 || lost {
			v.FindAll(ids, slots, missed[:n])
			n = 0
		}
		if guesses = guesses[min(hi-lo, len(guesses)):]; lost {
			guesses = o.after(slots[lo:hi])
		}
		lo = hi
	}
	v.FindAll(ids, slots, missed[:n])
}

// after returns what followed some slots the last time, if they came together then too.
func (o *writeOrder) after(slots []uint32) []uint32 {
	for i := len(slots) - 1; i > 0; i-- {
		if slot := slots[i]; slot%anchorEvery == 0 && int(slot/anchorEvery) < len(o.anchors) {
			at := int(o.anchors[slot/anchorEvery])
			if next := at + len(slots) - i; at > 0 && next < len(o.slots) && o.slots[at-1] == slots[i-1] {
				return o.slots[next:]
			}
		}
	}
	return nil
}

// plan gives each scattered chunk its place in the next order. A few writes do not
// replace the order of many.
func (o *writeOrder) plan(v *store.Version, p *Plan) {
	n := 0
	for i := range p.chunks {
		c := &p.chunks[i]
		if c.scattered = c.scattered && p.dense; c.scattered {
			c.orderAt, n = n, n+c.N
		}
	}
	switch {
	case n > 0:
		o.slots, o.anchors = memory.Sized(memory.Trimmed(o.slots, 8*n), n), memory.Sized(o.anchors, len(v.IDs)/anchorEvery)
	case p.dense || len(o.slots) > 4*v.Count:
		*o = writeOrder{}
	}
}

// note records a scattered chunk. Only a direct write sets an anchor, since no other
// worker has one to the same slot.
func (o *writeOrder) note(p *Plan, c *located) {
	copy(o.slots[c.orderAt:], c.slots[:c.N])
	var list [store.LookAhead]uint16
	for lo := 0; lo < c.N; lo += len(list) {
		n := 0
		for i, slot := range c.slots[lo:min(lo+len(list), c.N)] {
			if list[n%len(list)] = uint16(lo + i); slot%anchorEvery == 0 {
				n++
			}
		}
		for _, i := range list[:n] {
			if slot := c.slots[i]; p.directs == p.Writes || p.isDirect(slot) {
				o.anchors[slot/anchorEvery] = uint32(c.orderAt + int(i))
			}
		}
	}
}
