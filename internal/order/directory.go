package order

import (
	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/memory"
)

// Directory says about where a record is in a long sorted list, which spares a search
// most of its cache misses. The zero Directory knows nothing.
type Directory struct {
	extent  extent
	buckets buckets
	starts  []int32
}

// Reset forgets the list.
func (d *Directory) Reset() { d.starts = d.starts[:0] }

// Built reports whether d has a list.
func (d *Directory) Built() bool { return len(d.starts) > 0 }

// Build makes d the directory of a sorted list.
func (d *Directory) Build(list []Record) {
	if d.Reset(); len(list) == 0 {
		return
	}
	d.extent = extentOf(list)
	d.buckets = d.extent.cut(len(list) / 8)
	d.starts = memory.Sized(d.starts, d.buckets.n+1)
	d.buckets.count(d.starts, list)
	var sum int32
	for i, n := range d.starts {
		d.starts[i], sum = sum, sum+n
	}
}

// Range returns a part of the list that holds every record of an entry, or that it would go in.
func (d *Directory) Range(list []Record, r *Record) (lo, hi int) {
	if e := &d.extent; !d.Built() || r.ID < e.lo || r.ID > e.hi || r.Layer < e.loLayer || r.Layer > e.hiLayer {
		return 0, len(list)
	}
	bucket := d.buckets.of(r)
	return int(d.starts[bucket]), int(d.starts[bucket+1])
}

// Prefetch starts loading what Range will read.
func (d *Directory) Prefetch(kernels kernel.Set, r *Record) {
	kernel.PrefetchAt(kernels, d.starts, []uint32{uint32(d.buckets.of(r))})
}

// Search returns where r is in the list or would go, and whether it is there.
func (d *Directory) Search(list []Record, r Record) (int, bool) {
	lo, hi := d.Range(list, &r)
	for n := hi - lo; n > 0; n /= 2 {
		lo += (n - n/2) & -list[lo+n/2].Precedes(&r)
	}
	return lo, lo < hi && list[lo].Compare(r) == 0
}
