package cells_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func point(x float64) geom.Box { return geom.Point(geom.Vec{X: x}) }

// inHalo runs a test in the strip, with a halo of 20.
func inHalo(t *testing.T, margin float64, test func(*testing.T, world)) {
	inHaloOn(t, func() cells.Transport { return new(cells.Memory) }, margin, test)
}

func inHaloOn(t *testing.T, newBus func() cells.Transport, margin float64, test func(*testing.T, world)) {
	synctest.Test(t, func(t *testing.T) {
		var w world
		bus := newBus()
		for i := range 3 {
			w = append(w, newNodeWith(t, bus, i, func(n *node, c *cells.Config) {
				n.regions = trigger.NewRegions(n.index)
				ok(t, second(n.index.AddLayer(zones.LayerOptions{Name: "walls", Static: true})))
				c.Halo, c.ExitMargin, c.Regions = 20, margin, []*trigger.Regions{n.regions}
			}))
		}
		test(t, w)
		for _, n := range w {
			if len(n.faults) > 0 {
				t.Error(n.faults)
			}
		}
	})
}

// fenced runs a tick from one goroutine, with more logic after the fence, and returns the regions' events.
func (w world) fenced(before, after func()) (events []string) {
	t := w[0].t
	t.Helper()
	w.tick(func() {
		before()
		var done []jobs.Handle
		for _, n := range w {
			done = append(done, n.regions.Evaluate(n.tick, n.Fence()))
		}
		ok(t, jobs.Combine(done...).Wait())
		for _, n := range w {
			for e := range n.regions.Events() {
				events = append(events, fmt.Sprint(e.Kind, " ", e.ID))
			}
		}
		after()
	})
	return events
}

func idle() {}

func (n *node) get(h zones.Hit) (zones.Entry, bool) {
	s := n.index.Snapshot()
	defer s.Release()
	e, err := s.Get(h)
	return e, err == nil
}

func TestAWallHidesATargetAcrossTheBorder(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		const wall = 2
		ok(t, w[0].index.Layer("walls").Put(9, geom.Rect(95, -1, 96, 1), wall))
		w[1].put(1, 105)
		ok(t, w[1].index.Put(2, geom.Point(geom.Vec{X: 102, Y: 10})))
		eye := geom.Vec{X: 90}
		ok(t, w[0].views.Put(1, fov.Observer{Shape: geom.Circle(eye, 20), Eye: &eye, Filter: zones.Filter{None: wall}, Occluders: &zones.Filter{Any: wall}}))
		for range 4 {
			w.fenced(idle, idle)
		}
		w[0].saw([]uint64{2})
		ok(t, w[0].index.Layer("walls").Remove(9))
		w.fenced(idle, idle)
		w.fenced(idle, idle)
		w[0].saw([]uint64{1, 2})
	})
}

func TestCopiesAreOfTheSameTickReadOnlyAndUnsaved(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		w[1].put(1, 110)
		w[1].put(2, 150)
		w[1].names[1] = "cart"
		w.fenced(idle, idle)
		w.fenced(func() { w[1].put(1, 111); ok(t, w[1].index.Disable(1)); w[0].put(1, 3) }, idle)
		want := zones.Entry{Hit: zones.Hit{ID: 1}, Box: point(111), Categories: cells.Copy, Disabled: true}
		if got, _ := w[0].get(want.Hit); got != want || w[0].has(2) || w[0].Stats().Copies != 1 {
			t.Errorf("got %+v, %+v", got, w[0].Stats())
		}
		if name, _ := w[0].name.Get(want.Hit); name != "cart" {
			t.Errorf("its name is %q", name)
		}
		if near, far := w[0].Missing(point(100).Grow(20)), w[0].Missing(point(100).Grow(40)); near != nil || !slices.Equal(far, []int{1}) {
			t.Errorf("missing %v and %v", near, far)
		}
		var save bytes.Buffer
		ok(t, w[0].index.Save(&save))
		sched := jobs.New()
		defer sched.Close()
		loaded := zones.New(sched)
		if ok(t, second(loaded.Load(&save))); loaded.Stats().Entries != 0 {
			t.Error("a copy was saved")
		}
		if w.fenced(func() { ok(t, w[1].index.Remove(1)) }, idle); w[0].has(1) {
			t.Error("the copy outlives its entry")
		}
	})
}

