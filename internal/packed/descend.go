package packed

import (
	"math/bits"

	"github.com/vicinity/vicinity/geom"
)

// descent walks to the pages that a query can touch.
type descent struct {
	query box
	depth int
	stack [maxDepth]struct {
		node  child
		lanes uint16 // still to visit
	}
}

// start begins at the root. A shape, if given, prunes more than its bounds do.
func (d *descent) start(v *Version, bounds *geom.Box, shape *geom.Shape, f *Filter) {
	d.query, d.depth = probe(bounds), 0
	if v.shift != 0 || bounds.Min.Z <= 0 && bounds.Max.Z >= 0 {
		d.push(v, 0, shape, f)
	}
}

func (d *descent) push(v *Version, c child, shape *geom.Shape, f *Filter) {
	n := &v.nodes[c]
	lanes := n.prune(v.overlapping(n, &d.query), f)
	// A shape that reaches into one or two children's boxes nearly always
	// touches them, and is not worth asking.
	if shape != nil && bits.OnesCount16(lanes) > 2 {
		for lane := range ones(lanes) {
			if !shape.Overlaps(v.laneBox(n, lane)) {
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
func (d *descent) next(v *Version, shape *geom.Shape, f *Filter) (pageRef, bool) {
	for d.depth > 0 {
		top := &d.stack[d.depth-1]
		n, lane := &v.nodes[top.node], bits.TrailingZeros16(top.lanes)&15
		if top.lanes &= top.lanes - 1; top.lanes == 0 {
			d.depth--
		}
		if n.children[lane].isPage() {
			return n.pageRef(lane, f), true
		}
		d.push(v, n.children[lane], shape, f)
	}
	return pageRef{}, false
}
