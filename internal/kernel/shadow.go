package kernel

import "github.com/vicinity/vicinity/internal/form"

// Shadow finds the lines of sight that are blocked, in one to sixteen groups of them from
// first on. c has the ways from the eye, with a column for each axis.
func (s Set) Shadow(c *[3][]float64, first int, q *form.Shadow, groups int, out *Hits) {
	groups = min(groups, Lanes)
	end := first + groups*Lanes
	x, y, z := c[0][first:end], c[1][first:end], c[2][first:end]
	if *out = (Hits{}); s.vector() {
		s.shadow(&x[0], &y[0], &z[0], q, uint64(groups), out)
		return
	}
	for g := range groups {
		at := func(column []float64) *[Lanes]float64 { return (*[Lanes]float64)(column[g*Lanes:]) }
		maybe, sure := columnsInShadowGo(at(x), at(y), at(z), nil, (*[form.ShadowSize]float64)(q))
		out.add(g, maybe, sure)
	}
}
