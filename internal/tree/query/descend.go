package query

import (
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// descent walks to the pages that a query can touch.
type descent struct {
	query store.Box
	depth int
	stack [store.MaxDepth]struct {
		node  store.Child
		lanes uint16 // still to visit
	}
}

// start begins at the root. A shape, if given, prunes more than its bounds do.
func (d *descent) start(v *store.Version, bounds *geom.Box, shape *geom.Shape, f *store.Filter) {
	d.query, d.depth = store.QueryBox(bounds), 0
	if v.Shift != 0 || bounds.Min.Z <= 0 && bounds.Max.Z >= 0 {
		d.push(v, 0, shape, f)
	}
}

func (d *descent) push(v *store.Version, c store.Child, shape *geom.Shape, f *store.Filter) {
	n := &v.Nodes[c]
	lanes := prune(n, overlapping(v, n, &d.query), f)
	// A shape that reaches into one or two children's boxes nearly always
	// touches them, and is not worth asking.
	if shape != nil && bits.OnesCount16(lanes) > 2 {
		for lane := range store.Bits(lanes) {
			if !shape.Overlaps(v.LaneBox(n, lane)) {
				lanes &^= 1 << lane
			}
		}
	}
	if lanes != 0 {
		d.stack[d.depth].node, d.stack[d.depth].lanes = c, lanes
		d.depth++
	}
}

// next returns the next page, if there is one.
func (d *descent) next(v *store.Version, shape *geom.Shape, f *store.Filter) (pageRef, bool) {
	for d.depth > 0 {
		top := &d.stack[d.depth-1]
		n, lane := &v.Nodes[top.node], bits.TrailingZeros16(top.lanes)&15
		if top.lanes &= top.lanes - 1; top.lanes == 0 {
			d.depth--
		}
		if n.Children[lane].IsPage() {
			return refTo(n, lane, f), true
		}
		d.push(v, n.Children[lane], shape, f)
	}
	return pageRef{}, false
}

// overlapping returns the lanes of n whose bounds overlap the query q.
func overlapping(v *store.Version, n *store.Node, q *store.Box) uint16 {
	lanes := v.Kernels.MatchWide(&n.Bounds[0], &q[0]) & n.Filled
	if v.Shift != 0 {
		lanes &= v.Kernels.MatchWide(&n.Bounds[1], &q[1])
	}
	return lanes
}

// prune drops the lanes in which nothing can match f.
func prune(n *store.Node, lanes uint16, f *store.Filter) uint16 {
	if f.ByCategory() {
		for lane := range store.Bits(lanes) {
			if !f.MayMatch(n.Some[lane], n.All[lane]) {
				lanes &^= 1 << lane
			}
		}
	}
	return lanes
}

// pageRef is a page that a query has reached.
type pageRef struct {
	index int32
	mixed bool // the entries' categories must be checked one by one
}

func refTo(n *store.Node, lane int, f *store.Filter) pageRef {
	return pageRef{n.Children[lane].Page(), f.ByCategory() && !f.MustMatch(n.Some[lane], n.All[lane])}
}

// admit keeps, of some lanes of a page, the entries of v that f admits.
func admit(v *store.View, ref pageRef, lanes *kernel.Mask, f *store.Filter) {
	p := v.Base.Pages[ref.index]
	for i := range lanes {
		if lanes[i] &= p.Used[i]; f.SkipDisabled {
			lanes[i] &^= p.Disabled[i]
		}
	}
	if ref.mixed {
		for lane := range store.Lanes(lanes) {
			var miss uint64
			if !f.Matches(v.Base.Categories(p.Slots[lane])) {
				miss = 1
			}
			lanes[lane>>6] &^= miss << (lane & 63)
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
