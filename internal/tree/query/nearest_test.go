package query_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/simd"
)

// pagesNeeded counts the pages that a search reads, since it calls nothing that could
// count. It takes each away in turn, and sees whether the search panics.
func pagesNeeded(v *store.Version, search func()) (needed int) {
	works := func() (ok bool) {
		defer func() { ok = recover() == nil }()
		search()
		return
	}
	for i, page := range v.Pages {
		if v.Pages[i] = nil; !works() {
			needed++
		}
		v.Pages[i] = page
	}
	return needed
}

func TestNearestReadsFewPagesInAPileOrAmongOutliers(t *testing.T) {
	const n, k = 40_000, 8
	rng := rand.New(rand.NewPCG(1, 1))
	spread := func() geom.Vec { return geom.Vec{X: 200 * rng.Float64(), Y: 200 * rng.Float64()} }
	for name, place := range map[string]func(i int) geom.Vec{
		"pile":      func(int) geom.Vec { return geom.Vec{X: 100, Y: 100} },
		"half pile": func(i int) geom.Vec { return []geom.Vec{{X: 100, Y: 100}, spread()}[i%2] },
		"outliers": func(i int) geom.Vec {
			if i%400 == 0 {
				return spread().Sub(spread()).Scale(math.Pow(1e3, float64(1+i/400%12)))
			}
			return spread()
		},
	} {
		boxes := make([]geom.Box, n)
		for i := range boxes {
			boxes[i] = geom.Point(place(i))
		}
		view := build(boxes)[simd.Best()]
		for _, from := range []geom.Vec{{X: 100, Y: 100}, {X: 100.01, Y: 99.97}, {X: 31, Y: 170}, {X: -40, Y: 1}} {
			var got []query.Ranked
			search := func() {
				var s query.Nearest
				s.SetBox(geom.Point(from), k, math.Inf(1))
				list := best(k)
				s.Run(view, list.Keep)
				got = list.Sorted()
			}
			var want []query.Ranked
			for i, b := range boxes {
				want = append(want, query.Ranked{ID: uint64(i), Distance: b.Distance(from)})
			}
			sortRanked(want)
			pages := pagesNeeded(view.Base, search)
			if search(); pages == 0 || pages > len(view.Base.Pages)/8 || !slices.Equal(got, want[:k]) {
				t.Errorf("%s, from %v: read %d of %d pages for %v, want %v", name, from, pages, len(view.Base.Pages), got, want[:k])
			}
		}
	}
}
