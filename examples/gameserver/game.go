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
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const (
	worldSide    = 400
	sight        = 50
	zoneRadius   = 20
	captureTicks = 30 // spent in a zone to capture it
	maxPlayers   = 1000
)

var captureZones = []struct {
	name   string
	center geom.Vec
}{
	{"mill", geom.Vec{X: 100, Y: 100}},
	{"bridge", geom.Vec{X: 200, Y: 200}},
	{"tower", geom.Vec{X: 300, Y: 300}},
}

// game is shared by the tick loop and every connection. The index, regions and
// views need no lock of ours.
type game struct {
	index   *zones.Index
	regions *trigger.Regions
	views   *fov.Views
	log     *log.Logger

	mu      sync.Mutex // guards the rest
	players map[uint64]*player
	owners  map[uint64]uint64 // by zone
}

// serve runs a game until ctx ends, and closes the listener.
func serve(ctx context.Context, listener net.Listener, period time.Duration, logger *log.Logger) error {
	sched := jobs.New()
	defer sched.Close()
	index := zones.New(sched)
	defer index.Close()
	g := &game{
		index: index, regions: trigger.NewRegions(index), views: fov.New(index), log: logger,
		players: map[uint64]*player{}, owners: map[uint64]uint64{},
	}
	for i, zone := range captureZones {
		region := trigger.Region{Key: uint64(i), Shape: geom.Circle(zone.center, zoneRadius), ExitMargin: 1, Dwell: captureTicks}
		if _, err := g.regions.Create(region); err != nil {
			return errors.Join(err, listener.Close())
		}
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
	for tick := uint64(0); ; tick++ {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		// The fence shows the moves received so far. Zones and views then read
		// that state side by side, while connections go on writing the next.
		fenced := g.index.Fence(tick)
		if err := jobs.Combine(g.regions.Evaluate(tick, fenced), g.views.Evaluate(tick, fenced)).Wait(); err != nil {
			return err
		}
		g.publish()
	}
}

// publish hands the tick's news to the connections, and waits for none of them.
func (g *game) publish() {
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
	for r := range g.views.Results() {
		// Changes is a copy, so the connection may keep it past this tick.
		if p, c := g.players[r.Observer], r.Changes(); p != nil && len(c.Appeared)+len(c.Moved)+len(c.Disappeared) > 0 {
			p.send(message{view: c})
		}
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
