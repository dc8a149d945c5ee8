package upkeep_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/simd"
)

func newRunner(t testing.TB) parallel.Runner {
	sched := jobs.New(jobs.WithWorkers(3))
	t.Cleanup(func() { sched.Close() })
	return jobrun.NewRunner(sched, "")
}

// state is a published view and what it should hold, stamps aside.
type state struct {
	view store.View
	want map[uint64]write.Record
}

// TestHistories drives every way of writing, in bursts of every size, while
// old versions are held and recycled at random.
func TestHistories(t *testing.T) {
	seeds := uint64(24)
	if testing.Short() {
		seeds = 4
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { history(t, seed) })
	}
}

func history(t *testing.T, seed uint64) {
	rng, runner := rand.New(rand.NewPCG(seed, 0)), newRunner(t)
	var held []state
	opts := tree.Options{Margin: float64(seed % 3), Pinned: func(v *store.Version) bool {
		return slices.ContainsFunc(held, func(s state) bool { return s.view.Base == v })
	}}
	if seed%4 != 3 {
		opts.Kernels = kernel.Set(simd.Best())
	}
	tr, want := tree.New(opts), map[uint64]write.Record{}
	steps := 60
	if testing.Short() {
		steps = 20
	}
	for step := range steps {
		writes := randomWrites(rng, want, seed%2 == 1 && step > 10)
		var chunks write.Chunks
		var refused, wantRefused []write.Refusal
		how := rng.IntN(3)
		for _, w := range writes {
			r, present := want[w.ID]
			present, err := r.Apply(present, &w, 0)
			if delete(want, w.ID); present {
				want[w.ID] = r
			}
			if err != nil {
				wantRefused = append(wantRefused, write.Refusal{ID: w.ID, Op: w.Op, Err: err})
			}
			if how != 0 {
				chunks.Append(w.Op, w.ID, &w.Box, w.Categories)
			} else if err := tr.Edit(&w); err != nil {
				refused = append(refused, write.Refusal{ID: w.ID, Op: w.Op, Err: err})
			}
		}
		switch how {
		case 1:
			refused = tr.Apply(runner, chunks)
		case 2:
			refused = tr.Commit(runner, chunks)
		}
		if !slices.Equal(refused, wantRefused) {
			t.Fatalf("step %d: %d refusals, want %d", step, len(refused), len(wantRefused))
		}
		if err := check(tr); err != nil {
			t.Fatalf("step %d: %v", step, err)
		}
		now := state{tr.Publish(), maps.Clone(want)}
		if held = append(held, now); step%3 == 0 {
			old := held[rng.IntN(len(held))]
			checkView(t, rng, old)
			checkDiff(t, old, now)
		}
		held = slices.DeleteFunc(held, func(s state) bool { return s.view != now.view && rng.IntN(3) > 0 })
	}
}

func randomWrites(rng *rand.Rand, have map[uint64]write.Record, hasZ bool) []write.Write {
	const ids = 8000
	writes := make([]write.Write, []int{1, 8, 100, 250, 1500, ids}[rng.IntN(6)])
	style, first := rng.IntN(8), rng.Uint64N(ids)
	centre := geom.Vec{X: rng.Float64() * 1000, Y: rng.Float64() * 1000}
	for i := range writes {
		w := &writes[i]
		w.ID, w.Op = (first+uint64(i))%ids, write.OpPut
		w.Categories = have[w.ID].Categories
		p := geom.Vec{X: rng.Float64() * 1000, Y: rng.Float64() * 1000}
		switch style {
		case 0, 1: // small steps, in order
			if r, ok := have[w.ID]; ok {
				p = r.Box.Min.Add(geom.Vec{X: rng.NormFloat64() * 3, Y: rng.NormFloat64() * 3})
			}
		case 2: // anything, often twice
			w.ID, w.Op, w.Categories = (first+rng.Uint64N(uint64(len(writes))))%ids, write.Op(rng.IntN(9)), rng.Uint64N(4)
		case 3:
			p = centre
		case 4:
			w.Op = write.OpTryRemove
		case 5: // sorted
			p = centre.Add(geom.Vec{X: float64(i)})
		case 6:
			if rng.IntN(50) == 0 {
				p.X = math.Pow(-10, float64(rng.IntN(300)))
			}
		}
		if p.Z = 0; hasZ && style != 3 {
			p.Z = float64(w.ID % 200)
		}
		w.Box = geom.Box{Min: p, Max: p.Add(geom.Vec{X: float64(w.ID % 3), Y: float64(w.ID % 2)})}
	}
	return writes
}

func checkView(t *testing.T, rng *rand.Rand, s state) {
	t.Helper()
	got := map[uint64]write.Record{}
	for r := range s.view.All() {
		r.TeleportStamp = 0
		got[r.ID] = r
	}
	if !maps.Equal(got, s.want) || s.view.Len() != len(got) {
		t.Fatalf("view has %d entries and claims %d, want %d or other values", len(got), s.view.Len(), len(s.want))
	}
	for range 5 {
		x, y := rng.Float64()*1000, rng.Float64()*1000
		shape := []geom.Shape{geom.Area(x, y, x+200, y+200), geom.Sphere(geom.Vec{X: x, Y: y}, 200)}[rng.IntN(2)]
		f := store.Filter{None: rng.Uint64N(3), SkipDisabled: rng.IntN(2) == 0}
		var scan query.Scan
		scan.Set(&shape, f)
		var want []uint64
		for id, r := range s.want {
			if f.Admits(&r) && shape.Overlaps(r.Box) {
				want = append(want, id)
			}
		}
		scan.Start(&s.view)
		got := scan.AppendIDs(nil)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("query finds %d, want %d or other IDs", len(got), len(want))
		}
	}
}

func checkDiff(t *testing.T, from, to state) {
	t.Helper()
	d, got, seen := query.Diff{From: &from.view, To: &to.view}, maps.Clone(from.want), map[uint64]bool{}
	for part := range d.Parts() {
		d.Each(part, new(query.Change), func(c *query.Change) {
			old, was := got[c.ID()]
			c.Old.TeleportStamp, c.New.TeleportStamp = 0, 0
			if seen[c.ID()] || was != c.Was || old != c.Old {
				t.Fatalf("change %+v is repeated, or does not start from %+v", c, old)
			}
			seen[c.ID()] = true
			if delete(got, c.ID()); c.Is {
				got[c.ID()] = c.New
			}
		})
	}
	if size := d.Size(math.MaxInt); !maps.Equal(got, to.want) || 2*size < len(seen) {
		t.Fatalf("%d changes, estimated at %d, do not lead to the later view", len(seen), size)
	}
}
