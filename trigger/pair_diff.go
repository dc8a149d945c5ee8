package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/memory"
	"github.com/vicinity/vicinity/internal/order"
	"github.com/vicinity/vicinity/zones"
)

// pairParallel is the least number of pairs, or events, worth waking a worker for.
const pairParallel = 2048

// pairsReused is the most pairs whose buffers are worth their memory. Past it each
// buffer is dropped as soon as it has served.
const pairsReused = 1 << 22

// grainFor returns the grain of a loop over n parts that come to so much work.
func grainFor(n, work int) int {
	if work < pairParallel {
		return n
	}
	return 1
}

// pairDiffer turns what a search found into the next set of pairs, and events.
type pairDiffer struct {
	searcher *pairSearcher
	runner   *jobrun.Runner
	pool     eval.Pool[pairDiffWorker]
	sorter   order.Records

	events []pairKey
	enters int

	spareBase, spareEdits *pairList
	lists                 [][]pairKey // to sort
	carried               []pairKey
	peak                  int // the most pairs that the buffers have held

	// The comparison in progress.
	parts []pairPart
	marks []int32
}

// pairPart is the old and the new pairs in one range of keys.
type pairPart struct {
	old, now []pairKey
	marks    []int32 // for each event, an index in now or the complement of one in old
	first    int     // of its events
}

type pairDiffWorker struct{ *pairDiffer }

func (d *pairDiffer) init(hub *cut.Hub, searcher *pairSearcher) {
	d.searcher, d.runner = searcher, jobrun.NewRunner(hub.Sched, hub.JobName("trigger.pairs"))
	d.pool.Init(hub, "trigger.pairs", func(w *pairDiffWorker) { w.pairDiffer = d })
}

// take returns a spare list to fill.
func take(spare **pairList) *pairList {
	l := *spare
	if *spare = nil; l == nil || l.readers.Load() != 0 {
		return new(pairList)
	}
	l.keys = l.keys[:0]
	l.directory.Reset()
	return l
}

// recycle keeps the lists that a set no longer needs, once next is current.
func (d *pairDiffer) recycle(old, next pairSet) {
	if old.base != next.base {
		d.spareBase = old.base
	}
	if old.edits != next.edits {
		d.spareEdits = old.edits
	}
}

// sorted returns what the search found and some more, in order, in dst's memory.
func (d *pairDiffer) sorted(dst, more []pairKey) []pairKey {
	d.lists = append(d.lists[:0], more)
	for w := range d.searcher.pool.All {
		if d.lists = append(d.lists, w.found); d.peak > pairsReused {
			w.found = nil
		}
	}
	defer clear(d.lists)
	return d.sorter.Sort(d.runner, dst, d.lists)
}

// replace returns the set that follows old after a whole search, and lists the events.
// Pairs with no member in a changed layer carry over.
func (d *pairDiffer) replace(old pairSet, changed zones.LayerSet) pairSet {
	before := old.base.keys
	if len(old.edits.keys) > 0 {
		before = appendExclusive(nil, before, old.edits.keys)
	}
	d.carried = d.carried[:0]
	for i := 0; i < len(before) && changed != ^zones.LayerSet(0); i++ {
		if k := &before[i]; changed&(1<<k.Layer|1<<k.OtherLayer) == 0 {
			d.carried = append(d.carried, *k)
		}
	}
	base := take(&d.spareBase)
	base.keys = d.sorted(base.keys, d.carried)
	d.compare(before, base.keys)
	return pairSet{base, take(&d.spareEdits), len(base.keys)}
}

func (d *pairDiffer) compare(old, now []pairKey) {
	size := max(pairParallel, (len(old)+len(now))/(16*d.pool.Workers()))
	d.marks = memory.Sized(d.marks, len(old)+len(now))
	for d.parts = d.parts[:0]; len(old)+len(now) > 0; {
		i, j := len(old), len(now)
		if len(old) > size && (len(now) <= size || old[size].Compare(now[size]) < 0) {
			j, _ = slices.BinarySearchFunc(now, old[size], pairKey.Compare)
			i = size
		} else if len(now) > size {
			i, _ = slices.BinarySearchFunc(old, now[size], pairKey.Compare)
			j = size
		}
		d.parts, old, now = append(d.parts, pairPart{old: old[:i], now: now[:j], marks: d.marks[len(old)+len(now)-i-j:][:i+j]}), old[i:], now[j:]
	}
	defer clear(d.parts)
	d.pool.Run(len(d.parts), 1, (*pairDiffWorker).compareRange)
	n := 0
	for i := range d.parts {
		p := &d.parts[i]
		p.first, n, d.enters = n, n+len(p.marks), d.enters+(len(p.marks)+len(p.now)-len(p.old))/2
	}
	d.events = memory.Sized(d.events, n)
	d.pool.Run(len(d.parts), 1, (*pairDiffWorker).listRange)
}

