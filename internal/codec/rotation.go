package codec

import "github.com/vicinity/vicinity/geom"

// Rotation writes a valid rotation. One that turns nothing takes a byte.
func (w *Writer) Rotation(r geom.Rotation) *Writer {
	if w.Bool(r != geom.Rotation{}); r != (geom.Rotation{}) {
		w.Quaternion(r)
	}
	return w
}

// Quaternion writes a valid rotation as four numbers.
func (w *Writer) Quaternion(r geom.Rotation) *Writer {
	x, y, z, scalar := r.Quaternion()
	return w.Float(x).Float(y).Float(z).Float(scalar)
}

// Rotation reads what [Writer.Rotation] wrote, and fails unless it is valid.
func (r *Reader) Rotation() (rotation geom.Rotation) {
	if r.Bool() {
		rotation = r.Quaternion()
		r.Require(rotation.Err() == nil, "a rotation is not valid")
	}
	return rotation
}

// Quaternion reads what [Writer.Quaternion] wrote. It may be invalid.
func (r *Reader) Quaternion() geom.Rotation {
	return geom.Quaternion(r.Float(), r.Float(), r.Float(), r.Float())
}
