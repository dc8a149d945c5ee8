package twin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
)

// Subject is the queries of a tree or snapshot under test.
type Subject interface {
	Len() int
	Get(Key) (Entry, bool)
	All() []Entry
	Bounds() (geom.Box, bool)
	Append(geom.Shape, Filter) []Key
	Search(geom.Shape, Filter) []Entry
	Count(geom.Shape, Filter) int
	Any(geom.Shape, Filter) bool
	// Visit returns the entries of the nodes that enter accepts.
	Visit(f Filter, enter func(geom.Box) bool) []Entry
	Nearest(p geom.Vec, k int, limit float64, f Filter) []Neighbor
	Cast(geom.Ray, Filter) []Neighbor
	FirstHit(geom.Ray, Filter) (Neighbor, bool)
	Pairs(Filter) []Pair
}

// Check compares the content of s with w, and then a few queries of every kind.
func (w World) Check(s Subject, g Gen) error {
	if err := w.checkContent(s, g); err != nil {
		return err
	}
	var errs []error
	for round := range 3 {
		f := g.filter()
		admitted := w.where(f.admits)
		errs = append(errs, admitted.checkShape(s, g.shape(w), f), admitted.checkNearest(s, g, f), admitted.checkRay(s, g.ray(w), f))
		if round == 0 {
			errs = append(errs, admitted.checkPairs(s, f))
		}
	}
	return errors.Join(errs...)
}

func differ[T comparable](what string, got, want []T) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("%s: result %d of %d is %+v, want %+v of %d", what, i, len(got), got[i], want[i], len(want))
		}
	}
	if n := min(len(got), len(want)); len(got) != len(want) {
		return fmt.Errorf("%s: %d results, want %d; the first odd one is %+v", what, len(got), len(want), slices.Concat(got[n:], want[n:])[0])
	}
	return nil
}

// sameSet compares got, in any order, with w.
func (w World) sameSet(what string, got []Entry) error {
	seen := make([]bool, len(w))
	for i := range got {
		at, ok := w.find(got[i].Key)
		switch {
		case !ok || seen[at]:
			return fmt.Errorf("%s: %+v is unwanted or repeated", what, got[i])
		case got[i] != w[at]:
			return fmt.Errorf("%s: got %+v, want %+v", what, got[i], w[at])
		}
		seen[at] = true
	}
	if at := slices.Index(seen, false); at >= 0 {
		return fmt.Errorf("%s: %d results, want %d; %+v is missing", what, len(got), len(w), w[at])
	}
	return nil
}

func (w World) find(k Key) (int, bool) {
	lo, hi := 0, len(w)
	for lo < hi {
		if mid := (lo + hi) / 2; w[mid].compare(k) < 0 {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo, lo < len(w) && w[lo].Key == k
}

func (w World) checkContent(s Subject, g Gen) error {
	if s.Len() != len(w) {
		return fmt.Errorf("length is %d, want %d", s.Len(), len(w))
	}
	bounds, ok := s.Bounds()
	if ok != (len(w) > 0) || len(w.where(func(e *Entry) bool { return !bounds.Contains(e.Box) })) > 0 {
		return fmt.Errorf("bounds %v, %v do not fit the %d entries", bounds, ok, len(w))
	}
	for range 100 {
		k := Key{ID(g.IntN(2*len(w) + 9)), uint8(g.IntN(g.Layers + 1))}
		at, want := w.find(k)
		if got, ok := s.Get(k); ok != want || ok && got != w[at] {
			return fmt.Errorf("get %v: %+v, %v; want present %v", k, got, ok, want)
		}
	}
	// Listing reads where entries are stored, and searching where they are indexed.
	return errors.Join(w.sameSet("all", s.All()), w.sameSet("search of everything", s.Search(Everything().Shape(), Filter{})))
}

func (w World) checkShape(s Subject, shape geom.Shape, f Filter) error {
	want := w.where(func(e *Entry) bool { return shape.Overlaps(e.Box) })
	keys := make([]Key, len(want))
	for i := range want {
		keys[i] = want[i].Key
	}
	appended := s.Append(shape, f)
	slices.SortFunc(appended, Key.compare)
	visited := World(s.Visit(f, shape.Overlaps)).where(func(e *Entry) bool { return shape.Overlaps(e.Box) })
	if err := errors.Join(
		differ("append", appended, keys),
		want.sameSet("search", s.Search(shape, f)),
		want.sameSet("visit", visited),
		differ("count", []int{s.Count(shape, f)}, []int{len(want)}),
		differ("any", []bool{s.Any(shape, f)}, []bool{len(want) > 0}),
	); err != nil {
		return fmt.Errorf("shape %+v, filter %+v: %w", shape, f, err)
	}
	return nil
}

func (w World) checkNearest(s Subject, g Gen, f Filter) error {
	p, k, limit := g.spot(w), pick(g, 0, 1, 2, 10, 300, math.MaxInt), pick(g, 0, 1, 5, 100, math.Inf(1))
	want := w.ranked(func(b geom.Box) (float64, bool) {
		d := b.Distance(p)
		return d, d <= limit
	})
	return differ(fmt.Sprintf("%d nearest to %v within %v, filter %+v", k, p, limit, f), s.Nearest(p, k, limit, f), want[:min(k, len(want))])
}

func (w World) checkRay(s Subject, ray geom.Ray, f Filter) error {
	want := w.ranked(ray.Hit)
	var first []Neighbor
	if hit, ok := s.FirstHit(ray, f); ok {
		first = append(first, hit)
	}
	if err := errors.Join(differ("cast", s.Cast(ray, f), want), differ("first hit", first, want[:min(1, len(want))])); err != nil {
		return fmt.Errorf("ray %+v, filter %+v: %w", ray, f, err)
	}
	return nil
}

func (w World) checkPairs(s Subject, f Filter) error {
	want, ok := w.pairs(200_000)
	if !ok {
		return nil
	}
	got := s.Pairs(f)
	for _, list := range [][]Pair{got, want} {
		slices.SortFunc(list, func(a, b Pair) int { return cmp.Or(a[0].compare(b[0]), a[1].compare(b[1])) })
	}
	return differ(fmt.Sprintf("pairs, filter %+v", f), got, want)
}
