package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/cells/natsbus"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const (
	// countObserver is the observer that asks every cell and matches nothing.
	countObserver = 1 << 32
	// lonePace slows a cell that has stopped waiting for another.
	lonePace = 10 * time.Millisecond
)

// Serve runs one cell for the coordinator at the other end of in and out. It
// returns when in ends or the cell fails, and the process must then exit: the
// cell is left running, since it may be paused or waiting.
func Serve(in io.Reader, out io.Writer) error {
	decoder, n := gob.NewDecoder(in), &node{gate: newGate()}
	if err := decoder.Decode(&n.setup); err != nil {
		return fmt.Errorf("this command is for stress cluster to start: %w", err)
	}
	ended := make(chan error, 2)
	go func() { ended <- n.run(gob.NewEncoder(out)) }()
	go func() {
		for {
			var o orders
			if decoder.Decode(&o) != nil {
				ended <- nil
				return
			}
			n.gate.set(o)
		}
	}()
	return <-ended
}

// node is a cell, written as a user would write it.
type node struct {
	setup
	*observerSet
	gate   *gate
	index  *zones.Index
	cell   *cells.Cell
	report report // of the tick in progress
	saved  uint64

	evaluators *evaluators // nil unless the world is seamless
	resets     int
}

func (n *node) problem(format string, args ...any) {
	if len(n.report.Problems) < 4 {
		n.report.Problems = append(n.report.Problems, fmt.Sprintf(format, args...))
	}
}

func (n *node) run(out *gob.Encoder) error {
	if err := n.start(); err != nil {
		return err
	}
	for last := uint64(0); ; {
		o := n.gate.await(last + 1)
		start := time.Now()
		tick, err := n.cell.Receive(context.Background())
		if errors.Is(err, cells.ErrTransport) {
			continue
		}
		if err == nil {
			err = n.tick(tick, o)
		}
		if err != nil {
			return err
		}
		n.report.Tick, n.report.First, n.report.Took, n.report.Stats = tick, last == 0, time.Since(start), n.cell.Stats()
		if err := out.Encode(&n.report); err != nil {
			return err
		}
		if len(n.report.Stats.Silent) > 0 {
			time.Sleep(lonePace)
		}
		if last, n.report = tick, (report{}); tick >= n.saved+n.SaveEvery {
			if err := n.index.SaveFile(n.path(), n.sections()...); err != nil {
				return err
			}
			if n.saved, err = tick, n.cell.Saved(tick); err != nil {
				return err
			}
		}
	}
}

func (n *node) start() error {
	conn, err := connect(n.URL, nats.SetCustomDialer(n.gate))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), hangTimeout)
	defer cancel()
	bus, err := natsbus.New(ctx, conn, n.World)
	if err != nil {
		return err
	}
	n.index = zones.New(jobs.New(jobs.WithWorkers(max(1, runtime.GOMAXPROCS(0)/n.Plan.Cells))))
	if n.observerSet, err = newObserverSet(&n.Plan, n.index); err != nil {
		return err
	}
	layout := n.Plan.layout()
	config := cells.Config{
		Cell: n.Cell, Layout: layout, Reach: reach, Transport: bus, Deadline: n.Deadline, Startup: hangTimeout,
		OnError: func(err error) {
			if !errors.Is(err, cells.ErrTransport) {
				n.problem("%v", err)
			}
		},
	}
	if n.Plan.Seamless {
		if n.evaluators, err = newEvaluators(n.index, n.views); err != nil {
			return err
		}
		config.Halo, config.ExitMargin = haloWidth, margin
		config.Regions, config.Pairs = []*trigger.Regions{n.evaluators.regions}, []*trigger.Pairs{n.evaluators.pairs}
	}
	if n.cell, err = cells.New(n.index, n.views, config); err != nil {
		return err
	}
	if n.saved, err = n.index.LoadFile(n.path(), n.sections()...); !errors.Is(err, os.ErrNotExist) {
		n.report.FromSave = true
		return err
	}
	batch := n.index.Batch()
	defer batch.Discard()
	for id := range uint64(n.Plan.Entities) {
		if box := n.Plan.box(id, 0); layout.Owner(box.Center()) == n.Cell {
			if err := batch.Add(id, box, categories(id)); err != nil {
				return err
			}
			if n.add(&n.Plan, id); n.Plan.Seamless {
				if err := n.evaluators.follow(&n.Plan, id); err != nil {
					return err
				}
			}
		}
	}
	if n.Plan.Seamless {
		if err := n.evaluators.addFixed(&n.Plan, n.Cell == n.Plan.Cells-1); err != nil {
			return err
		}
	}
	return batch.Commit()
}

func (n *node) path() string { return filepath.Join(n.Dir, fmt.Sprintf("cell-%d.save", n.Cell)) }

