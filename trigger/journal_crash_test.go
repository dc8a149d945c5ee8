package trigger_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/internal/testkit/faultdisk"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

var crashSeeds = flag.Int("crash.seeds", 18, "histories in TestJournalLosesNothingOnAFaultyDisk")

// crashHistory is one world through many crashes. A twin with no journal does all that
// it does, and its saves and events are what a recovery must come back to.
type crashHistory struct {
	sched   *jobs.Scheduler
	rng     *rand.Rand
	disk    *faultdisk.Disk
	ignored func(faultdisk.Op) bool

	records []crashRecord // since the last recovery
	durable int           // the last of them that is known to be
	commits []uint64      // seeds
	doubt   bool          // the last commit did not succeed
	events  []trigger.FeedEvent
	// Numbers of events.
	shown, acked, acking uint64
}

type crashRecord struct {
	tick            uint64
	save            []byte
	commits, events int // before it
	done            jobs.Handle
}

func runCrashHistory(seed uint64, ignored func(faultdisk.Op) bool) error {
	h := &crashHistory{sched: jobs.New(jobs.WithExecutor(jobs.Inline(), 2)), rng: rand.New(rand.NewPCG(seed, 0)), disk: faultdisk.New(nil), ignored: ignored}
	if seed%2 == 0 {
		h.sched = jobs.New(jobs.WithWorkers(2))
	}
	defer h.sched.Close()
	h.addRecord(newDurableWorld(h.sched), 0, jobs.Handle{})
	for life := range 12 {
		if err := h.live(); err != nil {
			return fmt.Errorf("seed %d, life %d: %w", seed, life, err)
		}
		if h.disk.Restart(); h.rng.IntN(2) == 0 {
			h.disk = h.disk.CutPower(h.rng)
		}
	}
	return nil
}

func (h *crashHistory) addRecord(twin *durableWorld, tick uint64, done jobs.Handle) {
	var save bytes.Buffer
	orPanic(0, twin.index.Save(&save, twin.sections...))
	h.records = append(h.records, crashRecord{tick, save.Bytes(), len(h.commits), len(h.events), done})
}

// live opens the journal, and plays until the disk stops it.
func (h *crashHistory) live() error {
	var left atomic.Int64
	left.Store(1 + h.rng.Int64N([]int64{12, 60, 150}[h.rng.IntN(3)]))
	fault := []faultdisk.Fault{faultdisk.Stop, faultdisk.Stop, faultdisk.Fail}[h.rng.IntN(3)]
	h.disk.Before = func(op faultdisk.Op) faultdisk.Fault {
		if left.Add(-1) == 0 {
			return fault
		} else if h.ignored != nil && h.ignored(op) {
			return faultdisk.Ignore
		}
		return faultdisk.None
	}
	w := newDurableWorld(h.sched)
	h.disk.Serve(w.index)
	j, err := w.index.OpenJournal("memory", zones.JournalOptions{Feed: true, LogLimit: 200 << h.rng.IntN(10)}, w.sections...)
	if errors.Is(err, faultdisk.ErrFault) {
		return nil
	} else if err != nil {
		return err
	}
	twin, err := h.recover(w, j)
	if err == nil {
		err = h.play(w, twin, j)
	}
	if closed := j.Close(); !errors.Is(err, zones.ErrJournal) {
		return err
	} else if !errors.Is(closed, faultdisk.ErrFault) {
		return fmt.Errorf("after %w, Close returned %w", err, closed)
	}
	for i, r := range h.records {
		if r.done.Wait() == nil {
			h.durable = max(h.durable, i)
		}
	}
	return nil
}

// recover checks what was recovered, and returns a twin in the same state.
func (h *crashHistory) recover(w *durableWorld, j *zones.Journal) (twin *durableWorld, err error) {
	tick := j.Recovery().Tick
	at := slices.IndexFunc(h.records, func(r crashRecord) bool { return r.tick == tick })
	if at < h.durable {
		return nil, fmt.Errorf("recovered tick %d, and %d was durable", tick, h.records[h.durable].tick)
	}
	r, got := h.records[at], w.state()
	for commits := h.commits[r.commits:]; ; commits, h.doubt = commits[:len(commits)-1], false {
		twin = newDurableWorld(h.sched)
		orPanic(twin.index.Load(bytes.NewReader(r.save), twin.sections...))
		for _, seed := range commits {
			twin.commit(seed)
		}
		twin.results = nil
		if err = differenceOf(got, twin.state()); err == nil {
			break
		} else if !h.doubt || len(commits) == 0 {
			return nil, fmt.Errorf("recovered tick %d: %w", tick, err)
		}
	}
	s := j.Stats()
	if s.LastEvent != uint64(r.events) || s.LastEvent < h.shown || s.Acknowledged < h.acked || s.Acknowledged > h.acking {
		return nil, fmt.Errorf("recovered %+v, with %d events by then, %d shown and %d acknowledged", s, r.events, h.shown, h.acked)
	}
	h.records, h.commits, h.doubt, h.durable, h.events = nil, nil, false, 0, h.events[:r.events]
	h.acked, h.acking = s.Acknowledged, s.Acknowledged
	h.addRecord(twin, tick, jobs.Handle{})
	return twin, nil
}

