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
