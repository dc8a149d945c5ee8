package cells

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
)

const (
	loadEvery  = 16  // ticks
	sampleSize = 128 // a share of a quarter is then known to about a sixth of itself
)

// Workload is how busy a cell is, and where.
type Workload struct {
	// Weight is the number of entries that it owns in dynamic layers. To balance
	// something else, such as the time of a tick, replace it.
	Weight float64
	// Sample is the centres of some of them, drawn at random.
	Sample []geom.Vec
}

// Workloads returns what each cell last told of its load, by its number. Cells that have a
// halo tell every 16 ticks, from tick 1. The Workload of one that has not is zero.
func (c *Cell) Workloads() []Workload {
	c.mu.Lock()
	defer c.mu.Unlock()
	loads := slices.Clone(c.loads)
	for i := range loads {
		loads[i].Sample = slices.Clone(loads[i].Sample)
	}
	return loads
}

func (s *shared) shareLoad(tick uint64, world *cut.World, frames []frame) {
	if tick%loadEvery != 1 {
		return
	}
	load, n, rng := new(Workload), 0, rand.New(rand.NewPCG(tick, uint64(s.config.Cell)))
	for i := range world.Layers {
		if world.Layers[i].Static {
			continue
		}
		for r := range world.Layers[i].View.All() {
			if r.Categories&Copy != 0 {
				continue
			}
			if n++; n <= sampleSize {
				load.Sample = append(load.Sample, r.Box.Center())
			} else if at := rng.IntN(n); at < sampleSize {
				load.Sample[at] = r.Box.Center()
			}
		}
	}
	load.Weight = float64(n)
	s.locked(func() { s.loads[s.config.Cell] = *load })
	for i := range frames {
		frames[i].load = load
	}
}

func (l *Workload) write(w *codec.Writer) {
	w.Uint(uint64(l.Weight)).Int(len(l.Sample))
	for _, p := range l.Sample {
		w.Vec(p)
	}
}

func readLoad(r *codec.Reader) *Workload {
	l := &Workload{Weight: float64(r.Upto(1 << 40))}
	for range r.Int(sampleSize) {
		p := r.Vec()
		r.Require(geom.Point(p).Check() == nil, "a sample is not finite")
		l.Sample = append(l.Sample, p)
	}
	return l
}

// Balance proposes a layout that gives each cell about the same share of the loads, for
// [Cell.Relayout]. It slides the borders of l and keeps the cells in their order, so that few
// entries move. The result fills all space. Weights that are not above 0 and points that
// are not finite are left out; with nothing left, or a bad layout, it returns a copy of l.
func (l Layout) Balance(loads []Workload) Layout {
	var points []weighted
	for _, load := range loads {
		for _, p := range load.Sample {
			if load.Weight > 0 && !math.IsInf(load.Weight, 1) && geom.Point(p).Check() == nil {
				points = append(points, weighted{p, load.Weight / float64(len(load.Sample))})
			}
		}
	}
	next, numbers := slices.Clone(l), make([]int, len(l))
	for i := range numbers {
		numbers[i] = i
	}
	if len(points) > 0 && l.check() == nil {
		if l.divide(next, numbers, space(), points); next.check() != nil { // there was no room between two borders
			copy(next, l)
		}
	}
	return next
}

type weighted struct {
	geom.Vec
	weight float64
}

func along(v *geom.Vec, axis int) *float64 { return [...]*float64{&v.X, &v.Y, &v.Z}[axis] }

// divide shares out a box, and the points in it, among some cells.
func (l Layout) divide(next Layout, cells []int, box geom.Box, points []weighted) {
	if len(cells) == 1 {
		next[cells[0]] = box
		return
	}
	axis, k := l.evenestCut(cells)
	slices.SortFunc(points, func(a, b weighted) int { return cmp.Compare(*along(&a.Vec, axis), *along(&b.Vec, axis)) })
	share, n, at := 0.0, 0, *along(&l[cells[k]].Min, axis)
	for _, p := range points {
		share += p.weight * float64(k) / float64(len(cells))
	}
	for ; n < len(points) && share > points[n].weight/2; n++ {
		share -= points[n].weight
	}
	if len(points) > 0 {
		at = *along(&points[max(n-1, 0)].Vec, axis)/2 + *along(&points[min(n, len(points)-1)].Vec, axis)/2
	}
	lo, hi := *along(&box.Min, axis), *along(&box.Max, axis)
	at = min(max(at, math.Nextafter(lo, hi)), math.Nextafter(hi, lo))
	below, above := box, box
	*along(&below.Max, axis), *along(&above.Min, axis) = at, at
	l.divide(next, cells[:k], below, points[:n])
	l.divide(next, cells[k:], above, points[n:])
}

// evenestCut finds the straight border through some cells that parts them most evenly, and
// sorts them so that the first k are below it. If there is none, it halves them along X.
func (l Layout) evenestCut(cells []int) (axis, k int) {
	order := func(axis int) {
		slices.SortFunc(cells, func(a, b int) int {
			return cmp.Or(cmp.Compare(*along(&l[a].Min, axis), *along(&l[b].Min, axis)), cmp.Compare(a, b))
		})
	}
	k, best := len(cells)/2, 0
	for try := range 3 {
		order(try)
		end := math.Inf(-1)
		for i := 1; i < len(cells); i++ {
			end = max(end, *along(&l[cells[i-1]].Max, try))
			next := l[cells[i]]
			if fewer := min(i, len(cells)-i); fewer > best && end <= *along(&next.Min, try) && end < *along(&next.Max, try) {
				axis, k, best = try, i, fewer
			}
		}
	}
	order(axis)
	return axis, k
}
