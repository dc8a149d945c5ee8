package geom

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

// Overlaps reports whether o and p share a point, exactly. It is false if
// either has a NaN, an infinity, a negative size or an invalid rotation.
func (o OrientedBox) Overlaps(p OrientedBox) bool {
	if !o.sound() || !p.sound() {
		return false
	}
	a, b := o.body(), p.body()
	return a.Overlaps(&b)
}

func (o *OrientedBox) body() Body {
	half := o.Size.Scale(0.5)
	return Body{at: o.Center, lo: half.Scale(-1), hi: half, boxed: true, axes: o.Rotation.axes()}
}
