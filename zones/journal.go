package zones

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/jobs"
)

// The errors of a journal, for use with [errors.Is].
var (
	// ErrJournal refuses writes and records once the journal has failed, and comes with
	// the first cause, such as a full disk. Close the journal, and open it in a new index.
	ErrJournal = errors.New("the journal has failed")
	// ErrLocked refuses a directory that another journal has open, and a load or a
	// second journal in an index that keeps one.
	ErrLocked = journal.ErrLocked
)

// backlogError is ErrBacklog with a journal's reason.
type backlogError string

func (e backlogError) Error() string { return string(e) }
func (backlogError) Unwrap() error   { return ErrBacklog }

// JournalOptions configure a journal. The zero value is a good start.
type JournalOptions struct {
	// Feed keeps the events of the regions and pairs among the sections, until they are
	// acknowledged. Read them with trigger.NewFeed.
	Feed bool
	// BacklogLimit is how many bytes may wait for the disk before writes are refused with
	// [ErrBacklog]. As many again, up to 512 MiB, may be unacknowledged events. Both
	// are held in memory. The default, also for less than 1, is 256 MiB.
	BacklogLimit int
	// LogLimit is how many bytes the log may reach before a checkpoint replaces it. The
	// default, also for less than 1, is the last checkpoint's size and at least 4 MiB.
	LogLimit int64
}

const (
	defaultBacklog = 256 << 20
	leastLogSize   = 4 << 20
)

// Recovery is what opening a journal found.
type Recovery struct {
	Found bool   // false for a new journal
	Tick  uint64 // the last durable one
	// TornBytes is how much was dropped from the end of the log: a write that a crash
	// interrupted, and that had not been reported durable.
	TornBytes int64
}

// JournalStats is a journal's counters at one moment.
type JournalStats struct {
	// Since it was opened.
	Commits, Records, Syncs, Checkpoints uint64

	LogSize int64 // bytes since the last checkpoint
	Backlog int   // bytes that wait for the disk
	// The numbers of the feed's last event, and of the last that is acknowledged.
	LastEvent, Acknowledged uint64
}

// Journal keeps an index, and some sections, in a directory. Get one from
// [Index.OpenJournal]. It is safe for concurrent use.
type Journal struct {
	// Package internal/journal argues why it loses nothing.

	link
	index    *Index
	opts     JournalOptions
	sections []Section
	recovery Recovery
	log      *journal.Log
	recorder cut.Recorder
	close    func() error

	commits, records atomic.Uint64
	recording        atomic.Bool  // the program has called Record
	gathered         atomic.Int64 // bytes of commits and events since the last record
	logSize          atomic.Int64 // at which a checkpoint is due

	// order is held to append a commit and publish it, and to fix a checkpoint's world.
	// It is taken after a layer's lock and after layersMu, and never held during I/O.
	order     sync.Mutex
	described int // layers that the log has; order guards it

	// resource orders the records' jobs, and guards the rest.
	resource   deps.Resource
	access     deps.Access
	changes    cutChanges
	checkpoint jobs.Handle  // the latest
	consumed   feedProgress // fences read it too, and no record runs beside one
}

// Recovery returns what [Index.OpenJournal] found.
func (j *Journal) Recovery() Recovery { return j.recovery }

// Record logs what has changed since the last record, as the jobs scheduled before it
// leave the index and the sections. Call it after a tick's fence and evaluations. The
// handle is done once that is on disk, and then the feed shows the tick's events.
//
// Only a short reader job, which calls each section's Changes, is ordered among the
// index's jobs, so no tick waits for the disk. A tick that is not recorded goes into the
// next record.
//
// So that the log and memory stay bounded, the journal also records by itself: once
// commits have reached LogLimit in a program that has never called Record, and in any
// program once commits and events have reached BacklogLimit since the last record.
func (j *Journal) Record() jobs.Handle {
	j.recording.Store(true)
	return j.schedule(false)
}

// Checkpoint is [Journal.Record], and then saves the index and all sections in the
// background, and drops the log before that. The handle is done when that is. A record
// does the same by itself once the log has reached LogLimit.
func (j *Journal) Checkpoint() jobs.Handle { return j.schedule(true) }

// Stats returns the counters.
func (j *Journal) Stats() JournalStats {
	s := j.log.Stats()
	return JournalStats{
		Commits: j.commits.Load(), Records: j.records.Load(), Syncs: s.Syncs, Checkpoints: s.Checkpoints,
		LogSize: s.Size, Backlog: s.Waiting, LastEvent: s.Shown, Acknowledged: s.Acknowledged,
	}
}

// Close waits for the records and checkpoints scheduled so far, closes the index, and
// unlocks the directory. It records nothing itself. If the journal has failed, it returns
// the cause. Closing twice is harmless. Do not call it from one of the index's jobs.
func (j *Journal) Close() error { return j.close() }

func (j *Journal) shutDown() error {
	_ = j.resource.WriteAfter().Wait() // it only orders
	j.index.Close()
	_ = j.resource.WriteAfter().Wait() // a job that starts from now on does nothing
	<-j.checkpoint.Chan()
	j.changes.release()
	return failed("close journal", j.log.Close())
}

// admits returns the reason why the index takes no new writes, if there is one. Those
// that it has taken still reach their fence.
func (x *Index) admits() error {
	if err := x.writable(); err != nil {
		return err
	}
	return x.hub.Journal.Refusal()
}
