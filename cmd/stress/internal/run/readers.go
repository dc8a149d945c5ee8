package run

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/cmd/stress/internal/verify"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/internal/latency"
	"github.com/vicinity/vicinity/zones"
)

// readers query the index without pause from goroutines of their own. They do
// not allocate once warm, so they add nothing to a tick's allocations.
type readers struct {
	each    []*reader
	probes  []scene.Region
	verify  bool
	crowded bool
	tamper  func(verify.View) verify.View

	samples  [64]atomic.Pointer[verify.Sample] // by tick, modulo the length
	stopping atomic.Bool
	failed   atomic.Bool
	running  sync.WaitGroup
}

// reader belongs to its goroutine until that ends.
type reader struct {
	times              *latency.Histogram
	hits               []zones.Hit
	checker            verify.Checker
	snap               zones.Snapshot // here so that it can be a View without allocating
	tick               uint64         // of the last snapshot
	queries, snapshots int64
	err                error
}

func newReaders(s *scene.Scene, o *Options) *readers {
	rs := &readers{verify: o.Verify, crowded: o.Readers > goloop.Workers(), tamper: o.Faults.View}
	for range o.Readers {
		rs.each = append(rs.each, &reader{times: latency.New()})
	}
	if o.Readers > 0 {
		rs.probes = s.Probes(1 << 14)
	}
	return rs
}

func (rs *readers) sample(tick uint64) *atomic.Pointer[verify.Sample] {
	return &rs.samples[tick%uint64(len(rs.samples))]
}

func (rs *readers) publish(w *verify.Sample) { rs.sample(w.Tick).Store(w) }

func (rs *readers) start(index *zones.Index) {
	for i, r := range rs.each {
		rs.running.Go(func() {
			if r.err = goloop.Guard(func() error { return rs.read(r, index, i*997) }); r.err != nil {
				rs.failed.Store(true)
			}
		})
	}
}

func (rs *readers) read(r *reader, index *zones.Index, firstProbe int) error {
	// The last round starts after the last tick, so even a reader that was
	// starved of CPU checks something.
	for round, last := 0, false; !last; round++ {
		last = rs.stopping.Load()
		for j := range 64 {
			if err := r.query(index, &rs.probes[(firstProbe+round%len(rs.probes)*64+j)%len(rs.probes)]); err != nil {
				return err
			}
		}
		if rs.verify {
			if err := rs.check(r, index, round%64 == 63); err != nil {
				return err
			}
		}
		rs.giveWay()
	}
	return nil
}

// giveWay yields if readers outnumber the cores. Each would otherwise run for a
// time slice of 10 ms, and every step of a tick would queue behind them all.
func (rs *readers) giveWay() {
	if rs.crowded {
		runtime.Gosched()
	}
}

func (r *reader) query(index *zones.Index, probe *scene.Region) (err error) {
	start := time.Now()
	snap := index.Snapshot()
	r.hits, err = snap.Append(r.hits[:0], probe.Shape, zones.Filter{})
	snap.Release()
	r.times.Add(time.Since(start))
	r.queries++
	return err
}

// check compares a new snapshot with the truth of its tick. With hold, it goes on
// checking that snapshot for three more ticks, in which the index would like its
// memory back.
func (rs *readers) check(r *reader, index *zones.Index, hold bool) error {
	r.snap = index.Snapshot()
	defer r.snap.Release()
	view := verify.View(&r.snap)
	if rs.tamper != nil {
		view = rs.tamper(view)
	}
	if view.Tick() < r.tick {
		return fmt.Errorf("the next snapshot went back to tick %d", view.Tick())
	}
	r.tick = view.Tick()
	w := rs.sample(r.tick).Load()
	if w == nil || w.Tick < r.tick {
		return fmt.Errorf("a snapshot shows tick %d before it began", r.tick)
	}
	if w.Tick > r.tick {
		return nil // this reader slept until its tick's sample was overwritten
	}
	r.snapshots++
	for {
		later := rs.sample(r.tick + 4).Load()
		last := !hold || rs.stopping.Load() || later != nil && later.Tick > r.tick
		queries, err := r.checker.Check(view, w)
		r.queries += int64(queries)
		if err != nil || last {
			return err
		}
		rs.giveWay()
	}
}

// stop waits for the readers and adds what they found to res.
func (rs *readers) stop(res *Result) {
	rs.stopping.Store(true)
	rs.running.Wait()
	if len(rs.each) == 0 {
		return
	}
	times := latency.New()
	for i, r := range rs.each {
		times.Merge(r.times)
		res.ReaderQueries += r.queries
		res.VerifiedSnapshots += r.snapshots
		if r.err != nil {
			res.mismatch(r.tick, fmt.Errorf("reader %d: %w", i+1, r.err))
		}
	}
	res.QueryUS = new(times.Summary(time.Microsecond))
}
