package bench

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
)

// sparse is the share of the entities that move in the sparse cases.
const sparse = 0.01

func (v *ours) ticking(name string) *Side {
	return &Side{
		Name: name, prepare: v.step,
		work:   func() (int, error) { return 1, v.Tick(v.changes) },
		digest: func() (uint64, error) { return v.digestEvents(), nil },
	}
}

// ticking takes a peer that already knows who is inside each region.
func ticking(name string, f *sceneCopy, t peer.Ticker) *Side {
	return &Side{
		Name: name, prepare: f.step,
		work:   func() (int, error) { t.Tick(f.changes); return 1, nil },
		digest: func() (uint64, error) { return digestEvents(t.Events()), nil },
	}
}

// tickAgainst sets whole ticks against a peer built on a copy of the aged scene.
func (b *setup) tickAgainst(build func(*scene.Scene) (string, peer.Ticker)) error {
	v, err := b.aged(b.start, world.Options{Workers: b.workers})
	if err != nil {
		return err
	}
	f := &sceneCopy{Scene: v.Clone()}
	name, t := build(f.Scene)
	t.Tick(new(scene.Changes))
	b.Ours, b.Peer = v.ticking(ourName), ticking(name, f, t)
	return nil
}

func tickPlain(b *setup) error {
	return b.tickAgainst(func(s *scene.Scene) (string, peer.Ticker) {
		return "rtree", peer.NewTree(s, 0, b.workers)
	})
}

func tickMargin(b *setup) error {
	return b.tickAgainst(func(s *scene.Scene) (string, peer.Ticker) {
		margin := b.Margin
		if margin == 0 {
			margin = peer.BestMargin(b.ctx, s, b.workers)
		}
		return fmt.Sprintf("rtree, margin %.3g", margin), peer.NewTree(s, margin, b.workers)
	})
}

func tickGrid(b *setup) error {
	return b.tickAgainst(func(s *scene.Scene) (string, peer.Ticker) {
		layout := peer.BestGrid(b.ctx, s, b.workers, b.Cell)
		name := "grid"
		if layout.Packed {
			name = "packed grid"
		}
		return fmt.Sprintf("%s, cell %.3g", name, layout.Cell), peer.NewGrid(s, layout, b.workers)
	})
}

func tickRoom(b *setup) error {
	b.workers = 1
	if err := tickGrid(b); err != nil {
		return err
	}
	b.Ours.procs, b.Peer.procs = 1, 1
	return nil
}

func borders(moving float64) func(*setup) error {
	return func(b *setup) error {
		b.start.Moving = moving
		return b.tickAgainst(func(s *scene.Scene) (string, peer.Ticker) {
			return "rtree of rings, edges by height", peer.NewBorders(s, b.workers)
		})
	}
}

// tickCalls shows what it costs not to have IDs and boxes in slices.
func tickCalls(b *setup) error {
	each, err := b.aged(b.start.Clone(), world.Options{OneByOne: true})
	if err != nil {
		return err
	}
	all, err := b.aged(b.start, world.Options{})
	if err != nil {
		return err
	}
	b.Ours, b.Peer = all.ticking(ourName), each.ticking("one Move for each entity")
	return nil
}

func tickSparse(b *setup) error {
	b.start.Moving = sparse
	return b.tickAgainst(func(s *scene.Scene) (string, peer.Ticker) {
		return "rtree of fences", peer.NewFences(s, b.workers)
	})
}

// region times the evaluation alone.
func region(b *setup) error {
	v, err := b.aged(b.start, world.Options{Workers: 1})
	if err != nil {
		return err
	}
	f := &sceneCopy{Scene: v.Clone()}
	tree := peer.NewTree(f.Scene, 0, 1)
	tree.Evaluate(nil)
	regions := len(f.Regions)

	b.Ours, b.Peer = v.ticking(ourName), ticking("rtree and a map", f, tree)
	b.Ours.procs, b.Peer.procs = 1, 1
	b.Ours.prepare = func() error { return errors.Join(v.step(), v.Apply(v.changes)) }
	b.Ours.work = func() (int, error) { return regions, v.Evaluate() }
	b.Peer.prepare = func() error { tree.Apply(f.Step()); return nil }
	b.Peer.work = func() (int, error) { tree.Evaluate(nil); return regions, nil }
	return nil
}

// scaling limits the cores as well as the workers, or the goroutine that waits
// for the tick would lend it one more.
func scaling(b *setup) error {
	one, err := b.aged(b.start.Clone(), world.Options{Workers: 1})
	if err != nil {
		return err
	}
	many, err := b.aged(b.start, world.Options{Workers: b.workers})
	if err != nil {
		return err
	}
	b.Ours, b.Peer = many.ticking(ourName), one.ticking("one worker")
	b.Ours.procs, b.Peer.procs = b.workers, 1
	b.serial = func() (float64, error) { return serialShare(many.Sched, b.Ours) }
	return nil
}
