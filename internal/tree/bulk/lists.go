// Package bulk answers many queries in one parallel pass: the neighbours of every
// entry, a slice of shapes, or a slice of rays. The answers are the same, and in the
// same order, for any number of workers, set of kernels and history of the trees.
package bulk

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// ErrTooManyResults fails a search that finds more than its limit.
var ErrTooManyResults = errors.New("too many results")

// defaultLimit keeps the lists within 1.2 GB, or 2.3 GB with distances.
const defaultLimit = 1 << 27

// Selection is the entries that a filter admits in some layers, which ascend.
type Selection struct {
	Layers []Layer
	Filter store.Filter
}

// Layer is a view and the number that results give it.
type Layer struct {
	*store.View
	ID uint8
}

// Lists is the results of one search, and the memory for the next. L is the
// caller's type for a layer's number. One goroutine starts searches at a time.
type Lists[L ~uint8] struct {
	n      int
	lists  []list // by query, or else by source: see entryOrder
	chunks []*chunk[L]
	order  entryOrder

	kernels kernel.Set // for prefetching

	// The search in progress.
	loop      parallel.Loop[Lists[L], worker[L]]
	runner    parallel.Runner
	listers   []*worker[L]
	among     Selection
	distances bool
	limit     int
	found     atomic.Int64 // results in the chunks that workers have filled
	mu        sync.Mutex   // guards chunks and taken while workers run
	taken     int
	neighborSearch
	querySearch

	sorter   order.Records
	unsorted [][]order.Record
}

// list is where some results are, and whose.
type list struct {
	id              uint64
	chunk, from, to uint32
	layer           uint8
	search          uint16  // the number of the one that made it
	_               [8]byte // so that none has two cache lines to wait for
}

// chunk holds whole lists, one after another.
type chunk[L ~uint8] struct {
	ids       []uint64
	layers    []L
	distances []float64
	oneLayer  bool // every place in layers has the same value
}

// worker is one goroutine's scratch space, and the chunk that it is filling.
type worker[L ~uint8] struct {
	lists *Lists[L]
	chunk *chunk[L]
	index uint32 // of the chunk
	used  int    // of its room

	ranked []query.Ranked
	sorter order.IDs
	neighborScratch
	queryScratch
}

// Clear drops the results and keeps their memory.
func (l *Lists[L]) Clear() { l.n = 0 }

// begin prepares a search, whose caller must defer release.
func (l *Lists[L]) begin(r parallel.Runner, among Selection, distances bool, limit int) error {
	if limit < 0 || limit > 1<<30 {
		return fmt.Errorf("%w: the limit of the lists is %d", geom.ErrInvalid, limit)
	}
	l.loop.Use(r)
	l.runner = r
	l.among, l.distances, l.limit, l.taken = among, distances, cmp.Or(limit, defaultLimit), 0
	l.found.Store(0)
	if len(among.Layers) > 0 {
		l.kernels = among.Layers[0].Base.Kernels
	}
	for w := range l.loop.All {
		w.chunk, w.used, w.listed, w.repeated = nil, 0, w.listed[:0], 0
	}
	return nil
}

func (l *Lists[L]) overflowed() bool { return l.found.Load() > int64(l.limit) }

// finish checks the limit, and lets go of the memory that this search was far from needing.
func (l *Lists[L]) finish() error {
	for w := range l.loop.All {
		l.found.Add(int64(w.used))
		w.chunk = nil
	}
	if l.overflowed() {
		l.chunks, l.loop = nil, parallel.Loop[Lists[L], worker[L]]{}
		return fmt.Errorf("%w: the limit is %d", ErrTooManyResults, l.limit)
	}
	if keep := 2*l.taken + 4; keep < len(l.chunks) {
		l.chunks = slices.Delete(l.chunks, keep, len(l.chunks))
	}
	return nil
}

// release drops what would keep the trees, or the caller's queries, alive.
func (l *Lists[L]) release() {
	l.among, l.of, l.from, l.shapes, l.rays = Selection{}, store.Filter{}, Layer{}, nil, nil
	for w := range l.loop.All {
		clear(w.candidates.groups[:cap(w.candidates.groups)])
		w.scan, w.scans, w.sources = query.Scan{}, [len(w.scans)]query.Scan{}, kernel.Sources{}
	}
}

// reserve makes room in the worker's chunk for n more results.
func (w *worker[L]) reserve(n int) {
	if w.chunk == nil || w.used+n > len(w.chunk.ids) {
		w.nextChunk(n)
	}
}

// prefetchRoom starts loading room for n results, a little ahead. A store that has to
// wait for its cache line holds up all later ones.
func (w *worker[L]) prefetchRoom(n int) {
	const ahead, most = 256, 256
	if ids := w.chunk.ids; w.used+ahead+most <= len(ids) {
		kernel.PrefetchAll(w.lists.kernels, ids[w.used+ahead:][:min(n+7, most)])
	}
}

// nextChunk takes a chunk with room for n. The first few are small, for small worlds.
func (w *worker[L]) nextChunk(n int) {
	l := w.lists
	l.found.Add(int64(w.used))
	l.mu.Lock()
	if l.taken == len(l.chunks) {
		l.chunks = append(l.chunks, new(chunk[L]))
	}
	c := l.chunks[l.taken]
	w.chunk, w.index, w.used = c, uint32(l.taken), 0
	l.taken++
	l.mu.Unlock()

	// Several of the longest lists fit, so that little is left over.
	if size := max(512<<min(w.index, 6), min(8*n, n+1<<20)); len(c.ids) < max(n, 1) || len(c.ids) > 64*size {
		*c = chunk[L]{ids: make([]uint64, size), layers: make([]L, size), oneLayer: true}
	}
	if l.distances {
		c.distances = memory.Sized(c.distances, len(c.ids))
	}
	if len(l.among.Layers) != 1 {
		c.oneLayer = false
	} else if layer := L(l.among.Layers[0].ID); !c.oneLayer || c.layers[0] != layer {
		for i := range c.layers {
			c.layers[i] = layer
		}
		c.oneLayer = true
	}
}

// put adds a result, for which there must be room.
func (w *worker[L]) put(r query.Ranked) {
	c := w.chunk
	if c.ids[w.used], c.layers[w.used] = r.ID, L(r.Layer); w.lists.distances {
		c.distances[w.used] = r.Distance
	}
	w.used++
}

// putRanked adds some results.
func (w *worker[L]) putRanked(results []query.Ranked) {
	w.reserve(len(results))
	for _, r := range results {
		w.put(r)
	}
}

// setToLast points a list at the last n results. Returning one would stall on its copy.
func (w *worker[L]) setToLast(dst *list, n int) {
	dst.chunk, dst.from, dst.to = w.index, uint32(w.used-n), uint32(w.used)
}

// best returns a collector of the k first results, in the worker's memory.
func (w *worker[L]) best(k int) query.Best[query.Ranked] {
	return query.BestRanked(w.ranked[:0], k)
}
