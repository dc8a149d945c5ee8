package trigger

import "github.com/vicinity/vicinity/internal/eval"

// keyIndex finds the living regions by key. It is off, and costs nothing, until
// the first such lookup. Keys may repeat, so each has a list, linked by slot.
type keyIndex struct {
	first       map[uint64]uint32 // nil while it is off
	links       []keyLink         // by slot
	count, peak int               // of the regions in it
}

// keyLink names its neighbours, as first does, by 1 + their slot, or 0.
type keyLink struct {
	key        uint64
	prev, next uint32
}

func (x *keyIndex) add(slot uint32, key uint64) {
	if x.first == nil {
		return
	}
	x.links = withLen(x.links, max(len(x.links), int(slot)+1))
	next := x.first[key]
	if x.links[slot], x.first[key] = (keyLink{key: key, next: next}), slot+1; next != 0 {
		x.links[next-1].prev = slot + 1
	}
	x.count++
	x.peak = max(x.peak, x.count)
}

func (x *keyIndex) remove(slot uint32) {
	if x.first == nil {
		return
	}
	l := x.links[slot]
	x.count--
	switch {
	case l.prev != 0:
		x.links[l.prev-1].next = l.next
	case l.next != 0:
		x.first[l.key] = l.next
	default:
		delete(x.first, l.key)
	}
	if l.next != 0 {
		x.links[l.next-1].prev = l.prev
	}
}

// shrink turns the index off once most regions have gone, as a map never shrinks.
func (x *keyIndex) shrink() {
	if eval.Oversized(x.peak, x.count) {
		*x = keyIndex{}
	}
}
