package celltest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/internal/testkit/mapstore"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// node is one run of a cell, written as a user would write it.
type node struct {
	*World
	number int
	index  *zones.Index
	views  *fov.Views
	cell   *cells.Cell
	tag    *fov.Component[tag]
	secret *fov.Component[uint64]
	store  struct {
		Tags    map[uint64]tag
		Secrets map[uint64]uint64
	}
	last map[uint64][]uint64 // what each observer saw

	between chan struct{} // full during a tick; a mutex would stop a simulated clock
	stop    func()
}

func (w *World) must(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Fatal(err)
	}
}

// Restart starts a cell, unless it is running, from any save that it may still use,
// or from the first state if it has declared none.
func (w *World) Restart(number int) {
	if w.nodes[number] != nil {
		return
	}
	sched := jobs.New(jobs.WithWorkers(2))
	n := &node{World: w, number: number, index: zones.New(sched), last: map[uint64][]uint64{}}
	n.views, n.between = fov.New(n.index), make(chan struct{}, 1)
	var err error
	n.tag, err = fov.AddComponent(n.views, mapstore.Shared("tag", &n.store.Tags))
	w.must(err)
	n.secret, err = fov.AddComponent(n.views, mapstore.Private("secret", &n.store.Secrets, func(id uint64) {
		w.t.Errorf("seed %d: cell %d is handed entry %d, which it has", w.Seed, number, id)
	}))
	w.must(err)
	radar, err := fov.AddRule(n.views, "radar", n.tag.Select(), func(c *fov.Candidate, strength int) fov.Selection {
		if t, _ := n.tag.Get(c.Hit); t.Level > strength {
			return fov.Nothing
		}
		return fov.Everything
	})
	w.must(err)
	transport, hangUp := w.Transport(number)
	n.cell, err = cells.New(n.index, n.views, cells.Config{
		Cell: number, Layout: w.layout, Reach: reach, Transport: transport, Deadline: w.Deadline, Startup: 4 * w.Deadline,
		OnError: func(err error) {
			if !errors.Is(err, cells.ErrTransport) {
				w.t.Errorf("seed %d: cell %d: %v", w.Seed, number, err)
			}
		},
	})
	w.must(err)
	if save := w.saves[number][w.rng.IntN(len(w.saves[number]))]; save != nil {
		_, err = n.index.Load(bytes.NewReader(save), n.sections()...)
		w.must(err)
	} else {
		n.populate()
	}
	for id := range uint64(w.Observers) {
		o, strength := w.observer(number, id)
		if strength > 0 {
			o.Predicate = radar.With(strength)
		}
		w.must(n.views.Put(id, o))
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { n.run(ctx) })
	n.stop = func() {
		cancel()
		running.Wait()
		n.cell.Close()
		hangUp()
		sched.Close()
	}
	w.nodes[number] = n
}

// Kill ends a cell, if it lives, and loses all but its saves.
func (w *World) Kill(number int) {
	if n := w.nodes[number]; n != nil {
		n.stop()
		w.nodes[number] = nil
	}
}

// Pause holds a living cell between two ticks, until resume.
func (w *World) Pause(number int) (resume func()) {
	n := w.nodes[number]
	n.between <- struct{}{}
	return func() { <-n.between }
}

// Save saves a cell, if it has ticked. With declare it also tells the cell so.
func (w *World) Save(number int, declare bool) {
	n := w.nodes[number]
	if n == nil {
		return
	}
	defer w.Pause(number)()
	if len(n.last) == 0 {
		return
	}
	var save bytes.Buffer
	w.must(n.index.Save(&save, n.sections()...))
	if declare {
		w.saves[number] = nil
		w.must(n.cell.Saved(n.cell.Stats().Tick))
	}
	w.saves[number] = append(w.saves[number], save.Bytes())
}

