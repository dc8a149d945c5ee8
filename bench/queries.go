package bench

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/simd"
	"github.com/vicinity/vicinity/zones"
)

// queriesAStep is the queries in one step: enough to hide the cost of the clock.
const queriesAStep = 32

// probes returns queries in random places, enough of them to cover the scene
// several times before one repeats.
func probes(s *scene.Scene) []scene.Region {
	return s.Probes(queriesAStep * (8 + len(s.IDs)/8/queriesAStep))
}

// asking makes a side of ask, which appends one query's results to a list.
func asking[Q, R any](name string, queries []Q, ask func([]R, *Q) ([]R, error), digest func(*Q, *R) uint64) *Side {
	var (
		current []Q
		results []R
		ends    [queriesAStep]int
		next    int
	)
	return &Side{
		Name: name,
		prepare: func() error {
			// Copied, since a caller has its own query in the cache.
			current, next = append(current[:0], queries[next:next+queriesAStep]...), (next+queriesAStep)%len(queries)
			return nil
		},
		work: func() (_ int, err error) {
			results = results[:0]
			for i := range current {
				if results, err = ask(results, &current[i]); err != nil {
					return 0, err
				}
				ends[i] = len(results)
			}
			return queriesAStep, nil
		},
		digest: func() (sum uint64, _ error) {
			at := 0
			for i, end := range ends {
				for ; at < end; at++ {
					sum += mix(uint64(i), digest(&current[i], &results[at]))
				}
			}
			return sum, nil
		},
	}
}

// snapshot pins Vicinity's last tick until the match closes.
func (b *setup) snapshot(v *ours) *zones.Snapshot {
	snap := v.Index.Snapshot()
	b.closers = append([]func() error{func() error { snap.Release(); return nil }}, b.closers...)
	return &snap
}

func (b *setup) querying(name string, v *ours, queries []scene.Region) *Side {
	snap := b.snapshot(v)
	return asking(name, queries,
		func(dst []zones.Hit, q *scene.Region) ([]zones.Hit, error) {
			return snap.Append(dst, q.Shape, zones.Filter{})
		},
		func(_ *scene.Region, h *zones.Hit) uint64 { return h.ID })
}

func query(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	queries, tree := probes(v.Scene), peer.NewTree(v.Scene, 0, 1)
	b.Ours = b.querying(ourName, v, queries)
	b.Peer = asking("rtree Search", queries,
		func(dst []uint64, q *scene.Region) ([]uint64, error) { return tree.Append(dst, q), nil },
		func(_ *scene.Region, id *uint64) uint64 { return *id })
	return nil
}

func kernels(b *setup) error {
	plain, err := b.aged(b.start.Clone(), world.Options{NoRegions: true, SIMD: new(simd.Go)})
	if err != nil {
		return err
	}
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	queries := probes(v.Scene)
	b.Ours, b.Peer = b.querying(ourName, v, queries), b.querying("plain Go kernels", plain, queries)
	return nil
}

// nearest compares distances rather than IDs, since the R-tree breaks ties as
// they come.
func nearest(b *setup) error {
	const k = 10
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	s, snap := v.Scene, b.snapshot(v)
	var points []geom.Vec
	for _, r := range probes(s) {
		points = append(points, r.Center())
	}
	var found []zones.Neighbor
	b.Ours = asking(ourName, points,
		func(dst []zones.Neighbor, p *geom.Vec) (_ []zones.Neighbor, err error) {
			found, err = snap.Nearest(found[:0], *p, k, math.Inf(1), zones.Filter{})
			return append(dst, found...), err
		},
		func(_ *geom.Vec, n *zones.Neighbor) uint64 { return math.Float64bits(n.Distance) })

	tree := peer.NewTree(s, 0, 1)
	b.Peer = asking("rtree Nearby", points,
		func(dst []peer.Item, p *geom.Vec) ([]peer.Item, error) { return tree.Nearest(dst, *p, k), nil },
		func(p *geom.Vec, it *peer.Item) uint64 { return math.Float64bits(s.Boxes[it.Slot].Distance(*p)) })
	return nil
}

func pairs(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	unordered := func(a, b uint64) uint64 { return mix(min(a, b), max(a, b)) }
	var found []zones.Pair
	b.Ours = &Side{
		Name: ourName,
		work: func() (int, error) {
			found = found[:0]
			return 1, v.Index.FindPairs(&found, zones.Filter{}).Wait()
		},
		digest: func() (sum uint64, _ error) {
			for _, p := range found {
				sum += unordered(p.A.ID, p.B.ID)
			}
			return sum, nil
		},
	}
	finder := peer.NewPairs(peer.NewTree(v.Scene, 0, 1), goloop.Workers())
	b.Peer = &Side{
		Name: "rtree Search for each box",
		work: func() (int, error) { finder.Find(); return 1, nil },
		digest: func() (sum uint64, _ error) {
			for a, b := range finder.All() {
				sum += unordered(a, b)
			}
			return sum, nil
		},
	}
	return nil
}

// sight has both sides start from a segment's two ends.
func sight(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	segments, snap := b.segments(v.Scene), b.snapshot(v)
	digest := func(_ *[2]geom.Vec, id *uint64) uint64 { return *id }
	b.Ours = asking(ourName, segments, func(dst []uint64, s *[2]geom.Vec) ([]uint64, error) {
		hit, _, err := snap.FirstHit(geom.Segment(s[0], s[1]), zones.Filter{})
		return append(dst, hit.ID), err
	}, digest)

	grid, name := b.sightGrid(v.Scene, func(grid *peer.Sight) {
		for _, s := range segments {
			grid.FirstHit(s[0], s[1])
		}
	})
	b.Peer = asking(name, segments, func(dst []uint64, s *[2]geom.Vec) ([]uint64, error) {
		id, _ := grid.FirstHit(s[0], s[1])
		return append(dst, id), nil
	}, digest)
	return nil
}

// segments returns the ends of random segments, each up to 40 long.
func (b *setup) segments(s *scene.Scene) [][2]geom.Vec {
	rng := rand.New(rand.NewPCG(b.Scene.Seed, 5))
	segments := make([][2]geom.Vec, len(probes(s))*8)
	for i := range segments {
		from := geom.Vec{X: rng.Float64() * s.World.Max.X, Y: rng.Float64() * s.World.Max.Y}
		sin, cos := math.Sincos(rng.Float64() * 2 * math.Pi)
		segments[i] = [2]geom.Vec{from, from.Add(geom.Vec{X: cos, Y: sin}.Scale(40 * rng.Float64()))}
	}
	return segments
}

// sightGrid returns the grid on which some work is fastest, and its name.
func (b *setup) sightGrid(s *scene.Scene, work func(*peer.Sight)) (*peer.Sight, string) {
	cell := b.Cell
	if cell == 0 {
		cell = peer.BestCell(b.ctx, 12, func(cell float64) (_, _ func()) {
			grid := peer.NewSight(s, max(cell, 1))
			return func() {}, func() { work(grid) }
		})
	}
	return peer.NewSight(s, max(cell, 1)), fmt.Sprintf("grid and slab test, cell %.3g", cell)
}
