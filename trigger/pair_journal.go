package trigger

import (
	"maps"
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
)

// writeChanges writes what a save would with no pairs, and then the events.
func (ps *Pairs) writeChanges(w *codec.Writer, section string) {
	bare := barePairs()
	ps.mu.Lock()
	bare.base.Tick, bare.options, bare.stats = ps.base.Tick, ps.options, ps.stats
	ps.mu.Unlock()
	bare.write(w)
	ps.log.take(ps.base.Hub, section, w)
}

// barePairs returns a detector with no index, which can only be read into and written.
func barePairs() *Pairs { return &Pairs{options: new(PairOptions), current: newPairSet(nil)} }

// pairMerger is an [eval.Merger].
type pairMerger struct {
	latest  *Pairs
	saved   pairSet
	flipped map[pairKey]bool // in just one of saved and the outcome
}

func newPairMerger() eval.Merger {
	return &pairMerger{latest: barePairs(), flipped: map[pairKey]bool{}}
}

func (m *pairMerger) Saved(r *codec.Reader, version uint64) {
	m.latest.read(r, version)()
	m.saved = m.latest.current
}

func (m *pairMerger) Change(r *codec.Reader, version uint64) {
	m.latest.read(r, version)()
	readEvents(r, func(e *FeedEvent) {
		k := pairOf(e.Pair.A, e.Pair.B)
		had := m.saved.has(k) != m.flipped[k]
		r.Require(e.Pair.Kind != 0 && had == (e.Pair.Kind == Leave), "a pair's event does not follow from those before")
		if m.flipped[k] {
			delete(m.flipped, k)
		} else {
			m.flipped[k] = true
		}
	})
}

func (m *pairMerger) Write(w *codec.Writer) {
	m.latest.current = newPairSet(appendExclusive(nil, m.saved.base.keys, slices.SortedFunc(maps.Keys(m.flipped), pairKey.Compare)))
	m.latest.write(w)
}
