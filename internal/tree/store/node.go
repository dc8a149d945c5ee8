package store

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
)

// MaxDepth bounds traversal stacks. Balancing keeps the height within
// log4(pages) + 2, and there are fewer than 2^24 pages.
const MaxDepth = 16

// Child is a node's index, or the complement of a page's.
type Child int32

func PageChild(index int32) Child { return Child(^index) }
func (c Child) IsPage() bool      { return c < 0 }
func (c Child) Page() int32       { return ^int32(c) }

// Node sums up each of its children in one lane.
type Node struct {
	Bounds   [2]kernel.Wide
	Children [kernel.Lanes]Child
	Filled   uint16   // lanes whose child holds an entry
	N        uint8    // lanes in use
	_        [61]byte // keeps every node on a cache line boundary
	Counts   [kernel.Lanes]uint32
	// Categories that some entry may have, and that every entry has. Removals
	// leave them loose until the page is packed again.
	Some, All [kernel.Lanes]uint64
	// LeastIDs is the lowest ID below each child, which settles ties in a pile.
	LeastIDs [kernel.Lanes]uint64
}

func GetLane(w *[2]kernel.Wide, lane int, planes int) (b Box) {
	for plane := range planes {
		r := &w[plane]
		b[plane] = kernel.Exact{r[0][lane], r[1][lane], r[2][lane], r[3][lane]}
	}
	return b
}

func PutLane(w *[2]kernel.Wide, lane int, planes int, b *Box) {
	for plane := range planes {
		r, e := &w[plane], &b[plane]
		r[0][lane], r[1][lane], r[2][lane], r[3][lane] = e[0], e[1], e[2], e[3]
	}
}

func (v *Version) LaneBox(n *Node, lane int) geom.Box {
	b := GetLane(&n.Bounds, lane, v.Planes())
	return b.Geom()
}
