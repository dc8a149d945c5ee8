package fov_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

type rig struct {
	testing.TB
	sched *jobs.Scheduler
	index *zones.Index
	*fov.Views
	tick uint64
}

func newRig(t testing.TB) *rig {
	r := &rig{TB: t, sched: jobs.New()}
	t.Cleanup(r.sched.Close)
	r.index = zones.New(r.sched)
	r.Views = fov.New(r.index)
	return r
}

func (r *rig) is(err, want error) {
	if !errors.Is(err, want) {
		r.Helper()
		r.Fatalf("got %v, want %v", err, want)
	}
}

func (r *rig) ok(err error) { r.Helper(); r.is(err, nil) }

func (r *rig) at(id uint64, x, y float64) { r.ok(r.index.Put(id, geom.Point(geom.Vec{X: x, Y: y}))) }

func (r *rig) try() error {
	r.tick++
	return r.Evaluate(r.tick, r.index.Fence(r.tick)).Wait()
}

// sees runs a tick, and checks what observer 1 saw.
func (r *rig) sees(want ...uint64) fov.Result {
	r.Helper()
	r.ok(r.try())
	result, err := r.Result(1)
	r.ok(err)
	var got []uint64
	for _, s := range result.Seen {
		got = append(got, s.ID)
	}
	if !result.Fresh || !slices.Equal(got, want) {
		r.Fatalf("fresh %v, sees %v, want %v", result.Fresh, got, want)
	}
	return result
}

var around = geom.Circle(geom.Vec{}, 10)

func TestTooCloseToSee(t *testing.T) {
	for _, shape := range []geom.Shape{
		geom.Sector(geom.Vec{}, 0, math.Pi/2, 10), geom.Trapezoid(geom.Vec{}, 0, math.Pi/2, 0, 10),
		geom.Frustum(geom.Vec{}, geom.Rotation{}, math.Pi/2, 0, 10, 1),
	} {
		r := newRig(t)
		r.ok(r.Put(1, fov.Observer{Shape: shape}))
		for _, x := range []float64{0.7, 0.2} {
			r.ok(r.index.Put(5, geom.Rect(x-0.5, -0.5, x+0.5, 0.5)))
			r.sees(5)
		}
	}
}

func TestWideView(t *testing.T) {
	r := newRig(t)
	r.ok(r.Put(1, fov.Observer{Shape: geom.Sector(geom.Vec{}, 0, 1.5*math.Pi, 10)}))
	r.at(1, 5, 0)
	r.at(2, -1, 5)
	r.at(3, -5, 0)
	r.sees(1, 2)
}

func TestTouchingRoundingAndYUp(t *testing.T) {
	r := newRig(t)
	r.ok(r.index.Put(1, geom.Rect(1, 1, 2, 2)))
	r.ok(r.Put(1, fov.Observer{Shape: geom.Area(0, 0, 1, 1)}))
	r.sees(1)
	r.ok(r.index.Put(1, geom.Rect(75.02751435, 0, 80, 1)))
	r.ok(r.Put(1, fov.Observer{Shape: geom.Area(0, 0, 75.02750896, 1)}))
	r.sees()
	r.ok(r.index.Put(2, geom.Point(geom.Vec{X: 3, Y: 100, Z: 3})))
	r.ok(r.index.Put(3, geom.Point(geom.Vec{Z: 6})))
	r.ok(r.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{}, 5).On(geom.XZ)}))
	r.sees(2)
}

func TestExitMarginStopsFlicker(t *testing.T) {
	r := newRig(t)
	r.ok(r.Put(1, fov.Observer{Shape: geom.Area(0, 0, 10, 10), ExitMargin: 0.5}))
	for i := range 100 {
		r.at(1, []float64{9.9, 10.1}[i%2], 5)
		r.sees(1)
	}
	if s := r.Stats(); s.Appeared != 1 || s.Moved != 99 || s.Disappeared != 0 {
		t.Errorf("%+v", s)
	}
}

func TestACrowdComesInOrderAndGoes(t *testing.T) {
	r := newRig(t)
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	ids := make([]uint64, 20_000)
	for i := range ids {
		ids[i] = uint64(i)
		r.at(uint64(len(ids)-1-i), 1, 2)
	}
	r.sees(ids...)
	r.ok(r.Put(1, fov.Observer{Shape: around, Nearest: 2, Eye: &geom.Vec{}}))
	if gone := r.sees(0, 1).Disappeared; len(gone) != len(ids)-2 {
		t.Errorf("%d disappeared", len(gone))
	}
}

