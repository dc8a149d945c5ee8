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

// pageProbe is a test in one page's frame, and the leaves that it touches.
type pageProbe struct {
	pageRef
	leaves uint16
	frame  kernel.Frame
}

// selectLeaves fills in the probe, and starts loading the leaves that it touches.
func (p *pageProbe) selectLeaves(v *store.Version, t *kernel.Test) {
	page := v.Pages[p.index]
	t.Frame(&p.frame, (*[2]kernel.Exact)(&page.Origin), v.Shift != 0)
	p.leaves = v.Kernels.Select(&page.XY, v.HeightsOf(p.index), t, &p.frame, &page.IDs)
}

func (p *pageProbe) testLeaves(v *store.Version, t *kernel.Test, hits *kernel.Hits) {
	v.Kernels.Scan(&v.Pages[p.index].XY, v.HeightsOf(p.index), t, &p.frame, p.leaves, hits)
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
	if ref.mixed {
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
