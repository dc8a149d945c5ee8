// Package codec encodes the numbers, text, shapes and users' own values of saved
// sections and messages, and decodes them without trusting a length.
package codec

import (
	"encoding/binary"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// BoxSize is the least that [Box] appends.
const BoxSize = 33

// Uint appends v in one to ten bytes.
func Uint(b []byte, v uint64) []byte { return binary.AppendUvarint(b, v) }

// Int appends a count or an index, which is never negative.
func Int(b []byte, v int) []byte { return Uint(b, uint64(v)) }

// Bool appends v.
func Bool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// Float appends v bit for bit.
func Float(b []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
}

// Bytes appends v after its length.
func Bytes[S string | []byte](b []byte, v S) []byte { return append(Int(b, len(v)), v...) }

// Vec appends v.
func Vec(b []byte, v geom.Vec) []byte { return Float(Float(Float(b, v.X), v.Y), v.Z) }

// Hit appends h.
func Hit(b []byte, h zones.Hit) []byte { return Uint(Uint(b, uint64(h.Layer)), h.ID) }

// Box appends v, without its heights if it has none.
func Box(b []byte, v geom.Box) []byte {
	tall := math.Float64bits(v.Min.Z)|math.Float64bits(v.Max.Z) != 0
	b = Float(Float(Float(Float(Bool(b, tall), v.Min.X), v.Min.Y), v.Max.X), v.Max.Y)
	if tall {
		b = Float(Float(b, v.Min.Z), v.Max.Z)
	}
	return b
}

// Writer appends to Data with the functions of the same names, for encodings
// that are spread over several functions. Err is its first failure.
type Writer struct {
	Data []byte
	Err  error
}

// Uint writes v.
func (w *Writer) Uint(v uint64) { w.Data = Uint(w.Data, v) }

// Int writes a count or an index.
func (w *Writer) Int(v int) { w.Data = Int(w.Data, v) }

// Bool writes v.
func (w *Writer) Bool(v bool) { w.Data = Bool(w.Data, v) }

// Float writes v.
func (w *Writer) Float(v float64) { w.Data = Float(w.Data, v) }

// Vec writes v.
func (w *Writer) Vec(v geom.Vec) { w.Data = Vec(w.Data, v) }

// Hit writes h.
func (w *Writer) Hit(h zones.Hit) { w.Data = Hit(w.Data, h) }

// Shape writes a shape's own encoding.
func (w *Writer) Shape(s geom.Shape) {
	var err error
	if w.Data, err = s.AppendBinary(w.Data); w.Err == nil {
		w.Err = err
	}
}
