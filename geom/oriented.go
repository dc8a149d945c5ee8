package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// OrientedBox is a closed box that is turned about its centre. With Size.Z = 0
// and a [Yaw] it is a 2D rectangle.
type OrientedBox struct {
	Center   Vec
	Rotation Rotation
	Size     Vec // the full extent along each of its own axes
}

// Check returns an error if o has an invalid rotation, a negative size, or a
// value or a corner that is not finite.
func (o OrientedBox) Check() error {
	if err := o.checkFields(); err != nil || o.Center.abs().sum()+o.Size.sum() < huge {
		return err
	}
	return o.Shape().Err()
}

func (o *OrientedBox) checkFields() error {
	if o.sound() {
		return nil
	}
	return firstError(checkVec("cuboid center", o.Center), o.Rotation.Err(),
		checkLength("size X", o.Size.X), checkLength("size Y", o.Size.Y), checkLength("size Z", o.Size.Z))
}

func (o *OrientedBox) sound() bool {
	return o.Center.finite() && o.Rotation.fault == 0 && o.Size.finite() && Vec{}.atMost(o.Size)
}

// Shape returns o as a [Cuboid].
func (o OrientedBox) Shape() Shape { return Cuboid(o.Center, o.Rotation, o.Size) }

// Bounds returns the axis-aligned box around o. It is never too small, and is
// as tight as float64 allows along any axis that o is aligned with.
func (o OrientedBox) Bounds() Box {
	axes := o.Rotation.axes()
	return enclose(o.Center, &axes, o.Size.Scale(0.5))
}

func enclose(center Vec, axes *[3]Vec, half Vec) Box {
	f, l, u := axes[0], axes[1], axes[2]
	reach := Vec{reachOf(Vec{f.X, l.X, u.X}, half), reachOf(Vec{f.Y, l.Y, u.Y}, half), reachOf(Vec{f.Z, l.Z, u.Z}, half)}
	return Point(center).plus(Box{reach.Scale(-1), reach})
}

// reachOf returns |row|·half, rounded up unless it is exact.
func reachOf(row, half Vec) float64 {
	row = row.abs()
	reach := row.Dot(half)
	if row == (Vec{X: 1}) || row == (Vec{Y: 1}) || row == (Vec{Z: 1}) || half == (Vec{}) {
		return reach
	}
	return float64(reach*(1+0x1p-50)) + 0x1p-1000
}

// obb is an OrientedBox with its axes worked out.
type obb struct {
	axes [3]Vec
	half Vec
}

// Overlaps reports whether o and p share a point, exactly. It is false if
// either has a NaN, an infinity, a negative size or an invalid rotation.
func (o OrientedBox) Overlaps(p OrientedBox) bool {
	if !o.sound() || !p.sound() {
		return false
	}
	a, b := obb{o.Rotation.axes(), o.Size.Scale(0.5)}, obb{p.Rotation.axes(), p.Size.Scale(0.5)}
	d := p.Center.Sub(o.Center)
	scale := d.abs().sum() + a.half.sum() + b.half.sum()
	tolerance := slack*scale + dust
	if !(scale < huge) {
		tolerance = math.NaN()
	}
	// Each separating axis is the cross product of two of the six edges. Those
	// within one box come first: they are its faces, and decide most cases.
	edges := [6]Vec{a.axes[0], a.axes[1], a.axes[2], b.axes[0], b.axes[1], b.axes[2]}
	pairs := [15][2]uint8{{1, 2}, {0, 2}, {4, 5}, {3, 5}, {0, 1}, {3, 4}, {0, 3}, {0, 4}, {0, 5}, {1, 3}, {1, 4}, {1, 5}, {2, 3}, {2, 4}, {2, 5}}
	count, level := len(pairs), false
	up, prisms := upright(&a.axes, &b.axes)
	if prisms {
		// At one height they cannot be apart along up. Flat boxes would tie there.
		count, level = 6, d.Dot(up) == 0
	}
	for _, pair := range pairs[:count] {
		e, f := edges[pair[0]], edges[pair[1]]
		if level && e.Dot(up) == 0 && f.Dot(up) == 0 || e == f || e == f.Scale(-1) {
			continue
		}
		n := e.Cross(f)
		room := a.radius(n) + b.radius(n) - math.Abs(n.Dot(d))
		if room < -tolerance || !(room > tolerance) && separates(e, f, &a, &b, o.Center, p.Center) {
			return false
		}
	}
	return true
}

func (o *obb) radius(n Vec) float64 {
	return Vec{n.Dot(o.axes[0]), n.Dot(o.axes[1]), n.Dot(o.axes[2])}.abs().Dot(o.half)
}

// upright reports whether both boxes have one axis along the same coordinate
// axis and the others level. They are then prisms, and only faces can separate.
func upright(a, b *[3]Vec) (Vec, bool) {
	for _, up := range [...]Vec{{Z: 1}, {Y: 1}, {X: 1}} {
		if standsOn(a, up) && standsOn(b, up) {
			return up, true
		}
	}
	return Vec{}, false
}

func standsOn(axes *[3]Vec, up Vec) bool {
	for i, axis := range axes {
		if axis.abs() == up {
			return axes[(i+1)%3].Dot(up) == 0 && axes[(i+2)%3].Dot(up) == 0
		}
	}
	return false
}

// separates reports whether the two boxes are apart along e × f.
func separates(e, f Vec, a, b *obb, centerA, centerB Vec) bool {
	var c exact.Calc
	for {
		u, v, d := exactly(&c, e), exactly(&c, f), offset(&c, centerB, centerA)
		n := u.cross(&v)
		if n.alongAxis() { // at length 1, stacked boxes tie without rounding
			for i := range n {
				if !n[i].KnownZero() {
					n[i] = c.Of(1)
				}
			}
		}
		var room exact.Num
		for _, o := range [...]*obb{a, b} {
			for i, half := range o.half.array() {
				if axis := o.axes[i]; half != 0 && axis != e && axis != f {
					w := exactly(&c, axis)
					room = room.Add(n.dot(&w).Abs().Mul(c.Of(half)))
				}
			}
		}
		if apart := !c.LessEq(n.dot(&d).Abs(), room); c.Settled() {
			return apart
		}
	}
}
