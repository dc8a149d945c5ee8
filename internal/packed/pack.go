package packed

import "github.com/vicinity/vicinity/internal/simd"

// pack fills a page with the entries in some slots.
func (t *Tree) pack(w *worker, index int32, slots []uint32) {
	var origin box
	if n := len(slots); n > 0 {
		t.head.prefetchBoxes(slots)
		origin = t.head.originOf(slots[0], slots[n/2], slots[n-1])
	}
	w.cards = t.head.cardsOf(w.cards[:0], slots, &origin)
	t.fill(w, index, w.cards)
}

// cardsOf appends a card for each slot.
func (v *Version) cardsOf(cards []card, slots []uint32, origin *box) []card {
	simd.PrefetchAt(v.kernels, v.ids, slots)
	first := len(cards)
	cards = sized(cards, first+len(slots))
	for i, slot := range slots {
		x, y, z := v.centre(slot)
		setCard(&cards[first+i], x, y, z, origin, slot, v.ids[slot])
	}
	return cards
}

// originOf picks a point among three entries that one outlier cannot drag away.
func (v *Version) originOf(a, b, c uint32) box {
	median := func(a, b, c float64) float64 { return max(min(a, b), min(max(a, b), c)) }
	ax, ay, az := v.centre(a)
	bx, by, bz := v.centre(b)
	cx, cy, cz := v.centre(c)
	return pointBox(median(ax, bx, cx), median(ay, by, cy), median(az, bz, cz))
}

// fill makes cards a page's entries, spread evenly over tight leaves so that
// each leaf has room for arrivals.
func (t *Tree) fill(w *worker, index int32, cards []card) {
	v, p, n := t.head, t.head.pages[index], len(cards)
	p.pageHead, p.slots = pageHead{}, simd.Slots{}
	if n > 0 {
		p.origin = v.originOf(cards[0].Slot, cards[n/2].Slot, cards[n-1].Slot)
	}
	leaves := 1
	for leaves < simd.Lanes && leaves*leafFill < n {
		leaves *= 2
	}
	w.dealer.deal(cards, leaves)
	for leaf := range leaves {
		hand := cards[handStart(leaf, leaves, n):handStart(leaf+1, leaves, n)]
		for i := range hand {
			lane := uint8(leaf<<4 | i)
			p.slots[lane], p.ids[lane] = hand[i].Slot, hand[i].ID
		}
		p.used[leaf>>2] |= (1<<len(hand) - 1) << (leaf & 3 * simd.Lanes)
	}
	simd.PrefetchAt(v.kernels, t.places, p.slots[:leaves*simd.Lanes])
	v.gather(index, &p.slots, false)
	v.notePage(index, allLeaves, allLeaves)
	t.retag(w, index)
	bounds := v.pageBounds(index)
	t.calibrate(index, &bounds)
	t.report(w, index, &bounds)
	for lane := range Lanes(&p.used) {
		t.places[p.slots[lane]] = placeOf(index, lane)
	}
}
