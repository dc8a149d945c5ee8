package trigger_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// regionRig is an index with regions, stepped by hand.
type regionRig struct {
	testing.TB
	*zones.Index
	regions *trigger.Regions
	tick    uint64
}

func newRegionRig(t testing.TB, opts ...jobs.Option) *regionRig {
	sched := jobs.New(opts...)
	t.Cleanup(func() { sched.Close() })
	index := zones.New(sched)
	return &regionRig{TB: t, Index: index, regions: trigger.NewRegions(index)}
}

func (r *regionRig) ok(errs ...error) {
	if r.Helper(); errors.Join(errs...) != nil {
		r.Fatal(errors.Join(errs...))
	}
}

func (r *regionRig) create(def trigger.Region) trigger.Handle {
	r.Helper()
	h, err := r.regions.Create(def)
	r.ok(err)
	return h
}

func (r *regionRig) advance() error {
	r.tick++
	return r.regions.Evaluate(r.tick, r.Fence(r.tick)).Wait()
}

// step runs a tick and expects events such as "enter 1, leave 2".
func (r *regionRig) step(want string) {
	r.Helper()
	r.ok(r.advance())
	r.shows(want)
}

func (r *regionRig) shows(want string) {
	r.Helper()
	var got []string
	for e := range r.regions.Events() {
		got = append(got, fmt.Sprint(e.Kind, " ", e.ID))
	}
	if strings.Join(got, ", ") != want {
		r.Fatalf("tick %d: events %q, want %q", r.tick, got, want)
	}
}

func dot(x, y float64) geom.Box { return geom.Rect(x, y, x, y) }

func TestRegionGivesOneLeave(t *testing.T) {
	for name, remove := range map[string]func(*regionRig, trigger.Handle) error{
		"removed":    func(r *regionRig, _ trigger.Handle) error { return r.Remove(1) },
		"disabled":   func(r *regionRig, _ trigger.Handle) error { return r.Disable(1) },
		"masked out": func(r *regionRig, _ trigger.Handle) error { return r.Update(1, dot(10, 10), 2) },
		"destroyed":  func(r *regionRig, h trigger.Handle) error { return r.regions.Destroy(h) },
		"added again outside": func(r *regionRig, _ trigger.Handle) error {
			return errors.Join(r.Remove(1), r.Add(1, dot(50, 50), 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRegionRig(t)
			h := r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10), Filter: zones.Filter{Any: 1}})
			r.ok(r.Add(1, dot(10, 10), 1)) // touching is inside
			r.step("enter 1")
			r.ok(r.Remove(1), r.Add(1, dot(5, 5), 1))
			r.step("")
			r.ok(remove(r, h))
			r.step("leave 1")
			r.step("")
		})
	}
}

func TestRegionResized(t *testing.T) {
	r := newRegionRig(t)
	h := r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10)})
	r.ok(r.Add(1, dot(9, 9)))
	r.step("enter 1")
	r.ok(r.regions.Update(h, trigger.Region{Shape: geom.Area(0, 0, 5, 5)}))
	r.step("leave 1")
	r.ok(r.regions.Update(h, trigger.Region{Shape: geom.Area(0, 0, 10, 10)}))
	r.step("enter 1")
}

func TestRegionTunnelling(t *testing.T) {
	r := newRegionRig(t)
	r.create(trigger.Region{Shape: geom.Area(10, 0, 10.1, 10), Swept: true})
	r.ok(r.Add(1, dot(0, 5)))
	r.step("")
	r.ok(r.Move(1, dot(20, 5)))
	r.step("enter 1, leave 1")
	r.ok(r.Teleport(1, dot(0, 5)))
	r.step("")
	r.ok(r.Remove(1), r.Add(1, dot(20, 5)))
	r.step("")
	r.ok(r.Teleport(1, dot(30, 5)), r.Teleport(1, dot(0, 5))) // two jumps do not cancel
	r.step("")
	r.ok(r.Move(1, dot(20, 5)))
	r.step("enter 1, leave 1")
}

func TestRegionFlicker(t *testing.T) {
	r := newRegionRig(t)
	r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10), ExitMargin: 0.5})
	r.ok(r.Add(1, dot(9.9, 5)))
	r.step("enter 1")
	for i := range 100 {
		r.ok(r.Move(1, dot([]float64{10.1, 9.9}[i%2], 5)))
		r.step("")
	}
	r.ok(r.Move(1, dot(10.6, 5)))
	r.step("leave 1")
}

func TestRegionDwellSwitchedOn(t *testing.T) {
	r := newRegionRig(t)
	def := trigger.Region{Shape: geom.Area(0, 0, 10, 10)}
	h := r.create(def)
	r.ok(r.Add(1, dot(5, 5)))
	r.step("enter 1")
	def.Dwell = 2
	r.ok(r.regions.Update(h, def))
	for _, want := range []string{"", "", "dwell 1", ""} {
		r.step(want)
	}
}

