package query

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// pageRef is a page that a query has reached.
type pageRef struct {
	index int32
	mixed bool // the entries' categories must be checked one by one
}

func refTo(n *store.Node, lane int, f *store.Filter) pageRef {
	return pageRef{n.Children[lane].Page(), f.ByCategory() && !f.MustMatch(n.Some[lane], n.All[lane])}
}

// batch is the few pages that a query is working on.
type batch struct{ kernel.Batch }

func (b *batch) add(ref pageRef) {
	b.Probes[b.N].Index, b.Probes[b.N].Mixed = ref.index, ref.mixed
	b.N++
}

// takeAll makes b all the pages that a query can touch, and starts loading them.
// It reports false if they are more than most, or the kernels cannot.
func (b *batch) takeAll(v *store.Version, t *kernel.Test, f *store.Filter, most int) bool {
	if !v.Kernels.Descend(&v.Tree, &t.Bounds, most, &b.Batch) {
		return false
	}
	if f.ByCategory() {
		b.prune(v, f)
	}
	return true
}

func (b *batch) prune(v *store.Version, f *store.Filter) {
	found := b.Probes[:b.N]
	b.N = 0
	for i := range found {
		if n, lane := &v.Nodes[found[i].Parent>>4], int(found[i].Parent&15); f.MayMatch(n.Some[lane], n.All[lane]) {
			b.add(refTo(n, lane, f))
		}
	}
}

// mixed reports whether [kernel.Set.Collect] can give entries that f does not admit, or that v's log overrides.
func (b *batch) mixed(v *store.View, f *store.Filter) bool {
	mixed := v.Logged != 0
	for i := 0; i < b.N && f.ByCategory(); i++ {
		mixed = mixed || b.Probes[i].Mixed
	}
	return mixed
}

// sift drops those from the lists that it gave, and returns how many are left. ids may be nil.
func sift(v *store.View, f *store.Filter, ids []uint64, slots []uint32) (n int) {
	for i, slot := range slots {
		if slots[n] = slot; ids != nil {
			ids[n] = ids[i]
		}
		n += store.Bit(!f.ByCategory() || f.Matches(v.Base.Categories(slot))) & store.Bit(v.Logged == 0 || !v.Overridden(v.Base.IDs[slot]))
	}
	return n
}

func testLeaves(v *store.Version, t *kernel.Test, p *kernel.Probe, hits *kernel.Hits) {
	v.Kernels.Scan(&v.Pages[p.Index].XY, v.HeightsOf(p.Index), t, &p.Frame, p.Leaves, hits)
}

// admit sets lanes to those of from that are entries of v which f admits.
func admit(v *store.View, ref pageRef, from, lanes *kernel.Mask, f *store.Filter) {
	p := v.Base.Pages[ref.index]
	lanes[0], lanes[1], lanes[2], lanes[3] = from[0]&p.Used[0], from[1]&p.Used[1], from[2]&p.Used[2], from[3]&p.Used[3]
	if f.SkipDisabled && v.Base.Disables {
		for i := range lanes {
			lanes[i] &^= p.Disabled[i]
		}
	}
	if ref.mixed && f.ByCategory() { // a batch keeps the flags of earlier queries
		for lane := range store.Lanes(lanes) {
			lanes[lane>>6] &^= uint64(store.Bit(!f.Matches(v.Base.Categories(p.Slots[lane])))) << (lane & 63)
		}
	}
	if v.Logged != 0 {
		for lane := range store.Lanes(lanes) {
			if v.Overridden(p.IDs[lane]) {
				store.ClearLane(lanes, lane)
			}
		}
	}
}

// PageEntries sets lanes to the entries that f admits in a node's child, and returns
// the child's index. It reports false if that is no page, or has none.
func PageEntries(v *store.View, n *store.Node, lane int, f *store.Filter, lanes *kernel.Mask) (int32, bool) {
	if prune(n, n.Filled&(1<<lane), f) == 0 || !n.Children[lane].IsPage() {
		return 0, false
	}
	ref := refTo(n, lane, f)
	admit(v, ref, &v.Base.Pages[ref.index].Used, lanes, f)
	return ref.index, !store.NoLanes(lanes)
}
