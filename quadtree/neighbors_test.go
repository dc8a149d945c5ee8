package quadtree_test

import (
	"errors"
	"math"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/quadtree"
)

func readLists(t *testing.T, l *quadtree.Lists) []twin.List {
	lists := make([]twin.List, l.Len())
	for i := range lists {
		lists[i].Of.ID = l.Entry(i)
		if at, ok := l.Find(l.Entry(i)); !ok || at != i {
			t.Fatalf("list %d is found at %d, %v", i, at, ok)
		}
		for _, id := range l.IDs(i) {
			lists[i].Results = append(lists[i].Results, twin.Neighbor{Key: twin.Key{ID: id}})
		}
		for j, d := range l.Distances(i) {
			lists[i].Results[j].Distance = d
		}
	}
	return lists
}

func TestNeighborsAndSortedQueriesMatchTwin(t *testing.T) {
	var lists quadtree.Lists
	for seed := range 2 * twin.Terrains {
		g := twin.Gen{Terrain: seed / 2, Is3D: seed%2 == 1}.Seeded(uint64(seed))
		tree, model := new(quadtree.Tree), twin.Layer{}
		for _, pattern := range []twin.Pattern{twin.Fill, twin.Mix, twin.Drift, twin.Drain} {
			for _, w := range g.Writes(pattern, 0, 500, model) {
				if err := write(tree, w); (model.Apply(w) == twin.Done) != (err == nil) {
					t.Fatalf("%+v: %v", w, err)
				}
			}
			w := twin.Freeze(model)
			q := g.NeighborSearch(w)
			err := tree.FindNeighbors(&lists, quadtree.NeighborOptions{Of: filter(q.Of), Among: filter(q.Among), Within: q.Within, K: q.K, Distances: q.Distances})
			shapes, _, f := g.Queries(w, 1)
			var sorted []twin.Neighbor
			for _, id := range must(tree.AppendSorted([]uint64{math.MaxUint64 / 2}, shapes[0], filter(f)))[1:] {
				sorted = append(sorted, twin.Neighbor{Key: twin.Key{ID: id}})
			}
			if err = errors.Join(err, w.CheckNeighbors(readLists(t, &lists), q, 50), w.CheckInShape(sorted, shapes[0], f)); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
}

func TestAFailedSearchLeavesNoNeighbors(t *testing.T) {
	tree, lists := new(quadtree.Tree), quadtree.Lists{Limit: 5}
	for id := range uint64(3) {
		if err := tree.Add(id, geom.Box{}); err != nil {
			t.Fatal(err)
		}
	}
	for o, want := range map[quadtree.NeighborOptions]error{{}: quadtree.ErrTooManyResults, {K: -1}: geom.ErrInvalid, {Within: -1}: geom.ErrInvalid} {
		if err := tree.FindNeighbors(&lists, quadtree.NeighborOptions{K: 1}); err != nil || lists.Len() != 3 {
			t.Fatalf("%d lists, %v", lists.Len(), err)
		}
		if err := tree.FindNeighbors(&lists, o); !errors.Is(err, want) || lists.Len() != 0 {
			t.Errorf("%+v: %d lists and %v, want %v", o, lists.Len(), err, want)
		}
	}
	if err := tree.FindNeighbors(nil, quadtree.NeighborOptions{}); !errors.Is(err, geom.ErrInvalid) {
		t.Errorf("nil lists: %v", err)
	}
}
