package packed

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/simd"
)

func takeLanes(marks *[4]atomic.Uint64) (m simd.Mask) {
	for i := range marks {
		if m[i] = marks[i].Load(); m[i] != 0 {
			marks[i].Store(0)
		}
	}
	return m
}

func takeFlag(f *atomic.Bool) bool { return f.Load() && f.Swap(false) }

// refresh brings one page up to date with its slots. Entries that went far
// become migrants. In a dense pass, next is what the following page will read.
func (t *Tree) refresh(w *worker, index int32, next *simd.Slots) {
	v, p, st := t.head, t.head.pages[index], &t.pageState[index]
	takeFlag(&st.queued)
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
		v.gather(index, next)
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
	if takeFlag(&st.retag) {
		t.retag(w, index)
	}
	bounds := v.pageBounds(index)
	if t.worn(index, &bounds) {
		t.tidy(w, index)
		return
	}
	t.report(w, index, &bounds)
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

// extents returns the sum of the sides of each leaf that is in use, but for
// those along some axes.
func (v *Version) extents(dst []float32, index int32, without axes) []float32 {
	if without != 0 {
		return v.extentsAcross(dst, index, without)
	}
	p := v.pages[index]
	for leaf := range ones(leavesOf(&p.used)) {
		q := &p.xy.Bounds[leaf]
		e := -(q[0] + q[2]) - (q[1] + q[3])
		if v.shift != 0 {
			q = &v.heights[index].Bounds[leaf]
			e -= q[0] + q[2]
		}
		dst = append(dst, e)
	}
	return dst
}

// cost is what the leaves' sizes add to a query. The ceiling keeps one huge
// leaf from hiding what happens to the others.
func cost(extents []float32, ceil float32) (sum float32) {
	for _, e := range extents {
		if !(e < ceil) { // NaN too, which is what overflow leaves
			e = ceil
		}
		sum += e
	}
	return sum
}

// worn reports whether a page should be packed again: its leaves have spread,
// or it has drifted as a whole from where it was packed.
func (t *Tree) worn(index int32, bounds *[2]simd.Quad) bool {
	v, st := t.head, &t.pageState[index]
	var buf [simd.Lanes]float32
	now := cost(v.extents(buf[:0], index, st.long), st.ceil)
	// Where entries are fast for their spacing, a page would be packed nearly
	// every tick. So it waits until queries have lost what packing would cost.
	if st.debt += max(0, now-st.fresh); now > st.limit && (st.debt >= st.dues || now > st.limit*wearWorst) {
		return true
	}
	for plane := range v.planes() {
		for i, home := range st.home[plane] {
			if bounds[plane][i] < home-4*st.slack {
				return true
			}
		}
	}
	return false
}

// tidy sends away the entries that have left the page's cell and packs the rest.
func (t *Tree) tidy(w *worker, index int32) {
	v, p, st := t.head, t.head.pages[index], &t.pageState[index]
	cell := getLane(&t.nodeState[st.node].cells, int(st.lane), 2)
	items := v.itemsOf(w.items[:0], p.listSlots(w.slots[:0], &p.used))
	kept := items[:0]
	for _, it := range items {
		if it.within(&cell) {
			kept = append(kept, it)
		} else {
			w.migrants = append(w.migrants, it.slot)
		}
	}
	st.stirred = false
	t.pack(w, index, kept)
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
