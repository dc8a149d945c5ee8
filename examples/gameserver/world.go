package main

import (
	"errors"
	"math"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const (
	worldSide    = 400
	sight        = 50
	zoneRadius   = 20
	captureTicks = 30 // spent in a zone to capture it
	bodyRadius   = 1

	firstGuard = 1 << 32 // above every player's ID
	guardTurn  = 0.02    // radians a tick
)

// The categories of bodies.
const (
	isPlayer = 1 << iota
	isGuard
)

var (
	captureZones = []struct {
		name   string
		center geom.Vec
	}{
		{"mill", geom.Vec{X: 100, Y: 100}},
		{"bridge", geom.Vec{X: 200, Y: 200}},
		{"tower", geom.Vec{X: 300, Y: 300}},
	}
	walls = []geom.Transform{
		{Position: geom.Vec{X: 200, Y: 50}, Rotation: geom.Yaw(math.Pi / 4)},
		{Position: geom.Vec{X: 50, Y: 200}, Rotation: geom.Yaw(-1)},
		{Position: geom.Vec{X: 320, Y: 100}, Rotation: geom.Yaw(2)},
		{Position: geom.Vec{X: 100, Y: 320}, Rotation: geom.Yaw(0.3)},
	}
	guardPosts = []geom.Vec{{X: 300, Y: 80}, {X: 80, Y: 300}}
	spawn      = geom.Vec{X: 5, Y: 5}

	players = zones.Filter{Any: isPlayer}
	bodies  = zones.Filter{Any: isPlayer | isGuard}
)

// body returns a round volume. It has no Z, so the world stays 2D.
func body(id uint64, at geom.Vec, category uint64) trigger.Volume {
	size := geom.Vec{X: 2 * bodyRadius, Y: 2 * bodyRadius}
	return trigger.Volume{ID: id, Shape: trigger.SphereVolume, Size: size, Transform: geom.Transform{Position: at}, Categories: category}
}

// build fills a new game's world, and fences it.
func (g *game) build() (err error) {
	layer, err := g.index.AddLayer(zones.LayerOptions{Name: "walls", Static: true})
	if err != nil {
		return err
	}
	g.walls = zones.Filter{Layers: zones.Only(layer.ID())}
	scenery, err := trigger.NewVolumes(g.index, layer.ID())
	if err != nil {
		return err
	}
	if g.bodies, err = trigger.NewVolumes(g.index, zones.DefaultLayer); err != nil {
		return err
	}
	if g.pairs, err = trigger.NewPairs(g.index, trigger.PairOptions{Filter: players, Oriented: []*trigger.Volumes{g.bodies}}); err != nil {
		return err
	}
	g.health, err = fov.AddComponent(g.views, fov.Accessor[int]{
		Name: "health", Get: func(h zones.Hit) (int, bool) { return fullHealth - g.damage[h.ID], true },
	})
	for i, place := range walls {
		err = errors.Join(err, scenery.Put(trigger.Volume{ID: uint64(i), Size: geom.Vec{X: 40, Y: 0.5}, Transform: place}))
	}
	for i, post := range guardPosts {
		id := firstGuard + uint64(i)
		err = errors.Join(err, g.bodies.Put(body(id, post, isGuard)), g.views.Put(id, fov.Observer{
			Shape: geom.Sector(geom.Vec{}, 0, math.Pi/3, sight), Filter: players,
			Follow: &zones.Hit{ID: id}, FollowRotation: true, Occluders: &g.walls,
		}))
	}
	for i, zone := range captureZones {
		_, refusal := g.regions.Create(trigger.Region{
			Key: uint64(i), Shape: geom.Circle(zone.center, zoneRadius), Filter: players, ExitMargin: 1, Dwell: captureTicks,
		})
		err = errors.Join(err, refusal)
	}
	return errors.Join(err, g.index.Fence(0).Wait())
}

// turnGuards turns their volumes, and so their cones.
func (g *game) turnGuards(tick uint64) (err error) {
	for i, post := range guardPosts {
		err = errors.Join(err, g.bodies.Move(firstGuard+uint64(i), geom.Transform{Position: post, Rotation: geom.Yaw(guardTurn * float64(tick))}))
	}
	return err
}

// walk moves a player in a straight line, as far as the walls allow. The first move joins the world.
func (g *game) walk(id uint64, to geom.Vec) error {
	self, err := g.bodies.Get(id)
	if errors.Is(err, zones.ErrNotFound) {
		return g.bodies.Put(body(id, to, isPlayer))
	}
	snap := g.index.Snapshot()
	defer snap.Release()
	way := geom.Segment(self.Transform.Position, to)
	wall, blocked, err := snap.FirstImpact(way, zones.CastOptions{
		Shape: geom.Sphere(geom.Vec{}, bodyRadius), Filter: g.walls, Volumes: true,
		// One who has joined inside a wall may leave it.
		Test: func(_ zones.Entry, c geom.Contact) (geom.Contact, bool) { return c, c.Distance > 0 },
	})
	if err != nil {
		return err
	}
	if blocked {
		to = way.At(max(0, wall.Distance-0.1)) // clear of the wall, so the next cast meets it again
	}
	return g.bodies.Move(id, geom.Transform{Position: to})
}
