package cells

import (
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
)

// maxCells bounds a world, in which every cell writes to every other each tick.
const maxCells = 1024

// Layout is the area of each cell, by its number. Areas may touch, leave gaps
// and be infinite, but not overlap. There are at most 1,024.
type Layout []geom.Box

// Grid cuts bounds into equal parts, nx by ny by nz, numbered along X first.
// The outermost reach on for ever, so 2D data has nz = 1 and a Y-up world
// ny = 1. It returns nil, which [New] refuses, for a bad box or count.
func Grid(bounds geom.Box, nx, ny, nz int) Layout {
	if bounds.Check() != nil || min(nx, ny, nz) < 1 || max(nx, ny, nz) > maxCells || nx*ny*nz > maxCells {
		return nil
	}
	edge := func(lo, hi float64, i, n int) float64 {
		if i == 0 || i == n {
			return math.Inf(i - 1)
		}
		// The conversions forbid a fused multiply, so all processors agree.
		return float64(lo/float64(n)*float64(n-i)) + float64(hi/float64(n)*float64(i))
	}
	corner := func(x, y, z int) geom.Vec {
		lo, hi := bounds.Min, bounds.Max
		return geom.Vec{X: edge(lo.X, hi.X, x, nx), Y: edge(lo.Y, hi.Y, y, ny), Z: edge(lo.Z, hi.Z, z, nz)}
	}
	l := make(Layout, nx*ny*nz)
	for i := range l {
		x, y, z := i%nx, i/nx%ny, i/(nx*ny)
		l[i] = geom.Box{Min: corner(x, y, z), Max: corner(x+1, y+1, z+1)}
	}
	return l
}

// Owner returns the cell that an entry centred on p belongs in: the one whose
// area is nearest, and the lowest of several. It is -1 for an empty layout.
func (l Layout) Owner(p geom.Vec) int {
	for i := range l {
		if l[i].Overlaps(geom.Point(p)) {
			return i
		}
	}
	best, least := -1, 0.0
	for i := range l {
		if d := l[i].Distance(p); best < 0 || d < least {
			best, least = i, d
		}
	}
	return best
}

func (l Layout) check() error {
	if len(l) == 0 || len(l) > maxCells {
		return fmt.Errorf("the layout has %d cells, and needs 1 to %d", len(l), maxCells)
	}
	for i, a := range l {
		if err := a.Shape().Err(); err != nil {
			return fmt.Errorf("the area of cell %d: %w", i, err)
		}
		for j, b := range l[:i] {
			if share(a.Min.X, a.Max.X, b.Min.X, b.Max.X) && share(a.Min.Y, a.Max.Y, b.Min.Y, b.Max.Y) && share(a.Min.Z, a.Max.Z, b.Min.Z, b.Max.Z) {
				return fmt.Errorf("the areas of cells %d and %d overlap", j, i)
			}
		}
	}
	return nil
}

// share reports whether two ranges do more than touch, as far as they can.
func share(aLo, aHi, bLo, bHi float64) bool {
	lo, hi := max(aLo, bLo), min(aHi, bHi)
	return lo < hi || lo == hi && (aLo == aHi || bLo == bHi)
}

// space is all that there is.
func space() geom.Box {
	inf := math.Inf(1)
	return geom.Box{Min: geom.Vec{X: -inf, Y: -inf, Z: -inf}, Max: geom.Vec{X: inf, Y: inf, Z: inf}}
}

func grown(b geom.Box, by float64) geom.Box {
	if math.IsInf(by, 1) {
		return space()
	}
	return b.Grow(by)
}

// outside returns half-spaces that cover what is not in area, and its border.
func outside(area geom.Box) (sides []geom.Box) {
	for axis := range 3 {
		at := func(v *geom.Vec) *float64 { return [...]*float64{&v.X, &v.Y, &v.Z}[axis] }
		lo, hi := *at(&area.Min), *at(&area.Max)
		if lo == hi { // in a flat area, everything is on the border
			lo, hi = math.Nextafter(lo, math.Inf(-1)), math.Nextafter(hi, math.Inf(1))
		}
		below, above := space(), space()
		if *at(&below.Max) = lo; !math.IsInf(lo, -1) {
			sides = append(sides, below)
		}
		if *at(&above.Min) = hi; !math.IsInf(hi, 1) {
			sides = append(sides, above)
		}
	}
	return sides
}

// finite cuts b down to what can be stored, as rounded bounds may exceed that.
func finite(b geom.Box) geom.Box {
	const m = math.MaxFloat64
	clamp := func(v geom.Vec) geom.Vec {
		return geom.Vec{X: min(max(v.X, -m), m), Y: min(max(v.Y, -m), m), Z: min(max(v.Z, -m), m)}
	}
	return geom.Box{Min: clamp(b.Min), Max: clamp(b.Max)}
}
