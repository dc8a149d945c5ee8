package store

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
)

type Box = kernel.Box

var (
	Inf        = math.Inf(1)
	emptyExact = kernel.Exact{Inf, Inf, Inf, Inf}
	EmptyBox   = Box{emptyExact, emptyExact}
	emptyQuad  = kernel.Quad{float32(Inf), float32(Inf), float32(Inf), float32(Inf)}
	Everywhere = Box{{-Inf, -Inf, -Inf, -Inf}, {-Inf, -Inf, -Inf, -Inf}}
)

func Stored(b *geom.Box) Box {
	return Box{{b.Min.X, b.Min.Y, -b.Max.X, -b.Max.Y}, {b.Min.Z, 0, -b.Max.Z, 0}}
}

func PointBox(x, y, z float64) Box { return Box{{x, y, -x, -y}, {z, 0, -z, 0}} }

// Widen undoes kernel.Narrow, erring outward: the result holds every exact box
// that narrows to q or to something inside it.
func Widen(q *kernel.Quad, origin *kernel.Exact) (e kernel.Exact) {
	for i, narrow := range q {
		e[i] = widen(narrow, origin[i])
	}
	return e
}

// Reframe sets dst to a box around q, as seen from another origin.
func Reframe(dst, q *kernel.Quad, from, to *kernel.Exact) {
	for i := range dst {
		dst[i] = float32(widen(q[i], from[i]) - to[i])
	}
}

func widen(narrow float32, origin float64) float64 {
	f := float64(narrow)
	if f > math.MaxFloat32 {
		f = math.MaxFloat32
	}
	return f - math.Abs(f)*0x1p-22 - math.SmallestNonzeroFloat32 + origin
}

func Widest(side *[3]float64) (axis int) {
	for a := 1; a < len(side); a++ {
		if side[a] > side[axis] {
			axis = a
		}
	}
	return axis
}

// Bit compiles to a flag read, for conditions that follow no pattern.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
