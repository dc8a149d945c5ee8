package zones_test

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/zones"
)

var interruptions = map[string]func(){"panic": func() { panic("interrupted") }, "Goexit": runtime.Goexit}

// interrupt runs victim as a job, and calls stop at the nth point that it passes.
// It reports whether there were that many.
func (r *rig) interrupt(nth int32, stop func(), victim func() error) bool {
	var seen atomic.Int32
	hook := &cut.Of(r.Index).Hook
	defer hook.Set(nil)
	hook.Set(func(stall.Point) {
		if seen.Add(1) == nth {
			stop()
		}
	})
	err := r.sched.Go(victim).Wait()
	if reached := seen.Load() >= nth; reached == (err == nil) {
		r.t.Fatalf("reached step %d: %v, with error %v", nth, reached, err)
	}
	return err != nil
}

// Each way of writing moves the crowd from 0 to 1, and is stopped at each step.
func TestInterruptedWriteLeavesTheIndexWholeOrRefusing(t *testing.T) {
	type victim struct {
		layer   zones.LayerID
		prepare func(r *rig, l *zones.Layer) func() error
	}
	edit := func(clear bool) func(*rig, *zones.Layer) func() error {
		return func(_ *rig, l *zones.Layer) func() error {
			return func() error {
				return l.Write(func(e *zones.Editor) (err error) {
					if clear {
						err = e.Clear()
					}
					for id := range crowd {
						err = errors.Join(err, e.Put(uint64(id), gridBox(id, 1)))
					}
					return err
				}).Wait()
			}
		}
	}
	for name, v := range map[string]victim{
		"fence": {0, func(r *rig, l *zones.Layer) func() error {
			// Applied twice, the addition is rejected.
			r.ok(errors.Join(commitCrowd(l.Batch(), 1), l.Add(crowd+1, dotAt(0))))
			return r.fenceAgain
		}},
		"commit": {1, func(r *rig, l *zones.Layer) func() error {
			b := l.Batch()
			r.ok(moveCrowd(b, 1))
			return b.Commit
		}},
		"single commit": {1, func(_ *rig, l *zones.Layer) func() error {
			return func() error { return l.Add(crowd+1, dotAt(0)) }
		}},
		"writer job": {0, edit(false)},
		"rebuild":    {1, edit(true)},
		"sync": {1, func(_ *rig, l *zones.Layer) func() error {
			return func() error { return l.Sync(storeOf(lots(zones.Created, crowd+1, crowd))).Wait() }
		}},
		"load": {0, func(r *rig, _ *zones.Layer) func() error {
			var save bytes.Buffer
			r.ok(r.Save(&save))
			return func() error { _, err := r.Load(&save); return err }
		}},
	} {
		for how, stop := range interruptions {
			t.Run(fmt.Sprint(name, " ", how), func(t *testing.T) {
				refusals := 0
				for nth := int32(1); ; nth++ {
					r, _ := newCrowdRig(t)
					l := r.Layers()[v.layer]
					if !r.interrupt(nth, stop, v.prepare(r, l)) {
						break
					}
					before := r.Snapshot()
					shift, entries := sure(shiftOf(before, v.layer)), before.Len()
					before.Release()
					err := r.Fence(r.tick + 1).Wait()
					if errors.Is(err, zones.ErrBroken) {
						refusals++
						r.wantBroken()
					} else if r.ok(err); name == "fence" {
						shift, entries = 1, 2*crowd+2
					}
					r.ok(wantShift(r.Index, v.layer, shift))
					if s := r.Stats(); s.Entries != entries || s.Rejected != 0 {
						t.Fatalf("step %d: %+v, want %d entries", nth, s, entries)
					}
				}
				if refusals == 0 {
					t.Error("never stopped halfway")
				}
			})
		}
	}
}

// wantBroken checks that every way of writing is refused, and that a save still
// starts a new index.
func (r *rig) wantBroken() {
	var save bytes.Buffer
	r.ok(r.Save(&save))
	sure(newRig(r.t).Load(bytes.NewReader(save.Bytes())))
	_, err := r.Load(&save)
	r.is(err, zones.ErrBroken)
	for _, l := range r.Layers() {
		b := l.Batch()
		r.everyWriteGives(l, zones.ErrBroken)
		r.everyWriteGives(b, zones.ErrBroken)
		r.is(b.Commit(), zones.ErrBroken)
		r.is(l.Write(func(e *zones.Editor) error { return e.Remove(0) }).Wait(), zones.ErrBroken)
		r.is(l.Sync(zones.Source{}).Wait(), zones.ErrBroken)
		r.is(l.MarkLoaded(), zones.ErrBroken)
	}
}

func TestUsersPanicLeavesTheIndexWritable(t *testing.T) {
	for _, stop := range interruptions {
		r, _ := newCrowdRig(t)
		for _, l := range r.Layers() {
			if l.Write(func(e *zones.Editor) error { defer stop(); return moveCrowd(e, 5) }).Wait() == nil {
				t.Fatal("the job did not fail")
			}
			r.ok(errors.Join(wantShift(r.Index, l.ID(), 0), commitCrowd(l.Batch(), 1), r.Fence(r.tick).Wait(), wantShift(r.Index, l.ID(), 1)))
		}
	}
}
