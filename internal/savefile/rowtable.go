package savefile

import (
	"math/rand/v2"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/write"
)

const pageRows = 1 << 10

// rowTable is the last row of each ID, in the order of their first. A row's change is
// Updated only if all since the first were. Unlike a map it takes rows in batches,
// whose cache misses overlap.
type rowTable struct {
	pages   [][]row // not pointers to arrays, which Go checks by reading their first line
	n       int
	buckets []uint64 // the top half of an ID's hash above 1 + its row's number, or 0
	seed    uint64
	kernels kernel.Set
}

func (t *rowTable) at(i uint32) *row { return &t.pages[i/pageRows][i%pageRows] }

func (t *rowTable) all(yield func(*row) bool) {
	for i := 0; i < t.n && yield(t.at(uint32(i))); i++ {
	}
}

// home is where the search for a hash, or for a bucket's content, starts.
func (t *rowTable) home(hash uint64) int { return int(hash >> 32 * uint64(len(t.buckets)) >> 32) }

// find returns an ID's row, or else the bucket for it.
func (t *rowTable) find(id, hash uint64) (*row, *uint64) {
	for i := t.home(hash); ; i = (i + 1) & (len(t.buckets) - 1) {
		b := &t.buckets[i]
		if *b == 0 {
			return nil, b
		}
		if *b>>32 == hash>>32 {
			if r := t.at(uint32(*b) - 1); r.id == id {
				return r, nil
			}
		}
	}
}

func (t *rowTable) holds(id uint64) bool {
	if t.n == 0 {
		return false
	}
	r, _ := t.find(id, write.Hash(id, t.seed))
	return r != nil && r.change() != Removed
}

// batchRows is how many rows go through each step of put together.
const batchRows = 32

// put stores rows, and reports whether they fit. It keeps three batches in flight, a step
// apart, so that each finds in the cache what its last step asked for.
func (t *rowTable) put(rows []row) bool {
	batch := func(i int) []row {
		within := func(at int) int { return min(max(at, 0), len(rows)) }
		return rows[within(i*batchRows):within((i+1)*batchRows)]
	}
	for i := -2; i*batchRows < len(rows); i++ {
		if t.n > 2*write.MaxEntries {
			return false
		}
		t.reserve(batchRows)
		t.prefetchBuckets(batch(i + 2))
		t.prefetchRows(batch(i + 1))
		for now, j := batch(i), 0; j < len(now); j++ {
			t.putOne(&now[j], write.Hash(now[j].id, t.seed))
		}
	}
	return true
}

func (t *rowTable) prefetchBuckets(rows []row) {
	var homes [batchRows]uint32
	for i := range rows {
		homes[i] = uint32(t.home(write.Hash(rows[i].id, t.seed)))
	}
	kernel.PrefetchAt(t.kernels, t.buckets, homes[:len(rows)])
}

// prefetchRows starts loading the rows that some will replace, of those in their first buckets.
func (t *rowTable) prefetchRows(rows []row) {
	for i := range rows {
		hash := write.Hash(rows[i].id, t.seed)
		if b := t.buckets[t.home(hash)]; b>>32 == hash>>32 && b != 0 {
			kernel.Prefetch(t.kernels, t.at(uint32(b)-1))
		}
	}
}

func (t *rowTable) putOne(next *row, hash uint64) {
	r, bucket := t.find(next.id, hash)
	if r == nil {
		if t.n == len(t.pages)*pageRows {
			slab := memory.Allocate[[pageRows]row](min(max(1, len(t.pages)), 256)) // large enough for huge pages
			for i := range slab {
				t.pages = append(t.pages, slab[i][:])
			}
		}
		*t.at(uint32(t.n)) = *next
		t.n++
		*bucket = hash>>32<<32 | uint64(t.n)
		return
	}
	jumped := r.change() != Updated
	if *r = *next; jumped && r.change() == Updated {
		r.state = r.state&stateDisabled | byte(Teleported)
	}
}

// reserve keeps half of the buckets empty.
func (t *rowTable) reserve(more int) {
	if t.buckets == nil {
		t.buckets, t.seed = make([]uint64, 256), rand.Uint64()
	}
	if t.n+more <= len(t.buckets)/2 {
		return
	}
	old := t.buckets
	t.buckets = memory.Allocate[uint64](2 * len(old))
	for _, b := range old {
		if b == 0 {
			continue
		}
		i := t.home(b)
		for t.buckets[i] != 0 {
			i = (i + 1) & (len(t.buckets) - 1)
		}
		t.buckets[i] = b
	}
}
