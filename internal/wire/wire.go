// Package wire encodes the numbers, text and shapes of saved sections and
// messages, and decodes them without trusting a length.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
)

// ErrMalformed matches every error that a Reader makes itself.
var ErrMalformed = errors.New("malformed data")

// Writer appends values to Data. Err is its first failure.
type Writer struct {
	Data []byte
	Err  error
}

// Uint writes a number as a varint.
func (w *Writer) Uint(n uint64) { w.Data = binary.AppendUvarint(w.Data, n) }

// Len writes a length or another number that is not negative.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Bool writes one byte.
func (w *Writer) Bool(b bool) {
	if b {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// Float writes eight bytes, least significant first.
func (w *Writer) Float(f float64) {
	w.Data = binary.LittleEndian.AppendUint64(w.Data, math.Float64bits(f))
}

// Vec writes X, Y and Z.
func (w *Writer) Vec(v geom.Vec) {
	w.Float(v.X)
	w.Float(v.Y)
	w.Float(v.Z)
}

// Bytes writes a length and then b.
func (w *Writer) Bytes(b []byte) {
	w.Len(len(b))
	w.Data = append(w.Data, b...)
}

// Shape writes a shape's own encoding.
func (w *Writer) Shape(s geom.Shape) {
	var err error
	if w.Data, err = s.AppendBinary(w.Data); w.Err == nil {
		w.Err = err
	}
}

// Reader takes values from the front of Data. After a failure, kept in Err,
// every value is zero.
type Reader struct {
	Data []byte
	Err  error
}

// Fail ends the reading, unless it has failed already.
func (r *Reader) Fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
	r.Data = nil
}

// Require fails with the given cause unless ok.
func (r *Reader) Require(ok bool, cause string) {
	if !ok {
		r.Fail(fmt.Errorf("%w: %s", ErrMalformed, cause))
	}
}

// End returns Err, or an error if data is left over.
func (r *Reader) End() error {
	r.Require(len(r.Data) == 0, "bytes after the end")
	return r.Err
}

// Uint reads a varint.
func (r *Reader) Uint() uint64 {
	n, size := binary.Uvarint(r.Data)
	if r.Require(size > 0, "a number is cut short or too long"); size <= 0 {
		return 0
	}
	r.Data = r.Data[size:]
	return n
}

// Upto reads a varint that is at most limit.
func (r *Reader) Upto(limit uint64) uint64 {
	n := r.Uint()
	if r.Require(n <= limit, "a number is out of range"); n > limit {
		return 0
	}
	return n
}

// Len reads the number of items that follow, each at least size bytes long.
func (r *Reader) Len(size int) int {
	n := r.Uint()
	if r.Require(n <= uint64(len(r.Data)/size), "a length exceeds the data"); r.Err != nil {
		return 0
	}
	return int(n)
}

// Bool reads one byte.
func (r *Reader) Bool() bool { return r.Upto(1) == 1 }

// Float reads eight bytes.
func (r *Reader) Float() float64 {
	if r.Require(len(r.Data) >= 8, "a number is cut short"); r.Err != nil {
		return 0
	}
	f := math.Float64frombits(binary.LittleEndian.Uint64(r.Data))
	r.Data = r.Data[8:]
	return f
}

// Vec reads X, Y and Z.
func (r *Reader) Vec() geom.Vec { return geom.Vec{X: r.Float(), Y: r.Float(), Z: r.Float()} }

// Bytes reads a length and returns that much of Data, not copied.
func (r *Reader) Bytes() []byte {
	n := r.Len(1)
	b := r.Data[:n:n]
	r.Data = r.Data[n:]
	return b
}

// Shape reads a valid shape. The registry may be nil.
func (r *Reader) Shape(registry *geom.Registry) geom.Shape {
	s, n, err := geom.DecodeShape(r.Data, registry)
	if err != nil {
		r.Fail(err)
		return geom.Shape{}
	}
	r.Data = r.Data[n:]
	return s
}
