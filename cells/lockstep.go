package cells

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vicinity/vicinity/geom"
)

// helloEvery is how often a cell that is starting says so.
const helloEvery = 50 * time.Millisecond

// lockstep keeps a cell's ticks in step with the others'. Receive and Send own it.
type lockstep struct {
	*shared
	ledger    *ledger
	messenger *messenger
	ticked    bool
	contacts  []contact // by cell; the router and the border have the same slice
	lacking   []int     // the cells whose handovers this tick may lack
}

// contact is another cell as this tick found it.
type contact struct {
	reach     geom.Box
	heard     *frame // of the tick before, or nil
	latest    *frame
	epoch     uint64
	extent    []geom.Box // where it may hold something in the next tick
	lastFrame []byte     // that it was sent
}

// awaitPeers waits for the frames and handovers that a tick needs, and returns which tick.
func (s *lockstep) awaitPeers(ctx context.Context) (uint64, error) {
	start, tick, wait := time.Now(), s.fencedTick()+1, s.config.Deadline
	var hello <-chan time.Time
	if !s.ticked {
		wait, hello = s.config.Startup, time.Tick(helloEvery)
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for expired, helloTick := false, uint64(0); ; {
		s.mu.Lock()
		var running bool
		tick, running = s.catchUp(tick)
		fatal, again := s.fatal, s.takeHellos()
		ready := fatal == nil && s.ready(tick, expired)
		s.mu.Unlock()
		if fatal != nil {
			return 0, fatal
		}
		for _, to := range again {
			s.messenger.post(to, s.contacts[to].lastFrame)
		}
		if !s.ticked && (ready || helloTick != tick) {
			s.broadcast(slices.Repeat([]frame{{tick: tick - 1, hello: true, layers: len(s.index.Layers())}}, len(s.contacts)))
			helloTick = tick
		}
		if ready {
			return tick, nil
		}
		if running && wait > s.config.Deadline { // the world has begun, so the rest are late
			wait = s.config.Deadline
			timer.Reset(min(wait, s.config.Startup-time.Since(start)))
		}
		select {
		case <-s.wake:
		case <-s.ctx.Done():
		case <-hello:
			helloTick = 0
		case <-timer.C:
			expired = true
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// catchUp returns the tick to run: the next, or the latest that any cell has
// ended. It reports whether any has ended one. The caller holds mu.
func (s *lockstep) catchUp(tick uint64) (_ uint64, running bool) {
	tick = max(tick, s.ledger.tick+1, s.ledger.minTick)
	for _, p := range s.messenger.peers {
		if f := p.latest(); f != nil && f.hello {
			tick = max(tick, f.tick+1)
		} else if f != nil {
			tick, running = max(tick, f.tick), true
		}
	}
	return tick, running
}

// takeHellos returns the cells that started after their last frame was sent.
func (s *lockstep) takeHellos() (again []int) {
	for i := range s.messenger.peers {
		if s.messenger.peers[i].saidHello && s.contacts[i].lastFrame != nil {
			again = append(again, i)
		}
		s.messenger.peers[i].saidHello = false
	}
	return again
}

// broadcast posts each other cell its frame, with how far this cell's handovers and saves go.
func (s *lockstep) broadcast(frames []frame) {
	for to := range frames {
		if f := &frames[to]; to != s.config.Cell {
			s.locked(func() {
				f.sent, f.saved, f.reach = s.ledger.accounts[to].lastSerial, s.ledger.trimmable, s.config.Reach
			})
			data := f.encode()
			if s.messenger.post(to, data); !f.hello {
				s.contacts[to].lastFrame = data
			}
		}
	}
}

// ready reports whether the wait for tick is over, and if so fixes what the
// tick knows of each cell. The caller holds mu.
func (s *lockstep) ready(tick uint64, expired bool) bool {
	s.lacking = s.lacking[:0]
	for i := range s.messenger.peers {
		if i == s.config.Cell {
			continue
		}
		p, a, k := &s.messenger.peers[i], &s.ledger.accounts[i], &s.contacts[i]
		k.heard, k.latest, k.epoch = p.frameOf(tick-1), p.latest(), p.epoch
		behind, promise := k.latest == nil || k.latest.tick+1 < tick, cmp.Or(k.heard, k.latest)
		if promise != nil {
			k.reach = grown(s.config.Layout[i], promise.reach)
		}
		owed := promise != nil && promise.sent > a.in.serial
		if !expired && (behind && !p.silent || !behind && owed && !a.logLate) {
			return false
		}
		p.silent, a.logLate = behind, owed
		if k.heard == nil || owed {
			s.lacking = append(s.lacking, i)
		}
	}
	return true
}
