package query

import (
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Ranked is an entry and its distance.
type Ranked struct {
	ID       uint64
	Layer    uint32
	Distance float64
}

// Before orders by distance, then ID, then layer.
func (r Ranked) Before(o Ranked) bool {
	if r.Distance != o.Distance {
		return r.Distance < o.Distance
	}
	return r.ID < o.ID || r.ID == o.ID && r.Layer < o.Layer
}

// ranking is what the searches by distance share. They visit near subtrees first,
// and the function that keeps their results lowers the limit as those come in.
type ranking struct {
	Filter store.Filter
	Layer  uint32 // copied to each result

	limit float64 // nothing farther is wanted
	last  uint64  // nor, at that very distance, a higher ID
}

func (s *ranking) offer(id uint64, distance float64, keep func(Ranked) Ranked) {
	if distance < s.limit || distance == s.limit && id <= s.last {
		if to := keep(Ranked{id, s.Layer, distance}); to.Distance <= s.limit {
			s.limit, s.last = to.Distance, to.ID
		}
	}
}

// confinement narrows a search for the nearest.
type confinement struct {
	// Within, if not nil, leaves out each entry and subtree for whose box it is false.
	Within func(geom.Box) bool
}

func (c *confinement) excludes(b geom.Box) bool { return c.Within != nil && !c.Within(b) }

// dropLaterIDs is for lanes that can at best tie with the limit, as in a pile.
func (s *ranking) dropLaterIDs(p *store.Page, lanes *kernel.Mask) {
	for lane := range store.Lanes(lanes) {
		if p.IDs[lane] > s.last {
			store.ClearLane(lanes, lane)
		}
	}
}

// scores rank the lanes of a node, a page or a leaf.
type scores struct {
	of    [kernel.Lanes]float64
	lanes uint16  // not yet taken
	slop  float64 // how much too far, as a distance, a score can be
}

// take removes and returns the lane with the lowest score, if that is within reach.
// Of a node's lanes that tie, it takes the one with the lowest ID.
func (sc *scores) take(reach float64, n *store.Node) (lane int, ok bool) {
	for i := range store.Bits(sc.lanes) {
		if d := sc.of[i&15]; d < reach || d == reach && (!ok || n != nil && n.LeastIDs[i&15] < n.LeastIDs[lane&15]) {
			lane, reach, ok = i, d, true
		}
	}
	sc.lanes &^= 1 << lane
	return lane, ok
}
