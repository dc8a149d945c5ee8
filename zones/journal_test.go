package zones_test

import (
	"bytes"
	"errors"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/faultdisk"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// journalRig is an index with a Versioned layer.
type journalRig struct {
	*zones.Index
	*zones.Journal
	ledger *zones.Layer
}

func bareIndex(t testing.TB) *zones.Index {
	sched := jobs.New()
	t.Cleanup(sched.Close)
	return zones.New(sched)
}

// openRig uses a real directory if disk is nil.
func openRig(t testing.TB, dir string, disk *faultdisk.Disk, o zones.JournalOptions, sections ...zones.Section) journalRig {
	t.Helper()
	x := bareIndex(t)
	if disk != nil {
		disk.Serve(x)
	}
	j, err := x.OpenJournal(dir, o, sections...)
	succeed(t, err)
	t.Cleanup(func() { _ = j.Close() })
	if x.Layer("ledger") == nil {
		_, err = x.AddLayer(zones.LayerOptions{Name: "ledger", Mode: zones.Versioned})
		succeed(t, err)
	}
	return journalRig{x, j, x.Layer("ledger")}
}

func pointAt(x int) geom.Box { return geom.Point(geom.Vec{X: float64(x)}) }

func TestJournalHasItsDirectoryAndIndexToItself(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "journal")
	r := openRig(t, dir, nil, zones.JournalOptions{})
	succeed(t, r.ledger.Put(1, pointAt(1)), r.Put(2, pointAt(2)), r.Fence(5).Wait(), r.Checkpoint().Wait())
	var save bytes.Buffer
	succeed(t, r.Save(&save))
	_, second := bareIndex(t).OpenJournal(dir, zones.JournalOptions{})
	_, twice := r.OpenJournal(t.TempDir(), zones.JournalOptions{})
	_, load := r.Load(&save)
	for _, err := range []error{second, twice, load} {
		if !errors.Is(err, zones.ErrLocked) {
			t.Errorf("got %v, want ErrLocked", err)
		}
	}
	succeed(t, r.Journal.Close(), r.Journal.Close())
	if a, b := r.ledger.Put(1, pointAt(1)), r.Record().Wait(); !errors.Is(a, zones.ErrClosed) || !errors.Is(b, zones.ErrClosed) {
		t.Errorf("after Close: %v, %v", a, b)
	}
	if tick, err := bareIndex(t).LoadFile(filepath.Join(dir, "0000000002.checkpoint")); tick != 5 || err != nil {
		t.Errorf("the checkpoint as a save: tick %d, %v", tick, err)
	}
	if r = openRig(t, dir, nil, zones.JournalOptions{}); r.Recovery() != (zones.Recovery{Found: true, Tick: 5}) || r.Index.Stats().Entries != 2 {
		t.Errorf("recovered %+v, %+v", r.Recovery(), r.Index.Stats())
	}
}

// While the disk hangs, ticks go on until the backlog is full, and commits gather for one sync.
func TestJournalOnADiskThatHangs(t *testing.T) {
	disk, hang := faultdisk.New(nil), new(sync.RWMutex)
	disk.Before = func(faultdisk.Op) faultdisk.Fault {
		hang.RLock()
		defer hang.RUnlock()
		return faultdisk.None
	}
	r := openRig(t, "memory", disk, zones.JournalOptions{BacklogLimit: 20_000, LogLimit: 8000})
	hang.Lock()
	var committers sync.WaitGroup
	var returned atomic.Int32
	for id := range uint64(64) {
		committers.Go(func() {
			if r.ledger.Put(id, pointAt(1)) == nil {
				returned.Add(1)
			}
		})
	}
	for r.Journal.Stats().Commits < 64 {
		time.Sleep(time.Millisecond)
	}
	var last jobs.Handle
	var refusal error
	tick := 0
	for ; tick < 1000; tick++ {
		if refusal = r.Put(1, pointAt(tick)); refusal != nil {
			break
		}
		succeed(t, r.Fence(uint64(tick)).Wait())
		last = r.Record()
	}
	if !errors.Is(refusal, zones.ErrBacklog) || tick < 50 || last.Done() || returned.Load() != 0 {
		t.Errorf("after %d ticks: %v; %d commits have returned", tick, refusal, returned.Load())
	}
	hang.Unlock()
	committers.Wait()
	if succeed(t, last.Wait(), r.Put(1, pointAt(0))); returned.Load() != 64 || r.Journal.Stats().Syncs > 6 {
		t.Errorf("%d commits, %+v", returned.Load(), r.Journal.Stats())
	}
}

