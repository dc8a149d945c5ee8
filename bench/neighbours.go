package bench

import (
	"fmt"
	"math"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// reach holds about ten neighbours at the swarm's density.
const reach = 18

// tuned returns a side that ticks a peer, made with its best cell size, on a copy of
// v's scene. The peer has ticked once already.
func tuned[P any](b *setup, v *ours, name string, guess float64, build func(*scene.Scene, float64) P, tick func(P)) (*Side, P) {
	cell, trial := b.Cell, v.Clone()
	if cell == 0 {
		cell = peer.BestCell(b.ctx, guess, func(cell float64) (step, work func()) {
			p := build(trial, cell)
			return func() { trial.Step() }, func() { tick(p) }
		})
	}
	f := &sceneCopy{Scene: v.Clone()}
	p := build(f.Scene, cell)
	tick(p)
	return &Side{Name: fmt.Sprintf("%s, cell %.3g", name, cell), prepare: f.step, work: func() (int, error) { tick(p); return 1, nil }}, p
}

// then returns a side whose tick is staging, the fence, and more.
func (v *ours) then(more func(tick uint64) error) *Side {
	return &Side{Name: ourName, prepare: v.step, work: func() (int, error) {
		if err := v.Apply(v.changes); err != nil {
			return 0, err
		}
		return 1, more(v.LastTick())
	}}
}

func neighbours(k int) func(*setup) error {
	return func(b *setup) error {
		v, err := b.aged(b.start, world.Options{NoRegions: true})
		if err != nil {
			return err
		}
		search, lists := zones.NeighborOptions{Within: reach}, new(zones.Lists)
		if k > 0 {
			search = zones.NeighborOptions{Within: math.Inf(1), K: k}
		}
		b.Ours = v.then(func(uint64) error { return v.Index.FindNeighbors(lists, search).Wait() })
		b.Ours.digest = func() (sum uint64, _ error) {
			for i := range lists.Len() {
				for _, id := range lists.IDs(i) {
					sum += mix(lists.Entry(i).ID, id)
				}
			}
			return sum, nil
		}

		var grid *peer.Neighbours
		b.Peer, grid = tuned(b, v, "grid", reach,
			func(s *scene.Scene, cell float64) *peer.Neighbours {
				return peer.NewNeighbours(s, cell, b.workers, reach, k)
			},
			func(g *peer.Neighbours) { g.Tick(nil) })
		b.Peer.digest = func() (sum uint64, _ error) {
			for id, list := range grid.All {
				for _, other := range list {
					if other != id {
						sum += mix(id, other)
					}
				}
			}
			return sum, nil
		}
		return nil
	}
}

// neighbourCalls has both sides use each list at once, by summing it.
func neighbourCalls(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	sums, peerSums, found := make([]uint64, len(v.IDs)), make([]uint64, len(v.IDs)), make([][]zones.Hit, v.Workers)
	ask := func(r jobs.Range) (err error) {
		snap, hits := v.Index.Snapshot(), found[r.Worker]
		defer snap.Release()
		for slot := r.Lo; slot < r.Hi && err == nil; slot++ {
			hits, err = snap.Append(hits[:0], geom.Circle(v.Boxes[slot].Min, reach), zones.Filter{})
			var sum uint64
			for _, h := range hits {
				sum += h.ID
			}
			sums[slot] = sum
		}
		found[r.Worker] = hits
		return err
	}
	b.Ours = v.then(func(uint64) error { return v.Sched.For(len(v.IDs), ask).Wait() })
	b.Peer, _ = tuned(b, v, "grid", reach,
		func(s *scene.Scene, cell float64) *peer.Neighbours {
			return peer.NewNeighbours(s, cell, b.workers, reach, 0)
		},
		func(g *peer.Neighbours) {
			g.TickByRow(func(slot int, ids []uint64) {
				var sum uint64
				for _, id := range ids {
					sum += id
				}
				peerSums[slot] = sum
			})
		})
	b.Ours.digest, b.Peer.digest = digestList(sums), digestList(peerSums)
	return nil
}

func digestList(values []uint64) func() (uint64, error) {
	return func() (sum uint64, _ error) {
		for i, value := range values {
			sum += mix(uint64(i), value)
		}
		return sum, nil
	}
}
