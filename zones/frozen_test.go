package zones_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// freeze runs victim until it reaches a point for the nth time, which it must.
// Nobody else may use the index until then. thaw lets it finish.
func (r *rig) freeze(at stall.Point, nth int32, victim func() error) (thaw func()) {
	r.t.Helper()
	var seen atomic.Int32
	frozen, resume, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	cut.Of(r.Index).Hook.Set(func(p stall.Point) {
		if p == at && seen.Add(1) == nth {
			close(frozen)
			<-resume
		}
	})
	go func() { done <- victim() }()
	select {
	case err := <-done:
		r.t.Fatalf("point %d was reached %d times, want %d; error: %v", at, seen.Load(), nth, err)
	case <-frozen:
	}
	wake := sync.OnceFunc(func() { close(resume) })
	r.t.Cleanup(wake)
	return func() {
		wake()
		r.ok(<-done)
	}
}

func (r *rig) fenceAgain() error { return r.Fence(r.tick).Wait() }

// unhindered fails the test if fn fails, or hangs.
func (r *rig) unhindered(fn func() error) {
	r.t.Helper()
	done := make(chan error, 1)
	go func() { done <- fn() }()
	select {
	case err := <-done:
		r.ok(err)
	case <-time.After(time.Minute):
		r.t.Fatal("held up by the frozen goroutine")
	}
}

const crowd = 300 // IDs below this always move together; the victim's are above

// shiftOf returns how far the crowd is from its grid, or an error if the
// snapshot shows it torn.
func shiftOf(snap zones.Snapshot, layer zones.LayerID) (float64, error) {
	shift, n := xOf(snap, zones.Hit{Layer: layer}), 0
	for e, err := range snap.Search(allSpace(), zones.Filter{Layers: zones.Only(layer)}) {
		if err != nil {
			return 0, err
		}
		if e.ID < crowd {
			if n++; e.Box != gridBox(int(e.ID), shift) {
				return 0, fmt.Errorf("%+v is torn from shift %v", e, shift)
			}
		}
	}
	if n != crowd {
		return 0, fmt.Errorf("%d entries of %d", n, crowd)
	}
	return shift, nil
}

func moveCrowd(to anyWriter, shift float64) (err error) {
	for id := range crowd {
		err = errors.Join(err, to.Move(uint64(id), gridBox(id, shift)))
	}
	return err
}

func commitCrowd(b zones.Batch, shift float64) error {
	return errors.Join(moveCrowd(b, shift), b.Commit())
}

func wantShift(x *zones.Index, layer zones.LayerID, want float64) error {
	snap := x.Snapshot()
	defer snap.Release()
	got, err := shiftOf(snap, layer)
	if err == nil && got != want {
		return fmt.Errorf("layer %d is at shift %v, want %v", layer, got, want)
	}
	return err
}

const (
	victimRounds  = 17
	victimSingles = 520 // fill five rings, each twice the last; the fifth widens the shards
)

// everyLockFreeCall is the victim: it passes each lock-free point once a round
// or more, but closes only five rings.
func everyLockFreeCall(x *zones.Index) (err error) {
	for range victimRounds {
		snap := x.Snapshot()
		shift, torn := shiftOf(snap, 0)
		if uint64(shift)+1 != snap.Tick() {
			torn = errors.Join(torn, fmt.Errorf("tick %d shows shift %v", snap.Tick(), shift))
		}
		_, tornVersioned := shiftOf(snap, 1)
		snap.Release()
		dropped, second, kept := x.Batch(), x.Batch(), x.Batch() // a second spare goes on a free list's stack
		err = errors.Join(err, torn, tornVersioned, dropped.Remove(crowd), kept.Enable(crowd), kept.Commit())
		dropped.Discard()
		second.Discard()
	}
	b := x.Batch()
	_, movedAll := b.MoveAll([]uint64{crowd, crowd}, []geom.Box{dotAt(9), dotAt(8)})
	err = errors.Join(err, movedAll, b.Move(crowd, dotAt(0)), b.Add(crowd+1, dotAt(7)), b.Commit())
	for i := range victimSingles {
		err = errors.Join(err, x.Move(crowd, dotAt(float64(i+1))))
	}
	return err
}

func newCrowdRig(t *testing.T) (*rig, *zones.Layer) { return withCrowd(newRig(t)) }

func withCrowd(r *rig) (*rig, *zones.Layer) {
	versioned := r.layer("versioned", zones.Versioned)
	r.fill(r, crowd+1, 0)
	r.fill(versioned, crowd, 0)
	r.step()
	return r, versioned
}

