package geom

import (
	"math"

	"github.com/vicinity/vicinity/internal/exact"
)

// Circle returns a disc on the ground, through every height.
func Circle(center Vec, radius float64) Shape {
	if !center.finite() || !isLength(radius) {
		return refuse(firstError(checkVec("circle center", center), checkLength("circle radius", radius)))
	}
	return Shape{kind: kindCircle, at: center, lo: math.Inf(-1), hi: math.Inf(1), p: [11]float64{radius}}
}

// Sphere returns a solid ball.
func Sphere(center Vec, radius float64) Shape {
	if !center.finite() || !isLength(radius) {
		return refuse(firstError(checkVec("sphere center", center), checkLength("sphere radius", radius)))
	}
	return Shape{kind: kindSphere, at: center, p: [11]float64{radius}}
}

func (s *Shape) ballBounds() Box {
	at, r := s.plane.vec(s.at), s.p[0]
	lo := Vec{exact.AddDown(at.X, -r), exact.AddDown(at.Y, -r), s.lo}
	hi := Vec{exact.AddUp(at.X, r), exact.AddUp(at.Y, r), s.hi}
	if s.kind == kindSphere {
		lo.Z, hi.Z = exact.AddDown(at.Z, -r), exact.AddUp(at.Z, r)
	}
	return Box{s.plane.vec(lo), s.plane.vec(hi)}
}

func (s *Shape) circleOverlaps(b *Box) bool {
	lo, hi, at := s.plane.vec(b.Min), s.plane.vec(b.Max), s.plane.flat(s.at)
	return lo.Z <= s.hi && hi.Z >= s.lo &&
		inBall(at, Vec{X: min(max(at.X, lo.X), hi.X), Y: min(max(at.Y, lo.Y), hi.Y)}, s.p[0])
}

func (s *Shape) circleCovers(b *Box) bool {
	lo, hi, at := s.plane.vec(b.Min), s.plane.vec(b.Max), s.plane.flat(s.at)
	return lo.Z >= s.lo && hi.Z <= s.hi &&
		ballCovers(Vec{X: max(hi.X-at.X, at.X-lo.X), Y: max(hi.Y-at.Y, at.Y-lo.Y)}, s.p[0])
}

// nearest returns the point of b that is closest to p.
func (b *Box) nearest(p Vec) Vec { return p.most(b.Min).least(b.Max) }

// farthest returns how far b reaches from p along each axis.
func (b *Box) farthest(p Vec) Vec { return b.Max.Sub(p).most(p.Sub(b.Min)) }

// inBall reports whether p is within radius of center.
func inBall(center, p Vec, radius float64) bool {
	d := p.Sub(center)
	square, limit := d.Dot(d), radius*radius
	if square > limit*(1+slack)+dust {
		return false
	}
	return square*(1+slack)+dust < limit || inBallExactly(center, p, radius)
}

func inBallExactly(center, p Vec, radius float64) bool {
	if !p.finite() {
		return false
	}
	// Offsets and a radius whose squares overflow or underflow are still far
	// apart as a rule, and a point on an axis often sits exactly on the edge.
	d := p.Sub(center)
	length := d.Len()
	if length > radius*(1+slack)+dust {
		return false
	}
	if length*(1+slack)+dust < radius {
		return true
	}
	var c exact.Calc
	for {
		v := offset(&c, p, center)
		var yes bool
		if d.X == 0 && (d.Y == 0 || d.Z == 0) || d.Y == 0 && d.Z == 0 {
			yes = c.LessEq(v[0].Add(v[1]).Add(v[2]).Abs(), c.Of(radius))
		} else {
			yes = c.LessEq(v.dot(&v), c.Of(radius).Square())
		}
		if c.Settled() {
			return yes
		}
	}
}

// ballCovers reports whether the offset is surely within radius.
func ballCovers(offset Vec, radius float64) bool {
	return offset.Dot(offset)*(1+slack)+dust < radius*radius
}

// withinRim reports whether √square ≤ radius + √marginSquare.
func withinRim(c *exact.Calc, square, radius, marginSquare exact.Num) bool {
	r2 := radius.Square()
	excess := square.Sub(r2).Sub(marginSquare)
	return c.Sign(excess) <= 0 || c.LessEq(excess.Square(), c.Of(4).Mul(r2).Mul(marginSquare))
}
