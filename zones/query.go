package zones

import (
	"iter"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
)

// Filter selects entries, and lets a query skip whole subtrees. The zero Filter
// matches everything.
type Filter struct {
	Any  uint64 // if not zero, an entry must have one of these categories
	All  uint64 // it must have all of these
	None uint64 // and none of these

	Layers       LayerSet // if not zero, it must be in one of these
	SkipDisabled bool
}

func treeFilter(f *Filter) store.Filter { return (*cut.Filter[LayerSet])(f).ForTree() }

// enterScan is enter for a query by shape.
func (s Snapshot) enterScan(scan *query.Scan, shape *geom.Shape, f *Filter) error {
	if err := shape.Err(); err != nil {
		return err
	}
	scan.Set(shape, treeFilter(f))
	return s.enter()
}

// Append appends to dst the entries that touch shape, in no particular order.
// It is the fastest way to get them, as it does not fetch their boxes.
func (s Snapshot) Append(dst []Hit, shape geom.Shape, f Filter) ([]Hit, error) {
	var scan query.Scan
	if err := s.enterScan(&scan, &shape, &f); err != nil {
		return dst, err
	}
	defer s.pin.Exit()
	for layer, view := range s.views(f.Layers) {
		dst = appendHits(dst, &scan, view, LayerID(layer))
	}
	return dst, nil
}

// AppendSorted is Append with one order, by layer and then ID, whatever the
// index's history, workers and kernels.
func (s Snapshot) AppendSorted(dst []Hit, shape geom.Shape, f Filter) ([]Hit, error) {
	first := len(dst)
	dst, err := s.Append(dst, shape, f)
	slices.SortFunc(dst[first:], Hit.Compare)
	return dst, err
}

func appendHits(dst []Hit, scan *query.Scan, view *store.View, layer LayerID) []Hit {
	var ids query.Chunk
	scan.Start(view)
	for n, more := 0, true; more; {
		n, more = scan.Take(ids[:], nil)
		dst = slices.Grow(dst, n)[:len(dst)+n]
		for i, hits := 0, dst[len(dst)-n:]; i < len(hits); i++ {
			hits[i] = Hit{ids[i], layer}
		}
	}
	return dst
}

// Search yields the entries that touch shape, in no particular order, or one
// error and nothing else.
func (s Snapshot) Search(shape geom.Shape, f Filter) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { s.search(&shape, f, yield) }
}

func (s Snapshot) search(shape *geom.Shape, f Filter, yield func(Entry, error) bool) {
	var scan query.Scan
	if err := s.enterScan(&scan, shape, &f); err != nil {
		yield(Entry{}, err)
		return
	}
	defer s.pin.Exit()
	for layer, view := range s.views(f.Layers) {
		for scan.Start(view); scan.Next(); {
			scan.Prefetch()
			for lane := range store.Lanes(&scan.Lanes) {
				if !yield(entryOf(layer, scan.Record(lane)), nil) {
					return
				}
			}
		}
	}
}

// Count returns the number of entries that touch shape.
func (s Snapshot) Count(shape geom.Shape, f Filter) (n int, err error) {
	var scan query.Scan
	if err := s.enterScan(&scan, &shape, &f); err != nil {
		return 0, err
	}
	defer s.pin.Exit()
	for _, view := range s.views(f.Layers) {
		n += scan.Count(view)
	}
	return n, nil
}

// Any reports whether an entry touches shape.
func (s Snapshot) Any(shape geom.Shape, f Filter) (bool, error) {
	var scan query.Scan
	if err := s.enterScan(&scan, &shape, &f); err != nil {
		return false, err
	}
	defer s.pin.Exit()
	for _, view := range s.views(f.Layers) {
		if scan.Any(view) {
			return true, nil
		}
	}
	return false, nil
}

// Visit walks each layer's tree from the top, for queries of the caller's own
// design. It calls enter with a box that holds everything in a node, and the
// node's depth from 0, and goes in if the answer is true. At the bottom it calls
// visit for each entry that matches f, and stops when that returns false.
func (s Snapshot) Visit(f Filter, enter func(bounds geom.Box, depth int) bool, visit func(Entry) bool) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.pin.Exit()
	for layer, view := range s.views(f.Layers) {
		if !query.Visit(view, treeFilter(&f), enter, func(r write.Record) bool { return visit(entryOf(layer, r)) }) {
			break
		}
	}
	return nil
}