func TestRegionOrderIsStable(t *testing.T) {
	var want []string
	for range 3 {
		for id := range 100 {
			want = append(want, fmt.Sprint("enter ", id))
		}
	}
	for _, workers := range []jobs.Option{
		jobs.WithWorkers(1), jobs.WithWorkers(2), jobs.WithWorkers(8),
		jobs.WithExecutor(jobs.Goroutines(), 3), jobs.WithExecutor(jobs.Group(nil), 2), jobs.WithExecutor(jobs.Inline(), 1),
	} {
		r := newRegionRig(t, workers)
		for i := range 3 {
			r.create(trigger.Region{Shape: geom.Circle(geom.Vec{X: float64(-i)}, 200)})
		}
		for id := range uint64(100) {
			r.ok(r.Add(id*37%100, dot(float64(id), 0)))
		}
		r.step(strings.Join(want, ", "))
	}
}

func TestRegionAfterRestart(t *testing.T) {
	r, next := newRegionRig(t), newRegionRig(t)
	h := r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10)})
	r.ok(r.Add(1, dot(5, 5)))
	r.step("enter 1")
	var file bytes.Buffer
	r.ok(r.Save(&file, r.regions.Section("r", nil)))
	tick, err := next.Load(&file, next.regions.Section("r", nil))
	next.tick = tick
	next.ok(err)
	next.step("")
	if s, err := next.regions.Status(h); err != nil || s.Stays != 1 {
		t.Errorf("status %+v, %v; want one Stay", s, err)
	}
}

func TestRegionTicksGoBackOnlyThroughLoad(t *testing.T) {
	r := newRegionRig(t)
	r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10), Every: 50})
	var empty bytes.Buffer
	r.ok(r.Save(&empty), r.Add(1, dot(5, 5)))
	r.tick = 100
	r.step("enter 1")
	if err := r.regions.Evaluate(7).Wait(); !errors.Is(err, zones.ErrTick) {
		t.Fatalf("going back: %v", err)
	}
	var err error
	r.tick, err = r.Load(&empty)
	r.ok(err)
	r.step("leave 1")
}

func TestRegionsAreStaggered(t *testing.T) {
	r := newRegionRig(t)
	for i := range 10_000 {
		r.create(trigger.Region{Shape: geom.Circle(geom.Vec{X: float64(i)}, 1), Every: 10})
	}
	for tick := 1; tick <= 40; tick++ {
		r.step("")
		want := 1000
		if tick <= 10 {
			want = 10_000 * max(0, 2-tick)
		}
		if due := r.regions.Stats().Due; due != want {
			t.Fatalf("tick %d: %d due, want %d", tick, due, want)
		}
	}
}

func TestRegionsCacheStaticLayers(t *testing.T) {
	r := newRegionRig(t)
	walls, err := r.AddLayer(zones.LayerOptions{Name: "walls", Static: true})
	r.ok(err, walls.Add(9, dot(5, 5)))
	def := trigger.Region{Shape: geom.Area(0, 0, 10, 10), Target: trigger.Both}
	h := r.create(def)
	r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10)})
	expect := func(events string, static int) {
		t.Helper()
		if r.step(events); r.regions.Stats().StaticQueries != static {
			t.Fatalf("tick %d: %+v, want %d static queries", r.tick, r.regions.Stats(), static)
		}
	}
	expect("enter 9", 1)
	r.ok(r.Add(1, dot(1, 1)))
	expect("enter 1, enter 1", 0)
	def.Key = 7
	r.ok(r.regions.Update(h, def))
	expect("", 0)
	def.Shape = geom.Area(0, 0, 11, 11)
	r.ok(r.regions.Update(h, def))
	expect("", 1)
	r.ok(walls.Remove(9))
	expect("leave 9", 0)
}

func TestRegionCostFollowsChanges(t *testing.T) {
	r := newRegionRig(t)
	for i := range uint64(5000) {
		r.create(trigger.Region{Shape: geom.Circle(geom.Vec{X: float64(10 * i)}, 2)})
		r.ok(r.Add(i, dot(float64(10*i+5), 0)))
	}
	r.step("")
	r.ok(r.Move(3, dot(41, 0)), r.Move(4, dot(46, 0)))
	r.step("enter 3")
	if s := r.regions.Stats(); !s.Sparse || s.Queries != 0 || s.Due != 5000 {
		t.Errorf("%+v, want no query for 5000 due regions", s)
	}
}

// touchy is a custom shape with no optional methods, which can be made to panic.
type touchy struct{ panics *atomic.Bool }

