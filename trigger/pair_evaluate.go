package trigger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// pairParallel is the least number of pairs, or events, worth waking a worker for.
const pairParallel = 2048

// pairEvaluation is what evaluations remember, and their working state. One has
// three steps, each in parallel:
//
//  1. Search the layers that changed, and deal the pairs into buckets by hash.
//  2. Compare each bucket with the last evaluation's, and sort its events.
//  3. Merge the buckets' events, two runs at a time.
type pairEvaluation struct {
	tick, loads uint64

	// What the current pairs were found in. With no options, nothing is known.
	foundWith *PairOptions
	foundAt   uint64 // the cut
	stamps    []store.StateID

	pairSearch
	changed zones.LayerSet // pairs with no member in one of these carry over
	next    *pairSet       // being filled, and afterwards the spare
	changes [pairBuckets][]pairKey
	scratch [][]bool // by worker: which of the old pairs of a bucket were found again

	events, merged []pairKey
	starts         [pairBuckets + 1]int // of each bucket's events
	width          int                  // buckets in each run that is being merged

	runner *jobrun.Runner
	// The loops' bodies, made once to spare allocations.
	joinRange, probeRange, compareRange, mergeRange func(lo, hi, worker int)
}

func (ps *Pairs) prepare() {
	ps.runner = jobrun.NewRunner(ps.hub.Sched, "trigger.pairs")
	ps.workers, ps.scratch = make([]*pairWorker, ps.runner.Workers()), make([][]bool, ps.runner.Workers())
	ps.joinRange, ps.probeRange, ps.compareRange, ps.mergeRange = ps.joinSome, ps.probeSome, ps.compareSome, ps.mergeSome
}

// Evaluate schedules the search for pairs, as a reader of the index. It sees the
// state fixed by the last fence scheduled before it, and is skipped if one of
// the handles in after fails. A pair that has started to overlap since the last
// evaluation gives one Enter. One that has stopped gives one Leave, as does one
// with a member that was removed, disabled or filtered out.
//
// Ticks may skip or repeat. Going back fails with zones.ErrTick, unless the
// index has been loaded since.
func (ps *Pairs) Evaluate(tick uint64, after ...jobs.Handle) jobs.Handle {
	return deps.Go(ps.hub.Sched, ps.access, ps.calls.Bind(tick), after...)
}

func (ps *Pairs) evaluate(tick uint64) error {
	start := time.Now()
	ps.events, ps.searches = ps.events[:0], 0
	if ps.hub.Closed.Load() {
		return zones.ErrClosed
	}
	if loads := ps.hub.Cut.Loads; loads != ps.loads {
		ps.loads, ps.foundWith = loads, nil
	} else if tick < ps.tick {
		return fmt.Errorf("trigger: evaluate pairs: %w from %d to %d", zones.ErrTick, ps.tick, tick)
	}
	ps.tick = tick
	ps.mu.Lock()
	o, paused, before := ps.options, ps.stats.Paused, ps.stats.Pairs
	ps.mu.Unlock()

	now, replaced := before, false
	if !paused && ps.noteChanges(o) {
		ps.foundWith = nil // until it has succeeded
		var err error
		if now, err = ps.detect(o, before); err != nil {
			return err
		}
		ps.foundWith, replaced = o, true
	}

	ps.mu.Lock()
	defer ps.mu.Unlock()
	if replaced {
		ps.current, ps.next = ps.next, ps.current
	}
	s, enters := &ps.stats, (len(ps.events)+now-before)/2
	s.Pairs, s.Searches, s.Duration = now, ps.searches, time.Since(start)
	s.Evaluations, s.Enters, s.Leaves = s.Evaluations+1, s.Enters+uint64(enters), s.Leaves+uint64(len(ps.events)-enters)
	return nil
}

