package store

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
)

// MaxDepth bounds traversal stacks. Balancing keeps the height within
// log4(pages) + 2, and there are fewer than 2^24 pages.
const MaxDepth = 16

type (
	Child = kernel.Child
	Node  = kernel.Node
)

func PageChild(index int32) Child { return Child(^index) }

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
