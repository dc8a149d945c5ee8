package cells_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/internal/testkit/celltest"
)

var seeds = flag.Uint64("seeds", 6, "how many seeded runs of faults to make")

func seedCount() uint64 {
	if testing.Short() {
		return *seeds / 2
	}
	return *seeds
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rough is a transport that does all that the interface allows. Its late
// messages and records outlive the cell that sent them.
type rough struct {
	cells.Memory
	calm    atomic.Bool
	limit   int
	flights sync.WaitGroup

	mu  sync.Mutex
	rng *rand.Rand
}

var errRough = errors.New("injected fault")

// roll returns a number below n, which is too high for a fault once all is calm.
func (r *rough) roll(n int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.calm.Load() {
		return n - 1
	}
	return r.rng.IntN(n)
}

func (r *rough) later(do func()) {
	delay := time.Duration(r.roll(200)) * time.Millisecond
	r.flights.Go(func() {
		time.Sleep(delay)
		do()
	})
}

func (r *rough) MaxMessage() int { return r.limit }

func (r *rough) Send(ctx context.Context, to int, message []byte) error {
	if len(message) > r.limit {
		panic("a message is over the limit")
	}
	switch r.roll(150) {
	case 0:
		return nil
	case 1:
		return errRough
	case 2:
		r.later(func() { _ = r.Memory.Send(ctx, to, message) })
		return nil
	case 3, 4:
		r.later(func() { _ = r.Memory.Send(ctx, to, message) })
	case 5, 6:
		_ = r.Memory.Send(ctx, to, message)
	}
	return r.Memory.Send(ctx, to, message)
}

func (r *rough) Append(ctx context.Context, from, to int, data []byte) (uint64, error) {
	if len(data) > r.limit {
		panic("a record is over the limit")
	}
	land := func() { _, _ = r.Memory.Append(ctx, from, to, data) }
	switch r.roll(12) {
	case 0:
		return 0, errRough
	case 1:
		land()
		return 0, errRough
	case 2:
		r.later(land)
		return 0, errRough
	case 3:
		r.later(land)
		select {
		case <-ctx.Done():
		case <-time.After(60 * time.Millisecond):
		}
		return 0, errRough
	}
	return r.Memory.Append(ctx, from, to, data)
}

func (r *rough) Read(ctx context.Context, cell, n int, after uint64, deliver func(cells.Record)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return r.Memory.Read(ctx, cell, n, after, func(record cells.Record) {
		switch r.roll(60) {
		case 0:
			cancel()
		case 1:
			time.Sleep(30 * time.Millisecond)
		}
		if ctx.Err() == nil {
			deliver(record)
		}
	})
}

func (r *rough) Trim(ctx context.Context, from, to int, through uint64) error {
	if r.roll(5) == 0 {
		r.later(func() { _ = r.Memory.Trim(ctx, from, to, through) })
		return errRough
	}
	return r.Memory.Trim(ctx, from, to, through)
}

func always(t cells.Transport) func(int) (cells.Transport, func()) {
	return func(int) (cells.Transport, func()) { return t, func() {} }
}

func TestViewsEqualTheWholeWorld(t *testing.T) {
	for _, grid := range [][2]int{{1, 1}, {2, 2}, {3, 3}} {
		synctest.Test(t, func(t *testing.T) {
			w := celltest.Start(t, celltest.Options{
				Seed: 1, Entries: 150, Observers: 10, NX: grid[0], NY: grid[1],
				Deadline: time.Second, Pace: 10 * time.Millisecond, Transport: always(new(cells.Memory)),
			})
			w.Run(30)
			w.Settle()
			s := w.Stats(0)
			w.Stop()
			if w.Partial != 0 || w.Complete < 150 || s.SkippedTicks != 0 || (s.Left == 0) != (grid[0] == 1) {
				t.Errorf("%v: %d partial and %d complete results, %+v", grid, w.Partial, w.Complete, s)
			}
		})
	}
}

func TestOneOwnerThroughFaults(t *testing.T) {
	for seed := range seedCount() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { faultyRun(t, seed) }) })
	}
}

func faultyRun(t *testing.T, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 1))
	bus := &rough{rng: rand.New(rand.NewPCG(seed, 2)), limit: []int{256, 1000, 1 << 20}[seed%3]}
	t.Cleanup(bus.flights.Wait)
	w := celltest.Start(t, celltest.Options{
		Seed: seed, Entries: 60, Jumpers: 6, Observers: 4, NX: 2 + int(seed%2), NY: 2,
		Deadline: 40 * time.Millisecond, Pace: 10 * time.Millisecond, Transport: always(bus),
	})
	n := w.NX * w.NY
	for range 60 {
		time.Sleep(time.Duration(rng.IntN(60)) * time.Millisecond)
		switch cell := rng.IntN(n); rng.IntN(8) {
		case 0:
			w.Kill(cell)
		case 1: // both partners
			w.Kill(cell)
			w.Kill(cell ^ 1)
			w.Restart(cell)
		case 2:
			w.Save(cell, rng.IntN(2) == 0)
			w.Kill(cell)
			w.Restart(cell)
		case 3, 4:
			w.Save(cell, true)
		default:
			for i := range n {
				w.Restart(i)
			}
		}
	}
	bus.calm.Store(true)
	for i := range n {
		w.Restart(i)
	}
	time.Sleep(300 * time.Millisecond)
	w.Settle()
	if w.Stop(); w.Partial == 0 {
		t.Error("no result was marked partial")
	}
}
