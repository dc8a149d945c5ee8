package quadtree

import (
	"iter"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Filter selects entries by their categories, and lets a query skip whole
// subtrees. The zero Filter matches everything.
type Filter struct {
	Any  uint64 // if not zero, an entry must have one of these bits
	All  uint64 // it must have all of these
	None uint64 // and none of these
}

func (f Filter) forTree() store.Filter { return store.Filter{Any: f.Any, All: f.All, None: f.None} }

// Neighbor is an entry and its distance from a point, or along a ray.
type Neighbor struct {
	ID       uint64
	Distance float64
}

func prepare(s *query.Scan, shape *geom.Shape, f Filter) error {
	s.Set(shape, f.forTree())
	return shape.Err()
}

// Append appends to dst the IDs of the entries that touch shape, in no
// particular order.
func (t *Tree) Append(dst []uint64, shape geom.Shape, f Filter) ([]uint64, error) {
	var s query.Scan
	if err := prepare(&s, &shape, f); err != nil {
		return dst, err
	}
	var ids query.Chunk
	s.Start(t.view())
	for n, more := 0, true; more; {
		n, more = s.Take(ids[:], nil)
		dst = append(dst, ids[:n]...)
	}
	return dst, nil
}

// AppendSorted is Append with one order, by ID, whatever the tree's history and kernels.
func (t *Tree) AppendSorted(dst []uint64, shape geom.Shape, f Filter) ([]uint64, error) {
	first := len(dst)
	dst, err := t.Append(dst, shape, f)
	slices.Sort(dst[first:])
	return dst, err
}

// Search yields the entries that touch shape, in no particular order. For a
// bad shape it yields one error and nothing else.
func (t *Tree) Search(shape geom.Shape, f Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { t.search(&shape, f, yield) }
}

func (t *Tree) search(shape *geom.Shape, f Filter, yield func(Entry, error) bool) {
	var s query.Scan
	if err := prepare(&s, shape, f); err != nil {
		yield(Entry{}, err)
		return
	}
	v, writes := t.view(), t.writes
	for s.Start(v); s.Next(); {
		s.Prefetch()
		for lane := range store.Lanes(&s.Lanes) {
			if !t.undisturbed(writes, yield(entryOf(s.Record(lane)), nil)) {
				return
			}
		}
	}
}

// Count returns the number of entries that touch shape.
func (t *Tree) Count(shape geom.Shape, f Filter) (int, error) {
	var s query.Scan
	if err := prepare(&s, &shape, f); err != nil {
		return 0, err
	}
	return s.Count(t.view()), nil
}

// Any reports whether an entry touches shape.
func (t *Tree) Any(shape geom.Shape, f Filter) (bool, error) {
	var s query.Scan
	if err := prepare(&s, &shape, f); err != nil {
		return false, err
	}
	return s.Any(t.view()), nil
}

// Nearest appends to dst the k entries whose boxes are nearest to p, and no
// farther than maxDistance, which may be +Inf. They come nearest first, and by
// ID at equal distances.
func (t *Tree) Nearest(dst []Neighbor, p geom.Vec, k int, maxDistance float64, f Filter) ([]Neighbor, error) {
	var s query.Nearest
	if err := s.Set(p, k, maxDistance); err != nil || k == 0 {
		return dst, err
	}
	best := query.Best[Neighbor]{List: dst, K: k, Wrap: neighborOf, Peek: rankOf}
	s.Filter = f.forTree()
	s.Run(t.view(), best.Keep)
	return best.Sorted(), nil
}

// Cast appends to dst every entry that a ray or segment touches, in the order
// that it meets them, and by ID at equal distances.
func (t *Tree) Cast(dst []Neighbor, ray geom.Ray, f Filter) ([]Neighbor, error) {
	best := query.Best[Neighbor]{List: dst, K: math.MaxInt, Wrap: neighborOf, Peek: rankOf}
	err := t.cast(&ray, f, best.Keep)
	return best.Sorted(), err
}

// FirstHit returns the first entry that [Tree.Cast] would, if there is one.
func (t *Tree) FirstHit(ray geom.Ray, f Filter) (Neighbor, bool, error) {
	var first query.First
	err := t.cast(&ray, f, first.Keep)
	return neighborOf(first.Ranked), first.Found, err
}

func (t *Tree) cast(ray *geom.Ray, f Filter, keep func(query.Ranked) query.Ranked) error {
	var s query.Cast
	if err := s.Set(ray); err != nil {
		return err
	}
	s.Filter = f.forTree()
	s.Run(t.view(), keep)
	return nil
}

func neighborOf(r query.Ranked) Neighbor { return Neighbor{r.ID, r.Distance} }
func rankOf(n Neighbor) query.Ranked     { return query.Ranked{ID: n.ID, Distance: n.Distance} }

// Pairs yields each two entries that overlap and both match f: once, with the
// lower ID first, in no particular order.
func (t *Tree) Pairs(f Filter) iter.Seq2[uint64, uint64] {
	return func(yield func(a, b uint64) bool) { t.pairs(f, yield) }
}

func (t *Tree) pairs(f Filter, yield func(a, b uint64) bool) {
	v, writes := t.view(), t.writes
	join := query.Join{A: *v, Self: true, Filter: f.forTree()}
	for part := range join.Parts() {
		if !join.Each(part, func(a, b uint64) bool { return t.undisturbed(writes, yield(min(a, b), max(a, b))) }) {
			return
		}
	}
}

// Visit walks the tree from the top, for queries of the caller's own design.
// It calls enter with a box that holds everything in a node, and the node's
// depth from 0, and goes in if the answer is true. At the bottom it calls
// visit for each entry that matches f, and stops when that returns false.
func (t *Tree) Visit(f Filter, enter func(bounds geom.Box, depth int) bool, visit func(Entry) bool) {
	v, writes := t.view(), t.writes
	query.Visit(v, f.forTree(), func(b geom.Box, depth int) bool {
		in := enter(b, depth)
		return t.undisturbed(writes, true) && in
	}, func(r write.Record) bool { return t.undisturbed(writes, visit(entryOf(r))) })
}
