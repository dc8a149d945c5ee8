package packed

import (
	"fmt"
	"math/bits"

	"github.com/vicinity/vicinity/internal/simd"
)

// Check verifies what the writer assumes about head. A fault here often does
// not change an answer until much later, or only makes queries slow.
func (t *Tree) Check() error {
	v := t.head
	count, pages, err := t.checkNode(0)
	switch {
	case err != nil:
		return err
	case count != v.count:
		return fmt.Errorf("%d entries in pages, want %d", count, v.count)
	case pages+len(t.freePages) != len(t.pageState):
		return fmt.Errorf("%d pages in use and %d free, of %d", pages, len(t.freePages), len(t.pageState))
	case v.count+len(t.freeSlots)+1 != int(v.top):
		return fmt.Errorf("%d slots live and %d free, below %d", v.count, len(t.freeSlots), v.top)
	}
	return nil
}

func (t *Tree) checkNode(index int32) (count, pages int, err error) {
	n := &t.head.nodes[index]
	if t.misshapen(index) {
		return 0, 0, fmt.Errorf("node %d is too sparse or too deep", index)
	}
	for lane, c := range n.children[:n.n] {
		at, entries, below := link{index, uint8(lane)}, 0, 1
		if c.isPage() {
			entries, err = t.checkPage(c.page(), at)
		} else if entries, below, err = t.checkNode(int32(c)); err == nil && t.nodeState[c].link != at {
			err = fmt.Errorf("node %d does not know its parent", c)
		}
		if err == nil && (entries != int(n.counts[lane]) || (entries > 0) != (n.filled>>lane&1 != 0)) {
			err = fmt.Errorf("node %d counts %d in lane %d, want %d", index, n.counts[lane], lane, entries)
		}
		if err != nil {
			return 0, 0, err
		}
		count, pages = count+entries, pages+below
	}
	return count, pages, nil
}

func (t *Tree) checkPage(index int32, at link) (int, error) {
	v, p := t.head, t.head.pages[index]
	if t.pageState[index].link != at {
		return 0, fmt.Errorf("page %d does not know its parent", index)
	}
	for i, slot := range p.slots {
		lane, want := uint8(i), v.narrowed(p, slot)
		for plane := range v.planes() {
			if got := v.block(index, plane).Leaves[lane>>4][lane&15]; got != want[plane] {
				return 0, fmt.Errorf("page %d lane %d shows %v, want %v", index, lane, got, want[plane])
			}
		}
		if used := p.used[lane>>6]>>(lane&63)&1 != 0; used != v.live(slot) {
			return 0, fmt.Errorf("page %d lane %d: used is %v for slot %d", index, lane, used, slot)
		}
		if slot != 0 && (t.places[slot] != placeOf(index, lane) || v.find(p.ids[lane]) != slot) {
			return 0, fmt.Errorf("page %d lane %d has lost track of slot %d", index, lane, slot)
		}
	}
	for plane := range v.planes() {
		for leaf, b := range v.block(index, plane).Bounds {
			var want simd.Quad
			if v.kernels.Union(&v.block(index, plane).Leaves[leaf], &want); b != want {
				return 0, fmt.Errorf("page %d leaf %d has bounds %v, want %v", index, leaf, b, want)
			}
		}
	}
	return p.used.Count(), nil
}

// LeavesRead returns how many leaves a query for q scans.
func (v *View) LeavesRead(q *Query) (leaves int) {
	var d descent
	d.start(v.base, &q.bounds, nil, &q.Filter)
	for ref, ok := d.next(v.base, nil, &q.Filter); ok; ref, ok = d.next(v.base, nil, &q.Filter) {
		p := pageProbe{pageRef: ref}
		v.base.aim(&p, &d.query)
		leaves += 1 + bits.OnesCount16(p.leaves) // the page's bounds are a scan too
	}
	return leaves
}
