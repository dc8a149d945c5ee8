package query

import (
	"math"
	_ "unsafe" // for go:linkname

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/exact"
	"github.com/vicinity/vicinity/internal/tree/store"
)

//go:linkname rayLength github.com/vicinity/vicinity/geom.rayLength
//go:noescape
func rayLength(r *geom.Ray) float64

const (
	// fewInPiece is how many entries a piece of a sweep may have before it is halved.
	fewInPiece = 32
	// mostHalvings ends the halving in a pile.
	mostHalvings = 48
)

// Sweep is [Cast] for a box that moves along the ray. It scans the box around the whole
// path if that holds few entries, and otherwise each half in turn, the nearer first. It
// may offer an entry that the box misses by a rounding, or at a distance that is too short.
type Sweep struct {
	ranking
	ray   geom.Ray
	mover geom.Box
	scan  Scan
}

// Set makes s follow a valid ray with a box that is relative to its origin.
func (s *Sweep) Set(r *geom.Ray, mover geom.Box) {
	s.ray, s.mover, s.limit, s.last = *r, mover, store.Inf, math.MaxUint64
}

// Run offers keep the entries of v that are within the limit, which keep's result lowers.
func (s *Sweep) Run(v *store.View, keep func(Ranked) Ranked) {
	bounds, _ := v.Bounds()
	bounds = s.grown(bounds)
	if first, ok := s.ray.Hit(bounds); ok {
		s.piece(v, math.Nextafter(first, -1), min(rayLength(&s.ray), (first+bounds.Size().Len())*(1+1e-9)+1e-300), 0, keep)
	}
}

// grown returns where the ray is while the mover touches b.
func (s *Sweep) grown(b geom.Box) geom.Box {
	lo, hi := s.mover.Min, s.mover.Max
	return geom.Box{
		Min: geom.Vec{X: exact.AddDown(b.Min.X, -hi.X), Y: exact.AddDown(b.Min.Y, -hi.Y), Z: exact.AddDown(b.Min.Z, -hi.Z)},
		Max: geom.Vec{X: exact.AddUp(b.Max.X, -lo.X), Y: exact.AddUp(b.Max.Y, -lo.Y), Z: exact.AddUp(b.Max.Z, -lo.Z)},
	}
}

// piece offers the entries that are first touched beyond one distance and up to another.
func (s *Sweep) piece(v *store.View, beyond, upTo float64, halvings int, keep func(Ranked) Ranked) {
	if upTo = min(upTo, s.limit); beyond >= upTo {
		return
	}
	around := geom.Point(geom.Vec{}).Grow(math.MaxFloat64)
	reach := s.ray.Origin().Len() + s.mover.Min.Len() + s.mover.Max.Len() + upTo
	if reach < 1e300 {
		around = s.mover.Translate(s.ray.At(beyond)).Union(s.mover.Translate(s.ray.At(upTo))).Grow(reach*1e-12 + 1e-300)
	}
	scan, n := &s.scan, 0
	if scan.SetBox(around, s.Filter); halvings < mostHalvings && upTo < store.Inf && upTo-beyond > s.mover.Size().Len() {
		for scan.Start(v); n <= fewInPiece && scan.Next(); {
			n += scan.Len()
		}
		if middle := beyond + (upTo-beyond)/2; n > fewInPiece {
			s.piece(v, beyond, middle, halvings+1, keep)
			s.piece(v, middle, upTo, halvings+1, keep)
		}
		if n == 0 || n > fewInPiece {
			return
		}
	}
	for scan.Start(v); scan.Next(); {
		scan.Prefetch()
		for lane := range store.Lanes(&scan.Lanes) {
			if d, ok := s.ray.Hit(s.grown(scan.Box(lane))); ok && d > beyond && d <= upTo {
				s.offer(scan.IDs[lane], d, keep)
			}
		}
	}
}
