package cells_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func TestAQuestionReadsTheNextTickAndIsAnsweredInTheOneAfter(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		w[1].names[2] = "far"
		for tick := range uint64(5) {
			w.tick(func() {
				w[0].watch(95, 20)
				w[0].put(1, 80+float64(w[0].tick))
				w[1].put(2, 101+float64(w[1].tick))
				ghost, there := w[0].Ghost(zones.Hit{ID: 2})
				_, own := w[0].Ghost(zones.Hit{ID: 1})
				if name, _ := w[0].name.Of(ghost); there != (tick >= 2) || there && name != "far" || own {
					t.Errorf("tick %d: ghost %+v named %q", w[0].tick, ghost, name)
				}
			})
			r := w[0].result
			if _, there := w[0].Ghost(zones.Hit{ID: 2}); there || w[0].has(2) || r.Fresh != (tick >= 2) {
				t.Fatalf("tick %d: ghost after Send %v, %+v", w[0].tick, there, r)
			}
			if at := float64(tick); r.Fresh && (r.Tick != tick || r.Seen[0].Box.Min.X != 80+at || r.Seen[1].Box.Min.X != 101+at || r.Seen[0].Ghost || !r.Seen[1].Ghost) {
				t.Fatalf("tick %d: %+v", w[0].tick, r)
			}
		}
		save := w[0].save(w[0].views.Section("views", nil))
		again := newNode(t, new(cells.Memory), 0)
		ok(t, again.load(save, again.views.Section("views", nil)))
		if info, _ := again.views.Get(1); info.Seen != 1 {
			t.Errorf("the save remembers %d entries", info.Seen)
		}
	})
}

func TestQuestionsGoOnlyWhereNeededAndInOneMessage(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		for id := range uint64(100) { // half of them look into the next cell's reach
			ok(t, w[0].views.Put(id, fov.Observer{Shape: geom.Circle(geom.Vec{X: 45.5 + float64(id/2)}, 25)}))
		}
		w.run(2)
		before := w[0].Stats()
		w.run(1)
		if s := w[0].Stats(); s.Questions-before.Questions != 50 || s.Messages-before.Messages != 2 {
			t.Errorf("from %+v to %+v", before, s)
		}
	})
}

func TestEntriesBeyondReachAreFoundOrTheResultSaysSo(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		w[0].watch(10, 5)
		w[2].put(1, 250)
		w.run(3)
		w.tick(func() { w[2].put(1, 10) })
		w.run(1)
		w[0].saw(nil, 2)
		w.run(1)
		w[0].saw([]uint64{1})

		w.tick(func() { ok(t, w[1].index.Put(2, geom.Rect(0, 0, 390, 1))) })
		w.run(3)
		w[0].saw([]uint64{1, 2})
		w.tick(func() { ok(t, w[1].index.Put(2, geom.Rect(6, 0, 396, 1))) })
		for range 5 {
			w.run(1)
			w[0].saw([]uint64{1, 2})
		}
		if !w[2].has(2) {
			t.Error("the long entry was not handed over")
		}
	})
}

func TestSceneryInEveryCellStaysAndIsSeenOnce(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		for _, n := range w {
			walls, err := n.index.AddLayer(zones.LayerOptions{Name: "walls", Static: true})
			ok(t, err)
			ok(t, walls.Put(7, geom.Rect(140, 0, 150, 1)))
		}
		w[0].watch(150, 5)
		w.run(5)
		if w[0].saw([]uint64{7}); w[0].result.Seen[0].Ghost || w[0].Stats().Left != 0 {
			t.Errorf("%+v, %+v", w[0].result, w[0].Stats())
		}
	})
}

func TestAnObserverFollowsItsEntryIntoOtherCells(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		ok(t, w[0].views.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{}, 15), Follow: &zones.Hit{ID: 1}, SkipFollowed: true}))
		owner := 0
		for x := 88.0; x < 240; x += 4 {
			w.tick(func() {
				for h := range w[owner].Handovers() {
					owner = h.To
				}
				w[owner].put(1, x)
				w[owner].put(2, x)
			})
			if x > 92 {
				w[0].saw([]uint64{2})
			}
		}
		w.tick(func() { ok(t, w[2].index.Remove(1)) })
		w.run(1)
		w[0].saw(nil, 1) // it may have jumped to the cell that was not asked
		w.run(2)
		w[0].saw(nil)
		w.tick(func() { w[2].put(1, 230) })
		w.run(1)
		w[0].saw(nil, 2)
		w.run(2)
		w[0].saw([]uint64{2})
	})
}

