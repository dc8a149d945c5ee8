package trigger_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/faultdisk"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func ExampleFeed() {
	dir, err := os.MkdirTemp("", "journal")
	for run := 0; run < 2 && err == nil; run++ {
		err = serveOneTick(context.Background(), dir)
	}
	if err := errors.Join(err, os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
	// Output:
	// event 1 in tick 1: enter 1
	// event 2 in tick 2: leave 1
}

func serveOneTick(ctx context.Context, dir string) (err error) {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)

	regions := trigger.NewRegions(index)
	journal, err := index.OpenJournal(dir, zones.JournalOptions{Feed: true}, regions.Section("regions", nil))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, journal.Close()) }()
	if regions.Stats().Regions == 0 { // later the journal has the region
		if _, err := regions.Create(trigger.Region{Shape: geom.Area(0, 0, 10, 10)}); err != nil {
			return err
		}
	}

	tick := journal.Recovery().Tick + 1
	if err := index.Put(1, geom.Point(geom.Vec{X: 8 * float64(tick)})); err != nil {
		return err
	}
	regions.Evaluate(tick, index.Fence(tick))
	journal.Record() // its handle is done when the tick is on disk

	feed, err := trigger.NewFeed(journal)
	if err != nil {
		return err
	}
	events, err := feed.Read(ctx, nil, 0) // from the first that is not acknowledged
	if err != nil {
		return err
	}
	for _, e := range events {
		fmt.Printf("event %d in tick %d: %v %d\n", e.Number, e.Tick, e.Region.Kind, e.Region.ID)
	}
	return feed.Acknowledge(events[len(events)-1].Number)
}

func TestFeedNumbersAndBacklog(t *testing.T) {
	const crowd = 5000
	index, ctx := zones.New(jobs.New(jobs.WithExecutor(jobs.Inline(), 1))), context.Background()
	regions := trigger.NewRegions(index)
	faultdisk.New(nil).Serve(index)
	j := orPanic(index.OpenJournal("memory", zones.JournalOptions{Feed: true, BacklogLimit: crowd}, regions.Section("regions", nil)))
	feed := orPanic(trigger.NewFeed(j))
	orPanic(regions.Create(trigger.Region{Shape: geom.Area(-1, -1, 1, 1)}))
	for id := range uint64(crowd) {
		orPanic(0, index.Put(id+1, geom.Box{}))
	}
	regions.Evaluate(1, index.Fence(1))
	orPanic(0, j.Record().Wait())
	if err := index.Put(1, geom.Box{}); !errors.Is(err, zones.ErrBacklog) {
		t.Errorf("a write with the feed full: %v", err)
	}
	for next := uint64(1500); next <= crowd; {
		for _, e := range orPanic(feed.Read(ctx, nil, next)) {
			if next++; e.Number != next-1 || e.Region.ID != e.Number {
				t.Fatalf("got %+v for number %d", e, next-1)
			}
		}
	}
	orPanic(0, feed.Acknowledge(crowd-1))
	orPanic(0, index.Put(1, geom.Box{}))
	_, early := feed.Read(ctx, nil, crowd-1)
	_, late := feed.Read(ctx, nil, crowd+2)
	_, none := trigger.NewFeed(nil)
	for _, err := range []error{early, late, none, feed.Acknowledge(crowd + 1)} {
		if !errors.Is(err, trigger.ErrFeed) {
			t.Errorf("got %v, want ErrFeed", err)
		}
	}
	go func() { _ = j.Close() }()
	if _, err := feed.Read(ctx, nil, crowd+1); !errors.Is(err, zones.ErrClosed) {
		t.Errorf("a reader that waits through Close: %v", err)
	}
}

func TestKeyIsKeptUntilItsEventsAreAcknowledged(t *testing.T) {
	disk, tick := faultdisk.New(nil), uint64(0)
	var keys *zones.Keys[string]
	var j *zones.Journal
	var index *zones.Index
	var regions *trigger.Regions
	open := func() {
		index = zones.New(jobs.New(jobs.WithExecutor(jobs.Inline(), 1)))
		keys, regions = orPanic(zones.NewKeys[string](index, zones.DefaultLayer)), trigger.NewRegions(index)
		regions.TrackReasons()
		disk.Serve(index)
		j = orPanic(index.OpenJournal("memory", zones.JournalOptions{Feed: true}, regions.Section("regions", nil), keys.Section("keys")))
	}
	// knownAfter runs some fences, of which it evaluates and records a few.
	knownAfter := func(fences int) bool {
		for i := range fences {
			tick++
			if orPanic(0, index.Fence(tick).Wait()); i%100 == 0 {
				regions.Evaluate(tick)
				orPanic(0, j.Record().Wait())
			}
		}
		_, known := keys.ID("van")
		return known
	}
	open()
	orPanic(regions.Create(trigger.Region{Shape: geom.Area(-1, -1, 1, 1)}))
	orPanic(0, keys.Place("van", geom.Box{}))
	knownAfter(1)
	orPanic(0, index.Remove(keys.Assign("van")))
	if !knownAfter(2200) {
		t.Fatal("the key is forgotten, and nothing is acknowledged")
	}
	orPanic(0, j.Close())
	open()
	feed := orPanic(trigger.NewFeed(j))
	if orPanic(0, feed.Acknowledge(1)); !knownAfter(2200) {
		t.Fatal("after a restart, the key is forgotten before its Leave is acknowledged")
	}
	if e := orPanic(feed.Read(context.Background(), nil, 0))[0]; e.Region.Kind != trigger.Leave || e.Reason != trigger.Removed {
		t.Errorf("got %+v", e)
	}
	if orPanic(0, feed.Acknowledge(2)); knownAfter(200) {
		t.Error("the key is still known, and all is acknowledged")
	}
	orPanic(0, j.Close())
}

// A write that is refused does not bring an expired entry back, in the journal either.
func TestReasonExpiredSurvivesARestart(t *testing.T) {
	disk := faultdisk.New(nil)
	w, j, err := openFiles(disk)
	orPanic(0, err)
	orPanic(w.regions.Create(trigger.Region{Shape: geom.Area(-1, -1, 1, 1)}))
	orPanic(0, w.index.Put(1, geom.Box{}))
	w.regions.Evaluate(1, w.index.Fence(1))
	w.index.Fence(20)
	orPanic(0, j.Record().Wait())
	orPanic(0, w.index.Move(1, geom.Box{}))
	w.index.Fence(21)
	orPanic(0, errors.Join(j.Record().Wait(), j.Close()))

	w, j, err = openFiles(disk)
	orPanic(0, err)
	w.regions.Evaluate(22, w.index.Fence(22))
	j.Record()
	if e := orPanic(orPanic(trigger.NewFeed(j)).Read(context.Background(), nil, 2))[0]; e.Reason != trigger.Expired {
		t.Errorf("got %+v", e)
	}
	orPanic(0, j.Close())
}
