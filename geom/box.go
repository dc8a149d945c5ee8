package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// Box is an axis-aligned box. It is closed: its faces belong to it, so boxes
// that touch overlap. A point is a box with Min equal to Max.
type Box struct{ Min, Max Vec }

// Rect returns a 2D box, at Z = 0. To query a rectangle at every height, use
// [Area].
func Rect(minX, minY, maxX, maxY float64) Box {
	return Box{Vec{minX, minY, 0}, Vec{maxX, maxY, 0}}
}

// Point returns the box that holds p alone.
func Point(p Vec) Box { return Box{p, p} }

// Check returns an error unless b can be stored: every coordinate finite, and
// Min nowhere above Max.
func (b Box) Check() error {
	// A finite extent implies finite ends; refusal clears the rare box whose
	// extent merely overflows.
	if d := b.Max.Sub(b.Min); d.X >= 0 && d.Y >= 0 && d.Z >= 0 && d.sum() <= math.MaxFloat64 {
		return nil
	}
	return b.refusal(false)
}

func (b Box) refusal(allowInfinite bool) error {
	lo, hi := b.Min.array(), b.Max.array()
	for i, axis := range "XYZ" {
		switch {
		case math.IsNaN(lo[i]) || !allowInfinite && !finite(lo[i]):
			return invalid("box min %c is %v", axis, lo[i])
		case math.IsNaN(hi[i]) || !allowInfinite && !finite(hi[i]):
			return invalid("box max %c is %v", axis, hi[i])
		case lo[i] > hi[i] && i == 0:
			return invalid("box min X %v is above max X %v; if it crosses the antimeridian, split it in two with SplitAntimeridian", lo[i], hi[i])
		case lo[i] > hi[i]:
			return invalid("box min %c %v is above max %c %v", axis, lo[i], axis, hi[i])
		}
	}
	return nil
}

// Overlaps reports whether b and o share a point.
func (b Box) Overlaps(o Box) bool {
	return b.Min.X <= o.Max.X && o.Min.X <= b.Max.X &&
		b.Min.Y <= o.Max.Y && o.Min.Y <= b.Max.Y &&
		b.Min.Z <= o.Max.Z && o.Min.Z <= b.Max.Z
}

// Contains reports whether every point of o is in b.
func (b Box) Contains(o Box) bool {
	return b.Min.X <= o.Min.X && o.Max.X <= b.Max.X &&
		b.Min.Y <= o.Min.Y && o.Max.Y <= b.Max.Y &&
		b.Min.Z <= o.Min.Z && o.Max.Z <= b.Max.Z
}

// Union returns the smallest box that contains b and o.
func (b Box) Union(o Box) Box { return Box{b.Min.least(o.Min), b.Max.most(o.Max)} }

// Center returns the middle of b. For a finite box it never overflows and
// always lies in b. On an axis that is infinite both ways it is 0.
func (b Box) Center() Vec {
	if c := b.Min.Add(b.Max); c.finite() {
		return c.Scale(0.5)
	}
	return Vec{middle(b.Min.X, b.Max.X), middle(b.Min.Y, b.Max.Y), middle(b.Min.Z, b.Max.Z)}
}

func middle(lo, hi float64) float64 {
	switch {
	case lo == -hi:
		return 0
	case finite(lo + hi):
		return (lo + hi) / 2
	}
	return lo/2 + hi/2
}

// Size returns the extent of b along each axis.
func (b Box) Size() Vec { return b.Max.Sub(b.Min) }

// Translate returns b moved by d.
func (b Box) Translate(d Vec) Box { return Box{b.Min.Add(d), b.Max.Add(d)} }

// Grow returns b with every face moved outward by margin, those along Z too.
// It rounds outward, so the result is never too small.
func (b Box) Grow(margin float64) Box { return b.plus(Box{splat(-margin), splat(margin)}) }

// Distance returns the distance from p to the nearest point of b, which may be
// infinite: 0 if p is inside. A box that contains another is never farther.
func (b Box) Distance(p Vec) float64 {
	return Vec{gap(b.Min.X, b.Max.X, p.X), gap(b.Min.Y, b.Max.Y, p.Y), gap(b.Min.Z, b.Max.Z, p.Z)}.Len()
}

func gap(lo, hi, x float64) float64 { return max(lo-x, x-hi, 0) }

// ordered is false for a box with a NaN, too.
func (b Box) ordered() bool { return b.Min.atMost(b.Max) }
func (b Box) finite() bool  { return b.Min.finite() && b.Max.finite() }

// plus returns a box around every sum of a point of b and a point of o.
func (b Box) plus(o Box) Box {
	return Box{
		Vec{exact.AddDown(b.Min.X, o.Min.X), exact.AddDown(b.Min.Y, o.Min.Y), exact.AddDown(b.Min.Z, o.Min.Z)},
		Vec{exact.AddUp(b.Max.X, o.Max.X), exact.AddUp(b.Max.Y, o.Max.Y), exact.AddUp(b.Max.Z, o.Max.Z)},
	}
}

// nearestPart returns the part of b that is in o or, on an axis where they are
// apart, closest to it. It is as far from anything in o as b is, which is how
// tests shed infinite sides.
func (b Box) nearestPart(o Box) Box {
	return Box{b.Min.most(o.Min).least(b.Max), b.Max.least(o.Max).most(b.Min)}
}

// finiteWorld returns the box of all finite coordinates.
func finiteWorld() Box { return Box{splat(-math.MaxFloat64), splat(math.MaxFloat64)} }
