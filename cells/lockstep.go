package cells

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/puzpuzpuz/xsync/v3"

	"github.com/vicinity/vicinity/geom"
)

// helloEvery is how often a cell that is starting says so.
const helloEvery = 50 * time.Millisecond

// lockstep keeps a cell's ticks in step with the others'. Receive and Send own it.
type lockstep struct {
	*shared
	ledger     *ledger
	messenger  *messenger
	ticked     bool
	contacts   []contact // by cell; the router and the border have the same slice
	lacking    []int     // the cells whose handovers this tick may lack
	halo       *halo
	siblings   *xsync.MapOf[int, *shared] // the cells on the same Memory that have yet to start, or nil
	startupEnd time.Time                  // if a hello was stood in for, the second tick waits until then
}

// contact is another cell as this tick found it.
type contact struct {
	zone      geom.Box
	reach     geom.Box
	standIn   *frame  // for its hello: see standIn
	sibling   *shared // the cell that it stands in for
	heard     *frame  // of the tick before, or nil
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
	} else if !s.startupEnd.IsZero() {
		wait, s.startupEnd = max(wait, time.Until(s.startupEnd)), time.Time{}
	}
	timer := time.NewTimer(wait)
	defer timer.Stop()
	for expired, helloTick := false, uint64(0); ; {
		s.mu.Lock()
		var running bool
		tick, running = s.catchUp(tick)
		s.adoptLayout(tick)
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
			s.sayHello(tick - 1)
			helloTick = tick
		}
		if ready {
			s.endWait(expired && !running)
			return tick, nil
		}
		if running && !s.ticked && wait > s.config.Deadline { // the world has begun, so the rest are late
			wait = s.config.Deadline
			timer.Reset(min(wait, s.config.Startup-time.Since(start)))
		}
		select {
		case <-s.wake:
		case <-s.ctx.Done():
		case <-hello:
			helloTick = 0
			s.standIn(tick-1, start)
		case <-timer.C:
			expired = true
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (s *lockstep) sayHello(tick uint64) {
	frames := slices.Repeat([]frame{{tick: tick, hello: true, layers: len(s.index.Layers())}}, len(s.contacts))
	if s.halo != nil {
		s.halo.announceStart(frames)
	}
	s.broadcast(frames)
}

// standIn says hello for the cells in this process that have been made but have not started.
// Their Receive may be next on this very goroutine. They are handed nothing until their own
// hello comes, and the rest of the start-up time is theirs before the second tick.
func (s *lockstep) standIn(tick uint64, start time.Time) {
	if s.siblings == nil {
		return
	}
	for i := range s.contacts {
		if other, ok := s.siblings.Load(i); ok && other.world == s.world && other.fencedTick() == tick {
			s.contacts[i].sibling = other
			s.contacts[i].standIn, s.startupEnd = &frame{tick: tick, hello: true, reach: other.config.Reach}, start.Add(s.config.Startup)
		}
	}
}

// replaceStandIns takes the hellos that have come since the tick began. It reports whether
// one is on its way, from a cell that has started.
func (s *lockstep) replaceStandIns(tick uint64) (coming bool) {
	for i := range s.contacts {
		if k := &s.contacts[i]; k.standIn != nil {
			_, unstarted := s.siblings.Load(i)
			s.locked(func() {
				if p := &s.messenger.peers[i]; p.frameOf(tick-1) != nil {
					k.heard, k.latest, k.epoch, k.standIn = p.frameOf(tick-1), p.latest(), p.epoch, nil
				} else if p.latest() == nil && !unstarted && k.sibling.ctx.Err() == nil {
					coming = true
				}
			})
		}
	}
	return coming
}

// awaitHellos waits, up to the deadline, for the hellos that are on their way. A stand-in
// asks for no copies, so its cell would wait for them in vain.
func (s *lockstep) awaitHellos(tick uint64) {
	for end := time.Now().Add(s.config.Deadline); s.replaceStandIns(tick); {
		select {
		case <-s.wake:
		case <-s.ctx.Done():
			return
		case <-time.After(time.Until(end)):
			return
		}
	}
}

// endWait says so if a first tick has waited in vain, with no cell running.
func (s *lockstep) endWait(inVain bool) {
	if s.ticked {
		s.locked(func() { s.messenger.greeting = nil })
	} else if inVain && len(s.lacking) > 0 {
		s.report(fmt.Errorf("%w: cells %v did not start within %v. The first Receive waits for those of the others, so call each on a goroutine of its own",
			ErrTransport, s.lacking, s.config.Startup))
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
				if l := &s.ledger.layouts; len(l.known) > 0 || f.extent != nil {
					f.extent = cmp.Or(f.extent, new(extent))
					f.extent.zone, f.extent.adopted, f.extent.proposed = s.zone, s.layout.rank, l.proposed
				}
			})
			data := f.encode()
			if f.hello {
				s.locked(func() {
					if s.messenger.greeting == nil {
						s.messenger.greeting = make([][]byte, len(frames))
					}
					s.messenger.greeting[to] = data
				})
			} else {
				s.contacts[to].lastFrame, s.contacts[to].standIn, s.contacts[to].sibling = data, nil, nil
			}
			s.messenger.post(to, data)
		}
	}
}

// ready reports whether the wait for tick is over, and if so fixes what the
// tick knows of each cell. The caller holds mu.
func (s *lockstep) ready(tick uint64, expired bool) bool {
	if s.ledger.layouts.unread && !expired {
		return false
	}
	s.lacking, s.ledger.layouts.unread = s.lacking[:0], false
	for i := range s.messenger.peers {
		if i == s.config.Cell {
			continue
		}
		p, a, k := &s.messenger.peers[i], &s.ledger.accounts[i], &s.contacts[i]
		k.heard, k.latest, k.epoch = p.frameOf(tick-1), p.latest(), p.epoch
		if k.latest == nil && k.standIn != nil && k.standIn.tick+1 == tick {
			k.heard, k.latest = k.standIn, k.standIn
		}
		behind, promise := k.latest == nil || k.latest.tick+1 < tick, cmp.Or(k.heard, k.latest)
		unknown := false // it has proposed a layout that this cell has yet to read
		if k.zone = s.config.Layout[i]; promise != nil {
			if e := promise.extent; e != nil {
				k.zone, unknown = e.zone, !s.ledger.layouts.has(e.proposed)
			}
			k.reach = grown(k.zone, promise.reach)
		}
		owed := promise != nil && promise.sent > a.in.serial
		if !expired && (behind && !p.silent || !behind && (owed || unknown) && !a.logLate) {
			return false
		}
		p.silent, a.logLate = behind, owed || unknown
		if k.heard != nil && k.heard.tick >= s.layout.tick && k.heard.adopted() < s.layout.rank {
			a.tell(s.layout)
		}
		if k.heard == nil || owed {
			s.lacking = append(s.lacking, i)
		}
	}
	return true
}
