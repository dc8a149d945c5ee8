package geom

// RotatedRect returns a rectangle on the ground, centred on center. Its length
// runs along the direction at angle, and its width across it.
func RotatedRect(center Vec, angle, width, length float64) Shape {
	if err := firstError(checkVec("rectangle center", center), checkFinite("rectangle angle", angle),
		checkLength("rectangle width", width), checkLength("rectangle length", length)); err != nil {
		return refuse(err)
	}
	forward := heading(angle)
	front, left := forward.Scale(length/2), Vec{X: -forward.Y, Y: forward.X}.Scale(width/2)
	a, b := front.Sub(left), front.Add(left)
	return quad(center, a, b, a.Scale(-1), b.Scale(-1))
}

// Trapezoid returns a flat field of view on the ground: the eye is at origin
// and looks along angle. view is the full opening, below π. near and far are
// measured along the line of sight, and near may be 0.
func Trapezoid(origin Vec, angle, view, near, far float64) Shape {
	half, err := spread(view, near, far)
	if err := firstError(checkVec("trapezoid origin", origin), checkFinite("trapezoid angle", angle), err); err != nil {
		return refuse(err)
	}
	forward := heading(angle)
	side := Vec{X: -forward.Y, Y: forward.X}.Scale(half)
	right, left := forward.Sub(side), forward.Add(side)
	return quad(origin, right.Scale(near), right.Scale(far), left.Scale(far), left.Scale(near))
}

// quad is tested as a polygon, so it does not matter that rounding can leave a
// very thin one slightly concave.
func quad(at, a, b, c, d Vec) Shape {
	s := groundShape(kindQuad, at)
	s.p = [11]float64{a.X, a.Y, b.X, b.Y, c.X, c.Y, d.X, d.Y}
	if at.abs().sum()+a.abs().sum()+b.abs().sum()+c.abs().sum()+d.abs().sum() < huge {
		return s
	}
	return s.fitted()
}

// quadRing fills ring with the corners, with the first repeated at the end.
func (s *Shape) quadRing(ring *[5]Vec) {
	for i := range ring {
		ring[i] = Vec{X: s.p[i%4*2], Y: s.p[i%4*2+1]}
	}
}
