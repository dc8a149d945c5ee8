package geom

import (
	"math"
	"unsafe" // for go:linkname, and an address to prefetch

	"github.com/vicinity/vicinity/internal/form"
)

// Package internal/tree/query calls these by their linker names. An exported name
// would be public for ever, and a call through an interface or a variable would
// move every shape to the heap.
var _ = [...]any{describe, describeFaces, describeRay, gridWordAt, hitBox, isCustom, sideOf} // a use that linters can see

// describe sets f for a valid shape, and bounds to a box that every box that overlaps
// the shape overlaps. It need not be rounded outward for that.
//
//go:linkname describe
func describe(s *Shape, bounds *Box, f *form.Form) {
	f.Kind, f.Axes, f.Radius, f.Loose = form.Other, form.Axes(s.plane), 0, false
	f.At[0], f.At[1], f.At[2] = s.at.X, s.at.Y, s.at.Z
	switch r := s.p[0]; s.kind {
	case kindBox, kindArea:
		f.Kind, bounds.Min, bounds.Max = form.Box, s.at, s.vec(0)
		return
	case kindCircle, kindSphere:
		f.Kind, f.Radius, bounds.Min, bounds.Max = form.Ball, r, s.at.Sub(Vec{r, r, r}), s.at.Add(Vec{r, r, r})
		switch {
		case s.kind == kindSphere:
			f.Axes = form.XYZ
		case s.plane == XY:
			bounds.Min.Z, bounds.Max.Z = s.lo, s.hi
		default:
			bounds.Min.Y, bounds.Max.Y = s.lo, s.hi
		}
		return
	case kindQuad:
		f.Kind = form.Quad
	case kindPolygon, kindGeoPolygon:
		f.Kind = form.Polygon
	case kindSector:
		f.Kind, f.Radius = [...]form.Kind{shut: form.Other, narrow: form.Sector, wide: form.WideSector}[int(s.p[5])], s.p[0]
	case kindCuboid, kindFrustum:
		f.Kind, f.Axes = form.Solid, form.XYZ
	case kindCapsule, kindStadium:
		if f.Kind, f.Loose, f.At = form.Quad, true, s.at.Add(s.vec(0).Add(s.vec(3)).Scale(0.5)).array(); s.kind == kindCapsule {
			f.Kind, f.Axes = form.Solid, form.XYZ
		}
	default:
	}
	*bounds = s.bounds()
}

// describeFaces sets the faces of a shape whose form has some. It reports false
// if they do not enclose it, as with a rectangle that has no area.
//
//go:linkname describeFaces
func describeFaces(s *Shape, faces *form.Faces) bool {
	set := func(i int, normal Vec, level float64) {
		length := normal.Len()
		n := &faces[i].Normal
		n[0], n[1], n[2], faces[i].Level = normal.X/length, normal.Y/length, normal.Z/length, level/length
	}
	switch s.kind {
	case kindCapsule, kindStadium:
		return s.capsuleFaces(faces)
	case kindSector:
		sign := 1.0
		if s.p[5] == wide {
			sign = -1
		}
		set(0, Vec{X: s.p[2], Y: -s.p[1]}.Scale(sign), 0)
		set(1, Vec{X: -s.p[4], Y: s.p[3]}.Scale(sign), 0)
	case kindQuad:
		var ring [5]Vec
		s.quadRing(&ring)
		corners := 0
		for i, a := range ring[:4] {
			edge := ring[i+1].Sub(a)
			if edge == (Vec{}) { // the tip of a triangle
				faces[i].Normal, faces[i].Level = [3]float64{}, math.Inf(1)
				continue
			}
			normal := Vec{X: edge.Y, Y: -edge.X}
			set(i, normal, normal.Dot(a))
			// The ring must be convex and turn left, which a very thin one may not.
			for _, other := range [2]Vec{ring[(i+2)%4], ring[(i+3)%4]} {
				if d := other.Sub(a); other != a && other != ring[i+1] && !(normal.Dot(d) < -slack*normal.abs().Dot(d.abs())-dust) {
					return false
				}
			}
			corners++
		}
		return corners >= 3
	default:
		for i := range faces {
			normal, level, _ := s.face(i)
			set(i, normal, level)
		}
	}
	return true
}