// noteChanges works out which layers differ from those that the current pairs
// were found in, and reports whether that can matter.
func (ps *Pairs) noteChanges(o *PairOptions) bool {
	c := &ps.hub.Cut
	ps.changed = 0
	for i := range c.Now.Layers {
		if i == len(ps.stamps) {
			ps.stamps = append(ps.stamps, store.StateID{})
		}
		if stamp := c.Now.Layers[i].View.StateID(); stamp != ps.stamps[i] {
			ps.stamps[i] = stamp
			ps.changed |= 1 << i
		}
	}
	for _, vs := range o.Oriented {
		if vs.shown > ps.foundAt { // a volume can turn and keep its detection box
			ps.changed |= zones.Only(vs.Layer())
		}
	}
	if o != ps.foundWith {
		ps.changed = ^zones.LayerSet(0)
	}
	ps.foundAt = c.Seq
	watched := pairLayers(&o.Filter)
	if o.Against != nil {
		watched |= pairLayers(o.Against)
	}
	return ps.changed&watched != 0
}

// detect fills the next set and the events, and returns the number of pairs.
func (ps *Pairs) detect(o *PairOptions, before int) (now int, err error) {
	ps.limit = cmp.Or(o.Limit, pairDefaultLimit)
	found := ps.search(o, before)
	if found <= ps.limit {
		if ps.next == nil || ps.next.readers.Load() != 0 {
			ps.next = new(pairSet)
		}
		ps.next.seed = ps.current.seed
		ps.runner.Run(pairBuckets, pairGrain(before+found), ps.compareRange)
		for i := range ps.next.buckets {
			now += len(ps.next.buckets[i].keys)
		}
	}
	if max(found, now) > ps.limit {
		clear(ps.workers)
		ps.next, ps.changes = nil, [pairBuckets][]pairKey{}
		return 0, fmt.Errorf("%w: the limit is %d", ErrTooManyPairs, ps.limit)
	}
	ps.order()
	return now, nil
}

func pairGrain(work int) int {
	if work < pairParallel {
		return pairBuckets
	}
	return 1
}

func (ps *Pairs) compareSome(lo, hi, worker int) {
	w, seed := &ps.scratch[worker], ps.current.seed
	for i := lo; i < hi; i++ {
		old, now := &ps.current.buckets[i], &ps.next.buckets[i]
		keys, changes := pairEmptied(now.keys, len(old.keys)), pairEmptied(ps.changes[i], len(old.keys))
		for _, finder := range ps.workers {
			if finder != nil {
				keys = append(keys, finder.found[i]...)
			}
		}
		met := slices.Grow(pairEmptied(*w, len(old.keys)), len(old.keys))[:len(old.keys)]
		clear(met)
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
			case ps.changed&(1<<k.layerA|1<<k.layerB) == 0:
				keys = append(keys, k)
			default:
				k.kind = Leave
				changes = append(changes, k)
			}
		}
		slices.SortFunc(changes, pairKey.compare)
		now.keys, ps.changes[i], *w = keys, changes, met
		now.index(seed)
	}
}

// order merges the buckets' sorted events into one list.
func (ps *Pairs) order() {
	for i, changes := range &ps.changes {
		ps.starts[i+1] = ps.starts[i] + len(changes)
	}
	n := ps.starts[pairBuckets]
	if n == 0 {
		return
	}
	ps.events = slices.Grow(pairEmptied(ps.events, n), n)[:n]
	ps.merged = slices.Grow(pairEmptied(ps.merged, n), n)[:n]
	for ps.width = 1; ps.width < pairBuckets; ps.width *= 2 {
		if merges := pairBuckets / (2 * ps.width); n < 4*pairParallel {
			ps.mergeSome(0, merges, 0)
		} else {
			ps.runner.Run(merges, 1, ps.mergeRange)
		}
		ps.events, ps.merged = ps.merged, ps.events
	}
}

func (ps *Pairs) mergeSome(lo, hi, _ int) {
	for i := lo; i < hi; i++ {
		first := 2 * i * ps.width
		start, mid, end := ps.starts[first], ps.starts[first+ps.width], ps.starts[first+2*ps.width]
		a, b, out := ps.events[start:mid], ps.events[mid:end], ps.merged[start:end]
		if ps.width == 1 {
			a, b = ps.changes[first], ps.changes[first+1]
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