// newBusyRig is newCrowdRig after ticks of so many batches, on so many workers, that
// commits and spare buffers are spread over several lists.
func newBusyRig(t *testing.T) (*rig, *zones.Layer) {
	sched := jobs.New(jobs.WithWorkers(64))
	t.Cleanup(sched.Close)
	r, versioned := withCrowd(&rig{Index: zones.New(sched), t: t, sched: sched})
	for range 2 {
		for range 200 {
			b := r.Batch()
			r.ok(errors.Join(b.Enable(crowd), b.Commit()))
		}
		r.ok(r.fenceAgain())
	}
	return r, versioned
}

func TestFrozenGoroutineStopsNobody(t *testing.T) {
	freezeEachPoint(t, newCrowdRig, 0, stall.FenceBegan)
}

func TestFrozenGoroutineStopsNobodyInABusyIndex(t *testing.T) {
	freezeEachPoint(t, newBusyRig, stall.PoolPopping, stall.RingOrdered)
}

func freezeEachPoint(t *testing.T, build func(*testing.T) (*rig, *zones.Layer), first, end stall.Point) {
	const ticks, sharing = 8, 50
	for at := first; at < end; at++ {
		passes := []int32{1, 2, 3, 5, victimRounds}
		if at == stall.RingClosed {
			passes = passes[:4]
		}
		for _, nth := range passes {
			t.Run(fmt.Sprintf("point %d, pass %d", at, nth), func(t *testing.T) {
				r, versioned := build(t)
				before := r.Stats().Writes
				thaw := r.freeze(at, nth, func() error { return everyLockFreeCall(r.Index) })
				r.unhindered(func() (err error) {
					for tick := 1.0; tick <= ticks; tick++ {
						for range sharing { // through the victim's ring, and around it
							err = errors.Join(err, r.Enable(crowd))
						}
						r.tick++
						err = errors.Join(err, moveCrowd(r, -tick), commitCrowd(r.Batch(), tick), commitCrowd(versioned.Batch(), tick),
							r.Fence(r.tick).Wait(), wantShift(r.Index, 0, tick), wantShift(r.Index, 1, tick))
					}
					return err
				})
				thaw()
				r.step()
				r.wantX(zones.Hit{ID: crowd}, victimSingles)
				r.wantX(zones.Hit{ID: crowd + 1}, 7)
				want := before + uint64(ticks*(sharing+2*crowd)+victimRounds+4+victimSingles)
				if s := r.Stats(); s.Writes != want || s.Rejected != 0 || s.Staged != 0 || s.Snapshots != 0 {
					t.Fatalf("%+v, want %d writes and nothing left over", s, want)
				}
			})
		}
	}
}

func TestFrozenFenceStopsNoReaderOrWriter(t *testing.T) {
	for at := stall.FenceBegan; at < stall.Points; at++ {
		r, versioned := newCrowdRig(t)
		r.ok(commitCrowd(r.Batch(), 1))
		thaw, during, after := r.freeze(at, 1, r.fenceAgain), 0.0, 1.0
		switch at {
		case stall.FenceStarting:
			after = 9
		case stall.Published:
			during = 1
		}
		r.unhindered(func() (err error) {
			for shift := 2.0; shift <= 9; shift++ {
				err = errors.Join(err, commitCrowd(r.Batch(), -shift), moveCrowd(r, shift), commitCrowd(versioned.Batch(), shift),
					wantShift(r.Index, 0, during), wantShift(r.Index, 1, shift))
			}
			r.layer("late", zones.SingleVersion)
			r.Stats()
			return err
		})
		thaw()
		r.ok(errors.Join(wantShift(r.Index, 0, after), wantShift(r.Index, 1, 9)))
		r.step()
		r.ok(wantShift(r.Index, 0, 9))
	}
}

func TestFrozenCommitStopsOnlyItsLayersCommits(t *testing.T) {
	r, versioned := newCrowdRig(t)
	other := r.layer("other", zones.Versioned)
	r.fill(other, crowd, 0)
	thaw := r.freeze(stall.Publishing, 1, func() error { return commitCrowd(versioned.Batch(), 50) })
	r.unhindered(func() (err error) {
		for shift := 1.0; shift <= 8; shift++ {
			err = errors.Join(err, commitCrowd(r.Batch(), shift), commitCrowd(other.Batch(), shift), r.Fence(r.tick).Wait(),
				wantShift(r.Index, 0, shift), wantShift(r.Index, 1, 0), wantShift(r.Index, 2, shift))
		}
		return err
	})
	thaw()
	r.ok(errors.Join(wantShift(r.Index, 0, 8), wantShift(r.Index, 1, 50), wantShift(r.Index, 2, 8)))
}

func TestReleaseDuringAQueryKeepsItsMemory(t *testing.T) {
	r, _ := newCrowdRig(t)
	snap, n := r.Snapshot(), 0
	for e, err := range snap.Search(allSpace(), zones.Filter{Layers: zones.Only(0)}) {
		if n++; n == 1 {
			snap.Release()
			for shift := 1.0; shift < 8; shift++ {
				r.ok(commitCrowd(r.Batch(), shift))
				r.step()
			}
		}
		if sure(e, err).Box != gridBox(int(e.ID), 0) {
			t.Fatalf("%+v was read from recycled memory", e)
		}
	}
	if held := r.Stats().Snapshots; n != crowd+1 || held != 0 {
		t.Fatalf("%d entries, and %d snapshots still held", n, held)
	}
}

