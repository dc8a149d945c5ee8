package packed

import (
	"math/bits"

	"github.com/vicinity/vicinity/internal/simd"
)

// graft divides a lane's cell among a stretch of parts, adding lanes and nodes
// as needed, and calls fill with each part's lane, in order.
func (t *Tree) graft(at link, s stretch, cuts []cut, fill func(at link, part int32)) {
	cell := t.cellAt(at)
	levels := (bits.Len32(uint32(s.pages()-1))+3)%4 + 1 // leaves four for each node below
	if int32(t.head.nodes[at.node].n)-1+min(s.pages(), 1<<levels) > simd.Lanes {
		at = link{t.newNode(at, &cell), 0}
	}
	t.lay(at, s, cell, levels, cuts, fill)
}

// lay puts a stretch in a lane, and in further lanes of the same node for so
// many halvings.
func (t *Tree) lay(at link, s stretch, cell box, levels int, cuts []cut, fill func(link, int32)) {
	switch {
	case s.pages() == 1:
		putLane(&t.nodeState[at.node].cells, int(at.lane), 2, &cell)
		fill(at, s.lo)
	case levels == 0:
		t.lay(link{t.newNode(at, &cell), 0}, s, cell, 4, cuts, fill)
	default:
		left, right := s.halves()
		c := cuts[right.lo]
		plane, side := c.axis/2, c.axis%2
		lower, upper := cell, cell
		// Strays can put the median outside the cell, which the halves must fill.
		pos := min(max(c.at, cell[plane][side]), -cell[plane][side+2])
		lower[plane][side+2], upper[plane][side] = -pos, pos
		n := &t.head.nodes[at.node]
		next := link{at.node, n.n}
		n.n++
		t.lay(at, left, lower, levels-1, cuts, fill)
		t.lay(next, right, upper, levels-1, cuts, fill)
	}
}

func (t *Tree) newPage(at link) (index int32) {
	if n := len(t.freePages); n > 0 {
		index, t.freePages = t.freePages[n-1], t.freePages[:n-1]
	} else {
		index = int32(len(t.pageState))
		t.pageState, t.head.pageLog = sized(t.pageState, int(index)+1), append(t.head.pageLog, history{})
	}
	t.pageState[index] = pageState{link: at}
	return index
}

// newNode makes a node with one lane, for the given cell, and hangs it from
// at, unless it is the root.
func (t *Tree) newNode(at link, cell *box) (index int32) {
	v := t.head
	if n := len(t.freeNodes); n > 0 {
		index, t.freeNodes = t.freeNodes[n-1], t.freeNodes[:n-1]
	} else {
		index = int32(len(v.nodes))
		v.nodes, v.nodeGen, t.nodeState = sized(v.nodes, int(index)+1), append(v.nodeGen, v.gen), sized(t.nodeState, int(index)+1)
	}
	v.nodes[index], t.nodeState[index] = node{n: 1}, nodeState{link: at}
	n, st := &v.nodes[index], &t.nodeState[index]
	for lane := range simd.Lanes {
		putLane(&n.bounds, lane, 2, &emptyBox)
	}
	st.cells = n.bounds
	putLane(&st.cells, 0, 2, cell)
	if index != 0 {
		v.nodes[at.node].children[at.lane] = child(index)
		putLane(&t.nodeState[at.node].cells, int(at.lane), 2, cell)
	}
	return index
}
