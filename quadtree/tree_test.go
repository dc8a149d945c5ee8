package quadtree_test

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/quadtree"
)

func ok(t *testing.T, err error) {
	if err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

func cell(i int) geom.Box {
	x, y := float64(i%100), float64(i/100)
	return geom.Rect(x, y, x+1, y+1)
}

func grid(t *testing.T, n int) *quadtree.Tree {
	tree := new(quadtree.Tree)
	for i := range n {
		ok(t, tree.Add(uint64(i), cell(i), 1<<(i/2500)))
	}
	return tree
}

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestKnownHardInputs(t *testing.T) {
	for _, c := range twin.Cases() {
		for _, plain := range []bool{false, true} {
			t.Run(fmt.Sprint(c.Name, " plain ", plain), func(t *testing.T) {
				tree := &quadtree.Tree{NoSIMD: plain}
				for _, w := range c.Writes {
					ok(t, write(tree, w))
				}
				ok(t, c.Check(subject{tree}))
				tree.Visit(quadtree.Filter{}, func(_ geom.Box, depth int) bool {
					if depth > 5 {
						t.Fatalf("depth %d", depth)
					}
					return true
				}, func(quadtree.Entry) bool { return true })
			})
		}
	}
}

func TestBadValuesChangeNothing(t *testing.T) {
	var tree quadtree.Tree
	nan, f, good := math.NaN(), quadtree.Filter{}, quadtree.Entry{ID: 1, Box: geom.Rect(25, 40, 25, 40)}
	ok(t, tree.Add(good.ID, good.Box))
	second := func(_ any, err error) error { return err }
	var errs []error
	for _, b := range []geom.Box{geom.Rect(nan, nan, nan, nan), geom.Rect(0, 0, math.Inf(1), 0), geom.Rect(167, 0, -66.9, 1)} {
		errs = append(errs, tree.Add(2, b), tree.Put(1, b), tree.Update(1, b), tree.Move(1, b),
			tree.Rebuild(slices.Values([]quadtree.Entry{{ID: 2}, {ID: 3, Box: b}})))
	}
	for _, s := range []geom.Shape{geom.Circle(geom.Vec{X: nan, Y: nan}, 1), geom.Sphere(geom.Vec{}, -1), {}} {
		errs = append(errs, second(tree.Append(nil, s, f)), second(tree.Count(s, f)), second(tree.Any(s, f)), nil)
		for _, err := range tree.Search(s, f) {
			errs[len(errs)-1] = err
		}
	}
	_, _, first := tree.FirstHit(geom.Ray{}, f)
	errs = append(errs, first, second(tree.Cast(nil, geom.NewRay(geom.Vec{}, geom.Vec{}), f)), second(tree.Nearest(nil, geom.Vec{Y: nan}, 1, 1, f)),
		second(tree.Nearest(nil, geom.Vec{}, -1, 1, f)), second(tree.Nearest(nil, geom.Vec{}, 1, nan, f)), second(tree.Nearest(nil, geom.Vec{}, 1, -1, f)))
	for i, err := range errs {
		if !errors.Is(err, geom.ErrInvalid) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	if err := tree.Rebuild(slices.Values([]quadtree.Entry{{ID: 2}, {ID: 2}})); !errors.Is(err, quadtree.ErrExists) {
		t.Errorf("rebuild with a repeated ID: %v", err)
	}
	if all, found := slices.Collect(tree.All()), must(tree.Count(geom.Area(20, 30, 50, 70), f)); !slices.Equal(all, []quadtree.Entry{good}) || found != 1 {
		t.Errorf("the tree holds %v, and finds %d", all, found)
	}
}

func TestIteratorsStopAndCatchWrites(t *testing.T) {
	var f quadtree.Filter
	tree := grid(t, 1000)
	for name, iterate := range map[string]func(body func() bool){
		"all": func(body func() bool) { tree.All()(func(quadtree.Entry) bool { return body() }) },
		"search": func(body func() bool) {
			tree.Search(geom.Area(0, 0, 99, 99), f)(func(quadtree.Entry, error) bool { return body() })
		},
		"pairs": func(body func() bool) { tree.Pairs(f)(func(_, _ uint64) bool { return body() }) },
		"visit": func(body func() bool) {
			tree.Visit(f, func(geom.Box, int) bool { return true }, func(quadtree.Entry) bool { return body() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, stopAt := range []int{1, 300} {
				calls := 0
				if iterate(func() bool { calls++; return calls < stopAt }); calls != stopAt {
					t.Errorf("%d calls, want %d", calls, stopAt)
				}
			}
			defer func() {
				if got := recover(); got != "quadtree: tree written during iteration" {
					t.Errorf("recovered %v", got)
				}
			}()
			iterate(func() bool { return tree.Move(1, cell(1)) == nil })
		})
	}
}

func TestManyGoroutinesMayQuery(t *testing.T) {
	tree, model, g := new(quadtree.Tree), twin.Layer{}, twin.Gen{}.Seeded(1)
	for _, w := range g.Writes(twin.Fill, 0, 2000, nil) {
		model.Apply(w)
		ok(t, write(tree, w))
	}
	var all sync.WaitGroup
	for seed := range uint64(4) {
		all.Go(func() {
			if err := twin.Freeze(model).Check(subject{tree}, g.Seeded(seed)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

// work counts the nodes and entries that a search has to look at.
func work(tree *quadtree.Tree, f quadtree.Filter, b geom.Box) (n int) {
	tree.Visit(f, func(node geom.Box, _ int) bool { n++; return node.Overlaps(b) }, func(quadtree.Entry) bool { n++; return true })
	return n
}

func TestFiltersPruneSubtrees(t *testing.T) {
	tree := grid(t, 10_000) // four bands, one category each
	nodes := func(f quadtree.Filter) (n int) {
		tree.Visit(f, func(geom.Box, int) bool { n++; return true }, func(quadtree.Entry) bool { return true })
		return n
	}
	all := nodes(quadtree.Filter{})
	for _, f := range []quadtree.Filter{{Any: 2}, {All: 8}, {None: 7}} {
		if n := nodes(f); n > all*2/3 {
			t.Errorf("%+v enters %d nodes of %d", f, n, all)
		}
	}
}

// Whatever happened to a tree, searching it is not much more work than
// searching a fresh one of evenly spread boxes.
func TestWorkDoesNotDependOnHistory(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes half a million writes")
	}
	const n = 10_000
	type put = func(id int, b geom.Box)
	g := twin.Gen{}.Seeded(1)
	fill := func(put put, box func() geom.Box) {
		for id := range n {
			put(id, box())
		}
	}
	cost := func(history func(put)) (total int) {
		var tree quadtree.Tree
		history(func(id int, b geom.Box) { ok(t, tree.Put(uint64(id), b)) })
		for id := 10; id < n; id += n / 200 {
			e, _ := tree.Get(uint64(id))
			total += work(&tree, quadtree.Filter{}, e.Box)
		}
		return total / 200
	}
	fresh := cost(func(put put) { fill(put, g.Box) })
	if fresh > n/40 {
		t.Fatalf("a search of a fresh tree looks at %d things", fresh)
	}
	for name, history := range map[string]func(put){
		"one far outlier": func(put put) { put(n, geom.Rect(1e300, 0, 1e300, 0)); fill(put, g.Box) },
		"world-sized boxes": func(put put) {
			fill(put, g.Box)
			for id := range 10 {
				put(id, geom.Rect(-1e9*float64(id+1), -1e9, 1e9, 1e9))
			}
		},
		"XZ plane":      func(put put) { fill(put, twin.Gen{Terrain: twin.Upright, Is3D: true}.Seeded(1).Box) },
		"filled volume": func(put put) { fill(put, twin.Gen{Is3D: true}.Seeded(1).Box) },
		"far from zero": func(put put) { fill(put, twin.Gen{Terrain: twin.Remote}.Seeded(1).Box) },
		"sorted input": func(put put) {
			for id := range n {
				put(id, geom.Rect(float64(id), 0, float64(id), 1))
			}
		},
		"teleports": func(put put) {
			for range 10 * n {
				put(g.IntN(n), g.Box())
			}
			fill(put, g.Box)
		},
		"a burst that disperses": func(put put) {
			for step := range 20 {
				outward := twin.Gen{}.Seeded(2)
				fill(put, func() geom.Box { return geom.Point(outward.Box().Min.Scale(float64(step) / 20)) })
			}
		},
	} {
		if got := cost(history); got > 3*fresh {
			t.Errorf("%s: a search looks at %d things, against %d", name, got, fresh)
		}
	}
}

func TestFlatDataStoresNoHeights(t *testing.T) {
	const n = 20_000
	size := func(z float64) int64 {
		var tree quadtree.Tree
		start := liveHeap()
		for i := range n {
			ok(t, tree.Add(uint64(i), cell(i).Translate(geom.Vec{Z: z})))
		}
		defer runtime.KeepAlive(&tree)
		return liveHeap() - start
	}
	// Two float64s for each entry, apart from their float32 copies.
	if flat, tall := size(0), size(1); tall-flat < 16*n {
		t.Errorf("%d bytes in 2D, and %d in 3D", flat, tall)
	}
}

func TestMemoryIsGivenBack(t *testing.T) {
	n, rounds := 100_000, 10
	if testing.Short() {
		n, rounds = 10_000, 3
	}
	var tree quadtree.Tree
	var first int64
	start := liveHeap()
	for round := range rounds {
		for i := range n {
			ok(t, tree.Add(uint64(round*n+i), cell(i)))
		}
		full := liveHeap() - start
		for i := range n {
			ok(t, tree.Remove(uint64(round*n+i)))
		}
		if round == 0 {
			first = full
		}
		if empty := liveHeap() - start; full > first*5/4 || empty > first/20+200_000 {
			t.Fatalf("round %d: %d bytes full and %d empty; at first %d", round, full, empty, first)
		}
	}
	runtime.KeepAlive(&tree)
}

func TestQueriesDoNotAllocate(t *testing.T) {
	tree, f, at := grid(t, 3000), quadtree.Filter{Any: 1}, geom.Vec{X: 20.3, Y: 10.7}
	ids, near, ray := make([]uint64, 0, 1000), make([]quadtree.Neighbor, 0, 1000), geom.NewRay(geom.Vec{X: -1, Y: 0.5}, geom.Vec{X: 1})
	for name, query := range map[string]func() (found int){
		"get":       func() int { e, _ := tree.Get(5); return int(e.ID) },
		"append":    func() int { return len(must(tree.Append(ids, geom.Circle(at, 5), f))) },
		"count":     func() int { return must(tree.Count(geom.RotatedRect(at, 1, 5, 9), f)) },
		"nearest":   func() int { return len(must(tree.Nearest(near, at, 50, math.Inf(1), f))) },
		"cast":      func() int { return len(must(tree.Cast(near, ray, f))) },
		"first hit": func() int { hit, _, err := tree.FirstHit(ray, f); return int(must(hit, err).Distance) },
		"visit":     func() int { return work(tree, f, geom.Point(at)) },
		"any": func() (n int) {
			if must(tree.Any(geom.Sphere(at, 3), f)) {
				n++
			}
			return n
		},
		"search": func() (n int) {
			for _, err := range tree.Search(geom.Trapezoid(at, 1, 1, 1, 9), f) {
				ok(t, err)
				n++
			}
			return n
		},
		"all": func() (n int) {
			for range tree.All() {
				n++
			}
			return n
		},
		"pairs": func() (n int) {
			for range tree.Pairs(f) {
				n++
			}
			return n
		},
	} {
		if found, allocs := query(), testing.AllocsPerRun(20, func() { query() }); found == 0 || allocs != 0 {
			t.Errorf("%s: %d found, with %v allocations", name, found, allocs)
		}
	}
}
