package upkeep

import (
	"math"
	"math/bits"
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// sumGrain is the fewest nodes that are worth summing up on another worker.
const sumGrain = 16

const (
	stripRatio  = 16 // a page this many times as long as it is wide is a strip,
	stripGrowth = 4  // if it is this many times as long as it was
	stripMost   = 64 // the most pages that are built again for one strip
)

// balance sums up the nodes above every changed page, and rebuilds the lowest
// subtrees that have become too sparse or too deep, until none has.
func (t *Keeper) balance() {
	for {
		if t.nodes = t.drainNodes(t.nodes[:0]); len(t.nodes) == 0 {
			return
		}
		if len(t.nodes) > sumGrain && t.loop.Workers() > 1 {
			// A node that was freed and made again is listed twice, and must not
			// go to two workers.
			t.nodes = t.inOrder(t.nodes, len(t.nodeState))
			t.loop.Each(t, len(t.nodes), sumGrain, (*Keeper).sumBottoms)
			t.nodes = t.drainNodes(slices.DeleteFunc(t.nodes, func(index int32) bool { return index < 0 }))
			for _, index := range t.nodes {
				kernel.Prefetch(t.v.Kernels, &t.v.Nodes[index])
			}
		}
		for _, index := range t.nodes {
			st := &t.nodeState[index]
			st.queued.Store(false)
			for index != 0 && st.node >= 0 && t.nodeState[st.node].stale>>st.lane&1 == 0 {
				index = st.node
				t.nodeState[index].stale |= 1 << st.lane
				st = &t.nodeState[index]
			}
		}
		if t.sumUp(0); len(t.plan.subtrees) == 0 && t.unbalanced(0) {
			t.rebuildAll()
		}
		t.rebuild()
	}
}

func (t *Keeper) drainNodes(dst []int32) []int32 {
	return parallel.Drain(&t.loop, dst, t.v.Count, func(w *worker) *[]int32 { return &w.nodes })
}

// sumBottoms does the bulk of sumUp in parallel: the listed nodes that have only
// pages and are in good shape. Each writes its own lane of its parent, which it
// lists in its place.
func (t *Keeper) sumBottoms(lo, hi int, w *worker) {
	v, nodes := t.v, t.nodes[lo:hi]
	for i, index := range nodes {
		n, st := &v.Nodes[index], &t.nodeState[index]
		if index == 0 || st.node < 0 || slices.ContainsFunc(n.Children[:n.N], func(c store.Child) bool { return !c.IsPage() }) {
			continue
		}
		if t.sum(index); !t.unbalanced(index) {
			t.copyUp(&v.Nodes[st.node], int(st.lane), n)
			t.queueNode(w, st.node)
			st.queued.Store(false)
			nodes[i] = -1
		}
	}
}

// sumUp brings a node and its stale descendants up to date, and plans the
// rebuilding of those that need it.
func (t *Keeper) sumUp(index int32) {
	v, n, st := t.v, &t.v.Nodes[index], &t.nodeState[index]
	for lane := range store.Bits(st.stale) {
		c, planned := int32(n.Children[lane]), len(t.plan.subtrees)
		t.sumUp(c)
		t.copyUp(n, lane, &v.Nodes[c])
		if len(t.plan.subtrees) == planned && t.unbalanced(c) {
			t.plan.add(link{index, uint8(lane)})
		}
	}
	t.sum(index)
}

// sum brings a node up to date with its lanes.
func (t *Keeper) sum(index int32) {
	v, n, st := t.v, &t.v.Nodes[index], &t.nodeState[index]
	fresh := st.height == 0
	st.stale, st.pages, st.height, st.count, n.Filled = 0, 0, 1, 0, 0
	for lane, c := range n.Children[:n.N] {
		if c.IsPage() {
			st.pages++
		} else {
			st.pages += t.nodeState[c].pages
			st.height = max(st.height, t.nodeState[c].height+1)
		}
		if st.count += n.Counts[lane]; n.Counts[lane] != 0 {
			n.Filled |= 1 << lane
		}
	}
	if fresh {
		st.built = st.height
	}
	v.NodeGen[index] = v.Gen
}

// copyUp sums up node c in a lane of its parent.
func (t *Keeper) copyUp(parent *store.Node, lane int, c *store.Node) {
	v := t.v
	var b store.Box
	for plane := range v.Planes() {
		v.Kernels.UnionWide(&c.Bounds[plane], &b[plane])
	}
	store.PutLane(&parent.Bounds, lane, v.Planes(), &b)
	some, all := uint64(0), uint64(0)
	if v.Cats != nil {
		all = ^all
		for i := range store.Bits(c.Filled) {
			some, all = some|c.Some[i], all&c.All[i]
		}
	}
	least := uint64(math.MaxUint64)
	for i := range store.Bits(c.Filled) {
		least = min(least, c.LeastIDs[i])
	}
	parent.LeastIDs[lane] = least
	parent.Counts[lane], parent.Some[lane], parent.All[lane] = t.nodeState[parent.Children[lane]].count, some, all
}

// noteShape marks a page's node as miscut if the page has grown into a long strip.
// That happens when entries spread along an axis on which they used to tie, and
// which was therefore never cut.
func (t *Keeper) noteShape(st *pageState, sides *[3]float64) {
	if !st.shaped {
		st.shaped, st.shape = true, [3]float32{float32(sides[0]), float32(sides[1]), float32(sides[2])}
		return
	}
	axis := store.Widest(sides)
	long := sides[axis]
	if !(long > stripGrowth*float64(st.shape[axis])) {
		return
	}
	domain := t.domainAt(st.link)
	for other, side := range sides {
		if side == 0 { // entries in a line are well cut, unless other domains share the line
			side = -(domain[other/2][other%2] + domain[other/2][other%2+2])
		}
		if long > stripRatio*side {
			t.nodeState[st.node].miscut.Store(true)
		}
	}
}

// unbalanced reports whether a subtree's pages are mostly empty or miscut, or it is
// more than about twice as deep as it need be. Regrowing only then keeps the cost
// in proportion to the changes that led there.
func (t *Keeper) unbalanced(index int32) bool {
	st := &t.nodeState[index]
	if st.pages <= stripMost && st.miscut.Load() {
		return true
	}
	return st.pages > 1 && st.count < uint32(st.pages)*pageSparse || st.height > max(st.built, int32(bits.Len32(uint32(st.pages))/2+2))
}
