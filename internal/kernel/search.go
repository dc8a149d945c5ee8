package kernel

import "math/bits"

// A small query spends its time waiting: for a node, for a page, for a leaf, and for the
// processor to recover from a loop whose length it guessed wrong. So each of its three steps
// is one loop over a flat list, which the step before has made with no branch for each item:
//
//  1. [Set.Descend] lists the pages that the query touches.
//  2. [Set.Select] lists their leaves that it touches.
//  3. [Set.Collect] lists the entries of those that it touches.
//
// Each step starts loading what the next will read. Only sets that [Set.Walks] have the first
// and the last. On the others, callers go a node and a page at a time, as for large queries.

// Ahead is how many pages a [Batch] holds.
const Ahead = 6

// Probe is a test in one page's frame, and the leaves that it touches.
type Probe struct {
	Frame
	Leaves uint16
	Mixed  bool   // for the caller: the entries' categories must be checked one by one
	Index  int32  // of the page
	Parent uint32 // from Descend: a node's index, above the page's lane in it

	// Addresses that only the assembly uses, while the tree is pinned.
	_, _ uintptr
}

// Batch is the pages that a query is working on.
type Batch struct {
	Probes [Ahead]Probe
	N      int

	at, end int                    // in leaves
	leaves  [Ahead*Lanes + 8]uint8 // each is a probe's index above a leaf's
}

// Loads says what will be read of the leaves, besides their boxes.
type Loads uint8

// The choices, which add up.
const (
	LoadIDs Loads = 1 << iota
	LoadSlots
)

// Walks reports whether s has [Set.Descend] and [Set.Collect].
func (s Set) Walks() bool { return s.amd64() }

// Descend gives b the pages whose bounds overlap q. It gives up, and reports false,
// if there are more than most, which is at most [Ahead], or it meets more than sixteen nodes.
func (s Set) Descend(tree *Tree, q *[2]Exact, most int, b *Batch) bool {
	return s.Walks() && s.descend(tree, q, uint64(most), b)
}

// Select sets the frame and the leaves of each of b's probes, of which there is one or more.
func (s Set) Select(tree *Tree, t *Test, loads Loads, b *Batch) {
	if s.Walks() {
		b.Probes[0].kind = t.kindFor(tree.Heights != nil)
		s.selectAll(tree, t, loads, b)
		return
	}
	for i := range b.Probes[:b.N] {
		p := &b.Probes[i]
		page, z := tree.Pages[p.Index], tree.HeightsOf(p.Index)
		if t.Frame(&p.Frame, &page.Origin, tree.Heights != nil); s.vector() {
			p.Leaves = selectVector(&page.XY, z, t, &p.Frame, &page.IDs)
			for rest := p.Leaves; rest != 0 && loads&LoadSlots != 0; rest &= rest - 1 {
				Prefetch(s, (*[Lanes]uint32)(page.Slots[bits.TrailingZeros16(rest)*Lanes:]))
			}
		} else {
			maybe, _ := testGroupGo(&page.XY.Bounds, &z.Bounds, t, &p.Frame)
			p.Leaves = uint16(maybe)
		}
	}
}

// Left reports whether [Set.Collect] has more of the selected leaves to test.
func (b *Batch) Left() bool { return b.at < b.end }

// Last returns the leaf that [Set.Collect] tested last, and its page.
func (b *Batch) Last() (index int32, leaf int) {
	item := b.leaves[b.at-1]
	return b.Probes[item>>4].Index, int(item & 15)
}

// Collect tests the next leaves, and stores the IDs and the slots of the n entries that surely
// hit, or for a ray of all that may. One of the lists may be nil. It stops when a list has
// no room for a whole leaf, all of which may be overwritten, or after a leaf with lanes
// that it is unsure of.
func (s Set) Collect(t *Test, b *Batch, skipDisabled bool, ids []uint64, slots []uint32) (n int, unsure uint16) {
	room, firstID, firstSlot := len(slots), (*uint64)(nil), (*uint32)(nil)
	if slots != nil {
		firstSlot = &slots[0]
	}
	if ids != nil {
		if firstID = &ids[0]; slots == nil || len(ids) < room {
			room = len(ids)
		}
	}
	if room < Lanes {
		panic("kernel: no room for a leaf")
	}
	return s.collect(t, b, -bit(skipDisabled), firstID, firstSlot, room-Lanes)
}
