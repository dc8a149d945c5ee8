package trigger_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

func TestVolumeBoxes(t *testing.T) {
	half := geom.Vec{X: 0.5, Y: 0.5, Z: 0.5}
	if got := (trigger.Volume{}).Bounds(); got != (geom.Box{Min: half.Scale(-1), Max: half}) {
		t.Errorf("the default is %v", got)
	}
	v := trigger.Volume{Center: geom.Vec{X: 1}, Size: geom.Vec{X: 4, Y: 2}}
	v.Transform = geom.Transform{Position: geom.Vec{X: 10}, Rotation: geom.Yaw(math.Pi / 2), Scale: geom.Vec{X: 2, Y: -3, Z: 1}}
	if o := v.Oriented(); o.Center != (geom.Vec{X: 10, Y: 2}) || o.Size != (geom.Vec{X: 8, Y: 6}) || v.Bounds() != geom.Rect(7, -2, 13, 6) {
		t.Errorf("got %v in %v", o, v.Bounds())
	}
	if v, err := (trigger.Volume{}).Fit(geom.Model{Meshes: []geom.Box{{}}}); err != nil || v.Bounds().Size().Len() > 1e-300 {
		t.Errorf("a model of one point gave %v, %v", v.Bounds(), err)
	}
	if _, err := v.Fit(geom.Model{Meshes: []geom.Box{geom.Rect(1, 0, 0, 0)}}); !errors.Is(err, geom.ErrInvalid) {
		t.Errorf("a bad mesh gave %v", err)
	}
}

func TestBadVolumesChangeNothing(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	good := trigger.Volume{ID: 1, Size: geom.Vec{X: 1e10}}
	r.ok(r.volumes.Put(good))
	for _, bad := range []geom.Transform{
		{Position: geom.Vec{X: math.NaN()}}, {Rotation: geom.Yaw(math.Inf(1))}, {Scale: geom.Vec{X: 1e300}},
	} {
		r.is(r.volumes.Move(1, bad), geom.ErrInvalid)
	}
	r.is(r.volumes.Put(trigger.Volume{ID: 1, Size: geom.Vec{X: -1}}), geom.ErrInvalid)
	r.is(r.volumes.Put(trigger.Volume{ID: 1, Shape: 3}), trigger.ErrVolume)
	scaled := trigger.Volume{ID: 1, Center: geom.Vec{X: math.Inf(-1)}, Transform: geom.Transform{Rotation: geom.Yaw(math.Pi)}}
	if err := r.volumes.Put(scaled); err == nil || !strings.Contains(err.Error(), "(-Inf, 0, 0)") {
		t.Errorf("%v does not give the caller's own number", err)
	}
	r.is(r.volumes.Move(2, geom.Transform{}), zones.ErrNotFound)
	r.is(r.volumes.Remove(2), zones.ErrNotFound)
	if got := slices.Collect(r.volumes.All()); !slices.Equal(got, []trigger.Volume{good}) {
		t.Errorf("got %v", got)
	}
	_, err := trigger.NewVolumes(r.index, 9)
	r.is(err, zones.ErrLayer)
	data, err := r.volumes.Section("v").Save()
	r.ok(err)
	_, err = r.volumesIn(1).Section("v").Load(data)
	r.is(err, zones.ErrLayer)
}

func TestVolumeIsAnEntry(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.orient()
	rod := trigger.Volume{ID: 1, Size: geom.Vec{X: 10, Y: 0.1}, Transform: geom.Transform{Rotation: geom.Yaw(math.Pi / 4)}}
	r.ok(errors.Join(r.volumes.Put(rod), r.index.Put(2, geom.Rect(2, -2, 2, -2))))
	r.expect()
	rod.Transform.Rotation = geom.Yaw(-math.Pi / 4)
	r.ok(r.volumes.Put(rod))
	r.expect(pairEvent(trigger.Enter, 1, 2))
	r.ok(errors.Join(r.index.Disable(1), r.volumes.Put(rod)))
	r.expect(pairEvent(trigger.Leave, 1, 2))
	r.ok(errors.Join(r.volumes.Remove(1), r.volumes.Put(rod))) // a new entry, so enabled
	r.expect(pairEvent(trigger.Enter, 1, 2))
	r.ok(errors.Join(r.index.Move(1, geom.Rect(50, 50, 51, 51)), r.index.Move(2, geom.Rect(50, 50, 50, 50))))
	r.expect() // written past its volume, it counts as its box
}

func TestTeleportedVolumeDoesNotSweep(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	regions := trigger.NewRegions(r.index)
	_, err := regions.Create(trigger.Region{Shape: geom.Area(10, -5, 10.1, 5), Swept: true})
	r.ok(errors.Join(err, r.volumes.Put(trigger.Volume{ID: 1})))
	events := func() int {
		r.step()
		r.ok(regions.Evaluate(r.tick).Wait())
		return len(slices.Collect(regions.Events()))
	}
	events()
	r.ok(r.volumes.Move(1, geom.Transform{Position: geom.Vec{X: 20}}))
	moved := events()
	r.ok(r.volumes.Teleport(1, geom.Transform{}))
	if jumped := events(); moved != 2 || jumped != 0 {
		t.Errorf("%d events for a move and %d for a teleport", moved, jumped)
	}
}

