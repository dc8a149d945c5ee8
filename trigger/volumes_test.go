package trigger_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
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
	r.is(r.volumes.Put(trigger.Volume{ID: 1, Shape: 1}), trigger.ErrVolume)
	r.is(r.volumes.Move(2, geom.Transform{}), zones.ErrNotFound)
	r.is(r.volumes.Remove(2), zones.ErrNotFound)
	if got := slices.Collect(r.volumes.All()); !slices.Equal(got, []trigger.Volume{good}) {
		t.Errorf("got %v", got)
	}
	_, err := trigger.NewVolumes(r.index, 9)
	r.is(err, zones.ErrLayer)
	elsewhere, err := trigger.NewVolumes(r.index, 1)
	r.ok(err)
	data, err := r.volumes.Section("v").Save()
	r.ok(err)
	_, err = elsewhere.Section("v").Load(data)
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

func TestRefusedSyncKeepsItsChanges(t *testing.T) {
	r := newPairRig(t, pairScheduler(t), zones.WithStagingLimit(2500))
	const n = 4000
	for id := range uint64(n) {
		r.ok(r.volumes.Put(trigger.Volume{ID: id}))
	}
	r.is(r.volumes.Sync().Wait(), zones.ErrBacklog)
	for tick := range uint64(64) {
		r.ok(r.index.Fence(tick, r.volumes.Sync()).Wait())
	}
	if got := r.index.Stats().Entries; got != n {
		t.Errorf("%d entries, want %d", got, n)
	}
}