func TestALateNeighbourCausesNoLeave(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		ok(t, second(w[0].regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{X: 100}, 10)})))
		w[0].put(1, 99)
		w[1].put(2, 105)
		got := w.fenced(func() { w[0].put(1, 101) }, idle) // and its new owner is late too
		for range 3 {
			got = append(got, w[:1].fenced(idle, idle)...)
		}
		if missing := w[0].Missing(point(100)); !slices.Equal(got, []string{"enter 1", "enter 2"}) || !slices.Contains(missing, 1) {
			t.Errorf("got %v, missing %v", got, missing)
		}
	})
}

func TestALateNeighboursCopiesOutlastWritesAndExpiry(t *testing.T) {
	for name, disturb := range map[string]func(*node) error{
		"put":     func(n *node) error { return n.index.Put(1, point(3)) },
		"remove":  func(n *node) error { return n.index.Remove(1) },
		"disable": func(n *node) error { return n.index.Disable(1) },
		"expiry":  func(n *node) error { return second(zones.NewExpiry(n.index, zones.DefaultLayer, 2)) },
	} {
		inHalo(t, 0, func(t *testing.T, w world) {
			w[1].put(1, 105)
			w.fenced(idle, idle)
			w[:1].fenced(func() { ok(t, disturb(w[0])) }, idle)
			for range 3 {
				w[:1].fenced(idle, idle)
			}
			want := zones.Entry{Hit: zones.Hit{ID: 1}, Box: point(105), Categories: cells.Copy}
			if got, _ := w[0].get(want.Hit); got != want {
				t.Errorf("%s: got %+v", name, got)
			}
		})
	}
}

func TestACastCrossesTheBorder(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		ok(t, w[0].index.Put(1, geom.Rect(95, -1, 96, 1)))
		ok(t, w[1].index.Layer("walls").Put(3, geom.Rect(112, -1, 113, 1)))
		for _, x := range []float64{104, 108} {
			w.fenced(func() { ok(t, w[1].index.Put(2, geom.Rect(x, -1, x+1, 1))) }, idle)
			want := []zones.Neighbor{{Hit: zones.Hit{ID: 1}, Distance: 5}, {Hit: zones.Hit{ID: 2}, Distance: x - 90}, {Hit: zones.Hit{ID: 3, Layer: 1}, Distance: 22}}
			for i, n := range w[:2] {
				s := n.index.Snapshot()
				got, err := s.Cast(nil, geom.NewRay(geom.Vec{X: 90}, geom.Vec{X: 1}), zones.Filter{})
				if s.Release(); err != nil || !slices.Equal(got, want) {
					t.Errorf("cell %d: got %v, %v; want %v", i, got, err, want)
				}
			}
		}
	})
}

func TestATravellerThatOutrunsTheHaloIsPartial(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		w[0].put(1, 50)
		w[2].put(2, 255)
		ok(t, w[0].views.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{}, 10), Follow: &zones.Hit{ID: 1}, Travels: true}))
		w.fenced(idle, idle)
		w.fenced(idle, idle)
		w.fenced(func() { w[0].put(1, 250) }, idle)
		if w.fenced(idle, idle); !w[2].result.Fresh || len(w[2].result.Missing) == 0 {
			t.Errorf("got %+v", w[2].result)
		}
		w.fenced(idle, idle)
		w[2].saw([]uint64{1, 2})
	})
}

// deafened loses the messages to cell 0 while it is on.
type deafened struct {
	cells.Transport
	on atomic.Bool
}

func (d *deafened) Send(ctx context.Context, to int, message []byte) error {
	if to == 0 && d.on.Load() {
		return nil
	}
	return d.Transport.Send(ctx, to, message)
}

func TestGhostPrefersTheOwnersAnswerToAnOldCopy(t *testing.T) {
	bus := new(deafened)
	inHaloOn(t, func() cells.Transport { bus.Transport = new(cells.Memory); return bus }, 0, func(t *testing.T, w world) {
		w[0].put(1, 95)
		w[1].put(7, 105)
		w[0].watch(95, 15)
		ok(t, w[0].views.Put(2, fov.Observer{Shape: geom.Circle(geom.Vec{}, 15), Follow: &zones.Hit{ID: 1}, Travels: true}))
		for range 3 {
			w.fenced(idle, idle)
		}
		w.fenced(func() { w[1].put(7, 106); bus.on.Store(true) }, func() { synctest.Wait(); bus.on.Store(false) })
		w.fenced(func() {
			if r, _ := w[0].views.Result(2); len(r.Seen) != 2 || r.Seen[1].Box != point(105) || !slices.Contains(r.Missing, 1) {
				t.Errorf("the traveller has %+v", r)
			}
			if ghost, _ := w[0].Ghost(zones.Hit{ID: 7}); ghost.Box != point(106) {
				t.Errorf("the ghost is at %v", ghost.Box)
			}
		}, idle)
	})
}

