package upkeep

import (
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Check verifies what the writer assumes about its version. A fault here often does
// not change an answer until much later, or only makes queries slow.
func (t *Keeper) Check(freeSlots int) error {
	v := t.v
	count, pages, err := t.checkNode(0)
	switch {
	case err != nil:
		return err
	case count != v.Count:
		return fmt.Errorf("%d entries in pages, want %d", count, v.Count)
	case pages+len(t.freePages) != len(t.pageState):
		return fmt.Errorf("%d pages in use and %d free, of %d", pages, len(t.freePages), len(t.pageState))
	case v.Count+freeSlots+1 != int(v.Top):
		return fmt.Errorf("%d slots live and %d free, below %d", v.Count, freeSlots, v.Top)
	}
	return nil
}

func (t *Keeper) checkNode(index int32) (count, pages int, err error) {
	n := &t.v.Nodes[index]
	if t.unbalanced(index) {
		return 0, 0, fmt.Errorf("node %d is too sparse or too deep", index)
	}
	if err := t.checkDomains(index); err != nil {
		return 0, 0, err
	}
	for lane, c := range n.Children[:n.N] {
		at, entries, below := link{index, uint8(lane)}, 0, 1
		if c.IsPage() {
			entries, err = t.checkPage(c.Page(), at)
		} else if entries, below, err = t.checkNode(int32(c)); err == nil && t.nodeState[c].link != at {
			err = fmt.Errorf("node %d does not know its parent", c)
		}
		if err == nil && (entries != int(n.Counts[lane]) || (entries > 0) != (n.Filled>>lane&1 != 0)) {
			err = fmt.Errorf("node %d counts %d in lane %d, want %d", index, n.Counts[lane], lane, entries)
		}
		if err != nil {
			return 0, 0, err
		}
		count, pages = count+entries, pages+below
	}
	return count, pages, nil
}

// checkDomains looks for a gap between a node's cells just outside each of their
// corners. A unplaced entry in one would have nowhere to go.
func (t *Keeper) checkDomains(index int32) error {
	st, whole := &t.nodeState[index], store.Everywhere
	if index != 0 {
		whole = t.domainAt(st.link)
	}
	lanes := int(t.v.Nodes[index].N)
	holds := func(domain, p *store.Box) bool {
		return domain[0][0] <= p[0][0] && domain[0][1] <= p[0][1] && domain[0][2] <= p[0][2] && domain[0][3] <= p[0][3] && domain[1][0] <= p[1][0] && domain[1][2] <= p[1][2]
	}
	var domains [kernel.Lanes]store.Box
	for lane := range domains {
		if domains[lane] = store.GetLane(&st.domains, lane, 2); lane >= lanes && domains[lane] != store.EmptyBox {
			return fmt.Errorf("node %d has a cell for its unused lane %d", index, lane)
		}
	}
	for _, domain := range domains[:lanes] {
		near := func(axis int) (at [4]float64) {
			lo, hi := domain[axis/2][axis%2], -domain[axis/2][axis%2+2]
			return [4]float64{math.Nextafter(lo, -store.Inf), math.Nextafter(lo, store.Inf), math.Nextafter(hi, -store.Inf), math.Nextafter(hi, store.Inf)}
		}
		xs, ys, zs := near(0), near(1), near(2)
		for i := range 64 {
			p := store.PointBox(xs[i&3], ys[i>>2&3], zs[i>>4])
			if holds(&whole, &p) && !slices.ContainsFunc(domains[:lanes], func(c store.Box) bool { return holds(&c, &p) }) {
				return fmt.Errorf("no cell of node %d holds %v", index, p)
			}
		}
	}
	return nil
}

func (t *Keeper) checkPage(index int32, at link) (int, error) {
	v, p := t.v, t.v.Pages[index]
	if t.pageState[index].link != at {
		return 0, fmt.Errorf("page %d does not know its parent", index)
	}
	if st := &t.pageState[index]; st.flags != 0 || st.arrivals != 0 || !store.NoLanes(&st.moved) || !store.NoLanes(&st.gone) {
		return 0, fmt.Errorf("page %d has work left over", index)
	}
	for i, slot := range p.Slots {
		lane, want := uint8(i), v.Narrowed(p, slot)
		for plane := range v.Planes() {
			if got := v.Block(index, plane).Leaves[lane>>4][lane&15]; got != want[plane] {
				return 0, fmt.Errorf("page %d lane %d shows %v, want %v", index, lane, got, want[plane])
			}
		}
		if used := p.Used[lane>>6]>>(lane&63)&1 != 0; used != v.Live(slot) {
			return 0, fmt.Errorf("page %d lane %d: used is %v for slot %d", index, lane, used, slot)
		}
		if n := &v.Nodes[at.node]; slot != 0 && (p.IDs[lane] < n.LeastIDs[at.lane] || !v.LaneBox(n, int(at.lane)).Contains(v.Box(slot))) {
			return 0, fmt.Errorf("page %d lane %d is beyond its parent's bounds or least ID", index, lane)
		}
		if slot != 0 && (t.places[slot] != store.PlaceOf(index, lane) || v.Find(p.IDs[lane]) != slot) {
			return 0, fmt.Errorf("page %d lane %d has lost track of slot %d", index, lane, slot)
		}
	}
	for plane := range v.Planes() {
		for leaf, b := range v.Block(index, plane).Bounds {
			var want kernel.Quad
			if v.Kernels.Union(&v.Block(index, plane).Leaves[leaf], &want); b != want {
				return 0, fmt.Errorf("page %d leaf %d has bounds %v, want %v", index, leaf, b, want)
			}
		}
	}
	return p.Used.Count(), nil
}

// Listed returns the pages or nodes that the running step shares out, and whether
// that step sums up nodes.
func (t *Keeper) Listed() (list []int32, summing bool) {
	step := reflect.ValueOf(&t.loop).Elem().FieldByName("step")
	if step.Pointer() == reflect.ValueOf((*Keeper).sumBottoms).Pointer() {
		return t.nodes, true
	}
	return t.pages, false
}
