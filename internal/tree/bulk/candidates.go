package bulk

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// quads is a box in a frame, on both planes.
type quads [2]kernel.Quad

func (q *quads) include(xy, z *kernel.Quad) {
	for i := range xy {
		q[0][i], q[1][i] = min(q[0][i], xy[i]), min(q[1][i], z[i])
	}
}

func narrowed(b geom.Box, origin *store.Box) quads {
	e := store.Stored(&b)
	return quads{kernel.Narrow(&e[0], &origin[0]), kernel.Narrow(&e[1], &origin[1])}
}

func boxAt(v *store.View, ref store.Ref) (b geom.Box) {
	v.Load(&b, ref)
	return b
}

// group is a page's worth of entries, and how far their frame is from the sources'.
type group struct {
	xy, z      *kernel.Block
	refs       *kernel.Slots
	dx, dy, dz float32
	layer      uint8 // an index in the selection
}

// copied is a group that has been narrowed afresh.
type copied struct {
	xy, z kernel.Block
	refs  kernel.Slots
}

// candidate is a group's index, above a lane.
type candidate uint32

// candidates is the entries that may be some sources' neighbours, layer after layer.
type candidates struct {
	list   []candidate
	ids    []uint64
	ends   []int // of each layer
	groups []group
	own    struct{ first, end int } // those of the sources' page
	offset float64                  // the farthest that a group's frame is from the sources'

	copies []*copied
	copied int // of them in use
}

func (c *candidates) reset() {
	c.list, c.ids, c.ends, c.groups = c.list[:0], c.ids[:0], c.ends[:0], c.groups[:0]
	c.own.first, c.own.end, c.offset, c.copied = 0, 0, 0, 0
}

// find returns the group of the candidate with a tag, and where its entry is.
func (c *candidates) find(tag uint32) (*group, store.Ref) {
	at := c.list[tag]
	g := &c.groups[at>>8]
	return g, g.refs[uint8(at)]
}

// add takes the present group of a scan. A frame that is farther than far would
// cost precision, so its boxes are narrowed afresh.
func (c *candidates) add(s *query.Scan, v *store.View, layer int, origin *store.Box, far float64) {
	n, base := len(c.list), candidate(len(c.groups))<<8
	c.ids = s.Pick(c.ids, &s.Lanes)
	c.list = memory.Sized(c.list, len(c.ids))
	list := c.list
	for lane := range store.Lanes(&s.Lanes) {
		list[n] = base | candidate(lane)
		n++
	}
	if index, _, inPage := s.Page(); inPage {
		p := v.Base.Pages[index]
		dx, dy, dz := p.Origin[0][0]-origin[0][0], p.Origin[0][1]-origin[0][1], p.Origin[1][0]-origin[1][0]
		if offset := math.Abs(dx) + math.Abs(dy) + math.Abs(dz); offset <= far {
			c.offset = max(c.offset, offset)
			c.groups = append(c.groups, group{&p.XY, v.Base.HeightsOf(index), &p.Slots, float32(dx), float32(dy), float32(dz), uint8(layer)})
			return
		}
	}
	if c.copied++; c.copied > len(c.copies) {
		c.copies = append(c.copies, new(copied))
	}
	to := c.copies[c.copied-1]
	s.Prefetch()
	for lane := range store.Lanes(&s.Lanes) {
		q := narrowed(s.Box(lane), origin)
		to.xy.Leaves[lane>>4][lane&15], to.z.Leaves[lane>>4][lane&15], to.refs[lane] = q[0], q[1], s.Ref(lane)
	}
	c.groups = append(c.groups, group{xy: &to.xy, z: &to.z, refs: &to.refs, layer: uint8(layer)})
}
