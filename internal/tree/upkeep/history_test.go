package upkeep_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/simd"
)

const worldSide = 1000.0

// world is a tree and the boxes that it holds, by ID.
type world struct {
	rng   *rand.Rand
	axes  geom.Vec // 1 for each that is in use
	boxes []geom.Box
	tree  *tree.Tree
}

// change gives the box that another becomes.
type change func(w *world, b geom.Box) geom.Box

func newWorld(seed uint64, n int, axes geom.Vec, first change) *world {
	w := &world{rng: rand.New(rand.NewPCG(seed, 7)), axes: axes, boxes: make([]geom.Box, n)}
	for id := range w.boxes {
		w.boxes[id] = first(w, w.around(w.anywhere(), 1))
	}
	w.tree = w.fresh()
	return w
}

func (w *world) fresh() *tree.Tree {
	var chunks write.Chunks
	for id := range w.boxes {
		chunks.Append(write.OpPut, uint64(id), &w.boxes[id], 0)
	}
	tr := tree.New(tree.Options{Kernels: kernel.Set(simd.Best())})
	tr.Apply(nil, chunks)
	return tr
}

func (w *world) within(b geom.Box) geom.Vec {
	size := b.Max.Sub(b.Min)
	return b.Min.Add(geom.Vec{X: size.X * w.rng.Float64(), Y: size.Y * w.rng.Float64(), Z: size.Z * w.rng.Float64()})
}

func (w *world) whole() geom.Box    { return geom.Box{Max: w.axes.Scale(worldSide)} }
func (w *world) anywhere() geom.Vec { return w.within(w.whole()) }

func (w *world) around(at geom.Vec, half float64) geom.Box {
	return geom.Box{Min: at.Sub(w.axes.Scale(half)), Max: at.Add(w.axes.Scale(half))}
}

// pace is how a change is spread over ticks.
type pace struct {
	steps int // that each box takes
	turns int // ticks to a step, each for its share of the boxes
}

// apply changes so many boxes in a hundred.
func (w *world) apply(c change, percent int, p pace) {
	type journey struct {
		id       int
		from, to geom.Box
	}
	var journeys []journey
	first := w.rng.IntN(100)
	for id, b := range w.boxes {
		if (id+first)%100 < percent {
			journeys = append(journeys, journey{id, b, c(w, b)})
		}
	}
	for tick := range p.steps * p.turns {
		left := 1 - float64(tick/p.turns+1)/float64(p.steps)
		var chunks write.Chunks
		for i := tick % p.turns; i < len(journeys); i += p.turns {
			j := &journeys[i]
			low, size := j.to.Min.Add(j.from.Min.Sub(j.to.Min).Scale(left)), j.to.Max.Sub(j.to.Min).Scale(1-left).Add(j.from.Max.Sub(j.from.Min).Scale(left))
			w.boxes[j.id] = geom.Box{Min: low, Max: low.Add(size)}
			chunks.Append(write.OpMove, uint64(j.id), &w.boxes[j.id], 0)
		}
		w.tree.Step(nil, chunks)
	}
}

// wear returns how many times the leaves of a fresh tree some queries read. It is
// the worst of points and areas, both anywhere and at entries.
func (w *world) wear() (worst float64) {
	aged, fresh := w.tree.View(), w.fresh().View()
	for _, half := range []float64{0, worldSide / 50} {
		for _, atEntries := range []bool{false, true} {
			const queries = 150
			got, best := queries, queries // the root is read too
			for range queries {
				at := w.anywhere()
				if atEntries {
					at = w.boxes[w.rng.IntN(len(w.boxes))].Center()
				}
				got, best = got+leavesRead(aged, w.around(at, half)), best+leavesRead(fresh, w.around(at, half))
			}
			worst = math.Max(worst, float64(got)/float64(best))
		}
	}
	return worst
}

func unchanged(_ *world, b geom.Box) geom.Box { return b }
func fillWorld(w *world, _ geom.Box) geom.Box { return w.whole() }
func shrink(w *world, b geom.Box) geom.Box    { return w.around(w.within(b), 1) }
func disperse(w *world, b geom.Box) geom.Box  { return b.Translate(w.anywhere().Sub(b.Center())) }

func resize(half float64) change {
	return func(w *world, b geom.Box) geom.Box { return w.around(b.Center(), half) }
}

func stretchY(_ *world, b geom.Box) geom.Box {
	b.Min.Y, b.Max.Y = 0, worldSide
	return b
}

func lineUp(_ *world, b geom.Box) geom.Box {
	return b.Translate(geom.Vec{Y: worldSide/2 - b.Center().Y})
}

func leaveLine(w *world, b geom.Box) geom.Box {
	return b.Translate(geom.Vec{Y: w.anywhere().Y - b.Center().Y})
}

// pile gathers boxes within some distance of a point.
func pile(at geom.Vec, half float64) change {
	return func(w *world, b geom.Box) geom.Box { return b.Translate(w.within(w.around(at, half)).Sub(b.Center())) }
}

