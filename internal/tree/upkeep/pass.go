package upkeep

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// refreshNodes refreshes every page of some nodes, and repacks the loose ones
// while their boxes are still in the cache.
func (t *Keeper) refreshNodes(lo, hi int, w *worker) {
	v := t.v
	pages := w.listed[:0]
	for index := lo; index < hi; index++ {
		if n := &v.Nodes[index]; t.nodeState[index].node >= 0 {
			for _, c := range n.Children[:n.N] {
				if c.IsPage() {
					pages = append(pages, c.Page())
				}
			}
		}
	}
	w.listed = pages
	var tally [loose + 1]int // of the present node's pages
	var due uint16
	for i, index := range pages {
		if i+2 < len(pages) {
			v.PrefetchPageSlots(pages[i+2])
			t.prefetchUpkeep(pages[i+2])
		}
		next, at := pages[min(i+1, len(pages)-1)], t.pageState[index].link
		state := t.refresh(w, index, &v.Pages[next].Slots)
		if tally[state]++; state == loose {
			due |= 1 << at.lane
		}
		if next != index && t.pageState[next].node == at.node {
			continue
		}
		n := &v.Nodes[at.node]
		together := due != 0 && tally[tight]+tally[loosening]+tally[loose] == int(n.N) && 2*tally[tight] < int(n.N)
		if !together || !t.repackNode(w, at.node) {
			for lane := range store.Bits(due) {
				t.repack(w, n.Children[lane].Page())
			}
		}
		tally, due = [loose + 1]int{}, 0
	}
}

// refreshListed takes each page through three steps of loading, a few pages
// apart, since each step needs what the last one brought.
func (t *Keeper) refreshListed(lo, hi int, w *worker) {
	const step = 3
	v, pages := t.v, t.pages[lo:hi]
	if len(pages) == 1 { // a lone write has nothing to overlap
		t.refreshAlone(w, pages[0])
		return
	}
	for i := -3 * step; i < len(pages); i++ {
		if next := i + 3*step; next < len(pages) {
			t.prefetchUpkeep(pages[next])
		}
		if next := i + 2*step; next >= 0 && next < len(pages) {
			st := &t.pageState[pages[next]]
			leaves := store.LeavesOf(&st.moved) | store.LeavesOf(&st.gone)
			v.PrefetchLeaves(pages[next], leaves)
			v.PrefetchLeafSlots(pages[next], leaves)
		}
		if next := i + step; next >= 0 && next < len(pages) {
			v.PrefetchBoxes(v.Pages[pages[next]].ListSlots(w.slots[:0], &t.pageState[pages[next]].moved))
		}
		if i >= 0 {
			t.refreshAlone(w, pages[i])
		}
	}
}

func (t *Keeper) refreshAlone(w *worker, index int32) {
	if t.refresh(w, index, nil) == loose {
		t.repack(w, index)
	}
}

// prefetchUpkeep starts loading what any change to a page touches.
func (t *Keeper) prefetchUpkeep(index int32) {
	v := t.v
	v.PrefetchPage(index)
	kernel.Prefetch(v.Kernels, &t.pageState[index])
	kernel.Prefetch(v.Kernels, &v.PageHistory[index])
}
