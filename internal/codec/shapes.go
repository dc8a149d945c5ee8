package codec

import "github.com/vicinity/vicinity/geom"

// Where shapes are shared, each starts with one of these. A reference is followed
// by a bool, and if that is true by the vector to move the shape by.
const (
	shapeInline    = iota // its encoding follows
	shapeDefined          // its encoding follows and joins the table; then comes a reference's bool
	firstReference        // plus a place in the table
)

// Parts of a shape's encoding, which docs/geometry.md fixes.
const (
	kindOffset, originOffset = 1, 3
	kindPolygon, kindCustom  = 7, 11
)

// shapeRef is a shape in the table, moved.
type shapeRef struct {
	index int
	by    geom.Vec
}

// ShareShapes has w write a polygon or custom shape once, however many copies of
// it follow, moved ones too. The reader must call its ShareShapes at the same point.
func (w *Writer) ShareShapes() { w.shapes = &shapeTable{refs: map[geom.Shape]shapeRef{}} }

// shapeTable finds shapes by ==, for which copies share their vertices.
type shapeTable struct {
	refs    map[geom.Shape]shapeRef
	n       int
	scratch []byte
}

// Shape writes a shape.
func (w *Writer) Shape(s geom.Shape) *Writer {
	t := w.shapes
	if t == nil {
		return w.set(s.AppendBinary(w.Data))
	}
	if ref, known := t.refs[s]; known {
		return w.Int(firstReference + ref.index).offset(ref.by)
	}
	data, err := s.AppendBinary(t.scratch[:0])
	if t.scratch = data; err != nil || data[kindOffset] != kindPolygon && data[kindOffset] != kindCustom {
		return w.set(append(w.Int(shapeInline).Data, data...), err)
	}
	origin := NewReader(data[originOffset:])
	by := origin.Vec()
	unmoved := s.Translate(by.Scale(-1))
	if unmoved.Translate(by) != s { // its heights were rounded
		unmoved, by = s, geom.Vec{}
	}
	ref, known := t.refs[unmoved]
	if known && ref.by == (geom.Vec{}) {
		w.Int(firstReference + ref.index)
	} else {
		ref, t.n = shapeRef{index: t.n}, t.n+1
		t.refs[unmoved] = ref
		w.set(unmoved.AppendBinary(w.Int(shapeDefined).Data))
	}
	t.refs[s] = shapeRef{ref.index, by}
	return w.offset(by)
}

func (w *Writer) offset(by geom.Vec) *Writer {
	if by == (geom.Vec{}) {
		return w.Bool(false)
	}
	return w.Bool(true).Vec(by)
}

// ShareShapes has r read what a writer wrote after [Writer.ShareShapes].
func (r *Reader) ShareShapes() { r.shares = true }

// Shape reads a valid shape. The registry may be nil.
func (r *Reader) Shape(registry *geom.Registry) (s geom.Shape) {
	if !r.shares {
		return r.decodeShape(registry)
	}
	switch tag := r.Int(firstReference + len(r.shapes) - 1); tag {
	case shapeInline:
		return r.decodeShape(registry)
	case shapeDefined:
		s = r.decodeShape(registry)
		r.shapes = append(r.shapes, s)
	default:
		s = r.shapes[tag-firstReference]
	}
	if r.Bool() {
		s = s.Translate(r.Vec())
		r.Require(s.Err() == nil, "a shape is moved out of range")
	}
	return s
}

func (r *Reader) decodeShape(registry *geom.Registry) geom.Shape {
	s, n, err := geom.DecodeShape(r.Data, registry)
	if err != nil {
		r.Fail(err)
		return geom.Shape{}
	}
	r.Data = r.Data[n:]
	return s
}
