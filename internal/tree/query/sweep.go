package query

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

const (
	sweepRoom  = 2 * store.PageLanes // a page's own entries, and at least another's
	sweepSteps = 128
)

// sweep finds the pairs that one page's entries form among themselves and with
// those from other pages. It sorts them all coarsely along one axis, so that
// each need only be tested against the few that follow it.
type sweep struct {
	version, others *store.Version
	page            int32
	planes          int
	within          bool // pairs of two of the page's own are still wanted

	axis        int
	base, scale float32 // from a position to its step

	n, own int // the page's own come first
	places [sweepRoom]store.Place
	boxes  [2][sweepRoom]kernel.Quad // in the page's frame

	order  [sweepRoom]uint16
	sorted [2][sweepRoom + kernel.Lanes]kernel.Quad // a kernel may read past the end
}

func (s *sweep) begin(version, others *store.Version, index int32, lanes *kernel.Mask, bounds *geom.Box, within bool) {
	s.version, s.others, s.page, s.within = version, others, index, within
	s.planes = max(version.Planes(), others.Planes())
	size := bounds.Size()
	sides, low := [3]float64{size.X, size.Y, size.Z}, store.Stored(bounds)
	for axis, side := range sides {
		if side == store.Inf { // it has no steps
			sides[axis] = 0
		}
	}
	s.axis = store.Widest(&sides)
	s.base = float32(low[s.axis/2][s.axis%2] - version.Pages[index].Origin[s.axis/2][s.axis%2])
	if s.scale = float32(sweepSteps / sides[s.axis]); !(s.scale <= math.MaxFloat32) {
		s.scale = 0
	}

	n, xy := 0, &version.Pages[index].XY
	for lane := range store.Lanes(lanes) {
		s.places[n], s.boxes[0][n] = store.PlaceOf(index, lane), xy.Leaves[lane>>4][lane&15]
		n++
	}
	s.n, s.own = n, n
	if s.planes == 1 {
		return
	}
	for i, at := range s.places[:n] {
		s.boxes[1][i] = laneHeight(version, at)
	}
}

// laneHeight returns a lane's Z plane, which in 2D is all zero.
func laneHeight(v *store.Version, at store.Place) kernel.Quad {
	if v.Shift == 0 {
		return kernel.Quad{}
	}
	return v.Heights[at.Page()].Leaves[at.Lane()>>4][at.Lane()&15]
}

// add adds some lanes of another page. Their boxes grow a little on the way
// into this page's frame.
func (s *sweep) add(index int32, lanes *kernel.Mask) {
	from, origin := s.others.Pages[index], &s.version.Pages[s.page].Origin
	for lane := range store.Lanes(lanes) {
		at := store.PlaceOf(index, lane)
		e := store.Widen(&from.XY.Leaves[lane>>4][lane&15], &from.Origin[0])
		s.places[s.n], s.boxes[0][s.n] = at, kernel.Narrow(&e, &origin[0])
		if s.planes == 2 {
			z := laneHeight(s.others, at)
			e = store.Widen(&z, &from.Origin[1])
			s.boxes[1][s.n] = kernel.Narrow(&e, &origin[1])
		}
		s.n++
	}
}

// step never decreases as x grows, whatever overflows on the way.
func (s *sweep) step(x float32) uint8 {
	switch f := (x - s.base) * s.scale; {
	case f >= sweepSteps:
		return sweepSteps - 1
	case f > 0:
		return uint8(int32(f))
	}
	return 0
}

// run yields the pairs, and drops the other pages' entries.
func (s *sweep) run(yield func(a, b uint64) bool) bool {
	n, within := s.n, s.within
	s.n, s.within = s.own, false
	if s.own == 0 || !within && n == s.own {
		return true
	}
	plane, side := s.axis/2&1, s.axis&1
	var steps [sweepRoom]uint8
	var ends [256]uint16
	for i := range n {
		steps[i] = s.step(s.boxes[plane][i][side])
		ends[steps[i]]++
	}
	var sum uint16
	for step, count := range ends[:sweepSteps] {
		ends[step], sum = sum, sum+count
	}
	for i, step := range steps[:n] {
		at := ends[step]
		ends[step]++
		s.order[at], s.sorted[0][at] = uint16(i), s.boxes[0][i]
		if s.planes == 2 {
			s.sorted[1][at] = s.boxes[1][i]
		}
	}

	kernels := s.version.Kernels
	for i := range n {
		end := int(ends[s.step(-s.sorted[plane][i][side+2])])
		for at := i + 1; at < end; at += kernel.Lanes {
			lanes := kernels.Meet((*kernel.Group)(s.sorted[0][at:]), &s.sorted[0][i])
			if lanes == 0 {
				continue
			}
			if s.planes == 2 {
				lanes &= kernels.Meet((*kernel.Group)(s.sorted[1][at:]), &s.sorted[1][i])
			}
			for k := range store.Bits(lanes & (1<<min(end-at, kernel.Lanes) - 1)) {
				x, y := int(s.order[i]), int(s.order[at+k])
				if x, y = min(x, y), max(x, y); x < s.own && (within || y >= s.own) && !s.confirm(x, y, yield) {
					return false
				}
			}
		}
	}
	return true
}

// confirm yields a pair of one of the page's own, x, if the exact boxes overlap.
func (s *sweep) confirm(x, y int, yield func(a, b uint64) bool) bool {
	other := s.others
	if y < s.own {
		other = s.version
	}
	pa, la := s.version.Pages[s.page], s.places[x].Lane()
	pb, lb := other.Pages[s.places[y].Page()], s.places[y].Lane()
	a, b := &s.boxes[0][x], &s.boxes[0][y]
	sure := y < s.own && a[0] < -b[2] && a[1] < -b[3] && b[0] < -a[2] && b[1] < -a[3]
	if sure && s.version.Shift != 0 {
		a, b = &s.boxes[1][x], &s.boxes[1][y]
		sure = a[0] < -b[2] && b[0] < -a[2]
	}
	if !sure && !s.version.Box(pa.Slots[la]).Overlaps(other.Box(pb.Slots[lb])) {
		return true
	}
	return yield(pa.IDs[la], pb.IDs[lb])
}
