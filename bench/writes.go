package bench

import (
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/rtree"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/goloop"
	"github.com/vicinity/vicinity/zones"
)

// digestWritten sums up what an index holds where a few of the writes went.
// search calls back with each entry's ID and lowest corner on the ground.
func digestWritten(w *scene.Writes, search func(b *geom.Box, found func(id uint64, lo [2]float64)) error) (sum uint64, err error) {
	samples := min(len(w.IDs), 32)
	for part := range samples {
		i, _ := goloop.Part(part, samples, len(w.IDs))
		err = errors.Join(err, search(&w.Boxes[i], func(id uint64, lo [2]float64) {
			sum += mix(mix(id, math.Float64bits(lo[0])), math.Float64bits(lo[1]))
		}))
	}
	return sum, err
}

func digestIndex(s *scene.Scene, index *zones.Index, w *scene.Writes) (uint64, error) {
	snap := index.Snapshot()
	defer snap.Release()
	var hits []zones.Hit
	return digestWritten(w, func(b *geom.Box, found func(uint64, [2]float64)) (err error) {
		if hits, err = snap.Append(hits[:0], b.Shape(), zones.Filter{}); err != nil {
			return err
		}
		for _, h := range hits {
			e, err := snap.Get(h)
			if err != nil {
				return err
			}
			lo, _ := s.Ground(&e.Box)
			found(h.ID, lo)
		}
		return nil
	})
}

func digestTree(s *scene.Scene, tree *rtree.RTreeG[peer.Item], w *scene.Writes) (uint64, error) {
	return digestWritten(w, func(b *geom.Box, found func(uint64, [2]float64)) error {
		lo, hi := s.Ground(b)
		tree.Search(lo, hi, func(lo, _ [2]float64, it peer.Item) bool {
			if scene.Touch(b, &s.Boxes[it.Slot]) {
				found(it.ID, lo)
			}
			return true
		})
		return nil
	})
}

// writers makes two sides that lack only their work: Vicinity, and an R-tree on
// a copy of its scene.
func (b *setup) writers(v *ours, peerName string) (*sceneCopy, *peer.Tree) {
	f := &sceneCopy{Scene: v.Clone()}
	tree := peer.NewTree(f.Scene, 0, 1)
	b.Ours = &Side{Name: ourName, prepare: v.step, digest: func() (uint64, error) {
		return digestIndex(v.Scene, v.Index, &v.changes.Moved)
	}}
	b.Peer = &Side{Name: peerName, prepare: f.step, digest: func() (uint64, error) {
		return digestTree(f.Scene, &tree.Index, &f.changes.Moved)
	}}
	return f, tree
}

// respawnApart takes a churning scene's other changes out of the timing, for the
// cases that are about moves.
func (b *setup) respawnApart(v *ours, f *sceneCopy, tree *peer.Tree) {
	b.Ours.prepare = func() error {
		v.changes = v.Step()
		rest := *v.changes
		if rest.Moved = (scene.Writes{}); rest.Len() == 0 {
			return nil
		}
		return v.Apply(&rest)
	}
	b.Peer.prepare = func() error {
		f.changes = f.Step()
		tree.Respawn(f.changes)
		return nil
	}
}

func fenceSparse(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	v.Moving = sparse
	f, tree := b.writers(v, "rtree")
	b.Ours.work = func() (int, error) { return 1, v.Apply(v.changes) }
	b.Peer.work = func() (int, error) { tree.Apply(f.changes); return 1, nil }
	return nil
}

