package crash

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"
	"sync"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// child is one life of the world.
type child struct {
	orders
	index   *zones.Index
	ledger  *zones.Layer
	regions *trigger.Regions
	pairs   *trigger.Pairs
	volumes *trigger.Volumes
	journal *zones.Journal
	feed    *trigger.Feed
	killer  killer

	checked chan struct{} // closed once the parent has checked the recovery, and reads on

	mu  sync.Mutex
	out *gob.Encoder
}

// Serve is the child process. It returns once in ends, if nothing kills it first.
func Serve(in io.Reader, out io.Writer) error {
	c := &child{out: gob.NewEncoder(out), checked: make(chan struct{})}
	decoder := gob.NewDecoder(in)
	if err := decoder.Decode(&c.orders); err != nil {
		return err
	}
	ended := make(chan error, writers+3)
	go func() {
		if decoder.Decode(new(bool)) == nil {
			close(c.checked)
		}
		_, err := io.Copy(io.Discard, in)
		ended <- err
	}()
	go func() { ended <- c.live(ended) }()
	if err := <-ended; err != nil {
		c.report(report{Error: err.Error()})
	}
	return nil
}

func (c *child) report(r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.out.Encode(r) // it fails only if the parent has gone, and then the input ends
}

func (c *child) die() {
	c.report(report{Dying: true})
	if self, err := os.FindProcess(os.Getpid()); err != nil || self.Kill() != nil {
		os.Exit(1) // which runs no deferred call either
	}
	select {}
}

func (c *child) live(failed chan<- error) error {
	if err := c.open(); err != nil {
		return err
	}
	found, err := c.describe()
	if err != nil {
		return err
	}
	c.report(report{Recovered: found})
	if <-c.checked; c.Moment == never {
		drained, cancel := context.WithCancel(context.Background())
		cancel()
		if err := c.consume(drained); !errors.Is(err, context.Canceled) {
			return err
		}
		return c.journal.Close()
	}
	c.journal.Record() // from now on the journal leaves records to the program
	for writer := range writers {
		go func() { failed <- c.commit(writer) }()
	}
	go func() { failed <- c.consume(context.Background()) }()
	var records [2]jobs.Handle // ticks may run so far ahead of the disk
	for tick := found.Tick + 1; ; tick++ {
		record := &records[tick%uint64(len(records))]
		// The last record's job must not see this tick's edits, which the oracle would not.
		if err := errors.Join(record.Wait(), c.index.Resource().WriteAfter().Wait(), c.play(tick)); err != nil {
			return err
		}
		*record = c.journal.Record()
		record.OnDone(func(err error) {
			if err == nil {
				c.report(report{Durable: tick})
			}
		})
	}
}

func (c *child) open() (err error) {
	c.index = zones.New(jobs.New())
	if _, err = c.index.AddLayer(zones.LayerOptions{Name: "volumes"}); err != nil {
		return err
	}
	if c.ledger, err = c.index.AddLayer(zones.LayerOptions{Name: "ledger", Mode: zones.Versioned}); err != nil {
		return err
	}
	if c.volumes, err = trigger.NewVolumes(c.index, volumeLayer); err != nil {
		return err
	}
	if c.pairs, err = trigger.NewPairs(c.index, trigger.PairOptions{Filter: zones.Filter{Layers: zones.Only(volumeLayer)}}); err != nil {
		return err
	}
	c.regions = trigger.NewRegions(c.index)
	k := &c.killer
	k.orders, k.die = &c.orders, c.die
	cut.Of(c.index).Journal.Wrap = func(files journal.Files) journal.Files {
		k.Files = files
		return k
	}
	o := zones.JournalOptions{Feed: true, LogLimit: int64(32<<10 + 20*c.Script.Entities)} // a checkpoint in about ten ticks
	if c.OmitAfter != 0 {
		o.LogLimit = math.MaxInt64 // a checkpoint would keep what the log leaves out
		k.spared.Store(true)
	}
	c.journal, err = c.index.OpenJournal(c.Dir, o, c.regions.Section("regions", nil), c.pairs.Section("pairs"), c.volumes.Section("volumes"))
	if err != nil {
		return err
	}
	if k.open.Store(true); c.Moment == inRecovery {
		c.die()
	}
	c.feed, err = trigger.NewFeed(c.journal)
	return err
}

func (c *child) describe() (*recovered, error) {
	found := &recovered{Recovery: c.journal.Recovery(), Stats: c.journal.Stats(), Pairs: c.pairs.Append(nil), Volumes: c.volumes.Len()}
	snap := c.index.Snapshot()
	defer snap.Release()
	for e, err := range snap.All(zones.Filter{}) {
		if err != nil {
			return nil, err
		}
		found.Entries = append(found.Entries, e)
	}
	for h, r := range c.regions.All() {
		var err error
		if found.Occupants[r.Key], err = c.regions.Occupants(nil, h); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (c *child) play(tick uint64) (err error) {
	in, batch := c.Script.input(tick), c.index.Batch()
	for _, p := range in.entities {
		if p.gone {
			err = errors.Join(err, batch.TryRemove(p.id))
		} else {
			err = errors.Join(err, batch.Put(p.id, p.box))
		}
	}
	for _, p := range in.volumes {
		if !p.gone {
			err = errors.Join(err, c.volumes.Put(trigger.Volume{ID: p.id, Size: p.box.Size(), Transform: geom.Transform{Position: p.box.Center()}}))
		} else if refused := c.volumes.Remove(p.id); !errors.Is(refused, zones.ErrNotFound) {
			err = errors.Join(err, refused)
		}
	}
	for _, p := range in.regions {
		r := trigger.Region{Key: p.id, Shape: p.box.Shape(), Filter: zones.Filter{Layers: zones.Only(zones.DefaultLayer)}, Dwell: dwell}
		if handles := c.regions.ByKey(nil, p.id); len(handles) > 0 {
			err = errors.Join(err, c.regions.Update(handles[0], r))
		} else if _, refused := c.regions.Create(r); refused != nil {
			return refused
		}
	}
	if err := errors.Join(err, batch.Commit()); err != nil {
		return err
	}
	fenced := c.index.Fence(tick)
	return jobs.Combine(c.regions.Evaluate(tick, fenced), c.pairs.Evaluate(tick, fenced)).Wait()
}

// commit goes on from a writer's last commit.
func (c *child) commit(writer int) error {
	snap := c.index.Snapshot()
	last, _ := snap.Get(zones.Hit{ID: ledgerID(writer, 0), Layer: ledgerLayer}) // at 0 if it is absent
	snap.Release()
	for n := uint64(last.Box.Min.X) + 1; ; n++ {
		batch, omitted := c.ledger.Batch(), c.killer.omitting()
		err := batch.Put(ledgerID(writer, ringPlace(n)), ledgerBox(n))
		for place := range ledgerHead {
			err = errors.Join(err, batch.Put(ledgerID(writer, place), ledgerBox(n)))
		}
		if err := errors.Join(err, batch.Commit()); err != nil {
			return err
		}
		if c.report(report{Writer: writer, Commit: n}); omitted {
			c.killer.spared.Store(false)
		}
	}
}

// consume passes events on to the parent. It acknowledges only some of each read, so that
// there are always some to outlast a checkpoint.
func (c *child) consume(ctx context.Context) error {
	for next := uint64(0); ; {
		events, err := c.feed.Read(ctx, nil, next)
		if err != nil {
			return err
		}
		c.report(report{Events: events})
		if err := c.feed.Acknowledge(events[len(events)/2].Number); err != nil {
			return err
		}
		next = events[len(events)-1].Number + 1
	}
}
