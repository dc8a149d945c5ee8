package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// probe tests a flat box against the edges of a ground shape.
type probe struct {
	box Box // finite, in ground coordinates
	at  Vec // the shape's origin
	// local is box − at, rounded inward. Comparing a vertex with it therefore
	// gives what comparing with the real difference would.
	local Box
	// odd is the parity of the edges seen so far that pass to the right of
	// box.Min. It means nothing once an edge has touched the box.
	odd bool
}

// aim prepares q, or reports that flat is clear of s.
func (q *probe) aim(s *Shape, flat *Box) bool {
	lo, hi, at := flat.Min, flat.Max, s.plane.flat(s.at)
	if !(hi.Sub(lo).sum() < huge) {
		bounds := s.groundBounds()
		bounds.Min.Z, bounds.Max.Z = 0, 0
		if !bounds.Overlaps(*flat) {
			return false
		}
		lo, hi = lo.most(bounds.Min), hi.least(bounds.Max)
	}
	q.box.Min, q.box.Max, q.at = lo, hi, at
	if at != (Vec{}) {
		lo = Vec{X: exact.AddUp(lo.X, -at.X), Y: exact.AddUp(lo.Y, -at.Y)}
		hi = Vec{X: exact.AddDown(hi.X, -at.X), Y: exact.AddDown(hi.Y, -at.Y)}
	}
	q.local.Min, q.local.Max = lo, hi
	return true
}

// The sides of the box that a vertex can lie beyond.
const (
	west = 1 << iota
	east
	south
	north
)

// beyond has no branches: around a polygon, each test is a coin toss.
func (q *probe) beyond(v Vec) uint8 {
	return bit(v.X < q.local.Min.X)*west | bit(v.X > q.local.Max.X)*east | bit(v.Y < q.local.Min.Y)*south | bit(v.Y > q.local.Max.Y)*north
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

// touches reports whether the box meets a chain of edges. If not, it has
// counted them in q.odd.
func (q *probe) touches(chain []Vec, plane Plane) bool {
	a := plane.flat(chain[0])
	pastA := q.beyond(a)
	for _, v := range chain[1:] {
		b := plane.flat(v)
		pastB := q.beyond(b)
		passesRight := pastA&west == 0
		if pastA&pastB == 0 {
			if pastA == 0 || pastB == 0 {
				return true
			}
			turn := q.sideOfBox(a, b)
			if turn == 0 {
				return true
			}
			passesRight = turn > 0 == (b.Y > a.Y)
		}
		q.odd = q.odd != ((pastA^pastB)&(bit(passesRight)*south) != 0)
		a, pastA = b, pastB
	}
	return false
}

// sideOfBox returns 1 if the box is wholly left of the line from a to b, -1 if
// wholly right, and 0 if it meets the line.
func (q *probe) sideOfBox(a, b Vec) int {
	leftmost, rightmost := q.box.Max, q.box.Min
	if b.Y > a.Y {
		leftmost.X, rightmost.X = rightmost.X, leftmost.X
	}
	if b.X < a.X {
		leftmost.Y, rightmost.Y = rightmost.Y, leftmost.Y
	}
	switch {
	case side(a, b, rightmost, q.at) > 0:
		return 1
	case side(a, b, leftmost, q.at) < 0:
		return -1
	}
	return 0
}

// side returns 1 if p − at is left of the line from a to b, -1 if it is right
// of it, and 0 if it is on it.
func side(a, b, p, at Vec) int {
	dx, dy, x, y := b.X-a.X, b.Y-a.Y, p.X-at.X, p.Y-at.Y
	area := dx*(y-a.Y) - dy*(x-a.X)
	tolerance := slack*(math.Abs(dx)*(math.Abs(y)+math.Abs(a.Y))+math.Abs(dy)*(math.Abs(x)+math.Abs(a.X))) + dust
	switch {
	case area > tolerance:
		return 1
	case area < -tolerance:
		return -1
	case math.Abs(dx) == math.Abs(dy) && dx != 0 && (a == Vec{} || b == Vec{}):
		// Round points often lie on a diagonal edge; shortening it to (±1, ±1)
		// keeps the products exact, and the answer free of allocation.
		a, b = a.over(math.Abs(dx)), b.over(math.Abs(dx))
	}
	var c exact.Calc
	for {
		turn := c.Sign(c.Diff(b.X, a.X).Mul(c.Diff(p.Y, at.Y).Sub(c.Of(a.Y))).
			Sub(c.Diff(b.Y, a.Y).Mul(c.Diff(p.X, at.X).Sub(c.Of(a.X)))))
		if c.Settled() {
			return turn
		}
	}
}

// againstRings places a flat box with respect to a quad or polygon.
func (s *Shape) againstRings(flat *Box) place {
	var q probe
	if !q.aim(s, flat) {
		return outside
	}
	if s.kind == kindPolygon {
		return s.ref.polygon.against(&q, s.plane)
	}
	var ring [5]Vec
	s.quadRing(&ring)
	if q.touches(ring[:], XY) {
		return touching
	}
	return q.parity()
}

func (q *probe) parity() place {
	if q.odd {
		return inside
	}
	return outside
}
