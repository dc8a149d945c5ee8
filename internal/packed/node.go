package packed

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
)

// maxDepth bounds traversal stacks. Balancing keeps the height within
// log4(pages) + 2, and there are fewer than 2^24 pages.
const maxDepth = 16

// child is a node's index, or the complement of a page's.
type child int32

func pageChild(index int32) child { return child(^index) }
func (c child) isPage() bool      { return c < 0 }
func (c child) page() int32       { return ^int32(c) }

// link is a lane of a node.
type link struct {
	node int32
	lane uint8
}

// node sums up each of its children in one lane.
type node struct {
	bounds   [2]simd.Wide
	children [simd.Lanes]child
	filled   uint16   // lanes whose child holds an entry
	n        uint8    // lanes in use
	_        [61]byte // keeps every node on a cache line boundary
	counts   [simd.Lanes]uint32
	// Categories that some entry may have, and that every entry has. Removals
	// leave them loose until the page is packed again.
	some, all [simd.Lanes]uint64
}

// nodeState is what only the writer knows about a node.
type nodeState struct {
	cells  [2]simd.Wide // closed, and together the whole of the node's own cell
	link                // in the parent; unused in the root
	count  uint32
	pages  int32
	height int32
	built  int32       // its height when new, which building it again would not improve
	stale  uint16      // child nodes to sum up again
	queued atomic.Bool // the node is on a worker's list
}

func getLane(w *[2]simd.Wide, lane int, planes int) (b box) {
	for plane := range planes {
		r := &w[plane]
		b[plane] = simd.Exact{r[0][lane], r[1][lane], r[2][lane], r[3][lane]}
	}
	return b
}

func putLane(w *[2]simd.Wide, lane int, planes int, b *box) {
	for plane := range planes {
		r, e := &w[plane], &b[plane]
		r[0][lane], r[1][lane], r[2][lane], r[3][lane] = e[0], e[1], e[2], e[3]
	}
}

func (v *Version) laneBox(n *node, lane int) geom.Box {
	b := getLane(&n.bounds, lane, v.planes())
	return b.geom()
}

// overlapping returns the lanes of n whose bounds overlap the query q.
func (v *Version) overlapping(n *node, q *box) uint16 {
	lanes := v.kernels.MatchWide(&n.bounds[0], &q[0]) & n.filled
	if v.shift != 0 {
		lanes &= v.kernels.MatchWide(&n.bounds[1], &q[1])
	}
	return lanes
}

// prune drops the lanes in which nothing can match f.
func (n *node) prune(lanes uint16, f *Filter) uint16 {
	if f.byCategory() {
		for lane := range ones(lanes) {
			if !f.mayMatch(n.some[lane], n.all[lane]) {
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

func (n *node) pageRef(lane int, f *Filter) pageRef {
	return pageRef{n.children[lane].page(), f.byCategory() && !f.mustMatch(n.some[lane], n.all[lane])}
}
