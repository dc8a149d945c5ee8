package trigger

import (
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
)

// maxRegions leaves room in the trees that index them.
const maxRegions = 1 << 26

// registry is the regions as the user last described them.
type registry struct {
	slots   []slot
	free    []uint32
	pending []uint32 // slots that the next evaluation must take in
	count   int
	lastGen uint32 // the highest that a dropped slot had; new slots go on from there

	freeKept int // how much of free is as a journal last logged it

	// Lookups build these when they first need them.
	edits     boxIndex // where pending regions are; it may also have where they were
	unindexed []uint32 // the pending that it has yet to learn of
	keys      keyIndex
}

type slot struct {
	gen       uint32
	alive     bool
	pending   bool
	unindexed bool
	logged    bool    // a journal has its last edit
	edit      *Region // not taken in yet
	spare     *Region // room for the edits of SetHeading
}

func (g *registry) create(def *Region) (Handle, error) {
	i := uint32(len(g.slots))
	switch n := len(g.free); {
	case n > 0:
		i, g.free = g.free[n-1], g.free[:n-1]
	case i == maxRegions:
		return 0, fmt.Errorf("%w: there are already %d", ErrRegion, maxRegions)
	default:
		g.slots = append(g.slots, slot{gen: g.lastGen})
	}
	s := &g.slots[i]
	s.gen, s.alive, s.edit = s.gen+1, true, def
	g.count++
	g.keys.add(i, def.Key)
	g.enqueue(i)
	return handleOf(i, s.gen), nil
}

func (g *registry) destroy(i uint32) {
	g.slots[i].alive = false
	g.count--
	g.keys.remove(i)
	g.enqueue(i)
}

func (g *registry) handle(i uint32) Handle { return handleOf(i, g.slots[i].gen) }

func (g *registry) verify(h Handle) error {
	if i := h.slot(); uint64(i) >= uint64(len(g.slots)) || !g.slots[i].alive || g.slots[i].gen != h.gen() {
		return fmt.Errorf("%w: handle %#x", ErrNoRegion, uint64(h))
	}
	return nil
}

func (g *registry) enqueue(i uint32) {
	if g.slots[i].logged = false; !g.slots[i].pending {
		g.slots[i].pending, g.pending = true, append(g.pending, i)
	}
	if !g.slots[i].unindexed {
		g.slots[i].unindexed, g.unindexed = true, append(g.unindexed, i)
	}
}

// takeUnindexed empties that list. What it returns is good until the next edit.
func (g *registry) takeUnindexed() []uint32 {
	taken := g.unindexed
	for _, i := range taken {
		g.slots[i].unindexed = false
	}
	g.unindexed = eval.Reuse(taken, len(taken))
	return taken
}

// release lets a slot be used again, unless its generations have run out.
func (g *registry) release(i uint32) {
	if g.slots[i].gen < math.MaxUint32 {
		g.free, g.freeKept = append(g.free, i), min(g.freeKept, len(g.free))
	}
}

// shrink drops the free slots at the end, once they are most of all. alive has
// every living region that is not pending.
func (g *registry) shrink(alive bitset) {
	g.keys.shrink()
	if len(g.slots) <= 1024 || g.count > len(g.slots)/4 {
		return
	}
	used := alive.end()
	for _, i := range g.pending {
		used = max(used, int(i)+1)
	}
	if used > len(g.slots)/2 {
		return
	}
	// A slot that is far through its generations stays, or all new ones would be.
	n := len(g.slots)
	for ; n > used && g.slots[n-1].gen <= maxLastGen; n-- {
		g.lastGen = max(g.lastGen, g.slots[n-1].gen)
	}
	g.slots, g.freeKept = slices.Clone(g.slots[:n]), 0
	g.free = eval.Trim(slices.DeleteFunc(g.free, func(i uint32) bool { return int(i) >= n }))
}

const maxLastGen = 1 << 31
