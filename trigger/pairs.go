package trigger

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// The errors of pairs, for use with [errors.Is].
var (
	// ErrPairs refuses the options of a [Pairs].
	ErrPairs = errors.New("trigger: bad pair options")
	// ErrTooManyPairs fails an evaluation that finds more than PairOptions.Limit.
	ErrTooManyPairs = errors.New("trigger: too many overlapping pairs")
)

const (
	// pairDefaultLimit keeps a heap of coincident entries, whose pairs grow with
	// the square of their number, within 2 GB.
	pairDefaultLimit = 1 << 24
	pairMaxLimit     = 1 << 28
)

// PairOptions say which overlaps count. The zero value takes every two enabled
// entries whose boxes touch, within and across all layers.
type PairOptions struct {
	// Filter selects the members. Disabled entries never are.
	Filter zones.Filter
	// Against, if not nil, asks for one member that matches Filter and one that
	// matches Against. It is faster with the rarer kind in Filter.
	Against *zones.Filter
	// Oriented lists the volumes that count by their true shapes rather than their
	// detection boxes.
	Oriented []*Volumes
	// Test, if not nil, says whether two entries that would be a pair are one. a is first
	// by layer and then ID. It is called from many goroutines at once, for every such
	// pair at every evaluation, since its answer may change while nothing moves. If it
	// panics or exits its goroutine, that pair stays as it was and the job fails, with
	// the other pairs' events there to be read. Limit counts the pairs before the test.
	Test func(a, b zones.Entry) bool
	// Limit is the most pairs there may be, up to 2^28; 0 means 2^24. An
	// evaluation that finds more fails with [ErrTooManyPairs] and changes nothing.
	// Pairs at the default limit take 0.5 GB, and up to 2 GB while they all change.
	Limit int
}

func (o *PairOptions) check(hub *cut.Hub) error {
	if o.Limit < 0 || o.Limit > pairMaxLimit {
		return fmt.Errorf("%w: Limit is %d", ErrPairs, o.Limit)
	}
	var layers zones.LayerSet
	for i, vs := range o.Oriented {
		switch {
		case vs == nil || vs.hub != hub:
			return fmt.Errorf("%w: Oriented[%d] is not a set of volumes in this index", ErrPairs, i)
		case layers&zones.Only(vs.Layer()) != 0:
			return fmt.Errorf("%w: Oriented lists the volumes of layer %d twice", ErrPairs, vs.Layer())
		}
		layers |= zones.Only(vs.Layer())
	}
	return nil
}

// detached returns o with nothing that another holder of it can change.
func (o PairOptions) detached() *PairOptions {
	if o.Against != nil {
		o.Against = new(*o.Against)
	}
	o.Oriented = slices.Clone(o.Oriented)
	return &o
}

// Pairs reports the entries of one index that start and stop overlapping. Make
// one with [NewPairs]. It is safe for concurrent use, within the limits that
// [Pairs.Events] states. No method waits for an evaluation, or holds one up.
type Pairs struct {
	carrierLink
	base eval.Evaluator[struct{}]

	// mu guards these, and is held only to copy or swap them.
	mu      sync.Mutex
	options *PairOptions // never changed in place
	current pairSet      // replaced only by a writer of the resource
	stats   PairStats

	// The resource guards the steps of an evaluation.
	searcher pairSearcher
	differ   pairDiffer
	log      eventLog
}

// NewPairs returns a detector over index. Its first evaluation gives an Enter
// for every pair that overlaps then.
func NewPairs(index *zones.Index, o PairOptions) (*Pairs, error) {
	if index == nil {
		return nil, fmt.Errorf("%w: the index is nil", ErrPairs)
	}
	ps := &Pairs{current: newPairSet(nil)}
	ps.carrierLink = remote.NewCarrierLink(pairCarrier{ps})
	ps.base.Init(index, "trigger.Pairs", ps.evaluate)
	if err := ps.SetOptions(o); err != nil {
		return nil, err
	}
	ps.searcher.init(ps.base.Hub)
	ps.differ.init(ps.base.Hub, &ps.searcher)
	return ps, nil
}

// Resource returns what orders the pairs' jobs. Evaluations write it, so a job
// that reads it can use [Pairs.Events] while later ticks are scheduled.
func (ps *Pairs) Resource() *deps.Resource { return &ps.base.Resource }

// Options returns a copy of the options.
func (ps *Pairs) Options() PairOptions {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return *ps.options.detached()
}

// SetOptions replaces the options. The next evaluation to start gives the
// Leaves and Enters that follow.
func (ps *Pairs) SetOptions(o PairOptions) error {
	if ps.base.Hub.Closed.Load() {
		return zones.ErrClosed
	}
	if err := o.check(ps.base.Hub); err != nil {
		return err
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.options = o.detached()
	return nil
}

// Pause stops detection: evaluations that start from now on do no work and give
// no events, and the pairs stay as they were.
func (ps *Pairs) Pause() { ps.setPaused(true) }

// Resume undoes Pause. The next evaluation gives the net difference, so an
// overlap that began and ended meanwhile is never reported.
func (ps *Pairs) Resume() { ps.setPaused(false) }

func (ps *Pairs) setPaused(paused bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.stats.Paused = paused
}

// PairEvent is the Enter that starts an overlap, or the Leave that ends it.
type PairEvent struct {
	zones.Pair
	Kind Kind
}

// Events yields the last evaluation's events, ordered by A and then by B. Call
// it once that evaluation has completed and finish before the next one starts,
// which reuses the buffer; a job that reads [Pairs.Resource] does both.
func (ps *Pairs) Events() iter.Seq[PairEvent] {
	return func(yield func(PairEvent) bool) {
		if !ps.base.Stopped() {
			ps.events(yield)
		}
	}
}

func (ps *Pairs) events(yield func(PairEvent) bool) {
	for _, k := range ps.differ.events {
		if !yield(PairEvent{members(k), Kind(k.Tag)}) {
			return
		}
	}
}

// Notify calls fn twice for each of [Pairs.Events], in their order and on the
// caller's goroutine: for A with B as the other, and then for B with A.
func (ps *Pairs) Notify(fn func(kind Kind, member, other zones.Hit)) {
	for e := range ps.Events() {
		fn(e.Kind, e.A, e.B)
		fn(e.Kind, e.B, e.A)
	}
}

// hold returns the pairs of the last evaluation, which stay as they are until
// the caller takes itself off their readers.
func (ps *Pairs) hold() pairSet {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.current.addReaders(1)
	return ps.current
}

// Overlapping reports whether a and b, in either order, were a pair at the last
// evaluation.
func (ps *Pairs) Overlapping(a, b zones.Hit) bool {
	set := ps.hold()
	defer set.addReaders(-1)
	return set.has(pairOf(a, b))
}

// Append appends to dst the pairs of the last evaluation, ordered by A and then by B.
func (ps *Pairs) Append(dst []zones.Pair) []zones.Pair {
	set := ps.hold()
	defer set.addReaders(-1)
	for k := range set.all {
		dst = append(dst, members(k))
	}
	return dst
}

// PairStats is a detector's counters at one moment.
type PairStats struct {
	Pairs  int
	Paused bool

	// Of the last evaluation that succeeded.
	Searches int // of a layer against itself or another; none where neither changed
	Duration time.Duration

	// So far.
	Evaluations, Enters, Leaves uint64
}

// Stats returns the counters.
func (ps *Pairs) Stats() PairStats {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	return ps.stats
}
