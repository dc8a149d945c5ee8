package simd

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
)

// Boxes is a list of 2D boxes, held in four arrays of one length. For points, give
// the same arrays as minimum and maximum. A box with a NaN, or with its minimum above
// its maximum, touches nothing.
type Boxes struct{ MinX, MinY, MaxX, MaxY []float64 }

// AppendInBox appends to dst, in order, the index of each box that touches query on
// X and Y. The query may be infinite.
//
// A bad query, or arrays of different lengths, give an error that matches
// geom.ErrInvalid. A set that is not supported gives [errors.ErrUnsupported].
func (s Set) AppendInBox(dst []int, boxes Boxes, query geom.Box) ([]int, error) {
	q := [4]float64{query.Min.X, query.Min.Y, query.Max.X, query.Max.Y}
	return s.appendIn(dst, &boxes, geom.Area(q[0], q[1], q[2], q[3]), &q)
}

// AppendInCircle is [Set.AppendInBox] for the boxes that touch [geom.Circle].
func (s Set) AppendInCircle(dst []int, boxes Boxes, center geom.Vec, radius float64) ([]int, error) {
	// The kernel's square is within five roundings, unless it underflows or overflows.
	const slack, underflow = 0x1p-48, 0x1p-1000
	square := radius * radius
	q := [4]float64{center.X, center.Y, square*(1+slack) + underflow, min(square, math.MaxFloat64)*(1-slack) - underflow}
	return s.appendIn(dst, &boxes, geom.Circle(center, radius), &q)
}

// appendIn leaves to the exact shape the last few boxes, and those that are too
// close for the kernel to decide.
func (s Set) appendIn(dst []int, b *Boxes, shape geom.Shape, q *[4]float64) ([]int, error) {
	n := len(b.MinX)
	switch {
	case shape.Err() != nil:
		return dst, shape.Err()
	case len(b.MinY) != n || len(b.MaxX) != n || len(b.MaxY) != n:
		return dst, fmt.Errorf("simd: %w: the arrays have %d, %d, %d and %d values", geom.ErrInvalid, n, len(b.MinY), len(b.MaxX), len(b.MaxY))
	case !s.Supported():
		return dst, fmt.Errorf("simd: %v on this processor or in this build: %w", s, errors.ErrUnsupported)
	}
	touches := func(i int) bool {
		return shape.Overlaps(geom.Box{Min: geom.Vec{X: b.MinX[i], Y: b.MinY[i]}, Max: geom.Vec{X: b.MaxX[i], Y: b.MaxY[i]}})
	}
	var hits kernel.Hits
	first, circle := 0, !shape.IsBox()
	for n-first >= kernel.Lanes {
		groups := min((n-first)/kernel.Lanes, kernel.Lanes)
		columns := [4][]float64{b.MinX[first:], b.MinY[first:], b.MaxX[first:], b.MaxY[first:]}
		kernel.Set(s).Columns(circle, &columns, q, groups, &hits)
		for word, rest := range hits.Maybe {
			for sure := hits.Sure[word]; rest != 0; rest &= rest - 1 {
				if i := first + 64*word + bits.TrailingZeros64(rest); sure&rest&-rest != 0 || touches(i) {
					dst = append(dst, i)
				}
			}
		}
		first += groups * kernel.Lanes
	}
	for ; first < n; first++ {
		if touches(first) {
			dst = append(dst, first)
		}
	}
	return dst, nil
}
