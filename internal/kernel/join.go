package kernel

import (
	"math"
	"math/bits"
)

// Members is some lanes of a page, or of a copy that is laid out like one. The bounds
// of each leaf must hold those lanes.
type Members struct {
	XY, Z *Block
	Lanes *Mask
}

// Overlap is a lane of one [Members], and those of one leaf of another that it overlaps.
type Overlap uint32

// Split returns the first lane, the other leaf, and the lanes of that leaf.
func (o Overlap) Split() (lane, leaf uint8, lanes uint16) {
	return uint8(o), uint8(o>>8) & 15, uint16(o >> 16)
}

// Overlaps has room for every lane and leaf, and to spill.
type Overlaps [Lanes*Lanes*Lanes + Lanes]Overlap

// Join lists the boxes of a that overlap any of b, in out's memory. If a and b are the
// same, it lists each pair once, under its lower lane. Without hasZ it leaves that axis out.
// Every set gives the same order.
//
// It finds the leaves that overlap, then the boxes of the first that reach into the second, and
// then what those overlap there. On amd64 each step is one loop over the last one's list.
func (s Set) Join(a, b Members, hasZ bool, out *Overlaps) []Overlap {
	if s.amd64() {
		return out[:s.join(&a, &b, -bit(a == b), hasZ, out)]
	}
	match := func(xy, z *Group, box, height *Quad) uint16 {
		lanes := s.Match(xy, &Quad{-box[2], -box[3], -box[0], -box[1]})
		if hasZ && lanes != 0 {
			lanes &= s.Match(z, &Quad{-height[2], math.MaxFloat32, -height[0], math.MaxFloat32})
		}
		return lanes
	}
	list := out[:0]
	joinLeaves := func(i, j int) {
		reaching := a.Lanes.Leaf(i) & match(&a.XY.Leaves[i], &a.Z.Leaves[i], &b.XY.Bounds[j], &b.Z.Bounds[j])
		for ; reaching != 0; reaching &= reaching - 1 {
			lane := bits.TrailingZeros16(reaching) & 15
			met := b.Lanes.Leaf(j) & match(&b.XY.Leaves[j], &b.Z.Leaves[j], &a.XY.Leaves[i][lane], &a.Z.Leaves[i][lane])
			if a == b && i == j {
				met &= 0xfffe << lane
			}
			if met != 0 {
				list = append(list, Overlap(met)<<16|Overlap(j<<8|i<<4|lane))
			}
		}
	}
	for i := 0; a == b && i < Lanes; i++ {
		joinLeaves(i, i)
	}
	for i := range Lanes {
		if a.Lanes.Leaf(i) == 0 {
			continue
		}
		leaves := match(&b.XY.Bounds, &b.Z.Bounds, &a.XY.Bounds[i], &a.Z.Bounds[i])
		if a == b {
			leaves &= 0xfffe << i
		}
		for ; leaves != 0; leaves &= leaves - 1 {
			joinLeaves(i, bits.TrailingZeros16(leaves)&15)
		}
	}
	return list
}
