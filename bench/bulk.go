package bench

import (
	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// bulkShapes gives both sides their shapes ready made. Only Vicinity's lists are sorted.
func bulkShapes(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	shapes, lists := make([]geom.Shape, len(v.Scene.Regions)), new(zones.Lists)
	b.Ours = v.then(func(uint64) error { return v.Index.FindInShapes(lists, shapes, zones.Filter{}).Wait() })
	b.Ours.prepare = func() error {
		err := v.step()
		for i := range shapes {
			shapes[i] = v.Scene.Regions[i].Shape
		}
		return err
	}
	var grid *peer.Shapes
	b.Peer, grid = tuned(b, v, "grid", 20,
		func(s *scene.Scene, cell float64) *peer.Shapes { return peer.NewShapes(s, cell, b.workers) },
		func(g *peer.Shapes) { g.Tick(nil) })
	b.Ours.digest = digestLists(len(shapes), lists.IDs)
	b.Peer.digest = digestLists(len(shapes), func(i int) []uint64 { return grid.Lists[i] })
	return nil
}

// bulkRays is sight with all the segments at once, on all cores.
func bulkRays(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	segments, lists := b.segments(v.Scene), new(zones.Lists)
	rays := make([]geom.Ray, len(segments))
	b.Ours = &Side{Name: ourName, digest: digestLists(len(rays), lists.IDs), work: func() (int, error) {
		made := v.Sched.For(len(rays), func(r jobs.Range) error {
			for i := r.Lo; i < r.Hi; i++ {
				rays[i] = geom.Segment(segments[i][0], segments[i][1])
			}
			return nil
		})
		return len(rays), v.Index.FindOnRays(lists, rays, 1, zones.Filter{}, made).Wait()
	}}

	hits, found := make([]uint64, len(segments)), make([]bool, len(segments))
	cast := func(grid *peer.Sight) {
		goloop.For(b.workers, len(segments), 1024, func(_, lo, hi int) {
			for i := lo; i < hi; i++ {
				hits[i], found[i] = grid.FirstHit(segments[i][0], segments[i][1])
			}
		})
	}
	grid, name := b.sightGrid(v.Scene, cast)
	b.Peer = &Side{Name: name, work: func() (int, error) { cast(grid); return len(segments), nil }}
	b.Peer.digest = digestLists(len(segments), func(i int) []uint64 {
		if !found[i] {
			return nil
		}
		return hits[i : i+1]
	})
	return nil
}

// digestLists does not depend on the order within a list.
func digestLists(n int, list func(i int) []uint64) func() (uint64, error) {
	return func() (sum uint64, _ error) {
		for i := range n {
			for _, id := range list(i) {
				sum += mix(uint64(i), id)
			}
		}
		return sum, nil
	}
}
