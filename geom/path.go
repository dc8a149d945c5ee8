package geom

import "github.com/vicinity/vicinity/internal/exact"

// A moving box keeps its orientation, so the axes that can separate it from a
// convex shape are the same at every moment. Each axis allows one interval of
// time, and the two meet exactly when the intervals have a moment in common.

// line is a value that changes linearly from time 0 to time 1.
type line struct{ from, to exact.Num }

func (l line) at(t exact.Num) exact.Num { return l.from.Add(t.Mul(l.to.Sub(l.from))) }
func (l line) neg() line                { return line{l.from.Neg(), l.to.Neg()} }
func (l line) sub(m line) line          { return line{l.from.Sub(m.from), l.to.Sub(m.to)} }
func (l line) minus(k exact.Num) line   { return line{l.from.Sub(k), l.to.Sub(k)} }
func (l line) scale(k exact.Num) line   { return line{l.from.Mul(k), l.to.Mul(k)} }

// span is a closed interval of time. It is spoilt once a method has said false.
type span struct{ first, last exact.Num }

func always(c *exact.Calc) span { return span{last: c.Of(1)} }

// keep narrows s to when l ≤ 0, and reports whether any time is left.
func (s *span) keep(c *exact.Calc, l line) bool { return s.cut(c, l, *s) }

// keepBoth is keep for two lines whose sum is never positive. Their roots may
// coincide, as when a point passes a wall, and need not be compared: at every
// moment one of the two holds, so if each leaves some time, both do.
func (s *span) keepBoth(c *exact.Calc, l, m line) bool {
	before := *s
	return s.cut(c, l, before) && s.cut(c, m, before)
}

func (s *span) cut(c *exact.Calc, l line, before span) bool {
	early, late := c.Sign(l.from) <= 0, c.Sign(l.to) <= 0
	if early == late {
		return early
	}
	root := l.from.Fraction(l.from.Sub(l.to))
	if early {
		s.last = s.last.Min(root)
		return c.LessEq(before.first, root)
	}
	s.first = s.first.Max(root)
	return c.LessEq(root, before.last)
}

// reaches reports whether the moving point p comes within √square of zero.
func (s *span) reaches(c *exact.Calc, p *[3]line, square exact.Num) bool {
	start, end := vector{p[0].from, p[1].from, p[2].from}, vector{p[0].to, p[1].to, p[2].to}
	step := end.minus(&start)
	closest := start.dot(&step).Neg().Fraction(step.dot(&step)).Max(s.first).Min(s.last)
	there := start.plus(closest, &step)
	return c.LessEq(there.dot(&there), square)
}

// path is a box in linear motion, relative to a shape's origin.
type path struct {
	lo, hi [3]line
	still  bool // from and to are the same, which halves the work
}

// set makes p the motion between two finite boxes.
func (p *path) set(c *exact.Calc, from, to Box, origin Vec) {
	p.still = from == to
	lo0, hi0, lo1, hi1 := offset(c, from.Min, origin), offset(c, from.Max, origin), offset(c, to.Min, origin), offset(c, to.Max, origin)
	for i := range 3 {
		p.lo[i], p.hi[i] = line{lo0[i], lo1[i]}, line{hi0[i], hi1[i]}
	}
}

// setAlong makes p the box lo to hi as seen by a point that moves from a to b.
func (p *path) setAlong(lo, hi, a, b *vector) {
	p.still = false
	for i := range 3 {
		p.lo[i], p.hi[i] = line{lo[i].Sub(a[i]), lo[i].Sub(b[i])}, line{hi[i].Sub(a[i]), hi[i].Sub(b[i])}
	}
}

// between narrows s to when the box meets lo to hi on a coordinate axis. An
// infinite limit must be one that every finite value satisfies.
func (p *path) between(c *exact.Calc, s *span, axis int, lo, hi float64) bool {
	var above, below line
	if finite(hi) {
		above = p.lo[axis].minus(c.Of(hi))
	}
	if finite(lo) {
		below = p.hi[axis].minus(c.Of(lo)).neg()
	}
	return s.keepBoth(c, above, below)
}

// across narrows s to when the box, projected on n, meets lo to hi.
func (p *path) across(c *exact.Calc, s *span, n *vector, lo, hi exact.Num) bool {
	var least, most line
	for i := range 3 {
		a, b := n[i].Mul(p.lo[i].from), n[i].Mul(p.hi[i].from)
		least.from, most.from = least.from.Add(a.Min(b)), most.from.Add(a.Max(b))
		if !p.still {
			a, b = n[i].Mul(p.lo[i].to), n[i].Mul(p.hi[i].to)
			least.to, most.to = least.to.Add(a.Min(b)), most.to.Add(a.Max(b))
		}
	}
	if p.still {
		return c.LessEq(least.from, hi) && c.LessEq(lo, most.from)
	}
	return s.keepBoth(c, least.minus(hi), most.minus(lo).neg())
}

// meetsEdge reports whether the box touches the ground segment from a to b.
func (p *path) meetsEdge(c *exact.Calc, during span, a, b Vec) bool {
	if !p.between(c, &during, 0, min(a.X, b.X), max(a.X, b.X)) || !p.between(c, &during, 1, min(a.Y, b.Y), max(a.Y, b.Y)) {
		return false
	}
	if a.X == b.X || a.Y == b.Y {
		return true
	}
	n, start := vector{c.Diff(a.Y, b.Y), c.Diff(b.X, a.X)}, exactly(c, a)
	level := n.dot(&start)
	return p.across(c, &during, &n, level, level)
}

// approach asks whether a path comes within √square of the origin.
type approach struct {
	path
	axes    int // 2 ignores height
	square  exact.Num
	wedged  bool // the nearest point must also be in wedge
	wedge   wedge
	nearest [3]line // scratch
}

// arrives splits time, axis by axis, into pieces in which the point of the box
// nearest the origin moves linearly, and looks for the closest moment of each.
func (a *approach) arrives(c *exact.Calc, during span, axis int) bool {
	if axis == a.axes {
		if a.wedged {
			return a.wedge.reaches(c, during, &a.nearest, a.square)
		}
		return during.reaches(c, &a.nearest, a.square)
	}
	lo, hi := a.lo[axis], a.hi[axis]
	astride, above, below := during, during, during
	if a.nearest[axis] = (line{}); astride.keepBoth(c, lo, hi.neg()) && a.arrives(c, astride, axis+1) {
		return true
	}
	if a.nearest[axis] = lo; above.keep(c, lo.neg()) && a.arrives(c, above, axis+1) {
		return true
	}
	a.nearest[axis] = hi
	return below.keep(c, hi) && a.arrives(c, below, axis+1)
}

// nearSegment reports whether the box lo to hi is within √square of the
// segment from a to b, on the first axes.
func nearSegment(c *exact.Calc, axes int, lo, hi, a, b *vector, square exact.Num) bool {
	way := approach{axes: axes, square: square}
	way.setAlong(lo, hi, a, b)
	return way.arrives(c, always(c), 0)
}
