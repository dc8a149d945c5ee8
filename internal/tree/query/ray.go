package query

import (
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// unorderedMost is the most pages that are quicker to test all at once than nearest first.
const unorderedMost = 4

// Cast finds the entries that a ray touches.
type Cast struct {
	ranking
	ray    geom.Ray
	test   kernel.Test
	tested float64 // the limit that test is for
	batch  batch

	steps   int                      // that Advance has taken for the next Run
	byNodes bool                     // the batch cannot have all the ray's pages
	slots   [2 * kernel.Lanes]uint32 // the next candidates in the batch
	n       int
}

// Set makes s follow a ray.
func (s *Cast) Set(r *geom.Ray) error {
	s.ray = *r
	s.limit, s.last, s.tested, s.steps = store.Inf, math.MaxUint64, -1, 0
	return s.ray.Err()
}

// CastSteps is how often [Cast.Advance] has something to do.
const CastSteps = 3

// Advance takes one of the first steps of Run on v, and starts loading what the next one
// reads. It is optional, for a caller who has other rays to work on in between.
func (s *Cast) Advance(v *store.View) {
	switch s.steps++; s.steps {
	case 1:
		s.shorten()
		s.batch.N = 0
		s.byNodes = reaches(v.Base, &s.test) && !s.batch.takeAll(v.Base, &s.test, &s.Filter, unorderedMost)
	case 2:
		if s.batch.N > 0 {
			v.Base.Kernels.Select(&v.Base.Tree, &s.test, kernel.LoadSlots, &s.batch.Batch)
		}
	case CastSteps:
		s.collect(v)
	}
}

func (s *Cast) collect(v *store.View) {
	for s.n = 0; s.n == 0 && s.batch.N > 0 && s.batch.Left(); {
		s.n, _ = v.Base.Kernels.Collect(&s.test, &s.batch.Batch, s.Filter.SkipDisabled, nil, s.slots[:])
		if s.n > 0 && s.batch.mixed(v, &s.Filter) {
			s.n = sift(v, &s.Filter, nil, s.slots[:s.n])
		}
	}
	if s.n > 0 {
		v.Base.PrefetchBoxes(s.slots[:s.n])
		kernel.PrefetchAt(v.Base.Kernels, v.Base.IDs, s.slots[:s.n])
	}
}

// Run offers keep the entries of v that are within the limit, which keep's result lowers.
func (s *Cast) Run(v *store.View, keep func(Ranked) Ranked) {
	for s.steps < CastSteps {
		s.Advance(v)
	}
	if s.steps = 0; s.byNodes {
		s.node(v, 0, keep)
	}
	for s.n > 0 {
		var box geom.Box
		for _, slot := range s.slots[:s.n] {
			v.Base.LoadBox(&box, slot)
			if d, ok := hitBox(&s.ray, &box); ok {
				s.offer(v.Base.IDs[slot], d, keep)
			}
		}
		s.collect(v)
	}
	if v.Logged == 0 {
		return
	}
	for r := range v.Recent(&s.Filter) {
		if d, ok := hitBox(&s.ray, &r.Box); ok {
			s.offer(r.ID, d, keep)
		}
	}
}

// shorten makes the test end at the limit.
func (s *Cast) shorten() {
	if s.tested == s.limit {
		return
	}
	var bounds geom.Box
	var parts form.Ray
	describeRay(&s.ray, s.limit, &bounds, &parts)
	s.test.SetBox(&bounds)
	s.test.SetRay(s.ray.Origin(), &parts.Stretch, parts.Length)
	s.tested = s.limit
}

func (s *Cast) node(v *store.View, c store.Child, keep func(Ranked) Ranked) {
	n := &v.Base.Nodes[c]
	lanes := prune(n, overlapping(v.Base, n, &s.test.Bounds), &s.Filter)
	if bits.OnesCount16(lanes) > 2 {
		s.inOrder(v, n, lanes, keep)
		return
	}
	for ; lanes != 0; lanes &= lanes - 1 { // too few to be worth ordering
		s.child(v, n, bits.TrailingZeros16(lanes), false, keep)
	}
}

func (s *Cast) inOrder(v *store.View, n *store.Node, lanes uint16, keep func(Ranked) Ranked) {
	var sc scores
	for lane := range store.Bits(lanes) {
		var ok bool
		if sc.of[lane], ok = hitBox(&s.ray, new(v.Base.LaneBox(n, lane))); ok {
			sc.lanes |= 1 << lane
		}
	}
	for lane, ok := sc.take(s.limit, n); ok; lane, ok = sc.take(s.limit, n) {
		if ties := sc.of[lane] == s.limit; !ties || n.LeastIDs[lane] <= s.last {
			s.shorten()
			s.child(v, n, lane, ties, keep)
		}
	}
}

// child visits one lane of a node. With ties, it can at best tie with the limit.
func (s *Cast) child(v *store.View, n *store.Node, lane int, ties bool, keep func(Ranked) Ranked) {
	if below := n.Children[lane&15]; !below.IsPage() {
		s.node(v, below, keep)
		return
	}
	base, ref, p := v.Base, refTo(n, lane&15, &s.Filter), &s.batch.Probes[0]
	s.batch.N = 0
	s.batch.add(ref)
	if base.Kernels.Select(&base.Tree, &s.test, kernel.LoadIDs|kernel.LoadSlots, &s.batch.Batch); p.Leaves == 0 {
		return
	}
	var hits kernel.Hits
	testLeaves(base, &s.test, p, &hits)
	if store.NoLanes(&hits.Maybe) {
		return
	}
	page, lanes := base.Pages[ref.index], &hits.Maybe
	if admit(v, ref, lanes, lanes, &s.Filter); ties {
		s.dropLaterIDs(page, lanes)
	}
	if lanes.Count() > 2 {
		base.PrefetchLanes(page, lanes)
	}
	var box geom.Box
	for at := range store.Lanes(lanes) {
		base.LoadBox(&box, page.Slots[at])
		if d, ok := hitBox(&s.ray, &box); ok {
			s.offer(page.IDs[at], d, keep)
		}
	}
}