// Writer jobs come before the next fence, so only their handles may wait for the disk.
func TestFenceDoesNotWaitForAWriterJobsCommit(t *testing.T) {
	for _, fault := range []faultdisk.Fault{faultdisk.None, faultdisk.Fail} {
		disk, hung, resume := faultdisk.New(nil), new(atomic.Bool), make(chan struct{})
		disk.Before = func(faultdisk.Op) faultdisk.Fault {
			if !hung.Load() {
				return faultdisk.None
			}
			<-resume
			return fault
		}
		r := openRig(t, "memory", disk, zones.JournalOptions{})
		source := zones.Source{Grid: zones.Grid{CellSize: 1}, Chunks: func(bool) iter.Seq[zones.Chunk] {
			return slices.Values([]zones.Chunk{zones.ChunkOf(zones.Created, zones.Block{ID: 1, Direction: geom.Vec{X: 1}, Width: 1, Depth: 1})})
		}}
		succeed(t, r.ledger.MarkLoaded())
		hung.Store(true)
		handles := []jobs.Handle{
			r.ledger.Sync(source), // it rebuilds
			r.ledger.Sync(source),
			r.ledger.Write(func(e *zones.Editor) error { return e.Put(2, pointAt(2)) }),
			r.ledger.Write(func(*zones.Editor) error { return nil }), // it has seen the others
		}
		select {
		case <-r.Fence(1).Chan():
		case <-time.After(time.Minute):
			t.Error("the fence waits for the disk")
		}
		if i := slices.IndexFunc(handles, jobs.Handle.Done); i >= 0 {
			t.Errorf("job %d is done, and nothing is on disk: %v", i, handles[i].Err())
		}
		close(resume)
		for i, h := range handles {
			if err := h.Wait(); (err != nil) != (fault == faultdisk.Fail) || err != nil && !errors.Is(err, zones.ErrJournal) {
				t.Errorf("job %d, with fault %v: %v", i, fault, err)
			}
		}
	}
}

// An entry expires in a tick that a crash loses. A commit has removed it too, so it stays gone.
func TestJournalKeepsTheRemovalOfAnExpiredEntry(t *testing.T) {
	for name, remove := range map[string]func(*zones.Layer) error{
		"alone": func(l *zones.Layer) error { return l.TryRemove(1) },
		"in a batch": func(l *zones.Layer) error {
			b := l.Batch()
			return errors.Join(b.TryRemove(1), b.Commit())
		},
		"by clearing": func(l *zones.Layer) error { return l.Write((*zones.Editor).Clear).Wait() },
		"":            func(l *zones.Layer) error { return l.TryRemove(2) },
	} {
		disk := faultdisk.New(nil)
		r := openRig(t, "memory", disk, zones.JournalOptions{})
		_, err := zones.NewExpiry(r.Index, r.ledger.ID(), 1)
		succeed(t, err, r.ledger.Put(1, pointAt(1)), r.Fence(1).Wait(), r.Record().Wait())
		succeed(t, r.Fence(2).Wait(), remove(r.ledger), r.Journal.Close())
		if n := openRig(t, "memory", disk, zones.JournalOptions{}).Index.Stats().Entries; (n == 0) != (name != "") {
			t.Errorf("removed %q: %d entries are recovered", name, n)
		}
	}
}

