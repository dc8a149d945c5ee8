package quadtree_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/quadtree"
)

// subject puts a tree's queries in the twin's terms.
type subject struct{ *quadtree.Tree }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func filter(f twin.Filter) quadtree.Filter {
	return quadtree.Filter{Any: f.Any, All: f.All, None: f.None}
}

func entry(e quadtree.Entry) twin.Entry {
	return twin.Entry{Key: twin.Key{ID: e.ID}, Box: e.Box, Categories: e.Categories}
}

func neighbors(list ...quadtree.Neighbor) (out []twin.Neighbor) {
	for _, n := range list {
		out = append(out, twin.Neighbor{Key: twin.Key{ID: n.ID}, Distance: n.Distance})
	}
	return out
}

func (s subject) Get(k twin.Key) (twin.Entry, bool) {
	e, ok := s.Tree.Get(k.ID)
	return entry(e), ok
}

func (s subject) All() (out []twin.Entry) {
	for e := range s.Tree.All() {
		out = append(out, entry(e))
	}
	return out
}

func (s subject) Append(shape geom.Shape, f twin.Filter) (out []twin.Key) {
	for _, id := range must(s.Tree.Append([]uint64{7}, shape, filter(f)))[1:] {
		out = append(out, twin.Key{ID: id})
	}
	return out
}

func (s subject) Search(shape geom.Shape, f twin.Filter) (out []twin.Entry) {
	for e, err := range s.Tree.Search(shape, filter(f)) {
		out = append(out, entry(must(e, err)))
	}
	return out
}

func (s subject) Count(shape geom.Shape, f twin.Filter) int {
	return must(s.Tree.Count(shape, filter(f)))
}

func (s subject) Any(shape geom.Shape, f twin.Filter) bool {
	return must(s.Tree.Any(shape, filter(f)))
}

func (s subject) Visit(f twin.Filter, enter func(geom.Box) bool) (out []twin.Entry) {
	s.Tree.Visit(filter(f), func(b geom.Box, _ int) bool { return enter(b) }, func(e quadtree.Entry) bool {
		out = append(out, entry(e))
		return true
	})
	return out
}

func (s subject) Nearest(p geom.Vec, k int, limit float64, f twin.Filter) []twin.Neighbor {
	return neighbors(must(s.Tree.Nearest([]quadtree.Neighbor{{Distance: math.Inf(1)}}, p, k, limit, filter(f)))[1:]...)
}

func (s subject) Cast(ray geom.Ray, f twin.Filter) []twin.Neighbor {
	return neighbors(must(s.Tree.Cast(nil, ray, filter(f)))...)
}

func (s subject) FirstHit(ray geom.Ray, f twin.Filter) (twin.Neighbor, bool) {
	n, ok, err := s.Tree.FirstHit(ray, filter(f))
	return neighbors(must(n, err))[0], ok
}

func (s subject) Pairs(f twin.Filter) (out []twin.Pair) {
	for a, b := range s.Tree.Pairs(filter(f)) {
		out = append(out, twin.Pair{{ID: a}, {ID: b}})
	}
	return out
}

func write(tree *quadtree.Tree, w twin.Write) error {
	switch w.Op {
	case twin.Add:
		return tree.Add(w.ID, w.Box, w.Categories)
	case twin.Update:
		return tree.Update(w.ID, w.Box, w.Categories)
	case twin.Put:
		return tree.Put(w.ID, w.Box, w.Categories&1, w.Categories&^1)
	case twin.Place:
		return tree.Place(w.ID, w.Box, w.Categories)
	case twin.Move:
		return tree.Move(w.ID, w.Box)
	case twin.Remove:
		return tree.Remove(w.ID)
	}
	if _, present := tree.Get(w.ID); tree.TryRemove(w.ID) != present {
		return errors.New("TryRemove disagrees with Get")
	}
	return nil
}

func TestTreeMatchesTwin(t *testing.T) {
	refusals := [...]error{twin.Exists: quadtree.ErrExists, twin.NotFound: quadtree.ErrNotFound}
	rapid.Check(t, func(t *rapid.T) {
		tree, model := &quadtree.Tree{NoSIMD: rapid.Bool().Draw(t, "plain")}, twin.Layer{}
		base := twin.Gen{Is3D: rapid.Bool().Draw(t, "3D"), Terrain: rapid.Map(rapid.IntRange(0, int(twin.Terrains)-1), toTerrain).Draw(t, "terrain")}
		for _, s := range rapid.SliceOfN(steps, 4, 20).Draw(t, "steps") {
			g := base.Seeded(s.Seed)
			writes := g.Writes(s.Pattern, s.First, s.Count, model)
			switch s.Action {
			case "write":
				for _, w := range writes {
					if err, want := write(tree, w), refusals[model.Apply(w)]; !errors.Is(err, want) {
						t.Fatalf("%+v: %v, want %v", w, err, want)
					}
				}
			case "rebuild":
				var entries []quadtree.Entry
				clear(model)
				for _, w := range g.Writes(twin.Fill, s.First, 2*s.Count, nil) {
					model.Apply(w)
					entries = append(entries, quadtree.Entry{ID: w.ID, Box: w.Box, Categories: w.Categories})
				}
				if err := tree.Rebuild(slices.Values(entries)); err != nil {
					t.Fatal(err)
				}
			case "clear":
				tree.Clear()
				clear(model)
			case "change terrain":
				base.Terrain, base.Is3D = twin.Terrain(g.IntN(int(twin.Terrains))), base.Is3D || g.IntN(4) == 0
			}
			if err := twin.Freeze(model).Check(subject{tree}, g); err != nil {
				t.Fatalf("after %+v: %v", s, err)
			}
		}
	})
}

func toTerrain(n int) twin.Terrain { return twin.Terrain(n) }

// step is small enough to shrink: its seed stands for the boxes and queries.
type step struct {
	Action       string
	Pattern      twin.Pattern
	First, Count int
	Seed         uint64
}

var steps = rapid.Custom(func(t *rapid.T) step {
	return step{
		Action:  rapid.SampledFrom([]string{"write", "write", "write", "rebuild", "write", "write", "change terrain", "clear"}).Draw(t, "action"),
		Pattern: twin.Pattern(rapid.IntRange(0, int(twin.Patterns)-1).Draw(t, "pattern")),
		First:   rapid.SampledFrom([]int{0, 0, 100, 1500}).Draw(t, "first"),
		Count:   rapid.SampledFrom([]int{1, 300, 2500, 20, 1000}).Draw(t, "count"),
		Seed:    rapid.Uint64().Draw(t, "seed"),
	}
})
