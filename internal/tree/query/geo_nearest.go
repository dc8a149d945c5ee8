package query

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

const halfDegree = math.Pi / 360

// diameter is that of geom's Earth, in metres.
var diameter = geom.GeoDistance(geom.Vec{}, geom.Vec{X: 90}) * 4 / math.Pi

// GeoNearest finds the entries nearest to a place, by [geom.Box.GeoDistance].
//
// It scores a box by a lower bound on the haversine of its distance,
//
//	sin²(Δlatitude/2) + cos(latitude)·cos(its latitude)·sin²(Δlongitude/2),
//
// in which each term takes its least value over the box, and polynomials stand in for the
// sines. Only entries that may still win get a true distance.
type GeoNearest struct {
	ranking
	confinement
	p     geom.Vec
	cos   float64
	k     int
	reach float64 // the highest score that may be within the limit
}

// Set makes s look for k entries within limit metres of p.
func (s *GeoNearest) Set(p geom.Vec, k int, limit float64) error {
	if err := new(Nearest).Set(p, k, limit); err != nil {
		return err
	}
	at, err := geom.GeoPoint(p.X, p.Y)
	// With a finite limit, what is off the map is never within it.
	s.p, s.cos, s.limit, s.last = at.Min, sinBelow((90-math.Abs(at.Min.Y))*(2*halfDegree)), min(limit, math.MaxFloat64), math.MaxUint64
	s.k, s.reach = k, reachOf(s.limit)
	return err
}

// sinBelow returns at most sin x, and under 1e-7 of it less, for x from 0 to π/2.
func sinBelow(x float64) float64 {
	xx := x * x
	return x * (1 + xx*(-1.0/6+xx*(1.0/120+xx*(-1.0/5040+xx*(1.0/362880+xx*(-1.0/39916800))))))
}

// reachOf returns the highest score within some metres. It leaves room for the error of
// sinBelow, and for some nanometres of rounding.
func reachOf(metres float64) float64 {
	sin := sinBelow(min((metres+1e-7)/diameter, math.Pi/2))
	return sin * sin * (1 + 1e-6)
}

// Run offers keep the entries of v that are within the limit, which keep's result lowers.
func (s *GeoNearest) Run(v *store.View, keep func(Ranked) Ranked) {
	if s.k <= guessK && s.Within == nil && s.guess(v, keep) {
		return
	}
	s.node(v, 0, keep)
	for r := range v.Recent(&s.Filter) {
		if b := &r.Box; s.score(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y, s.weight(b.Min.Y, b.Max.Y)) <= s.reach {
			s.measure(r.ID, r.Box, keep)
		}
	}
}

// guess is [Nearest.guess] with one scan of the box around a circle. It leaves a circle that
// reaches the antimeridian or a pole to the walk.
func (s *GeoNearest) guess(v *store.View, keep func(Ranked) Ranked) bool {
	p, want := s.p, float64(s.k)+2*math.Sqrt(float64(s.k))+1
	radius := min(radiusFor(v.Base, p, want)*math.Sqrt(s.cos)*(diameter*halfDegree), s.limit)
	along := radius/(diameter*halfDegree)*(1+1e-9) + 1e-11
	weight := s.weight(p.Y-along, p.Y+along)
	across := along * s.cos / weight
	if !(math.Abs(p.X)+across < 180) {
		return false
	}
	scan := Scan{Boxes: true}
	scan.SetBox(geom.Box{Min: geom.Vec{X: p.X - across, Y: p.Y - along, Z: -store.Inf}, Max: geom.Vec{X: p.X + across, Y: p.Y + along, Z: store.Inf}}, s.Filter)
	var best shortlist
	var found candidates
	if !found.take(&scan, v, func(r *write.Record) { best.add(s.k, r.ID, r.Box.GeoDistance(p)) }) {
		return false
	}
	slots, ids, n := &found.slots, &found.ids, found.n
	// A place within the radius is within those latitudes, so one weight serves for all.
	var scored [guessRoom]float64
	for i, slot := range slots[:n] {
		e := &v.Base.Boxes[slot<<(v.Base.Shift&1)]
		scored[i] = s.score(e[0], e[1], -e[2], -e[3], weight)
	}
	// First the k or so with the lowest scores, and then any that could still beat one of them.
	low, high := -1.0, lowest(scored[:n], s.k, reachOf(radius))
	for range 2 {
		for i, score := range scored[:n] {
			if score > low && score <= high {
				best.add(s.k, ids[i], v.Base.Box(slots[i]).GeoDistance(p))
			}
		}
		if low, high = high, reachOf(radius); best.n == s.k {
			high = min(high, reachOf(best.distances[s.k-1]))
		}
	}
	ok := s.offerWithin(&best, s.k, radius, keep)
	s.reach = reachOf(s.limit)
	return ok
}

