package upkeep

import (
	"math"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// marksSize covers what markLanes changes in a pageState, however that lies across cache lines.
const marksSize = unsafe.Offsetof(pageState{}.link) + 63

// markLanes marks the lanes of some edits and lists their pages, beside other
// workers doing so. A dense pass refreshes every page and lane without being told.
func (t *Keeper) markLanes(lo, hi int, w *worker) {
	kernels, dense := t.v.Kernels, t.changes.Dense
	for edits := range slices.Chunk(t.changes.Edits[lo:hi], store.LookAhead) {
		slots := w.slots[:len(edits)]
		for i, e := range edits {
			slots[i] = e.Slot
		}
		kernel.PrefetchAt(kernels, t.places, slots)
		for _, slot := range slots {
			kernel.PrefetchPart(kernels, &t.pageState[t.places[slot].Page()], 0, marksSize)
		}
		for _, e := range edits {
			at := t.places[e.Slot]
			st, word, bit := &t.pageState[at.Page()], at.Lane()>>6, uint64(1)<<(at.Lane()&63)
			if e.Kind == store.Removed {
				atomic.OrUint64(&st.gone[word], bit)
			} else if !dense {
				atomic.OrUint64(&st.moved[word], bit)
			}
			if e.Kind == store.Retagged {
				atomic.OrUint32(&st.flags, retagged)
			}
			if !dense && atomic.LoadUint32(&st.flags)&queued == 0 && atomic.OrUint32(&st.flags, queued)&queued == 0 {
				w.pages = append(w.pages, at.Page())
			}
		}
	}
}

func takeLanes(marks *kernel.Mask) (m kernel.Mask) {
	m, *marks = *marks, m
	return m
}

// refresh brings one page up to date with its slots. Entries that went far
// become unplaced. A dense pass gives next, the slots that the following page will
// read, and all lanes are read again. Otherwise only the marked ones are.
func (t *Keeper) refresh(w *worker, index int32, next *kernel.Slots) condition {
	v, p, st := t.v, t.v.Pages[index], &t.pageState[index]
	flags := st.flags
	st.flags = 0
	var before [2]kernel.Group
	for plane := range v.Planes() {
		before[plane] = v.Block(index, plane).Bounds
	}

	gone := takeLanes(&st.gone)
	for lane := range store.Lanes(&gone) {
		t.emptyLane(index, lane)
	}
	members, moved := store.LeavesOf(&gone), uint16(store.AllLeaves)
	if next != nil {
		v.Gather(index, next, t.streams, &st.exact)
	} else {
		lanes := takeLanes(&st.moved)
		for lane := range store.Lanes(&lanes) {
			q := v.Narrowed(p, p.Slots[lane])
			v.SetLaneBox(index, lane, &q)
			v.Include(&st.exact, p.Slots[lane])
		}
		moved = store.LeavesOf(&lanes)
		v.RefitLeaves(index, moved|members)
	}
	st.hasStrays = st.hasStrays || moved != 0

	members |= t.evictFar(w, index, moved, &before)
	v.NotePage(index, moved, members)
	if flags&retagged != 0 {
		t.retag(w, index)
	}
	bounds := v.PageBounds(index)
	t.updateParent(w, index, &bounds)
	return t.assess(index, &bounds, moved|members)
}

// evictFar removes the entries that landed well outside where their leaf was,
// before they can stretch it, and returns the leaves that lost one.
func (t *Keeper) evictFar(w *worker, index int32, leaves uint16, before *[2]kernel.Group) (lost uint16) {
	v, p, slack := t.v, t.v.Pages[index], t.pageState[index].slack
	for plane := range v.Planes() {
		b := v.Block(index, plane)
		for leaf := range store.Bits(leaves) {
			was := &before[plane][leaf]
			edge := kernel.Quad{was[0] - slack, was[1] - slack, was[2] - slack, was[3] - slack}
			if !escapes(&b.Bounds[leaf], &edge) {
				continue
			}
			for i := range store.Bits(p.Used.Leaf(leaf)) {
				if lane := uint8(leaf<<4 | i); escapes(&b.Leaves[leaf][i], &edge) {
					w.unplaced = append(w.unplaced, p.Slots[lane])
					t.emptyLane(index, lane)
					lost |= 1 << leaf
				}
			}
		}
	}
	v.RefitLeaves(index, lost)
	return lost
}

func escapes(q, edge *kernel.Quad) bool {
	return q[0] < edge[0] || q[1] < edge[1] || q[2] < edge[2] || q[3] < edge[3]
}

// retag works out a page's disabled lanes and its categories afresh.
func (t *Keeper) retag(w *worker, index int32) {
	v, p, at := t.v, t.v.Pages[index], t.pageState[index].link
	some, all := uint64(0), ^uint64(0)
	p.Disabled = kernel.Mask{}
	if v.Cats == nil && !v.Disables {
		all = 0
	} else {
		for lane := range store.Lanes(&p.Used) {
			slot := p.Slots[lane]
			c := v.Categories(slot)
			some, all = some|c, all&c
			if v.Disabled(slot) {
				store.SetLane(&p.Disabled, lane)
			}
		}
	}
	n := &v.Nodes[at.node]
	n.Some[at.lane], n.All[at.lane] = some, all
	t.queueNode(w, at.node)
}

// emptyLane takes an entry out of its page.
func (t *Keeper) emptyLane(index int32, lane uint8) {
	p, st := t.v.Pages[index], &t.pageState[index]
	if t.v.EmptyLane(index, lane); lane != st.leastLane {
		return
	}
	st.leastID = math.MaxUint64
	for other := range store.Lanes(&p.Used) {
		st.noteID(p.IDs[other], other)
	}
}
