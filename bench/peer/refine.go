package peer

import (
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
