package journal

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/vicinity/vicinity/internal/savefile"
)

// Options configure a log.
type Options struct {
	// Backlog limits the bytes that wait for the disk, and those of the feed.
	Backlog int
	// Refuse is told the reason whenever writes should stop, and nil when they may go
	// on. It is called under a lock.
	Refuse func(error)
	// Failed and Closed are what errors match after a failure, and after Close.
	Failed, Closed error
	// DiskBehind and FeedFull are the reasons for the two backlogs.
	DiskBehind, FeedFull error
}

// Log writes records in the background. It is safe for concurrent use.
type Log struct {
	Options
	lock    io.Closer
	out     output // the writing goroutine's
	writing sync.WaitGroup

	mu      sync.Mutex // guards the rest; never held during I/O
	work    sync.Cond
	groups  []*Group // not yet taken; the last takes new records unless it ends a log
	newest  uint64   // the number of the log that new records go to
	err     error    // why nothing more is taken
	refusal error
	feed    feed
	stats   Stats
}

// Stats is a log's counters.
type Stats struct {
	Syncs, Checkpoints uint64
	CheckpointSize     int64
	Size               int64 // of the records since the last checkpoint began
	Waiting            int   // bytes
	// The numbers of the last event that is appended, shown and acknowledged.
	Appended, Shown, Acknowledged uint64
}

// Group is records that share a sync.
type Group struct {
	drafts       []*savefile.Draft
	size         int
	endsLog      bool
	last, acking uint64 // the feed's, after these records
	then         []func(error)

	done chan struct{}
	err  error // set before done is closed
}

// Wait returns once the group is on disk, or never will be.
func (g *Group) Wait() error {
	<-g.done
	return g.err
}

func newLog(r *Recovered, o Options) *Log {
	l := &Log{Options: o, lock: r.lock, out: output{files: r.files}, newest: r.last + 1, feed: r.feed}
	l.work.L, l.stats.CheckpointSize, l.stats.Size = &l.mu, r.checkpointSize, r.logSize
	l.feed.show(l.feed.last, l.feed.acking)
	return l
}

// Run starts the writing.
func (l *Log) Run() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Refuse(l.refusal)
	l.updateRefusal()
	l.writing.Go(l.writeAll)
}

// Append takes over the drafts of a whole record.
func (l *Log) Append(drafts ...*savefile.Draft) *Group {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.append(drafts...)
}

// AppendTick is Append for a record with events, which [Log.Number] has numbered. It
// calls done, on a goroutine of its own, with the outcome.
func (l *Log) AppendTick(drafts []*savefile.Draft, events []Batch, done func(error)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil {
		go done(l.err)
		return
	}
	l.feed.add(events)
	g := l.append(drafts...)
	g.then = append(g.then, done)
}

func (l *Log) append(drafts ...*savefile.Draft) *Group {
	if n := len(l.groups); l.err != nil || n == 0 || l.groups[n-1].endsLog {
		g := &Group{done: make(chan struct{})}
		if l.err != nil {
			g.finish(l.err)
			return g
		}
		l.groups = append(l.groups, g)
		l.work.Signal()
	}
	g, size := l.groups[len(l.groups)-1], 0
	for _, d := range drafts {
		size += d.Size()
	}
	g.drafts, g.size, g.last, g.acking = append(g.drafts, drafts...), g.size+size, l.feed.last, l.feed.acking
	l.stats.Size, l.stats.Waiting = l.stats.Size+int64(size), l.stats.Waiting+size
	l.updateRefusal()
	return g
}

func (l *Log) updateRefusal() {
	var reason error
	switch {
	case l.err != nil:
		reason = l.err
	case l.stats.Waiting > l.Backlog:
		reason = l.DiskBehind
	case l.feed.size > min(l.Backlog, savefile.MaxSectionSize/2):
		reason = l.FeedFull
	}
	if !errors.Is(reason, l.refusal) {
		l.refusal = reason
		l.Refuse(reason)
	}
}

func (l *Log) writeAll() {
	for g := l.take(); g != nil; g = l.take() {
		err := l.Failure()
		if err == nil {
			err = l.out.write(g.drafts)
		}
		if err == nil && g.endsLog {
			err = l.out.begin(l.out.number+1, l.out.synced)
		}
		if l.settle(g, l.Fail(err)); err == nil && !g.endsLog {
			_ = l.Fail(l.out.markSynced()) // the next record reports it
		}
	}
}

// gatherRounds bounds how often the writer lets others run before it takes a group.
const gatherRounds = 64

// take returns the next group, or nil once there will be no more.
func (l *Log) take() *Group {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.groups) == 0 {
		if l.err != nil {
			return nil
		}
		l.work.Wait()
	}
	// Those that the last sync woke are about to commit again. On a fast disk they
	// would otherwise get a sync each.
	g := l.groups[0]
	for round, size := 0, -1; round < gatherRounds && size != g.size && len(g.then) == 0; round++ {
		size = g.size
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
	l.groups = slices.Delete(l.groups, 0, 1)
	return g
}

func (l *Log) settle(g *Group, err error) {
	l.mu.Lock()
	if l.stats.Waiting -= g.size; err == nil {
		l.stats.Syncs++
		l.feed.show(g.last, g.acking)
	}
	l.updateRefusal()
	l.mu.Unlock()
	g.finish(err)
}

func (g *Group) finish(err error) {
	g.err = err
	close(g.done)
	for _, done := range g.then {
		go done(err) // it runs the user's callbacks, which may wait for this goroutine
	}
	for _, d := range g.drafts {
		d.Release()
	}
	g.drafts, g.then = nil, nil
}

// failure is the first error, as every later call reports it.
type failure struct{ kind, cause error }

func (f *failure) Error() string   { return f.kind.Error() + ": " + f.cause.Error() }
func (f *failure) Unwrap() []error { return []error{f.kind, f.cause} }

// Fail ends all writing, unless cause is nil, and returns the first failure.
func (l *Log) Fail(cause error) error {
	if cause == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !errors.Is(l.err, l.Failed) {
		l.stop(&failure{l.Failed, cause})
	}
	return l.err
}

func (l *Log) stop(err error) {
	l.err = err
	l.updateRefusal()
	l.feed.wake()
	l.work.Signal()
}

// Failure returns the first failure, if there has been one.
func (l *Log) Failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.err, l.Failed) {
		return l.err
	}
	return nil
}

// Stats returns the counters.
func (l *Log) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.stats
	s.Appended, s.Shown, s.Acknowledged = l.feed.last, l.feed.shown, l.feed.acked
	return s
}

// Close writes what is waiting, unlocks the directory, and returns any failure. No
// checkpoint may be under way.
func (l *Log) Close() error {
	l.mu.Lock()
	if l.err == nil {
		l.stop(l.Closed)
	}
	l.mu.Unlock()
	l.writing.Wait()
	return errors.Join(l.Failure(), l.out.close(), l.lock.Close())
}
