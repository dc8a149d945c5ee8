package packed

import (
	"math/bits"
	"slices"
)

// sumGrain is the fewest nodes that are worth summing up on another worker.
const sumGrain = 16

// balance sums up the nodes above every changed page, and regrows the lowest
// subtrees that have become too sparse or too deep, until none has.
func (t *Tree) balance() {
	s := &t.settling
	for {
		if s.nodes = t.drainNodes(s.nodes[:0]); len(s.nodes) == 0 {
			return
		}
		if len(s.nodes) > sumGrain && t.width() > 1 {
			// A node that was freed and made again is listed twice, and must not
			// go to two workers.
			slices.Sort(s.nodes)
			s.nodes = slices.Compact(s.nodes)
			t.each(len(s.nodes), sumGrain, (*Tree).sumBottoms)
			s.nodes = t.drainNodes(slices.DeleteFunc(s.nodes, func(index int32) bool { return index < 0 }))
		}
		for _, index := range s.nodes {
			st := &t.nodeState[index]
			st.queued.Store(false)
			for index != 0 && st.node >= 0 && t.nodeState[st.node].stale>>st.lane&1 == 0 {
				index = st.node
				t.nodeState[index].stale |= 1 << st.lane
				st = &t.nodeState[index]
			}
		}
		if t.sumUp(0); len(t.plan.sites) == 0 && t.misshapen(0) {
			t.regrowAll()
		}
		t.regrow()
	}
}

func (t *Tree) drainNodes(dst []int32) []int32 {
	return drain(t, dst, func(w *worker) *[]int32 { return &w.nodes })
}

// sumBottoms does the bulk of sumUp in parallel: the listed nodes that have only
// pages and are in good shape. Each writes its own lane of its parent, which it
// lists in its place.
func (t *Tree) sumBottoms(lo, hi int, w *worker) {
	v, nodes := t.head, t.settling.nodes[lo:hi]
	for i, index := range nodes {
		n, st := &v.nodes[index], &t.nodeState[index]
		if index == 0 || st.node < 0 || slices.ContainsFunc(n.children[:n.n], func(c child) bool { return !c.isPage() }) {
			continue
		}
		if t.sum(index); !t.misshapen(index) {
			t.copyUp(&v.nodes[st.node], int(st.lane), n)
			t.queueNode(w, st.node)
			st.queued.Store(false)
			nodes[i] = -1
		}
	}
}

// sumUp brings a node and its stale descendants up to date, and plans the
// regrowth of those that need it.
func (t *Tree) sumUp(index int32) {
	v, n, st := t.head, &t.head.nodes[index], &t.nodeState[index]
	for lane := range ones(st.stale) {
		c, planned := int32(n.children[lane]), len(t.plan.sites)
		t.sumUp(c)
		t.copyUp(n, lane, &v.nodes[c])
		if len(t.plan.sites) == planned && t.misshapen(c) {
			t.plan.add(link{index, uint8(lane)})
		}
	}
	t.sum(index)
}

// sum brings a node up to date with its lanes.
func (t *Tree) sum(index int32) {
	v, n, st := t.head, &t.head.nodes[index], &t.nodeState[index]
	fresh := st.height == 0
	st.stale, st.pages, st.height, st.count, n.filled = 0, 0, 1, 0, 0
	for lane, c := range n.children[:n.n] {
		if c.isPage() {
			st.pages++
		} else {
			st.pages += t.nodeState[c].pages
			st.height = max(st.height, t.nodeState[c].height+1)
		}
		if st.count += n.counts[lane]; n.counts[lane] != 0 {
			n.filled |= 1 << lane
		}
	}
	if fresh {
		st.built = st.height
	}
	v.nodeGen[index] = v.gen
}

// copyUp sums up node c in a lane of its parent.
func (t *Tree) copyUp(parent *node, lane int, c *node) {
	v := t.head
	var b box
	for plane := range v.planes() {
		v.kernels.UnionWide(&c.bounds[plane], &b[plane])
	}
	putLane(&parent.bounds, lane, v.planes(), &b)
	some, all := uint64(0), uint64(0)
	if v.cats != nil {
		all = ^all
		for i := range ones(c.filled) {
			some, all = some|c.some[i], all&c.all[i]
		}
	}
	parent.counts[lane], parent.some[lane], parent.all[lane] = t.nodeState[parent.children[lane]].count, some, all
}

// misshapen reports whether a subtree's pages are mostly empty, or it is more
// than about twice as deep as it need be. Regrowing only then keeps the cost
// in proportion to the changes that led there.
func (t *Tree) misshapen(index int32) bool {
	st := &t.nodeState[index]
	return st.pages > 1 && st.count < uint32(st.pages)*pageSparse || st.height > max(st.built, int32(bits.Len32(uint32(st.pages))/2+2))
}
