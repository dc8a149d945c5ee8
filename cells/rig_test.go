package cells_test

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// strip is three cells in a row, with borders at x = 100 and x = 200.
func strip() cells.Layout { return cells.Grid(geom.Rect(0, 0, 300, 100), 3, 1, 1) }

// node is a cell whose entries have a name, which is shared and handed over.
type node struct {
	*cells.Cell
	t       *testing.T
	index   *zones.Index
	views   *fov.Views
	names   map[uint64]string
	name    *fov.Component[string]
	bus     cells.Transport
	regions *trigger.Regions
	faults  []error
	tick    uint64
	result  fov.Result // of observer 1, in the last tick
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func ok(t *testing.T, err error) { t.Helper(); is(t, err, nil) }

func second[T any](_ T, err error) error { return err }

func newNode(t *testing.T, bus cells.Transport, number int) *node {
	return newNodeReaching(t, bus, number, 5)
}

func newNodeReaching(t *testing.T, bus cells.Transport, number int, reach float64) *node {
	return newNodeWith(t, bus, number, func(_ *node, c *cells.Config) { c.Reach = reach })
}

func newNodeWith(t *testing.T, bus cells.Transport, number int, configure func(*node, *cells.Config)) *node {
	sched := jobs.New(jobs.WithWorkers(2))
	t.Cleanup(sched.Close)
	n := &node{t: t, bus: bus, index: zones.New(sched), names: map[uint64]string{}}
	n.views = fov.New(n.index)
	var err error
	n.name, err = fov.AddComponent(n.views, fov.Accessor[string]{
		Name: "name", Shareable: true,
		Get:    func(h zones.Hit) (string, bool) { s, ok := n.names[h.ID]; return s, ok },
		Set:    func(h zones.Hit, s string) { n.names[h.ID] = s },
		Delete: func(h zones.Hit) { delete(n.names, h.ID) },
	})
	ok(t, err)
	config := cells.Config{
		Cell: number, Layout: strip(), Reach: 5, Transport: bus, OnError: func(err error) { n.faults = append(n.faults, err) },
	}
	configure(n, &config)
	n.Cell, err = cells.New(n.index, n.views, config)
	ok(t, err)
	t.Cleanup(n.Close)
	return n
}

func (n *node) put(id uint64, x float64) { ok(n.t, n.index.Put(id, geom.Point(geom.Vec{X: x}))) }

func (n *node) watch(x, radius float64) {
	ok(n.t, n.views.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{X: x}, radius)}))
}

func (n *node) has(id uint64) bool {
	s := n.index.Snapshot()
	defer s.Release()
	return second(s.Get(zones.Hit{ID: id})) == nil
}

func (n *node) save(more ...zones.Section) []byte {
	var b bytes.Buffer
	ok(n.t, n.index.Save(&b, append(more, n.Section("cell"))...))
	return b.Bytes()
}

func (n *node) load(save []byte, more ...zones.Section) error {
	return second(n.index.Load(bytes.NewReader(save), append(more, n.Section("cell"))...))
}

// saw checks observer 1's last result.
func (n *node) saw(ids []uint64, missing ...int) {
	n.t.Helper()
	var got []uint64
	for _, s := range n.result.Seen {
		got = append(got, s.ID)
	}
	if !n.result.Fresh || !slices.Equal(got, ids) || !slices.Equal(n.result.Missing, missing) {
		n.t.Fatalf("tick %d: fresh %v, saw %v, missing %v; want %v, %v", n.tick, n.result.Fresh, got, n.result.Missing, ids, missing)
	}
}

// world is some cells that the test ticks together, on a simulated clock.
type world []*node

func inWorld(t *testing.T, bus cells.Transport, test func(*testing.T, world)) {
	synctest.Test(t, func(t *testing.T) { test(t, world{newNode(t, bus, 0), newNode(t, bus, 1), newNode(t, bus, 2)}) })
}

// try runs one tick of every cell, with logic between all Receives and all Sends.
func (w world) try(logic func()) error {
	errs := make([]error, len(w))
	var receiving sync.WaitGroup
	for i, n := range w {
		receiving.Go(func() {
			n.tick, errs[i] = n.Receive(n.t.Context())
			r, _ := n.views.Result(1)
			n.result = r.Clone()
		})
	}
	if receiving.Wait(); errors.Join(errs...) != nil {
		return errors.Join(errs...)
	}
	logic()
	for i, n := range w {
		errs[i] = n.Send()
	}
	synctest.Wait()
	return errors.Join(errs...)
}

func (w world) tick(logic func()) { w[0].t.Helper(); ok(w[0].t, w.try(logic)) }

func (w world) run(ticks int) {
	w[0].t.Helper()
	for range ticks {
		w.tick(func() {})
	}
}