func TestRuleReadsOtherEntries(t *testing.T) {
	const wall, smoke = 1, 2
	r := newRig(t)
	sight, err := fov.AddRule(r.Views, "sight", fov.Nothing, func(c *fov.Candidate, _ struct{}) fov.Selection {
		for range c.Search(c.Box.Shape(), zones.Filter{Any: smoke}) {
			return fov.Nothing
		}
		if _, blocked := c.FirstHit(geom.Segment(c.Eye, c.Box.Center()), zones.Filter{Any: wall}); blocked || c.Observer != 1 {
			return fov.Nothing
		}
		return fov.Bare
	})
	r.ok(err)
	r.ok(r.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{Y: 1}, 10), Filter: zones.Filter{None: wall | smoke}, Predicate: sight.With(struct{}{})}))
	r.ok(r.index.Put(10, geom.Rect(2, 0.9, 3, 1.1), wall))
	r.ok(r.index.Put(11, geom.Rect(-6, -1, -4, 1), smoke))
	r.at(1, 5, 1)
	r.at(2, -5, 0)
	r.at(3, 0, 5)
	r.sees(3)
	r.ok(r.index.Disable(10))
	r.sees(1, 3)
}

func TestCopiesOutliveTheirTick(t *testing.T) {
	r := newRig(t)
	value := 1
	health, err := fov.AddComponent(r.Views, fov.Accessor[int]{Name: "health", Get: func(zones.Hit) (int, bool) { return value, true }})
	r.ok(err)
	friends, err := fov.AddRule(r.Views, "friends", fov.Nothing, func(c *fov.Candidate, ids []uint64) fov.Selection {
		if slices.Contains(ids, c.ID) {
			return health.Select()
		}
		return fov.Nothing
	})
	r.ok(err)
	ids, followed := []uint64{1}, zones.Hit{ID: 1}
	r.ok(r.Put(1, fov.Observer{Shape: around, Predicate: friends.With(ids), Follow: &followed}))
	ids[0], followed.ID = 2, 9
	r.at(1, 0, 0)
	r.at(2, 0, 0)
	result := r.sees(1)
	clone, changes := result.Clone(), result.Changes()
	value = 2
	r.at(1, 1, 1)
	r.sees(1)
	for _, s := range []fov.Seen{clone.Seen[0], changes.Appeared[0]} {
		if got, _ := health.Of(s); got != 1 || s.Box != (geom.Box{}) || s.Change.String() != "appeared" {
			t.Errorf("%+v has health %d", s, got)
		}
	}
	other, err := fov.AddComponent(newRig(t).Views, fov.Accessor[int]{Name: "health", Get: health.Get})
	r.ok(err)
	if _, ok := other.Of(clone.Seen[0]); ok {
		t.Error("another set's component has a value")
	}
}

func TestEvaluationWaitsForAStoresWriter(t *testing.T) {
	r := newRig(t)
	var store deps.Resource
	var gate jobs.Promise
	value := 0
	health, err := fov.AddComponent(r.Views, fov.Accessor[int]{Name: "health", Resource: &store, Get: func(zones.Hit) (int, bool) { return value, true }})
	r.ok(err)
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	r.at(1, 0, 0)
	write := deps.Access{Writes: []*deps.Resource{&store}}
	before := deps.Go(r.sched, write, func() error { value = 1; return nil }, gate.Handle())
	evaluated := r.Evaluate(1, r.index.Fence(1))
	after := deps.Go(r.sched, write, func() error { value = 2; return nil })
	ordered := evaluated.Follows(before) && after.Follows(evaluated) && !evaluated.Done()
	gate.Complete(nil)
	r.ok(after.Wait())
	result, _ := r.Result(1)
	if got, _ := health.Of(result.Seen[0]); got != 1 || !ordered {
		t.Errorf("saw %d; ordered %v", got, ordered)
	}
}