func TestAMarginStopsBouncing(t *testing.T) {
	inHalo(t, 2, func(t *testing.T, w world) {
		for i := range 10 {
			w.fenced(func() { w[0].put(1, 99+2*float64(i%2)) }, idle)
		}
		if left := w[0].Stats().Left; left != 0 {
			t.Fatalf("%d handovers", left)
		}
		w.fenced(func() { w[0].put(1, 102.5) }, idle)
		if w.fenced(idle, idle); w[1].Stats().Arrived != 1 {
			t.Error("it stays past the margin")
		}
	})
}

func TestAVolumeTravelsAndIsCopiedWithItsShape(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		var sets []*trigger.Volumes
		for _, n := range w {
			vs, err := trigger.NewVolumes(n.index, zones.DefaultLayer)
			ok(t, err)
			sets = append(sets, vs)
		}
		v := trigger.Volume{ID: 1, Shape: trigger.SphereVolume, Size: geom.Vec{X: 4, Y: 4}, Transform: geom.Transform{Position: geom.Vec{X: 101}}}
		ok(t, sets[0].Put(v))
		for range 3 {
			w.fenced(idle, idle)
		}
		own, _ := sets[1].Get(1)
		copied, _ := sets[0].Get(1)
		if copied.Categories ^= cells.Copy; own != v || copied != v {
			t.Errorf("got %+v and %+v", own, copied)
		}
		// It is removed as it crosses back.
		w.fenced(func() { ok(t, sets[1].Move(1, geom.Transform{Position: geom.Vec{X: 99}})) }, func() { ok(t, sets[1].Remove(1)) })
		for range 3 {
			w.fenced(idle, idle)
		}
		if sets[0].Len()+sets[1].Len() != 0 || w[0].has(1) || w[1].has(1) {
			t.Error("it lives on")
		}
	})
}

func TestARemovalAsItCrossesEndsWhatFollowsIt(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		w[0].put(1, 99)
		w[0].put(2, 97)
		follow := &zones.Hit{ID: 1}
		ok(t, second(w[0].regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{}, 10), Follow: follow, SkipFollowed: true})))
		ok(t, w[0].views.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{}, 10), Follow: follow, Travels: true}))
		got := w.fenced(func() { w[0].put(1, 101) }, func() { ok(t, w[0].index.Remove(1)) })
		for range 3 {
			got = append(got, w.fenced(idle, idle)...)
		}
		for i, n := range w {
			if n.has(1) || n.regions.Stats().Regions+n.views.Stats().Observers != 0 {
				t.Errorf("something is left in cell %d", i)
			}
		}
		if !slices.Equal(got, []string{"enter 2", "leave 2"}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestAllAdoptALayoutAtOneTickAndEntriesFollowAtItsRate(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		for id := range uint64(90) {
			w[0].put(id, float64(id))
		}
		is(t, w[0].Relayout(strip(), 1), cells.ErrOrder)
		w.fenced(idle, idle)
		is(t, w[0].Relayout(strip()[:2], 1), cells.ErrConfig)
		is(t, w[0].Relayout(strip(), 0), cells.ErrConfig)
		next := strip().Balance(w[2].Workloads())
		ok(t, w[0].Relayout(strip(), 10))
		synctest.Wait()
		ok(t, w[2].Relayout(next, 10)) // the later wins
		for left := uint64(0); w[0].tick < 14; left = w[0].Stats().Left {
			w.fenced(idle, idle)
			for i, n := range w {
				if slices.Equal(n.Layout(), next) != (n.tick >= 5) || n.Stats().Left > left+10 {
					t.Fatalf("tick %d, cell %d: %v, %+v", n.tick, i, n.Layout(), n.Stats())
				}
			}
		}
		for i, n := range w {
			if own := n.index.Stats().Entries - n.Stats().Copies; own != 30 {
				t.Errorf("cell %d has %d entries", i, own)
			}
		}
		save := w[1].save()
		w[1].Close()
		w[1] = newNodeWith(t, w[1].bus, 1, func(n *node, c *cells.Config) { n.regions, c.Halo = trigger.NewRegions(n.index), 20 })
		ok(t, w[1].load(save))
		if w.fenced(idle, idle); !slices.Equal(w[1].Layout(), next) {
			t.Errorf("it restarts with %v", w[1].Layout())
		}
		w[1].faults = nil // the others had begun their tick, and so it waited in vain
	})
}

