package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// Two boxes, one of which may move, stay apart exactly when some axis separates them
// throughout. The axes to try are the cross products of two edges, or of an edge and
// the ray. Edges 0 to 2 are a's, 3 to 5 are b's, and the ray is the last.
const rayEdge = 6

// edgePairs has first those that make the faces, which decide most cases. Of the rest,
// those with the ray come last.
var edgePairs = [...][2]uint8{
	{4, 5}, {3, 5}, {3, 4}, {1, 2}, {0, 2}, {0, 1},
	{0, 3}, {0, 4}, {0, 5}, {1, 3}, {1, 4}, {1, 5}, {2, 3}, {2, 4}, {2, 5},
	{3, 6}, {4, 6}, {5, 6}, {0, 6}, {1, 6}, {2, 6},
}

// normals yields the axes that a sharp meeting needs, with the edges that make each.
func (m *meeting) normals(yield func(n Vec, pair [2]uint8) bool) {
	a, b := m.a.frame(), m.b.frame()
	edges := [...]Vec{a[0], a[1], a[2], b[0], b[1], b[2], m.direction}
	up, prisms := upright(a, b)
	if prisms && m.ray != nil {
		prisms = m.ray.way().Dot(up) == 0
	}
	// Flat boxes at one height would tie along up.
	level := prisms && m.level(up)
	point, moves := m.a.isPoint(), m.ray != nil && m.ray.length > 0
	for i, pair := range edgePairs {
		e, f := edges[pair[0]], edges[pair[1]]
		switch {
		case pair[1] == rayEdge && !moves:
			return
		case point && pair[0] < 3:
		case pair[1] != rayEdge && i >= 6 && (prisms || e == f || e == f.Scale(-1)):
		case prisms && (level || pair[1] == rayEdge) && e.Dot(up) == 0 && f.Dot(up) == 0:
		case !yield(e.Cross(f), pair):
			return
		}
	}
}

// level reports true only if both bodies reach one height, along an axis that both stand on.
func (m *meeting) level(up Vec) bool {
	holdsZero := func(b *Body) bool {
		along := project(b.frame(), up).abs()
		return b.lo.Dot(along) <= 0 && b.hi.Dot(along) >= 0
	}
	return m.shift.Dot(up) == 0 && (m.ray == nil || m.a.at.Dot(up) == 0) && holdsZero(m.a) && holdsZero(m.b)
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
	for i := range axes {
		if axes[i].abs() == up {
			return axes[(i+1)%3].Dot(up) == 0 && axes[(i+2)%3].Dot(up) == 0
		}
	}
	return false
}

// separated reports whether a sharp meeting never happens.
func (m *meeting) separated() (apart bool) {
	tolerance, travel := m.tolerance+dust, m.direction.Scale(m.length/2)
	if !(m.scale < huge) {
		tolerance = math.NaN()
	}
	midway := m.apart.Sub(travel)
	m.normals(func(n Vec, pair [2]uint8) bool {
		room := m.a.reach(m.halfA, n) + m.b.reach(m.halfB, n) + math.Abs(n.Dot(travel)) - math.Abs(n.Dot(midway))
		apart = room < -tolerance || !(room > tolerance) && m.separatesExactly(pair)
		return !apart
	})
	return apart
}

// separatesExactly reports whether the cross product of two edges separates the boxes.
func (m *meeting) separatesExactly(pair [2]uint8) bool {
	var c exact.Calc
	for {
		e, f := m.edge(&c, pair[0]), m.edge(&c, pair[1])
		n := e.cross(&f)
		if n.alongAxis() { // at length 1, stacked boxes tie without rounding
			if n[0].KnownZero() && n[1].KnownZero() && n[2].KnownZero() {
				return false
			}
			for i := range n {
				if !n[i].KnownZero() {
					n[i] = c.Of(1)
				}
			}
		}
		var z zonotope
		z.set(&c, m)
		lo := n.dot(&z.corner)
		hi := lo
		for i := range z.sides[:z.n] {
			d := n.dot(&z.sides[i])
			lo, hi = lo.Add(d.Min(exact.Num{})), hi.Add(d.Max(exact.Num{}))
		}
		if apart := c.Sign(lo) > 0 || c.Sign(hi) < 0; c.Settled() {
			return apart
		}
	}
}

func (m *meeting) edge(c *exact.Calc, i uint8) vector {
	switch {
	case i < 3:
		return exactly(c, m.a.frame()[i])
	case i < rayEdge:
		return exactly(c, m.b.frame()[i-3])
	}
	return vector{c.Diff(m.ray.step(0)), c.Diff(m.ray.step(1)), c.Diff(m.ray.step(2))}
}

// enterSharp returns how far a goes before it touches b, given that it does, and the
// axis that kept them apart the longest.
func (m *meeting) enterSharp() (distance float64, normal Vec) {
	m.normals(func(n Vec, pair [2]uint8) bool {
		speed := n.Dot(m.direction)
		if speed < 0 {
			n, speed = n.Scale(-1), -speed
		}
		// Sliding along a face gives no distance, only noise.
		if pair[1] != rayEdge && speed > slack*n.abs().sum() {
			if d := m.clearance(n, m.apart) / speed; d > distance {
				distance, normal = d, n
			}
		}
		return true
	})
	return distance, normal
}
