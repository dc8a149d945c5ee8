package upkeep

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// attach divides a lane's domain among a range of parts, adding lanes and nodes
// as needed, and calls fill with each part's lane, in order.
func (t *Keeper) attach(at link, s pageRange, splits []splitPlane, fill func(at link, part int32)) {
	domain := t.domainAt(at)
	levels := (bits.Len32(uint32(s.pages()-1))+3)%4 + 1 // leaves four for each node below
	if int32(t.v.Nodes[at.node].N)-1+min(s.pages(), 1<<levels) > kernel.Lanes {
		at = link{t.newNode(at, &domain), 0}
	}
	t.attachHalves(at, s, domain, levels, splits, fill)
}

// attachHalves puts a range in a lane, and in further lanes of the same node for so
// many halvings.
func (t *Keeper) attachHalves(at link, s pageRange, domain store.Box, levels int, splits []splitPlane, fill func(link, int32)) {
	switch {
	case s.pages() == 1:
		store.PutLane(&t.nodeState[at.node].domains, int(at.lane), 2, &domain)
		fill(at, s.lo)
	case levels == 0:
		t.attachHalves(link{t.newNode(at, &domain), 0}, s, domain, 4, splits, fill)
	default:
		left, right := s.halves()
		c := splits[right.lo]
		plane, side := c.axis/2, c.axis%2
		lower, upper := domain, domain
		// Strays can put the median outside the domain, which the halves must fill.
		pos := min(max(c.at, domain[plane][side]), -domain[plane][side+2])
		lower[plane][side+2], upper[plane][side] = -pos, pos
		n := &t.v.Nodes[at.node]
		next := link{at.node, n.N}
		n.N++
		t.attachHalves(at, left, lower, levels-1, splits, fill)
		t.attachHalves(next, right, upper, levels-1, splits, fill)
	}
}

func (t *Keeper) newPage(at link) (index int32) {
	if n := len(t.freePages); n > 0 {
		index, t.freePages = t.freePages[n-1], t.freePages[:n-1]
	} else {
		index = int32(len(t.pageState))
		t.pageState, t.v.PageHistory = memory.Sized(t.pageState, int(index)+1), append(t.v.PageHistory, store.History{})
	}
	t.pageState[index] = pageState{link: at}
	return index
}

// newNode makes a node with one lane, for the given domain, and hangs it from
// at, unless it is the root.
func (t *Keeper) newNode(at link, domain *store.Box) (index int32) {
	v := t.v
	if n := len(t.freeNodes); n > 0 {
		index, t.freeNodes = t.freeNodes[n-1], t.freeNodes[:n-1]
	} else {
		index = int32(len(v.Nodes))
		v.Nodes, v.NodeGen, t.nodeState = memory.Sized(v.Nodes, int(index)+1), append(v.NodeGen, v.Gen), memory.Sized(t.nodeState, int(index)+1)
	}
	v.Nodes[index], t.nodeState[index] = store.Node{N: 1}, nodeState{link: at}
	n, st := &v.Nodes[index], &t.nodeState[index]
	for lane := range kernel.Lanes {
		store.PutLane(&n.Bounds, lane, 2, &store.EmptyBox)
	}
	st.domains = n.Bounds
	store.PutLane(&st.domains, 0, 2, domain)
	if index != 0 {
		v.Nodes[at.node].Children[at.lane] = store.Child(index)
		store.PutLane(&t.nodeState[at.node].domains, int(at.lane), 2, domain)
	}
	return index
}
