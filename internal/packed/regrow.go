package packed

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/simd"
)

// plan is a set of subtrees being built afresh from their entries. Splitting a
// page, merging pages, rebalancing and bulk loading are all this.
type plan struct {
	sites   []site
	sources []source
	items   []item

	// By planned page, over all sites.
	starts []int32 // its first item; one more ends the last
	cuts   []cut
	pages  []int32 // the real page

	round []stretch // being halved
	whole int32     // pages up to which one worker finishes a stretch
}

// site is a lane whose child is replaced.
type site struct {
	link
	stretch
}

// source is a page, or a span of slots, and where its items go.
type source struct{ index, first int32 }

func (p *plan) add(at link) { p.sites = append(p.sites, site{link: at}) }

// allot plans pages for a site's n items, which follow the previous site's.
func (p *plan) allot(s *site, first, n int32) {
	count := int32(1)
	if n > pageSingle {
		count = (n + pageFill - 1) / pageFill
	}
	s.stretch = stretch{int32(len(p.cuts)), int32(len(p.cuts)) + count}
	p.cuts, p.pages, p.starts = sized(p.cuts, int(s.hi)), sized(p.pages, int(s.hi)), sized(p.starts, int(s.hi)+1)
	p.starts[s.lo], p.starts[s.hi] = first, first+n
	p.round = append(p.round, s.stretch)
}

// regrow replaces the planned subtrees, taking in their pages' arrivals.
func (t *Tree) regrow() {
	p := &t.plan
	if len(p.sites) == 0 {
		return
	}
	var total int32
	for i := range p.sites {
		s := &p.sites[i]
		end := t.uproot(t.head.nodes[s.node].children[s.lane], total)
		p.allot(s, total, end-total)
		total = end
	}
	p.items = sized(p.items, int(total))
	t.each(len(p.sources), 8, (*Tree).collectPages)
	t.build(true)
}

// uproot frees a subtree and lists its pages as sources, from item first on.
// It returns the item after their last.
func (t *Tree) uproot(c child, first int32) int32 {
	if c.isPage() {
		index := c.page()
		t.plan.sources = append(t.plan.sources, source{index, first})
		t.freePages, t.pageState[index].node = append(t.freePages, index), -1
		for i := t.pageState[index].arrivals.Load(); i != 0; i = t.settling.next[i-1] {
			first++
		}
		return first + int32(countLanes(&t.head.pages[index].used))
	}
	n := &t.head.nodes[c]
	for _, below := range n.children[:n.n] {
		first = t.uproot(below, first)
	}
	n.filled, t.head.nodeGen[c] = 0, t.head.gen // a join walks every node, and must find nothing here
	t.freeNodes, t.nodeState[c].node = append(t.freeNodes, int32(c)), -1
	return first
}

func (t *Tree) collectPages(lo, hi int, w *worker) {
	v, s := t.head, &t.settling
	for _, src := range t.plan.sources[lo:hi] {
		p := v.pages[src.index]
		slots, items := p.listSlots(w.slots[:0], &p.used), t.plan.items[src.first:src.first]
		for i := t.pageState[src.index].arrivals.Swap(0); i != 0; i = s.next[i-1] {
			if len(slots) == cap(slots) {
				items, slots = v.itemsOf(items, slots), slots[:0]
			}
			slots = append(slots, s.migrants[i-1])
		}
		v.itemsOf(items, slots)
	}
}

// regrowAll builds the whole tree from the live slots.
func (t *Tree) regrowAll() {
	v, p := t.head, &t.plan
	var total int32
	for span := range v.spans {
		p.sources = append(p.sources, source{int32(span), total})
		first, end := v.spanOf(span)
		for i := first; i < end; i++ {
			total += int32(bits.OnesCount64(v.runs[i].live))
		}
	}
	p.items = sized(p.items, int(total))
	t.each(len(p.sources), 2, func(t *Tree, lo, hi int, w *worker) {
		for _, src := range t.plan.sources[lo:hi] {
			items := t.plan.items[src.first:src.first]
			first, end := t.head.spanOf(int(src.index))
			for i := first; i < end; i++ {
				items = t.head.itemsOf(items, t.head.liveSlots(w.slots[:0], i))
			}
		}
	})

	t.settling.nodes = drain(t, t.settling.nodes[:0], func(w *worker) *[]int32 { return &w.nodes })
	v.nodes, v.nodeGen, v.pageLog = v.nodes[:0], v.nodeGen[:0], v.pageLog[:0]
	t.nodeState, t.pageState, t.freeNodes, t.freePages = t.nodeState[:0], t.pageState[:0], t.freeNodes[:0], t.freePages[:0]
	t.newNode(link{}, &everywhere)
	p.add(link{})
	p.allot(&p.sites[0], 0, total)
	t.build(false)
	t.balance()
}