func (n *node) sections() []zones.Section {
	return []zones.Section{n.cell.Section("cell"), {
		Name: "store",
		Save: func() ([]byte, error) { return json.Marshal(n.store) },
		Load: func(data []byte) (func(), error) { return func() {}, json.Unmarshal(data, &n.store) },
	}}
}

func (n *node) populate() {
	for id := range uint64(len(n.homes)) {
		if b := n.box(id, 0); n.layout.Owner(b.Center()) == n.number {
			n.must(n.index.Put(id, b, categories(id)))
			if disabled(id) {
				n.must(n.index.Disable(id))
			}
			n.store.Secrets[id] = secretOf(id)
			if t, ok := tagOf(id); ok {
				n.store.Tags[id] = t
			}
		}
	}
}

func (n *node) run(ctx context.Context) {
	for {
		n.between <- struct{}{}
		err := n.step(ctx)
		<-n.between
		if ctx.Err() != nil {
			return
		}
		if err != nil && !errors.Is(err, cells.ErrTransport) {
			n.t.Errorf("seed %d: cell %d: %v", n.Seed, n.number, err)
			return
		}
		time.Sleep(n.Pace)
	}
}

func (n *node) step(ctx context.Context) error {
	tick, err := n.cell.Receive(ctx)
	if err != nil {
		return err
	}
	owned := slices.Sorted(maps.Keys(n.store.Secrets))
	batch := n.index.Batch()
	for _, id := range owned {
		want, tagged := tagOf(id)
		if got, ok := n.store.Tags[id]; ok != tagged || ok && got != want || n.store.Secrets[id] != secretOf(id) {
			err = fmt.Errorf("entry %d has the wrong components", id)
		}
		err = errors.Join(err, batch.Move(id, n.box(id, tick)))
	}
	err = errors.Join(err, batch.Commit(), n.views.Evaluate(tick, n.index.Fence(tick)).Wait())
	if report, _ := n.index.Report(tick); len(report.Rejected) > 0 || n.index.Stats().Entries != len(owned) {
		err = errors.Join(err, fmt.Errorf("tick %d: the index and the store disagree: %v", tick, report.Rejected))
	}
	n.mu.Lock()
	if n.owned[tick] == nil {
		n.owned[tick] = make([][]uint64, len(n.layout))
	}
	n.owned[tick][n.number] = owned
	n.mu.Unlock()
	for r := range n.views.Results() {
		if bad := n.verify(r, tick); bad != nil {
			err = errors.Join(err, fmt.Errorf("tick %d, observer %d: %w", tick, r.Observer, bad))
		}
	}
	return errors.Join(err, n.cell.Send())
}

// verify checks that a complete result is right, and that a partial one holds nothing wrong.
func (n *node) verify(r fov.Result, tick uint64) error {
	var ids []uint64
	for _, s := range r.Seen {
		want, tagged := tagOf(s.ID)
		got, ok := n.tag.Of(s)
		_, secret := n.secret.Of(s)
		_, ghost := n.cell.Ghost(hit(s.ID))
		if s.Box != n.box(s.ID, r.Tick) || s.Categories != categories(s.ID) || ok != tagged || ok && got != want || secret == s.Ghost || s.Ghost && !ghost {
			return fmt.Errorf("it sees %+v with %v, secret %v, ghost %v", s, got, secret, ghost)
		}
		ids = append(ids, s.ID)
	}
	o, strength := n.observer(n.number, r.Observer)
	before := n.last[r.Observer]
	n.last[r.Observer] = ids
	if r.Tick+1 != tick || len(slices.Compact(slices.Clone(ids))) != len(ids) {
		return fmt.Errorf("it sees %v of tick %d", ids, r.Tick)
	}
	if len(r.Missing) == 0 {
		if want := n.expect(o, strength, r.Tick, before); !slices.Equal(ids, want) {
			return fmt.Errorf("it sees %v, want %v", ids, want)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(r.Missing) > 0 {
		n.Partial++
	} else if n.Complete++; r.Observer == wholly {
		n.whole[r.Tick]++
	}
	return nil
}