func (touchy) Bounds() geom.Box { return geom.Rect(0, 0, 10, 10) }

func (s touchy) Overlaps(b geom.Box) bool {
	if s.panics.Load() {
		panic("touched")
	}
	return s.Bounds().Overlaps(b)
}

func TestRegionPanicLosesNoEvent(t *testing.T) {
	r, shape := newRegionRig(t), touchy{new(atomic.Bool)}
	r.create(trigger.Region{Shape: geom.Custom(shape)})
	r.step("")
	r.ok(r.Add(1, dot(5, 5)))
	shape.panics.Store(true)
	if _, ok := errors.AsType[*jobs.PanicError](r.advance()); !ok {
		t.Fatal("the panic did not reach the waiter")
	}
	shape.panics.Store(false)
	r.step("enter 1")
}

func TestRegionRefusals(t *testing.T) {
	r, area, custom := newRegionRig(t), geom.Area(0, 0, 1, 1), geom.Custom(touchy{new(atomic.Bool)})
	h := r.create(trigger.Region{Shape: area})
	for cause, def := range map[string]trigger.Region{
		"NaN": {Shape: geom.Circle(geom.Vec{X: math.NaN()}, 1)}, "Every": {Shape: area, Every: -1}, "Dwell": {Shape: area, Dwell: -1},
		"Follow": {Shape: area, Follow: &zones.Hit{Layer: 63}}, "number of ticks": {Shape: area, Dwell: math.MinInt},
		"Target": {Shape: area, Target: 3}, "ExitMargin": {Shape: area, ExitMargin: math.NaN()},
		"every tick": {Shape: area, Swept: true, Every: 2}, "Crosser": {Shape: custom, Swept: true}, "Nearer": {Shape: custom, ExitMargin: 1},
	} {
		_, err := r.regions.Create(def)
		if !errors.Is(err, trigger.ErrRegion) || !strings.Contains(err.Error(), cause) || !errors.Is(r.regions.Update(h, def), trigger.ErrRegion) {
			t.Errorf("%s: %v", cause, err)
		}
	}
	r.ok(r.regions.Destroy(h))
	r.step("")
	r.create(trigger.Region{Shape: area}) // in the same slot
	for _, h := range []trigger.Handle{h, 0, math.MaxUint64} {
		_, getErr := r.regions.Get(h)
		_, listErr := r.regions.Occupants(nil, h)
		for _, err := range []error{getErr, listErr, r.regions.Destroy(h), r.regions.Update(h, trigger.Region{Shape: area}), r.regions.EvaluateOne(9, h).Wait()} {
			if !errors.Is(err, trigger.ErrNoRegion) {
				t.Errorf("handle %#x: %v", h, err)
			}
		}
	}
	r.Close()
	if _, err := r.regions.Create(trigger.Region{Shape: area}); !errors.Is(err, zones.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

func TestNilIndexIsRefused(t *testing.T) {
	if _, err := trigger.NewPairs(nil, trigger.PairOptions{}); !errors.Is(err, trigger.ErrPairs) {
		t.Errorf("pairs: %v", err)
	}
	if _, err := trigger.NewVolumes(nil, zones.DefaultLayer); !errors.Is(err, zones.ErrLayer) {
		t.Errorf("volumes: %v", err)
	}
}

// The steps are inside a follower's leeway, across it, and to where it would overflow.
func TestAFollowerIsWhereItsEntryIs(t *testing.T) {
	for _, shape := range []geom.Shape{geom.Circle(geom.Vec{}, 8), geom.Area(-1e300, -1, 1e300, 1), geom.Area(math.Inf(-1), 0, math.Inf(1), 1)} {
		r := newRegionRig(t)
		h := r.create(trigger.Region{Shape: shape, Follow: &zones.Hit{ID: 1}})
		for _, x := range []float64{0, 0.5, 1.9, 2.1, -40, 1e17, 1e17 + 16, 8e307, math.MaxFloat64 - 2e300, 3, 3.5} {
			r.ok(r.Put(1, dot(x, x/4)), r.advance())
			info, err := r.regions.Get(h)
			r.ok(err)
			want := shape.Translate(dot(x, x/4).Center())
			if at, err := r.regions.At(nil, dot(x, x/4)); err != nil || len(at) != 1 || !info.Placed.Equal(want) {
				t.Errorf("%v at %g: found %v, %v, and placed as %v", shape, x, at, err, info.Placed)
			}
		}
	}
}

// TestRegionsEditedMeanwhile checks that every Enter gets its Leave while
// other goroutines, and the event loop itself, edit regions.
func TestRegionsEditedMeanwhile(t *testing.T) {
	r := newRegionRig(t)
	for id := range uint64(50) {
		r.ok(r.Add(id, dot(float64(id), 0)))
	}
	var editors sync.WaitGroup
	var left atomic.Int32
	left.Store(3)
	for range 3 {
		editors.Go(func() {
			defer left.Add(-1)
			for i := range uint64(200) {
				h, err := r.regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{}, 9), Follow: &zones.Hit{ID: i % 50}})
				_, atErr := r.regions.At(nil, dot(3, 0))
				_, _ = r.regions.Occupants(nil, h) // the event loop may have destroyed it
				_ = r.regions.Update(h, trigger.Region{Shape: geom.Circle(geom.Vec{X: 20}, 9)})
				if err = errors.Join(err, atErr); err != nil {
					t.Error(err)
				}
			}
		})
	}
	inside := map[trigger.Event]bool{}
	for left.Load() > 0 || r.regions.Stats().Regions > 0 || len(inside) > 0 {
		for id := range uint64(50) { // within the followers' leeway
			r.ok(r.Move(id, dot(float64(id), float64(r.tick%2)/4)))
		}
		r.ok(r.advance())
		for e := range r.regions.Events() {
			enter := e.Kind == trigger.Enter
			if e.Kind = 0; inside[e] == enter {
				t.Fatalf("%+v: enter is %v twice in a row", e, enter)
			}
			if delete(inside, e); enter {
				inside[e] = true
				_ = r.regions.Destroy(e.Region) // only the first of its events finds it alive
			}
		}
	}
	editors.Wait()
}

