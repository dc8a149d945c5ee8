package packed

import "github.com/vicinity/vicinity/internal/simd"

// Past one migrant in rebuildShare entries, building the tree again is cheaper
// than routing them.
const rebuildShare = 3

// settling is the state of bringing pages and nodes in line with the slots.
type settling struct {
	dense    bool     // every page is refreshed, and moves are not marked
	pages    []int32  // to refresh, then to take arrivals
	migrants []uint32 // live slots that are in no page
	next     []int32  // 1 + the next migrant bound for the same page
	nodes    []int32
}

// settle makes the tree agree with the slots.
func (t *Tree) settle() {
	s := &t.settling
	s.pages = t.drainPages(s.pages[:0])
	if !t.crowded() {
		if s.dense {
			t.each(len(t.pageState), 16, (*Tree).refreshAll)
		} else {
			t.each(len(s.pages), 32, (*Tree).refreshListed)
		}
		s.migrants = drain(t, s.migrants, func(w *worker) *[]uint32 { return &w.migrants })
	}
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

func (t *Tree) drainPages(dst []int32) []int32 {
	return drain(t, dst, func(w *worker) *[]int32 { return &w.pages })
}

func (t *Tree) refreshAll(lo, hi int, w *worker) {
	v := t.head
	for i := int32(lo); i < int32(hi); i++ {
		if t.pageState[i].node < 0 {
			continue
		}
		if i+2 < int32(hi) {
			simd.Prefetch(v.kernels, &v.pages[i+2].slots)
			v.prefetchPage(i + 1)
		}
		t.refresh(w, i, &v.pages[min(i+1, int32(hi-1))].slots)
	}
}

func (t *Tree) refreshListed(lo, hi int, w *worker) {
	pages := t.settling.pages[lo:hi]
	for i, index := range pages {
		if i+2 < len(pages) {
			t.head.prefetchPage(pages[i+2])
			simd.Prefetch(t.opts.Kernels, &t.pageState[pages[i+2]])
			t.prefetchMoved(pages[i+1])
		}
		t.refresh(w, index, nil)
	}
}

func (t *Tree) prefetchMoved(index int32) {
	p, st := t.head.pages[index], &t.pageState[index]
	for i := range st.moved {
		for bit := range ones(st.moved[i].Load()) {
			lane := i<<6 | bit
			simd.Prefetch(t.opts.Kernels, &p.slots[lane])
			simd.Prefetch(t.opts.Kernels, &p.xy.Leaves[lane>>4])
		}
	}
}

// report copies a page's bounds and count to its lane of the parent. Pages of
// one node may do so at once, since each writes only its own lane.
func (t *Tree) report(w *worker, index int32, bounds *[2]simd.Quad) {
	v, at := t.head, t.pageState[index].link
	p, n := v.pages[index], &v.nodes[at.node]
	count, b := uint32(countLanes(&p.used)), box{emptyExact, emptyExact}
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
