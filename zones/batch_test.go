package zones_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// TestMoveAllIsMoveForEach gives two indexes the same lists, good and bad, among
// other writes.
func TestMoveAllIsMoveForEach(t *testing.T) {
	const n = 5000
	odd := []geom.Box{
		geom.Rect(math.NaN(), 0, 1, 1), geom.Rect(2, 0, 1, 1), geom.Rect(0, 0, 1, math.Inf(1)), {Min: geom.Vec{Z: 1}},
		{Max: geom.Vec{Z: math.Inf(1)}}, geom.Rect(-1e308, 0, 1e308, 1), {Max: geom.Vec{X: 1, Y: 1, Z: 2}},
	}
	rapid.Check(t, func(rt *rapid.T) {
		mode, plain := zones.Mode(rapid.IntRange(0, 1).Draw(rt, "mode")), rapid.Bool().Draw(rt, "plain")
		oddShare := rapid.SampledFrom([]float64{0, 0.001, 0.3, 1}).Draw(rt, "odd")
		odd := odd[:rapid.IntRange(1, len(odd)).Draw(rt, "kinds")]
		counts := rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 7, 8, 9, 300, 2048, n + 10}), 1, 3).Draw(rt, "counts")
		seed := rapid.Uint64().Draw(rt, "seed")

		play := func(moveAll func(b zones.Batch, ids []uint64, boxes []geom.Box) error) (log []string, entries []zones.Entry) {
			var opts []zones.Option
			if plain {
				opts = append(opts, zones.WithoutSIMD())
			}
			r, rng := newRig(t, opts...), rand.New(rand.NewPCG(seed, 0))
			defer r.Close()
			layer := r.layer("moved", mode)
			r.fill(layer, n, 0)
			r.step()
			b := layer.Batch()
			for _, count := range counts {
				ids, boxes := make([]uint64, count), make([]geom.Box, count)
				for i, first := 0, rng.IntN(5); i < count; i++ {
					if ids[i], boxes[i] = uint64(first+i), gridBox(first+i, rng.Float64()); rng.Float64() < oddShare {
						boxes[i] = odd[rng.IntN(len(odd))]
					}
				}
				if log = append(log, fmt.Sprint(moveAll(b, ids, boxes))); rng.IntN(2) == 0 {
					r.ok(b.Put(rng.Uint64N(10), dotAt(1), 4))
				}
			}
			log = append(log, fmt.Sprint(b.Commit(), r.step().Rejected))
			snap := r.Snapshot()
			defer snap.Release()
			for id := range uint64(n) {
				entries = append(entries, sure(snap.Get(zones.Hit{ID: id, Layer: layer.ID()})))
			}
			return log, entries
		}
		gotLog, got := play(func(b zones.Batch, ids []uint64, boxes []geom.Box) error {
			n, err := b.MoveAll(ids, boxes)
			if n != len(ids) {
				rt.Fatalf("it got through %d of %d", n, len(ids))
			}
			return err
		})
		wantLog, want := play(func(b zones.Batch, ids []uint64, boxes []geom.Box) error {
			var errs []error
			for i, id := range ids {
				errs = append(errs, b.Move(id, boxes[i]))
			}
			return errors.Join(errs...)
		})
		if !slices.Equal(gotLog, wantLog) || !slices.Equal(got, want) {
			rt.Fatalf("the errors agree: %v; the entries agree: %v", slices.Equal(gotLog, wantLog), slices.Equal(got, want))
		}
	})
}

func TestMoveAllRefusals(t *testing.T) {
	const limit = 100
	r := newRig(t, zones.WithStagingLimit(limit))
	ids, boxes := make([]uint64, 3000), make([]geom.Box, 3000)
	for i := range ids {
		ids[i] = uint64(i)
	}
	refused := func(b zones.Batch, ids []uint64, boxes []geom.Box, through int, want error) {
		t.Helper()
		if n, err := b.MoveAll(ids, boxes); n != through || !errors.Is(err, want) {
			t.Fatalf("it got through %d with %v, want %d with %v", n, err, through, want)
		}
	}
	boxes[3].Min.X = math.NaN()
	for range limit { // batches of nothing but bad boxes use none of the limit
		b := r.Batch()
		refused(b, ids[:2], boxes[:3], 0, geom.ErrInvalid)
		refused(b, ids[3:4], boxes[3:4], 1, geom.ErrInvalid)
		r.ok(b.Commit())
	}

	b := r.Batch()
	n, err := b.MoveAll(ids, boxes)
	r.is(err, zones.ErrBacklog)
	r.is(err, geom.ErrInvalid)
	r.ok(b.Commit())
	if taken := r.step().Writes; taken != n-1 || taken < limit || taken > 2*limit {
		t.Errorf("it got through %d, one of them bad, and staged %d under a limit of %d", n, taken, limit)
	}
	refused(b, nil, nil, 0, zones.ErrReleased)
	refused(zones.Batch{}, ids, boxes, 0, zones.ErrReleased)

	b = r.Batch()
	r.Close()
	refused(b, ids, boxes, 0, zones.ErrClosed)
}

// TestTicksLargerThanTheCache passes the size from which writes take another way to memory.
func TestTicksLargerThanTheCache(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a third of a million entries")
	}
	const n = store.StreamLeast + 9999
	r := newRig(t)
	r.fill(r, n, 0)
	ids, boxes := make([]uint64, n), make([]geom.Box, n)
	for range 5 {
		r.step()
		for i := range ids {
			ids[i], boxes[i] = uint64(i), gridBox(i, float64(r.tick*uint64(i%3))/4)
		}
		r.ok(r.sched.ForWith(jobs.Options{Grain: 7777}, n, func(part jobs.Range) error {
			b := r.Batch()
			_, err := b.MoveAll(ids[part.Lo:part.Hi], boxes[part.Lo:part.Hi])
			return errors.Join(err, b.Commit())
		}).Wait())
	}
	r.step()
	snap := r.Snapshot()
	defer snap.Release()
	var hits []zones.Hit
	for id, box := range boxes {
		if e := sure(snap.Get(zones.Hit{ID: uint64(id)})); e.Box != box {
			t.Fatalf("entry %d is at %v, want %v", id, e.Box, box)
		}
		if hits = sure(snap.Append(hits[:0], geom.Point(box.Center()).Shape(), zones.Filter{})); !slices.Equal(hits, []zones.Hit{{ID: uint64(id)}}) {
			t.Fatalf("the centre of entry %d finds %v", id, hits)
		}
	}
}
