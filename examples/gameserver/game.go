package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const maxPlayers = 1000

// game is shared by the tick loop and every connection. Vicinity's parts
// need no lock of ours.
type game struct {
	index   *zones.Index
	regions *trigger.Regions
	views   *fov.Views
	bodies  *trigger.Volumes
	pairs   *trigger.Pairs
	walls   zones.Filter
	log     *log.Logger

	// The tick loop changes damage between evaluations, which read it through health.
	damage map[uint64]int
	health *fov.Component[int]

	mu      sync.Mutex // guards the rest
	players map[uint64]*player
	owners  map[uint64]uint64 // by zone
	shots   map[uint64]shot   // by shooter
}

// serve runs a game until ctx ends, and closes the listener.
func serve(ctx context.Context, listener net.Listener, period time.Duration, logger *log.Logger) error {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	defer index.Close()
	g := &game{
		index: index, regions: trigger.NewRegions(index), views: fov.New(index), log: logger,
		players: map[uint64]*player{}, owners: map[uint64]uint64{}, shots: map[uint64]shot{}, damage: map[uint64]int{},
	}
	if err := g.build(); err != nil {
		return errors.Join(err, listener.Close())
	}

	all, ctx := errgroup.WithContext(ctx)
	all.Go(func() error { return g.loop(ctx, period) })
	all.Go(func() error { <-ctx.Done(); return listener.Close() })
	all.Go(func() error {
		for id := uint64(1); ; id++ {
			conn, err := g.accept(listener)
			if err != nil {
				return unlessDone(ctx, err)
			}
			all.Go(func() error { return g.host(ctx, id, conn) })
		}
	})
	return all.Wait()
}

// accept waits for a connection. Running out of file descriptors, say, must not
// end the game for those who are in it.
func (g *game) accept(listener net.Listener) (net.Conn, error) {
	for {
		conn, err := listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		g.log.Print(err)
		time.Sleep(100 * time.Millisecond)
	}
}

// unlessDone drops an error that only comes of shutting down.
func unlessDone(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

// loop ticks at a fixed rate. After a slow tick, the ticker drops those it missed.
func (g *game) loop(ctx context.Context, period time.Duration) error {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for tick := uint64(1); ; tick++ {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := errors.Join(g.flyShots(), g.turnGuards(tick)); err != nil {
			return err
		}
		// The fence shows the moves received so far. Zones, pairs and views then read
		// that state side by side, while connections go on writing the next.
		fenced := g.index.Fence(tick)
		if err := jobs.Combine(g.regions.Evaluate(tick, fenced), g.pairs.Evaluate(tick, fenced), g.views.Evaluate(tick, fenced)).Wait(); err != nil {
			return err
		}
		g.publish(tick)
	}
}

// publish hands the tick's news to the connections, and waits for none of them.
func (g *game) publish(tick uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for e := range g.regions.Events() {
		name, p := captureZones[e.Key].name, g.players[e.ID]
		switch {
		case p == nil: // disconnected
		case e.Kind == trigger.Enter:
			p.send(message{text: "entered " + name})
		case e.Kind == trigger.Leave:
			p.send(message{text: "left " + name})
		case e.Kind == trigger.Dwell && g.owners[e.Key] != e.ID:
			g.owners[e.Key] = e.ID
			g.log.Printf("player %d captured the %s", e.ID, name)
			for _, listener := range g.players {
				listener.send(captured(e.Key, e.ID))
			}
		}
	}
	g.pairs.Notify(func(kind trigger.Kind, member, other zones.Hit) {
		if kind == trigger.Enter {
			g.tell(member.ID, fmt.Sprint("bumped ", other.ID))
		}
	})
	for r := range g.views.Results() {
		if r.Observer >= firstGuard {
			g.guard(r, tick)
			continue
		}
		// Changes is a copy, so the connection may keep it past this tick.
		if p, c := g.players[r.Observer], r.Changes(); p != nil && len(c.Appeared)+len(c.Moved)+len(c.Teleported)+len(c.Updated)+len(c.Disappeared) > 0 {
			p.send(message{view: c, health: g.health})
		}
	}
}

// guard warns the players who come into a guard's sight, and shoots at one.
func (g *game) guard(r fov.Result, tick uint64) {
	for _, s := range r.Seen {
		if s.Change == fov.Appeared {
			g.tell(s.ID, fmt.Sprint("spotted ", r.Observer))
		}
	}
	if len(r.Seen) > 0 && tick%guardReload == 0 {
		_ = g.fire(r.Observer, r.Seen[0].Box.Center()) // it cannot at one who stands on its post
	}
}

// tell sends a line to a player, if there is one with that ID. It needs g.mu.
func (g *game) tell(id uint64, text string) {
	if p := g.players[id]; p != nil {
		p.send(message{text: text})
	}
}

func captured(zone, owner uint64) message {
	return message{text: fmt.Sprint("captured ", captureZones[zone].name, " ", owner)}
}

// admit adds a player and tells it how the game stands, unless the game is full.
func (g *game) admit(p *player) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.players) == maxPlayers {
		return false
	}
	g.players[p.id] = p
	p.send(message{text: fmt.Sprint("welcome ", p.id)})
	for zone, owner := range g.owners {
		p.send(captured(zone, owner))
	}
	return true
}

func (g *game) dismiss(p *player) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.players, p.id)
}
