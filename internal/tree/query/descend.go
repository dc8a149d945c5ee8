package query

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// descent walks to the pages that a query can touch.
type descent struct {
	depth int
	stack [store.MaxDepth]struct {
		node  store.Child
		lanes uint16 // still to visit
	}
}

// push enters a node. With byShape, q's shape prunes more than its bounds do.
func (d *descent) push(v *store.Version, c store.Child, q *Query, byShape bool) {
	n := &v.Nodes[c]
	lanes := prune(n, overlapping(v, n, &q.test.Bounds), &q.Filter)
	// A shape that reaches into a few children's boxes nearly always touches them,
	// and is not worth asking. The kernels turn a page down for about as little.
	if many := bits.OnesCount16(lanes); byShape && (many > 8 || many > 2 && q.fit == fitsBounds) {
		for lane := range store.Bits(lanes) {
			if !q.shape.Overlaps(v.LaneBox(n, lane)) {
				lanes &^= 1 << lane
			}
		}
	}
	if lanes != 0 {
		d.stack[d.depth].node, d.stack[d.depth].lanes = c, lanes
		d.depth++
	}
}

// next sets ref to the next page, if there is one.
func (d *descent) next(v *store.Version, q *Query, byShape bool, ref *pageRef) bool {
	for d.depth > 0 {
		top := &d.stack[d.depth-1]
		n, lane := &v.Nodes[top.node], bits.TrailingZeros16(top.lanes)&15
		if top.lanes &= top.lanes - 1; top.lanes == 0 {
			d.depth--
		}
		if n.Children[lane].IsPage() {
			*ref = refTo(n, lane, &q.Filter)
			return true
		}
		d.push(v, n.Children[lane], q, byShape)
	}
	return false
}

// overlapping returns the lanes of n whose bounds overlap the query q.
func overlapping(v *store.Version, n *store.Node, q *[2]kernel.Exact) uint16 {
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

// reaches reports whether a test can touch anything in v, judging by its heights.
func reaches(v *store.Version, t *kernel.Test) bool {
	return v.Shift != 0 || t.Bounds[1][0] >= 0 && t.Bounds[1][2] >= 0
}
