package geom

import (
	"encoding/binary"
	"fmt"
	"math"
)

// encodingVersion is the first byte of an encoded shape. docs/geometry.md has
// the layout.
const encodingVersion = 1

// stored returns how many values of Shape.p are encoded. The rest are derived.
func (k kind) stored() int {
	return [...]int{
		kindBox: 3, kindArea: 3, kindCircle: 1, kindSphere: 1, kindQuad: 8, kindSector: 5,
		kindCuboid: 11, kindFrustum: 11, kindGeo: 3, kindCustom: 0, kindCapsule: 7, kindStadium: 7,
		kindGeoPolygon: 0, kindGeoCorridor: 1,
	}[k]
}

// hasRange reports whether lo and hi are in use.
func (s *Shape) hasRange() bool { return s.onGround() || s.kind == kindCuboid || s.kind == kindFrustum }

// AppendBinary appends the encoding of s to b. [DecodeShape] reads it back bit
// for bit, on any platform and in any later release. It fails, returning b as
// it was, for an invalid shape and for a custom one that is not an [Encoder].
func (s Shape) AppendBinary(b []byte) ([]byte, error) {
	if err := s.Err(); err != nil {
		return b, err
	}
	out := append(b, encodingVersion, byte(s.kind), byte(s.plane))
	out = appendFloats(out, s.at.X, s.at.Y, s.at.Z)
	if s.hasRange() {
		out = appendFloats(out, s.lo, s.hi)
	}
	out = appendFloats(out, s.p[:s.kind.stored()]...)
	switch s.kind {
	case kindPolygon, kindGeoPolygon, kindGeoCorridor:
		return s.ref.polygon.appendBinary(out), nil
	case kindCustom:
		out, err := appendCustom(out, s.ref.custom)
		if err != nil {
			return b, err
		}
		return out, nil
	default:
		return out, nil
	}
}

func appendFloats(b []byte, values ...float64) []byte {
	for _, x := range values {
		b = binary.LittleEndian.AppendUint64(b, math.Float64bits(x))
	}
	return b
}

func (g *polygon) appendBinary(b []byte) []byte {
	b = binary.LittleEndian.AppendUint32(b, uint32(len(g.rings)))
	for i, r := range g.rings {
		var hole byte
		if i > 0 && g.rings[i-1].part == r.part {
			hole = 1
		}
		b = binary.LittleEndian.AppendUint32(append(b, hole), uint32(r.last-r.first))
		for _, v := range g.vertices[r.first:r.last] {
			b = appendFloats(b, v.X, v.Y, v.Z)
		}
	}
	return b
}

func appendCustom(b []byte, c CustomShape) ([]byte, error) {
	e, ok := c.(Encoder)
	if !ok {
		return nil, invalid("custom shape %T cannot be encoded: it is not a geom.Encoder", c)
	}
	name := e.ShapeName()
	if err := checkName(name); err != nil {
		return nil, err
	}
	b = append(append(b, byte(len(name))), name...)
	b = append(b, 0, 0, 0, 0)
	start := len(b)
	b, err := e.AppendBinary(b)
	if err != nil {
		return nil, fmt.Errorf("geom: encoding custom shape %q: %w", name, err)
	}
	size := len(b) - start
	if size < 0 || size > math.MaxInt32 {
		return nil, invalid("custom shape %q appended %d bytes", name, size)
	}
	binary.LittleEndian.PutUint32(b[start-4:], uint32(size))
	return b, nil
}

func checkName(name string) error {
	if len(name) == 0 || len(name) > math.MaxUint8 {
		return invalid("custom shape name %.40q is not 1 to 255 bytes long", name)
	}
	return nil
}
