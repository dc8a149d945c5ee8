package upkeep

import (
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// refreshAll is the dense pass. Repacking a node takes ten times as long as refreshing it,
// and if a worker began that last, all the others would wait. So in a tree of many
// nodes it is put off until the next pass, which begins with those nodes.
func (t *Keeper) refreshAll() {
	// A node that has been freed and made again since is no longer marked.
	t.putOff = slices.DeleteFunc(t.putOff, func(index int32) bool { return int(index) >= len(t.nodeState) || !t.nodeState[index].putOff })
	t.beginFills()
	t.loop.Each(t, len(t.putOff)+len(t.nodeState), 1, (*Keeper).refreshNodes)
	t.fillRest()
	for _, index := range t.putOff {
		t.nodeState[index].putOff = false
	}
	t.putOff = parallel.Drain(&t.loop, t.putOff[:0], t.v.Count, func(w *worker) *[]int32 { return &w.putOff })
	for _, index := range t.putOff {
		t.nodeState[index].putOff = true
	}
}

// fewNodes is the most that a tree may have and put off no repacking.
const fewNodes = 16

// refreshNodes refreshes every page of some nodes, and repacks the loose ones
// while their boxes are still in the cache. The nodes that were put off count first.
func (t *Keeper) refreshNodes(lo, hi int, w *worker) {
	v := t.v
	pages := w.listed[:0]
	for i := lo; i < hi; i++ {
		index := i - len(t.putOff)
		if index < 0 {
			index = int(t.putOff[i])
		} else if t.nodeState[index].putOff {
			continue
		}
		if n := &v.Nodes[index]; t.nodeState[index].node >= 0 {
			for _, c := range n.Children[:n.N] {
				if c.IsPage() {
					pages = append(pages, c.Page())
				}
			}
		}
	}
	w.listed = pages
	for _, index := range pages[:min(2, len(pages))] {
		v.PrefetchPageSlots(index)
		t.prefetchUpkeep(index)
	}
	if len(pages) > 1 { // nobody has asked for the first page's boxes
		v.PrefetchBoxes(v.Pages[pages[0]].Slots[:])
	}
	var tally [overdue + 1]int // of the present node's pages
	var due uint16
	for i, index := range pages {
		if i+2 < len(pages) {
			v.PrefetchPageSlots(pages[i+2])
			t.prefetchUpkeep(pages[i+2])
		}
		next, at := pages[min(i+1, len(pages)-1)], t.pageState[index].link
		state := t.refresh(w, index, &v.Pages[next].Slots)
		if tally[state]++; state >= loose {
			due |= 1 << at.lane
		}
		if next != index && t.pageState[next].node == at.node {
			continue
		}
		n := &v.Nodes[at.node]
		together := due != 0 && tally[tight]+tally[loosening]+tally[loose]+tally[overdue] == int(n.N) && 2*tally[tight] < int(n.N)
		if together && tally[overdue] == 0 && len(t.nodeState) > fewNodes && !t.nodeState[at.node].putOff {
			w.putOff = append(w.putOff, at.node)
		} else if !together || !t.repackNode(w, at.node) {
			for lane := range store.Bits(due) {
				t.repack(w, n.Children[lane].Page())
			}
		}
		tally, due = [overdue + 1]int{}, 0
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
			if next == 0 || t.pageState[pages[next-1]].node != st.node {
				v.PrefetchNode(st.node)
				kernel.Prefetch(v.Kernels, &t.nodeState[st.node].queued)
			}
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
	if t.refresh(w, index, nil) >= loose {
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
