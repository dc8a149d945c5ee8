package kernel

import (
	"github.com/vicinity/vicinity/geom"
)

// PickSpill is how far [Set.Pick] may write past its result.
const PickSpill = 8

// Set is a choice of kernels. Package simd makes it, and knows which ones this
// processor can run.
type Set uint8

// The sets. AVX512 has kernels of its own only where they are faster than AVX2's.
const (
	Go Set = iota
	NEON
	AVX2
	AVX512

	streaming Set = 1 << 7
)

func (s Set) vector() bool { return s != Go }
func (s Set) amd64() bool  { return s&^streaming >= AVX2 }

// MatchWide returns the lanes of w that overlap q.
func (s Set) MatchWide(w *Wide, q *Exact) uint16 {
	if s.vector() {
		return s.matchWide(w, q)
	}
	return matchWideGo(w, q)
}

// Match returns the lanes of g that overlap q.
func (s Set) Match(g *Group, q *Quad) uint16 {
	if s.vector() {
		return matchVector(g, q)
	}
	return matchGo(g, q)
}

// Scan tests the boxes in the given leaves. Other leaves' bits are zero.
func (s Set) Scan(xy, z *Block, t *Test, f *Frame, leaves uint16, out *Hits) {
	if s.vector() {
		s.scan(xy, z, t, f, leaves, out)
		return
	}
	scanGo(xy, z, t, f, leaves, out)
}

// Columns tests some groups of boxes, at most sixteen, from arrays of minX, minY,
// maxX and maxY. q is a box in that order, or for a circle its centre and the squares
// of an outer and an inner radius.
func (s Set) Columns(circle bool, c *[4][]float64, q *[4]float64, groups int, out *Hits) {
	*out = Hits{}
	if s.vector() && groups > 0 {
		last := min(groups, Lanes)*Lanes - 1
		_, _, _, _ = c[0][last], c[1][last], c[2][last], c[3][last]
		s.columns(circle, c, q, min(groups, Lanes), out)
		return
	}
	for g := range groups {
		at := func(i int) *[Lanes]float64 { return (*[Lanes]float64)(c[i][g*Lanes:]) }
		if circle {
			maybe, sure := columnsInCircleGo(at(0), at(1), at(2), at(3), q)
			out.add(g, maybe, sure)
		} else {
			maybe, sure := columnsInBoxGo(at(0), at(1), at(2), at(3), q)
			out.add(g, maybe, sure)
		}
	}
}

// Gather fills b with boxes[slot<<shift], narrowed, refits its leaves' bounds, and
// stores the exact box around them all in union. It may start loading the boxes
// named by next. The caller guarantees that every slot is in range.
func (s Set) Gather(b *Block, boxes []Exact, shift uint, slots, next *Slots, origin, union *Exact) {
	switch {
	case streamsTo(s, b):
		gatherStream(b, &boxes[0], uint64(shift), slots, next, origin, union)
	case s.vector():
		gatherVector(b, &boxes[0], uint64(shift), slots, next, origin, union)
	default:
		gatherGo(b, boxes, shift, slots, origin, union)
	}
}

// Union stores the box around g in out.
func (s Set) Union(g *Group, out *Quad) {
	if s.vector() {
		unionVector(g, out)
		return
	}
	unionGo(g, out)
}

// UnionWide stores the box around w in out.
func (s Set) UnionWide(w *Wide, out *Exact) {
	if s.vector() {
		unionWideVector(w, out)
		return
	}
	unionWideGo(w, out)
}

// Span stores the corners of the box around one point or more. The fourth
// place of each is left undefined.
func (s Set) Span(points []Point, least, most *Quad) {
	if s.vector() {
		spanVector(&points[0], uint64(len(points)), least, most)
		return
	}
	spanGo(points, least, most)
}

// Flatten stores the boxes, up to the first that is not [Flat], and returns how
// many that is. There must be room for them all.
func (s Set) Flatten(dst []Exact, boxes []geom.Box) int {
	switch dst = dst[:len(boxes)]; {
	case !s.vector() || len(boxes) == 0:
		return flattenGo(dst, boxes)
	case len(boxes) >= 2*leastLines && streamsTo(s, &dst[0]):
		return int(flattenStream(&dst[0], &boxes[0], uint64(len(boxes))))
	}
	return int(flattenVector(&dst[0], &boxes[0], uint64(len(boxes))))
}

// Pick stores the IDs of some lanes, lowest first, and returns their number. Beyond
// them dst must have room for [PickSpill] more, which may be overwritten.
func (s Set) Pick(dst []uint64, ids *IDs, lanes *Mask) int {
	n := lanes.Count()
	if _ = dst[n+PickSpill-1]; s.vector() {
		s.pick(&dst[0], ids, lanes)
	} else {
		pickGo(dst, ids, lanes)
	}
	return n
}
