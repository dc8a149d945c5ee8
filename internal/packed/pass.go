package packed

import "github.com/vicinity/vicinity/internal/simd"

// refreshNodes refreshes every page of some nodes, and tidies the worn ones
// while their boxes are still in the cache.
func (t *Tree) refreshNodes(lo, hi int, w *worker) {
	v := t.head
	pages := w.listed[:0]
	for index := lo; index < hi; index++ {
		if n := &v.nodes[index]; t.nodeState[index].node >= 0 {
			for _, c := range n.children[:n.n] {
				if c.isPage() {
					pages = append(pages, c.page())
				}
			}
		}
	}
	w.listed = pages
	var tally [worn + 1]int // of the present node's pages
	var due uint16
	for i, index := range pages {
		if i+2 < len(pages) {
			v.prefetchPageSlots(pages[i+2])
			t.prefetchUpkeep(pages[i+2])
		}
		next, at := pages[min(i+1, len(pages)-1)], t.pageState[index].link
		state := t.refresh(w, index, &v.pages[next].slots)
		if tally[state]++; state == worn {
			due |= 1 << at.lane
		}
		if next != index && t.pageState[next].node == at.node {
			continue
		}
		n := &v.nodes[at.node]
		together := due != 0 && tally[sound]+tally[tired]+tally[worn] == int(n.n) && 2*tally[sound] < int(n.n)
		if !together || !t.tidyNode(w, at.node) {
			for lane := range ones(due) {
				t.tidy(w, n.children[lane].page())
			}
		}
		tally, due = [worn + 1]int{}, 0
	}
}

// refreshListed takes each page through three steps of loading, a few pages
// apart, since each step needs what the last one brought.
func (t *Tree) refreshListed(lo, hi int, w *worker) {
	const step = 3
	v, pages := t.head, t.settling.pages[lo:hi]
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
			leaves := leavesOf(&st.moved) | leavesOf(&st.gone)
			v.prefetchLeaves(pages[next], leaves)
			v.prefetchLeafSlots(pages[next], leaves)
		}
		if next := i + step; next >= 0 && next < len(pages) {
			v.prefetchBoxes(v.pages[pages[next]].listSlots(w.slots[:0], &t.pageState[pages[next]].moved))
		}
		if i >= 0 {
			t.refreshAlone(w, pages[i])
		}
	}
}

func (t *Tree) refreshAlone(w *worker, index int32) {
	if t.refresh(w, index, nil) == worn {
		t.tidy(w, index)
	}
}

// prefetchUpkeep starts loading what any change to a page touches.
func (t *Tree) prefetchUpkeep(index int32) {
	v := t.head
	v.prefetchPage(index)
	simd.Prefetch(v.kernels, &t.pageState[index])
	simd.Prefetch(v.kernels, &v.pageLog[index])
}
