package packed

import (
	"math/bits"
	"slices"
)

// plan is a set of subtrees being built afresh from their entries. Splitting a
// page, merging pages, rebalancing and bulk loading are all this.
type plan struct {
	sites   []site
	sources []source
	slots   []uint32 // of all the sites' entries
	spread  spread

	// By planned page, over all sites.
	starts []int32 // its first entry in slots
	ends   []int32
	cuts   []cut
	pages  []int32 // the real page
}

// site is a lane whose child is replaced.
type site struct {
	link
	first, end int32 // its entries in slots
	stretch
}

// source is a page, or a span of slots, and where its entries go.
type source struct{ index, first int32 }

func (p *plan) add(at link) { p.sites = append(p.sites, site{link: at}) }

// pagesFor returns the number of pages to build for n entries.
func pagesFor(n int32) int32 {
	return max(1, (n+pageFill/2)/pageFill, (n+pageSingle-1)/pageSingle)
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
		s.first, s.end = total, t.uproot(t.head.nodes[s.node].children[s.lane], total)
		total = s.end
	}
	p.slots = sized(p.slots, int(total))
	t.each(len(p.sources), 32, (*Tree).collectPages)
	t.build(true)
}

// uproot frees a subtree and lists its pages as sources, from entry first on.
// It returns the entry after their last.
func (t *Tree) uproot(c child, first int32) int32 {
	if c.isPage() {
		index := c.page()
		t.plan.sources = append(t.plan.sources, source{index, first})
		t.freePages, t.pageState[index].node = append(t.freePages, index), -1
		for i := t.pageState[index].arrivals; i != 0; i = t.settling.next[i-1] {
			first++
		}
		return first + int32(t.head.pages[index].used.Count())
	}
	n := &t.head.nodes[c]
	for _, below := range n.children[:n.n] {
		first = t.uproot(below, first)
	}
	n.filled, t.head.nodeGen[c] = 0, t.head.gen // a join walks every node, and must find nothing here
	t.freeNodes, t.nodeState[c].node = append(t.freeNodes, int32(c)), -1
	return first
}

func (t *Tree) collectPages(lo, hi int, _ *worker) {
	for _, src := range t.plan.sources[lo:hi] {
		p := t.head.pages[src.index]
		slots := p.listSlots(t.plan.slots[src.first:src.first], &p.used)
		t.arrivals(slots, src.index)
		t.pageState[src.index].arrivals = 0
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
	p.slots = sized(p.slots, int(total))
	t.each(len(p.sources), 4, func(t *Tree, lo, hi int, _ *worker) {
		for _, src := range t.plan.sources[lo:hi] {
			slots := t.plan.slots[src.first:src.first]
			first, end := t.head.spanOf(int(src.index))
			for i := first; i < end; i++ {
				slots = t.head.liveSlots(slots, i)
			}
		}
	})

	t.settling.nodes = t.drainNodes(t.settling.nodes[:0])
	v.nodes, v.nodeGen, v.pageLog = v.nodes[:0], v.nodeGen[:0], v.pageLog[:0]
	t.nodeState, t.pageState, t.freeNodes, t.freePages = t.nodeState[:0], t.pageState[:0], t.freeNodes[:0], t.freePages[:0]
	t.newNode(link{}, &everywhere)
	p.sites = append(p.sites, site{end: total})
	t.build(false)
	t.balance()
}

// build turns the plan's sites into pages and nodes. Entries that came from
// pages are stirred: some may lie outside their site's cell.
func (t *Tree) build(stirred bool) {
	v, p := t.head, &t.plan
	for i := 0; i < len(p.sites); i++ {
		for p.sites[i].end-p.sites[i].first > siteMost {
			t.spreadSite(i)
		}
	}
	var pages int32
	for i := range p.sites {
		s := &p.sites[i]
		s.stretch = stretch{pages, pages + pagesFor(s.end-s.first)}
		pages = s.hi
	}
	p.starts, p.ends, p.cuts, p.pages = sized(p.starts, int(pages)), sized(p.ends, int(pages)), sized(p.cuts, int(pages)), sized(p.pages, int(pages))
	t.each(len(p.sites), max(1, 8*len(p.sites)/int(pages)), (*Tree).divideSites)

	v.reservePages(len(t.pageState) + len(p.pages) - len(t.freePages))
	for _, s := range p.sites {
		t.graft(s.link, s.stretch, p.cuts, func(at link, part int32) {
			index := t.newPage(at)
			p.pages[part], v.nodes[at.node].children[at.lane], t.pageState[index].stirred = index, pageChild(index), stirred
		})
	}
	t.each(len(p.pages), 8, func(t *Tree, lo, hi int, w *worker) {
		p := &t.plan
		for i := lo; i < hi; i++ {
			t.pack(w, p.pages[i], p.slots[p.starts[i]:p.ends[i]])
		}
	})
	p.sites, p.sources, p.slots, p.spread = p.sites[:0], p.sources[:0], trimmed(p.slots, v.count), spread{}
}

// divideSites orders each site's slots by planned page.
func (t *Tree) divideSites(lo, hi int, w *worker) {
	p := &t.plan
	for _, s := range p.sites[lo:hi] {
		p.starts[s.lo] = s.first
		if slots := p.slots[s.first:s.end]; s.pages() > 1 {
			w.sorting = w.sorting[:0]
			for batch := range slices.Chunk(slots, pageLanes) {
				w.sorting = t.head.itemsOf(w.sorting, batch)
			}
			d := division{w.sorting, s.first, p.starts, p.cuts}
			d.halve(s.stretch, s.end)
			for i := range slots {
				slots[i] = w.sorting[i].slot
			}
		}
		copy(p.ends[s.lo:], p.starts[s.lo+1:s.hi])
		p.ends[s.hi-1] = s.end
	}
}
