package trigger_test

import (
	"bytes"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func expectHeap(t *testing.T, before, allowed int64) {
	t.Helper()
	if kept := liveHeap() - before; kept > allowed {
		t.Errorf("%d KB are kept, and %d allowed", kept>>10, allowed>>10)
	}
}

func TestDestroyedRegionsGiveTheirMemoryBack(t *testing.T) {
	const n = 40_000
	// A survivor keeps the slots below its own, but nothing more.
	for survivor, allowed := range map[int]int64{0: 1 << 20, n - 1: 1<<20 + 50*n} {
		r := newRegionRig(t, jobs.WithWorkers(2))
		r.ok(r.Add(1, dot(0, 0)))
		r.step("")
		handles := make([]trigger.Handle, n)
		before := liveHeap()
		for i := range handles {
			handles[i] = r.create(trigger.Region{Shape: geom.Circle(geom.Vec{X: float64(i % 200), Y: float64(i / 200)}, 300), Every: 1 + i%2, Dwell: 99})
		}
		r.ok(r.advance())
		for i, h := range handles {
			if i != survivor {
				r.ok(r.regions.Destroy(h))
			}
		}
		r.ok(r.advance(), r.advance(), r.advance())
		expectHeap(t, before, allowed)

		var save bytes.Buffer
		r.ok(r.Save(&save, r.regions.Section("r", nil)))
		_, err := r.Load(&save, r.regions.Section("r", nil))
		r.ok(err)
		for range 3 {
			if h := r.create(trigger.Region{Shape: geom.Area(0, 0, 1, 1)}); slices.Contains(handles, h) {
				t.Errorf("handle %#x is used again", h)
			}
		}
		r.step("enter 1, enter 1, enter 1")
	}
}

// pile puts n entries at one point, or far apart.
func (r *pairRig) pile(n uint64, spacing float64) {
	for id := range n {
		r.ok(r.index.Put(id, dot(spacing*float64(id), 0)))
	}
	r.tick++
	r.ok(r.pairs.Evaluate(r.tick, r.index.Fence(r.tick)).Wait())
}

func TestADispersedPileGivesItsMemoryBack(t *testing.T) {
	r := newPairRig(t, pairScheduler(t, jobs.WithWorkers(2)))
	r.pile(500, 1)
	before := liveHeap()
	r.pile(500, 0)
	r.pile(500, 1)
	r.expect()
	expectHeap(t, before, 1<<20)
	runtime.KeepAlive(r)
}

func TestRemovedVolumesGiveTheirMemoryBack(t *testing.T) {
	const n = 50_000
	r := newPairRig(t, pairScheduler(t, jobs.WithWorkers(2)))
	r.pairs.Pause()
	churn := func(put func(id uint64) error, remove func(id uint64) error) {
		for _, write := range []func(uint64) error{put, remove} {
			for id := range uint64(n) {
				r.ok(write(id))
			}
			r.step()
		}
		for range 100 { // the index gives its own buffers back over some ticks
			r.step()
		}
	}
	churn(func(id uint64) error { return r.index.Put(id, dot(float64(id), 0)) }, r.index.Remove)
	before := liveHeap()
	churn(func(id uint64) error {
		return r.volumes.Put(trigger.Volume{ID: id, Transform: geom.Transform{Position: geom.Vec{X: float64(id)}}})
	}, r.volumes.Remove)
	expectHeap(t, before, 1<<20)
	runtime.KeepAlive(r)
}

// The pile is large enough to be handled as one at the default limit is.
func TestALargePileTakesLittleMoreThanItsPairsAndEvents(t *testing.T) {
	if testing.Short() {
		t.Skip("it finds four million pairs")
	}
	const n, pairs = 2900, 2900 * 2899 / 2
	r := newPairRig(t, pairScheduler(t))
	before := liveHeap()
	r.pile(n, 0)
	expectHeap(t, before, 64*pairs)
	a, b := uint64(0), uint64(1)
	for e := range r.pairs.Events() {
		if e != pairEvent(trigger.Enter, a, b) {
			t.Fatalf("got %v, want the pair %d, %d", e, a, b)
		}
		if b++; b == n {
			a, b = a+1, a+2
		}
	}
	if a != n-1 {
		t.Errorf("the events end at %d, %d", a, b)
	}
}

func TestASharedShapeIsSavedAndLoadedOnce(t *testing.T) {
	ring := make([]geom.Vec, 500)
	for i := range ring {
		ring[i].Y, ring[i].X = math.Sincos(float64(i) * 2 * math.Pi / 500)
	}
	const n = 1000
	polygon, r, loaded := geom.Polygon(ring).Heights(-1, 1), newRegionRig(t), newRegionRig(t)
	for i := range uint64(n) {
		def := trigger.Region{Shape: polygon, Follow: &zones.Hit{ID: i}}
		if i%2 == 0 {
			def = trigger.Region{Shape: polygon.Translate(geom.Vec{X: float64(i) / 3, Z: float64(i % 4)})}
		}
		if r.create(def); i == n/2 { // the rest are saved as edits
			r.step("")
		}
	}
	data, err := r.regions.Section("", nil).Save()
	if r.ok(err); len(data) > 100*n {
		t.Errorf("the section has %d bytes", len(data))
	}
	before := liveHeap()
	install, err := loaded.regions.Section("", nil).Load(data)
	r.ok(err)
	install()
	expectHeap(t, before, 1500*n)
	for h, want := range r.regions.All() {
		if got, err := loaded.regions.Get(h); err != nil || !got.Shape.Equal(want.Shape) {
			t.Fatalf("region %#x has another shape: %v", h, err)
		}
	}
	runtime.KeepAlive(data)
}
