package packed

import "github.com/vicinity/vicinity/internal/simd"

// Past one migrant in rebuildShare entries, building the tree again is cheaper
// than routing them.
const rebuildShare = 3

// settling is the state of bringing pages and nodes in line with the slots.
type settling struct {
	dense    bool     // every page is refreshed, and moves are not marked
	streams  bool     // few leaves will be read again before they leave the cache
	pages    []int32  // to refresh, then to take arrivals
	listed   []uint64 // a bit for each of those
	migrants []uint32 // live slots that are in no page
	next     []int32  // 1 + the next migrant bound for the same page
	routed   int      // migrants so far
	full     []int32  // pages whose arrivals do not fit
	nodes    []int32
}

// settle makes the tree agree with the slots.
func (t *Tree) settle() {
	s := &t.settling
	t.post(t.worker(0)) // from lone writes
	t.drainPages()
	if !t.crowded() {
		if s.dense {
			t.each(len(t.nodeState), 1, (*Tree).refreshNodes)
		} else {
			t.each(len(s.pages), 32, (*Tree).refreshListed)
		}
		t.drainLeavings()
	}
	s.streams = t.head.count >= StreamLeast && len(s.migrants) < t.head.count/64 // for next time
	wasDense := s.dense
	s.dense = false
	if t.crowded() {
		t.regrowAll()
	} else if len(s.migrants) > 0 {
		t.migrate(wasDense)
	}
	t.balance()
	n := t.head.count
	s.migrants, s.next = trimmed(s.migrants, n), trimmed(s.next, n)
	t.shrink()
}

func (t *Tree) crowded() bool {
	return len(t.settling.migrants) > pageLanes+t.head.count/rebuildShare
}

// drainLeavings collects what refreshing and tidying set loose.
func (t *Tree) drainLeavings() {
	t.settling.migrants = drain(t, t.settling.migrants, func(w *worker) *[]uint32 { return &w.migrants })
	t.freePages = drain(t, t.freePages, func(w *worker) *[]int32 { return &w.freed })
}

// drainPages collects the workers' pages. If they are many it puts them in order,
// which mostly brings a node's pages together, on one worker.
func (t *Tree) drainPages() []int32 {
	s := &t.settling
	s.pages = drain(t, s.pages[:0], func(w *worker) *[]int32 { return &w.pages })
	if words := (len(t.pageState) + 63) / 64; len(s.pages) > max(words, 16) {
		s.listed = sized(s.listed, words)
		clear(s.listed)
		for _, index := range s.pages {
			s.listed[index/64] |= 1 << (index % 64)
		}
		s.pages = s.pages[:0]
		for i, word := range s.listed {
			for bit := range ones(word) {
				s.pages = append(s.pages, int32(64*i+bit))
			}
		}
	}
	return s.pages
}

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

// report copies a page's bounds and count to its lane of the parent. Pages of
// one node may do so at once, since each writes only its own lane.
func (t *Tree) report(w *worker, index int32, bounds *[2]simd.Quad) {
	v, at := t.head, t.pageState[index].link
	p, n := v.pages[index], &v.nodes[at.node]
	count, b := uint32(p.used.Count()), emptyBox
	for plane := range v.planes() {
		if count != 0 {
			b[plane] = widen(&bounds[plane], &p.origin[plane])
		}
	}
	if old := getLane(&n.bounds, int(at.lane), v.planes()); count != n.counts[at.lane] || old[0] != b[0] || v.shift != 0 && old[1] != b[1] {
		putLane(&n.bounds, int(at.lane), v.planes(), &b)
		n.counts[at.lane] = count
		t.queueNode(w, at.node)
	}
}

func (t *Tree) queueNode(w *worker, index int32) {
	if q := &t.nodeState[index].queued; !q.Load() && !q.Swap(true) {
		w.nodes = append(w.nodes, index)
	}
}