// describeRay sets f, and bounds for as far as limit, for a valid ray.
//
//go:linkname describeRay
func describeRay(r *Ray, limit float64, bounds *Box, f *form.Ray) {
	from, to := Vec{r.origin[0], r.origin[1], r.origin[2]}, Vec{r.aim[0], r.aim[1], r.aim[2]}
	if !r.segment || limit < r.length {
		to = Vec{r.end(0, limit), r.end(1, limit), r.end(2, limit)}
	}
	// No branch is on the direction, so the search need not wait for the divisions behind stretch.
	bounds.Min, bounds.Max, f.Length = from.least(to), from.most(to), min(limit, r.length)
	f.Stretch[0], f.Stretch[1], f.Stretch[2] = r.stretch[0], r.stretch[1], r.stretch[2]
}

// end returns how far r gets on one axis within a limit, or a little farther.
func (r *Ray) end(axis int, limit float64) float64 {
	start, end, k := r.origin[axis], r.aim[axis], r.stretch[axis]
	if k == 0 {
		return start
	}
	if !r.segment {
		end = math.Copysign(math.Inf(1), k)
	}
	if limit < r.length && !r.extreme {
		reach := (limit/math.Abs(k)+math.Abs(start)*slack)*(1+slack) + dust
		end = min(max(end, start-reach), start+reach)
	}
	return end
}

// hitBox is [Ray.Hit] without its copies.
//
//go:linkname hitBox
func hitBox(r *Ray, b *Box) (float64, bool) { return r.hit(b) }

//go:linkname isCustom
func isCustom(s *Shape) bool { return s.kind == kindCustom }

// sideOf reports whether a valid shape surely covers a box, and whether it misses it.
// A polygon tells both in one walk of its edges. A geographic circle may say neither.
//
//go:linkname sideOf
func sideOf(s *Shape, b *Box) (covers, misses bool) {
	if s.kind == kindGeoPolygon {
		var flat Box
		if lo, hi := s.footprint(b, &flat); lo >= s.lo && hi <= s.hi {
			where := s.againstMap(&flat)
			return where == inside, where == outside
		}
	}
	if s.kind == kindPolygon || s.kind == kindQuad {
		var flat Box
		if lo, hi := s.footprint(b, &flat); lo >= s.lo && hi <= s.hi && flat.Min.finite() && flat.Max.finite() {
			where := s.againstRings(&flat)
			return where == inside, where == outside
		}
	}
	if s.kind == kindGeo {
		var flat Box
		if lo, hi := s.footprint(b, &flat); lo >= s.lo && hi <= s.hi {
			if where := s.geoSide(&flat); where != undecided || flat.Max.X-flat.Min.X+flat.Max.Y-flat.Min.Y < s.p[2]*(0.25/earthRadius/degree) {
				return where == inside, where == outside // what is small and undecided nearly always straddles
			}
		}
	}
	covers = s.covers(b)
	return covers, !covers && !s.overlaps(b)
}

// gridWordAt returns, unread, the word of a polygon's finer grid that has the least corner
// of a box. It returns nil if there is none, or the coarse grid knows that corner.
//
//go:linkname gridWordAt
func gridWordAt(s *Shape, b *Box) unsafe.Pointer {
	if s.kind != kindPolygon && s.kind != kindGeoPolygon {
		return nil
	}
	grid := s.ref.polygon.grid
	if grid == nil || grid.finer == nil {
		return nil
	}
	p := s.plane.flat(b.Min.Sub(s.at))
	if w, bit := grid.wordAt(p); (w.inside|w.outside)&bit != 0 {
		return nil
	}
	w, _ := grid.finer.wordAt(p)
	return unsafe.Pointer(w) // a field's address would be checked by reading it
}
