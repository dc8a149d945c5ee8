package fov

import (
	"github.com/puzpuzpuz/xsync/v3"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/zones"
)

// copyValues is the shareable components of the copies in a cell's halo, as their owners
// encoded them. Few are ever read, so each is decoded when it is.
type copyValues = xsync.MapOf[zones.Hit, []byte]

func newCopyValues() *copyValues {
	return xsync.NewMapOfWithHasher[zones.Hit, []byte](func(h zones.Hit, seed uint64) uint64 { return write.Hash(h.ID, seed+uint64(h.Layer)) })
}

func (b *bridge) Share(dst []byte, h zones.Hit) ([]byte, error) {
	if b.fixed.shareable&^Bare == Nothing {
		return dst, nil
	}
	return b.pack(dst, h, b.fixed.shareable)
}

func (b *bridge) SetCopy(h zones.Hit, data []byte) {
	if len(data) == 0 {
		b.copies.Load().Delete(h)
	} else {
		b.copies.Load().Store(h, data)
	}
}

// ofCopy returns c's value among those that Share wrote.
func (c *Component[T]) ofCopy(data []byte) (value T, ok bool) {
	r := codec.NewReader(data)
	for range r.Int(maxComponents) {
		if tag, encoded := r.Uint32(), r.Bytes(); tag == c.tag && r.Err == nil {
			ok = c.codec.Decode(encoded, &value) == nil
			return value, ok
		}
	}
	return value, false
}
