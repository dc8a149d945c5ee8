package main

import (
	"errors"
	"fmt"
	"maps"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

const (
	fullHealth  = 100
	shotDamage  = 25
	shotRadius  = 0.1
	shotSpeed   = 60 // a tick, which is over a hundred walls thick
	shotRange   = 300
	guardReload = 30 // ticks
)

// shot is a projectile in flight.
type shot struct {
	path  geom.Ray
	flown float64
}

// fire starts a shot from a body toward a place, unless one of its shots is in flight. It needs g.mu.
func (g *game) fire(shooter uint64, toward geom.Vec) error {
	self, err := g.bodies.Get(shooter)
	if err != nil {
		return errNotJoined
	}
	from := self.Transform.Position
	path := geom.NewRay(from, toward.Sub(from))
	if _, flying := g.shots[shooter]; flying || path.Err() != nil {
		return errors.New("you cannot shoot there now")
	}
	g.shots[shooter] = shot{path: path}
	return nil
}

// flyShots casts each shot along its whole move of this tick, so none passes through anything.
func (g *game) flyShots() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.damage, func(id uint64, _ int) bool { return g.players[id] == nil })
	snap := g.index.Snapshot()
	defer snap.Release()
	for id, s := range g.shots {
		move := geom.Segment(s.path.At(s.flown), s.path.At(s.flown+shotSpeed))
		impact, hit, err := snap.FirstImpact(move, zones.CastOptions{
			Shape: geom.Sphere(geom.Vec{}, shotRadius), Skip: []zones.Hit{{ID: id}}, Volumes: true,
		})
		if err != nil {
			return err
		}
		if s.flown += shotSpeed; !hit && s.flown < shotRange {
			g.shots[id] = s
			continue
		}
		delete(g.shots, id)
		switch {
		case !hit:
			g.tell(id, "missed")
		case impact.Layer != zones.DefaultLayer:
			g.tell(id, fmt.Sprintf("hit wall %.4g %.4g", impact.Point.X, impact.Point.Y))
		default:
			g.tell(id, fmt.Sprint("hit ", impact.ID))
			if err := g.wound(impact.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

// wound takes health from a player. One who has none left starts again. Nobody is told
// here: the views report both to those who can see it.
func (g *game) wound(id uint64) error {
	if id >= firstGuard {
		return nil
	}
	if g.damage[id] += shotDamage; g.damage[id] < fullHealth {
		return nil
	}
	delete(g.damage, id)
	if err := g.bodies.Teleport(id, geom.Transform{Position: spawn}); !errors.Is(err, zones.ErrNotFound) { // it may have just left
		return err
	}
	return nil
}
