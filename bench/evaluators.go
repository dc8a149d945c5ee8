package bench

import (
	"math"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// farSight holds about 5,000 entities at the swarm's density.
const farSight = 400

func views(b *setup) error         { return viewsMatch(b, 0, false) }
func viewsNearest(b *setup) error  { return viewsMatch(b, 10, false) }
func viewsOccluded(b *setup) error { return viewsMatch(b, 0, true) }

// viewsMatch has both sides read every result afterwards, on all cores, as a server would.
func viewsMatch(b *setup, nearest int, occluded bool) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	var walls *peer.Walls
	var filter zones.Filter
	var occluders *zones.Filter
	if occluded {
		boxes, layer, err := addWalls(v.World, v.Scene)
		if err != nil {
			return err
		}
		walls, filter, occluders = peer.NewWalls(v.Scene, boxes, 64), zones.Filter{Layers: zones.Only(zones.DefaultLayer)}, &zones.Filter{Layers: zones.Only(layer)}
		if err := v.Index.Fence(v.LastTick()).Wait(); err != nil {
			return err
		}
	}
	observers := fov.New(v.Index)
	for i, r := range v.Scene.Regions {
		o := fov.Observer{Shape: geom.Circle(geom.Vec{}, r.Radius), Follow: &zones.Hit{ID: v.IDs[i]}, Filter: filter, Occluders: occluders}
		if nearest > 0 {
			o.Shape, o.Nearest, o.SkipFollowed = geom.Circle(geom.Vec{}, farSight), nearest, true
		}
		if err := observers.Put(uint64(i), o); err != nil {
			return err
		}
	}
	note := func(sum, id uint64, box *geom.Box, appeared, moved bool) uint64 {
		if sum = 3*sum + id + math.Float64bits(box.Max.Y); appeared {
			return sum + 1
		} else if moved {
			return sum + 2
		}
		return sum
	}
	sums, peerSums := make([]uint64, len(v.Scene.Regions)), make([]uint64, len(v.Scene.Regions))
	read := func(r jobs.Range) error {
		for i := r.Lo; i < r.Hi; i++ {
			result, err := observers.Result(uint64(i))
			if err != nil {
				return err
			}
			var sum uint64
			for j := range result.Seen {
				s := &result.Seen[j]
				sum = note(sum, s.ID, &s.Box, s.Change == fov.Appeared, s.Change == fov.Moved)
			}
			for _, h := range result.Disappeared {
				sum = 3*sum + h.ID
			}
			sums[i] = sum
		}
		return nil
	}
	evaluate := func(tick uint64) error { return v.Sched.For(len(sums), read, observers.Evaluate(tick)).Wait() }
	b.Ours = v.then(evaluate)
	b.Peer, _ = tuned(b, v, "grid", 20,
		func(s *scene.Scene, cell float64) *peer.Views {
			g := peer.NewViews(s, cell, b.workers)
			g.Nearest, g.Reach, g.Walls = nearest, farSight, walls
			return g
		},
		func(g *peer.Views) {
			g.Tick(nil)
			goloop.For(b.workers, len(g.Results), 256, func(_, lo, hi int) {
				for i := lo; i < hi; i++ {
					var sum uint64
					for j := range g.Results[i].Seen {
						s := &g.Results[i].Seen[j]
						sum = note(sum, s.ID, &s.Box, s.Appeared, s.Moved)
					}
					for _, id := range g.Results[i].Disappeared {
						sum = 3*sum + id
					}
					peerSums[i] = sum
				}
			})
		})
	b.Ours.digest, b.Peer.digest = digestList(sums), digestList(peerSums)
	return evaluate(v.LastTick())
}

func pairEvents(moving float64) func(*setup) error {
	return func(b *setup) error {
		v, err := b.aged(b.start, world.Options{NoRegions: true})
		if err != nil {
			return err
		}
		v.Moving = moving
		pairs, err := trigger.NewPairs(v.Index, trigger.PairOptions{})
		if err != nil {
			return err
		}
		b.Ours = v.then(func(tick uint64) error { return pairs.Evaluate(tick).Wait() })
		b.Ours.digest = func() (sum uint64, _ error) {
			for e := range pairs.Events() {
				sum += mix(e.A.ID<<32|e.B.ID, uint64(e.Kind))
			}
			return sum, nil
		}
		var grid *peer.Contacts
		b.Peer, grid = tuned(b, v, "grid, sort and diff", 14,
			func(s *scene.Scene, cell float64) *peer.Contacts { return peer.NewContacts(s, cell, b.workers) },
			func(g *peer.Contacts) { g.Tick(nil) })
		b.Peer.digest = func() (sum uint64, _ error) {
			for kind, list := range map[trigger.Kind][]uint64{trigger.Enter: grid.Entered, trigger.Leave: grid.Left} {
				for _, pair := range list {
					sum += mix(pair, uint64(kind))
				}
			}
			return sum, nil
		}
		return pairs.Evaluate(v.LastTick()).Wait()
	}
}
