package geom

import (
	"encoding/binary"
	"fmt"
	"math"
	"sync"

	"github.com/vicinity/vicinity/internal/exact"
)

// Registry maps names to the decoders of custom shapes. The zero value is
// empty and ready to use. It is safe for concurrent use, and must not be
// copied after first use.
type Registry struct {
	mu       sync.RWMutex
	decoders map[string]func(data []byte) (CustomShape, error)
}

// Register makes decode the decoder for shapes whose [Encoder] gives this
// name. decode receives what AppendBinary appended, which it must validate and
// must not keep. A name can be registered once.
func (r *Registry) Register(name string, decode func(data []byte) (CustomShape, error)) error {
	if err := checkName(name); err != nil {
		return err
	}
	if decode == nil {
		return invalid("decoder of custom shape %q is nil", name)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.decoders[name] != nil {
		return invalid("custom shape %q is already registered", name)
	}
	if r.decoders == nil {
		r.decoders = map[string]func([]byte) (CustomShape, error){}
	}
	r.decoders[name] = decode
	return nil
}

func (r *Registry) decoder(name []byte) func([]byte) (CustomShape, error) {
	if r == nil {
		return nil
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.decoders[string(name)]
}

// DecodeShape reads the shape that [Shape.AppendBinary] put at the start of
// data, and returns how many bytes it took. It accepts only a valid shape,
// allocates in proportion to the bytes it reads, and keeps none of data.
// Custom shapes are looked up in registry, which may be nil.
func DecodeShape(data []byte, registry *Registry) (s Shape, n int, err error) {
	r := reader{rest: data}
	version, k, plane := r.byte(), kind(r.byte()), Plane(r.byte())
	switch {
	case r.short:
		return Shape{}, 0, truncated(data)
	case version != encodingVersion:
		return Shape{}, 0, invalid("encoded shape has version %d; this build reads version %d", version, encodingVersion)
	case k == kindInvalid || k >= kindCount:
		return Shape{}, 0, invalid("encoded shape has unknown kind %d", k)
	}
	raw := Shape{kind: k, at: r.vec()}
	if raw.hasRange() {
		raw.lo, raw.hi = r.float(), r.float()
	}
	for i := range k.stored() {
		raw.p[i] = r.float()
	}
	switch k {
	case kindPolygon:
		s = r.polygon()
	case kindGeoPolygon:
		s = r.polygon().onEarth()
	case kindGeoCorridor:
		s = r.corridor(raw.p[0])
	case kindCustom:
		s = r.custom(registry)
	default:
		s = raw.rebuilt()
	}
	if r.short {
		return Shape{}, 0, truncated(data)
	}
	if s = s.placedAs(&raw, plane); s.kind == kindInvalid {
		return Shape{}, 0, s.Err()
	}
	return s, len(data) - len(r.rest), nil
}

func truncated(data []byte) error {
	return invalid("encoded shape is cut short at %d bytes", len(data))
}

// rebuilt checks the values that s was decoded with, and derives the others.
func (s *Shape) rebuilt() Shape {
	if s.IsBox() {
		if b := s.box(); !b.ordered() {
			return refuse(b.refusal(true))
		}
		return *s
	}
	for _, x := range s.p {
		if err := checkFinite("encoded shape value", x); err != nil {
			return refuse(err)
		}
	}
	switch p := s.p; s.kind {
	case kindCircle:
		return Circle(s.at, p[0])
	case kindSphere:
		return Sphere(s.at, p[0])
	case kindCapsule, kindStadium:
		if err := checkLength("capsule radius", p[6]); err != nil {
			return refuse(err)
		}
	case kindGeo:
		return GeoCircle(p[0], p[1], p[2])
	case kindSector:
		e := s.sectorEdges()
		if p[0] <= 0 || !onRim(e[0], p[0]) || !onRim(e[2], p[0]) {
			return refuse(invalid("encoded sector has edges %v and %v for radius %v", e[0], e[2], p[0]))
		}
		s.setSector(p[0], e[0], e[2])
	case kindCuboid, kindFrustum:
		if s.kind == kindCuboid && s.lo != -s.hi || s.kind == kindFrustum && (s.lo < 0 || max(p[9], p[10]) > maxSlope) ||
			!(s.lo <= s.hi) || !finite(s.hi) || p[9] < 0 || p[10] < 0 {
			return refuse(invalid("encoded solid spans %v to %v with half sizes %v and %v", s.lo, s.hi, p[9], p[10]))
		}
		if axes := s.axes(); !orthonormal(&axes) {
			return refuse(invalid("encoded solid has axes %v, which are not a rotation", axes))
		}
	default:
	}
	return *s
}

// onRim reports whether an edge ends on the circle or just past it.
func onRim(end Vec, radius float64) bool {
	if end.Scale(0.5).Len() > radius/2*(1+0x1p-47)+0x1p-1070 {
		return false
	}
	var c exact.Calc
	for end.largest() < radius {
		v := exactly(&c, end)
		if yes := c.LessEq(c.Of(radius).Square(), v.dot(&v)); c.Settled() {
			return yes
		}
	}
	return true
}

// orthonormal allows twice what Rotation.axes can be out by, and well below
// what the filters in solid.go do.
func orthonormal(axes *[3]Vec) bool {
	for i, a := range axes {
		if !(math.Abs(a.Dot(a)-1) <= 0x1p-48 && math.Abs(a.Dot(axes[(i+1)%3])) <= 0x1p-48) {
			return false
		}
	}
	return true
}

// placedAs gives s the origin and heights of raw, and the plane.
func (s Shape) placedAs(raw *Shape, plane Plane) Shape {
	switch {
	case s.kind == kindInvalid:
		return s
	case plane > XZ || plane != XY && s.kind != kindArea && !s.onGround():
		return refuse(invalid("encoded shape of kind %d has ground plane %v", s.kind, plane))
	case s.isGeo() && raw.at != (Vec{}):
		return refuse(invalid("encoded geographic shape has origin %v", raw.at))
	case s.IsBox():
		s.plane = plane
		return s
	}
	s.at = raw.at
	if s.onGround() {
		return s.Heights(raw.lo, raw.hi).On(plane)
	}
	return s.fitted()
}

// reader yields zeros once it has run short, so callers check only at the end.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) take(n int) []byte {
	if r.short = r.short || n > len(r.rest); r.short {
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) uint(size int) uint64 {
	var b [8]byte
	copy(b[:], r.take(size))
	return binary.LittleEndian.Uint64(b[:])
}

func (r *reader) byte() byte     { return byte(r.uint(1)) }
func (r *reader) float() float64 { return math.Float64frombits(r.uint(8)) }
func (r *reader) vec() Vec       { return Vec{r.float(), r.float(), r.float()} }

// count reads a number of items, and believes it only if they can all follow.
func (r *reader) count(itemSize int) int {
	n := r.uint(4)
	if r.short = r.short || n > uint64(len(r.rest)/itemSize); r.short {
		return 0
	}
	return int(n)
}

func (r *reader) polygon() Shape {
	const vertexSize, leastRingSize = 24, 5 + 3*24
	var parts [][][]Vec
	for range r.count(leastRingSize) {
		hole, n := r.byte(), r.count(vertexSize)
		if hole > 1 || hole == 1 && len(parts) == 0 || n < 3 {
			return refuse(invalid("encoded polygon has a ring of role %d with %d vertices", hole, n))
		}
		ring := make([]Vec, n+1)
		for i := range n {
			ring[i] = r.vec()
		}
		ring[n] = ring[0]
		if hole == 0 {
			parts = append(parts, nil)
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], ring)
	}
	return MultiPolygon(parts...)
}

func (r *reader) custom(registry *Registry) Shape {
	name := r.take(int(r.byte()))
	payload := r.take(r.count(1))
	decode := registry.decoder(name)
	if r.short || decode == nil {
		return refuse(invalid("custom shape %q is not registered", string(name)))
	}
	c, err := decode(payload)
	if err != nil {
		return refuse(fmt.Errorf("%w: custom shape %q: %w", ErrInvalid, string(name), err))
	}
	return Custom(c)
}
