package bench

import (
	"golang.org/x/sync/errgroup"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

const (
	waitingGoroutines = 2000
	waitsEach         = 4
)

func waiters(b *setup) error      { return waitersMatch(b, 1) }
func waitersMixed(b *setup) error { return waitersMatch(b, 2) }

func waitersMatch(b *setup, writeEvery int) error {
	b.Ours = waitingSide(b, ourName, writeEvery, jobs.Handle.Wait)
	b.Peer = waitingSide(b, "the same with Chan", writeEvery, func(h jobs.Handle) error {
		<-h.Chan()
		return h.Err()
	})
	return nil
}

// waitingSide has many goroutines schedule jobs on one index and wait for each.
// Every writer moves one entry on from where it finds it, so a lost or overlapping
// one shows in the digest. The other jobs read that entry.
func waitingSide(b *setup, name string, writeEvery int, wait func(jobs.Handle) error) *Side {
	index := zones.New(b.scheduler())
	advance := func(e *zones.Editor) error {
		entry, err := e.Get(0)
		if err != nil {
			return err
		}
		return e.Move(0, entry.Box.Translate(geom.Vec{X: 1}))
	}
	look := func(snap zones.Snapshot) error {
		_, err := snap.Get(zones.Hit{})
		return err
	}
	return &Side{
		Name: name,
		prepare: func() error {
			return index.Write(func(e *zones.Editor) error { return e.Put(0, geom.Box{}) }).Wait()
		},
		work: func() (int, error) {
			var all errgroup.Group
			for g := range waitingGoroutines {
				all.Go(func() (err error) {
					for i := g; i < g+waitsEach && err == nil; i++ {
						if i%writeEvery == 0 {
							err = wait(index.Write(advance))
						} else {
							err = wait(index.Read(look))
						}
					}
					return err
				})
			}
			return waitingGoroutines * waitsEach, all.Wait()
		},
		digest: func() (uint64, error) {
			snap := index.Snapshot()
			defer snap.Release()
			entry, err := snap.Get(zones.Hit{})
			return uint64(entry.Box.Min.X), err
		},
	}
}
