// Package upkeep brings a version's pages and nodes in line with its slots, and
// keeps them tight and balanced. [Keeper.Update] has the order of the steps.
//
// Each page and node has a domain: the part of space whose arrivals are routed to it.
// Queries follow the true bounds, so no answer depends on this package's choices.
package upkeep

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Past one unplaced entry in rebuildShare entries, building the tree again is cheaper
// than routing them.
const rebuildShare = 3

// Keeper is what only the writer knows about the pages and nodes of its latest
// version. One goroutine uses it at a time.
type Keeper struct {
	margin    float64
	places    []store.Place // by slot
	pageState []pageState
	nodeState []nodeState
	freePages []int32
	freeNodes []int32
	putOff    []int32 // nodes that the next dense pass begins with, and repacks
	streams   bool    // few leaves will be read again before they leave the cache

	// For the call in progress.
	loop     parallel.Loop[Keeper, worker]
	v        *store.Version
	changes  store.Changes
	pages    []int32  // that the running step works on
	nodes    []int32  // likewise
	listed   []uint64 // inOrder's bits
	unplaced []uint32 // live slots that are in no page
	next     []int32  // by unplaced entry: 1 + the next one bound for the same page
	routed   int      // unplaced entries so far
	full     []int32  // pages whose arrivals do not fit
	split    []int32  // pages that were built in their place
	fills    fills
	plan     plan
}

// worker is one goroutine's scratch space, and its share of a step's results.
type worker struct {
	pages    []int32
	nodes    []int32
	freed    []int32 // pages
	putOff   []int32
	unplaced []uint32
	reserved []reservation
	listed   []int32 // the pages of a range of nodes
	sorting  []item  // one subtree's
	points   []point // one page's, or one node's
	tiler    tiler
	items    [store.PageLanes]item
	slots    [store.PageLanes]uint32
}

var spareWorkers parallel.Spares[worker]

// Build makes the pages and nodes of v, the first version of a lineage, from its
// slots. Entries may stray by margin before the tree reacts.
func (t *Keeper) Build(r parallel.Runner, v *store.Version, margin float64) {
	*t = Keeper{margin: margin}
	t.begin(r, v)
	t.rebuildAll()
	t.returnScratch()
}

// Update makes the pages and nodes of v agree with its slots again.
func (t *Keeper) Update(r parallel.Runner, v *store.Version, c store.Changes) {
	t.begin(r, v)
	t.changes, t.unplaced = c, append(t.unplaced, c.Added...)
	t.loop.Each(t, len(c.Edits), 256, (*Keeper).markLanes)
	if !c.Dense { // which lists none
		t.drainPages()
	}
	if !t.worthRebuilding() {
		if c.Dense {
			t.refreshAll()
		} else {
			t.loop.Each(t, len(t.pages), 32, (*Keeper).refreshListed)
		}
		t.drainEvicted()
	}
	t.streams = v.Count >= store.StreamLeast && len(t.unplaced) < v.Count/64 // for next time
	if t.worthRebuilding() {
		t.rebuildAll()
	} else if len(t.unplaced) > 0 {
		t.placeAll(c.Dense)
	}
	if t.balance(); len(t.split) > 0 {
		t.clearCrowds()
	}
	t.changes, t.unplaced, t.next = store.Changes{}, memory.Trimmed(t.unplaced, v.Count), memory.Trimmed(t.next, v.Count)
	if r != nil { // lone writes are too quick to borrow for each
		t.Idle()
		t.returnScratch()
	}
}

// Prefetch starts loading the state of a tiny tree.
func (t *Keeper) Prefetch(kernels kernel.Set) {
	kernel.PrefetchAll(kernels, t.pageState)
	kernel.Prefetch(kernels, &t.nodeState[0].link)
	kernel.Prefetch(kernels, &t.nodeState[0].miscut)
}

// Idle ages the scratch space.
func (t *Keeper) Idle() { t.fills.points.Reset() }

// DropLists lets go of the scratch space that placing entries takes.
func (t *Keeper) DropLists() { t.unplaced, t.next = nil, nil }

func (t *Keeper) returnScratch() {
	if w := t.loop.Scratch(0); len(w.pages)+len(w.nodes)+len(w.freed)+len(w.putOff)+len(w.unplaced)+len(w.reserved) == 0 {
		t.loop.Return(&spareWorkers)
	}
}

func (t *Keeper) begin(r parallel.Runner, v *store.Version) {
	t.loop.Use(r)
	if t.loop.Borrow(&spareWorkers); !v.Small() {
		t.loop.Keep()
	}
	if t.v = v; len(t.places) < len(v.IDs) {
		t.places = memory.Regrown(t.places, len(v.IDs))
	}
}

func (t *Keeper) worthRebuilding() bool {
	return len(t.unplaced) > store.PageLanes+t.v.Count/rebuildShare
}

// drainEvicted collects what refreshing and repacking set loose.
func (t *Keeper) drainEvicted() {
	t.unplaced = parallel.Drain(&t.loop, t.unplaced, t.v.Count, func(w *worker) *[]uint32 { return &w.unplaced })
	t.freePages = parallel.Drain(&t.loop, t.freePages, t.v.Count, func(w *worker) *[]int32 { return &w.freed })
}

// drainPages collects the workers' pages. If they are many it puts them in order,
// which mostly brings a node's pages together, on one worker.
func (t *Keeper) drainPages() []int32 {
	t.pages = parallel.Drain(&t.loop, t.pages[:0], t.v.Count, func(w *worker) *[]int32 { return &w.pages })
	if len(t.pages) > max(len(t.pageState)/64, 16) {
		t.pages = t.inOrder(t.pages, len(t.pageState))
	}
	return t.pages
}

// inOrder sorts a list of numbers below n, and drops the repeats.
func (t *Keeper) inOrder(list []int32, n int) []int32 {
	t.listed = memory.Sized(t.listed, (n+63)/64)
	clear(t.listed)
	for _, index := range list {
		t.listed[index/64] |= 1 << (index % 64)
	}
	list = list[:0]
	for i, word := range t.listed {
		for bit := range store.Bits(word) {
			list = append(list, int32(64*i+bit))
		}
	}
	return list
}

// updateParent copies a page's bounds and count to its lane of the parent. Pages of
// one node may do so at once, since each writes only its own lane.
func (t *Keeper) updateParent(w *worker, index int32, bounds *[2]kernel.Quad) {
	v, st := t.v, &t.pageState[index]
	at := st.link
	p, n := v.Pages[index], &v.Nodes[at.node]
	count, b := uint32(p.Used.Count()), store.EmptyBox
	for plane := range v.Planes() {
		if count != 0 {
			for i, side := range store.Widen(&bounds[plane], &p.Origin[plane]) {
				if e := &st.exact[plane][i]; side > *e { // what reached that far has gone
					*e = side
				}
			}
			b[plane] = st.exact[plane]
		}
	}
	if old := store.GetLane(&n.Bounds, int(at.lane), v.Planes()); count != n.Counts[at.lane] || st.leastID != n.LeastIDs[at.lane] || old[0] != b[0] || v.Shift != 0 && old[1] != b[1] {
		store.PutLane(&n.Bounds, int(at.lane), v.Planes(), &b)
		n.Counts[at.lane], n.LeastIDs[at.lane] = count, st.leastID
		t.queueNode(w, at.node)
	}
}

func (t *Keeper) queueNode(w *worker, index int32) {
	if q := &t.nodeState[index].queued; !q.Load() && !q.Swap(true) {
		w.nodes = append(w.nodes, index)
	}
}
