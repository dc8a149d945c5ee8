package packed

import "sync/atomic"

// bear gives slots to the entries that the fold found to be new, in the order
// of their writes, so that next tick's writes find them in a row. Slots that
// were just freed come first, in the order of their removals: a pool of objects
// that reuses its places then keeps its order too.
func (t *Tree) bear() {
	v, b := t.head, &t.bulk
	b.births, b.deaths = sized(b.births, b.groups), sized(b.deaths, b.groups)
	t.each(b.groups, 1, func(t *Tree, lo, hi int, _ *worker) {
		for g := lo; g < hi; g++ {
			t.bulk.census(g)
		}
	})
	var sum int32
	for g, n := range b.births {
		b.births[g], sum = sum, sum+n
		t.freeSlots, v.count = append(t.freeSlots, b.deaths[g]...), v.count-len(b.deaths[g])
		b.deaths[g] = trimmed(b.deaths[g], v.count/b.groups)
	}
	if sum == 0 {
		return
	}
	born := t.takeSlots(t.settling.migrants[:0], min(int(sum), MaxEntries-v.count))
	t.settling.migrants = born
	for i := 0; i < len(born); {
		run, mask := born[i]/runSlots, uint64(0)
		for ; i < len(born) && born[i]/runSlots == run; i++ {
			mask |= 1 << (born[i] % runSlots)
		}
		v.runs[run].live |= mask
		v.noteSlots(run, mask, true)
	}
	t.each(b.groups, 1, (*Tree).storeNewborn)
	t.index(born)
}

// census counts a group's new entries and lists the slots that it freed.
func (b *bulk) census(group int) {
	births, deaths := int32(0), b.deaths[group][:0]
	b.eachOutcome(group, newborn|buried, func(chunk, at int) {
		if slot := b.chunks[chunk].slots[at]; slot == newborn {
			births++
		} else {
			deaths = append(deaths, slot&^buried)
		}
	})
	b.births[group], b.deaths[group] = births, deaths
}

func (b *bulk) eachOutcome(group int, outcomes uint32, visit func(chunk, at int)) {
	first, end := b.group(group)
	for index := first; index < end; index++ {
		if c := b.chunks[index]; c.slow {
			for i, slot := range c.slots[:c.n] {
				if slot&outcomes != 0 {
					visit(index, i)
				}
			}
		}
	}
}

func (t *Tree) storeNewborn(lo, hi int, _ *worker) {
	v, b := t.head, &t.bulk
	for g := lo; g < hi; g++ {
		slots := t.settling.migrants[min(int(b.births[g]), len(t.settling.migrants)):]
		b.eachOutcome(g, newborn, func(chunk, at int) {
			c := b.chunks[chunk]
			if len(slots) == 0 {
				b.refuse(&ref{id: c.ids[at], chunk: int32(chunk), at: uint16(at), op: c.ops[at]}, ErrFull)
				return
			}
			slot := slots[0]
			slots = slots[1:]
			if t.storeNew(slot, c, at); c.ops[at] == opAddDisabled {
				atomic.OrUint64(&v.runs[slot/runSlots].disabled, 1<<(slot%runSlots))
			}
		})
	}
}

// storeNew fills a new entry's slot from its write.
func (t *Tree) storeNew(slot uint32, c *Chunk, i int) {
	v := t.head
	v.storeBox(slot, c, i)
	if v.ids[slot] = c.ids[i]; v.cats != nil {
		v.cats[slot] = c.categories(i)
	}
	if v.legs != nil { // the flip stays as it was: only the stamp tells a new entry from an old one
		v.legs[slot] = t.leg - v.firstLeg
	}
}
