package kernel

import (
	"unsafe" // prefetching takes addresses of any type

	"github.com/vicinity/vicinity/geom"
)

// PickSpill is how far [Set.Pick] may write past its result.
const PickSpill = 4

// Set is a choice of kernels. The zero Set is plain Go.
type Set struct{ vector, stream bool }

// Best returns the fastest set that this processor runs.
func Best() Set { return Set{vector: supported()} }

// String returns "avx2", "neon" or "go".
func (s Set) String() string {
	if s.vector {
		return vectorName
	}
	return "go"
}

// MatchWide returns the lanes of w that overlap q.
func (s Set) MatchWide(w *Wide, q *Exact) uint16 {
	if s.vector {
		return matchWideVector(w, q)
	}
	return matchWideGo(w, q)
}

// Match returns the lanes of g that overlap q.
func (s Set) Match(g *Group, q *Quad) uint16 {
	if s.vector {
		return matchVector(g, q)
	}
	return matchGo(g, q)
}

// Meet is Match for a stored box instead of a query.
func (s Set) Meet(g *Group, b *Quad) uint16 {
	if s.vector {
		return meetVector(g, b)
	}
	return matchGo(g, &Quad{-b[2], -b[3], -b[0], -b[1]})
}

// Select returns the leaves of b that overlap q, and may start loading them
// and their IDs into the cache.
func (s Set) Select(b *Block, q *Quad, ids *IDs) uint16 {
	if s.vector {
		return selectVector(b, q, ids)
	}
	return matchGo(&b.Bounds, q)
}

// Scan tests the given leaves against q. Other leaves' bits are zero.
func (s Set) Scan(b *Block, q *Quad, leaves uint16, out *Hits) {
	if s.vector {
		scanVector(b, q, leaves, out)
		return
	}
	scanGo(b, q, leaves, out)
}

// Gather fills the given leaves with boxes[slot<<shift], narrowed, and refits
// their bounds. It may start loading the boxes named by next. The caller
// guarantees that every slot of those leaves is in range.
func (s Set) Gather(b *Block, boxes []Exact, shift uint, slots, next *Slots, origin *Exact, leaves uint16) {
	switch {
	case streamsTo(s, b):
		gatherStream(b, &boxes[0], uint64(shift), slots, next, origin, leaves)
	case s.vector:
		gatherVector(b, &boxes[0], uint64(shift), slots, next, origin, leaves)
	default:
		gatherGo(b, boxes, shift, slots, origin, leaves)
	}
}

// Union stores the box around g in out.
func (s Set) Union(g *Group, out *Quad) {
	if s.vector {
		unionVector(g, out)
		return
	}
	unionGo(g, out)
}

// UnionWide stores the box around w in out.
func (s Set) UnionWide(w *Wide, out *Exact) {
	if s.vector {
		unionWideVector(w, out)
		return
	}
	unionWideGo(w, out)
}

// Span stores the corners of the box around one point or more. The fourth
// place of each is left undefined.
func (s Set) Span(points []Point, least, most *Quad) {
	if s.vector {
		spanVector(&points[0], uint64(len(points)), least, most)
		return
	}
	spanGo(points, least, most)
}

// Flatten stores the boxes, up to the first that is not [Flat], and returns how
// many that is. There must be room for them all.
func (s Set) Flatten(dst []Exact, boxes []geom.Box) int {
	switch dst = dst[:len(boxes)]; {
	case !s.vector || len(boxes) == 0:
		return flattenGo(dst, boxes)
	case len(boxes) >= 2*leastLines && streamsTo(s, &dst[0]):
		return int(flattenStream(&dst[0], &boxes[0], uint64(len(boxes))))
	}
	return int(flattenVector(&dst[0], &boxes[0], uint64(len(boxes))))
}

// Pick stores the IDs of some lanes, lowest first. Beyond them dst must have
// room for [PickSpill] more, which may be overwritten.
func (s Set) Pick(dst []uint64, ids *IDs, lanes *Mask) {
	if _ = dst[lanes.Count()+PickSpill-1]; s.vector {
		pickVector(&dst[0], ids, lanes)
		return
	}
	pickGo(dst, ids, lanes)
}

// Prefetch starts loading *p into the cache. It reads nothing.
func Prefetch[T any](s Set, p *T) {
	if s.vector {
		prefetchVector(unsafe.Pointer(p), uint64(unsafe.Sizeof(*p)))
	}
}

// PrefetchPart is Prefetch for some bytes of *p. Taking a field's address instead
// makes Go check p by reading it, which waits for the very load to be hidden.
func PrefetchPart[T any](s Set, p *T, offset, size uintptr) {
	if s.vector {
		prefetchVector(unsafe.Add(unsafe.Pointer(p), offset), uint64(size))
	}
}

// PrefetchAt starts loading base[i] for each i in at. It reads nothing, so an
// index out of range is harmless.
func PrefetchAt[T any](s Set, base []T, at []uint32) {
	if s.vector && len(base) > 0 && len(at) > 0 {
		prefetchAtVector(unsafe.Pointer(&base[0]), uint64(unsafe.Sizeof(base[0])), &at[0], uint64(len(at)))
	}
}

// PrefetchBoxes is PrefetchAt for boxes[i<<shift]. It is not generic, or at would
// escape wherever a caller in another package is inlined.
func (s Set) PrefetchBoxes(boxes []Exact, shift uint, at []uint32) {
	if s.vector && len(at) > 0 {
		prefetchAtVector(unsafe.Pointer(&boxes[0]), 32<<(shift&1), &at[0], uint64(len(at)))
	}
}

// PrefetchSlice starts loading the first few cache lines of a slice. The
// processor follows by itself from there.
func PrefetchSlice[T any](s Set, items []T) {
	if s.vector && len(items) > 0 {
		prefetchVector(unsafe.Pointer(&items[0]), min(512, uint64(len(items))*uint64(unsafe.Sizeof(items[0]))))
	}
}

// PrefetchBehind starts loading what the first word of *p points to, and the
// lines after it. That word must be a pointer, or nil.
func PrefetchBehind[T any](s Set, p *T) {
	if s.vector {
		if target := *(**byte)(unsafe.Pointer(p)); target != nil {
			prefetchVector(unsafe.Pointer(target), 576)
		}
	}
}
