package savefile

import (
	"bufio"
	"hash/crc32"
	"io"
	"sync"

	"github.com/vicinity/vicinity/internal/write"
)

// Draft is frames for a log, which lack their checksums until a [LogWriter] writes
// them. A record is one or more drafts, the last with one of the End calls.
type Draft struct{ Writer }

// draftKept is the most memory that a spare draft keeps.
const draftKept = 4 << 20

var spareDrafts = sync.Pool{New: func() any { return new(Draft) }}

// NewDraft returns an empty draft.
func NewDraft() *Draft { return spareDrafts.Get().(*Draft) }

// CutChange adds what has become of an entry between the last tick's cut and this one's.
func (d *Draft) CutChange(layer int, c Change, r *write.Record) { d.add(frameEntries, layer, c, r) }

// EndTick ends a tick's record. If it has a new cut, commits is the number of each
// layer's last commit in that, and otherwise empty.
func (d *Draft) EndTick(commits []uint64) {
	d.flush()
	b := d.begin(frameTick)
	for _, n := range commits {
		b = order.AppendUint64(b, n)
	}
	d.end(b)
}

// EndCommit ends the record of a layer's commit. One that is withTick counts only if
// a tick's record follows in the same log.
func (d *Draft) EndCommit(layer int, number uint64, withTick bool) {
	d.flush()
	b := append(order.AppendUint64(d.begin(frameCommit), number), byte(layer), 0)
	if withTick {
		b[len(b)-1] = 1
	}
	d.end(b)
}

// End ends a record of only layers or sections.
func (d *Draft) End() {
	d.flush()
	d.end(d.begin(frameEnd))
}

// Size ends a frame of rows, and returns the number of bytes so far.
func (d *Draft) Size() int {
	d.flush()
	return d.kept
}

// Release lets the draft's memory be used again.
func (d *Draft) Release() {
	if d.rows, d.columns, d.kept = d.rows[:0], 0, 0; cap(d.buf) <= draftKept {
		spareDrafts.Put(d)
	}
}

// LogWriter writes one log. After an error it writes nothing more, and Flush
// returns that error.
type LogWriter struct {
	w      *bufio.Writer
	number uint64
	sum    uint32
	size   int64
}

// LogHeaderSize is the size of a log with no records.
const LogHeaderSize = int64(len(logMagic) + 4 + sumSize + frameHead + 16 + sumSize)

// NewLogWriter begins the log with some number. previous is how many bytes of the
// log before it count.
func NewLogWriter(to io.Writer, number uint64, previous int64) *LogWriter {
	w := &LogWriter{w: bufio.NewWriterSize(to, 32<<10), number: number}
	w.seal(order.AppendUint32(order.AppendUint32([]byte(logMagic), version), 0))
	w.seal(order.AppendUint32(placeFrame(nil, frameHeader, number, previous), 0))
	return w
}

// placeFrame appends, without its sum, a frame that holds a log's number and an offset.
func placeFrame(b []byte, kind byte, number uint64, offset int64) []byte {
	return order.AppendUint64(order.AppendUint64(order.AppendUint32(append(b, kind), 16), number), uint64(offset))
}

// Write adds a draft's frames.
func (w *LogWriter) Write(d *Draft) {
	all := d.buf[:d.Size()]
	for b := all; len(b) > 0; {
		size := frameHead + int(order.Uint32(b[1:])) + sumSize
		w.fillSum(b[:size])
		b = b[size:]
	}
	w.write(all)
}

// MarkSynced adds a frame which says that everything before it is on disk.
func (w *LogWriter) MarkSynced() {
	w.seal(order.AppendUint32(placeFrame(w.w.AvailableBuffer(), frameSynced, w.number, w.size), 0))
}

func (w *LogWriter) seal(b []byte) {
	w.fillSum(b)
	w.write(b)
}

func (w *LogWriter) fillSum(b []byte) {
	w.sum = crc32.Update(w.sum, castagnoli, b[:len(b)-sumSize])
	order.PutUint32(b[len(b)-sumSize:], w.sum)
}

func (w *LogWriter) write(b []byte) {
	_, _ = w.w.Write(b) // it keeps its error for Flush
	w.size += int64(len(b))
}

// Flush passes everything on to the underlying writer.
func (w *LogWriter) Flush() error { return w.w.Flush() }

// Size returns the number of bytes so far, flushed or not.
func (w *LogWriter) Size() int64 { return w.size }
