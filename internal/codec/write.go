// Package codec encodes the numbers, text, shapes and users' own values of saved
// sections and messages, and decodes them without trusting a length.
package codec

import (
	"encoding/binary"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// BoxSize is the least that [Writer.Box] writes.
const BoxSize = 33

// Writer appends values to Data. Its methods return it, so that calls can be
// chained. Err is its first failure.
type Writer struct {
	Data []byte
	Err  error

	shapes *shapeTable // nil unless shapes are shared
}

// NewWriter returns a writer that appends to b.
func NewWriter(b []byte) *Writer { return &Writer{Data: b} }

// Reset empties w, and keeps its memory.
func (w *Writer) Reset() *Writer {
	w.Data, w.Err = w.Data[:0], nil
	return w
}

func (w *Writer) set(data []byte, err error) *Writer {
	if w.Data = data; w.Err == nil {
		w.Err = err
	}
	return w
}

// Uint writes v in one to ten bytes.
func (w *Writer) Uint(v uint64) *Writer { return w.set(binary.AppendUvarint(w.Data, v), nil) }

// Int writes a count or an index, which is never negative.
func (w *Writer) Int(v int) *Writer { return w.Uint(uint64(v)) }

// Uint32 writes four bytes, lowest first.
func (w *Writer) Uint32(v uint32) *Writer {
	return w.set(binary.LittleEndian.AppendUint32(w.Data, v), nil)
}

// Bool writes one byte.
func (w *Writer) Bool(v bool) *Writer {
	if v {
		return w.Uint(1)
	}
	return w.Uint(0)
}

// Float writes v bit for bit.
func (w *Writer) Float(v float64) *Writer {
	return w.set(binary.LittleEndian.AppendUint64(w.Data, math.Float64bits(v)), nil)
}

// Bytes writes v after its length.
func (w *Writer) Bytes(v []byte) *Writer { return w.set(append(w.Int(len(v)).Data, v...), nil) }

// Text is Bytes for a string.
func (w *Writer) Text(v string) *Writer { return w.set(append(w.Int(len(v)).Data, v...), nil) }

// Vec writes X, Y and Z.
func (w *Writer) Vec(v geom.Vec) *Writer { return w.Float(v.X).Float(v.Y).Float(v.Z) }

// Hit writes h.
func (w *Writer) Hit(h zones.Hit) *Writer { return w.Uint(uint64(h.Layer)).Uint(h.ID) }

// Filter writes f but for SkipDisabled, which each format keeps in a place of its own.
func (w *Writer) Filter(f zones.Filter) *Writer {
	return w.Uint(f.Any).Uint(f.All).Uint(f.None).Uint(uint64(f.Layers))
}

// Box writes v, without its heights if it has none.
func (w *Writer) Box(v geom.Box) *Writer {
	tall := math.Float64bits(v.Min.Z)|math.Float64bits(v.Max.Z) != 0
	if w.Bool(tall).Float(v.Min.X).Float(v.Min.Y).Float(v.Max.X).Float(v.Max.Y); tall {
		w.Float(v.Min.Z).Float(v.Max.Z)
	}
	return w
}
