package cells_test

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

func TestAnEntryCrossesWithAllThatItHas(t *testing.T) {
	inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
		box := geom.Box{Min: geom.Vec{X: 99, Z: 2}, Max: geom.Vec{X: 102, Y: 1, Z: 3}}
		w[0].names[1] = "cart"
		w.tick(func() { ok(t, errors.Join(w[0].index.Put(1, box, 6), w[0].index.Disable(1))) })
		if !w[0].has(1) || w[1].has(1) || w[0].Stats().Pending != 1 {
			t.Fatalf("it left early: %+v", w[0].Stats())
		}
		w.run(1)
		want := []cells.Handover{{Entry: zones.Entry{Hit: zones.Hit{ID: 1}, Box: box, Categories: 6, Disabled: true}, From: 0, To: 1}}
		snap := w[1].index.Snapshot()
		defer snap.Release()
		if e, _ := snap.Get(want[0].Hit); e != want[0].Entry || w[0].has(1) || len(w[0].names) != 0 || w[1].names[1] != "cart" {
			t.Errorf("%+v, %v, %v", e, w[0].names, w[1].names)
		}
		for _, n := range w[:2] {
			if got := slices.Collect(n.Handovers()); !slices.Equal(got, want) || n.Stats().Pending != 0 {
				t.Errorf("%+v, %+v", got, n.Stats())
			}
		}
	})
}

// stuck is a transport whose log can stop taking records, and take them much later.
type stuck struct {
	cells.Memory
	mu      sync.Mutex
	on      bool
	waiting []cells.Record
}

func (s *stuck) MaxMessage() int { return 1000 }

func (s *stuck) set(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.on = on
}

func (s *stuck) Append(ctx context.Context, from, to int, data []byte) (uint64, error) {
	s.mu.Lock()
	on := s.on
	if on {
		s.waiting = append(s.waiting, cells.Record{From: from, To: to, Data: data})
	}
	s.mu.Unlock()
	if on {
		<-ctx.Done()
		return 0, ctx.Err()
	}
	return s.Memory.Append(ctx, from, to, data)
}

func (s *stuck) land(t *testing.T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.waiting {
		ok(t, second(s.Memory.Append(t.Context(), r.From, r.To, r.Data)))
	}
}

func (w world) owners(id uint64) (owners []int) {
	for i, n := range w {
		if n.has(id) {
			owners = append(owners, i)
		}
	}
	return owners
}

// restart replaces a cell with one that has loaded a save, and has caught up.
func (w world) restart(bus cells.Transport, i int, save []byte) {
	w[i].Close()
	w[i] = newNode(w[i].t, bus, i)
	ok(w[i].t, w[i].load(save))
	w.catchUp(i)
}

// catchUp ticks a cell that has just started, and then whichever is behind.
func (w world) catchUp(i int) {
	for behind := w[i]; ; {
		world{behind}.run(1)
		behind = slices.MinFunc(w, func(a, b *node) int { return cmp.Compare(a.tick, b.tick) })
		if !slices.ContainsFunc(w, func(n *node) bool { return n.tick != behind.tick }) {
			return
		}
	}
}

func TestAHandoverInFlightWhenItsSenderDies(t *testing.T) {
	for savedAfter, owner := range map[bool]int{false: 0, true: 1} {
		bus := new(stuck)
		inWorld(t, bus, func(t *testing.T, w world) {
			w[0].put(1, 99)
			w[2].watch(100, 10)
			w.run(1)
			save := w[0].save()
			bus.set(true)
			w.tick(func() { w[0].put(1, 101) })
			w.run(2)
			w[2].saw(nil, 0) // it is in no index, and the result says why
			if savedAfter {
				save = w[0].save()
			}
			w[0].Close()
			bus.set(false)
			for range 2 { // the second run finds in the log what the first wrote anew
				w.restart(bus, 0, save)
				bus.land(t)
				w.run(3)
				if w[2].saw([]uint64{1}); !slices.Equal(w.owners(1), []int{owner}) {
					t.Errorf("saved after: %v, owners %v", savedAfter, w.owners(1))
				}
			}
		})
	}
}

func TestWhatCannotTravelStays(t *testing.T) {
	inWorld(t, new(stuck), func(t *testing.T, w world) {
		only, err := w[0].index.AddLayer(zones.LayerOptions{Name: "only here"})
		ok(t, err)
		ok(t, only.Put(3, geom.Point(geom.Vec{X: 101})))
		w[0].names[1] = strings.Repeat("x", 1000)
		w[0].put(1, 101)
		w[0].put(2, 101)
		w.run(3)
		if !w[1].has(2) || w[0].index.Stats().Entries != 2 || !strings.Contains(w[0].faults[0].Error(), "entry 1 stays") {
			t.Errorf("%v, %+v", w[0].faults, w[0].Stats())
		}
	})
}

