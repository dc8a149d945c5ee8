package trigger_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestRegionEventsShowOnce(t *testing.T) {
	r := newRegionRig(t)
	r.create(trigger.Region{Shape: geom.Area(0, 0, 10, 10)})
	r.ok(r.Add(1, dot(5, 5)))
	r.tick = 99
	r.step("enter 1")
	for _, tick := range []uint64{98, 99} {
		if err := r.regions.Evaluate(tick, r.Fence(tick)).Wait(); !errors.Is(err, zones.ErrTick) || !errors.Is(err, jobs.ErrSkipped) {
			t.Fatal(err)
		}
		r.shows("")
	}
	r.step("")

	r.ok(r.Remove(1))
	r.step("leave 1")
	r.ok(r.Add(2, dot(5, 5)))
	if err := r.regions.Evaluate(7, r.Fence(r.tick)).Wait(); !errors.Is(err, zones.ErrTick) {
		t.Fatal(err)
	}
	r.shows("")
	r.step("enter 2")
	r.Close()
	if err := r.regions.Evaluate(200).Wait(); !errors.Is(err, zones.ErrClosed) {
		t.Fatal(err)
	}
	r.shows("")
}

func TestPairEventsShowOnce(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.ok(errors.Join(r.index.Put(1, geom.Box{}), r.index.Put(2, geom.Box{})))
	r.expect(pairEvent(trigger.Enter, 1, 2))
	r.ok(r.index.Remove(1))
	err := r.pairs.Evaluate(2, r.index.Fence(2), failedJob()).Wait()
	r.is(err, jobs.ErrSkipped)
	r.is(err, errPrerequisite)
	if got := slices.Collect(r.pairs.Events()); got != nil {
		t.Fatalf("a skipped evaluation gave %v", got)
	}
	r.tick++
	r.expect(pairEvent(trigger.Leave, 1, 2))
}

func TestNoEventShowsAgainOnceTheSchedulerIsClosed(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	regions := trigger.NewRegions(r.index)
	_, err := regions.Create(trigger.Region{Shape: geom.Area(0, 0, 1, 1)})
	r.ok(errors.Join(err, r.index.Put(1, geom.Box{}), r.index.Put(2, geom.Box{})))
	r.expect(pairEvent(trigger.Enter, 1, 2))
	r.ok(regions.Evaluate(1).Wait())
	r.sched.Close()
	r.is(r.pairs.Evaluate(2).Wait(), jobs.ErrClosed)
	r.is(regions.Evaluate(2).Wait(), jobs.ErrClosed)
	if pairs, events := slices.Collect(r.pairs.Events()), slices.Collect(regions.Events()); pairs != nil || events != nil {
		t.Errorf("%v and %v show again", pairs, events)
	}
}

func TestAnyTickMayFollowALoad(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	regions := trigger.NewRegions(r.index)
	evaluate := func(tick uint64, after ...jobs.Handle) [2]error {
		return [2]error{regions.Evaluate(tick, after...).Wait(), r.pairs.Evaluate(tick, after...).Wait()}
	}
	expect := func(errs [2]error, want error) {
		t.Helper()
		r.is(errs[0], want)
		r.is(errs[1], want)
	}
	for _, sections := range [][]zones.Section{nil, {regions.Section("regions", nil), r.pairs.Section("pairs")}} {
		var save bytes.Buffer
		expect(evaluate(100, r.index.Fence(100)), nil)
		r.ok(r.index.Save(&save, sections...))
		_, err := r.index.Load(&save, sections...)
		r.ok(err)
		expect(evaluate(200, failedJob()), jobs.ErrSkipped) // which does not use up the leave to go back
		expect(evaluate(50), nil)
		expect(evaluate(49), zones.ErrTick)
	}
}

func TestAPassOutlastsSkippedEvaluations(t *testing.T) {
	r := newRegionRig(t)
	r.create(trigger.Region{Shape: geom.Area(10, 0, 11, 10), Swept: true})
	r.ok(r.Add(1, dot(0, 5)))
	r.step("")
	for _, x := range []float64{20, 30} {
		r.tick++
		r.ok(r.Move(1, dot(x, 5)))
		if err := r.regions.Evaluate(r.tick, r.Fence(r.tick), failedJob()).Wait(); !errors.Is(err, jobs.ErrSkipped) {
			t.Fatal(err)
		}
	}
	r.step("enter 1, leave 1")
	r.step("")
}

var executors = map[string]jobs.Option{
	"1": jobs.WithWorkers(1), "64": jobs.WithWorkers(64), "inline": jobs.WithExecutor(jobs.Inline(), 1),
	"errgroup": jobs.WithExecutor(jobs.Group(nil), 2),
}

// Entry 1 flies through 40 swept regions, and stops in as many. Every fourth of
// each has a shape that fails in that tick.
func TestAFailingShapeCostsOnlyItsRegion(t *testing.T) {
	for _, how := range faults {
		for name, executor := range executors {
			t.Run(how.name+"/"+name, func(t *testing.T) {
				r, broken := newRegionRig(t, executor), new(fault)
				var others, own []string
				for i := range 80 {
					box, events := geom.Rect(float64(i), 0, float64(i)+0.5, 10), "enter 1, leave 1"
					if i >= 40 {
						box, events = geom.Rect(90, 0, 110, 10), "enter 1"
					}
					if i%4 == 0 {
						r.create(trigger.Region{Shape: geom.Custom(fragile{box, broken}), Swept: i < 40})
						own = append(own, events)
					} else {
						r.create(trigger.Region{Shape: box.Shape(), Swept: i < 40})
						others = append(others, events)
					}
				}
				r.ok(r.Add(1, dot(-5, 5)))
				r.step("")
				r.ok(r.Move(1, dot(100, 5)))
				broken.Store(&how)
				if err := r.advance(); !how.caused(err) {
					t.Fatal(err)
				}
				r.shows(strings.Join(others, ", "))
				broken.Store(nil)
				r.step(strings.Join(own, ", "))
				r.step("")
			})
		}
	}
}

// The shape fails only once the first layer has been compared, and the second queried.
func TestARegionThatFailsHalfwayIsUnchanged(t *testing.T) {
	r := newRegionRig(t)
	second, err := r.AddLayer(zones.LayerOptions{Name: "second"})
	r.ok(err, second.Add(2, dot(5, 5)))
	shape := failsNear{fragile{geom.Rect(0, 0, 10, 10), new(fault)}, new(atomic.Bool)}
	h := r.create(trigger.Region{Shape: geom.Custom(shape), ExitMargin: 5})
	r.step("enter 2")
	r.ok(r.Add(1, dot(5, 5)), second.Move(2, dot(14, 14)))
	shape.fails.Store(true)
	if r.advance() == nil {
		t.Fatal("no failure")
	}
	r.shows("")
	if inside, err := r.regions.Occupants(nil, h); err != nil || len(inside) != 1 {
		t.Fatal(inside, err)
	}
	shape.fails.Store(false)
	r.step("enter 1")
}

type failsNear struct {
	fragile
	fails *atomic.Bool
}

func (s failsNear) Near(geom.Box, float64) bool {
	if s.fails.Load() {
		panic("too near")
	}
	return true
}