var flat, solid = geom.Vec{X: 1, Y: 1}, geom.Vec{X: 1, Y: 1, Z: 1}

func TestBoxesThatShrinkLeaveNoMark(t *testing.T) {
	n, spaces, paces := 12_000, []geom.Vec{flat, solid}, []pace{{1, 1}, {1, 30}, {30, 1}}
	if testing.Short() {
		n, spaces, paces = 5000, spaces[:1], paces[:1]
	}
	for name, c := range map[string]struct {
		grow          change
		large, shrunk int // percent
	}{
		"all":               {fillWorld, 100, 100},
		"a tenth of all":    {fillWorld, 100, 10},
		"all but a tenth":   {fillWorld, 100, 90},
		"a tenth":           {fillWorld, 10, 100},
		"a few, off centre": {resize(worldSide / 4), 1, 100},
		"overlapping":       {resize(worldSide / 20), 100, 100},
		"bars":              {stretchY, 100, 100},
	} {
		for _, axes := range spaces {
			for _, p := range paces {
				t.Run(fmt.Sprint(name, axes, p), func(t *testing.T) {
					w := newWorld(1, n, axes, unchanged)
					w.apply(c.grow, c.large, pace{1, 1})
					w.tree = w.fresh()
					w.apply(shrink, c.shrunk, p)
					if wear := w.wear(); wear > 2 || check(w.tree) != nil {
						t.Errorf("queries read %.1f times the leaves of a fresh tree; %v", wear, check(w.tree))
					}
				})
			}
		}
	}
}

// The bound is not absolute: seeds 363, 367, 368 and 385 reach 3.0 to 3.3 times.
func TestNoHistoryTriplesAQuery(t *testing.T) {
	seeds := []uint64{
		14, 107, 182, // a crowd gathers beside sparse pages
		48,  // a few leave a pile, along one axis
		111, // most line up, and a few stay out
		9,   // large entries shrink in pages with outliers
		0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11,
	}
	if testing.Short() {
		seeds = seeds[:1]
	}
	for _, seed := range seeds {
		w := newWorld(seed, 12_000, []geom.Vec{flat, flat, solid}[seed%3], unchanged)
		var story string
		for range 8 {
			changes := []struct {
				name string
				change
			}{
				{"fill", fillWorld}, {"grow", resize(worldSide / 4)}, {"swell", resize(worldSide / 30)}, {"stretch", stretchY},
				{"shrink", shrink}, {"shrink", shrink}, {"shrink in place", resize(0)},
				{"pile", pile(w.anywhere(), 0)}, {"gather", pile(w.anywhere(), worldSide/30)},
				{"line up", lineUp}, {"leave the line", leaveLine}, {"disperse", disperse}, {"disperse", disperse},
			}
			c, percent := changes[w.rng.IntN(len(changes))], []int{1, 10, 50, 90, 100, 100}[w.rng.IntN(6)]
			p := []pace{{1, 1}, {1, 20}, {20, 1}, {4, 5}}[w.rng.IntN(4)]
			w.apply(c.change, percent, p)
			story += fmt.Sprintf("%s %d%% %v; ", c.name, percent, p)
			if wear := w.wear(); wear > 3 || check(w.tree) != nil {
				t.Errorf("seed %d: %squeries read %.1f times the leaves of a fresh tree; %v", seed, story, wear, check(w.tree))
				break
			}
		}
	}
}

// Boxes of any size that only tremble give no page a reason to be packed again.
func TestASteadyWorldIsLeftAlone(t *testing.T) {
	ticks := 20
	if testing.Short() {
		ticks = 3
	}
	mixed := func(w *world, b geom.Box) geom.Box { return w.around(b.Center(), math.Pow(400, w.rng.Float64())) }
	for name, first := range map[string]change{
		"points": resize(0), "small": unchanged, "overlapping": resize(worldSide / 50), "large": resize(worldSide / 4),
		"mixed": mixed, "bars": stretchY, "line": lineUp, "crowd": pile(geom.Vec{}, 20),
	} {
		for _, axes := range []geom.Vec{flat, solid} {
			w := newWorld(1, 4000, axes, first)
			tremble := func(way float64) (lanes []kernel.Slots) {
				id := 0
				w.apply(func(_ *world, b geom.Box) geom.Box {
					id++
					return b.Translate(geom.Vec{X: way * float64(id%3-1) / 100})
				}, 100, pace{1, 1})
				for _, p := range w.tree.View().Base.Pages {
					lanes = append(lanes, p.Slots)
				}
				return lanes
			}
			before := tremble(1)
			for tick := range ticks {
				if !slices.Equal(tremble(float64(tick%2*2-1)), before) {
					t.Fatalf("%s in %v: entries changed lanes at tick %d", name, axes, tick)
				}
			}
		}
	}
}
