package quadtree

import (
	"fmt"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/tree/bulk"
)

// ErrTooManyResults fails a search that finds more than [Lists].Limit.
var ErrTooManyResults = bulk.ErrTooManyResults

// NeighborOptions say whose neighbours to find. A distance is that between two
// boxes, which is 0 if they touch. No entry is its own neighbour.
type NeighborOptions struct {
	// Of selects the entries that get a list, and Among those that can be in one.
	Of, Among Filter
	// Within is the greatest distance. With K, 0 means any distance.
	Within float64
	// K, if not 0, keeps only the nearest K.
	K int
	// Distances asks for [Lists.Distances], which takes longer.
	Distances bool
}

// Lists holds a list of neighbours for each of some entries, in the order of their IDs.
// The zero Lists is empty. Use the same one each time, and it stops allocating. Its
// slices are good until the next search, and not for writing. It must not be copied.
type Lists struct {
	// Limit is the most results that all the lists may hold, up to 2^30. A search that finds
	// more fails with [ErrTooManyResults]. 0 means 2^27, which is 1.2 GB, or 2.3 GB with distances.
	Limit int

	lists bulk.Lists[uint8]
	tree  [1]bulk.Layer
}

// FindNeighbors gives each entry a list of its neighbours. A list is ordered by ID. With
// K it is ordered as by [Tree.Nearest]. It is about twice as fast as a query for each
// entry. If it fails, dst is left empty.
func (t *Tree) FindNeighbors(dst *Lists, o NeighborOptions) error {
	if dst == nil {
		return fmt.Errorf("%w: dst is nil", geom.ErrInvalid)
	}
	dst.tree[0].View = t.view()
	defer clear(dst.tree[:])
	return dst.lists.FindNeighbors(nil, bulk.Neighbors{
		Of:     bulk.Selection{Layers: dst.tree[:], Filter: o.Of.forTree()},
		Among:  bulk.Selection{Layers: dst.tree[:], Filter: o.Among.forTree()},
		Within: o.Within, K: o.K, Distances: o.Distances, Limit: dst.Limit,
	})
}

// Len returns the number of lists.
func (l *Lists) Len() int { return l.lists.Len() }

// Entry returns the ID whose neighbours are list i.
func (l *Lists) Entry(i int) uint64 {
	id, _ := l.lists.Entry(i)
	return id
}

// Find returns which list holds an entry's neighbours, if one does.
func (l *Lists) Find(id uint64) (i int, ok bool) { return l.lists.Find(id, 0) }

// IDs returns list i.
func (l *Lists) IDs(i int) []uint64 { return l.lists.IDs(i) }

// Distances returns the distance of each entry of list i, or nil unless they were asked for.
func (l *Lists) Distances(i int) []float64 { return l.lists.Distances(i) }