func TestRefusedSyncLeavesItsChangesToTheFence(t *testing.T) {
	r := newPairRig(t, pairScheduler(t), zones.WithStagingLimit(100))
	const n = 4000
	for id := range uint64(n) {
		r.ok(r.volumes.Put(trigger.Volume{ID: id}))
	}
	r.is(r.volumes.Sync().Wait(), zones.ErrBacklog)
	r.ok(r.index.Fence(0).Wait())
	if got := r.index.Stats().Entries; got != n {
		t.Errorf("%d entries, want %d", got, n)
	}
	for id := range uint64(n) { // the fence's batches have not kept their privilege
		r.ok(r.volumes.Remove(id))
	}
	r.is(r.volumes.Sync().Wait(), zones.ErrBacklog)
}

func TestAFenceAloneShowsVolumesInAnyLayer(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	sets := []*trigger.Volumes{r.volumes, r.volumesIn(1), r.volumesIn(2)}
	for _, vs := range sets {
		r.ok(vs.Put(trigger.Volume{ID: 1}))
		_, err := trigger.NewVolumes(r.index, vs.Layer())
		r.is(err, zones.ErrLayer)
	}
	if got := r.step(); len(got) != 3 {
		t.Errorf("got %v, want three Enters", got)
	}
}

func (r *pairRig) volumesIn(layer zones.LayerID) *trigger.Volumes {
	vs, err := trigger.NewVolumes(r.index, layer)
	r.ok(err)
	return vs
}

func TestSyncOrdersAVolumeBeforeAWriteToItsLayer(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.ok(errors.Join(r.index.Put(1, geom.Box{}), r.volumes.Put(trigger.Volume{ID: 2}), r.volumes.Sync().Wait(), r.index.Disable(2)))
	r.expect()
	r.ok(r.index.Enable(2))
	r.expect(pairEvent(trigger.Enter, 1, 2))
}

func TestVolumesInAVersionedLayerNeverConflict(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	vs, layer := r.volumesIn(2), r.index.Layer("versioned")
	const n = 64
	moveAll := func(x float64) {
		for id := range uint64(n) {
			r.ok(vs.Put(trigger.Volume{ID: id, Transform: geom.Transform{Position: geom.Vec{X: x}}}))
		}
		r.ok(errors.Join(vs.Sync().Wait(), r.index.Fence(0).Wait()))
	}
	moveAll(0)
	var toggler sync.WaitGroup
	defer toggler.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	toggler.Go(func() {
		for ctx.Err() == nil {
			if err := errors.Join(layer.Disable(0), layer.Enable(0)); err != nil {
				t.Error(err)
			}
			runtime.Gosched()
		}
	})
	for x := range 300 {
		moveAll(float64(x))
		snap := r.index.Snapshot()
		e, err := snap.Get(zones.Hit{ID: n - 1, Layer: 2})
		if snap.Release(); err != nil || e.Box.Center().X != float64(x) {
			t.Fatalf("move %d gave %v, %v", x, e.Box, err)
		}
	}
}

func TestLoadDoesNotRepeatWhatAVersionedLayerHas(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	vs, layer, v := r.volumesIn(2), r.index.Layer("versioned"), trigger.Volume{ID: 1}
	r.ok(errors.Join(vs.Put(v), vs.Remove(1), vs.Put(v), vs.Sync().Wait(), layer.Disable(1)))
	var save bytes.Buffer
	r.ok(r.index.Save(&save, vs.Section("v")))
	_, err := r.index.Load(&save, vs.Section("v"))
	r.ok(errors.Join(err, r.index.Put(1, geom.Box{}), vs.Sync().Wait()))
	r.expect() // it is still disabled
}

func TestOrientedTiesDoNotAllocate(t *testing.T) {
	for _, size := range []geom.Vec{{X: 1, Y: 1}, {X: 1, Y: 1, Z: 1}} {
		r := newPairRig(t, pairScheduler(t, jobs.WithExecutor(jobs.Inline(), 1)))
		r.orient()
		tick := func() {
			for id := range uint64(400) { // tiles that touch, and a plain box across each corner
				at := geom.Vec{X: float64(id%20 + r.tick%2), Y: float64(id / 20)}
				turn := geom.Yaw([...]float64{0, math.Pi / 2, 0.3}[id%3])
				r.ok(r.volumes.Put(trigger.Volume{ID: id, Size: size, Transform: geom.Transform{Position: at, Rotation: turn}}))
				r.ok(r.index.Put(1000+id, geom.Rect(at.X+0.25, at.Y+0.25, at.X+0.5, at.Y+0.75)))
			}
			r.tick++
			r.ok(r.pairs.Evaluate(r.tick, r.index.Fence(r.tick)).Wait())
		}
		for range 8 {
			tick()
		}
		if allocs := testing.AllocsPerRun(4, tick); allocs > 40 || r.pairs.Stats().Pairs < 1000 {
			t.Errorf("size %v: %v allocations a tick with %+v", size, allocs, r.pairs.Stats())
		}
	}
}
