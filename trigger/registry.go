package trigger

import (
	"fmt"
	"math"
)

// maxRegions leaves room in the trees that index them.
const maxRegions = 1 << 26

// registry is the regions as the user last described them.
type registry struct {
	slots   []slot
	free    []uint32
	pending []uint32 // slots that the next evaluation must take in
	count   int
}

type slot struct {
	gen     uint32
	alive   bool
	pending bool
	edit    *Region // not taken in yet
}

func (g *registry) create(def *Region) (Handle, error) {
	i := uint32(len(g.slots))
	switch n := len(g.free); {
	case n > 0:
		i, g.free = g.free[n-1], g.free[:n-1]
	case i == maxRegions:
		return 0, fmt.Errorf("%w: there are already %d", ErrRegion, maxRegions)
	default:
		g.slots = append(g.slots, slot{})
	}
	s := &g.slots[i]
	s.gen, s.alive, s.edit = s.gen+1, true, def
	g.count++
	g.enqueue(i)
	return handleOf(i, s.gen), nil
}

func (g *registry) handle(i uint32) Handle { return handleOf(i, g.slots[i].gen) }

func (g *registry) verify(h Handle) error {
	if i := h.slot(); uint64(i) >= uint64(len(g.slots)) || !g.slots[i].alive || g.slots[i].gen != h.gen() {
		return fmt.Errorf("%w: handle %#x", ErrNoRegion, uint64(h))
	}
	return nil
}

func (g *registry) enqueue(i uint32) {
	if !g.slots[i].pending {
		g.slots[i].pending, g.pending = true, append(g.pending, i)
	}
}

// release lets a slot be used again, unless its generations have run out.
func (g *registry) release(i uint32) {
	if g.slots[i].gen < math.MaxUint32 {
		g.free = append(g.free, i)
	}
}
