package trigger_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func pairEvent(kind trigger.Kind, a, b uint64) trigger.PairEvent {
	return trigger.PairEvent{Pair: zones.Pair{A: zones.Hit{ID: a}, B: zones.Hit{ID: b}}, Kind: kind}
}

func (r *pairRig) expect(want ...trigger.PairEvent) {
	r.t.Helper()
	if got := r.step(); !slices.Equal(got, want) {
		r.t.Fatalf("tick %d gave %v, want %v", r.tick, got, want)
	}
}

func (r *pairRig) is(err, want error) {
	r.t.Helper()
	if !errors.Is(err, want) {
		r.t.Fatalf("got %v, want %v", err, want)
	}
}

func TestPairsTouchExactly(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.ok(errors.Join(r.index.Put(2, geom.Rect(0, 0, 1, 1)), r.index.Put(1, geom.Rect(1, 1, 2, 2)),
		r.index.Put(3, geom.Rect(70, 0, 75.02750896, 1)), r.index.Put(4, geom.Rect(75.02751435, 0, 80, 1))))
	r.expect(pairEvent(trigger.Enter, 1, 2))
	a, b := zones.Hit{ID: 1}, zones.Hit{ID: 2}
	if !r.pairs.Overlapping(a, b) || !r.pairs.Overlapping(b, a) || r.pairs.Overlapping(a, a) || r.pairs.Overlapping(a, zones.Hit{ID: 2, Layer: 1}) {
		t.Error("Overlapping disagrees with the events")
	}
	r.ok(errors.Join(r.index.Remove(2), r.index.Add(2, geom.Rect(0, 0, 1, 1))))
	r.expect()
	r.ok(r.index.Remove(1))
	r.expect(pairEvent(trigger.Leave, 1, 2))
	if s := r.pairs.Stats(); s.Enters != 1 || s.Leaves != 1 || s.Evaluations != 3 || s.Pairs != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestPairsSearchOnlyLayersThatChanged(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	box, static := geom.Rect(0, 0, 1, 1), r.index.Layer("static")
	r.ok(errors.Join(static.Put(1, box), static.Put(2, box), r.index.Put(1, box)))
	for i, want := range []int{3, 0, 2} {
		if i == 2 {
			r.ok(r.index.Move(1, geom.Rect(0, 0, 2, 2)))
		}
		if r.step(); r.pairs.Stats().Searches != want || r.pairs.Stats().Pairs != 3 {
			t.Errorf("tick %d: %+v, want %d searches", r.tick, r.pairs.Stats(), want)
		}
	}
}

func TestTooManyPairsLosesNothing(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.ok(r.pairs.SetOptions(trigger.PairOptions{Limit: 1}))
	r.ok(errors.Join(r.index.Put(1, geom.Box{}), r.index.Put(2, geom.Box{})))
	r.expect(pairEvent(trigger.Enter, 1, 2))
	const crowd = 20_000 // two hundred million pairs
	for id := range uint64(crowd) {
		r.ok(r.index.Put(10+id, geom.Rect(5, 5, 5, 5)))
	}
	r.ok(r.index.Remove(1))
	for range 2 {
		r.is(r.pairs.Evaluate(r.tick, r.index.Fence(r.tick)).Wait(), trigger.ErrTooManyPairs)
	}
	for id := range uint64(crowd - 2) {
		r.ok(r.index.Remove(12 + id))
	}
	r.expect(pairEvent(trigger.Leave, 1, 2), pairEvent(trigger.Enter, 10, 11))
}

func TestPairsRefuseBadCalls(t *testing.T) {
	sched := pairScheduler(t)
	r, other := newPairRig(t, sched), newPairRig(t, sched)
	for _, o := range []trigger.PairOptions{
		{Limit: -1}, {Limit: 1<<28 + 1}, {Oriented: []*trigger.Volumes{nil}},
		{Oriented: []*trigger.Volumes{other.volumes}}, {Oriented: []*trigger.Volumes{r.volumes, r.volumes}},
	} {
		_, err := trigger.NewPairs(r.index, o)
		r.is(err, trigger.ErrPairs)
	}
	r.ok(r.pairs.Evaluate(5).Wait())
	r.is(r.pairs.Evaluate(4).Wait(), zones.ErrTick)
	r.index.Close()
	for _, err := range []error{
		r.pairs.Evaluate(6).Wait(), r.pairs.SetOptions(trigger.PairOptions{}),
		r.volumes.Sync().Wait(), r.volumes.Put(trigger.Volume{}), r.volumes.Remove(0),
	} {
		r.is(err, zones.ErrClosed)
	}
}

func TestLoadingTheIndexAloneGivesTheTrueDifference(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.ok(r.index.Put(1, geom.Box{}))
	r.expect()
	var save bytes.Buffer
	r.ok(r.index.Save(&save))
	r.ok(errors.Join(r.index.Put(2, geom.Box{}), r.volumes.Put(trigger.Volume{ID: 3})))
	r.tick = 50
	r.step()
	_, err := r.index.Load(&save)
	r.ok(err)
	r.tick = 1
	r.expect(pairEvent(trigger.Leave, 1, 2), pairEvent(trigger.Leave, 2, 3)) // volume 3 is back
}

func TestDamagedPairSectionsAreRefusedOrUsable(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.orient()
	for id := range uint64(3) {
		r.ok(r.volumes.Put(trigger.Volume{ID: id}))
	}
	r.step()
	r.ok(r.volumes.Remove(1))
	for _, s := range r.sections() {
		data, err := s.Save()
		r.ok(err)
		for n := range data {
			if _, err := s.Load(data[:n]); !errors.Is(err, zones.ErrCorrupt) {
				t.Fatalf("%s: the first %d of %d bytes gave %v", s.Name, n, len(data), err)
			}
			damaged := slices.Clone(data)
			damaged[n] ^= 0x41
			if install, err := s.Load(damaged); err == nil {
				install()
				r.tick += 1 << 8
				r.step()
			}
		}
	}
}

func TestPairsAndVolumesCanBeUsedDuringTicks(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.orient()
	var users sync.WaitGroup
	var left atomic.Int32
	left.Store(3)
	for user := range uint64(3) {
		users.Go(func() {
			defer left.Add(-1)
			for i := range uint64(200) {
				id := user*100 + i%7
				err := r.volumes.Put(trigger.Volume{ID: id, Transform: geom.Transform{Position: geom.Vec{X: float64(i % 5)}}})
				if i%3 == 0 {
					err = errors.Join(err, r.volumes.Remove(id), r.pairs.SetOptions(r.pairs.Options()))
				}
				for v := range r.volumes.All() {
					err = errors.Join(err, v.Bounds().Check())
				}
				if list := r.pairs.Append(nil); err != nil || len(slices.Compact(list)) != len(list) {
					t.Errorf("error %v, or a pair is listed twice", err)
				}
			}
		})
	}
	open := map[zones.Pair]bool{}
	for last := false; !last; {
		last = left.Load() == 0
		for _, e := range r.step() {
			if open[e.Pair] == (e.Kind == trigger.Enter) {
				t.Errorf("%v twice", e)
			}
			open[e.Pair] = e.Kind == trigger.Enter
		}
	}
	users.Wait()
	twin := pairTwin{}
	for v := range r.volumes.All() {
		twin[zones.Hit{ID: v.ID}] = pairTwinEntry{box: v.Bounds()}
	}
	if got, want := r.pairs.Append(nil), twin.pairs(trigger.PairOptions{}); !slices.Equal(got, want) || r.volumes.Len() != len(twin) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// pairSwarm fills a rig with n shapes that make about n pairs, and returns a
// function that moves them all to and fro and fences.
func pairSwarm(r *pairRig, n int, volumes bool) func() {
	rng, side := rand.New(rand.NewPCG(1, 2)), 2.83*math.Sqrt(float64(n))
	home, stride := make([]geom.Transform, n), make([]geom.Vec, n)
	for i := range home {
		home[i] = geom.Transform{Position: geom.Vec{X: side * rng.Float64(), Y: side * rng.Float64()}, Rotation: geom.Yaw(7 * rng.Float64())}
		stride[i] = geom.Vec{X: rng.Float64()/5 - 0.1, Y: rng.Float64()/5 - 0.1}
	}
	move := func(part jobs.Range) (err error) {
		batch := r.index.Batch()
		defer batch.Discard()
		for i := part.Lo; i < part.Hi && err == nil; i++ {
			at, category := home[i], uint64(1)
			at.Position = at.Position.Add(stride[i].Scale(float64(r.tick % 2)))
			if i%10 == 0 {
				category = 2
			}
			if p := at.Position; volumes {
				err = r.volumes.Put(trigger.Volume{ID: uint64(i), Size: geom.Vec{X: 3, Y: 1}, Transform: at, Categories: category})
			} else {
				err = batch.Put(uint64(i), geom.Rect(p.X, p.Y, p.X+2, p.Y+2), category)
			}
		}
		return errors.Join(err, batch.Commit())
	}
	return func() {
		r.tick++
		r.ok(r.sched.For(n, move).Wait())
		r.ok(r.index.Fence(r.tick).Wait())
	}
}

var pairModes = []string{"boxes", "against", "oriented"}

func (r *pairRig) swarm(mode string, n int) (move, evaluate func()) {
	switch mode {
	case "against":
		r.ok(r.pairs.SetOptions(trigger.PairOptions{Filter: zones.Filter{Any: 2}, Against: &zones.Filter{Any: 1}}))
	case "oriented":
		r.orient()
	}
	move, evaluate = pairSwarm(r, n, mode == "oriented"), func() { r.ok(r.pairs.Evaluate(r.tick).Wait()) }
	for range 8 {
		move()
		evaluate()
	}
	return move, evaluate
}

func TestSteadyTickAllocatesNothingPerPair(t *testing.T) {
	for _, mode := range pairModes {
		r := newPairRig(t, pairScheduler(t, jobs.WithExecutor(jobs.Inline(), 1)))
		move, evaluate := r.swarm(mode, 3000)
		// The index allocates a few times a tick, and more in checking mode.
		if allocs, s := testing.AllocsPerRun(6, func() { move(); evaluate() }), r.pairs.Stats(); allocs > 40 || s.Pairs < 400 || s.Leaves < 100 {
			t.Errorf("%s: %v allocations a tick with %+v", mode, allocs, s)
		}
	}
}

func BenchmarkPairs(b *testing.B) {
	for _, mode := range pairModes {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(mode, "/", n), func(b *testing.B) {
				r := newPairRig(b, pairScheduler(b))
				move, evaluate := r.swarm(mode, n)
				var spent float64
				b.ReportAllocs()
				for b.Loop() {
					move()
					evaluate()
					spent += float64(r.pairs.Stats().Duration)
				}
				b.ReportMetric(spent/float64(b.N), "evaluate-ns/op")
				b.ReportMetric(float64(r.pairs.Stats().Pairs), "pairs")
			})
		}
	}
}
