package chaos

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/internal/stall"
)

var windowNames = [stall.Points]string{
	stall.PinFound: "pin_found", stall.PinTaken: "pin_taken", stall.PinLoaded: "pin_loaded", stall.PinStored: "pin_stored",
	stall.PinEntered: "pin_entered", stall.PinReleasing: "pin_releasing", stall.PinCleared: "pin_cleared",
	stall.PoolPopping: "pool_popping", stall.PoolPushing: "pool_pushing", stall.PoolMoving: "pool_moving", stall.PoolSwapping: "pool_swapping",
	stall.BatchOrdered: "batch_ordered", stall.BatchWeighed: "batch_weighed", stall.BatchLinking: "batch_linking",
	stall.RingOrdered: "ring_ordered", stall.RingLoaded: "ring_loaded", stall.RingClaimed: "ring_claimed",
	stall.RingWritten: "ring_written", stall.RingClosed: "ring_closed",
	stall.FenceBegan: "fence_cut", stall.Publishing: "publishing", stall.Published: "published", stall.FenceStarting: "fence_starting",
}

// Windows is the number of places in which a goroutine can be held up.
const Windows = int(stall.Points)

const longestStall = 50 * time.Millisecond

// stalls holds goroutines up between the steps of lock-free operations.
//
// The seed decides each tick's stalls. Which visit to a window yields is left
// to the runtime's generator: a shared one would order the visitors, and so hide
// their races from the race detector.
type stalls struct {
	stallPlan atomic.Pointer[stallPlan]
	inFence   atomic.Pointer[func()] // run once, by the next fence

	ended                    atomic.Uint64 // the latest tick that has
	yields, sleeps, overtook atomic.Int64
	hits                     [stall.Points]atomic.Int64
}

type stallPlan [stall.Points]struct {
	odds  uint32       // one visit in this many yields
	stall atomic.Int64 // how long the next visitor sleeps
}

func (s *stalls) draw(rng *rand.Rand, pace time.Duration) {
	w := new(stallPlan)
	for p := range w {
		w[p].odds = 1 << (5 + rng.IntN(6))
	}
	// Some windows are open only a few times in a tick, or in a run.
	for _, p := range []stall.Point{stall.BatchOrdered, stall.BatchWeighed, stall.BatchLinking, stall.FenceBegan} {
		w[p].odds = 2
	}
	w[stall.RingClosed].odds = 1
	for range 3 {
		w[rng.IntN(len(w))].stall.Store(int64(time.Duration(1+rng.IntN(200)) * time.Microsecond))
	}
	// Long enough for the memory that the sleeper has seen to be used again.
	if p, ticks := rng.IntN(4*int(stall.FenceBegan)), 1+3*rng.Float64(); p < int(stall.FenceBegan) {
		w[p].stall.Store(int64(min(time.Duration(ticks*float64(pace)), longestStall)))
	}
	s.stallPlan.Store(w)
}

func (s *stalls) at(p stall.Point) {
	if p == stall.FenceBegan {
		if fn := s.inFence.Swap(nil); fn != nil {
			(*fn)()
		}
	}
	all := s.stallPlan.Load()
	if all == nil {
		return
	}
	w := &all[p]
	if d := w.stall.Load(); d > 0 && w.stall.CompareAndSwap(d, 0) {
		ended := s.ended.Load()
		time.Sleep(time.Duration(d))
		if s.ended.Load() > ended {
			s.overtook.Add(1)
		}
		s.sleeps.Add(1)
		s.hits[p].Add(1)
	} else if rand.Uint32N(w.odds) == 0 {
		runtime.Gosched()
		s.yields.Add(1)
		s.hits[p].Add(1)
	}
}

func (s *stalls) count(c *Counts) {
	c.Yields, c.Stalls, c.Overtaken = s.yields.Load(), s.sleeps.Load(), s.overtook.Load()
	c.Windows = make(map[string]int64)
	for p, name := range windowNames {
		if n := s.hits[p].Load(); n > 0 {
			c.Windows[name] = n
		}
	}
}
