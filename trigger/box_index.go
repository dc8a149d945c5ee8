package trigger

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// projection says which axes of a region's bounds are worth indexing. Ground
// shapes reach through every height, which would make all of them huge.
type projection uint8

const (
	ontoXY projection = iota
	ontoXZ
	solid
	projections
)

func projectionOf(b *geom.Box) projection {
	switch {
	case math.IsInf(b.Max.Z-b.Min.Z, 1):
		return ontoXY
	case math.IsInf(b.Max.Y-b.Min.Y, 1):
		return ontoXZ
	}
	return solid
}

func (p projection) apply(b geom.Box) geom.Box {
	switch p {
	case ontoXY:
		return geom.Rect(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y)
	case ontoXZ:
		return geom.Rect(b.Min.X, b.Min.Z, b.Max.X, b.Max.Z)
	}
	return b
}

func everywhere() geom.Box { return geom.Box{}.Grow(math.Inf(1)) }

func finite(v geom.Vec) geom.Vec {
	clamp := func(x float64) float64 { return min(max(x, -math.MaxFloat64), math.MaxFloat64) }
	return geom.Vec{X: clamp(v.X), Y: clamp(v.Y), Z: clamp(v.Z)}
}

func finiteBox(b geom.Box) geom.Box { return geom.Box{Min: finite(b.Min), Max: finite(b.Max)} }

// boxIndex is an index of regions' bounds, by slot, with a tree for each projection.
// The first few regions are in a list instead, since the least tree takes 16 KiB.
type boxIndex struct {
	kernels  kernel.Set
	trees    [projections]*tree.Tree
	views    [projections]store.View
	staged   [projections]chunkList
	few      []listedBox
	hasTrees bool // and few stays empty
}

const listedMost = 8

type listedBox struct {
	box  geom.Box
	slot uint32
	onto projection
}

// chunkList is a list of writes whose buffers are used again.
type chunkList struct {
	chunks write.Chunks
	used   int
}

func (c *chunkList) add(op write.Op, slot uint32, b *geom.Box, categories uint64) {
	if c.used == 0 || c.chunks[c.used-1].Full() {
		if c.used++; c.used > len(c.chunks) {
			c.chunks = append(c.chunks, write.NewChunk(min(write.MaxChunk, 16<<min(c.used, 7))))
		}
		c.chunks[c.used-1].Reset()
	}
	c.chunks[c.used-1].Append(op, uint64(slot), b, categories)
}

// put stages a region's bounds, and returns the tree that they go to.
func (x *boxIndex) put(slot uint32, bounds geom.Box, categories uint64) projection {
	p := projectionOf(&bounds)
	bounds = finiteBox(p.apply(bounds))
	if !x.hasTrees {
		// Only swept regions have categories, and the sweeper searches the trees itself.
		if x.remove(p, slot); categories == 0 && len(x.few) < listedMost {
			x.few = append(x.few, listedBox{bounds, slot, p})
			return p
		}
		for _, b := range x.few {
			x.staged[b.onto].add(write.OpPut, b.slot, &b.box, 0)
		}
		x.few, x.hasTrees = nil, true
	}
	x.staged[p].add(write.OpPut, slot, &bounds, categories)
	return p
}

// remove stages the removal of what put has put.
func (x *boxIndex) remove(p projection, slot uint32) {
	if x.hasTrees {
		x.staged[p].add(write.OpRemove, slot, &geom.Box{}, 0)
	} else if i := x.listed(p, slot); i >= 0 {
		x.few = slices.Delete(x.few, i, i+1)
	}
}

func (x *boxIndex) listed(p projection, slot uint32) int {
	return slices.IndexFunc(x.few, func(b listedBox) bool { return b.slot == slot && b.onto == p })
}

// get returns a region's projected bounds.
func (x *boxIndex) get(p projection, slot uint32) geom.Box {
	if !x.hasTrees {
		return x.few[x.listed(p, slot)].box
	}
	r, _ := x.views[p].Get(uint64(slot))
	return r.Box
}

// apply shows what has been staged. runner may be nil.
func (x *boxIndex) apply(runner parallel.Runner) {
	for p := range x.staged {
		s := &x.staged[p]
		if s.used > 0 {
			if x.trees[p] == nil {
				x.trees[p] = tree.New(tree.Options{Kernels: x.kernels})
			}
			x.trees[p].Apply(runner, s.chunks[:s.used])
			if x.views[p] = x.trees[p].View(); x.views[p].Len() == 0 {
				x.trees[p], x.views[p] = nil, store.View{}
			}
		}
		s.chunks, s.used = slices.Delete(s.chunks, min(len(s.chunks), 2*s.used+4), len(s.chunks)), 0
	}
}

// near calls visit with the slots of the regions whose bounds touch b.
func (x *boxIndex) near(scan *query.Scan, b geom.Box, visit func(slot uint32)) {
	for i := range x.few {
		if l := &x.few[i]; l.box.Overlaps(l.onto.apply(b)) {
			visit(l.slot)
		}
	}
	for p := range projections {
		if x.views[p].Len() == 0 {
			continue
		}
		scan.SetBox(p.apply(b), store.Filter{})
		scan.Start(&x.views[p])
		takeSlots(scan, visit)
	}
}

// open begins near's search, for takeSlots to finish once its pages have loaded. It does
// so only if all regions are in one tree.
func (x *boxIndex) open(scan *query.Scan, b geom.Box) bool {
	var only projection
	trees := 0
	for p := range projections {
		if x.views[p].Len() > 0 {
			only, trees = p, trees+1
		}
	}
	if trees == 1 {
		scan.SetBox(only.apply(b), store.Filter{})
		scan.Open(&x.views[only])
	}
	return trees == 1
}

func takeSlots(scan *query.Scan, visit func(slot uint32)) {
	var slots [2 * kernel.Lanes]uint64
	for n, more := 0, true; more; {
		n, more = scan.Take(slots[:], nil)
		for _, slot := range slots[:n] {
			visit(uint32(slot))
		}
	}
}
