package geom_test

import (
	"encoding/binary"
	"errors"
	"math"
	"testing"

	"github.com/vicinity/vicinity/geom"
)

// halfSpace is everything from an X on.
type halfSpace struct{ from float64 }

func (h halfSpace) Bounds() geom.Box                     { return box(h.from, -inf, -inf, inf, inf, inf) }
func (h halfSpace) Overlaps(b geom.Box) bool             { return b.Max.X >= h.from }
func (h halfSpace) Covers(b geom.Box) bool               { return b.Min.X >= h.from }
func (h halfSpace) Near(b geom.Box, margin float64) bool { return b.Max.X+margin >= h.from }
func (h halfSpace) ShapeName() string                    { return "half" }

func (h halfSpace) AppendBinary(b []byte) ([]byte, error) {
	return binary.BigEndian.AppendUint64(b, math.Float64bits(h.from)), nil
}

var errSize = errors.New("not 8 bytes")

func decodeHalfSpace(data []byte) (geom.CustomShape, error) {
	if len(data) != 8 {
		return nil, errSize
	}
	return halfSpace{math.Float64frombits(binary.BigEndian.Uint64(data))}, nil
}

// bare has no optional method, and cannot be compared.
type bare []geom.Box

func (c bare) Bounds() geom.Box         { return c[0] }
func (c bare) Overlaps(b geom.Box) bool { return c[0].Overlaps(b) }

func TestCustomShapes(t *testing.T) {
	half := geom.Custom(halfSpace{1}).Translate(v2(10, 0))
	if !half.Overlaps(at(11, 0, 0)) || half.Overlaps(at(10, 0, 0)) || !half.Covers(at(12, 0, 0)) || half.Bounds().Min.X != 11 ||
		!half.CanNear() || !half.Near(at(9, 0, 0), 2) || half.Near(at(9, 0, 0), 1) {
		t.Error("a moved custom shape answers wrongly")
	}
	wall, left, right := geom.Rect(0, 0, 1, 1), at(0, 0.5, 0), at(2, 0.5, 0)
	plain, swept := geom.Custom(bare{wall}).Translate(v2(0.5, 0)), geom.Custom(wall.Shape()).Translate(v2(0.5, 0))
	if plain.CanNear() || plain.CanCross() || plain.Crosses(left, right) || plain.Near(left, 5) || plain.Covers(at(1, 1, 0)) {
		t.Error("a shape with no optional method uses one")
	}
	if !swept.CanCross() || !swept.Crosses(left, right) {
		t.Error("Crosses is not passed on")
	}
	if out, err := plain.AppendBinary([]byte("kept")); !errors.Is(err, geom.ErrInvalid) || string(out) != "kept" {
		t.Errorf("encoding gave %q, %v", out, err)
	}
}

func TestEqual(t *testing.T) {
	shapes, again := samples(), samples()
	shapes["custom"], again["custom"] = geom.Custom(halfSpace{1}), geom.Custom(halfSpace{1})
	shapes["solid square"], again["solid square"] = geom.Polygon(square), geom.Polygon(append(square[:4:4], square[0]))
	shapes["holed square"], again["holed square"] = geom.Polygon(square, hole), geom.MultiPolygon([][]geom.Vec{square, hole})
	for a, s := range shapes {
		for b, o := range again {
			if s.Equal(o) != (a == b) || s.Equal(o.Translate(v2(0.125, 0))) {
				t.Errorf("wrong for %s and %s", a, b)
			}
		}
	}
	pointer, list := &halfSpace{1}, bare{everything}
	if s := geom.Custom(list); !s.Equal(s) || s.Equal(geom.Custom(list)) || geom.Custom(pointer).Equal(geom.Custom(pointer)) {
		t.Error("wrong for custom shapes that may have changed")
	}
}
