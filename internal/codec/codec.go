// Package codec adds to the package wire what views and cells need: entries,
// boxes, and the values of users' own types. It writes by appending.
package codec

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/wire"
	"github.com/vicinity/vicinity/zones"
)

// maxLayers is how many layers an index can have.
const maxLayers = 64

// BoxSize is the least that [Box] appends.
const BoxSize = 33

// Uint appends v in one to ten bytes.
func Uint(b []byte, v uint64) []byte { return binary.AppendUvarint(b, v) }

// Int appends a count or an index, which is never negative.
func Int(b []byte, v int) []byte { return Uint(b, uint64(v)) }

// Bool appends v.
func Bool(b []byte, v bool) []byte {
	w := wire.Writer{Data: b}
	w.Bool(v)
	return w.Data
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

// Reader reads what this package appends.
type Reader struct{ wire.Reader }

// NewReader returns a reader of data.
func NewReader(data []byte) Reader { return Reader{wire.Reader{Data: data}} }

// Failf records why the data is malformed, unless a reason is known already.
func (r *Reader) Failf(format string, args ...any) {
	if r.Err == nil {
		r.Fail(fmt.Errorf("%w: %w", wire.ErrMalformed, fmt.Errorf(format, args...)))
	}
}

// Int reads what [Int] wrote, which must be at most limit.
func (r *Reader) Int(limit int) int { return int(r.Upto(uint64(limit))) }

// Uint32 reads four bytes, lowest first.
func (r *Reader) Uint32() uint32 {
	if r.Require(len(r.Data) >= 4, "a number is cut short"); r.Err != nil {
		return 0
	}
	v := binary.LittleEndian.Uint32(r.Data)
	r.Data = r.Data[4:]
	return v
}

// Hit reads what [Hit] wrote.
func (r *Reader) Hit() zones.Hit {
	return zones.Hit{Layer: zones.LayerID(r.Int(maxLayers - 1)), ID: r.Uint()}
}

// Box reads what [Box] wrote, which must be fit to store.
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
