package trigger

import (
	"fmt"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/zones"
)

// pairsFormat is the version of the section's encoding.
const pairsFormat = 1

// pairState is a decoded section.
type pairState struct {
	tick    uint64
	paused  bool
	options PairOptions
	set     *pairSet
	count   int
}

// Section returns the detector's state, to save and load with the index: the
// pairs, the pause and the options. The loaded world gives the events that the
// original would have. A load keeps the present Oriented, whose volumes have
// sections of their own.
func (ps *Pairs) Section(name string) zones.Section {
	return zones.Section{Name: name, Resource: &ps.resource, Save: ps.save, Load: func(data []byte) (func(), error) {
		s := &pairState{set: newPairSet()}
		if err := s.decode(&codec.Reader{Data: data}); err != nil {
			return nil, fmt.Errorf("trigger: load pairs: %w", err)
		}
		return func() { ps.install(s) }, nil
	}}
}

func (ps *Pairs) save() ([]byte, error) {
	var w codec.Writer
	o, pairs, tick := ps.Options(), ps.Append(nil), ps.tick
	if ps.loads != ps.hub.Cut.Loads { // any tick may come next
		tick = 0
	}
	w.Uint(pairsFormat)
	w.Uint(tick)
	w.Bool(ps.Stats().Paused)
	w.Int(o.Limit)
	pairEncodeFilter(&w, &o.Filter)
	if w.Bool(o.Against != nil); o.Against != nil {
		pairEncodeFilter(&w, o.Against)
	}
	w.Int(len(pairs))
	for _, p := range pairs {
		w.Hit(p.A)
		w.Hit(p.B)
	}
	return w.Data, w.Err
}

func pairEncodeFilter(w *codec.Writer, f *zones.Filter) {
	for _, n := range [...]uint64{f.Any, f.All, f.None, uint64(f.Layers)} {
		w.Uint(n)
	}
	w.Bool(f.SkipDisabled)
}

func pairDecodeFilter(r *codec.Reader) zones.Filter {
	return zones.Filter{Any: r.Uint(), All: r.Uint(), None: r.Uint(), Layers: zones.LayerSet(r.Uint()), SkipDisabled: r.Bool()}
}

// pairDecodeEnd ends a section of pairs or volumes. Neither depends on anything
// that the program registers, so any fault is damage.
func pairDecodeEnd(r *codec.Reader) error {
	if err := r.End(); err != nil {
		return fmt.Errorf("%w: %w", zones.ErrCorrupt, err)
	}
	return nil
}

func (s *pairState) decode(r *codec.Reader) error {
	if err := r.Format(pairsFormat); err != nil {
		return err
	}
	s.tick, s.paused = r.Uint(), r.Bool()
	s.options = PairOptions{Limit: int(r.Upto(pairMaxLimit)), Filter: pairDecodeFilter(r)}
	if r.Bool() {
		s.options.Against = new(pairDecodeFilter(r))
	}
	s.count = r.Len(4)
	var last pairKey // below every pair
	for i := 0; i < s.count && r.Err == nil; i++ {
		a, b := r.Hit(), r.Hit()
		k := pairOf(a, b)
		r.Require(a.Compare(b) < 0 && last.compare(k) < 0, "a pair is impossible or out of order")
		bucket := &s.set.buckets[s.set.bucketOf(k)]
		bucket.keys, last = append(bucket.keys, k), k
	}
	if err := pairDecodeEnd(r); err != nil {
		return err
	}
	for i := range s.set.buckets {
		s.set.buckets[i].index(s.set.seed)
	}
	return nil
}

func (ps *Pairs) install(s *pairState) {
	ps.tick, ps.loads, ps.foundWith, ps.events = s.tick, ps.hub.Cut.Loads, nil, nil
	ps.mu.Lock()
	defer ps.mu.Unlock()
	s.options.Oriented = ps.options.Oriented
	ps.options, ps.current = s.options.detached(), s.set
	ps.stats.Paused, ps.stats.Pairs = s.paused, s.count
}
