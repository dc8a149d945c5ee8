package zones

import (
	"cmp"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
)

// defaultCellSize is the side of a cell, unless a Grid gives another.
const defaultCellSize = 8

// Block is a zone block: a rectangle of cells on the ground, turned any way.
type Block struct {
	ID uint64
	// Center and Direction count only along the ground plane. Direction may have
	// any length but zero.
	Center, Direction geom.Vec
	// Depth is the number of cells along Direction, and Width across it.
	Width, Depth int
	// Heights, if not zero, takes the place of the grid's.
	Heights    Heights
	Categories uint64
}

// Heights is how far blocks reach above and below the ground plane. The zero
// Heights is every height.
type Heights struct {
	lo, hi float64
	given  bool
}

// Between returns the heights from lo to hi, both included; either may be
// infinite. On the XY plane, Between(0, 0) makes blocks plain 2D entries, which
// take less memory and time.
func Between(lo, hi float64) Heights { return Heights{lo, hi, true} }

// span returns the ends, drawn in to the finite ones that a box can store.
func (h Heights) span() (lo, hi float64, err error) {
	switch {
	case !h.given:
		return -math.MaxFloat64, math.MaxFloat64, nil
	case !(h.lo <= h.hi) || h.lo > math.MaxFloat64 || h.hi < -math.MaxFloat64:
		return 0, 0, fmt.Errorf("%w: heights %v to %v are not a range", geom.ErrInvalid, h.lo, h.hi)
	}
	return max(h.lo, -math.MaxFloat64), min(h.hi, math.MaxFloat64), nil
}

// Grid is what a world's blocks have in common. The zero Grid has cells of
// size 8 on the XY plane, and reaches through every height.
type Grid struct {
	CellSize float64 // zero means 8
	Plane    geom.Plane
	Heights  Heights // of the blocks that give none
}

func (g *Grid) check() error {
	switch {
	case !(g.CellSize >= 0 && g.CellSize <= math.MaxFloat64):
		return fmt.Errorf("%w: cell size is %v", geom.ErrInvalid, g.CellSize)
	case g.Plane != geom.XY && g.Plane != geom.XZ:
		return fmt.Errorf("%w: unknown ground plane %v", geom.ErrInvalid, g.Plane)
	}
	_, _, err := g.Heights.span()
	return err
}

// Box returns the box that b is indexed by: the one around its rectangle. A
// bad block or grid gives an error that matches geom.ErrInvalid.
func (g Grid) Box(b Block) (geom.Box, error) {
	if err := g.check(); err != nil {
		return geom.Box{}, err
	}
	return g.box(&b)
}

// box is Box for a grid that has been checked.
func (g *Grid) box(b *Block) (geom.Box, error) {
	x, y, dx, dy := b.Center.X, b.Center.Y, b.Direction.X, b.Direction.Y
	if g.Plane == geom.XZ {
		y, dy = b.Center.Z, b.Direction.Z
	}
	heights := b.Heights
	if !heights.given {
		heights = g.Heights
	}
	lo, hi, err := heights.span()
	dx, dy, ok := unit(math.Abs(dx), math.Abs(dy))
	switch {
	case err != nil:
	case !finite(b.Center):
		err = fmt.Errorf("%w: block center is %v", geom.ErrInvalid, b.Center)
	case !finite(b.Direction) || !ok:
		err = fmt.Errorf("%w: block direction %v points nowhere on the %v plane", geom.ErrInvalid, b.Direction, g.Plane)
	case b.Width < 0 || b.Depth < 0:
		err = fmt.Errorf("%w: block has width %d and depth %d", geom.ErrInvalid, b.Width, b.Depth)
	}
	if err != nil {
		return geom.Box{}, err
	}
	// The conversions forbid fused multiply-adds, so every processor gives the same box.
	half, width, depth := cmp.Or(g.CellSize, defaultCellSize)/2, float64(b.Width), float64(b.Depth)
	hx := float64(half * (float64(dx*depth) + float64(dy*width)))
	hy := float64(half * (float64(dy*depth) + float64(dx*width)))
	box := geom.Box{Min: geom.Vec{X: x - hx, Y: y - hy, Z: lo}, Max: geom.Vec{X: x + hx, Y: y + hy, Z: hi}}
	if g.Plane == geom.XZ {
		box.Min.Y, box.Min.Z, box.Max.Y, box.Max.Z = lo, y-hy, hi, y+hy
	}
	if !finite(box.Min) || !finite(box.Max) {
		return geom.Box{}, box.Check()
	}
	return box, nil
}

// unit scales two lengths to a unit vector, unless both are zero.
func unit(x, y float64) (_, _ float64, ok bool) {
	square := float64(x*x) + float64(y*y)
	if !(square > 1e-200 && square < 1e200) { // it may have overflowed or lost digits
		longer := max(x, y)
		x, y = x/longer, y/longer
		square = float64(x*x) + float64(y*y)
	}
	length := math.Sqrt(square)
	return x / length, y / length, length > 0
}

func finite(v geom.Vec) bool {
	return math.Abs(v.X) <= math.MaxFloat64 && math.Abs(v.Y) <= math.MaxFloat64 && math.Abs(v.Z) <= math.MaxFloat64
}
