package packed

import "slices"

// tidy sends away the entries that have left the page's cell and packs the rest.
func (t *Tree) tidy(w *worker, index int32) {
	p, st := t.head.pages[index], &t.pageState[index]
	cell := t.cellAt(st.link)
	w.cards = t.sift(w, w.cards[:0], p, &cell, &p.origin)
	st.stirred = false
	t.fill(w, index, w.cards)
}

func (t *Tree) cellAt(at link) box { return getLane(&t.nodeState[at.node].cells, int(at.lane), 2) }

// sift appends a card for each of a page's entries whose centre is in a cell,
// and makes migrants of the others.
func (t *Tree) sift(w *worker, cards []card, p *page, cell, origin *box) []card {
	v, n := t.head, len(cards)
	v.prefetchBoxes(p.slots[:])
	cards = sized(cards, n+p.used.Count())
	for lane := range Lanes(&p.used) {
		slot := p.slots[lane]
		x, y, z := v.centre(slot)
		if cell[0][0] <= x && cell[0][1] <= y && cell[1][0] <= z && cell[0][2] <= -x && cell[0][3] <= -y && cell[1][2] <= -z {
			setCard(&cards[n], x, y, z, origin, slot, p.ids[lane])
			n++
		} else {
			w.migrants = append(w.migrants, slot)
		}
	}
	return cards[:n]
}

// Up to tieReach times a page's side away, float32 resolves a thousandth of it.
const tieReach = 1 << 13

// tidyNode is tidy for all the children of a node, which are pages, at once. It
// takes in their arrivals and cuts their cells afresh at equal counts, so only
// those who left the node's own cell migrate, and no page creeps toward full or
// empty. If the entries are too few, too many or too far apart for that, it
// changes nothing and reports false.
func (t *Tree) tidyNode(w *worker, index int32) bool {
	v, n, st := t.head, &t.head.nodes[index], &t.nodeState[index]
	children, cell := n.children[:n.n], everywhere
	if index != 0 {
		cell = t.cellAt(st.link)
	}
	fullest := slices.Index(n.counts[:], slices.Max(n.counts[:n.n]))
	origin, migrants := v.pages[children[fullest].page()].origin, len(w.migrants)
	cards, fits := w.cards[:0], true
	for _, c := range children {
		cards = t.sift(w, cards, v.pages[c.page()], &cell, &origin)
		slots, all := t.arrivals(w.slots[:0], c.page())
		cards, fits = v.cardsOf(cards, slots, &origin), fits && all
	}
	w.cards = cards

	// About as many will come as have left, and the pages must hold them too.
	d, k := &w.dealer, min(len(children), (len(cards)+len(w.migrants)-migrants)/pageFill+1)
	if fits = fits && len(cards) >= k*pageSparse && len(cards) <= k*pageSingle; fits {
		d.deal(cards, k)
	}
	home := &t.pageState[children[fullest].page()].home
	if side := max(sideOf(&home[0], 0), sideOf(&home[0], 1), sideOf(&home[1], 2)); !fits || !(d.tied/tieReach <= side) {
		w.migrants = w.migrants[:migrants]
		return false
	}
	for hand := range k { // before fill deals again
		part := d.cellOf(hand, &cell, &origin)
		putLane(&st.cells, hand, 2, &part)
	}
	for hand, c := range children {
		page := &t.pageState[c.page()]
		if page.stirred, page.arrivals = false, 0; hand < k {
			t.fill(w, c.page(), cards[handStart(hand, k, len(cards)):handStart(hand+1, k, len(cards))])
			continue
		}
		putLane(&st.cells, hand, 2, &emptyBox)
		putLane(&n.bounds, hand, 2, &emptyBox)
		n.counts[hand], page.node, w.freed = 0, -1, append(w.freed, c.page())
	}
	n.n = uint8(k)
	return true
}
