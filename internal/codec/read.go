package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/zones"
)

// ErrMalformed matches every error that a Reader makes itself.
var ErrMalformed = errors.New("malformed data")

// Reader takes values from the front of Data. After a failure, kept in Err,
// every value is zero.
type Reader struct {
	Data []byte
	Err  error

	shares bool
	shapes []geom.Shape // that can be referred to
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
	if r.Require(size > 0, "a number is incomplete or too long"); size <= 0 {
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

// take returns the next n bytes, or zeros.
func (r *Reader) take(n int) (b []byte) {
	if r.Require(len(r.Data) >= n, "a number is incomplete"); r.Err != nil {
		return make([]byte, n)
	}
	b, r.Data = r.Data[:n:n], r.Data[n:]
	return b
}

// Float reads eight bytes.
func (r *Reader) Float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))) }

// Vec reads X, Y and Z.
func (r *Reader) Vec() geom.Vec { return geom.Vec{X: r.Float(), Y: r.Float(), Z: r.Float()} }

// Bytes reads a length and returns that much of Data, not copied.
func (r *Reader) Bytes() []byte { return r.take(r.Len(1)) }

// NewReader returns a reader of data.
func NewReader(data []byte) Reader { return Reader{Data: data} }

// Failf records why the data is malformed, unless a reason is known already.
func (r *Reader) Failf(format string, args ...any) {
	if r.Err == nil {
		r.Fail(fmt.Errorf("%w: %w", ErrMalformed, fmt.Errorf(format, args...)))
	}
}

// Int reads what [Writer.Int] wrote, which must be at most limit.
func (r *Reader) Int(limit int) int { return int(r.Upto(uint64(limit))) }

// Uint32 reads four bytes, lowest first.
func (r *Reader) Uint32() uint32 { return binary.LittleEndian.Uint32(r.take(4)) }

// Hit reads what [Writer.Hit] wrote.
func (r *Reader) Hit() zones.Hit {
	return zones.Hit{Layer: zones.LayerID(r.Int(cut.MaxLayers - 1)), ID: r.Uint()}
}

// Filter reads what [Writer.Filter] wrote.
func (r *Reader) Filter() zones.Filter {
	return zones.Filter{Any: r.Uint(), All: r.Uint(), None: r.Uint(), Layers: zones.LayerSet(r.Uint())}
}

// Box reads what [Writer.Box] wrote, which must be fit to store.
func (r *Reader) Box() geom.Box {
	tall := r.Bool()
	b := geom.Box{Min: geom.Vec{X: r.Float(), Y: r.Float()}, Max: geom.Vec{X: r.Float(), Y: r.Float()}}
	if tall {
		b.Min.Z, b.Max.Z = r.Float(), r.Float()
	}
	if err := b.Check(); err != nil {
		r.Failf("%w", err)
		return geom.Box{}
	}
	return b
}
