// Package query is every search of a [store.View]. None takes a lock, or needs
// anything of the writer.
package query

import (
	_ "unsafe" // for go:linkname

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// These are in geom/form.go, which says why they are reached like this.

//go:linkname describe github.com/vicinity/vicinity/geom.describe
//go:noescape
func describe(s *geom.Shape, bounds *geom.Box, f *form.Form)

//go:linkname describeFaces github.com/vicinity/vicinity/geom.describeFaces
//go:noescape
func describeFaces(s *geom.Shape, faces *form.Faces) bool

//go:linkname describeRay github.com/vicinity/vicinity/geom.describeRay
//go:noescape
func describeRay(r *geom.Ray, limit float64, bounds *geom.Box, f *form.Ray)

//go:linkname hitBox github.com/vicinity/vicinity/geom.hitBox
//go:noescape
func hitBox(r *geom.Ray, b *geom.Box) (float64, bool)

// IsCustom reports whether testing a shape runs the user's code.
//
//go:linkname IsCustom github.com/vicinity/vicinity/geom.isCustom
//go:noescape
func IsCustom(s *geom.Shape) bool

//go:linkname sideOf github.com/vicinity/vicinity/geom.sideOf
//go:noescape
func sideOf(s *geom.Shape, b *geom.Box) (covers, misses bool)

// Straddles is false if a valid shape covers a box or misses it.
func Straddles(s *geom.Shape, b *geom.Box) bool {
	covers, misses := sideOf(s, b)
	return !covers && !misses
}

// fit is how much of a shape the kernels test.
type fit uint8

const (
	fitsBounds fit = iota // only its bounds, so their sure hits are not sure
	fitsShape             // all of it
	fitsBox               // all of it, and it is its bounds
)

// Query is a valid shape and a filter, ready for scanning.
type Query struct {
	Filter  store.Filter
	fit     fit
	polygon bool // with fitsBounds: asking the shape about a lane's box nearly always settles it
	bounds  geom.Box
	test    kernel.Test
	shape   geom.Shape // unless it is a box
}

// Set makes q ask for the entries that overlap shape and that f admits.
func (q *Query) Set(shape *geom.Shape, f store.Filter) {
	var parts form.Form
	describe(shape, &q.bounds, &parts)
	q.test.SetBox(&q.bounds)
	if q.Filter, q.fit = f, fitsBox; parts.Kind != form.Box {
		q.shape, q.fit, q.polygon = *shape, narrow(&q.test, shape, &parts, 0), parts.Kind == form.Polygon
	}
}

// narrow makes a test of bounds one of a shape that is no box, grown by at least margin.
func narrow(t *kernel.Test, shape *geom.Shape, parts *form.Form, margin float64) fit {
	var fits bool
	if at := (geom.Vec{X: parts.At[0], Y: parts.At[1], Z: parts.At[2]}); parts.Kind == form.Ball {
		fits = t.SetRound(at, at, parts.Radius+margin, parts.Axes)
	} else if parts.Kind != form.Other && parts.Kind != form.Polygon {
		var faces form.Faces
		fits = describeFaces(shape, &faces) && t.SetFaces(parts, &faces, margin)
	}
	if fits && !parts.Loose {
		return fitsShape
	}
	return fitsBounds
}

// SetBox is Set for a box, which may be infinite.
func (q *Query) SetBox(b geom.Box, f store.Filter) {
	q.Filter, q.bounds.Min, q.bounds.Max, q.fit = f, b.Min, b.Max, fitsBox
	q.test.SetBox(&q.bounds)
}

// Clip lets q leave out the entries that miss a box.
func (q *Query) Clip(b geom.Box) { q.test.Clip(&b) }

func (q *Query) overlaps(b geom.Box) bool {
	if q.fit == fitsBox {
		return q.bounds.Overlaps(b)
	}
	return q.shape.Overlaps(b)
}
