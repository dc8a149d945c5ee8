package order

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/parallel"
)

// Record is an entry and what goes with it: another entry, or just some numbers.
type Record struct {
	ID, Other         uint64
	Layer, OtherLayer uint8
	Tag               uint32 // takes no part in the order
}

// Compare orders by layer and ID, and then by the other's.
func (r Record) Compare(o Record) int {
	switch {
	case r.Layer != o.Layer:
		return int(r.Layer) - int(o.Layer)
	case r.ID != o.ID:
		return cmp.Compare(r.ID, o.ID)
	case r.OtherLayer != o.OtherLayer:
		return int(r.OtherLayer) - int(o.OtherLayer)
	}
	return cmp.Compare(r.Other, o.Other)
}

// Precedes is 1 if r comes before o, and otherwise 0. It has no branch to guess wrong.
func (r *Record) Precedes(o *Record) int {
	_, borrow := bits.Sub64(r.Other, o.Other, 0)
	_, borrow = bits.Sub64(uint64(r.OtherLayer), uint64(o.OtherLayer), borrow)
	_, borrow = bits.Sub64(r.ID, o.ID, borrow)
	_, borrow = bits.Sub64(uint64(r.Layer), uint64(o.Layer), borrow)
	return int(borrow)
}

const (
	bucketSize = 2048 // records that the first pass aims at for a bucket, to fit the cache
	fewRecords = 24   // up to which an insertion sort is fastest
)

// extent is the range of some records' layers and IDs.
type extent struct {
	lo, hi           uint64
	loLayer, hiLayer uint8
}

func extentOf(records []Record) extent {
	e := extent{lo: math.MaxUint64, loLayer: math.MaxUint8}
	for i := range records {
		r := &records[i]
		e = extent{min(e.lo, r.ID), max(e.hi, r.ID), min(e.loLayer, r.Layer), max(e.hiLayer, r.Layer)}
	}
	return e
}

// buckets cuts an extent into parts that keep the order.
type buckets struct {
	lo       uint64
	loLayer  uint8
	shift    uint8
	perLayer int
	n        int
}

// cut makes about n buckets, and at least two to a layer if the IDs differ.
func (e extent) cut(n int) buckets {
	layers := int(e.hiLayer-e.loLayer) + 1
	shift := max(bits.Len64(e.hi-e.lo)-bits.Len(uint(n/layers)|1), 0)
	perLayer := int((e.hi-e.lo)>>shift) + 1
	return buckets{e.lo, e.loLayer, uint8(shift), perLayer, layers * perLayer}
}

func (b buckets) of(r *Record) int {
	return int(r.Layer-b.loLayer)*b.perLayer + int((r.ID-b.lo)>>(b.shift&63))
}

// Records sorts long lists on many workers. The zero value is ready, and one
// goroutine uses it at a time.
type Records struct {
	loop parallel.Loop[Records, sortWorker]

	// The sort in progress.
	lists   [][]Record
	extents []extent
	buckets buckets
	next    []int32 // by list and bucket: where its next record goes
	out     []Record
}

type sortWorker struct {
	spare  []Record
	counts []int32 // a stack, for each level of the recursion
}

// Sort returns the records of all the lists in order, in dst's memory. r may be nil.
func (s *Records) Sort(r parallel.Runner, dst []Record, lists [][]Record) []Record {
	n := 0
	for _, list := range lists {
		n += len(list)
	}
	if s.loop.Use(r); n <= 2*bucketSize {
		dst = dst[:0]
		for _, list := range lists {
			dst = append(dst, list...)
		}
		s.loop.Scratch(0).sort(dst)
		return dst
	}
	s.lists, s.out, s.extents = lists, memory.Sized(dst[:0], n), memory.Sized(s.extents, len(lists))
	s.loop.Each(s, len(lists), 1, (*Records).measure)
	all := extentOf(nil)
	for _, e := range s.extents {
		all = extent{min(all.lo, e.lo), max(all.hi, e.hi), min(all.loLayer, e.loLayer), max(all.hiLayer, e.hiLayer)}
	}
	s.buckets = all.cut(min(n/bucketSize, 1024))
	s.next = memory.Sized(s.next, len(lists)*s.stride())
	s.loop.Each(s, len(lists), 1, (*Records).count)
	var sum int32
	for bucket := range s.buckets.n {
		for list := range lists {
			at := &s.row(list)[bucket]
			*at, sum = sum, sum+*at
		}
	}
	s.loop.Each(s, len(lists), 1, (*Records).scatter)
	s.loop.Each(s, s.buckets.n, 1, (*Records).sortBuckets)
	dst, s.lists, s.out = s.out, nil, nil
	return dst
}

// stride keeps the lists' counters off each other's cache lines.
func (s *Records) stride() int { return s.buckets.n + 16 }

func (s *Records) row(list int) []int32 { return s.next[list*s.stride():][:s.buckets.n] }

func (s *Records) measure(lo, hi int, _ *sortWorker) {
	for list := lo; list < hi; list++ {
		s.extents[list] = extentOf(s.lists[list])
	}
}

func (s *Records) count(lo, hi int, _ *sortWorker) {
	for list := lo; list < hi; list++ {
		s.buckets.count(s.row(list), s.lists[list])
	}
}

func (s *Records) scatter(lo, hi int, _ *sortWorker) {
	for list := lo; list < hi; list++ {
		s.buckets.scatter(s.out, s.row(list), s.lists[list])
	}
}

func (s *Records) sortBuckets(lo, hi int, w *sortWorker) {
	ends, start := s.row(len(s.lists)-1), int32(0)
	if lo > 0 {
		start = ends[lo-1]
	}
	for _, end := range ends[lo:hi] {
		w.sort(s.out[start:end])
		start = end
	}
}

func (b buckets) count(counts []int32, records []Record) {
	clear(counts)
	for i := range records {
		counts[b.of(&records[i])]++
	}
}

func (b buckets) scatter(dst []Record, next []int32, records []Record) {
	for i := range records {
		at := &next[b.of(&records[i])]
		dst[*at] = records[i]
		*at++
	}
}

func (w *sortWorker) sort(records []Record) {
	w.distribute(records)
	for i := 1; i < len(records); i++ {
		if a, b := &records[i-1], &records[i]; a.ID < b.ID && a.Layer == b.Layer {
			continue
		}
		r, j := records[i], i
		for ; j > 0 && r.Compare(records[j-1]) < 0; j-- {
			records[j] = records[j-1]
		}
		records[j] = r
	}
}

// distribute brings each record within fewRecords of its place.
func (w *sortWorker) distribute(records []Record) {
	if len(records) <= fewRecords {
		return
	}
	b := extentOf(records).cut(len(records))
	if b.n == 1 { // one entry has them all
		slices.SortFunc(records, Record.Compare)
		return
	}
	base := len(w.counts)
	w.counts, w.spare = memory.Sized(w.counts, base+b.n), append(w.spare[:0], records...)
	next := w.counts[base:]
	b.count(next, records)
	var sum, most int32
	for i, n := range next {
		next[i], sum, most = sum, sum+n, max(most, n)
	}
	if b.scatter(records, next, w.spare); most > fewRecords {
		start := int32(0)
		for _, end := range next {
			w.distribute(records[start:end])
			start = end
		}
	}
	w.counts = w.counts[:base]
}
