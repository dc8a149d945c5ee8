package upkeep

import (
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// Large entries can shrink, and go anywhere in their leaf, with no change to its
// bounds. So a page whose leaves owe their size to their entries' own also measures
// how far those lie apart. Other pages spare themselves that look at every lane.
//
// Sizes here are the squares of the sums of sides, which is about what a query pays.
const (
	largeRatio   = 4   // leaves this many times the size of their centres' boxes hold large entries
	scatterRatio = 3   // and are packed again when their gaps reach this many times that size,
	smallRatio   = 1.5 // or they fall below this many times their gaps, as the entries are small now
)

// scatter is how far apart the entries of each of a page's leaves lie.
type scatter struct {
	watched bool
	leaves  uint16  // that count
	fresh   float64 // the leaves' size when it was packed
	limit   float64
	gaps    [kernel.Lanes]float32
}

func squared(x float32) float64 { return float64(x) * float64(x) }

// centreSize returns the size of the box around some points.
func centreSize(kernels kernel.Set, points []point) float64 {
	if len(points) == 0 {
		return 0
	}
	var least, most kernel.Quad
	kernels.Span(points, &least, &most)
	return squared(most[0] - least[0] + (most[1] - least[1]) + (most[2] - least[2]))
}

// calibrate starts afresh for a packed page, given each leaf's centreSize. Leaves whose
// centres spread beyond ceil may hide the others, which are then watched alone.
func (s *scatter) calibrate(v *store.Version, index int32, centres *[kernel.Lanes]float64, ceil, margin float32) {
	var near uint16
	var all, nearOnly float64
	for leaf, size := range centres {
		if all += size; size <= squared(ceil) {
			near, nearOnly = near|1<<leaf, nearOnly+size
		}
	}
	if !s.watch(v, index, store.AllLeaves, all, margin) && near != store.AllLeaves {
		s.watch(v, index, near, nearOnly, margin)
	}
}

// watch starts to watch some leaves, if they hold large entries.
func (s *scatter) watch(v *store.Version, index int32, leaves uint16, centres float64, margin float32) bool {
	s.leaves = leaves
	size := s.leafSize(v, index)
	if s.watched = !(size <= largeRatio*centres); s.watched {
		centres = math.Max(centres, s.measure(v, index, leaves)) // rounding can make the gaps larger
		s.watched = !(size <= largeRatio*centres)
		s.fresh, s.limit = size, scatterRatio*(centres+kernel.Lanes*squared(4*margin))
	}
	return s.watched
}

// exceeded reports whether a watched page is due to be packed, now that some
// leaves have changed.
func (s *scatter) exceeded(v *store.Version, index int32, changed uint16) bool {
	gaps := s.measure(v, index, changed)
	size, grown := s.leafSize(v, index), 0.0
	if size > s.fresh { // that much of the gaps shows in the bounds, and assess may put up with it
		grown = math.Sqrt(size) - math.Sqrt(s.fresh)
	}
	return math.Sqrt(gaps)-grown > math.Sqrt(s.limit) || size < smallRatio*gaps
}

func (s *scatter) leafSize(v *store.Version, index int32) (size float64) {
	for leaf := range store.Bits(s.leaves & store.LeavesOf(&v.Pages[index].Used)) {
		sides := leafSides(v, index, leaf)
		size += squared(sides[0] + sides[1] + sides[2])
	}
	return size
}

// measure brings some leaves' gaps up to date, and returns the size of all.
func (s *scatter) measure(v *store.Version, index int32, changed uint16) (size float64) {
	used := &v.Pages[index].Used
	for leaf := range store.Bits(changed & s.leaves) {
		s.gaps[leaf] = 0
		for plane := range v.Planes() {
			s.gaps[leaf] += gap(v.Kernels, &v.Block(index, plane).Leaves[leaf], used.Leaf(leaf))
		}
	}
	for leaf := range store.Bits(s.leaves) {
		size += squared(s.gaps[leaf])
	}
	return size
}

// gap returns the sum of the sides of the least box that touches the middle quarter
// of each lane's box. Entries that are large for their distance thus leave none.
func gap(kernels kernel.Set, boxes *kernel.Group, lanes uint16) (sum float32) {
	if lanes == 0 {
		return 0
	}
	const near, far = 5.0 / 8, 3.0 / 8
	var middles kernel.Group // inside out, so that their union is that box
	for i := range middles {
		q := &boxes[i]
		if lanes>>i&1 == 0 {
			q = &boxes[bits.TrailingZeros16(lanes)]
		}
		m := &middles[i]
		m[0], m[1], m[2], m[3] = far*q[2]-near*q[0], far*q[3]-near*q[1], far*q[0]-near*q[2], far*q[1]-near*q[3]
	}
	var union kernel.Quad
	kernels.Union(&middles, &union)
	for axis := range 2 {
		if side := sideOf(&union, axis); side > 0 { // not NaN, which an endless side gives
			sum += side
		}
	}
	return sum
}