// build turns the plan's items into pages and nodes. Items that came from
// pages are stirred: some may lie outside their site's cell.
func (t *Tree) build(stirred bool) {
	v, p := t.head, &t.plan
	t.partition()
	v.reservePages(len(t.pageState) + len(p.pages) - len(t.freePages))
	for _, s := range p.sites {
		cell := getLane(&t.nodeState[s.node].cells, int(s.lane), 2)
		levels := (bits.Len32(uint32(s.pages()-1))+3)%4 + 1 // leaves four for each node below
		if int32(v.nodes[s.node].n)-1+min(s.pages(), 1<<levels) > simd.Lanes {
			s.link = link{t.newNode(s.link, &cell), 0}
		}
		t.lay(s.link, s.stretch, cell, levels)
	}
	for _, index := range p.pages {
		t.pageState[index].stirred = stirred
	}
	t.each(len(p.pages), 8, func(t *Tree, lo, hi int, w *worker) {
		p := &t.plan
		for i := lo; i < hi; i++ {
			t.pack(w, p.pages[i], p.items[p.starts[i]:p.starts[i+1]])
		}
	})
	p.sites, p.sources, p.cuts, p.items = p.sites[:0], p.sources[:0], p.cuts[:0], trimmed(p.items, v.count/4)
}

// lay puts a stretch of planned pages in a lane, and in further lanes of the
// same node for so many halvings.
func (t *Tree) lay(at link, s stretch, cell box, levels int) {
	v := t.head
	switch {
	case s.pages() == 1:
		index := t.newPage(at)
		t.plan.pages[s.lo], v.nodes[at.node].children[at.lane] = index, pageChild(index)
		putLane(&t.nodeState[at.node].cells, int(at.lane), 2, &cell)
	case levels == 0:
		t.lay(link{t.newNode(at, &cell), 0}, s, cell, 4)
	default:
		left, right := s.halves()
		c := t.plan.cuts[right.lo]
		plane, side := c.axis/2, c.axis%2
		lower, upper := cell, cell
		// Strays can put the median outside the cell, which the halves must fill.
		pos := min(max(c.at, cell[plane][side]), -cell[plane][side+2])
		lower[plane][side+2], upper[plane][side] = -pos, pos
		next := link{at.node, v.nodes[at.node].n}
		v.nodes[at.node].n++
		t.lay(at, left, lower, levels-1)
		t.lay(next, right, upper, levels-1)
	}
}

func (t *Tree) newPage(at link) (index int32) {
	if n := len(t.freePages); n > 0 {
		index, t.freePages = t.freePages[n-1], t.freePages[:n-1]
	} else {
		index = int32(len(t.pageState))
		t.pageState, t.head.pageLog = sized(t.pageState, int(index)+1), append(t.head.pageLog, history{})
	}
	t.pageState[index] = pageState{link: at}
	return index
}

// newNode makes a node with one lane, for the given cell, and hangs it from
// at, unless it is the root.
func (t *Tree) newNode(at link, cell *box) (index int32) {
	v := t.head
	if n := len(t.freeNodes); n > 0 {
		index, t.freeNodes = t.freeNodes[n-1], t.freeNodes[:n-1]
	} else {
		index = int32(len(v.nodes))
		v.nodes, v.nodeGen, t.nodeState = sized(v.nodes, int(index)+1), append(v.nodeGen, v.gen), sized(t.nodeState, int(index)+1)
	}
	v.nodes[index], t.nodeState[index] = node{n: 1}, nodeState{link: at}
	n, st := &v.nodes[index], &t.nodeState[index]
	for lane := range simd.Lanes {
		putLane(&n.bounds, lane, 2, &box{emptyExact, emptyExact})
	}
	st.cells = n.bounds
	putLane(&st.cells, 0, 2, cell)
	if index != 0 {
		v.nodes[at.node].children[at.lane] = child(index)
		putLane(&t.nodeState[at.node].cells, int(at.lane), 2, cell)
	}
	return index
}
