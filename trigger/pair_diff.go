package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
)

// pairParallel is the least number of pairs, or events, worth waking a worker for.
const pairParallel = 2048

// grainFor returns the grain of a loop over n parts that come to so much work.
func grainFor(n, work int) int {
	if work < pairParallel {
		return n
	}
	return 1
}

// pairDiffer turns what a search found into the next set of pairs, and events. It
// compares each bucket with the last evaluation's and sorts the changes, and then
// merges the buckets' changes, two runs at a time. Both steps run in parallel.
type pairDiffer struct {
	searcher *pairSearcher
	pool     eval.Pool[pairDiffWorker]

	old, spare *pairSet // compare fills the spare
	changes    [pairBuckets][]pairKey

	events, merged []pairKey
	starts         [pairBuckets + 1]int // of each bucket's events
	width          int                  // buckets in each run that is being merged
}

type pairDiffWorker struct {
	*pairDiffer
	met []bool // which of the old pairs of a bucket were found again
}

func (d *pairDiffer) init(hub *cut.Hub, searcher *pairSearcher) {
	d.searcher = searcher
	d.pool.Init(hub, "trigger.pairs", func(w *pairDiffWorker) { w.pairDiffer = d })
}

// compare returns the set that follows old.
func (d *pairDiffer) compare(old *pairSet, found int) *pairSet {
	if d.spare == nil || d.spare.readers.Load() != 0 {
		d.spare = new(pairSet)
	}
	d.old, d.spare.seed, d.spare.count = old, old.seed, 0
	d.pool.Run(pairBuckets, grainFor(pairBuckets, old.count+found), (*pairDiffWorker).compareRange)
	for i := range d.spare.buckets {
		d.spare.count += len(d.spare.buckets[i].keys)
	}
	return d.spare
}

func (d *pairDiffWorker) compareRange(lo, hi int) {
	seed := d.old.seed
	for i := lo; i < hi; i++ {
		old, now := &d.old.buckets[i], &d.spare.buckets[i]
		keys, changes := eval.Reuse(now.keys, len(old.keys)), eval.Reuse(d.changes[i], len(old.keys))
		for finder := range d.searcher.pool.All {
			keys = append(keys, finder.found[i]...)
		}
		met := withLen(eval.Reuse(d.met, len(old.keys)), len(old.keys))
		for _, k := range keys {
			if at := old.find(k, seed); at >= 0 {
				met[at] = true
			} else {
				k.kind = Enter
				changes = append(changes, k)
			}
		}
		for at, k := range old.keys {
			switch {
			case met[at]:
			case d.searcher.changed&(1<<k.layerA|1<<k.layerB) == 0:
				keys = append(keys, k)
			default:
				k.kind = Leave
				changes = append(changes, k)
			}
		}
		slices.SortFunc(changes, pairKey.compare)
		now.keys, d.changes[i], d.met = keys, changes, met
		now.index(seed)
	}
}

// order merges the buckets' sorted events into one list.
func (d *pairDiffer) order() {
	for i, changes := range &d.changes {
		d.starts[i+1] = d.starts[i] + len(changes)
	}
	n := d.starts[pairBuckets]
	if n == 0 {
		return
	}
	d.events = slices.Grow(eval.Reuse(d.events, n), n)[:n]
	d.merged = slices.Grow(eval.Reuse(d.merged, n), n)[:n]
	for d.width = 1; d.width < pairBuckets; d.width *= 2 {
		merges := pairBuckets / (2 * d.width)
		d.pool.Run(merges, grainFor(merges, n/4), (*pairDiffWorker).mergeRange)
		d.events, d.merged = d.merged, d.events
	}
}

func (d *pairDiffWorker) mergeRange(lo, hi int) {
	for i := lo; i < hi; i++ {
		first := 2 * i * d.width
		start, mid, end := d.starts[first], d.starts[first+d.width], d.starts[first+2*d.width]
		a, b, out := d.events[start:mid], d.events[mid:end], d.merged[start:end]
		if d.width == 1 {
			a, b = d.changes[first], d.changes[first+1]
		}
		for ; len(a) > 0 && len(b) > 0; out = out[1:] {
			if a[0].compare(b[0]) < 0 {
				out[0], a = a[0], a[1:]
			} else {
				out[0], b = b[0], b[1:]
			}
		}
		copy(out[copy(out, a):], b)
	}
}
