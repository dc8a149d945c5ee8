package packed

import (
	"github.com/vicinity/vicinity/internal/simd"
)

func takeLanes(marks *simd.Mask) (m simd.Mask) {
	m, *marks = *marks, m
	return m
}

// refresh brings one page up to date with its slots. Entries that went far
// become migrants. In a dense pass, next is what the following page will read.
func (t *Tree) refresh(w *worker, index int32, next *simd.Slots) condition {
	v, p, st := t.head, t.head.pages[index], &t.pageState[index]
	flags := st.flags
	st.flags = 0
	var before [2]simd.Group
	for plane := range v.planes() {
		before[plane] = v.block(index, plane).Bounds
	}

	gone := takeLanes(&st.gone)
	for lane := range Lanes(&gone) {
		v.vacate(index, lane)
	}
	members, moved := leavesOf(&gone), uint16(allLeaves)
	if t.settling.dense {
		v.gather(index, next, t.settling.streams)
	} else {
		lanes := takeLanes(&st.moved)
		for lane := range Lanes(&lanes) {
			q := v.narrowed(p, p.slots[lane])
			v.setLaneBox(index, lane, &q)
		}
		moved = leavesOf(&lanes)
		v.refitLeaves(index, moved|members)
	}
	st.stirred = st.stirred || moved != 0

	members |= t.evictFar(w, index, moved, &before)
	v.notePage(index, moved, members)
	if flags&retagged != 0 {
		t.retag(w, index)
	}
	bounds := v.pageBounds(index)
	t.report(w, index, &bounds)
	return t.assess(index, &bounds)
}

// evictFar removes the entries that landed well outside where their leaf was,
// before they can stretch it, and returns the leaves that lost one.
func (t *Tree) evictFar(w *worker, index int32, leaves uint16, before *[2]simd.Group) (lost uint16) {
	v, p, slack := t.head, t.head.pages[index], t.pageState[index].slack
	for plane := range v.planes() {
		b := v.block(index, plane)
		for leaf := range ones(leaves) {
			was := &before[plane][leaf]
			edge := simd.Quad{was[0] - slack, was[1] - slack, was[2] - slack, was[3] - slack}
			if !escapes(&b.Bounds[leaf], &edge) {
				continue
			}
			for i := range ones(p.used.Leaf(leaf)) {
				if lane := uint8(leaf<<4 | i); escapes(&b.Leaves[leaf][i], &edge) {
					w.migrants = append(w.migrants, p.slots[lane])
					v.vacate(index, lane)
					lost |= 1 << leaf
				}
			}
		}
	}
	v.refitLeaves(index, lost)
	return lost
}

func escapes(q, edge *simd.Quad) bool {
	return q[0] < edge[0] || q[1] < edge[1] || q[2] < edge[2] || q[3] < edge[3]
}

// retag works out a page's disabled lanes and its categories afresh.
func (t *Tree) retag(w *worker, index int32) {
	v, p, at := t.head, t.head.pages[index], t.pageState[index].link
	some, all := uint64(0), ^uint64(0)
	p.disabled = simd.Mask{}
	if v.cats == nil && !t.disables {
		all = 0
	} else {
		for lane := range Lanes(&p.used) {
			slot := p.slots[lane]
			c := v.categories(slot)
			some, all = some|c, all&c
			if v.disabled(slot) {
				setLane(&p.disabled, lane)
			}
		}
	}
	n := &v.nodes[at.node]
	n.some[at.lane], n.all[at.lane] = some, all
	t.queueNode(w, at.node)
}
