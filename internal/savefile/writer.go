package savefile

import (
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/write"
)

// Writer streams one save, a frame at a time. After an error it writes nothing
// more, and Close returns that error. One goroutine uses it at a time.
type Writer struct {
	w    io.Writer // nil in a draft
	err  error
	sum  uint32 // of everything so far but the sums
	buf  []byte
	kept int // a draft's earlier frames stay in buf, up to here

	// The frame of rows being gathered.
	rows                 []row
	kind, layer, columns byte
}

type row struct {
	id, categories uint64
	box            geom.Box
	state          byte
}

// NewWriter begins a save. The caller keeps within the format's limits.
func NewWriter(to io.Writer, tick uint64, layers []Layer) *Writer {
	w := &Writer{w: to}
	w.seal(order.AppendUint32([]byte(magic), version))
	w.World(tick, layers)
	return w
}

// World describes the layers.
func (w *Writer) World(tick uint64, layers []Layer) {
	b := append(order.AppendUint64(w.begin(frameWorld), tick), byte(len(layers)))
	for _, l := range layers {
		var flags byte
		if l.Static {
			flags |= layerStatic
		}
		if l.Versioned {
			flags |= layerVersioned
		}
		b = append(appendFloat(append(b, flags), l.Margin), byte(len(l.Name)))
		b = append(b, l.Name...)
	}
	w.end(b)
}

// Failed reports whether going on is useless.
func (w *Writer) Failed() bool { return w.err != nil }

// Entry adds an entry of the cut.
func (w *Writer) Entry(layer int, r *write.Record) { w.add(frameEntries, layer, Added, r) }

// Change adds what has become of an entry since the cut.
func (w *Writer) Change(layer int, c Change, r *write.Record) { w.add(frameChanges, layer, c, r) }

func (w *Writer) add(kind byte, layer int, c Change, r *write.Record) {
	if len(w.rows) == frameRows || kind != w.kind || byte(layer) != w.layer {
		w.flush()
		w.kind, w.layer = kind, byte(layer)
	}
	state := byte(c)
	if r.Disabled {
		state |= stateDisabled
	}
	if r.Box.Min.Z != 0 || r.Box.Max.Z != 0 {
		w.columns |= hasHeights
	}
	if r.Categories != 0 {
		w.columns |= hasCategories
	}
	if state != 0 {
		w.columns |= hasState
	}
	w.rows = append(w.rows, row{r.ID, r.Categories, r.Box, state})
}

func (w *Writer) flush() {
	if len(w.rows) == 0 {
		return
	}
	b := append(w.begin(w.kind), w.layer, w.columns)
	b = slices.Grow(b, len(w.rows)*rowSize(w.columns)+sumSize)
	for i := range w.rows {
		r := &w.rows[i]
		b = order.AppendUint64(b, r.id)
		b = appendFloat(appendFloat(b, r.box.Min.X), r.box.Min.Y)
		b = appendFloat(appendFloat(b, r.box.Max.X), r.box.Max.Y)
		if w.columns&hasHeights != 0 {
			b = appendFloat(appendFloat(b, r.box.Min.Z), r.box.Max.Z)
		}
		if w.columns&hasCategories != 0 {
			b = order.AppendUint64(b, r.categories)
		}
		if w.columns&hasState != 0 {
			b = append(b, r.state)
		}
	}
	w.rows, w.columns = w.rows[:0], 0
	w.end(b)
}

// Section adds a named section.
func (w *Writer) Section(name string, data []byte) {
	w.flush()
	w.end(append(order.AppendUint64(w.begin(frameSection), uint64(len(data))), name...))
	for part := range slices.Chunk(data, maxPayload) {
		w.end(append(w.begin(frameData), part...))
	}
}

// Close ends the save, and leaves the underlying writer open.
func (w *Writer) Close() error {
	w.flush()
	w.end(w.begin(frameEnd))
	return w.err
}

// begin returns a frame to append the payload to, and then to pass to end.
func (w *Writer) begin(kind byte) []byte { return append(w.buf[:w.kept], kind, 0, 0, 0, 0) }

func (w *Writer) end(frame []byte) {
	order.PutUint32(frame[w.kept+1:], uint32(len(frame)-w.kept-frameHead))
	if w.w != nil {
		w.seal(frame)
		return
	}
	w.buf = order.AppendUint32(frame, 0) // the sum depends on where in the log it lands
	w.kept = len(w.buf)
}

func (w *Writer) seal(b []byte) {
	if w.err != nil {
		return
	}
	w.sum = crc32.Update(w.sum, castagnoli, b)
	w.buf = order.AppendUint32(b, w.sum)
	var n int
	if n, w.err = w.w.Write(w.buf); w.err == nil && n < len(w.buf) {
		w.err = io.ErrShortWrite
	}
}

func appendFloat(b []byte, x float64) []byte { return order.AppendUint64(b, math.Float64bits(x)) }