// callFromMany has 5,000 goroutines make the n calls between them, and gives the first error.
func callFromMany(n int, call func(i int) error) error {
	const goroutines = 5000
	var wg sync.WaitGroup
	var failure atomic.Pointer[error]
	for g := range goroutines {
		lo, hi := goloop.Part(g, goroutines, n)
		wg.Go(func() {
			for i := lo; i < hi; i++ {
				if err := call(i); err != nil {
					failure.CompareAndSwap(nil, new(err))
					return
				}
			}
		})
	}
	wg.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// singleWrites fences at 60 Hz while the goroutines write, and once more at the end.
func singleWrites(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true})
	if err != nil {
		return err
	}
	f, tree := b.writers(v, "rtree behind a mutex")
	b.respawnApart(v, f, tree)
	b.Ours.work = func() (int, error) {
		moved, nothing := &v.changes.Moved, new(scene.Changes)
		clock := time.NewTicker(time.Second / 60)
		defer clock.Stop()
		done := make(chan error, 1)
		go func() {
			done <- callFromMany(len(moved.IDs), func(i int) error { return v.Index.Move(moved.IDs[i], moved.Boxes[i]) })
		}()
		for {
			select {
			case err := <-done:
				return len(moved.IDs), errors.Join(err, v.Apply(nothing))
			case <-clock.C:
				if err := v.Apply(nothing); err != nil {
					return 0, errors.Join(err, <-done)
				}
			}
		}
	}
	var mu sync.Mutex
	b.Peer.work = func() (int, error) {
		moved := &f.changes.Moved
		return len(moved.IDs), callFromMany(len(moved.IDs), func(i int) error {
			mu.Lock()
			defer mu.Unlock()
			tree.Move(moved, i)
			return nil
		})
	}
	return nil
}

// commit makes each move visible by itself. A step has enough of them for the
// layer's periodic upkeep to fall into the mean.
func commit(b *setup) error {
	v, err := b.aged(b.start, world.Options{NoRegions: true, Versioned: true})
	if err != nil {
		return err
	}
	v.Moving = min(1, 512/float64(len(v.IDs)))
	f, tree := b.writers(v, "rtree Copy and Replace")
	b.respawnApart(v, f, tree)
	b.Ours.work = func() (int, error) {
		moved := &v.changes.Moved
		for i, id := range moved.IDs {
			if err := v.Layer.Move(id, moved.Boxes[i]); err != nil {
				return 0, err
			}
		}
		return len(moved.IDs), nil
	}
	var published atomic.Pointer[rtree.RTreeG[peer.Item]]
	b.Peer.work = func() (int, error) {
		moved := &f.changes.Moved
		for i := range moved.IDs {
			tree.Move(moved, i)
			published.Store(tree.Index.Copy())
		}
		return len(moved.IDs), nil
	}
	return nil
}

// rebuild fills an empty index. There is nothing to age.
func rebuild(b *setup) error {
	s := b.start
	all := s.All()
	v := &ours{sceneCopy: sceneCopy{Scene: s}}
	closeLast := func() error {
		if v.World == nil {
			return nil
		}
		return v.Close()
	}
	b.closers = append(b.closers, closeLast)
	b.finalChecks = append(b.finalChecks, func() error {
		if v.World == nil {
			return nil
		}
		return v.checkEntries()
	})
	b.Ours = &Side{
		Name: ourName,
		prepare: func() (err error) {
			if err = closeLast(); err == nil {
				v.World, err = world.New(s, world.Options{NoRegions: true})
			}
			runtime.GC() // so that the last build's memory serves again, as for the peer
			return err
		},
		work:   func() (int, error) { return 1, v.Apply(s.Load()) },
		digest: func() (uint64, error) { return digestIndex(s, v.Index, &all) },
	}
	var tree rtree.RTreeG[peer.Item]
	b.Peer = &Side{
		Name:    "rtree Insert",
		prepare: func() error { tree.Clear(); runtime.GC(); return nil },
		work: func() (int, error) {
			for slot, id := range s.IDs {
				lo, hi := s.Ground(&s.Boxes[slot])
				tree.Insert(lo, hi, peer.Item{ID: id, Slot: uint64(slot)})
			}
			return 1, nil
		},
		digest: func() (uint64, error) { return digestTree(s, &tree, &all) },
	}
	return nil
}
