package geom

import "math"

// A cuboid or frustum is every point t·forward + a·left + b·up from its origin
// with t from lo to hi, and |a| and |b| at most the half width and half height
// at t. Its faces are truly flat, however the axes were rounded. This file has
// the float filters, which allow for axes that are not quite at right angles;
// solid_exact.go decides what they cannot.

// maxSlope limits a frustum's half width and half height at distance 1, so that
// no filter overflows on them. A view angle below π stays under it by itself.
const maxSlope = 0x1p60

// Cuboid returns a box of the given size, centred on center and turned by
// rotation. size.X runs along the forward axis, size.Y left and size.Z up.
func Cuboid(center Vec, rotation Rotation, size Vec) Shape {
	o := OrientedBox{Center: center, Rotation: rotation, Size: size}
	if err := o.checkFields(); err != nil {
		return refuse(err)
	}
	half := size.Scale(0.5)
	return solid(kindCuboid, center, rotation, -half.X, half.X, half.Y, half.Z)
}

// Frustum returns what a camera at origin sees. With no rotation it looks
// along +X with +Z up; [Look] aims it. view is the full horizontal angle, below
// π, and aspect is width over height. near and far are measured along the line
// of sight, and near may be 0.
func Frustum(origin Vec, rotation Rotation, view, near, far, aspect float64) Shape {
	half, err := spread(view, near, far)
	if err := firstError(checkVec("frustum origin", origin), rotation.Err(), err, checkLength("aspect ratio", aspect)); err != nil {
		return refuse(err)
	}
	if !(half/aspect <= maxSlope) || aspect == 0 {
		return refuse(invalid("aspect ratio %v is too small", aspect))
	}
	return solid(kindFrustum, origin, rotation, near, far, half, half/aspect)
}

func solid(k kind, at Vec, r Rotation, lo, hi, width, height float64) Shape {
	s := Shape{kind: k, at: at, lo: lo, hi: hi}
	for i, axis := range r.axes() {
		s.setVec(3*i, axis)
	}
	s.p[9], s.p[10] = width, height
	return s.fitted()
}

func (s *Shape) axes() [3]Vec { return [3]Vec{s.vec(0), s.vec(3), s.vec(6)} }

// section returns the half width and half height at t.
func (s *Shape) section(t float64) (width, height float64) {
	if s.kind == kindFrustum {
		return t * s.p[9], t * s.p[10]
	}
	return s.p[9], s.p[10]
}

// reach is at least the distance from the origin to any corner.
func (s *Shape) reach() float64 {
	width, height := s.section(s.hi)
	return s.hi + width + height
}

func (s *Shape) solidBounds() Box {
	axes := s.axes()
	if s.kind == kindCuboid {
		return enclose(s.at, &axes, Vec{s.hi, s.p[9], s.p[10]})
	}
	flare := axes[1].abs().Scale(s.p[9]).Add(axes[2].abs().Scale(s.p[10]))
	flare = flare.Add(flare.Add(axes[0].abs()).Scale(0x1p-49)).Add(splat(0x1p-1000))
	least, most := axes[0].Sub(flare), axes[0].Add(flare)
	b := Box{least.Scale(s.lo).least(least.Scale(s.hi)), most.Scale(s.lo).most(most.Scale(s.hi))}
	return Box{b.Min.Sub(splat(0x1p-1000)), b.Max.Add(splat(0x1p-1000))}.plus(Point(s.at))
}

// centered returns the middle of b relative to the origin, its half size, and
// the magnitude that errors in both are proportional to.
func (s *Shape) centered(b *Box) (middle, half Vec, scale float64) {
	lo, hi := b.Min.Sub(s.at), b.Max.Sub(s.at)
	return lo.Add(hi).Scale(0.5), hi.Sub(lo).Scale(0.5), lo.abs().sum() + hi.abs().sum()
}

// face returns one of the six half-spaces, the points p with normal·p ≤ level,
// and the size of the terms that make up its normal.
func (s *Shape) face(i int) (normal Vec, level, weight float64) {
	sign, axis := float64(1-i&1*2), (i/2+1)%3
	normal = s.vec(3 * axis).Scale(sign)
	switch {
	case axis == 0 && sign < 0:
		return normal, -s.lo, 1
	case axis == 0:
		return normal, s.hi, 1
	case s.kind == kindCuboid:
		return normal, s.p[8+axis], 1
	}
	return normal.Sub(s.vec(0).Scale(s.p[8+axis])), 0, 1 + s.p[8+axis]
}

// againstFaces places b by the face planes alone. If that leaves it undecided,
// deep reports whether b surely reaches behind every one of them.
func (s *Shape) againstFaces(b *Box) (where place, deep bool) {
	middle, half, scale := s.centered(b)
	if !(scale < huge) {
		return undecided, false
	}
	cut, middleInside := 0, true
	deep = true
	for i := range 6 {
		normal, level, weight := s.face(i)
		height, radius := normal.Dot(middle)-level, normal.abs().Dot(half)
		tolerance := (slack*scale + dust) * weight
		if height-radius > tolerance {
			return outside, false
		}
		if height+radius >= -tolerance {
			cut++
			deep = deep && height-radius < -tolerance
			middleInside = middleInside && height < -tolerance
		}
	}
	switch {
	case cut == 0:
		return inside, true
	case middleInside, cut == 1 && deep:
		return touching, true
	}
	return undecided, deep
}