// compareRange has no branch on which list is ahead, since that follows no pattern.
func (d *pairDiffWorker) compareRange(lo, hi int) {
	for at := lo; at < hi; at++ {
		p, i, j, n := &d.parts[at], 0, 0, 0
		old, now, marks := p.old, p.now, p.marks
		for i < len(old) && j < len(now) {
			left, entered := old[i].Precedes(&now[j]), now[j].Precedes(&old[i])
			marks[n] = int32(j) ^ (int32(j)^^int32(i))&int32(-left)
			i, j, n = i+1-entered, j+1-left, n+left+entered
		}
		for ; i < len(old); i, n = i+1, n+1 {
			marks[n] = ^int32(i)
		}
		for ; j < len(now); j, n = j+1, n+1 {
			marks[n] = int32(j)
		}
		p.marks = marks[:n]
	}
}

func (d *pairDiffWorker) listRange(lo, hi int) {
	for at := lo; at < hi; at++ {
		p := &d.parts[at]
		events, lists := d.events[p.first:][:len(p.marks)], [2][]pairKey{p.now, p.old}
		for i, mark := range p.marks {
			left := mark >> 31
			events[i] = lists[left&1][mark^left]
			events[i].Tag = uint32([2]Kind{Enter, Leave}[left&1])
		}
	}
}

// amend returns the set that follows old after a search around the movers, and lists
// the events. That search tags a pair with Leave if it is in doubt, and also lists it
// if it still overlaps: with Enter if it is new, or else with no tag.
func (d *pairDiffer) amend(old pairSet) pairSet {
	found := d.sorted(d.events, nil)
	for d.events = found[:0]; len(found) > 0; {
		k := found[0]
		for ; len(found) > 0 && found[0].Compare(k) == 0; found = found[1:] {
			k.Tag = min(k.Tag, found[0].Tag)
		}
		if k.Tag != 0 {
			d.events, d.enters = append(d.events, k), d.enters+bit(Kind(k.Tag) == Enter)
		}
	}
	if len(d.events) == 0 {
		return old
	}
	next := pairSet{old.base, take(&d.spareEdits), old.count + 2*d.enters - len(d.events)}
	next.edits.keys = appendExclusive(next.edits.keys, old.edits.keys, d.events)
	// At this length, the copies of the edits have cost about as much as one of the base.
	// The new base gets a directory, which a whole search would only be slowed by.
	n, size := float64(len(next.edits.keys)), float64(len(old.base.keys))
	if n*n > 4*float64(len(d.events))*size || size > pairParallel && !old.base.directory.Built() && len(old.edits.keys) > 0 {
		next.base = take(&d.spareBase)
		next.base.keys, next.edits.keys = appendExclusive(next.base.keys, old.base.keys, next.edits.keys), next.edits.keys[:0]
		next.base.directory.Build(next.base.keys)
	}
	return next
}

// reset drops the last evaluation's events.
func (d *pairDiffer) reset() { d.events, d.enters = eval.Reuse(d.events, d.peak+1024), 0 }

// trim drops every buffer if they are too large to keep for a set. It returns the
// set, with no more room than it needs.
func (d *pairDiffer) trim(s pairSet) pairSet {
	if d.peak > pairsReused || eval.Oversized(d.peak, s.count+1024) {
		d.searcher.pool.Release()
		d.spareBase, d.spareEdits, d.carried, d.marks, d.sorter, d.peak = nil, nil, nil, nil, order.Records{}, 0
		if eval.Oversized(cap(s.base.keys)+cap(s.edits.keys), s.count) {
			return newPairSet(slices.Clone(appendExclusive(nil, s.base.keys, s.edits.keys)))
		}
	}
	return s
}
