package query

import (
	"fmt"
	"math"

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

// Search finds the entries nearest to a point, or first along a ray. It visits
// near subtrees first, and its caller lowers the limit as results come in.
type Search struct {
	Filter store.Filter
	Layer  uint32 // copied to each result

	point geom.Vec
	ray   geom.Ray
	isRay bool
	k     int
	limit float64 // nothing farther is wanted
	last  uint64  // nor, at that very distance, a higher ID
}

// Near aims s at a point.
func (s *Search) Near(p geom.Vec, k int, limit float64) error {
	switch {
	case k < 0:
		return fmt.Errorf("%w: k is %d", geom.ErrInvalid, k)
	case !(limit >= 0):
		return fmt.Errorf("%w: distance limit is %v", geom.ErrInvalid, limit)
	}
	s.point, s.isRay, s.k, s.limit, s.last = p, false, k, limit, math.MaxUint64
	return geom.Point(p).Check()
}

// Along aims s along a ray.
func (s *Search) Along(r geom.Ray) error {
	s.ray, s.isRay, s.limit, s.last = r, true, store.Inf, math.MaxUint64
	return r.Err()
}

// Run offers keep the entries of v that are within the limit, which keep's
// result lowers.
func (s *Search) Run(v *store.View, keep func(Ranked) Ranked) {
	if !s.isRay && s.k <= guessK && s.guess(v, keep) {
		return
	}
	s.node(v, 0, keep)
	for r := range v.Recent(&s.Filter) {
		s.offer(r.ID, r.Box, keep)
	}
}

// distance reports false for a box that the ray misses.
func (s *Search) distance(b geom.Box) (float64, bool) {
	if s.isRay {
		return s.ray.Hit(b)
	}
	return b.Distance(s.point), true
}

func (s *Search) offer(id uint64, b geom.Box, keep func(Ranked) Ranked) {
	if d, ok := s.distance(b); ok && d <= s.limit {
		s.lower(keep(Ranked{id, s.Layer, d}))
	}
}

func (s *Search) lower(to Ranked) {
	if to.Distance <= s.limit {
		s.limit, s.last = to.Distance, to.ID
	}
}

// candidateLeaves returns the leaves of a node's page that may hold a winner. If the
// page can at best tie with the limit, as in a pile, its IDs alone decide that.
func (s *Search) candidateLeaves(v *store.Version, n *store.Node, lane int, score float64) (leaves uint16) {
	ties := score >= s.limit
	if !s.isRay {
		ties = score >= s.limit*s.limit*(1-1e-9) && v.LaneBox(n, lane).Distance(s.point) >= s.limit
	}
	if !ties {
		return store.AllLeaves
	}
	p := v.Pages[n.Children[lane].Page()]
	for at := range store.Lanes(&p.Used) {
		if p.IDs[at] <= s.last {
			leaves |= 1 << (at >> 4)
		}
	}
	return leaves
}

// scores rank the lanes of a node, a page or a leaf. For a ray they are
// distances. For a point they are squares, and only close to right.
type scores struct {
	of    [kernel.Lanes]float64
	lanes uint16  // not yet taken
	slop  float64 // how much too far, as a distance, a score can be
}

// reach returns the highest score that may be within the limit.
func (s *Search) reach(sc *scores) float64 {
	if s.isRay {
		return s.limit
	}
	d := s.limit + sc.slop
	return d*d*(1+1e-9) + 1e-300 // room for rounding, and for squares that underflow
}

// take removes and returns the best lane, if it is within the limit.
func (s *Search) take(sc *scores) (lane int, ok bool) {
	least := s.reach(sc)
	for i := range store.Bits(sc.lanes) {
		if d := sc.of[i&15]; d <= least {
			lane, least, ok = i, d, true
		}
	}
	sc.lanes &^= 1 << lane
	return lane, ok
}

// gap is the square of the distance on one axis, given how far the point is
// below the minimum and above the maximum.
func gap(below, above float64) float64 {
	b, a := math.Float64bits(below), math.Float64bits(above)
	d := math.Float64frombits(b&^uint64(int64(b)>>63) | a&^uint64(int64(a)>>63)) // at most one is positive
	return d * d
}

func (s *Search) scoreBox(sc *scores, lane int, b geom.Box) {
	var ok bool
	if sc.of[lane], ok = s.ray.Hit(b); !ok {
		sc.lanes &^= 1 << lane
	}
}

func (s *Search) node(v *store.View, c store.Child, keep func(Ranked) Ranked) {
	n, p := &v.Base.Nodes[c], s.point
	sc := scores{lanes: prune(n, n.Filled, &s.Filter)}
	for lane := range store.Bits(sc.lanes) {
		if s.isRay {
			s.scoreBox(&sc, lane, v.Base.LaneBox(n, lane))
			continue
		}
		w, z := &n.Bounds[0], p.Z*p.Z
		if v.Base.Shift != 0 {
			z = gap(n.Bounds[1][0][lane]-p.Z, n.Bounds[1][2][lane]+p.Z)
		}
		sc.of[lane] = gap(w[0][lane]-p.X, w[2][lane]+p.X) + gap(w[1][lane]-p.Y, w[3][lane]+p.Y) + z
	}
	for lane, ok := s.take(&sc); ok; lane, ok = s.take(&sc) {
		if below := n.Children[lane]; !below.IsPage() {
			s.node(v, below, keep)
		} else if leaves := s.candidateLeaves(v.Base, n, lane, sc.of[lane]); leaves != 0 {
			s.page(v, refTo(n, lane, &s.Filter), leaves, keep)
		}
	}
}

// scoreGroup scores narrowed boxes against the point, in their page's frame.
func (s *Search) scoreGroup(sc *scores, origin *store.Box, xy, z *kernel.Group) {
	x, y, h := s.point.X-origin[0][0], s.point.Y-origin[0][1], s.point.Z-origin[1][0]
	// A side that decides a distance d lies within d of the point, so its
	// rounding error is a float32 step of their sum. The step of d itself is
	// taken off each score below.
	sc.slop = (math.Abs(x)+math.Abs(y)+math.Abs(h))*0x1p-22 + 0x1p-140
	for lane := range store.Bits(sc.lanes) {
		q, up := &xy[lane&15], h*h
		if z != nil {
			up = gap(float64(z[lane&15][0])-h, float64(z[lane&15][2])+h)
		}
		d := (gap(float64(q[0])-x, float64(q[2])+x) + gap(float64(q[1])-y, float64(q[3])+y) + up) * (1 - 0x1p-20)
		if !(d < store.Inf) { // overflow says nothing about the true distance
			d = 0
		}
		sc.of[lane&15] = d
	}
}

func (s *Search) page(v *store.View, ref pageRef, leaves uint16, keep func(Ranked) Ranked) {
	base := v.Base
	base.PrefetchPage(ref.index)
	p := base.Pages[ref.index]
	sc := scores{lanes: leaves & store.LeavesOf(&p.Used)}
	var z *kernel.Group
	if base.Shift != 0 {
		z = &base.Heights[ref.index].Bounds
	}
	if s.isRay {
		for leaf := range store.Bits(sc.lanes) {
			s.scoreBox(&sc, leaf, base.LeafBox(ref.index, leaf))
		}
	} else {
		s.scoreGroup(&sc, &p.Origin, &p.XY.Bounds, z)
	}
	for leaf, ok := s.take(&sc); ok; leaf, ok = s.take(&sc) {
		s.leaf(v, ref, leaf, keep)
	}
}

func (s *Search) leaf(v *store.View, ref pageRef, leaf int, keep func(Ranked) Ranked) {
	base, p := v.Base, v.Base.Pages[ref.index]
	slots, ids := (*[kernel.Lanes]uint32)(p.Slots[leaf*kernel.Lanes:]), (*[kernel.Lanes]uint64)(p.IDs[leaf*kernel.Lanes:])
	kernel.Prefetch(base.Kernels, slots)
	kernel.Prefetch(base.Kernels, ids)
	lanes := store.LeafMask(leaf, store.AllLeaves)
	admit(v, ref, &lanes, &s.Filter)
	sc := scores{lanes: lanes.Leaf(leaf)}
	if !s.isRay {
		var z *kernel.Group
		if base.Shift != 0 {
			z = &base.Heights[ref.index].Leaves[leaf]
		}
		s.scoreGroup(&sc, &p.Origin, &p.XY.Leaves[leaf], z)
	}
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
		s.offer(ids[i], base.Box(slots[i]), keep)
	}
}
