package peer

import (
	"context"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/vicinity/vicinity/bench/scene"
)

// UsualMargin is a good first guess at a scene's margin: about a quarter of the
// side of its typical region.
func UsualMargin(s *scene.Scene) float64 { return typicalSide(s) / 4 }

// UsualGrid is a good first guess at a scene's grid.
func UsualGrid(s *scene.Scene) GridLayout { return GridLayout{Cell: typicalSide(s) / 2} }

func typicalSide(s *scene.Scene) float64 {
	var sides []float64
	for _, r := range s.Probes(31) {
		sides = append(sides, r.Bounds.Max.X-r.Bounds.Min.X)
	}
	slices.Sort(sides)
	return max(sides[len(sides)/2], s.Speed)
}

// BestMargin times fat boxes at several margins, on copies of the scene, and
// returns the fastest. If ctx ends, it returns the best so far.
func BestMargin(ctx context.Context, s *scene.Scene, workers int) float64 {
	margin, _ := descend(ctx, UsualMargin(s), func(margin float64) time.Duration {
		trial := s.Clone()
		return timeTicks(trial, NewTree(trial, margin, workers))
	})
	return margin
}

// BestGrid does the same for the grid's cell size, in both of its layouts. If a
// cell size is given, it chooses only the layout.
func BestGrid(ctx context.Context, s *scene.Scene, workers int, cell float64) GridLayout {
	trial := s.Clone()
	tune := func(packed bool) (GridLayout, time.Duration) {
		cost := func(cell float64) time.Duration {
			return timeTicks(trial, NewGrid(trial, GridLayout{cell, packed}, workers))
		}
		if cell > 0 {
			return GridLayout{cell, packed}, cost(cell)
		}
		best, least := descend(ctx, UsualGrid(s).Cell, cost)
		return GridLayout{best, packed}, least
	}
	best, cost := tune(false)
	if !s.Is3D {
		if packed, packedCost := tune(true); packedCost < cost {
			return packed
		}
	}
	return best
}

// descend walks down a cost that has one minimum: by doubling or halving x
// while that helps, then by half a step.
func descend(ctx context.Context, x float64, cost func(float64) time.Duration) (float64, time.Duration) {
	least := cost(x)
	try := func(factor float64) bool {
		if ctx.Err() != nil {
			return false
		}
		c := cost(x * factor)
		if c >= least {
			return false
		}
		x, least = x*factor, c
		return true
	}
	// Looking one step further keeps a slow spell of the machine from ending the walk.
	walk := func(factor float64) {
		for steps := 0; steps < 8 && (try(factor) || try(factor*factor)); {
			steps++
		}
	}
	walk(2)
	walk(0.5) // also after going up, in case the way back was timed badly
	if !try(math.Sqrt2) {
		try(1 / math.Sqrt2)
	}
	return x, least
}

// BestCell returns the cell size, near a first guess, at which some work is fastest.
// For each size, prepare returns a step to take between runs, and the work.
func BestCell(ctx context.Context, guess float64, prepare func(cell float64) (step, work func())) float64 {
	cell, _ := descend(ctx, guess, func(cell float64) time.Duration { return fastest(prepare(cell)) })
	return cell
}

func timeTicks(s *scene.Scene, t Ticker) time.Duration {
	var changes *scene.Changes
	return fastest(func() { changes = s.Step() }, func() { t.Tick(changes) })
}

// fastest returns the shortest of at least five runs, since noise only ever adds.
func fastest(step, work func()) time.Duration {
	step()
	work() // fills the regions
	runtime.GC()
	best, spent := time.Duration(math.MaxInt64), time.Duration(0)
	for run := 0; run < 5 || run < 40 && spent < 2*time.Millisecond; run++ {
		step()
		start := time.Now()
		work()
		took := time.Since(start)
		best, spent = min(best, took), spent+took
	}
	return best
}
