package savefile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
)

// LogReader reads one log.
type LogReader struct {
	// Previous is how many bytes of the log before it count.
	Previous int64
	// Synced is how many of its own bytes are known to be on disk, once it has been played.
	Synced int64

	file   io.ReaderAt
	number uint64
	frames frames
}

// NewLogReader reads the header of the log that should have some number.
func NewLogReader(file io.ReaderAt, number uint64) (*LogReader, error) {
	r := &LogReader{file: file, number: number, frames: frames{r: io.NewSectionReader(file, 0, math.MaxInt64)}}
	if err := r.frames.preamble(logMagic); err != nil {
		return nil, err
	}
	kind, b, err := r.frames.next()
	switch {
	case err != nil:
		return nil, err
	case kind != frameHeader || len(b) != 16 || order.Uint64(b[8:]) > math.MaxInt64:
		return nil, r.frames.damaged("malformed header")
	case order.Uint64(b) != number:
		return nil, r.frames.damaged("it is log %d, under the name of log %d", order.Uint64(b), number)
	}
	r.Previous = int64(order.Uint64(b[8:]))
	return r, nil
}

// Play applies the whole records among the log's first size bytes, and returns where
// the last of them ends. If the log is last, an unreadable rest is a torn tail, unless a
// mark in it shows that it had been synced. Anything else unreadable is damage.
func (r *LogReader) Play(p *Replay, size int64, last bool) (end int64, err error) {
	f := &r.frames
	f.r = bufio.NewReader(io.NewSectionReader(r.file, f.read, max(0, size-f.read)))
	p.beginLog()
	for end, r.Synced = f.read, f.read; end != size; end = f.read {
		if err = p.readRecord(f, r.number); err != nil {
			break
		}
		if f.buf[0] == frameSynced {
			r.Synced = end
		}
	}
	if !last || !f.broken || !errors.Is(err, ErrCorrupt) {
		return end, err
	}
	switch synced, scanErr := r.syncedPast(f.start, size); {
	case scanErr != nil:
		return end, scanErr
	case synced:
		return end, err
	}
	return end, nil
}

// syncedPast looks for a mark after an offset. The chain of sums is lost there, so a
// mark is known by naming its own log and place.
func (r *LogReader) syncedPast(offset, size int64) (bool, error) {
	const markSize = frameHead + 16
	buf, prefix := make([]byte, min(size-offset, maxPayload)), placeFrame(nil, frameSynced, r.number, 0)[:markSize-8]
	for offset++; offset+markSize <= size; offset += int64(len(buf) - markSize + 1) {
		b := buf[:min(int64(len(buf)), size-offset)]
		if n, err := r.file.ReadAt(b, offset); n < len(b) {
			return false, err
		}
		for at := 0; ; at++ {
			skip := bytes.Index(b[at:], prefix)
			if at += skip; skip < 0 || at+markSize > len(b) {
				break
			}
			if order.Uint64(b[at+len(prefix):]) == uint64(offset)+uint64(at) {
				return true, nil
			}
		}
	}
	return false, nil
}

// record is a record that has been read as far as its last frame.
type record struct {
	Save               // its layers, if it describes them, and its sections' changes
	cut, since rowList // its frames of either kind
}

// rowList is rows of several layers.
type rowList struct {
	rows []row
	runs []rowRun
}

type rowRun struct{ layer, end int }

func (l *rowList) reset() { l.rows, l.runs = l.rows[:0], l.runs[:0] }

func (l *rowList) all(yield func(layer int, rows []row) bool) {
	first := 0
	for _, run := range l.runs {
		if !yield(run.layer, l.rows[first:run.end]) {
			return
		}
		first = run.end
	}
}

// readRecord reads a mark or a record, and applies a record once it is whole.
func (p *Replay) readRecord(f *frames, log uint64) error {
	r := &p.record
	r.Layers = nil
	clear(r.Sections)
	r.cut.reset()
	r.since.reset()
	for start := f.read; ; {
		kind, b, err := f.next()
		if err != nil {
			return err
		}
		switch first := f.start == start; {
		case kind == frameSynced && first && len(b) == 16 && order.Uint64(b) == log && order.Uint64(b[8:]) == uint64(start):
			return nil
		case kind == frameWorld && first:
			err = r.readWorld(f, b)
		case kind == frameEntries:
			err = r.cut.read(f, p.describing(), b)
		case kind == frameChanges:
			err = r.since.read(f, p.describing(), b)
		case kind == frameSection:
			err = r.readSection(f, b, everySection)
		case kind == frameTick || kind == frameCommit || kind == frameEnd:
			return p.apply(f, kind, b)
		default:
			err = f.damaged("unexpected frame %q", kind)
		}
		if err != nil {
			return err
		}
	}
}

func everySection(string) bool { return true }

// describing returns the latest description of the layers.
func (p *Replay) describing() *Save {
	if p.record.Layers != nil {
		return &p.record.Save
	}
	return p.save
}

func (l *rowList) read(f *frames, s *Save, payload []byte) error {
	layer, rows, err := s.decodeRows(f, l.rows, payload)
	if err == nil {
		l.rows, l.runs = rows, append(l.runs, rowRun{layer, len(rows)})
	}
	return err
}