// extent returns the interval that the solid covers along n.
func (s *Shape) extent(n Vec) (lo, hi float64) {
	along, sideways, upward := n.Dot(s.vec(0)), math.Abs(n.Dot(s.vec(3))), math.Abs(n.Dot(s.vec(6)))
	flare := sideways*s.p[9] + upward*s.p[10]
	if s.kind == kindCuboid {
		hi = math.Abs(along)*s.hi + flare
		return -hi, hi
	}
	return min(s.lo*(along-flare), s.hi*(along-flare)), max(s.lo*(along+flare), s.hi*(along+flare))
}

// againstEdges tries the remaining separating axes: the coordinate axes, and
// their cross products with each edge. touching means that none separates.
func (s *Shape) againstEdges(b *Box) place {
	middle, half, scale := s.centered(b)
	scale += s.reach()
	axes := s.axes()
	directions, count, weight := [6]Vec{axes[1], axes[2], axes[0]}, 3, 1.0
	if s.kind == kindFrustum {
		left, right, up := axes[0].Add(axes[1].Scale(s.p[9])), axes[0].Sub(axes[1].Scale(s.p[9])), axes[2].Scale(s.p[10])
		directions[2], directions[3], directions[4], directions[5] = left.Add(up), left.Sub(up), right.Add(up), right.Sub(up)
		count, weight = 6, 1+s.p[9]+s.p[10]
	}
	if !(scale*weight < huge) {
		return undecided
	}
	tolerance, where := (slack*scale+dust)*weight, touching
	for i := -1; i < count; i++ {
		normals := [3]Vec{{X: 1}, {Y: 1}, {Z: 1}}
		if i >= 0 {
			d := directions[i]
			normals = [3]Vec{{0, -d.Z, d.Y}, {d.Z, 0, -d.X}, {-d.Y, d.X, 0}}
		}
		for _, n := range normals {
			if n == (Vec{}) && (i < 2 || s.kind == kindCuboid) {
				continue // a stored axis, so truly parallel to the coordinate axis
			}
			lo, hi := s.extent(n)
			at, radius := n.Dot(middle), n.abs().Dot(half)
			above, below := at-radius-hi, lo-at-radius
			if above > tolerance || below > tolerance {
				return outside
			}
			if above >= -tolerance || below >= -tolerance {
				where = undecided
			}
		}
	}
	return where
}

func (s *Shape) solidOverlaps(b *Box) bool {
	where, deep := s.againstFaces(b)
	if where != undecided {
		return where != outside
	}
	bounds := s.solidBounds()
	if !bounds.Overlaps(*b) {
		return false
	}
	part := *b
	if !(b.Size().sum() < 0x1p20*s.reach()) {
		// A vast box would swamp the tolerances.
		part = b.nearestPart(bounds)
		if where, deep = s.againstFaces(&part); where != undecided {
			return where != outside
		}
	}
	if where = s.againstEdges(&part); where == outside || where == touching && deep {
		return where == touching
	}
	return s.solidOverlapsExactly(part)
}

// roughlyNear looks for a cheap proof either way: a point of the solid that is
// within margin of b, or a direction along which the two are farther apart.
func (s *Shape) roughlyNear(b Box, margin float64) place {
	middle, half, scale := s.centered(&b)
	scale += s.reach()
	if !(scale < 0x1p800) {
		return undecided
	}
	tolerance := slack*(scale+margin) + dust
	local, axes := Box{middle.Sub(half), middle.Add(half)}, s.axes()
	p := middle
	for range 4 {
		t, a, u := s.closestTo(p.Dot(axes[0]), p.Dot(axes[1]), p.Dot(axes[2]))
		own := axes[0].Scale(t).Add(axes[1].Scale(a)).Add(axes[2].Scale(u))
		p = local.nearest(own)
		d := p.Sub(own)
		if d.Len() < margin-tolerance {
			return touching
		}
		if d == (Vec{}) {
			break
		}
		n := d.unit()
		if _, hi := s.extent(n); n.Dot(middle)-n.abs().Dot(half)-hi > margin+tolerance {
			return outside
		}
	}
	for i := range 6 {
		normal, level, weight := s.face(i)
		if normal.Dot(middle)-normal.abs().Dot(half)-level > margin*normal.Len()+tolerance*weight {
			return outside
		}
	}
	return undecided
}

// closestTo returns a point of the solid close to the given one, both in the
// solid's own axes. It is the closest unless a frustum's corner is.
func (s *Shape) closestTo(t, a, b float64) (float64, float64, float64) {
	if s.kind == kindFrustum {
		w, h := s.p[9], s.p[10]
		sum, weight := t, 1.0
		if math.Abs(a) > w*t {
			sum, weight = sum+w*math.Abs(a), weight+w*w
		}
		if math.Abs(b) > h*t {
			sum, weight = sum+h*math.Abs(b), weight+h*h
		}
		t = sum / weight
	}
	t = min(max(t, s.lo), s.hi)
	w, h := s.section(t)
	return t, min(max(a, -w), w), min(max(b, -h), h)
}