func TestJournalAcknowledgesNothingAfterAFailure(t *testing.T) {
	for _, kind := range []string{"write", "sync", "rename"} {
		disk, armed := faultdisk.New(nil), new(atomic.Bool)
		disk.Before = func(op faultdisk.Op) faultdisk.Fault {
			if op.Kind == kind && armed.Swap(false) { // the disk is well again at once
				return faultdisk.Fail
			}
			return faultdisk.None
		}
		r := openRig(t, "memory", disk, zones.JournalOptions{})
		succeed(t, r.ledger.Put(1, pointAt(1)))
		armed.Store(true)
		edit := func(e *zones.Editor) error { return e.Put(2, pointAt(2)) }
		for i, err := range []error{
			r.Checkpoint().Wait(), r.ledger.Put(2, pointAt(2)), r.ledger.Write(edit).Wait(), r.Put(2, pointAt(2)),
			r.Batch().Put(2, pointAt(2)), r.Record().Wait(), r.Journal.Close(),
		} {
			if !errors.Is(err, zones.ErrJournal) || !errors.Is(err, faultdisk.ErrFault) {
				t.Errorf("after a failed %s, call %d: %v", kind, i, err)
			}
		}
		if n := openRig(t, "memory", disk.CutPower(rand.New(rand.NewPCG(1, 1))), zones.JournalOptions{}).Index.Stats().Entries; n != 1 {
			t.Errorf("after a failed %s, %d entries", kind, n)
		}
	}
}

// What a failed sync gave up on still reads back, so a later opening counts it.
func TestJournalOpensAgainAfterAFailedSyncOnOpening(t *testing.T) {
	disk := faultdisk.New(nil)
	syncs := func(fault faultdisk.Fault) {
		disk.Before = func(op faultdisk.Op) faultdisk.Fault {
			if op.Kind == "sync" && op.Name == "0000000001.log" {
				return fault
			}
			return faultdisk.None
		}
	}
	syncs(faultdisk.Stop)
	r := openRig(t, "memory", disk, zones.JournalOptions{})
	killed := errors.Join(r.ledger.Put(1, pointAt(1)), r.Journal.Close())

	disk.Restart()
	syncs(faultdisk.Fail)
	x := bareIndex(t)
	disk.Serve(x)
	if _, err := x.OpenJournal("memory", zones.JournalOptions{}); !errors.Is(err, faultdisk.ErrFault) || killed == nil {
		t.Fatalf("got %v, and then %v", killed, err)
	}

	syncs(faultdisk.None)
	r = openRig(t, "memory", disk, zones.JournalOptions{})
	succeed(t, r.ledger.Put(2, pointAt(2)), r.Journal.Close())
	if n := openRig(t, "memory", disk.CutPower(rand.New(rand.NewPCG(1, 1))), zones.JournalOptions{}).Index.Stats().Entries; n != 2 {
		t.Errorf("%d entries", n)
	}
}

// The log grows while a checkpoint is being written, so each step waits for the background.
func TestJournalLogsOnlyChangesAndStaysBounded(t *testing.T) {
	synctest.Test(t, journalStaysBounded)
}

func journalStaysBounded(t *testing.T) {
	const entries, logSize = 3000, 20_000
	disk := faultdisk.New(nil)
	r := openRig(t, "memory", disk, zones.JournalOptions{LogLimit: logSize})
	checkSize := func(most int) {
		size := 0
		for _, data := range disk.Files() {
			size += len(data)
		}
		if size > most {
			t.Fatalf("the directory has %d bytes", size)
		}
	}
	for i := range 2000 { // and never a tick
		succeed(t, r.ledger.Put(1, pointAt(i)), r.Resource().WriteAfter().Wait())
		synctest.Wait()
	}
	succeed(t, r.Journal.Close())
	checkSize(4 * logSize)

	r = openRig(t, "memory", disk, zones.JournalOptions{LogLimit: logSize})
	for tick := range 30 {
		for id := range entries {
			if id%100 == 0 {
				succeed(t, r.Put(uint64(id), pointAt(tick)))
			} else {
				succeed(t, r.Put(uint64(id), pointAt(id)))
			}
		}
		before := r.Journal.Stats().LogSize
		succeed(t, r.Fence(uint64(tick)).Wait(), r.Record().Wait())
		if logged := r.Journal.Stats().LogSize - before; tick > 0 && logged > 50*entries/100 {
			t.Fatalf("tick %d logged %d bytes", tick, logged)
		}
		synctest.Wait()
	}
	succeed(t, r.Journal.Close())
	checkSize(40*entries + 2*logSize)
}

