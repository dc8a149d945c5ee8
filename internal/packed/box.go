package packed

import (
	"iter"
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/simd"
)

// box is the kernels' form of a box: one plane for X and Y, and one for Z
// beside an axis that is always zero. A 2D tree stores only the first.
type box [2]simd.Exact

var (
	inf        = math.Inf(1)
	nan32      = float32(math.NaN())
	emptyExact = simd.Exact{inf, inf, inf, inf}
	emptyBox   = box{emptyExact, emptyExact}
	emptyQuad  = simd.Quad{float32(inf), float32(inf), float32(inf), float32(inf)}
	everywhere = box{{-inf, -inf, -inf, -inf}, {-inf, -inf, -inf, -inf}}
)

func stored(b *geom.Box) box {
	return box{{b.Min.X, b.Min.Y, -b.Max.X, -b.Max.Y}, {b.Min.Z, 0, -b.Max.Z, 0}}
}

func pointBox(x, y, z float64) box { return box{{x, y, -x, -y}, {z, 0, -z, 0}} }

// probe is b as a query. The unused axis is wide, so that it never ties.
func probe(b *geom.Box) box {
	return box{{b.Max.X, b.Max.Y, -b.Min.X, -b.Min.Y}, {b.Max.Z, 1, -b.Min.Z, 1}}
}

// flatBox subtracts from zero so that a maximum of 0 does not come back as -0.
func flatBox(e *simd.Exact) geom.Box {
	return geom.Box{Min: geom.Vec{X: e[0], Y: e[1]}, Max: geom.Vec{X: 0 - e[2], Y: 0 - e[3]}}
}

func (b *box) geom() geom.Box {
	g := flatBox(&b[0])
	g.Min.Z, g.Max.Z = b[1][0], 0-b[1][2]
	return g
}

func flat(b *geom.Box) bool { return b.Min.Z == 0 && b.Max.Z == 0 }

// Valid is geom.Box.Check in a form that inlines.
func Valid(b *geom.Box) bool {
	const top = math.MaxFloat64
	return b.Min.X <= b.Max.X && b.Min.Y <= b.Max.Y && b.Min.Z <= b.Max.Z &&
		b.Min.X >= -top && b.Min.Y >= -top && b.Min.Z >= -top &&
		b.Max.X <= top && b.Max.Y <= top && b.Max.Z <= top
}

// widen undoes simd.Narrow, erring outward: the result holds every exact box
// that narrows to q or to something inside it.
func widen(q *simd.Quad, origin *simd.Exact) (e simd.Exact) {
	for i, narrow := range q {
		f := float64(narrow)
		if f > math.MaxFloat32 {
			f = math.MaxFloat32
		}
		e[i] = f - math.Abs(f)*0x1p-22 - math.SmallestNonzeroFloat32 + origin[i]
	}
	return e
}

// ones yields the positions of the set bits of m, lowest first.
func ones[T uint16 | uint64](m T) iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; m != 0; m &= m - 1 {
			if !yield(bits.TrailingZeros64(uint64(m))) {
				return
			}
		}
	}
}

// Lanes yields the lanes that are set in m, lowest first.
func Lanes(m *simd.Mask) iter.Seq[uint8] {
	return func(yield func(uint8) bool) {
		for i := range m {
			for w := m[i]; w != 0; w &= w - 1 {
				if !yield(uint8(i<<6 | bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}

func setLane(m *simd.Mask, lane uint8)   { m[lane>>6] |= 1 << (lane & 63) }
func clearLane(m *simd.Mask, lane uint8) { m[lane>>6] &^= 1 << (lane & 63) }

func leafMask(leaf int, lanes uint16) (m simd.Mask) {
	m[leaf>>2&3] = uint64(lanes) << (leaf & 3 * simd.Lanes)
	return m
}

func noLanes(m *simd.Mask) bool { return m[0]|m[1]|m[2]|m[3] == 0 }

// leavesOf returns the leaves in which m has a lane.
func leavesOf(m *simd.Mask) (leaves uint16) {
	const low = 0x7fff_7fff_7fff_7fff
	for i, w := range m {
		tops := (w&low + low | w) &^ low                 // the top bit of each quarter that is not zero
		four := tops >> 15 * 0x1000_2000_4000_8000 >> 60 // the product lines them up
		leaves |= uint16(four) << (4 * i)
	}
	return leaves
}

// excess is max(x, 0) without a branch.
func excess(x float32) float32 {
	b := math.Float32bits(x)
	return math.Float32frombits(b &^ uint32(int32(b)>>31))
}
