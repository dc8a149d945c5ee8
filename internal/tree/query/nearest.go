package query

import (
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Nearest finds the entries nearest to a point or a box.
type Nearest struct {
	ranking
	confinement
	lo, hi geom.Vec // the core: what distances are measured from
	k      int
}

// Set makes s look for k entries within limit of p.
func (s *Nearest) Set(p geom.Vec, k int, limit float64) error {
	switch {
	case k < 0:
		return fmt.Errorf("%w: k is %d", geom.ErrInvalid, k)
	case !(limit >= 0):
		return fmt.Errorf("%w: distance limit is %v", geom.ErrInvalid, limit)
	}
	s.SetBox(geom.Point(p), k, limit)
	return geom.Point(p).Check()
}

// SetBox is Set for a box, and arguments that are known to be valid.
func (s *Nearest) SetBox(b geom.Box, k int, limit float64) {
	s.lo, s.hi, s.k, s.limit, s.last = b.Min, b.Max, k, limit, math.MaxUint64
}

// Distance returns how far a box is from the one between lo and hi. For a point
// it equals [geom.Box.Distance].
func Distance(b geom.Box, lo, hi geom.Vec) float64 {
	return geom.Vec{X: excess(b.Min.X-hi.X, lo.X-b.Max.X), Y: excess(b.Min.Y-hi.Y, lo.Y-b.Max.Y), Z: excess(b.Min.Z-hi.Z, lo.Z-b.Max.Z)}.Len()
}

// Run offers keep the entries of v that are within the limit, which keep's result lowers.
func (s *Nearest) Run(v *store.View, keep func(Ranked) Ranked) {
	if s.k <= guessK && s.lo == s.hi && s.Within == nil && s.guess(v, keep) {
		return
	}
	s.node(v, 0, keep)
	for r := range v.Recent(&s.Filter) {
		if !s.excludes(r.Box) {
			s.offer(r.ID, Distance(r.Box, s.lo, s.hi), keep)
		}
	}
}

// reach returns the highest score that may be within the limit. Scores are squares,
// and only close to right.
func (s *Nearest) reach(sc *scores) float64 {
	d := s.limit + sc.slop
	return d*d*(1+1e-9) + 1e-300 // room for rounding, and for squares that underflow
}

func (s *Nearest) node(v *store.View, c store.Child, keep func(Ranked) Ranked) {
	n, lo, hi := &v.Base.Nodes[c], s.lo, s.hi
	sc := scores{lanes: prune(n, n.Filled, &s.Filter)}
	for lane := range store.Bits(sc.lanes) {
		w, z := &n.Bounds[0], gap(-hi.Z, lo.Z)
		if v.Base.Shift != 0 {
			z = gap(n.Bounds[1][0][lane]-hi.Z, n.Bounds[1][2][lane]+lo.Z)
		}
		sc.of[lane] = gap(w[0][lane]-hi.X, w[2][lane]+lo.X) + gap(w[1][lane]-hi.Y, w[3][lane]+lo.Y) + z
	}
	for lane, ok := sc.take(s.reach(&sc), n); ok; lane, ok = sc.take(s.reach(&sc), n) {
		ties := sc.of[lane] >= s.limit*s.limit*(1-1e-9) && Distance(v.Base.LaneBox(n, lane), lo, hi) >= s.limit
		switch below := n.Children[lane]; {
		case ties && n.LeastIDs[lane] > s.last:
		case s.Within != nil && !s.Within(v.Base.LaneBox(n, lane)):
		case below.IsPage():
			s.page(v, refTo(n, lane, &s.Filter), ties, keep)
		default:
			s.node(v, below, keep)
		}
	}
}

// page searches one page. With ties, it can at best tie with the limit.
func (s *Nearest) page(v *store.View, ref pageRef, ties bool, keep func(Ranked) Ranked) {
	base := v.Base
	base.PrefetchPage(ref.index)
	p := base.Pages[ref.index]
	lanes := p.Used
	if ties {
		s.dropLaterIDs(p, &lanes)
	}
	sc := scores{lanes: store.LeavesOf(&lanes)}
	s.scoreGroup(&sc, &p.Origin, &p.XY.Bounds, &base.HeightsOf(ref.index).Bounds)
	for leaf, ok := sc.take(s.reach(&sc), nil); ok; leaf, ok = sc.take(s.reach(&sc), nil) {
		s.leaf(v, ref, leaf, lanes.Leaf(leaf), keep)
	}
}

func (s *Nearest) leaf(v *store.View, ref pageRef, leaf int, wanted uint16, keep func(Ranked) Ranked) {
	base, p := v.Base, v.Base.Pages[ref.index]
	slots, ids := (*[kernel.Lanes]uint32)(p.Slots[leaf*kernel.Lanes:]), (*[kernel.Lanes]uint64)(p.IDs[leaf*kernel.Lanes:])
	kernel.Prefetch(base.Kernels, slots)
	kernel.Prefetch(base.Kernels, ids)
	lanes := store.LeafMask(leaf, wanted)
	admit(v, ref, &lanes, &lanes, &s.Filter)
	sc := scores{lanes: lanes.Leaf(leaf)}
	s.scoreGroup(&sc, &p.Origin, &p.XY.Leaves[leaf], &base.HeightsOf(ref.index).Leaves[leaf])
	var buf [kernel.Lanes]uint32
	near, reach := buf[:0], s.reach(&sc)
	for i := range store.Bits(sc.lanes) {
		if sc.of[i] <= reach {
			near = append(near, slots[i])
		} else {
			sc.lanes &^= 1 << i
		}
	}
	base.PrefetchBoxes(near)
	for i := range store.Bits(sc.lanes) {
		if b := base.Box(slots[i]); !s.excludes(b) {
			s.offer(ids[i], Distance(b, s.lo, s.hi), keep)
		}
	}
}

// excess is the distance on one axis, given how far one side is below the other's
// minimum, and how far above its maximum.
func excess(below, above float64) float64 {
	b, a := math.Float64bits(below), math.Float64bits(above)
	return math.Float64frombits(b&^uint64(int64(b)>>63) | a&^uint64(int64(a)>>63)) // at most one is positive
}

// gap is the square of the excess.
func gap(below, above float64) float64 {
	d := excess(below, above)
	return d * d
}

// scoreGroup scores narrowed boxes, in their page's frame.
func (s *Nearest) scoreGroup(sc *scores, origin *store.Box, xy, z *kernel.Group) {
	at := geom.Vec{X: origin[0][0], Y: origin[0][1], Z: origin[1][0]}
	lo, hi := s.lo.Sub(at), s.hi.Sub(at)
	// A side that decides a distance d lies within d of the core, so its
	// rounding error is a float32 step of their sum. The step of d itself is
	// taken off each score below.
	sc.slop = (max(hi.X, -lo.X)+max(hi.Y, -lo.Y)+max(hi.Z, -lo.Z))*0x1p-22 + 0x1p-140
	for lane := range store.Bits(sc.lanes) {
		q, up := &xy[lane&15], gap(float64(z[lane&15][0])-hi.Z, float64(z[lane&15][2])+lo.Z)
		d := (gap(float64(q[0])-hi.X, float64(q[2])+lo.X) + gap(float64(q[1])-hi.Y, float64(q[3])+lo.Y) + up) * (1 - 0x1p-20)
		if !(d < store.Inf) { // overflow says nothing about the true distance
			d = 0
		}
		sc.of[lane&15] = d
	}
}
