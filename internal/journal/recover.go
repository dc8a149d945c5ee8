package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/savefile"
)

// Recovered is what a directory holds. Reading it has changed nothing.
type Recovered struct {
	// Save is nil if the journal is new. Changes is what the logs add to its sections.
	Save    *savefile.Save
	Changes map[string][][]byte
	Torn    int64 // bytes dropped from the end of the last log
	Logs    int   // since the checkpoint

	files            Files
	lock             io.Closer
	checkpoint, last uint64 // numbers of files, or 0
	checkpointSize   int64
	logSize, lastEnd int64 // of all the logs, and of the last
	lastSynced       int64 // how much of the last is known to be on disk
	unfinished       []string
	feed             feed
}

// Recover locks a directory and reads it. Follow it with Start or Close.
func Recover(files Files, kernels kernel.Set) (*Recovered, error) {
	lock, err := files.Lock()
	if err != nil {
		return nil, err
	}
	r := &Recovered{files: files, lock: lock}
	if err := r.read(kernels); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close unlocks the directory.
func (r *Recovered) Close() error { return r.lock.Close() }

func (r *Recovered) read(kernels kernel.Set) error {
	logs, err := r.list()
	switch {
	case err != nil:
		return err
	case r.checkpoint == 0:
		return r.checkNew(logs)
	}
	logs = slices.DeleteFunc(logs, func(n uint64) bool { return n < r.checkpoint })
	for i := range max(1, len(logs)) {
		if want := r.checkpoint + uint64(i); i == len(logs) || logs[i] != want {
			return fmt.Errorf("%w: %s is missing", savefile.ErrCorrupt, fileName(want, logFile))
		}
	}
	r.Logs, r.last = len(logs), logs[len(logs)-1]
	var replay *savefile.Replay
	err = r.with(fileName(r.checkpoint, checkpointFile), func(f File, size int64) (err error) {
		r.checkpointSize = size
		replay, err = savefile.NewReplay(io.NewSectionReader(f, 0, size), kernels)
		return err
	})
	for i := 0; i < len(logs) && err == nil; i++ {
		err = r.play(replay, logs[i])
	}
	if err == nil {
		r.Save, r.Changes, err = replay.Finish()
	}
	if err != nil {
		return err
	}
	return r.readFeed()
}

// list finds the newest checkpoint, and returns the numbers of the logs in order.
func (r *Recovered) list() (logs []uint64, _ error) {
	names, err := r.files.List()
	for _, name := range names {
		switch number, kind, ok := parseName(name); {
		case !ok:
		case strings.HasSuffix(kind, unfinished):
			r.unfinished = append(r.unfinished, name)
		case kind == logFile:
			logs = append(logs, number)
		default:
			r.checkpoint = max(r.checkpoint, number)
		}
	}
	slices.Sort(logs)
	return logs, err
}

// checkNew accepts what a crash before the first checkpoint leaves: one empty log.
func (r *Recovered) checkNew(logs []uint64) error {
	for _, number := range logs {
		err := r.with(fileName(number, logFile), func(_ File, size int64) error {
			if number != 1 || size != savefile.LogHeaderSize {
				return fmt.Errorf("%w: the checkpoint before it is missing", savefile.ErrCorrupt)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Recovered) play(replay *savefile.Replay, number uint64) error {
	var counts int64
	if number < r.last {
		err := r.withLog(number+1, func(next *savefile.LogReader, _ int64) error {
			counts = next.Previous
			return nil
		})
		if err != nil {
			return err
		}
	}
	return r.withLog(number, func(log *savefile.LogReader, size int64) (err error) {
		if number == r.last {
			counts = size
		}
		r.lastEnd, err = log.Play(replay, counts, number == r.last)
		r.logSize, r.lastSynced, r.Torn = r.logSize+size, log.Synced, counts-r.lastEnd
		return err
	})
}

func (r *Recovered) withLog(number uint64, use func(log *savefile.LogReader, size int64) error) error {
	return r.with(fileName(number, logFile), func(f File, size int64) error {
		log, err := savefile.NewLogReader(f, number)
		if err != nil {
			return err
		}
		return use(log, size)
	})
}

// with opens a file for use, and puts its name in any error.
func (r *Recovered) with(name string, use func(f File, size int64) error) error {
	f, err := r.files.Open(name, os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // only read
	size, err := f.Seek(0, io.SeekEnd)
	if err == nil {
		err = use(f, size)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// readFeed takes the feed out of the sections.
func (r *Recovered) readFeed() error {
	saved, ok := r.Save.Sections[FeedSection]
	if !ok {
		return fmt.Errorf("%w: %s is a save, but no journal's", savefile.ErrCorrupt, fileName(r.checkpoint, checkpointFile))
	}
	for i, data := range append([][]byte{saved}, r.Changes[FeedSection]...) {
		if !r.feed.read(data, i == 0) {
			return fmt.Errorf("%w: the feed is malformed after event %d", savefile.ErrCorrupt, r.feed.last)
		}
	}
	delete(r.Save.Sections, FeedSection)
	return nil
}

// syncLast puts all that counts of the last log on disk. A sync passes over what an
// earlier one failed to write, though that still reads back, so it is written again first.
func (r *Recovered) syncLast() error {
	f, err := r.files.Open(fileName(r.last, logFile), os.O_RDWR)
	if err != nil {
		return err
	}
	size := r.lastEnd - r.lastSynced
	if _, err = io.CopyN(io.NewOffsetWriter(f, r.lastSynced), io.NewSectionReader(f, r.lastSynced, size), size); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// Start begins the next log, by step 7 of the protocol. What is appended to it waits
// until Run is called. Closing it unlocks the directory.
func (r *Recovered) Start(o Options) (*Log, error) {
	if r.last != 0 {
		if err := errors.Join(r.syncLast(), r.files.Sync()); err != nil {
			return nil, err
		}
	}
	for _, name := range r.unfinished {
		if err := r.files.Remove(name); err != nil {
			return nil, err
		}
	}
	l := newLog(r, o)
	if err := l.out.begin(r.last+1, r.lastEnd); err != nil {
		return nil, err
	}
	if err := removeBefore(r.files, r.checkpoint); err != nil {
		return nil, errors.Join(err, l.out.close())
	}
	return l, nil
}
