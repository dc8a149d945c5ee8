package geom

import "math"

// Contact is where a moving body first touches another.
type Contact struct {
	// Distance is how far it has moved by then: 0 if they touch from the start.
	Distance float64
	// Point is a point that both then share.
	Point Vec
	// Normal has length 1, and points out of the body that is hit. At Distance 0 it is zero.
	Normal Vec
}

// Cast moves b along a ray, and reports whether it touches target, and where it first
// does. b is relative to the ray's origin, so the zero Body casts the ray itself. Hit
// or miss is exact, and the contact is rounded. An invalid ray hits nothing.
func (b *Body) Cast(ray Ray, target *Body) (Contact, bool) {
	if !ray.valid {
		return Contact{}, false
	}
	m := meeting{a: b, b: target, ray: &ray}
	if m.start(); !m.happens() {
		return Contact{}, false
	}
	var c Contact
	if m.inRange() {
		c = m.contact()
	} else {
		c = m.rescaledContact()
	}
	c.Distance = min(c.Distance, ray.length)
	c.Point = c.Point.Add(ray.At(c.Distance))
	return c, true
}

// happens reports whether the bodies touch at some moment.
func (m *meeting) happens() bool {
	if m.sharp() {
		return !m.separated()
	}
	if m.inRange() {
		distance, _, ok := m.advance(0, m.radius+m.tolerance, m.tolerance/2)
		if !ok {
			return false
		}
		if m.radius > 2*m.tolerance {
			distance, _, _ = m.advance(distance, m.radius-2*m.tolerance, m.tolerance/2)
			if _, gap := m.closest(m.apartAt(distance)); gap.Len() < m.radius-m.tolerance {
				return true
			}
		}
	}
	return m.withinExactly()
}

func (m *meeting) apartAt(distance float64) Vec { return m.apart.Sub(m.direction.Scale(distance)) }

// advance moves a on until the cores are radius apart, give or take enough, and reports
// false if they never are. Each step goes up to a plane that separates them, so it passes
// no contact. That is Newton's method: a few steps, or some dozens for a graze.
func (m *meeting) advance(distance, radius, enough float64) (_ float64, normal Vec, ok bool) {
	for range 100 {
		apart := m.apartAt(distance)
		_, gap := m.closest(apart)
		length := gap.Len()
		if length <= enough {
			break
		}
		n := gap.over(length)
		room, speed := m.clearance(n, apart)-radius, n.Dot(m.direction)
		if length > 0x1p20*m.tolerance || normal == (Vec{}) { // a shorter gap has no direction to speak of
			normal = n
		}
		if room <= enough {
			break
		}
		if room > speed*(m.length-distance) {
			return distance, normal, false
		}
		distance = min(distance+room/speed, m.length)
	}
	return distance, normal, true
}

// contact describes a meeting that happens. Its point is from where the ray then is.
func (m *meeting) contact() (c Contact) {
	var normal, onA Vec
	if m.sharp() {
		c.Distance, normal = m.enterSharp()
		if apart := m.apartAt(c.Distance); m.b.isPoint() && !m.a.isPoint() {
			onA = apart
		} else if !m.a.isPoint() {
			onA = m.sharedPoint(apart)
		}
	} else {
		var ok bool
		if c.Distance, normal, ok = m.advance(0, m.radius, 0x1p-51*m.scale); !ok { // rounding hid a graze
			c.Distance, normal, _ = m.advance(0, m.radius+m.tolerance, m.tolerance/2)
		}
		var gap Vec
		if onA, gap = m.closest(m.apartAt(c.Distance)); m.a.radius > 0 {
			onA = onA.Add(gap.Scale(m.a.radius / m.radius))
		}
	}
	if c.Point = m.a.at.Add(m.a.middle()).Add(onA); c.Distance > 0 {
		c.Normal = Vec{}.Sub(normal.unit())
	}
	return c
}

// rescaledContact is contact for lengths whose products would leave float64.
func (m *meeting) rescaledContact() Contact {
	if m.scale == 0 {
		return Contact{}
	}
	_, exponent := math.Frexp(min(m.scale, math.MaxFloat64))
	k := math.Ldexp(1, min(max(-exponent, -1020), 1020))
	a, b := *m.a, *m.b
	from := b.at.Sub(m.ray.Origin()).Scale(k)
	if !from.finite() {
		from = b.at.Scale(k).Sub(m.ray.Origin().Scale(k))
	}
	for _, o := range [...]*Body{&a, &b} {
		o.lo, o.hi, o.radius = o.lo.Scale(k), o.hi.Scale(k), o.radius*k
	}
	a.at = a.at.Scale(k)
	small := meeting{a: &a, b: &b, ray: m.ray, shift: from.Sub(a.at), direction: m.direction}
	small.measure(from.abs().sum() + a.at.abs().sum())
	small.length = min(m.ray.length*k, 2*small.scale)
	c := small.contact()
	c.Distance, c.Point = c.Distance/k, c.Point.over(k)
	return c
}
