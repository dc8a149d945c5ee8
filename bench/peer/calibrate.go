package peer

import (
	"cmp"
	"context"
	"maps"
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
	return best(ctx, UsualMargin(s), func(margin float64) time.Duration {
		trial := s.Clone()
		return timeTicks(trial, NewTree(trial, margin, workers))
	})
}

// BestGrid does the same for the grid's cell size, in both of its layouts. If a
// cell size is given, it chooses only the layout.
func BestGrid(ctx context.Context, s *scene.Scene, workers int, cell float64) GridLayout {
	trial := s.Clone()
	cost := func(layout GridLayout) time.Duration { return timeTicks(trial, NewGrid(trial, layout, workers)) }
	var layouts []GridLayout
	for _, packed := range []bool{false, true} {
		if packed && s.Is3D {
			break
		}
		cells := []float64{cell}
		if cell == 0 {
			cells = descend(ctx, UsualGrid(s).Cell, func(cell float64) time.Duration { return cost(GridLayout{cell, packed}) })
		}
		for _, cell := range cells {
			layouts = append(layouts, GridLayout{cell, packed})
		}
	}
	return retime(ctx, layouts, cost)
}

// best returns the x, near a first guess, that costs least.
func best(ctx context.Context, guess float64, cost func(float64) time.Duration) float64 {
	return retime(ctx, descend(ctx, guess, cost), cost)
}

const (
	candidatesKept = 3
	retimeRounds   = 3
	retimeBudget   = 15 * time.Second // after which no further round starts
)

// retime times some candidates in turns, so that a slow spell of the machine falls on them
// all, and returns the fastest. It goes by the median, since a quiet spell can fall on
// just one. If ctx ends, it returns the first.
func retime[T any](ctx context.Context, candidates []T, cost func(T) time.Duration) T {
	times, medians, start := make([][]time.Duration, len(candidates)), make([]time.Duration, len(candidates)), time.Now()
	for round := 0; round < retimeRounds && len(candidates) > 1 && time.Since(start) < retimeBudget; round++ {
		for i, c := range candidates {
			if ctx.Err() != nil {
				return candidates[0]
			}
			times[i] = append(times[i], cost(c))
			slices.Sort(times[i])
			medians[i] = times[i][round/2]
		}
	}
	return candidates[slices.Index(medians, slices.Min(medians))]
}

// descend walks down a cost that has one minimum: by doubling or halving x
// while that helps, then by half a step. It returns the best few that it tried, best first.
func descend(ctx context.Context, x float64, cost func(float64) time.Duration) []float64 {
	least := cost(x)
	tried := map[float64]time.Duration{x: least}
	try := func(factor float64) bool {
		if ctx.Err() != nil {
			return false
		}
		c := cost(x * factor)
		if tried[x*factor] = min(c, cmp.Or(tried[x*factor], c)); c >= least {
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
	xs := slices.SortedFunc(maps.Keys(tried), func(a, b float64) int { return cmp.Compare(tried[a], tried[b]) })
	return xs[:min(len(xs), candidatesKept)]
}

// BestCell returns the cell size, near a first guess, at which some work is fastest.
// For each size, prepare returns a step to take between runs, and the work.
func BestCell(ctx context.Context, guess float64, prepare func(cell float64) (step, work func())) float64 {
	return best(ctx, guess, func(cell float64) time.Duration { return fastest(prepare(cell)) })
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
	least, spent := time.Duration(math.MaxInt64), time.Duration(0)
	for run := 0; run < 5 || run < 40 && spent < 2*time.Millisecond; run++ {
		step()
		start := time.Now()
		work()
		took := time.Since(start)
		least, spent = min(least, took), spent+took
	}
	return least
}
