package kernel

import (
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/geom"
)

// Lanes is the number of boxes that a kernel tests at once.
const Lanes = 16

// Exact is a box or a query on two axes, in full precision.
type Exact [4]float64

// Flat returns e as a box at Z = 0. It subtracts from zero so that a maximum of 0
// does not come back as -0.
func (e *Exact) Flat() geom.Box {
	return geom.Box{Min: geom.Vec{X: e[0], Y: e[1]}, Max: geom.Vec{X: 0 - e[2], Y: 0 - e[3]}}
}

// Include grows e to hold o.
func (e *Exact) Include(o *Exact) {
	e[0], e[1], e[2], e[3] = least(o[0], e[0]), least(o[1], e[1]), least(o[2], e[2]), least(o[3], e[3])
}

// Quad is an [Exact] relative to an origin, rounded to float32.
type Quad [4]float32

// Group is one leaf's boxes, or one block's leaf bounds.
type Group [Lanes]Quad

// Wide is sixteen exact boxes, one row for each of the four places.
type Wide [4][Lanes]float64

// Block is sixteen leaves and the box around each.
type Block struct {
	Bounds Group
	Leaves [Lanes]Group
}

// Slots says, for each lane of a block, which exact box it shows.
type Slots [Lanes * Lanes]uint32

// IDs is the payload of each lane of a block.
type IDs [Lanes * Lanes]uint64

// Point is an entry at a position that is not NaN.
type Point struct {
	At   [3]float32
	Slot uint32
	ID   uint64
}

// Mask has a bit for each lane of a block: sixteen to a leaf, lowest first.
type Mask [4]uint64

// Leaf returns the bits of one leaf.
func (m *Mask) Leaf(leaf int) uint16 { return uint16(m[leaf>>2&3] >> (leaf & 3 * Lanes)) }

// Count returns the number of lanes.
func (m *Mask) Count() int {
	return bits.OnesCount64(m[0]) + bits.OnesCount64(m[1]) + bits.OnesCount64(m[2]) + bits.OnesCount64(m[3])
}

// Hits is the result of [Set.Scan].
type Hits struct {
	Maybe Mask // the others surely miss
	Sure  Mask // these hit with room to spare, so the exact boxes do too
}

// Unsure reports whether any lane needs its exact box.
func (h *Hits) Unsure() bool {
	m, s := &h.Maybe, &h.Sure
	return m[0]&^s[0]|m[1]&^s[1]|m[2]&^s[2]|m[3]&^s[3] != 0
}

// Narrow rounds e, relative to origin. Rounding never reverses an order, so
// only a tie between two narrowed values needs the exact ones.
func Narrow(e, origin *Exact) Quad {
	return Quad{
		float32(e[0] - origin[0]), float32(e[1] - origin[1]),
		float32(e[2] - origin[2]), float32(e[3] - origin[3]),
	}
}

// Flat reports whether a box is valid and lies at Z = 0. It says no to one whose
// side overflows. Two vectors stay in registers, as a geom.Box does not.
func Flat(lo, hi geom.Vec) bool {
	dx, dy := hi.X-lo.X, hi.Y-lo.Y // each is finite only if both its ends are
	return dx >= 0 && dy >= 0 && dx <= math.MaxFloat64 && dy <= math.MaxFloat64 && lo.Z == 0 && hi.Z == 0
}