func TestAPanicCostsOnlyItsObserver(t *testing.T) {
	r := newRig(t)
	rule, err := fov.AddRule(r.Views, "divide", fov.Nothing, func(_ *fov.Candidate, by int) fov.Selection { return fov.Selection(1 / by) })
	r.ok(err)
	r.at(1, 0, 0)
	for id := range uint64(50) {
		r.ok(r.Put(id, fov.Observer{Shape: around, Predicate: rule.With(1)}))
	}
	r.sees(1)
	r.ok(r.Put(1, fov.Observer{Shape: around, Predicate: rule.With(0)}))
	if p, ok := errors.AsType[*jobs.PanicError](r.try()); !ok || !strings.Contains(p.Job, "observer 1") || r.Stats().Refreshed != 49 {
		t.Fatalf("%v, %+v", p, r.Stats())
	}
	r.ok(r.Put(1, fov.Observer{Shape: around, Predicate: rule.With(1)}))
	if s := r.sees(1).Seen[0]; s.Change != fov.Unchanged {
		t.Errorf("%+v", s)
	}
}

func TestRefusals(t *testing.T) {
	r := newRig(t)
	r.at(1, 0, 0)
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	for _, o := range []fov.Observer{
		{}, {Shape: geom.Circle(geom.Vec{X: math.NaN()}, 1)}, {Shape: around, Frequency: fov.Every(-1)},
		{Shape: around, Frequency: fov.Every(math.MinInt)}, {Shape: around, ExitMargin: math.NaN()},
		{Shape: geom.GeoCorridor(1, []geom.Vec{{}}), Follow: new(zones.Hit)}, {Shape: around, Nearest: -1}, {Shape: around, Nearest: 1},
		{Shape: around, Eye: &geom.Vec{Z: math.Inf(1)}}, {Shape: around, Follow: &zones.Hit{Layer: 64}},
	} {
		r.is(r.Put(1, o), fov.ErrObserver)
	}
	all := func(*fov.Candidate, int) fov.Selection { return fov.Bare }
	foreign, err := fov.AddRule(newRig(t).Views, "rule", fov.Nothing, all)
	r.ok(err)
	r.is(r.Put(1, fov.Observer{Shape: around, Predicate: foreign.With(1)}), fov.ErrNoRule)
	r.sees(1)

	second := func(_ any, err error) error { return err }
	get := func(zones.Hit) (*int, bool) { return nil, false }
	r.is(second(fov.AddRule(r.Views, "rule", 1, all)), fov.ErrRegister)
	r.is(second(fov.AddRule[int](r.Views, "rule", 0, nil)), fov.ErrRegister)
	r.is(second(fov.AddRule(r.Views, "rule", 0, func(*fov.Candidate, struct{ hidden int }) fov.Selection { return 0 })), fov.ErrRegister)
	r.ok(second(fov.AddRule(r.Views, "rule", 0, all)))
	r.is(second(fov.AddRule(r.Views, "rule", 0, all)), fov.ErrRegister)
	r.ok(second(fov.AddComponent(r.Views, fov.Accessor[*int]{Name: "taken", Get: get})))
	for _, a := range []fov.Accessor[*int]{
		{Get: get}, {Name: "a"}, {Name: "taken", Get: get}, {Name: "a", Get: get, Shareable: true}, {Name: "a", Get: get, Delete: func(zones.Hit) {}},
	} {
		r.is(second(fov.AddComponent(r.Views, a)), fov.ErrRegister)
	}
	for i := range 62 {
		r.ok(second(fov.AddComponent(r.Views, fov.Accessor[*int]{Name: fmt.Sprint(i), Get: get})))
	}
	r.is(second(fov.AddComponent(r.Views, fov.Accessor[*int]{Name: "64th", Get: get})), fov.ErrRegister)
	r.sees(1)

	r.is(second(r.Result(2)), fov.ErrNoObserver)
	r.is(second(r.Get(2)), fov.ErrNoObserver)
	r.is(r.Evaluate(0).Wait(), zones.ErrTick)
	r.index.Close()
	r.is(r.Evaluate(9).Wait(), zones.ErrClosed)
	r.is(r.Put(1, fov.Observer{Shape: around}), zones.ErrClosed)
	r.is(r.Remove(1), zones.ErrClosed)
}

func TestTheLastTick(t *testing.T) {
	r := newRig(t)
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	r.ok(r.Put(2, fov.Observer{Shape: around, Frequency: fov.Every(0)}))
	r.ok(r.Put(3, fov.Observer{Shape: around, Frequency: fov.Every(2)}))
	r.tick = math.MaxUint64 - 2
	for _, want := range []int{2, 1} {
		if r.sees(); r.Stats().Refreshed != want {
			t.Errorf("tick %d: %+v", r.tick, r.Stats())
		}
	}
}

