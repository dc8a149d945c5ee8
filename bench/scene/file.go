package scene

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/tidwall/rtree"

	"github.com/vicinity/vicinity/geom"
)

// read fills the scene from the file s.Name. Entities are numbered by row.
func (s *Scene) read(rng *rand.Rand, c Config) error {
	boxes, is3D, err := c.Read(s.Name)
	if err != nil {
		return err
	}
	n := len(boxes)
	if n == 0 || n > MaxEntities {
		return fmt.Errorf("%s: a scene needs from 1 to %d entities, and this has %d", s.Name, MaxEntities, n)
	}
	s.Boxes, s.Is3D, s.World = boxes, is3D, boxes[0]
	s.IDs, s.velocity = make([]uint64, n), make([]geom.Vec, n)
	for i, b := range s.Boxes {
		s.IDs[i] = uint64(i + 1)
		s.World = union(s.World, b)
	}

	sites := survey(rng, s.Boxes)
	// The typical region is crossed in as many ticks as one in the swarm.
	typical := sites[len(sites)/2].reach
	if typical == 0 {
		typical = max(sites[len(sites)-1].reach, 1)
	}
	s.Speed = 2 * typical * topSpeed / regionSide
	s.World = grown(s.World, typical)
	s.areas = []geom.Box{s.World}
	for i := range s.Boxes {
		s.drawVelocity(rng, i)
	}
	if c.Variant.Tethered {
		s.tether(typical / 4)
	}
	s.place = func(rng *rand.Rand) Region {
		at := sites[rng.IntN(len(sites))]
		if at.reach == 0 {
			at.reach = s.Speed
		}
		x, y := at.x+uniform(rng, -at.reach, at.reach)/4, at.y+uniform(rng, -at.reach, at.reach)/4
		return area(grown(geom.Rect(x, y, x, y), at.reach))
	}
	return nil
}

// tether walls each entity in around where it is: within reach, and within about a pixel
// or two of a map of the whole world.
func (s *Scene) tether(reach float64) {
	size := s.World.Size()
	short := min(reach, max(size.X, size.Y)/500)
	s.tethered, s.areas = true, make([]geom.Box, len(s.Boxes))
	for i, b := range s.Boxes {
		s.areas[i], s.velocity[i] = grown(b, short), s.velocity[i].Scale(short/reach)
	}
}

// site is a place among the entities, with half the side of the square around
// it that holds a region's worth of them.
type site struct{ x, y, reach float64 }

// survey measures the density around random entities, and returns the sites
// from the densest to the emptiest.
func survey(rng *rand.Rand, boxes []geom.Box) []site {
	// A sample stands in for a large file, with fewer neighbours counted.
	stride := min(1+len(boxes)/100_000, occupants/5)
	var tree rtree.RTreeG[struct{}]
	for i := 0; i < len(boxes); i += stride {
		b := boxes[i+rng.IntN(min(stride, len(boxes)-i))]
		tree.Insert([2]float64{b.Min.X, b.Min.Y}, [2]float64{b.Max.X, b.Max.Y}, struct{}{})
	}
	// In a small file a region takes a quarter, so that there is an outside.
	want := min(occupants/stride, 2+tree.Len()/4)
	sites := make([]site, min(len(boxes), 4096))
	for i := range sites {
		b := boxes[rng.IntN(len(boxes))]
		at := site{x: b.Min.X/2 + b.Max.X/2, y: b.Min.Y/2 + b.Max.Y/2}
		seen := 0
		tree.Nearby(func(lo, hi [2]float64, _ struct{}, item bool) float64 {
			gap := max(0, lo[0]-at.x, at.x-hi[0], lo[1]-at.y, at.y-hi[1])
			if item && gap == 0 {
				return -1 // ahead of the nodes, or a heap of equal points is opened whole
			}
			return gap
		}, func(_, _ [2]float64, _ struct{}, gap float64) bool {
			at.reach = min(max(gap, 0), 1e150) // its square must stay finite
			seen++
			return seen < want
		})
		sites[i] = at
	}
	slices.SortStableFunc(sites, func(a, b site) int { return cmp.Compare(a.reach, b.reach) })
	return sites
}

// grown widens b on the XY plane, keeping it finite.
func grown(b geom.Box, by float64) geom.Box {
	b.Min.X, b.Min.Y = max(b.Min.X-by, -math.MaxFloat64), max(b.Min.Y-by, -math.MaxFloat64)
	b.Max.X, b.Max.Y = min(b.Max.X+by, math.MaxFloat64), min(b.Max.Y+by, math.MaxFloat64)
	return b
}
