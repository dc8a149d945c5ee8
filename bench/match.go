package bench

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/vicinity/vicinity/internal/latency"
)

// ErrMismatch marks two sides that did not give the same results.
var ErrMismatch = errors.New("results differ")

// Side is one of the two things that a match compares. It works in numbered steps, and step n
// must give the same results on both sides, however far apart they run it.
// A Side is not safe for concurrent use.
type Side struct {
	Name string

	prepare func() error                // not timed; may be nil
	work    func() (ops int, err error) // timed
	digest  func() (uint64, error)      // not timed: sums up what work gave
	procs   int                         // GOMAXPROCS during the side's turns, if set
	took    func() time.Duration        // if set, what the last work counts as
	// around, if set, starts background work for a turn and returns its stop.
	around func() (stop func() error)
	// calls, if set, gives the side's figures, in place of its steps.
	calls *latency.Histogram

	digests []uint64
	perOp   []float64
	total   time.Duration
	spent   time.Duration // the same by the clock
	ops     int
}

// Turn runs steps for as long as more says so.
func (s *Side) Turn(more func() bool) (err error) {
	if s.procs > 0 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(s.procs))
	}
	runtime.GC() // neither side pays for the other's garbage
	if s.around != nil {
		stop := s.around()
		defer func() { err = errors.Join(err, stop()) }()
	}
	for more() {
		if err := s.step(); err != nil {
			return fmt.Errorf("%s, step %d: %w", s.Name, len(s.digests), err)
		}
	}
	return nil
}

func (s *Side) step() error {
	if s.prepare != nil {
		if err := s.prepare(); err != nil {
			return err
		}
	}
	start := time.Now()
	ops, err := s.work()
	took := time.Since(start)
	if err != nil {
		return err
	}
	if ops > 0 {
		if s.spent += took; s.took != nil {
			took = s.took()
		}
		s.total += took
		s.ops += ops
		s.perOp = append(s.perOp, float64(took)/float64(ops))
	}
	digest, err := s.digest()
	s.digests = append(s.digests, digest)
	return err
}

// Reset forgets the timings so far. The results are still checked.
func (s *Side) Reset() {
	s.perOp, s.total, s.spent, s.ops = s.perOp[:0], 0, 0, 0
	if s.calls != nil {
		s.calls.Reset()
	}
}

// Figures returns the nanoseconds that an operation took: the mean over all, and
// percentiles over the steps.
func (s *Side) Figures() latency.Summary {
	if s.calls != nil {
		return s.calls.Summary(time.Nanosecond)
	}
	if s.ops == 0 {
		return latency.Summary{}
	}
	sorted := slices.Sorted(slices.Values(s.perOp))
	at := func(share float64) float64 { return sorted[int(share*float64(len(sorted)))] }
	return latency.Summary{
		Count: int64(len(sorted)), Mean: float64(s.total) / float64(s.ops),
		P50: at(0.5), P99: at(0.99), P999: at(0.999), Max: sorted[len(sorted)-1],
	}
}

// Match is Vicinity and a peer, set up to do the same work.
type Match struct {
	Ours, Peer *Side

	scene       string
	entities    int
	heap        int64          // of one room
	finalChecks []func() error // checks on the final state, for the steps that one side never ran
	closers     []func() error
	serial      func() (float64, error) // measures the serial share, on the scaling curve
	simulate    func() *Simulation
}

// Verify checks that the sides agree on every step that both have run, and that
// Vicinity's final state is right.
func (m *Match) Verify() error {
	for i := range min(len(m.Ours.digests), len(m.Peer.digests)) {
		if m.Ours.digests[i] != m.Peer.digests[i] {
			return fmt.Errorf("%w at step %d between %s and %s", ErrMismatch, i, m.Ours.Name, m.Peer.Name)
		}
	}
	for _, check := range m.finalChecks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// Close releases both sides.
func (m *Match) Close() error {
	var err error
	for _, closer := range m.closers {
		err = errors.Join(err, closer())
	}
	return err
}

// The sides take turns, so that a slow spell of the machine falls on both: as
// many as leave the slower side about turnSteps steps to a turn.
const (
	leastRounds = 5 // and so the fewest steps that a slow peer is timed for
	mostRounds  = 20
	turnSteps   = 4
)

// alternate gives each side about the budget, in alternating turns. If ctx ends, it
// stops after the current step.
func (m *Match) alternate(ctx context.Context, budget time.Duration) error {
	if err := m.round(ctx, budget/leastRounds/4); err != nil { // warms up, and is not counted
		return err
	}
	var step time.Duration
	for _, side := range []*Side{m.Ours, m.Peer} {
		step = max(step, side.spent/time.Duration(max(1, len(side.perOp))))
		side.Reset()
	}
	rounds := min(max(budget/(turnSteps*step+1), leastRounds), mostRounds)
	for range rounds {
		if err := m.round(ctx, budget/rounds); err != nil {
			return err
		}
	}
	return m.Verify()
}

// round gives each side a turn, of one step or more.
func (m *Match) round(ctx context.Context, turn time.Duration) error {
	for _, side := range []*Side{m.Ours, m.Peer} {
		var deadline time.Time
		err := side.Turn(func() bool {
			if ctx.Err() != nil {
				return false
			}
			if deadline.IsZero() {
				deadline = time.Now().Add(turn)
				return true
			}
			return time.Now().Before(deadline)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
