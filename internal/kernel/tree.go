package kernel

import (
	"math/bits"

	"github.com/vicinity/vicinity/geom"
)

// The parts of a tree that the kernels walk. Package store owns them, and gen/search.go
// has their offsets.

// Tree is a version's nodes and pages.
type Tree struct {
	Nodes   []Node   // the root is the first
	Pages   []*Page  // may be longer than those in use
	Heights []*Block // the pages' Z planes; nil in 2D
}

// HeightsOf returns a page's Z plane, which in 2D is all zero.
func (t *Tree) HeightsOf(index int32) *Block {
	if t.Heights == nil {
		return &NoHeights
	}
	return t.Heights[index]
}

// NoHeights is the Z plane of every page in 2D. Nobody changes it.
var NoHeights Block

// Box is one plane for X and Y, and one for Z beside an axis that is always zero.
// A 2D tree stores only the first.
type Box [2]Exact

// Geom returns b in the users' form.
func (b *Box) Geom() geom.Box {
	g := b[0].Flat()
	g.Min.Z, g.Max.Z = b[1][0], 0-b[1][2]
	return g
}

// Child is a node's index, or the complement of a page's.
type Child int32

// IsPage reports which of the two c is.
func (c Child) IsPage() bool { return c < 0 }

// Page returns the index of the page that c is.
func (c Child) Page() int32 { return ^int32(c) }

// Node sums up each of its children in one lane.
type Node struct {
	Bounds   [2]Wide
	Children [Lanes]Child
	Filled   uint16   // lanes whose child holds an entry
	N        uint8    // lanes in use
	_        [61]byte // keeps every node on a cache line boundary
	Counts   [Lanes]uint32
	// Categories that some entry may have, and that every entry has. Removals
	// leave them loose until the page is packed again.
	Some, All [Lanes]uint64
	// LeastIDs is the lowest ID below each child, which settles ties in a pile.
	LeastIDs [Lanes]uint64
}

// PageHead is what a query reads of a page before any leaf.
type PageHead struct {
	Origin         Box
	Used, Disabled Mask
}

// Page holds one domain's entries. An unused lane has slot 0 and the empty box.
type Page struct {
	PageHead
	XY    Block
	IDs   IDs
	Slots Slots
}

// ListSlots appends the slots of some lanes to dst.
func (p *Page) ListSlots(dst []uint32, lanes *Mask) []uint32 {
	for i, word := range lanes {
		for ; word != 0; word &= word - 1 {
			dst = append(dst, p.Slots[uint8(i<<6|bits.TrailingZeros64(word))])
		}
	}
	return dst
}
