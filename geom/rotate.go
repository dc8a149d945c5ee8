package geom

// Rotate returns s turned about the world's origin, as a shape that is relative to an
// object turns with it. A ground shape stays on its plane: it turns about the height
// axis, to where r points +X as seen from above. Corners and axes are rounded, so
// rotate the same original each time.
//
// Only a polygon allocates. For a custom or geographic shape, or a box or area with an
// infinite side, the result is invalid.
func (s Shape) Rotate(r Rotation) Shape {
	if err := firstError(s.Err(), r.Err(), s.checkRotates()); err != nil {
		return refuse(err)
	}
	if r == (Rotation{}) {
		return s
	}
	axes := r.axes()
	switch s.kind {
	case kindBox:
		b := s.box()
		if r.v.X != 0 || r.v.Y != 0 {
			return Cuboid(combine(&axes, b.Center()), r, b.Size())
		}
		fallthrough // a flat cuboid would tie with everything in 2D
	case kindArea:
		b, plane := s.plane.box(s.box()), s.plane
		s = quad(Vec{}, b.Min, Vec{X: b.Max.X, Y: b.Min.Y}, b.Max, Vec{X: b.Min.X, Y: b.Max.Y})
		s.plane, s.lo, s.hi = plane, b.Min.Z, b.Max.Z
	case kindCuboid, kindFrustum:
		turned := Look(combine(&axes, s.vec(0)), combine(&axes, s.vec(6))) // which sets the axes at right angles again
		return solid(s.kind, combine(&axes, s.at), turned, s.lo, s.hi, s.p[9], s.p[10])
	default:
	}
	if s.onGround() {
		axes = s.plane.turn(&axes)
	}
	s.at = combine(&axes, s.at)
	flat := func(x, y float64) Vec { return s.plane.flat(combine(&axes, s.plane.vec(Vec{X: x, Y: y}))) }
	switch s.kind {
	case kindCapsule, kindStadium:
		s.setVec(0, combine(&axes, s.vec(0)))
		s.setVec(3, combine(&axes, s.vec(3)))
	case kindQuad:
		for i := 0; i < 8; i += 2 {
			p := flat(s.p[i], s.p[i+1])
			s.p[i], s.p[i+1] = p.X, p.Y
		}
	case kindSector:
		e := s.sectorEdges()
		e[0], e[2] = e[0].unit(), e[2].unit()
		s.turnSector(flat(e[0].X, e[0].Y).unit(), flat(e[2].X, e[2].Y).unit())
	case kindPolygon:
		turned := s.ref.polygon.rotated(&axes)
		if turned.kind == kindInvalid {
			return turned
		}
		s.ref = turned.ref
	default:
	}
	return s.fitted()
}

func (s *Shape) checkRotates() error {
	switch s.kind {
	case kindBox, kindArea:
		b := s.plane.box(s.box())
		if s.kind == kindArea {
			b.Min.Z, b.Max.Z = 0, 0
		}
		if !b.finite() {
			return invalid("a box from %v to %v has an infinite side, and cannot be rotated", s.at, s.vec(0))
		}
	case kindInvalid, kindCircle, kindSphere, kindQuad, kindSector, kindPolygon, kindCuboid, kindFrustum, kindCapsule, kindStadium:
	default:
		return invalid("a custom or geographic shape cannot be rotated")
	}
	return nil
}

// turn returns the rotation about the height axis that points +X the way that axes do.
func (p Plane) turn(axes *[3]Vec) [3]Vec {
	second, height := 1+p, 2-p
	forward := p.flat(axes[0])
	if forward.largest() < 0x1p-30 { // it points straight up or down
		side := p.flat(axes[second])
		forward = Vec{X: side.Y, Y: -side.X}
	}
	forward = forward.unit()
	var turn [3]Vec
	turn[0], turn[second], turn[height] = p.vec(forward), p.vec(Vec{X: 0 - forward.Y, Y: forward.X}), worldAxes[height]
	return turn
}

// turnSector points the edges along two directions, with the opening that they had.
func (s *Shape) turnSector(right, left Vec) {
	radius, was := s.p[0], int(s.p[5])
	right, left = rimAlong(right, radius), rimAlong(left, radius)
	// Edges that nearly coincide may have been rounded past each other.
	switch now, together := openingOf(right, left), right.unit().Dot(left.unit()) > 0; {
	case together && was != wide && now == wide:
		left = right
	case together && was == wide && now != wide:
		s.kind, s.p = kindCircle, [11]float64{radius}
		return
	}
	s.setSector(radius, right, left)
}

func (g *polygon) rotated(axes *[3]Vec) Shape {
	vertices := make([]Vec, len(g.vertices))
	for i, v := range g.vertices {
		vertices[i] = combine(axes, v)
	}
	var parts [][][]Vec
	for i, r := range g.rings {
		if i == 0 || g.rings[i-1].part != r.part {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], vertices[r.first:r.last+1])
	}
	return MultiPolygon(parts...)
}