// halfPlane is a custom shape: everything up to some X.
type halfPlane byte

func (h halfPlane) Bounds() geom.Box                      { return geom.Area(-1e9, -1e9, float64(h), 1e9).Bounds() }
func (h halfPlane) Overlaps(b geom.Box) bool              { return h.Bounds().Overlaps(b) }
func (halfPlane) ShapeName() string                       { return "half" }
func (h halfPlane) AppendBinary(b []byte) ([]byte, error) { return append(b, byte(h)), nil }

func TestLoadNeedsRulesAndShapes(t *testing.T) {
	addRule := func(r *rig) fov.Predicate {
		rule, err := fov.AddRule(r.Views, "rule", fov.Nothing, func(*fov.Candidate, int) fov.Selection { return fov.Bare })
		r.ok(err)
		return rule.With(1)
	}
	var shapes geom.Registry
	var save bytes.Buffer
	from, r := newRig(t), newRig(t)
	r.ok(shapes.Register("half", func(data []byte) (geom.CustomShape, error) { return halfPlane(data[0]), nil }))
	from.at(1, 4, 0)
	from.ok(from.Put(1, fov.Observer{Shape: geom.Custom(halfPlane(5)), Predicate: addRule(from)}))
	from.sees(1)
	from.ok(from.index.Save(&save, from.Section("views", nil)))
	load := func(sections ...zones.Section) error {
		_, err := r.index.Load(bytes.NewReader(save.Bytes()), sections...)
		return err
	}

	r.at(2, 0, 0)
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	r.is(load(r.Section("views", &shapes)), fov.ErrNoRule)
	addRule(r)
	r.is(load(r.Section("views", nil)), geom.ErrInvalid)
	r.tick = 50
	r.sees(2)

	r.ok(load()) // the index alone: ticks go back, and the difference is reported
	r.tick = 1
	if gone := r.sees(1).Disappeared; len(gone) != 1 {
		t.Errorf("%v disappeared", gone)
	}
	r.ok(load(r.Section("views", &shapes)))
	if c := r.sees(1).Changes(); c.Appeared != nil || c.Moved != nil || c.Disappeared != nil {
		t.Errorf("%+v", c)
	}
}

func FuzzSection(f *testing.F) {
	r := newRig(f)
	rule, err := fov.AddRule(r.Views, "rule", fov.Nothing, func(*fov.Candidate, []string) fov.Selection { return fov.Bare })
	r.ok(err)
	r.at(1, 0, 0)
	r.ok(r.Put(1, fov.Observer{Shape: around, Predicate: rule.With([]string{"a"}), Follow: &zones.Hit{ID: 1}, Nearest: 2, ExitMargin: 1}))
	r.ok(r.Put(2, goldenObserver3(r)))
	r.sees(1)
	section := r.Section("views", nil)
	data, err := section.Save()
	r.ok(err)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		if install, err := section.Load(data); err == nil {
			install()
			if err := r.Evaluate(math.MaxUint64).Wait(); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestEditingAndListingDuringTicks(t *testing.T) {
	r := newRig(t)
	r.at(1, 3, 4)
	r.ok(r.Put(1, fov.Observer{Shape: around, Follow: &zones.Hit{ID: 1}}))
	var editors sync.WaitGroup
	for g := range uint64(3) {
		editors.Go(func() {
			for i := range uint64(200) {
				id := 10 + 10*g + i%5
				if err := r.Put(id, fov.Observer{Shape: around}); err != nil || i%3 == 0 && r.Remove(id) != nil {
					t.Errorf("observer %d: %v", id, err)
				}
				last := uint64(0)
				for id := range r.All() {
					if id <= last {
						t.Errorf("%d comes after %d", id, last)
					}
					last = id
				}
			}
		})
	}
	for i := range 200 {
		r.at(1, 3, float64(i))
		r.sees(1)
	}
	editors.Wait()
	if info, _ := r.Get(1); !info.Placed.Equal(around.Translate(geom.Vec{X: 3, Y: 199})) || info.Seen != 1 {
		t.Errorf("%+v", info)
	}
}
