package inspect

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

const (
	// exact is the grain at which every leaf in view is opened.
	exact = -1
	// coarsest is the grain at which the largest layer takes some ten thousand steps.
	coarsest = 3
	// refinement is about the most that one finer grain multiplies the steps by.
	refinement = 12
	// maxCounted is about the most entries worth counting one by one. Each is a
	// cache miss, and in a larger crowd the boxes of the leaves draw as well.
	maxCounted = 3 * maxEntries
)

// layerWalk is one walk of a layer's tree, to find where its entries are.
//
// A walk is told a node's box, but not how much is in it. So it opens a node's
// first child, and learns how high that is above the leaves, which have height
// 0. If that is no more than the grain, the other children stay closed, and
// each counts as holding what opened nodes of that height held on average.
type layerWalk struct {
	cam           *camera
	grain         int
	steps, budget int // nodes and entries looked at, and the most allowed
	room          int // for entries

	path    []opened // from the root to where the walk is
	samples [coarsest + 1]struct{ entries, nodes float64 }

	heat      heat
	estimated bool
	seen      int
	entries   []zones.Entry // the first of those seen
}

type opened struct {
	entries float64
	height  int  // -1 until the walk has reached an entry below it
	whole   bool // all of it is in view
}

// walker walks layers, and keeps its buffers from one to the next.
type walker struct{ a, b layerWalk }

// run returns the finest walk that fits the budget, valid until the next call.
// The coarser ones before it add a fraction to its cost.
func (walks *walker) run(snap zones.Snapshot, layer zones.LayerID, c *camera, budget, room int) (*layerWalk, error) {
	best, next := &walks.a, &walks.b
	for grain := coarsest; grain >= exact; grain-- {
		*next = layerWalk{cam: c, grain: grain, budget: budget, room: room, path: next.path[:0], heat: next.heat, entries: next.entries[:0]}
		next.heat.reset(c)
		if err := snap.Visit(zones.Filter{Layers: zones.Only(layer)}, next.enter, next.visit); err != nil {
			return nil, err
		}
		if next.steps > budget {
			if next.estimated = true; grain == coarsest {
				return next, nil
			}
			break
		}
		best, next = next, best
		if !best.estimated || best.steps > budget/refinement || grain-1 == exact && best.heat.total > maxCounted {
			break
		}
	}
	return best, nil
}

func (s *layerWalk) enter(b geom.Box, depth int) bool {
	for len(s.path) > depth {
		s.leave()
	}
	s.steps++
	r := s.cam.rect(b)
	if s.steps > s.budget || !s.cam.sees(r) {
		return false
	}
	if depth > 0 {
		if parent := &s.path[depth-1]; parent.height > 0 && parent.height-1 <= s.grain {
			n := s.typical(parent.height - 1)
			s.heat.spread(r, n)
			parent.entries, s.estimated = parent.entries+n, true
			return false
		}
	}
	s.path = append(s.path, opened{height: -1, whole: s.cam.holds(r)})
	return true
}

func (s *layerWalk) leave() {
	n := s.path[len(s.path)-1]
	if s.path = s.path[:len(s.path)-1]; n.height < 0 || len(s.path) == 0 {
		return
	}
	if n.whole && n.height <= coarsest {
		s.samples[n.height].entries += n.entries
		s.samples[n.height].nodes++
	}
	parent := &s.path[len(s.path)-1]
	parent.entries, parent.height = parent.entries+n.entries, max(parent.height, n.height+1)
}

// typical returns how many entries a node of some height holds.
func (s *layerWalk) typical(height int) float64 {
	if sample := s.samples[height]; sample.nodes > 0 {
		return sample.entries / sample.nodes
	}
	return math.Pow(12, float64(height+1)) // nodes have 16 places, and some are free
}

func (s *layerWalk) visit(e zones.Entry) bool {
	leaf := &s.path[len(s.path)-1]
	leaf.entries, leaf.height = leaf.entries+1, 0
	if r := s.cam.rect(e.Box); s.cam.sees(r) {
		x, y := clamp((r.x0+r.x1)/2, 0, s.cam.w), clamp((r.y0+r.y1)/2, 0, s.cam.h)
		s.heat.spread(rect{x, y, x, y}, 1)
		if s.seen++; s.seen <= s.room {
			s.entries = append(s.entries, e)
		}
	}
	s.steps++
	return s.steps <= s.budget
}

// listed reports whether s.entries is everything in view.
func (s *layerWalk) listed() bool { return !s.estimated && s.seen <= s.room }
