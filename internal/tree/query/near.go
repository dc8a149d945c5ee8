package query

import (
	"math"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/form"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// NearScan is a [Scan] for the entries within a margin of a shape, which also tells
// those that overlap it. Call Set and Start, and then one of the methods declared here:
// Scan's own ways to the hits know nothing of the margin.
type NearScan struct {
	Scan
	// Inside is, after Next, those of the hits that overlap the shape itself.
	Inside kernel.Mask

	inner  Query
	margin float64
	round  bool // the kernels test exactly what is within the margin
}

// Set makes s ask for the entries that f admits, and for which shape.Near is true.
func (s *NearScan) Set(shape *geom.Shape, margin float64, f store.Filter) {
	if s.margin = margin; margin == 0 {
		s.Scan.Set(shape, f)
		return
	}
	var bounds geom.Box
	var parts form.Form
	describe(shape, &bounds, &parts)
	s.inner.Set(shape, f)
	s.SetBox(shape.NearBounds(margin), f)
	s.inner.shape, s.round = *shape, false
	// With a range of heights, a ground shape's margin is rounded at the top too.
	unbounded := func(lo, hi float64) bool { return math.IsInf(lo, -1) && math.IsInf(hi, 1) }
	column := parts.Axes == form.XY && unbounded(bounds.Min.Z, bounds.Max.Z) || parts.Axes == form.XZ && unbounded(bounds.Min.Y, bounds.Max.Y)
	if parts.Kind != form.Box {
		s.round = narrow(&s.test, shape, &parts, margin) == fitsShape && parts.Kind == form.Ball && (column || parts.Axes == form.XYZ)
		return
	}
	if !column {
		parts.Axes = form.XYZ
	}
	s.round = s.test.SetRound(bounds.Min, bounds.Max, margin, parts.Axes)
}

// Next moves to the next group of hits.
func (s *NearScan) Next() bool {
	if s.margin == 0 {
		more := s.Scan.Next()
		s.Inside[0], s.Inside[1], s.Inside[2], s.Inside[3] = s.Lanes[0], s.Lanes[1], s.Lanes[2], s.Lanes[3]
		return more
	}
	for p := s.nextPage(false); p != nil; p = s.nextPage(false) {
		v := s.view.Base
		var near, inside kernel.Hits
		s.candidates(p, &near)
		s.inner.test.Frame(&p.Frame, &s.page.Origin, v.Shift != 0)
		if testLeaves(v, &s.inner.test, p, &inside); s.inner.fit == fitsBounds {
			inside.Sure = kernel.Mask{}
		}
		var unsure kernel.Mask
		for i, lanes := range s.Lanes {
			if s.Inside[i], unsure[i] = lanes&inside.Sure[i], lanes&^inside.Sure[i]; s.round {
				unsure[i] &= inside.Maybe[i] | ^near.Sure[i]
			}
		}
		if v.PrefetchLanes(s.page, &unsure); s.decide(&unsure) {
			return true
		}
	}
	for s.logged < s.view.Logged {
		if s.Inside = (kernel.Mask{}); s.scanLog() && s.decide(new(s.Lanes)) {
			return true
		}
	}
	return false
}

// AppendIDs is [Scan.AppendIDs] with two lists: the hits that overlap the shape, and the others.
func (s *NearScan) AppendIDs(inside, near []uint64) (_, _ []uint64) {
	if s.margin == 0 {
		return s.Scan.AppendIDs(inside), near
	}
	for s.Next() {
		l, in := &s.Lanes, &s.Inside
		inside, near = s.Pick(inside, in), s.Pick(near, &kernel.Mask{l[0] &^ in[0], l[1] &^ in[1], l[2] &^ in[2], l[3] &^ in[3]})
	}
	return inside, near
}

// AppendPlaces is [Scan.AppendPlaces]. With a margin, it also appends whether each hit is only in that.
func (s *NearScan) AppendPlaces(p *Places, most int) bool {
	if s.margin == 0 {
		return s.Scan.AppendPlaces(p, most)
	}
	for s.Next() {
		first := len(p.IDs)
		if p.IDs = s.Pick(p.IDs, &s.Lanes); len(p.IDs) > most {
			return false
		}
		for lane := range store.Lanes(&s.Lanes) {
			p.Refs, p.InMargin = append(p.Refs, s.Ref(lane)), append(p.InMargin, s.Inside[lane>>6]>>(lane&63)&1 == 0)
		}
		s.prefetchRecords(p.Refs[first:])
	}
	return true
}

// decide tests some lanes exactly, and reports whether the group has a hit.
func (s *NearScan) decide(lanes *kernel.Mask) bool {
	for lane := range store.Lanes(lanes) {
		if b := s.Box(lane); s.inner.overlaps(b) {
			store.SetLane(&s.Inside, lane)
		} else if !s.inner.shape.Near(b, s.margin) {
			store.ClearLane(&s.Lanes, lane)
		}
	}
	return !store.NoLanes(&s.Lanes)
}