// play returns zones.ErrJournal, unless something is wrong.
func (h *crashHistory) play(w, twin *durableWorld, j *zones.Journal) error {
	var regionEvents, pairEvents []trigger.FeedEvent
	feed := orPanic(trigger.NewFeed(j))
	j.Record() // so it makes none by itself
	for tick := h.records[0].tick + 1; ; tick += 1 + h.rng.Uint64N(8)/7 {
		_ = w.index.Resource().WriteAfter().Wait() // or the next edits might get into the last record
		seed := h.rng.Uint64()
		if err := errors.Join(h.consume(feed), h.commitSome(w, twin)); err != nil {
			return err
		}
		w.fence(tick, seed)
		twin.fence(tick, seed)
		if err := h.commitSome(w, twin); err != nil {
			return err
		}
		gotRegions, gotPairs := w.evaluate(tick, seed)
		regions, pairs := twin.evaluate(tick, seed)
		if w.refusedByDisk != nil {
			return w.refusedByDisk
		}
		if err := errors.Join(differenceOf(w.state(), twin.state()), differenceOf(gotRegions, regions), differenceOf(gotPairs, pairs)); err != nil {
			return fmt.Errorf("tick %d: %w", tick, err)
		}
		regionEvents, pairEvents = append(regionEvents, regions...), append(pairEvents, pairs...)
		record := j.Record
		switch h.rng.IntN(12) {
		case 0, 1:
			continue
		case 2:
			record = j.Checkpoint
		}
		h.events, regionEvents, pairEvents = slices.Concat(h.events, regionEvents, pairEvents), nil, nil
		done := record()
		h.addRecord(twin, tick, done)
		if h.rng.IntN(3) == 0 {
			if err := done.Wait(); err != nil {
				return err
			}
		}
	}
}

func (h *crashHistory) commitSome(w, twin *durableWorld) error {
	for w.refusedByDisk == nil && h.rng.IntN(3) == 0 {
		seed := h.rng.Uint64()
		w.commit(seed)
		twin.commit(seed)
		h.commits, h.doubt = append(h.commits, seed), w.refusedByDisk != nil
	}
	return w.refusedByDisk
}

// consume checks every event that is not acknowledged, and acknowledges some.
func (h *crashHistory) consume(feed *trigger.Feed) error {
	poll, cancel := context.WithCancel(context.Background())
	cancel()
	events, err := feed.Read(poll, nil, 0)
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	for i, e := range events {
		number := h.acking + 1 + uint64(i)
		if number > uint64(len(h.events)) {
			return fmt.Errorf("the feed has %+v, past the last", e)
		}
		want := h.events[number-1]
		if want.Number, h.shown = number, max(h.shown, number); e != want {
			return fmt.Errorf("the feed has %+v, want %+v", e, want)
		}
	}
	if h.rng.IntN(4) != 0 {
		return nil
	}
	h.acking = events[h.rng.IntN(len(events))].Number
	if err = feed.Acknowledge(h.acking); err == nil {
		h.acked = h.acking
	}
	return err
}

func TestJournalLosesNothingOnAFaultyDisk(t *testing.T) {
	seeds := *crashSeeds
	if testing.Short() {
		seeds /= 6
	}
	for seed := range uint64(seeds) {
		if err := runCrashHistory(seed, nil); err != nil {
			t.Error(err)
		}
	}
}

// Each kind of sync is needed, and the test above would show that it was missing.
func TestFaultyDiskShowsAMissingSync(t *testing.T) {
	var written atomic.Value // the log that the running process has made
	for name, ignored := range map[string]func(faultdisk.Op) bool{
		"of records":    func(op faultdisk.Op) bool { return op.Kind == "sync" && op.Name == written.Load() },
		"of a new log":  func(op faultdisk.Op) bool { return op.Kind == "sync" && strings.HasSuffix(op.Name, ".log.tmp") },
		"of checkpoint": func(op faultdisk.Op) bool { return op.Kind == "sync" && strings.HasSuffix(op.Name, ".checkpoint.tmp") },
		"of directory":  func(op faultdisk.Op) bool { return op.Kind == "sync directory" },
		"on opening": func(op faultdisk.Op) bool {
			return op.Kind == "sync" && strings.HasSuffix(op.Name, ".log") && op.Name != written.Load()
		},
	} {
		if testing.Short() && name != "of records" {
			continue
		}
		var err error
		for seed := uint64(0); err == nil && seed < 500; seed++ {
			err = runCrashHistory(seed, func(op faultdisk.Op) bool {
				if op.Kind == "write" && strings.HasSuffix(op.Name, ".log") {
					written.Store(op.Name)
				} else if op.Kind == "lock" {
					written.Store("")
				}
				return ignored(op)
			})
		}
		if t.Logf("without the sync %s: %.200v", name, err); err == nil {
			t.Error("nothing was lost")
		}
	}
}