func TestARareObserverLooksFromWhereItsEntryIsNow(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		o := fov.Observer{Shape: geom.Circle(geom.Vec{}, 13), Follow: &zones.Hit{ID: 1}, Frequency: fov.Every(7)}
		ok(t, w[0].views.Put(1, o))
		owner := 0
		for x := 40.0; x < 280; x += 4 {
			w.tick(func() {
				for h := range w[owner].Handovers() {
					owner = h.To
				}
				w[owner].put(1, x)
			})
			if tick := w[0].tick; tick > 2 && tick%7 == 2 {
				w[0].saw([]uint64{1})
			} else if w[0].result.Fresh {
				t.Fatalf("fresh at tick %d", tick)
			}
		}
	})
}

func TestAnUnknownOrPanickingRuleHarmsOnlyItsObserver(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		rule, err := fov.AddRule(w[0].views, "new", fov.Nothing, func(*fov.Candidate, int) fov.Selection { return fov.Bare })
		ok(t, err)
		ok(t, second(fov.AddRule(w[2].views, "new", fov.Nothing, func(*fov.Candidate, int) fov.Selection { panic("rule") })))
		ok(t, w[0].views.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{}, 999), Predicate: rule.With(1)}))
		w[1].watch(0, 999)
		for i, n := range w {
			n.put(uint64(i), 50+100*float64(i))
		}
		w.run(3)
		w[0].saw([]uint64{0}, 1, 2)
		w[1].saw([]uint64{0, 1, 2})
		is(t, errors.Join(w[1].faults...), cells.ErrMessage)
		is(t, errors.Join(w[1].faults...), fov.ErrNoRule)
		if w[1].Stats().BadMessages != 2 || len(w[2].faults) != 2 {
			t.Errorf("%+v, %v", w[1].Stats(), w[2].faults)
		}
	})
}

func TestASilentCellCostsOneDeadlineAndCatchesUp(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		w[0].watch(100, 20)
		w[2].watch(290, 5)
		w[0].put(1, 99)
		w[1].put(2, 110)
		w.run(3)
		start, rest := time.Now(), world{w[0], w[2]}
		rest.run(1)
		rest.tick(func() { w[0].put(1, 102) })
		rest.run(20)
		w[0].saw([]uint64{1}, 1)
		w[2].saw(nil, 1)
		if took := time.Since(start); took != time.Second || !slices.Equal(w[0].Stats().Silent, []int{1}) {
			t.Errorf("it took %v; %+v", took, w[0].Stats())
		}
		world{w[1]}.run(1)
		w.run(3)
		w[0].saw([]uint64{1, 2})
		if w[1].tick != w[0].tick || w[1].Stats().SkippedTicks != 21 || !w[1].has(1) || w[0].Stats().Silent != nil {
			t.Errorf("%+v, %+v", w[0].Stats(), w[1].Stats())
		}
	})
}

// hung is a transport whose Send blocks until the cell closes.
type hung struct{ cells.Memory }

func (*hung) Send(ctx context.Context, _ int, _ []byte) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestAHungTransportHoldsUpNoTick(t *testing.T) {
	inWorld(t, new(hung), func(t *testing.T, w world) {
		w[0].put(1, 99)
		w[0].watch(100, 10)
		w.run(30)
		w[0].saw([]uint64{1}, 1, 2)
		is(t, errors.Join(w[0].faults...), cells.ErrTransport)
	})
}

func TestAGhostWithNoComponentsEqualsItsCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sched, bus := jobs.New(), new(cells.Memory)
		defer sched.Close()
		var w world
		for number := range strip() {
			n := &node{t: t, index: zones.New(sched)}
			n.views = fov.New(n.index)
			cell, err := cells.New(n.index, n.views, cells.Config{Cell: number, Layout: strip(), Reach: 5, Transport: bus})
			ok(t, err)
			defer cell.Close()
			n.Cell, w = cell, append(w, n)
		}
		w[0].watch(95, 20)
		w[1].put(2, 101)
		compared := 0
		for range 4 {
			w.tick(func() {
				for r := range w[0].views.Results() {
					if compared += len(r.Seen); !slices.Equal(r.Seen, r.Clone().Seen) {
						t.Errorf("%+v differs from its copy", r.Seen)
					}
					for _, seen := range r.Seen {
						seen.Change = fov.Unchanged
						if ghost, _ := w[0].Ghost(seen.Hit); ghost != seen {
							t.Errorf("the ghost is %+v, and was seen as %+v", ghost, seen)
						}
					}
				}
			})
		}
		if compared == 0 {
			t.Error("no ghost was seen")
		}
	})
}
