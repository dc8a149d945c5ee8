package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
)

// pairParallel is the least number of pairs, or events, worth waking a worker for.
const pairParallel = 2048

// pairsReused is the most pairs, or events, whose buffers are worth their memory.
// Past it each buffer is dropped as soon as it has served, and events are merged
// as they are read.
const pairsReused = 1 << 22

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
	peak       int // the most pairs that the buffers have held

	runs  [][]pairKey // the events, in sorted runs; mostly one
	count int         // of the events

	// The merge in progress.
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
	d.old = nil
	return d.spare
}

func (d *pairDiffWorker) compareRange(lo, hi int) {
	seed := d.old.seed
	for i := lo; i < hi; i++ {
		old, now := &d.old.buckets[i], &d.spare.buckets[i]
		keys := d.gather(now.keys[:0], i)
		met, n := withLen(d.met[:0], len(old.keys)), 0
		for j, k := range keys {
			if at := old.find(k, seed); at >= 0 {
				met[at] = true
			} else {
				keys[j].kind, n = Enter, n+1
			}
		}
		enters := n
		for at, k := range old.keys {
			switch {
			case met[at]:
			case d.searcher.changed&(1<<k.layerA|1<<k.layerB) == 0:
				keys, met[at] = append(keys, k), true
			default:
				n++
			}
		}
		// Counting came first, since a list that grows leaves four times its size as garbage.
		changes := slices.Grow(d.changes[i][:0], n)
		for j := 0; len(changes) < enters; j++ {
			if keys[j].kind == Enter {
				changes, keys[j].kind = append(changes, keys[j]), 0
			}
		}
		for at := 0; len(changes) < n; at++ {
			if k := old.keys[at]; !met[at] {
				k.kind = Leave
				changes = append(changes, k)
			}
		}
		slices.SortFunc(changes, pairKey.compare)
		now.keys, d.changes[i], d.met = eval.Trim(keys), changes, met
		now.index(seed)
	}
}

// gather appends what the search found in a bucket.
func (d *pairDiffWorker) gather(keys []pairKey, bucket int) []pairKey {
	n := 0
	for finder := range d.searcher.pool.All {
		n += len(finder.found[bucket])
	}
	keys = slices.Grow(keys, n)
	for finder := range d.searcher.pool.All {
		if keys = append(keys, finder.found[bucket]...); d.peak > pairsReused {
			finder.found[bucket] = nil
		}
	}
	return keys
}

// reset drops the last evaluation's events.
func (d *pairDiffer) reset() {
	clear(d.runs)
	d.runs, d.count = d.runs[:0], 0
}

// trim drops every buffer if they are too large to keep for so many pairs. The
// runs hold on to the events.
func (d *pairDiffer) trim(pairs int) {
	if d.peak > pairsReused || eval.Oversized(d.peak, pairs+1024) {
		d.searcher.pool.Release()
		d.pool.Release()
		d.spare, d.changes, d.events, d.merged, d.peak = nil, [pairBuckets][]pairKey{}, nil, nil, 0
	}
}

// each yields the events in order.
func (d *pairDiffer) each(yield func(PairEvent) bool) {
	var room [pairBuckets][]pairKey
	runs := append(room[:0], d.runs...)
	byHead := func(a, b []pairKey) int { return a[0].compare(b[0]) }
	for slices.SortFunc(runs, byHead); len(runs) > 0; {
		k, rest := runs[0][0], runs[0][1:]
		if !yield(PairEvent{k.pair(), k.kind}) {
			return
		}
		if len(rest) == 0 {
			runs = runs[1:]
			continue
		}
		at := 0
		if len(runs) > 1 {
			at, _ = slices.BinarySearchFunc(runs[1:], rest, byHead)
			copy(runs, runs[1:at+1])
		}
		runs[at] = rest
	}
}

// order makes the buckets' sorted changes the events.
func (d *pairDiffer) order() {
	for i, changes := range &d.changes {
		d.starts[i+1] = d.starts[i] + len(changes)
	}
	n := d.starts[pairBuckets]
	if d.count = n; n == 0 || n > pairsReused {
		d.runs = slices.DeleteFunc(append(d.runs, d.changes[:]...), func(run []pairKey) bool { return len(run) == 0 })
		return
	}
	d.events, d.merged = slices.Grow(d.events[:0], n)[:n], slices.Grow(d.merged[:0], n)[:n]
	for d.width = 1; d.width < pairBuckets; d.width *= 2 {
		merges := pairBuckets / (2 * d.width)
		d.pool.Run(merges, grainFor(merges, n/4), (*pairDiffWorker).mergeRange)
		d.events, d.merged = d.merged, d.events
	}
	d.runs = append(d.runs, d.events)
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
