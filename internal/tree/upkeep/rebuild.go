package upkeep

import (
	"math/bits"
	"slices"

	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// plan is a set of subtrees being built afresh from their entries. Splitting a
// page, merging pages, rebalancing and bulk loading are all this.
type plan struct {
	subtrees  []subtree
	sources   []source
	slots     []uint32 // of all the subtrees' entries
	bucketing bucketing

	// By planned page, over all subtrees.
	starts []int32 // its first entry in slots
	ends   []int32
	splits []splitPlane
	pages  []int32 // the real page
}

// subtree is a lane whose child is replaced.
type subtree struct {
	link
	first, end int32 // its entries in slots
	pageRange
}

// source is a page, or a span of slots, and where its entries go.
type source struct{ index, first int32 }

func (p *plan) add(at link) { p.subtrees = append(p.subtrees, subtree{link: at}) }

// pagesFor returns the number of pages to build for n entries.
func pagesFor(n int32) int32 {
	return max(1, (n+store.PageFill/2)/store.PageFill, (n+pageSingle-1)/pageSingle)
}

// rebuild replaces the planned subtrees, taking in their pages' arrivals.
func (t *Keeper) rebuild() {
	p := &t.plan
	if len(p.subtrees) == 0 {
		return
	}
	var total int32
	for i := range p.subtrees {
		s := &p.subtrees[i]
		s.first, s.end = total, t.detach(t.v.Nodes[s.node].Children[s.lane], total)
		total = s.end
	}
	p.slots = memory.Sized(p.slots, int(total))
	t.loop.Each(t, len(p.sources), 32, (*Keeper).collectPages)
	t.build(true)
}

// detach frees a subtree and lists its pages as sources, from entry first on.
// It returns the entry after their last.
func (t *Keeper) detach(c store.Child, first int32) int32 {
	if c.IsPage() {
		index := c.Page()
		t.plan.sources = append(t.plan.sources, source{index, first})
		t.freePages, t.pageState[index].node = append(t.freePages, index), -1
		for i := t.pageState[index].arrivals; i != 0; i = t.next[i-1] {
			first++
		}
		return first + int32(t.v.Pages[index].Used.Count())
	}
	n := &t.v.Nodes[c]
	for _, below := range n.Children[:n.N] {
		first = t.detach(below, first)
	}
	n.Filled, t.v.NodeGen[c] = 0, t.v.Gen // a join walks every node, and must find nothing here
	t.freeNodes, t.nodeState[c].node = append(t.freeNodes, int32(c)), -1
	return first
}

func (t *Keeper) collectPages(lo, hi int, _ *worker) {
	for _, src := range t.plan.sources[lo:hi] {
		p := t.v.Pages[src.index]
		slots := p.ListSlots(t.plan.slots[src.first:src.first], &p.Used)
		t.arrivals(slots, src.index)
		t.pageState[src.index].arrivals = 0
	}
}

// rebuildAll builds the whole tree from the live slots.
func (t *Keeper) rebuildAll() {
	v, p := t.v, &t.plan
	var total int32
	for span := range v.Spans {
		p.sources = append(p.sources, source{int32(span), total})
		first, end := v.SpanOf(span)
		for i := first; i < end; i++ {
			total += int32(bits.OnesCount64(v.Runs[i].Live))
		}
	}
	p.slots = memory.Sized(p.slots, int(total))
	t.loop.Each(t, len(p.sources), 4, func(t *Keeper, lo, hi int, _ *worker) {
		for _, src := range t.plan.sources[lo:hi] {
			slots := t.plan.slots[src.first:src.first]
			first, end := t.v.SpanOf(int(src.index))
			for i := first; i < end; i++ {
				slots = t.v.LiveSlots(slots, i)
			}
		}
	})

	t.nodes = t.drainNodes(t.nodes[:0])
	v.Nodes, v.NodeGen, v.PageHistory = v.Nodes[:0], v.NodeGen[:0], v.PageHistory[:0]
	t.nodeState, t.pageState, t.freeNodes, t.freePages = t.nodeState[:0], t.pageState[:0], t.freeNodes[:0], t.freePages[:0]
	t.newNode(link{}, &store.Everywhere)
	p.subtrees = append(p.subtrees, subtree{end: total})
	t.build(false)
	t.balance()
}

// build turns the plan's subtrees into pages and nodes. Entries that came from
// pages may lie outside their subtree's domain.
func (t *Keeper) build(hasStrays bool) {
	v, p := t.v, &t.plan
	for i := 0; i < len(p.subtrees); i++ {
		for p.subtrees[i].end-p.subtrees[i].first > subtreeMost {
			t.splitSubtree(i)
		}
	}
	var pages int32
	for i := range p.subtrees {
		s := &p.subtrees[i]
		s.pageRange = pageRange{pages, pages + pagesFor(s.end-s.first)}
		pages = s.hi
	}
	p.starts, p.ends, p.splits, p.pages = memory.Sized(p.starts, int(pages)), memory.Sized(p.ends, int(pages)), memory.Sized(p.splits, int(pages)), memory.Sized(p.pages, int(pages))
	t.loop.Each(t, len(p.subtrees), max(1, 8*len(p.subtrees)/int(pages)), (*Keeper).divideSubtrees)

	v.ReservePages(len(t.pageState) + len(p.pages) - len(t.freePages))
	for _, s := range p.subtrees {
		t.attach(s.link, s.pageRange, p.splits, func(at link, part int32) {
			index := t.newPage(at)
			p.pages[part], v.Nodes[at.node].Children[at.lane], t.pageState[index].hasStrays = index, store.PageChild(index), hasStrays
		})
	}
	t.loop.Each(t, len(p.pages), 8, func(t *Keeper, lo, hi int, w *worker) {
		p := &t.plan
		for i := lo; i < hi; i++ {
			t.pack(w, p.pages[i], p.slots[p.starts[i]:p.ends[i]])
		}
	})
	p.subtrees, p.sources, p.slots, p.bucketing = p.subtrees[:0], p.sources[:0], memory.Trimmed(p.slots, v.Count), bucketing{}
}

// divideSubtrees orders each subtree's slots by planned page.
func (t *Keeper) divideSubtrees(lo, hi int, w *worker) {
	p := &t.plan
	for _, s := range p.subtrees[lo:hi] {
		p.starts[s.lo] = s.first
		if slots := p.slots[s.first:s.end]; s.pages() > 1 {
			w.sorting = w.sorting[:0]
			for batch := range slices.Chunk(slots, store.PageLanes) {
				w.sorting = itemsOf(t.v, w.sorting, batch)
			}
			d := division{w.sorting, s.first, p.starts, p.splits}
			d.halve(s.pageRange, s.end)
			for i := range slots {
				slots[i] = w.sorting[i].slot
			}
		}
		copy(p.ends[s.lo:], p.starts[s.lo+1:s.hi])
		p.ends[s.hi-1] = s.end
	}
}
