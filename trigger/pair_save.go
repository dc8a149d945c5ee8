package trigger

import (
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// pairsFormat is the version of the section's encoding.
const pairsFormat = 1

// Section returns the detector's state, to save and load with the index: the
// pairs, the pause and the options. The loaded world gives the events that the
// original would have. A load keeps the present Test and Oriented, whose volumes
// have sections of their own.
func (ps *Pairs) Section(name string) zones.Section {
	return eval.Format{
		Owner: "trigger.Pairs", Version: pairsFormat, Resource: ps.Resource(), Write: ps.write, Read: ps.read,
		Changes: ps.writeChanges, NewMerger: newPairMerger,
	}.Section(name)
}

func (ps *Pairs) write(w *codec.Writer) {
	o, pairs := ps.Options(), ps.Append(nil)
	w.Uint(ps.base.Tick).Bool(ps.Stats().Paused).Int(o.Limit).Filter(o.Filter).Bool(o.Filter.SkipDisabled)
	if w.Bool(o.Against != nil); o.Against != nil {
		w.Filter(*o.Against).Bool(o.Against.SkipDisabled)
	}
	w.Int(len(pairs))
	for _, p := range pairs {
		w.Hit(p.A).Hit(p.B)
	}
}

func (ps *Pairs) read(r *codec.Reader, _ uint64) (install func()) {
	tick, paused := r.Uint(), r.Bool()
	o := PairOptions{Limit: r.Int(pairMaxLimit), Filter: r.Filter()}
	if o.Filter.SkipDisabled = r.Bool(); r.Bool() {
		o.Against = new(r.Filter())
		o.Against.SkipDisabled = r.Bool()
	}
	var keys []pairKey
	var last pairKey // below every pair
	for n := r.Len(4); len(keys) < n && r.Err == nil; {
		a, b := r.Hit(), r.Hit()
		k := pairOf(a, b)
		r.Require(a.Compare(b) < 0 && last.Compare(k) < 0, "a pair is impossible or out of order")
		keys, last = append(keys, k), k
	}
	return func() {
		ps.base.Restore(tick, true)
		set := ps.differ.trim(newPairSet(keys))
		ps.differ.reset()
		ps.mu.Lock()
		defer ps.mu.Unlock()
		o.Oriented, o.Test = ps.options.Oriented, ps.options.Test
		ps.options, ps.current = o.detached(), set
		ps.stats.Paused, ps.stats.Pairs = paused, set.count
	}
}
