package geom

import "slices"

// closest returns a point of a's core, from its middle, and the way from there to a
// point of b's, when their middles are so far apart. At least one core must be a
// segment. The two points are the closest, but for rounding.
func (m *meeting) closest(apart Vec) (onA, gap Vec) {
	switch {
	case m.b.boxed:
		s, gap := segmentToBox(project(&m.b.axes, apart.Scale(-1)), project(&m.b.axes, m.halfA), m.halfB)
		return m.halfA.Scale(s), combine(&m.b.axes, gap)
	case m.a.boxed:
		s, back := segmentToBox(project(&m.a.axes, apart), project(&m.a.axes, m.halfB), m.halfA)
		back = combine(&m.a.axes, back)
		return apart.Add(m.halfB.Scale(s)).Add(back), back.Scale(-1)
	}
	u, v := m.halfA, m.halfB
	var s float64
	if n := u.Cross(v); n != (Vec{}) { // the cross products stay accurate when the two are nearly parallel
		s = share(apart.Cross(v).Dot(n), n.Dot(n))
	}
	t := share(u.Scale(s).Sub(apart).Dot(v), v.Dot(v))
	onB := apart.Add(v.Scale(t))
	onA = u.Scale(share(onB.Dot(u), u.Dot(u)))
	return onA, onB.Sub(onA)
}

// share returns part ÷ whole within −1 to 1, for a whole that is not negative.
func share(part, whole float64) float64 {
	switch {
	case part >= whole:
		return 1
	case part <= -whole:
		return -1
	}
	return part / whole
}

// segmentToBox finds the s from −1 to 1 for which p + s·u is closest to the box from
// −half to half, and returns it with the way from that point to the box.
func segmentToBox(p, u, half Vec) (s float64, gap Vec) {
	gapAt := func(s float64) Vec {
		return Vec{toRange(p.X+float64(s*u.X), half.X), toRange(p.Y+float64(s*u.Y), half.Y), toRange(p.Z+float64(s*u.Z), half.Z)}
	}
	if u == (Vec{}) {
		return 0, gapAt(0)
	}
	// The pull toward higher s only falls as s grows. It is linear but for where the
	// point passes the plane of a face.
	lo, hi := -1.0, 1.0
	gap = gapAt(lo)
	pullLo := gap.Dot(u)
	if pullLo <= 0 {
		return lo, gap
	}
	gap = gapAt(hi)
	pullHi := gap.Dot(u)
	if pullHi >= 0 {
		return hi, gap
	}
	for _, s := range [...]float64{
		(half.X - p.X) / u.X, (-half.X - p.X) / u.X, (half.Y - p.Y) / u.Y, (-half.Y - p.Y) / u.Y, (half.Z - p.Z) / u.Z, (-half.Z - p.Z) / u.Z,
	} {
		if !(s > lo && s < hi) {
			continue
		}
		if pull := gapAt(s).Dot(u); pull > 0 {
			lo, pullLo = s, pull
		} else {
			hi, pullHi = s, pull
		}
	}
	s = lo + float64((hi-lo)*(pullLo/(pullLo-pullHi)))
	return s, gapAt(s)
}

// toRange returns the way from x to the nearest value from −half to half.
func toRange(x, half float64) float64 {
	switch {
	case x > half:
		return half - x
	case x < -half:
		return -half - x
	}
	return 0
}

// sharedPoint returns the middle of where two boxes touch, from a's middle. Some edge
// of one touches the other, so it averages the ends of the edges' parts that come closest.
func (m *meeting) sharedPoint(apart Vec) Vec {
	sides := [2]struct {
		axes         *[3]Vec
		middle, half Vec
	}{{m.a.frame(), Vec{}, m.halfA}, {m.b.frame(), apart, m.halfB}}
	// first returns an edge's first closest point, going one way or the other.
	first := func(edge int, way float64) (Vec, float64) {
		own, other := &sides[edge/12], &sides[1-edge/12]
		half, along := own.half.array(), edge/4%3
		j, k := (along+1)%3, (along+2)%3
		p := own.middle.Add(own.axes[j].Scale(half[j] * float64(1-edge&1*2))).Add(own.axes[k].Scale(half[k] * float64(1-edge&2)))
		u := own.axes[along].Scale(half[along] * way)
		s, gap := segmentToBox(project(other.axes, p.Sub(other.middle)), project(other.axes, u), other.half)
		return p.Add(u.Scale(s)), gap.abs().sum()
	}
	var points [24]Vec
	var distances [24]float64
	for edge := range points {
		points[edge], distances[edge] = first(edge, 1)
	}
	patch, limit := Box{splat(huge), splat(-huge)}, slices.Min(distances[:])+m.tolerance
	var sum Vec
	count := 0.0
	for edge, p := range points {
		if distances[edge] <= limit {
			q, _ := first(edge, -1)
			patch, sum, count = patch.Union(Point(p)).Union(Point(q)), sum.Add(p).Add(q), count+2
		}
	}
	return patch.nearest(sum.over(count)) // which undoes the rounding of a level face
}