func (s *GeoNearest) measure(id uint64, b geom.Box, keep func(Ranked) Ranked) {
	if s.excludes(b) {
		return
	}
	limit := s.limit
	if s.offer(id, b.GeoDistance(s.p), keep); s.limit != limit {
		s.reach = reachOf(s.limit)
	}
}

// weight returns the least product of the two cosines, between two latitudes.
func (s *GeoNearest) weight(south, north float64) float64 {
	return s.cos * sinBelow(excess(90-max(-south, north), 0)*(2*halfDegree))
}

func (s *GeoNearest) score(west, south, east, north, weight float64) float64 {
	dx, dy := excess(west-s.p.X, s.p.X-east), excess(south-s.p.Y, s.p.Y-north)
	if back := 360 - dx - (east - west); !(back >= dx) { // the other way round
		dx = 0
		if back > 0 {
			dx = back
		}
	}
	if dy > 180 {
		dy = 180
	}
	across, along := sinBelow(dx*halfDegree), sinBelow(dy*halfDegree)
	return along*along + weight*across*across
}

func (s *GeoNearest) node(v *store.View, c store.Child, keep func(Ranked) Ranked) {
	n := &v.Base.Nodes[c]
	sc, w := scores{lanes: prune(n, n.Filled, &s.Filter)}, &n.Bounds[0]
	for lane := range store.Bits(sc.lanes) {
		south, north := w[1][lane], -w[3][lane]
		sc.of[lane] = s.score(w[0][lane], south, -w[2][lane], north, s.weight(south, north))
	}
	for lane, ok := sc.take(s.reach, n); ok; lane, ok = sc.take(s.reach, n) {
		// A rounded distance is a sure bound only for a pile at one place.
		b := v.Base.LaneBox(n, lane)
		ties := s.limit == 0 || b.Min.X == b.Max.X && b.Min.Y == b.Max.Y && b.GeoDistance(s.p) >= s.limit
		switch below := n.Children[lane]; {
		case ties && n.LeastIDs[lane] > s.last, s.excludes(b):
		case below.IsPage():
			s.page(v, refTo(n, lane, &s.Filter), ties, s.weight(b.Min.Y, b.Max.Y), keep)
		default:
			s.node(v, below, keep)
		}
	}
}

// page searches one page, whose weight serves for its leaves. With ties, it can at best tie with the limit.
func (s *GeoNearest) page(v *store.View, ref pageRef, ties bool, weight float64, keep func(Ranked) Ranked) {
	v.Base.PrefetchPage(ref.index)
	p := v.Base.Pages[ref.index]
	lanes := p.Used
	if ties {
		s.dropLaterIDs(p, &lanes)
	}
	sc := scores{lanes: store.LeavesOf(&lanes)}
	for leaf := range store.Bits(sc.lanes) {
		b := v.Base.LeafBox(ref.index, leaf)
		sc.of[leaf] = s.score(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y, weight)
	}
	for leaf, ok := sc.take(s.reach, nil); ok; leaf, ok = sc.take(s.reach, nil) {
		s.leaf(v, ref, leaf, lanes.Leaf(leaf), keep)
	}
}

func (s *GeoNearest) leaf(v *store.View, ref pageRef, leaf int, wanted uint16, keep func(Ranked) Ranked) {
	base, p := v.Base, v.Base.Pages[ref.index]
	slots, ids := (*[kernel.Lanes]uint32)(p.Slots[leaf*kernel.Lanes:]), (*[kernel.Lanes]uint64)(p.IDs[leaf*kernel.Lanes:])
	kernel.Prefetch(base.Kernels, slots)
	kernel.Prefetch(base.Kernels, ids)
	lanes := store.LeafMask(leaf, wanted)
	admit(v, ref, &lanes, &lanes, &s.Filter)
	b := base.LeafBox(ref.index, leaf)
	sc, weight := scores{lanes: lanes.Leaf(leaf)}, s.weight(b.Min.Y, b.Max.Y)
	var buf [kernel.Lanes]uint32
	near := buf[:0]
	for i := range store.Bits(sc.lanes) {
		base.LoadLaneBox(&b, ref.index, uint8(leaf*kernel.Lanes+i))
		if sc.of[i] = s.score(b.Min.X, b.Min.Y, b.Max.X, b.Max.Y, weight); sc.of[i] <= s.reach {
			near = append(near, slots[i])
		} else {
			sc.lanes &^= 1 << i
		}
	}
	base.PrefetchBoxes(near)
	for i, ok := sc.take(s.reach, nil); ok; i, ok = sc.take(s.reach, nil) {
		s.measure(ids[i], base.Box(slots[i]), keep)
	}
}