// Batches, transactions, fences and snapshots all race, with no hook to slow them.
func TestReadersNeverSeeHalfABatch(t *testing.T) {
	r, versioned := newCrowdRig(t)
	var stop atomic.Bool
	var all sync.WaitGroup
	defer all.Wait()
	defer stop.Store(true)
	repeat := func(fn func(i int) error) {
		all.Go(func() {
			for i := 0; !stop.Load(); i++ {
				if err := fn(i); err != nil && !errors.Is(err, zones.ErrConflict) {
					t.Error(err)
					return
				}
				time.Sleep(20 * time.Microsecond)
			}
		})
	}
	shared := r.Snapshot()
	for range 2 {
		repeat(func(i int) error {
			if r.Stats().Staged > 4*crowd { // or on a slow machine each fence has more to do than the last
				return nil
			}
			return commitCrowd(r.Batch(), float64(i%7*100))
		})
		repeat(func(i int) error { return commitCrowd(versioned.Batch(), float64(i%7*100)) })
		repeat(func(i int) error { return versioned.Put(crowd+uint64(i%50), geom.Rect(0, 0, 1, float64(i))) })
		repeat(func(i int) error {
			snap := shared
			if i%4 != 0 {
				snap = r.Snapshot()
				defer snap.Release()
			}
			_, err := shiftOf(snap, zones.LayerID(i%3%2))
			return err
		})
	}
	for range scaled(1000) {
		r.ok(commitCrowd(r.Batch(), 0))
		r.step()
	}
}

func TestTransactionsLoseNoUpdate(t *testing.T) {
	r := newRig(t)
	l := r.layer("counter", zones.Versioned)
	r.ok(l.Add(1, dotAt(0)))
	counter, each := zones.Hit{ID: 1, Layer: l.ID()}, scaled(2000)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for done := 0; done < each; {
				b := l.Batch()
				snap := r.Snapshot()
				err := errors.Join(b.Move(1, dotAt(xOf(snap, counter)+1)), b.Commit())
				if snap.Release(); err == nil {
					done++
				} else if !errors.Is(err, zones.ErrConflict) {
					t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
	r.wantX(counter, float64(4*each))
}

// Each write is legal only after the one before it, so a fence that takes them
// out of order, or with a gap, rejects one.
func TestOneGoroutinesWritesKeepTheirOrder(t *testing.T) {
	r := newRig(t)
	const writers = 4
	rounds := scaled(20_000)
	var running atomic.Int32
	running.Store(writers)
	for id := range uint64(writers) {
		go func() {
			defer running.Add(-1)
			for i := range rounds {
				err := r.Add(id, dotAt(1))
				b := r.Batch()
				err = errors.Join(err, b.Move(id, dotAt(2)), b.Remove(id), b.Commit(), r.Add(id, dotAt(3)), r.Remove(id))
				if err != nil {
					t.Errorf("round %d: %v", i, err)
					return
				}
			}
		}()
	}
	for running.Load() > 0 {
		r.step()
		snap := r.Snapshot()
		if n := sure(snap.Count(dotAt(2).Shape(), zones.Filter{})); n != 0 {
			t.Error("saw the middle of a batch")
		}
		snap.Release()
	}
	r.step()
	if s := r.Stats(); s.Rejected != 0 || s.Entries != 0 || s.Writes != uint64(5*writers*rounds) {
		t.Fatalf("%+v", s)
	}
}

// The key's check falls due while the entry still shows, and must not be its last.
func TestKeyIsForgottenAfterAFrozenRemoval(t *testing.T) {
	for name, remove := range map[string]func(*zones.Layer, uint64) error{
		"single": (*zones.Layer).Remove,
		"batch": func(l *zones.Layer, id uint64) error {
			b := l.Batch()
			return errors.Join(b.Remove(id), b.Commit())
		},
	} {
		r := newRig(t)
		l := r.layer("fleet", zones.Versioned)
		keys := sure(zones.NewKeys[string](r.Index, l.ID()))
		r.ok(keys.Place("van", dotAt(1)))
		id, _ := keys.ID("van")
		thaw := r.freeze(stall.Publishing, 1, func() error { return remove(l, id) })
		r.steps(2*goneKept + 2)
		thaw()
		if r.steps(goneKept); keys.Len() != 1 {
			t.Errorf("%s: the key was forgotten too soon", name)
		}
		if r.step(); keys.Len() != 0 {
			t.Errorf("%s: the key is still known", name)
		}
	}
}