// journalSection keeps a string. If it is logged, each record has it whole.
func journalSection(name string, text *string, logged bool) zones.Section {
	section := zones.Section{
		Name: name,
		Save: func() ([]byte, error) { return []byte(*text), nil },
		Load: func(data []byte) (func(), error) { return func() { *text = string(data) }, nil },
	}
	if logged {
		section.Changes = section.Save
		section.Merge = func(_ []byte, changes [][]byte) ([]byte, error) { return changes[len(changes)-1], nil }
	}
	return section
}

func TestJournalKeepsUsersSections(t *testing.T) {
	disk, logged, plain, added := faultdisk.New(nil), "first", "first", "new"
	sections := []zones.Section{journalSection("logged", &logged, true), journalSection("plain", &plain, false)}
	r := openRig(t, "memory", disk, zones.JournalOptions{}, sections...)
	logged, plain = "second", "second"
	succeed(t, r.Record().Wait(), r.Journal.Close())

	x := bareIndex(t)
	disk.Serve(x)
	if _, err := x.OpenJournal("memory", zones.JournalOptions{}, sections[0]); !errors.Is(err, zones.ErrSection) || strings.Contains(err.Error(), "malformed") {
		t.Errorf("without one of its sections: %v", err)
	}
	sections = append(sections, journalSection("added", &added, false))
	for range 2 {
		logged, plain = "", ""
		succeed(t, openRig(t, "memory", disk, zones.JournalOptions{}, sections...).Journal.Close())
		if logged != "second" || plain != "first" || added != "new" {
			t.Errorf("recovered %q, %q and %q", logged, plain, added)
		}
		added = ""
	}

	calls := 0
	sections[0].Changes = func() ([]byte, error) {
		if calls++; calls == 2 {
			panic("no changes")
		}
		return nil, nil
	}
	r = openRig(t, "memory", disk, zones.JournalOptions{}, sections...)
	if a, b := r.Record().Wait(), r.Record().Wait(); !errors.As(a, new(*jobs.PanicError)) || !errors.Is(b, zones.ErrJournal) {
		t.Errorf("after a panic in Changes: %v, and then %v", a, b)
	}
}

func BenchmarkJournalCommits(b *testing.B) {
	r := openRig(b, b.TempDir(), nil, zones.JournalOptions{})
	var committers sync.WaitGroup
	b.ResetTimer()
	for id := range uint64(64) {
		committers.Go(func() {
			for i := range 1 + b.N/64 {
				if err := r.ledger.Put(id, pointAt(i)); err != nil {
					b.Error(err)
				}
			}
		})
	}
	committers.Wait()
	b.ReportMetric(float64(r.Journal.Stats().Commits)/float64(r.Journal.Stats().Syncs), "commits/sync")
}

// BenchmarkJournalRecovery has a million entries, and a log just short of its default size.
func BenchmarkJournalRecovery(b *testing.B) {
	const entries = 1_000_000
	dir, rng := b.TempDir(), rand.New(rand.NewPCG(1, 1))
	r := openRig(b, dir, nil, zones.JournalOptions{})
	for tick, step := uint64(0), 1; r.Journal.Stats().LogSize < 40*entries*96/100; tick, step = tick+1, 40 {
		batch := r.Batch()
		for id := 0; id < entries; id += 1 + rng.IntN(2*step-1) {
			succeed(b, batch.Put(uint64(id), geom.Point(geom.Vec{X: 1e4 * rng.Float64(), Y: 1e4 * rng.Float64()})))
		}
		succeed(b, batch.Commit(), r.Fence(tick).Wait(), r.Record().Wait())
		if tick == 0 {
			succeed(b, r.Checkpoint().Wait())
		}
	}
	save := filepath.Join(b.TempDir(), "save")
	succeed(b, r.SaveFile(save), r.Journal.Close())
	var loading, recovering time.Duration
	for b.Loop() {
		start := time.Now()
		_, err := bareIndex(b).LoadFile(save)
		loaded := time.Now()
		j, failure := bareIndex(b).OpenJournal(dir, zones.JournalOptions{})
		loading, recovering = loading+loaded.Sub(start), recovering+time.Since(loaded)
		succeed(b, err, failure)
		succeed(b, j.Close())
	}
	b.ReportMetric(recovering.Seconds()*1e3/float64(b.N), "ms/recovery")
	b.ReportMetric(float64(recovering)/float64(loading), "loads/recovery")
}
