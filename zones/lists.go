package zones

import (
	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/tree/bulk"
	"github.com/vicinity/vicinity/jobs"
)

// Lists holds the answers to many queries, one list for each: see
// [Index.FindNeighbors], [Index.FindInShapes] and [Index.FindOnRays]. The zero Lists
// is empty. Use the same one each tick, and it stops allocating.
//
// A job owns its Lists until it completes. After that any goroutine may read them,
// until the next such job starts. The slices are views of its memory: do not write
// to them. A job that fails or is skipped leaves no lists. A Lists must not be copied.
type Lists struct {
	// Limit is the most results that all the lists may hold, up to 2^30. A job that finds
	// more fails with [ErrTooManyResults]. 0 means 2^27, which is 1.2 GB, or 2.3 GB with distances.
	Limit int

	resource  deps.Resource // which the jobs write, so that they take turns
	lists     bulk.Lists[LayerID]
	sched     *jobs.Scheduler
	runner    *jobrun.Runner
	of, among []bulk.Layer
}

// Len returns the number of lists.
func (l *Lists) Len() int { return l.lists.Len() }

// IDs returns the entries of list i.
func (l *Lists) IDs(i int) []uint64 { return l.lists.IDs(i) }

// Layers returns the layer of each entry of list i.
func (l *Lists) Layers(i int) []LayerID { return l.lists.Layers(i) }

// Distances returns the distance of each entry of list i, or nil if the job gave none.
func (l *Lists) Distances(i int) []float64 { return l.lists.Distances(i) }

// Entry returns the entry whose neighbours are list i. Lists of neighbours are ordered
// by their entries, by layer and then ID. For other lists it returns the zero Hit.
func (l *Lists) Entry(i int) Hit {
	id, layer := l.lists.Entry(i)
	return Hit{id, layer}
}

// Find returns which list holds an entry's neighbours, if one does.
func (l *Lists) Find(h Hit) (i int, ok bool) { return l.lists.Find(h.ID, h.Layer) }
