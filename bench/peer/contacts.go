package peer

import (
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Contacts finds the pairs of boxes that start and stop overlapping: on a packed
// grid, in cell order, sorted and compared with the last tick's. IDs must be below 2^32.
type Contacts struct {
	*Grid
	// Entered and Left are the last tick's pairs: the lower ID above the higher.
	Entered, Left    []uint64
	now, last, spare []uint64
}

// NewContacts returns a finder that knows no pair yet.
func NewContacts(s *scene.Scene, cell float64, workers int) *Contacts {
	return &Contacts{Grid: NewGrid(s, GridLayout{max(cell, ordinarySize(s)), true}, workers)}
}

// Tick sorts the grid and finds the events.
func (g *Contacts) Tick(*scene.Changes) {
	g.sort()
	goloop.For(len(g.workerList), g.axes[1].cells, 4, func(w, lo, hi int) {
		for row := lo; row < hi; row++ {
			g.workerList[w].found = g.appendRow(g.workerList[w].found, row)
		}
	})
	g.now, g.last = g.last[:0], g.now
	for w := range g.workerList {
		g.now, g.workerList[w].found = append(g.now, g.workerList[w].found...), g.workerList[w].found[:0]
	}
	g.sortPairs()
	now, last := g.now, g.last
	for g.Entered, g.Left = g.Entered[:0], g.Left[:0]; len(now) > 0 && len(last) > 0; {
		switch {
		case now[0] == last[0]:
			now, last = now[1:], last[1:]
		case now[0] < last[0]:
			g.Entered, now = append(g.Entered, now[0]), now[1:]
		default:
			g.Left, last = append(g.Left, last[0]), last[1:]
		}
	}
	g.Entered, g.Left = append(g.Entered, now...), append(g.Left, last...)
}

// appendRow pairs each box in a row of cells with those after it there, and with
// those in the next row if it reaches that far. No box is larger than a cell.
func (g *Contacts) appendRow(dst []uint64, row int) []uint64 {
	u, v := &g.axes[0], &g.axes[1]
	starts := g.start[row*u.cells:]
	for i := starts[0]; i < starts[u.cells]; i++ {
		a := &g.packed[i]
		end := u.cell(a.hi[0]) + 1
		dst = appendPairs(dst, a, g.packed[i+1:starts[end]])
		if v.cell(a.hi[1]) > row {
			dst = appendPairs(dst, a, g.packed[starts[u.cells+u.cell(a.lo[0]-g.reach)]:starts[u.cells+end]])
		}
	}
	return dst
}

func appendPairs(dst []uint64, a *packedBox, others []packedBox) []uint64 {
	for i := range others {
		if b := &others[i]; bit(b.lo[0] <= a.hi[0])&bit(a.lo[0] <= b.hi[0])&bit(b.lo[1] <= a.hi[1])&bit(a.lo[1] <= b.hi[1]) == 1 {
			dst = append(dst, min(a.id, b.id)<<32|max(a.id, b.id))
		}
	}
	return dst
}

// sortPairs is a radix sort that skips the digits which no pair uses.
func (g *Contacts) sortPairs() {
	var used uint64
	for _, pair := range g.now {
		used |= pair
	}
	g.spare = slices.Grow(g.spare[:0], len(g.now))[:len(g.now)]
	for _, shift := range []int{0, 11, 22, 32, 43, 54} {
		if used>>shift&1023 == 0 {
			continue
		}
		var next [2048]int32
		for _, pair := range g.now {
			next[pair>>shift&2047]++
		}
		var sum int32
		for digit, n := range next {
			next[digit], sum = sum, sum+n
		}
		for _, pair := range g.now {
			g.spare[next[pair>>shift&2047]] = pair
			next[pair>>shift&2047]++
		}
		g.now, g.spare = g.spare, g.now
	}
}
