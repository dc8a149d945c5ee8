package peer

import (
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/internal/goloop"
)

// Shapes lists what is in each of a scene's regions, on a packed grid.
type Shapes struct {
	*Grid
	Lists [][]uint64 // by region, each in no particular order
}

// NewShapes returns lists that are empty until the first tick.
func NewShapes(s *scene.Scene, cell float64, workers int) *Shapes {
	return &Shapes{NewGrid(s, GridLayout{cell, true}, workers), make([][]uint64, len(s.Regions))}
}

// Tick sorts the grid and finds every list, in spatial order.
func (g *Shapes) Tick(*scene.Changes) {
	g.begin()
	goloop.For(len(g.workerList), len(g.order), regionChunk, func(w, lo, hi int) {
		found := g.workerList[w].found
		for _, r := range g.order[lo:hi] {
			from := len(found)
			found = g.append(found, &g.scene.Regions[r])
			g.Lists[r] = found[from:]
		}
		g.workerList[w].found = found
	})
}
