package geom

import (
	"encoding"
	"reflect"
)

// CustomShape is a shape of your own, for [Custom]. Its methods are called
// from many goroutines at once, and its answers must never change.
//
// It may also be a [Coverer], a [Nearer], a [Crosser] or an [Encoder].
type CustomShape interface {
	// Bounds returns a box that contains the shape. It may be infinite.
	Bounds() Box
	// Overlaps reports whether the shape and b share a point. b may have
	// infinite sides. Searches skip every entry inside a box for which it says
	// false, so it must be true for a box that contains one for which it is.
	Overlaps(b Box) bool
}

// Coverer is a [CustomShape] that supports [Shape.Covers].
type Coverer interface {
	Covers(b Box) bool
}

// Nearer is a [CustomShape] that supports [Shape.Near], and so exit margins.
type Nearer interface {
	Near(b Box, margin float64) bool
}

// Crosser is a [CustomShape] that supports [Shape.Crosses], and so swept
// detection.
type Crosser interface {
	Crosses(from, to Box) bool
}

// Encoder is a [CustomShape] that can be saved and sent. Its bytes are decoded
// by the function that a [Registry] holds under its name.
type Encoder interface {
	// ShapeName returns a name of 1 to 255 bytes.
	ShapeName() string
	encoding.BinaryAppender
}

// Custom returns c as a Shape. It calls c.Bounds once.
func Custom(c CustomShape) Shape {
	if v := reflect.ValueOf(c); c == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return refuse(invalid("custom shape is nil"))
	}
	b := c.Bounds()
	if !b.ordered() {
		return refuse(b.refusal(true))
	}
	s := Shape{kind: kindCustom, ref: &shared{custom: c}}
	s.setVec(0, b.Min)
	s.setVec(3, b.Max)
	return s
}

// toCustom undoes the translation of s. It rounds outward, which keeps
// containment between boxes.
func (s *Shape) toCustom(b Box) Box {
	if s.at == (Vec{}) {
		return b
	}
	return b.plus(Point(s.at.Scale(-1)))
}

// equalCustom distrusts pointers: one that is wrapped again has often been
// changed in between.
func equalCustom(a, b CustomShape) bool {
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	return x.Kind() != reflect.Pointer && x.Comparable() && y.Comparable() && a == b
}
