package store

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
)

const (
	PageLanes = kernel.Lanes * kernel.Lanes
	AllLeaves = 1<<kernel.Lanes - 1

	// Counts in evenly filled domains wander by about √208 = 14, so a page
	// built with PageFill entries is over three such steps from overflowing.
	PageFill = 208
)

type (
	PageHead = kernel.PageHead
	Page     = kernel.Page
)

// Place is a page and a lane.
type Place uint32

func PlaceOf(index int32, lane uint8) Place { return Place(index)<<8 | Place(lane) }
func (p Place) Page() int32                 { return int32(p >> 8) }
func (p Place) Lane() uint8                 { return uint8(p) }

func (v *Version) Block(index int32, plane int) *kernel.Block {
	if plane == 0 {
		return &v.Pages[index].XY
	}
	return v.Heights[index]
}

// LeafBox returns a box that holds everything in a leaf.
func (v *Version) LeafBox(index int32, leaf int) geom.Box {
	var b Box
	for plane := range v.Planes() {
		b[plane] = Widen(&v.Block(index, plane).Bounds[leaf], &v.Pages[index].Origin[plane])
	}
	return b.Geom()
}

// LoadLaneBox sets b to a box that holds a lane's exact one, and is hardly larger.
func (v *Version) LoadLaneBox(b *geom.Box, index int32, lane uint8) {
	p := v.Pages[index]
	q, o := &p.XY.Leaves[lane>>4][lane&15], &p.Origin[0]
	b.Min, b.Max = geom.Vec{X: widen(q[0], o[0]), Y: widen(q[1], o[1])}, geom.Vec{X: -widen(q[2], o[2]), Y: -widen(q[3], o[3])}
	if v.Shift != 0 {
		q, o = &v.Heights[index].Leaves[lane>>4][lane&15], &p.Origin[1]
		b.Min.Z, b.Max.Z = widen(q[0], o[0]), -widen(q[2], o[2])
	}
}

// PageBounds returns the union of a page's leaves, in its own frame.
func (v *Version) PageBounds(index int32) (b [2]kernel.Quad) {
	for plane := range v.Planes() {
		v.Kernels.Union(&v.Block(index, plane).Bounds, &b[plane])
	}
	return b
}

// Narrowed returns a slot's box in a page's frame.
func (v *Version) Narrowed(p *Page, slot uint32) (q [2]kernel.Quad) {
	for plane := range v.Planes() {
		q[plane] = kernel.Narrow(&v.Boxes[slot<<v.Shift+uint32(plane)], &p.Origin[plane])
	}
	return q
}

func (v *Version) SetLaneBox(index int32, lane uint8, q *[2]kernel.Quad) {
	for plane := range v.Planes() {
		v.Block(index, plane).Leaves[lane>>4][lane&15] = q[plane]
	}
}

func (v *Version) EmptyLane(index int32, lane uint8) {
	p := v.Pages[index]
	p.Slots[lane] = 0
	ClearLane(&p.Used, lane)
	ClearLane(&p.Disabled, lane)
	v.SetLaneBox(index, lane, &[2]kernel.Quad{emptyQuad, emptyQuad})
}

func (v *Version) RefitLeaves(index int32, leaves uint16) {
	for plane := range v.Planes() {
		b := v.Block(index, plane)
		for leaf := range Bits(leaves) {
			v.Kernels.Union(&b.Leaves[leaf], &b.Bounds[leaf])
		}
	}
}

// Gather reads all of a page's boxes from their slots, and sets union to the box around them.
func (v *Version) Gather(index int32, next *kernel.Slots, stream bool, union *Box) {
	p, kernels := v.Pages[index], v.Kernels.Streaming(stream)
	for plane := range v.Planes() {
		kernels.Gather(v.Block(index, plane), v.Boxes[plane:], v.Shift, &p.Slots, next, &p.Origin[plane], &union[plane])
		next = &p.Slots // a box's planes share a cache line
	}
}

// NotePage records which leaves changed their boxes, and which their members.
func (v *Version) NotePage(index int32, boxes, members uint16) {
	v.PageHistory[index].note(v.Gen, uint64(boxes|members)|uint64(members)<<kernel.Lanes)
}
