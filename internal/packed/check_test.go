package packed

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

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
	if err := t.checkCells(index); err != nil {
		return 0, 0, err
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

// checkCells looks for a gap between a node's cells just outside each of their
// corners. A migrant in one would have nowhere to go.
func (t *Tree) checkCells(index int32) error {
	st, whole := &t.nodeState[index], everywhere
	if index != 0 {
		whole = t.cellAt(st.link)
	}
	lanes := int(t.head.nodes[index].n)
	holds := func(cell, p *box) bool {
		return cell[0][0] <= p[0][0] && cell[0][1] <= p[0][1] && cell[0][2] <= p[0][2] && cell[0][3] <= p[0][3] && cell[1][0] <= p[1][0] && cell[1][2] <= p[1][2]
	}
	var cells [simd.Lanes]box
	for lane := range cells {
		if cells[lane] = getLane(&st.cells, lane, 2); lane >= lanes && cells[lane] != emptyBox {
			return fmt.Errorf("node %d has a cell for its unused lane %d", index, lane)
		}
	}
	for _, cell := range cells[:lanes] {
		near := func(axis int) (at [4]float64) {
			lo, hi := cell[axis/2][axis%2], -cell[axis/2][axis%2+2]
			return [4]float64{math.Nextafter(lo, -inf), math.Nextafter(lo, inf), math.Nextafter(hi, -inf), math.Nextafter(hi, inf)}
		}
		xs, ys, zs := near(0), near(1), near(2)
		for i := range 64 {
			p := pointBox(xs[i&3], ys[i>>2&3], zs[i>>4])
			if holds(&whole, &p) && !slices.ContainsFunc(cells[:lanes], func(c box) bool { return holds(&c, &p) }) {
				return fmt.Errorf("no cell of node %d holds %v", index, p)
			}
		}
	}
	return nil
}

func (t *Tree) checkPage(index int32, at link) (int, error) {
	v, p := t.head, t.head.pages[index]
	if t.pageState[index].link != at {
		return 0, fmt.Errorf("page %d does not know its parent", index)
	}
	if st := &t.pageState[index]; st.flags != 0 || st.arrivals != 0 || !noLanes(&st.moved) || !noLanes(&st.gone) {
		return 0, fmt.Errorf("page %d has work left over", index)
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
