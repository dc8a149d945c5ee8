package bench

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// journaled times ticks as a service has them: each is recorded, and a consumer reads and
// acknowledges the feed meanwhile. The journal is in the temporary directory.
func journaled(b *setup) error {
	plain, err := b.aged(b.start.Clone(), world.Options{})
	if err != nil {
		return err
	}
	v, err := b.aged(b.start, world.Options{})
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "vicinity-journal-")
	if err != nil {
		return err
	}
	j, err := v.Index.OpenJournal(dir, zones.JournalOptions{Feed: true}, v.Regions.Section("regions", nil))
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	var consumer errgroup.Group
	consumer.Go(func() error { return consume(j) })
	b.closers = append(b.closers, func() error { return errors.Join(j.Close(), consumer.Wait(), os.RemoveAll(dir)) })

	b.Ours, b.Peer = v.ticking(ourName), plain.ticking("no journal")
	events := uint64(0)
	b.Ours.work = func() (int, error) {
		err := v.Tick(v.changes)
		j.Record()
		return 1, errors.Join(err, v.Index.Resource().WriteAfter().Wait()) // as the next fence would
	}
	b.Ours.digest = func() (uint64, error) {
		digest := v.digestEvents()
		events += uint64(len(v.events))
		return digest, nil
	}
	// The disk catches up before the peer's turn.
	b.Ours.around = func() func() error { return func() error { return j.Record().Wait() } }
	b.finalChecks = append(b.finalChecks, func() error {
		if fed := j.Stats().LastEvent; fed != events {
			return fmt.Errorf("%w: the feed has %d events, want %d", ErrMismatch, fed, events)
		}
		return nil
	})
	return nil
}

// consume returns once the journal is closed.
func consume(j *zones.Journal) error {
	feed, err := trigger.NewFeed(j)
	for events := []trigger.FeedEvent(nil); err == nil; {
		if events, err = feed.Read(context.Background(), events[:0], 0); err == nil {
			err = feed.Acknowledge(events[len(events)-1].Number)
		}
	}
	if errors.Is(err, zones.ErrClosed) {
		return nil
	}
	return err
}
