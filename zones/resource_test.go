package zones_test

import (
	"testing"

	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

func TestJobsRegisteredByHandAreOrderedWithFences(t *testing.T) {
	r, entry := newRig(t), zones.Hit{ID: 1}
	gate := r.sched.Hold(jobs.Options{}, func() error { return nil })
	defer gate.Release()
	guard := r.Resource()

	writer := r.sched.Go(func() error {
		return r.Edit(func(e *zones.Editor) error { return e.Add(entry.ID, dotAt(1)) })
	}, guard.WriteAfter(), gate.Handle())
	r.ok(guard.AddWriter(writer))

	var seen float64
	reader := r.sched.Go(func() error {
		snap := r.Snapshot()
		defer snap.Release()
		seen = xOf(snap, entry)
		return nil
	}, guard.ReadAfter())
	r.ok(guard.AddReader(reader))

	r.ok(r.Move(entry.ID, dotAt(2)))
	fenced := r.Fence(1)
	if !fenced.Follows(writer, reader) {
		t.Error("the fence does not wait for both jobs")
	}
	gate.Release()
	r.ok(jobs.Combine(writer, reader, fenced).Wait())
	if r.wantX(entry, 2); seen != 1 {
		t.Errorf("the reader saw x = %v, want the edit and not the fence", seen)
	}
}
