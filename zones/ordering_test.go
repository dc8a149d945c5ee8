package zones_test

import (
	"errors"
	"testing"
	"time"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Each test here stops a goroutine between two steps, and fails if they are swapped.

func TestFencePinsItsWorldBeforePublishingIt(t *testing.T) {
	r, versioned := newCrowdRig(t)
	regions := trigger.NewRegions(r.Index)
	sure(regions.Create(trigger.Region{Shape: gridBox(0, 1000).Shape()}))
	r.ok(commitCrowd(versioned.Batch(), 1000)) // a version that no earlier fence has pinned
	thaw := r.freeze(stall.Published, 1, r.fenceAgain)
	for shift := range 4 {
		r.ok(commitCrowd(versioned.Batch(), float64(shift)))
	}
	thaw()
	r.ok(regions.Evaluate(r.tick).Wait())
	entered := 0
	for range regions.Events() {
		entered++
	}
	if entered != 1 {
		t.Errorf("%d entered, want 1: the fence's world was written over", entered)
	}
}

func TestFenceReadsTheClockBeforeListingLayers(t *testing.T) {
	r := newRig(t)
	thaw := r.freeze(stall.FenceStarting, 1, r.fenceAgain)
	late := r.layer("late", zones.SingleVersion)
	r.ok(errors.Join(late.Put(1, dotAt(1)), r.Put(2, dotAt(2))))
	thaw()
	r.wantX(zones.Hit{ID: 2}, 2)
	r.wantX(zones.Hit{ID: 1, Layer: late.ID()}, 1)
}

func TestLayerIsInTheWorldBeforeItIsListed(t *testing.T) {
	r := newRig(t)
	thaw := r.freeze(stall.Publishing, 1, func() error {
		_, err := r.AddLayer(zones.LayerOptions{Name: "late"})
		return err
	})
	r.step()
	thaw()
}

func TestCommitPublishesBeforeItCountsTransactions(t *testing.T) {
	r, versioned := newCrowdRig(t)
	thaw := r.freeze(stall.Publishing, 1, func() error { return versioned.Move(0, dotAt(1)) })
	b := versioned.Batch()
	thaw()
	r.is(errors.Join(b.Move(0, dotAt(2)), b.Commit()), zones.ErrConflict)
}

func TestTransactionStaysOpenUntilItHasTheLock(t *testing.T) {
	r, versioned := newCrowdRig(t)
	b := versioned.Batch()
	r.ok(b.Move(0, dotAt(2)))
	thaw := r.freeze(stall.Publishing, 1, func() error { return versioned.Move(0, dotAt(1)) })
	committed := make(chan error)
	go func() { committed <- b.Commit() }()
	time.Sleep(10 * time.Millisecond) // to reach the lock; if it has not, the outcome is the same
	thaw()
	r.is(<-committed, zones.ErrConflict)
}

// A refused write can be the one that folds a full log into a new version. Were that
// not published, the next write would reuse the version that the root still shows.
func TestRefusedCommitPublishesItsVersion(t *testing.T) {
	const logSize = 512
	r, versioned := newCrowdRig(t)
	r.ok(commitCrowd(versioned.Batch(), 1)) // a version that no fence has pinned
	for range logSize {
		r.ok(versioned.Enable(0))
	}
	r.is(versioned.Remove(crowd), zones.ErrNotFound)
	thaw := r.freeze(stall.Publishing, 1, func() error { return commitCrowd(versioned.Batch(), 2) })
	r.ok(wantShift(r.Index, 1, 1))
	thaw()
}

func TestSingleWriteReadsTheHeadBeforeTheTail(t *testing.T) {
	r := newRig(t)
	r.ok(r.Put(1, dotAt(1)))
	thaw := r.freeze(stall.RingLoaded, 1, func() error { return r.Put(1, dotAt(3)) })
	r.ok(r.Put(1, dotAt(2)))
	r.step()
	cut.Of(r.Index).Hook.Set(func(p stall.Point) {
		if p == stall.RingClosed {
			t.Error("an empty ring was taken for full")
		}
	})
	thaw()
}

func TestPinIsEmptiedBeforeItIsFreed(t *testing.T) {
	r, _ := newCrowdRig(t)
	hook := &cut.Of(r.Index).Hook
	var held []zones.Snapshot
	hook.Set(func(p stall.Point) {
		if p == stall.PinCleared {
			for hook.Set(nil); len(held) < 5000; { // enough to take every free slot
				held = append(held, r.Snapshot())
			}
		}
	})
	r.Snapshot().Release()
	if n := r.Stats().Snapshots; n != len(held) {
		t.Errorf("%d of %d snapshots are pinned", n, len(held))
	}
}
