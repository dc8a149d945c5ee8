package bench

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/internal/latency"
	"github.com/vicinity/vicinity/zones"
)

const (
	callers      = 4
	callInterval = time.Millisecond
)

// queryLatency times queries from other goroutines while ticks run back to back.
func queryLatency(b *setup) error {
	v, err := b.aged(b.start, world.Options{})
	if err != nil {
		return err
	}
	queries := probes(v.Scene)
	b.Ours = v.ticking(ourName)
	var hits [callers][]zones.Hit
	b.Ours.takeCalls(queries, func(caller int, q *scene.Region) (err error) {
		snap := v.Index.Snapshot()
		defer snap.Release()
		hits[caller], err = snap.Append(hits[caller][:0], q.Shape, zones.Filter{})
		return err
	})

	f := &sceneCopy{Scene: v.Clone()}
	tree := peer.NewTree(f.Scene, 0, b.workers)
	tree.Evaluate(nil)
	var mu sync.RWMutex
	b.Peer = ticking("rtree behind an RWMutex", f, tree)
	b.Peer.prepare = nil
	b.Peer.work = func() (int, error) {
		// Callers must see whole ticks, as they do in a snapshot, so the lock
		// covers all of the writes. They share the tree with the evaluation.
		if !f.Is3D {
			f.changes = f.Step()
		}
		mu.Lock()
		if f.Is3D {
			f.changes = f.Step() // queries in 3D read the scene's boxes too
		}
		tree.Apply(f.changes)
		mu.Unlock()
		tree.Evaluate(nil)
		return 1, nil
	}
	var ids [callers][]uint64
	b.Peer.takeCalls(queries, func(caller int, q *scene.Region) error {
		mu.RLock()
		defer mu.RUnlock()
		ids[caller] = tree.Append(ids[caller][:0], q)
		return nil
	})
	return nil
}

// takeCalls has goroutines make paced calls during the side's turns, and makes
// their latency the side's figure.
func (s *Side) takeCalls(queries []scene.Region, call func(caller int, q *scene.Region) error) {
	s.calls = latency.New()
	var asked atomic.Uint32
	s.around = func() func() error {
		var (
			stop  atomic.Bool
			wg    sync.WaitGroup
			times [callers]*latency.Histogram
			errs  [callers]error
		)
		for c := range callers {
			times[c] = latency.New()
			wg.Go(func() {
				for errs[c] == nil {
					q := &queries[asked.Add(1)%uint32(len(queries))]
					start := time.Now()
					errs[c] = call(c, q)
					times[c].AddPaced(time.Since(start), callInterval)
					if stop.Load() {
						return
					}
					time.Sleep(callInterval)
				}
			})
		}
		return func() error {
			stop.Store(true)
			wg.Wait()
			for _, t := range times {
				s.calls.Merge(t)
			}
			return errors.Join(errs[:]...)
		}
	}
}
