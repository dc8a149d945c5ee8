package fov_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func TestRemovedObserversGiveTheirMemoryBack(t *testing.T) {
	const n = 30_000
	r := newRig(t)
	for id := range uint64(n) {
		r.at(id, 0, 0)
	}
	for range 100 { // until the index has given its own buffers back
		r.ok(r.try())
	}
	before := liveHeap()
	r.ok(r.Put(0, fov.Observer{Shape: around}))
	for id := range uint64(n) {
		r.ok(r.Put(1+id, fov.Observer{Shape: geom.Circle(geom.Vec{X: 50}, 1)}))
	}
	r.ok(r.try())
	for id := range uint64(n + 1) {
		r.ok(r.Remove(id))
	}
	r.ok(errors.Join(r.try(), r.try()))
	if kept := liveHeap() - before; kept > 500<<10 {
		t.Errorf("%d KB are kept", kept>>10)
	}
	runtime.KeepAlive(r)
}

func TestASharedShapeIsSavedOnce(t *testing.T) {
	ring := make([]geom.Vec, 500)
	for i := range ring {
		ring[i] = geom.Vec{X: float64(i), Y: float64(i * i)}
	}
	r, polygon := newRig(t), geom.Polygon(ring)
	for id := range uint64(1000) {
		r.ok(r.Put(id, fov.Observer{Shape: polygon, Follow: &zones.Hit{ID: id}}))
	}
	data, err := r.Section("", nil).Save()
	r.ok(err)
	install, err := r.Section("", nil).Load(data)
	r.ok(err)
	install()
	first, _ := r.Get(0)
	last, _ := r.Get(999)
	if len(data) > 100_000 || first.Shape != last.Shape || !first.Shape.Equal(polygon) {
		t.Errorf("the section has %d bytes, or the loaded shapes are not one", len(data))
	}
}