func TestSavesThatDoNotFitAreRefused(t *testing.T) {
	bus := new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		w.run(1)
		old := w[0].save()
		w.tick(func() {
			w[0].put(1, 101)
			is(t, second(w[0].Section("").Save()), cells.ErrOrder)
			is(t, second(w[0].Receive(t.Context())), cells.ErrOrder)
		})
		is(t, w[0].Send(), cells.ErrOrder)
		is(t, w[0].Saved(2), cells.ErrOrder)
		is(t, w[0].load(old), cells.ErrOrder)
		latest := w[0].save()
		ok(t, w[0].Saved(2))
		w.run(1)
		start := func(bus cells.Transport, save []byte) error {
			n := newNode(t, bus, 0)
			if save != nil {
				ok(t, n.load(save))
			}
			return second(n.Receive(t.Context()))
		}
		for _, s := range []zones.Section{w[0].Section(""), bus.Section("")} {
			is(t, second(s.Load([]byte{1, 0})), zones.ErrCorrupt)
			is(t, second(s.Load([]byte{2, 0})), zones.ErrVersion)
		}
		is(t, newNode(t, bus, 1).load(latest), cells.ErrConfig)
		is(t, start(new(cells.Memory), latest), cells.ErrStale)
		is(t, start(bus, old), cells.ErrStale)
		is(t, start(bus, nil), cells.ErrStale)
		ok(t, start(bus, latest))
		is(t, second(w[0].Receive(t.Context())), cells.ErrReplaced)
		is(t, second(w[0].Section("").Save()), cells.ErrReplaced)
		w[1].Close()
		is(t, second(w[1].Receive(t.Context())), cells.ErrClosed)
	})
}

func TestAWorldInMemoryOutlivesItsProcess(t *testing.T) {
	bus := new(cells.Memory)
	var saves [3][]byte
	inWorld(t, bus, func(t *testing.T, w world) {
		w[0].put(1, 99)
		w.run(1)
		saves[0], saves[1] = w[0].save(), w[1].save()
		w.tick(func() { w[0].put(1, 101) })
		saves[2] = w[2].save(bus.Section("log"))
	})
	bus = new(cells.Memory)
	inWorld(t, bus, func(t *testing.T, w world) {
		ok(t, errors.Join(w[0].load(saves[0]), w[1].load(saves[1]), w[2].load(saves[2], bus.Section("log"))))
		if w.run(1); !slices.Equal(w.owners(1), []int{1}) || w[1].tick != 3 {
			t.Errorf("owners %v at tick %d", w.owners(1), w[1].tick)
		}
	})
}

func TestStartingWithoutTheLog(t *testing.T) {
	bus := &stuck{on: true}
	inWorld(t, bus, func(t *testing.T, w world) {
		is(t, second(w[0].Receive(t.Context())), cells.ErrTransport)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		is(t, second(w[0].Receive(ctx)), context.Canceled)
		bus.set(false)
		w.run(2)
	})
}

func TestBadConfigs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, other := newNode(t, new(cells.Memory), 0), newNode(t, new(cells.Memory), 0)
		good := cells.Config{Layout: cells.Layout{geom.Rect(0, 0, 1, 1), geom.Rect(1, 0, 2, 1)}, Reach: math.Inf(1), Transport: new(cells.Memory)}
		is(t, second(cells.New(n.index, n.views, good)), cells.ErrConfig)
		n.Close()
		is(t, second(cells.New(other.index, n.views, good)), cells.ErrConfig)
		is(t, second(cells.New(n.index, (*fov.Views)(nil), good)), cells.ErrConfig)
		for _, spoil := range []func(*cells.Config){
			func(c *cells.Config) { c.Cell = 2 },
			func(c *cells.Config) { c.Reach = math.NaN() },
			func(c *cells.Config) { c.Transport = nil },
			func(c *cells.Config) { c.Deadline = -1 },
			func(c *cells.Config) { c.Layout = cells.Grid(geom.Rect(0, 0, 1, 1), 1024, 1024, 1024) },
			func(c *cells.Config) { c.Layout = cells.Grid(geom.Rect(0, 0, 1, 1), 1, 1, 3) },
			func(c *cells.Config) { c.Layout = cells.Layout{geom.Rect(1, 0, 0, 1)} },
			func(c *cells.Config) { c.Layout = cells.Layout{geom.Rect(0, 0, 2, 2), geom.Rect(1, 1, 3, 3)} },
		} {
			bad := good
			spoil(&bad)
			is(t, second(cells.New(n.index, n.views, bad)), cells.ErrConfig)
		}
		cell, err := cells.New(n.index, n.views, good)
		ok(t, err)
		cell.Close()
		for x, want := range map[float64]int{-5: 0, 1: 0, 1.5: 1, 1e9: 1} {
			if got := good.Layout.Owner(geom.Vec{X: x, Y: 3}); got != want {
				t.Errorf("x = %v belongs to %d", x, got)
			}
		}
	})
}

func TestAnEntryThatCrossesEveryTickIsAlwaysInOneCell(t *testing.T) {
	for _, mode := range []zones.Mode{0, zones.Versioned} {
		inWorld(t, new(cells.Memory), func(t *testing.T, w world) {
			var layers []*zones.Layer
			for _, n := range w {
				l, err := n.index.AddLayer(zones.LayerOptions{Name: "carts", Mode: mode})
				ok(t, err)
				layers = append(layers, l)
			}
			ok(t, layers[0].Put(1, geom.Point(geom.Vec{X: 99})))
			w[2].watch(100, 5)
			for tick := range 6 {
				owner := tick % 2
				w.tick(func() {
					batch := layers[owner].Batch()
					ok(t, errors.Join(batch.Move(1, geom.Point(geom.Vec{X: float64(101 - 2*owner)})), batch.Commit()))
				})
				if w[owner].index.Stats().Entries != 1 || w[1-owner].index.Stats().Entries != 0 {
					t.Fatalf("mode %v: at tick %d it is not in cell %d alone", mode, tick+1, owner)
				}
				if tick >= 2 {
					w[2].saw([]uint64{1})
				}
			}
		})
	}
}
