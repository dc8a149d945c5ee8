package peer

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/geom"
)

// refine takes the slots of candidates, and overwrites the front of that list with
// the IDs of those whose exact box is in r. It returns their number.
//
// The time goes on cache misses. They overlap only in a tight loop with no branch
// on what is read, so each read has a loop of its own.
func refine(s *scene.Scene, r *scene.Region, slots []uint64) (n int) {
	var exact [64]geom.Box
	boxes, ids := s.Boxes, s.IDs
	for run := range slices.Chunk(slots, len(exact)) {
		for i, slot := range run {
			exact[i] = boxes[slot]
		}
		if at, limit := r.At, 4*r.Radius*r.Radius; limit > 0 {
			deep := float64(bit(s.Filled))
			for i, slot := range run {
				b := &exact[i]
				x, y, z := twiceGap(b.Min.X, b.Max.X, at.X), twiceGap(b.Min.Y, b.Max.Y, at.Y), twiceGap(b.Min.Z, b.Max.Z, at.Z)
				slots[n] = slot
				n += bit(x*x+y*y+z*z*deep <= limit)
			}
			continue
		}
		for i, slot := range run {
			hit := touch(&r.Bounds, &exact[i])
			if !r.IsBox && hit == 1 {
				hit = bit(r.Refine(&exact[i]))
			}
			slots[n] = slot
			n += hit
		}
	}
	for i, slot := range slots[:n] {
		slots[i] = ids[slot]
	}
	return n
}

// touch is 1 if the boxes share a point, and otherwise 0.
func touch(a, b *geom.Box) int {
	return bit(b.Min.X <= a.Max.X) & bit(a.Min.X <= b.Max.X) & bit(b.Min.Y <= a.Max.Y) &
		bit(a.Min.Y <= b.Max.Y) & bit(b.Min.Z <= a.Max.Z) & bit(a.Min.Z <= b.Max.Z)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// twiceGap is twice the distance from x to an interval. Go's max would branch or
// call, and this does neither.
func twiceGap(lo, hi, x float64) float64 { return math.Abs(lo-x) + math.Abs(hi-x) - (hi - lo) }

// scanPoints appends the IDs of the points in r.
func scanPoints(dst []uint64, r *scene.Region, run []packedPoint) []uint64 {
	if r.Radius > 0 {
		return appendWithin(dst, run, r.At.X, r.At.Y, r.Radius*r.Radius)
	}
	for i := range run {
		if r.Overlaps(new(geom.Point(geom.Vec{X: run[i].x, Y: run[i].y}))) {
			dst = append(dst, run[i].id)
		}
	}
	return dst
}

func appendWithin(dst []uint64, run []packedPoint, x, y, square float64) []uint64 {
	n := len(dst)
	dst = slices.Grow(dst, len(run))[:n+len(run)]
	for i := range run {
		p := &run[i]
		dx, dy := p.x-x, p.y-y
		dst[n] = p.id
		n += bit(dx*dx+dy*dy <= square)
	}
	return dst[:n]
}