func (n *node) sections() []zones.Section {
	sections := []zones.Section{n.cell.Section("cell")}
	if e := n.evaluators; e != nil {
		sections = append(sections, e.regions.Section("regions", nil), e.pairs.Section("pairs"), n.views.Section("views", nil))
	}
	return append(sections, zones.Section{
		Name: "store",
		Save: func() ([]byte, error) {
			var b bytes.Buffer
			err := gob.NewEncoder(&b).Encode(&n.store)
			return b.Bytes(), err
		},
		Load: func(data []byte) (func(), error) {
			var s store
			err := gob.NewDecoder(bytes.NewReader(data)).Decode(&s)
			return func() {
				maps.Copy(n.Stealth, s.Stealth)
				maps.Copy(n.Secret, s.Secret)
			}, err
		},
	})
}

// tick is all that follows Receive.
func (n *node) tick(tick uint64, o orders) error {
	for h := range n.cell.Handovers() {
		if h.To == n.Cell {
			n.report.Senders = append(n.report.Senders, h.From)
		}
	}
	n.report.Repeats, n.repeats = n.repeats, 0
	for r := range n.views.Results() {
		n.noteResult(r, tick)
	}
	n.gate.await(0) // so that a pause can also fall within a tick

	batch := n.index.Batch()
	defer batch.Discard()
	var err error
	if n.Cell == 0 && tick == 2 {
		err = n.damage(batch)
	}
	for id := range n.Secret {
		if err == nil {
			err = batch.Move(id, n.Plan.box(id, tick))
		}
	}
	for i := range n.Plan.Observers {
		id := uint64(n.Cell*n.Plan.Observers + i)
		err = errors.Join(err, n.views.Put(id, n.observer(id, tick)))
	}
	if o.CountOwners {
		side := n.Plan.side()
		err = errors.Join(err, n.views.Put(countObserver, fov.Observer{Shape: geom.Area(-side, -side, 2*side, 2*side), Filter: zones.Filter{All: 1 << 63}}))
	}
	if err = errors.Join(err, batch.Commit()); err == nil && n.Plan.Seamless {
		err = n.evaluateSeamless(tick, o)
	}
	if err := errors.Join(err, n.cell.Send()); err != nil {
		return err
	}
	if fence, _ := n.index.Report(tick); len(fence.Rejected) > 0 {
		n.problem("its components and its index disagree: %v", fence.Rejected[0])
	}
	if o.CountOwners {
		return n.count()
	}
	return nil
}

// noteResult notes a result, and checks what only this cell can.
func (n *node) noteResult(r fov.Result, tick uint64) {
	if r.Tick+1 != tick {
		n.problem("observer %d sees tick %d", r.Observer, r.Tick)
	}
	if r.Observer == countObserver {
		n.report.Whole = len(r.Missing) == 0
		return
	}
	if r.Observer >= travelling {
		if n.Verify && len(r.Missing) == 0 {
			n.report.Sights = append(n.report.Sights, n.sightOf(r))
		}
		return
	}
	for _, s := range r.Seen {
		if !s.Ghost {
			continue
		}
		n.report.Ghosts++
		if _, leaked := n.secret.Of(s); leaked {
			n.problem("observer %d sees a component of ghost %d that is not shareable", r.Observer, s.ID)
		}
		if ghost, ok := n.cell.Ghost(s.Hit); !ok || ghost.Box != s.Box {
			n.problem("observer %d sees ghost %d, which cannot be read by its ID", r.Observer, s.ID)
		}
	}
	s := viewResult{Observer: r.Observer, Missing: append([]int(nil), r.Missing...)}
	if n.Verify {
		s.Items = n.items(r.Seen)
	}
	n.report.Results = append(n.report.Results, s)
}

// count lists what the index holds, and checks that the components came along.
func (n *node) count() error {
	snap := n.index.Snapshot()
	defer snap.Release()
	for e, err := range snap.All(zones.Filter{None: cells.Copy}) {
		if err != nil {
			return err
		}
		n.report.Owned = append(n.report.Owned, e.ID)
		want, has := stealthOf(e.ID)
		if got, ok := n.Stealth[e.ID]; ok != has || ok && got != want || n.Secret[e.ID] != n.Plan.secret(e.ID) || e.Categories != categories(e.ID) {
			n.problem("entity %d has the wrong components or categories", e.ID)
		}
	}
	return nil
}

func (n *node) damage(batch zones.Batch) (err error) {
	layout, p := n.Plan.layout(), n.Damage
	for id := uint64(0); id < uint64(n.Plan.Entities) && p != (Damage{}); id++ {
		// Only entities that are never handed over, so that the damage stays as it is.
		box := n.Plan.box(id, 0)
		owner, around := layout.Owner(box.Center()), box.Grow(reach)
		if layout.Owner(around.Min) != owner || layout.Owner(around.Max) != owner {
			continue
		}
		if owner == n.Cell && p.Lose > 0 {
			p.Lose--
			delete(n.Secret, id)
			err = errors.Join(err, batch.Remove(id))
		} else if owner != n.Cell && p.Copy > 0 {
			p.Copy--
			err = errors.Join(err, batch.Add(id, geom.Box{}))
		} else if owner != n.Cell && p.Merge > 0 {
			p.Merge--
			n.add(&n.Plan, id)
			err = errors.Join(err, batch.Add(id, box, categories(id)))
		}
	}
	return err
}
