package codec

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
)

// Value encodes the values of a user's type. It is safe for concurrent use.
type Value[T any] struct{ coder }

// For returns the codec for T, or says which part of T has no encoding.
// It refuses what it would otherwise drop silently, such as an unexported field.
func For[T any]() (*Value[T], error) {
	c, err := coderOf(reflect.TypeFor[T](), nil)
	if err != nil {
		return nil, err
	}
	return &Value[T]{c}, nil
}

// Encode writes *v.
func (c *Value[T]) Encode(w *Writer, v *T) { c.put(w, reflect.ValueOf(v).Elem()) }

// Decode replaces *v with the value that data holds, and keeps none of data.
func (c *Value[T]) Decode(data []byte, v *T) error {
	var zero T
	*v = zero
	r := NewReader(data)
	c.get(&r, reflect.ValueOf(v).Elem())
	return r.End()
}

// coder handles addressable values of one type.
type coder struct {
	put  func(*Writer, reflect.Value)
	get  func(*Reader, reflect.Value)
	size int // the least that put writes
}

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func coderOf(t reflect.Type, within []reflect.Type) (coder, error) {
	if reflect.PointerTo(t).Implements(reflect.TypeFor[marshaler]()) {
		return coder{putMarshaled, getMarshaled, 1}, nil
	}
	if slices.Contains(within, t) {
		return coder{}, unfit(t, "contains itself")
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return coder{func(w *Writer, v reflect.Value) { w.Bool(v.Bool()) },
			func(r *Reader, v reflect.Value) { v.SetBool(r.Bool()) }, 1}, nil
	case zero.CanInt():
		return coder{func(w *Writer, v reflect.Value) { w.Data = binary.AppendVarint(w.Data, v.Int()) }, getInt, 1}, nil
	case zero.CanUint():
		return coder{func(w *Writer, v reflect.Value) { w.Uint(v.Uint()) }, getUint, 1}, nil
	case t.Kind() == reflect.Float32:
		return coder{func(w *Writer, v reflect.Value) { w.Uint32(math.Float32bits(float32(v.Float()))) },
			func(r *Reader, v reflect.Value) { v.SetFloat(float64(math.Float32frombits(r.Uint32()))) }, 1}, nil
	case t.Kind() == reflect.Float64:
		return coder{func(w *Writer, v reflect.Value) { w.Float(v.Float()) },
			func(r *Reader, v reflect.Value) { v.SetFloat(r.Float()) }, 1}, nil
	case t.Kind() == reflect.String:
		return coder{func(w *Writer, v reflect.Value) { w.Text(v.String()) },
			func(r *Reader, v reflect.Value) { v.SetString(string(r.Bytes())) }, 1}, nil
	case t.Kind() == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return coder{func(w *Writer, v reflect.Value) { w.Bytes(v.Bytes()) },
			func(r *Reader, v reflect.Value) { v.SetBytes(append([]byte(nil), r.Bytes()...)) }, 1}, nil
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return listCoder(t, append(within, t))
	case t.Kind() == reflect.Struct:
		return structCoder(t, append(within, t))
	}
	return coder{}, unfit(t, "is not a bool, number, string, array, slice or struct")
}

func unfit(t reflect.Type, why string) error {
	return fmt.Errorf("type %v %s, so it needs MarshalBinary and UnmarshalBinary methods", t, why)
}

func getInt(r *Reader, v reflect.Value) {
	u := r.Uint()
	n := int64(u>>1) ^ -int64(u&1)
	if v.OverflowInt(n) {
		r.Failf("%d overflows %v", n, v.Type())
	}
	v.SetInt(n)
}

func getUint(r *Reader, v reflect.Value) {
	n := r.Uint()
	if v.OverflowUint(n) {
		r.Failf("%d overflows %v", n, v.Type())
	}
	v.SetUint(n)
}

func putMarshaled(w *Writer, v reflect.Value) {
	data, err := v.Addr().Interface().(marshaler).MarshalBinary()
	w.set(w.Bytes(data).Data, err)
}

func getMarshaled(r *Reader, v reflect.Value) {
	defer func() { // the user's decoder meets bytes from the network
		if p := recover(); p != nil {
			r.Failf("decoding %v panicked: %v", v.Type(), p)
		}
	}()
	if data := r.Bytes(); r.Err == nil {
		if err := v.Addr().Interface().(marshaler).UnmarshalBinary(data); err != nil {
			r.Failf("%w", err)
		}
	}
}

func listCoder(t reflect.Type, within []reflect.Type) (coder, error) {
	item, err := coderOf(t.Elem(), within)
	if err != nil {
		return coder{}, err
	}
	c, slice := coder{size: 1}, t.Kind() == reflect.Slice
	if !slice {
		c.size = item.size * t.Len()
	} else if item.size == 0 {
		return coder{}, unfit(t, "has items of no size")
	}
	c.put = func(w *Writer, v reflect.Value) {
		if slice {
			w.Int(v.Len())
		}
		for i := range v.Len() {
			item.put(w, v.Index(i))
		}
	}
	c.get = func(r *Reader, v reflect.Value) {
		if slice {
			n := r.Len(item.size)
			v.Grow(n)
			v.SetLen(n)
		}
		for i := range v.Len() {
			item.get(r, v.Index(i))
		}
	}
	return c, nil
}

func structCoder(t reflect.Type, within []reflect.Type) (c coder, err error) {
	fields := make([]coder, t.NumField())
	for i := range fields {
		if f := t.Field(i); !f.IsExported() {
			return coder{}, unfit(t, "has the unexported field "+f.Name)
		} else if fields[i], err = coderOf(f.Type, within); err != nil {
			return coder{}, err
		}
		c.size += fields[i].size
	}
	c.put = func(w *Writer, v reflect.Value) {
		for i := range fields {
			fields[i].put(w, v.Field(i))
		}
	}
	c.get = func(r *Reader, v reflect.Value) {
		for i := range fields {
			fields[i].get(r, v.Field(i))
		}
	}
	return c, nil
}