// regionSwarm returns a tick in which every entry moves, with n regions.
func regionSwarm(t testing.TB, n int) func() {
	r, side := newRegionRig(t), int(math.Sqrt(float64(n)))
	for i := range n {
		r.create(trigger.Region{Shape: geom.Circle(geom.Vec{X: float64(i % side * 10), Y: float64(i / side * 10)}, 9), Every: 1 + i%2, Dwell: i % 3})
	}
	return func() {
		batch := r.Batch()
		for id := range 9 * n {
			if batch.Put(uint64(id), dot(float64(id%(3*side))*3.3+float64(r.tick%4)/4, float64(id/(3*side))*3.3)) != nil {
				t.Fatal("write refused")
			}
		}
		if batch.Commit() != nil || r.advance() != nil || r.regions.Stats().Queries < n/2 {
			t.Fatal("the tick failed, or did no work")
		}
	}
}

func TestRegionsDoNotAllocate(t *testing.T) {
	tick := regionSwarm(t, 1000)
	for range 20 {
		tick()
	}
	if n := testing.AllocsPerRun(20, tick); n > 10 {
		t.Errorf("%v allocations in a tick of 1000 regions", n)
	}
}

func BenchmarkRegions(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			tick := regionSwarm(b, n)
			for range 8 {
				tick()
			}
			b.ReportAllocs()
			for b.Loop() {
				tick()
			}
		})
	}
}

func FuzzRegionSection(f *testing.F) {
	r := newRegionRig(f)
	r.ok(r.Add(1, dot(1, 1)), r.Add(2, dot(2, 2)))
	gone := r.create(trigger.Region{Shape: geom.Area(0, 0, 5, 5), Every: 3, Dwell: 4})
	r.create(trigger.Region{Shape: geom.Circle(geom.Vec{}, 3), Follow: &zones.Hit{ID: 1}, Swept: true})
	r.ok(r.advance(), r.regions.Destroy(gone))
	r.create(trigger.Region{Shape: geom.Sphere(geom.Vec{}, 3), ExitMargin: 1})
	triangle := geom.Polygon([]geom.Vec{{}, {X: 9}, {Y: 9}})
	r.create(trigger.Region{Shape: geom.Stadium(geom.Vec{}, geom.Vec{X: 4}, 1), Follow: &zones.Hit{ID: 2}, Heading: geom.Yaw(1), FollowRotation: true})
	r.create(trigger.Region{Shape: triangle})
	r.create(trigger.Region{Shape: triangle.Translate(geom.Vec{X: 1})})
	seed, err := r.regions.Section("", nil).Save()
	r.ok(err)
	for i := range seed {
		f.Add(seed[:i])
		changed := slices.Clone(seed)
		changed[i] ^= 1
		f.Add(changed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		regions := trigger.NewRegions(r.Index)
		install, err := regions.Section("", nil).Load(data)
		if err != nil {
			return
		}
		install()
		if _, err := regions.At(nil, dot(1, 1)); err != nil {
			t.Fatal(err)
		}
		if err := regions.Evaluate(math.MaxUint64).Wait(); err != nil {
			t.Fatal(err)
		}
		again, err := regions.Section("", nil).Save()
		if err == nil {
			_, err = regions.Section("", nil).Load(again)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