func TestBalanceGivesAValidLayoutForAnyLoad(t *testing.T) {
	grid := cells.Grid(geom.Rect(0, 0, 90, 90), 3, 3, 1)
	for _, sample := range [][]geom.Vec{nil, {{}}, {{X: 1}, {X: 1}, {X: 1}}, {{X: math.NaN()}}, {{X: math.MaxFloat64}, {Y: -math.MaxFloat64}}} {
		sched := jobs.New()
		index := zones.New(sched)
		c, err := cells.New(index, fov.New(index), cells.Config{Layout: grid.Balance([]cells.Workload{{Weight: 1, Sample: sample}}), Reach: 1, Transport: new(cells.Memory)})
		ok(t, err)
		c.Close()
		sched.Close()
	}
}

func TestOneGoroutineRunsEveryCell(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		start := time.Now()
		w[0].put(1, 101)
		w[0].watch(100, 150)
		for tick := uint64(1); tick <= 3; tick++ {
			for _, n := range w {
				got, err := n.Receive(t.Context())
				if ok(t, err); got != tick {
					t.Fatalf("tick %d, want %d", got, tick)
				}
			}
			r, _ := w[0].views.Result(1)
			w[0].result = r.Clone()
			for _, n := range w {
				n.Fence()
			}
			for _, n := range w {
				if ok(t, n.Send()); n.Missing(point(100)) != nil && n == w[0] {
					t.Errorf("tick %d is partial", tick)
				}
			}
		}
		if w[0].saw([]uint64{1}); time.Since(start) > time.Second/2 || w[1].Stats().Arrived != 1 {
			t.Errorf("it took %v: %+v", time.Since(start), w[1].Stats())
		}
	})
}

func TestTheFirstFenceWaitsForAHelloOnItsWay(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		w[0].put(1, 99)
		ok(t, second(w[0].Receive(t.Context())))
		ok(t, second(w[2].Receive(t.Context())))
		ok(t, w[1].bus.Listen(t.Context(), 1, func([]byte) {})) // as its Receive does before it says hello
		late := make(chan error)
		time.AfterFunc(10*time.Millisecond, func() { late <- second(w[1].Receive(t.Context())) })
		first := w[0].Fence()
		ok(t, <-late)
		ok(t, jobs.Combine(first, w[1].Fence(), w[2].Fence()).Wait())
		if _, copied := w[1].get(zones.Hit{ID: 1}); !copied || w[0].Missing(point(100)) != nil {
			t.Errorf("copied: %v; missing: %v", copied, w[0].Missing(point(100)))
		}
	})
}

func TestTheFirstFenceDoesNotWaitForACellThatClosed(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		ok(t, second(w[0].Receive(t.Context())))
		w[1].Close()
		synctest.Wait()
		start := time.Now()
		if ok(t, w[0].Fence().Wait()); time.Since(start) > 0 {
			t.Errorf("it took %v", time.Since(start))
		}
	})
}

// Release 75a3079 wrote the files, so they must never be written again. The cells saved after
// ticks 3, 4 and 5. In tick 4 entries 1 and 2 went on to the next cell, which only the log knows in full.
func TestAWorldOfTheFirstReleaseGoesOnWithAHalo(t *testing.T) {
	inHalo(t, 0, func(t *testing.T, w world) {
		read := func(name string) []byte {
			data, err := os.ReadFile("testdata/release1_" + name + ".bin")
			ok(t, err)
			return data
		}
		install(t, w[0].bus.(*cells.Memory).Section(""), read("memory"))
		for i, n := range w {
			ok(t, n.load(read(fmt.Sprint("cell", i)), n.views.Section("views", nil)))
		}
		for range 5 {
			w.fenced(idle, idle)
		}
		for id, owner := range map[uint64]int{1: 1, 2: 2, 3: 2} {
			for i, n := range w {
				if e, has := n.get(zones.Hit{ID: id}); (has && e.Categories == 0) != (i == owner) {
					t.Errorf("cell %d has %+v", i, e)
				}
			}
		}
		if w[0].saw([]uint64{1, 2, 3}); w[1].names[1] != "walker 1" || !w[0].has(1) {
			t.Errorf("got %v", w[1].names)
		}
	})
}
