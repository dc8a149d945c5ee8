package inspect

import (
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// extent is a part of the plane for the map to fit. It takes in only what a camera can
// reach, so an infinite side, or one as good as that, does not count.
type extent struct {
	cam    *camera
	lo, hi [2]float64
}

func newExtent(c *camera) *extent {
	return &extent{c, [2]float64{far, far}, [2]float64{-far, -far}}
}

func (e *extent) add(b geom.Box) *extent {
	for _, corner := range [2]geom.Vec{b.Min, b.Max} {
		p := swap(e.cam.plane, corner)
		for axis, x := range [2]float64{p.X, p.Y} {
			if math.Abs(x) < far {
				e.lo[axis], e.hi[axis] = min(e.lo[axis], x), max(e.hi[axis], x)
			}
		}
	}
	return e
}

func (e *extent) holds(b geom.Box) bool {
	lo, hi := swap(e.cam.plane, b.Min), swap(e.cam.plane, b.Max)
	return lo.X >= e.lo[0] && lo.Y >= e.lo[1] && hi.X <= e.hi[0] && hi.Y <= e.hi[1]
}

func (e *extent) empty() bool   { return e.lo[0] > e.hi[0] && e.lo[1] > e.hi[1] }
func (e *extent) span() float64 { return max(e.hi[0]-e.lo[0], e.hi[1]-e.lo[1], 0) }

// sides returns the least u and v, and the greatest. Along an axis on which it has
// taken in nothing, that is where the camera is.
func (e *extent) sides() []float64 {
	sides := []float64{e.lo[0], e.lo[1], e.hi[0], e.hi[1]}
	for axis, at := range [2]float64{e.cam.u, e.cam.v} {
		if e.lo[axis] > e.hi[axis] {
			sides[axis], sides[axis+2] = at, at
		}
	}
	return sides
}

// fit returns what Fit shows: the entries, less far outliers, or if there are none,
// some regions. It is nil for an empty world.
func (p *painter) fit() ([]float64, error) {
	// The tree's own bounds may still hold what has long since shrunk or left. So the
	// walk goes down to the entries, wherever they could widen the extent.
	all, steps := newExtent(&p.cam), 0
	err := p.snap.Visit(zones.Filter{}, func(b geom.Box, _ int) bool {
		if steps++; steps > maxSteps {
			all.add(b)
		}
		return steps <= maxSteps && !all.holds(b)
	}, func(e zones.Entry) bool {
		steps++
		all.add(e.Box)
		return true
	})
	if core, ok := p.core(); ok && all.span() > 1000*p.cam.span(core) {
		all = newExtent(&p.cam).add(core.Grow(p.cam.span(core) / 4))
	}
	if all.empty() && p.Regions != nil {
		for _, info := range p.regions() {
			if info.Placed.Err() == nil {
				all.add(info.Placed.Bounds())
			}
		}
	}
	if err != nil || all.empty() {
		return nil, err
	}
	return all.sides(), nil
}

// core returns a box with the centres of most of a sample of the entries.
func (p *painter) core() (b geom.Box, ok bool) {
	const sample = 256
	var us, vs []float64
	for e, err := range atMost(sample, p.snap.All(zones.Filter{})) {
		if err != nil {
			return b, false
		}
		c := swap(p.cam.plane, e.Box.Center())
		us, vs = append(us, c.X), append(vs, c.Y)
	}
	if len(us) < sample {
		return b, false
	}
	slices.Sort(us)
	slices.Sort(vs)
	at := func(i int) geom.Vec { return swap(p.cam.plane, geom.Vec{X: us[i], Y: vs[i]}) }
	b = geom.Box{Min: at(sample / 16), Max: at(sample - 1 - sample/16)}
	return b, p.cam.span(b) > 0
}

// around returns what to show of something that was searched for: its bounds with a
// margin, and for an entry some of its neighbours.
func (p *painter) around(b geom.Box, entry bool) []float64 {
	const neighbours = 200
	e := newExtent(&p.cam).add(b)
	margin := e.span()
	if entry {
		if near, err := p.snap.Nearest(nil, b.Center(), neighbours, math.Inf(1), zones.Filter{}); err == nil && len(near) > 0 {
			margin = max(margin, min(near[len(near)/2].Distance, far))
		}
	}
	s := e.sides()
	return []float64{s[0] - margin, s[1] - margin, s[2] + margin, s[3] + margin}
}
