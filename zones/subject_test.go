package zones_test

import (
	"errors"
	"math"
	"runtime"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// rig is an index whose helpers fail the test on any error.
type rig struct {
	*zones.Index
	t     testing.TB
	sched *jobs.Scheduler
	tick  uint64
}

func newRig(t testing.TB, opts ...zones.Option) *rig {
	sched := jobs.New(jobs.WithWorkers(2))
	t.Cleanup(sched.Close)
	return &rig{Index: zones.New(sched, opts...), t: t, sched: sched}
}

func (r *rig) ok(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

func (r *rig) is(err, want error) {
	if !errors.Is(err, want) {
		r.t.Helper()
		r.t.Fatalf("got error %v, want %v", err, want)
	}
}

func (r *rig) layer(name string, mode zones.Mode) *zones.Layer {
	return sure(r.AddLayer(zones.LayerOptions{Name: name, Mode: mode}))
}

// step fences the next tick.
func (r *rig) step() zones.Report {
	r.tick++
	r.ok(r.Fence(r.tick).Wait())
	report, _ := r.Report(r.tick)
	return report
}

// fill puts IDs 0 to n - 1 on a grid, shifted along X, in one batch.
func (r *rig) fill(to interface{ Batch() zones.Batch }, n int, shift float64) {
	b := to.Batch()
	for id := range n {
		r.ok(b.Put(uint64(id), gridBox(id, shift)))
	}
	r.ok(b.Commit())
}

// wantX checks where an entry is now; absentX stands for nowhere.
func (r *rig) wantX(h zones.Hit, want float64) {
	r.t.Helper()
	snap := r.Snapshot()
	defer snap.Release()
	if got := xOf(snap, h); got != want {
		r.t.Fatalf("%+v is at x = %v, want %v", h, got, want)
	}
}

const absentX = -1

func xOf(snap zones.Snapshot, h zones.Hit) float64 {
	e, err := snap.Get(h)
	if errors.Is(err, zones.ErrNotFound) {
		return absentX
	}
	return sure(e, err).Box.Min.X
}

func gridBox(id int, shift float64) geom.Box {
	x, y := float64(id%128*4)+shift, float64(id/128*4)
	return geom.Rect(x, y, x+1, y+1)
}

func dotAt(x float64) geom.Box { return geom.Point(geom.Vec{X: x}) }

func allSpace() geom.Shape { return twin.Everything().Shape() }

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func liveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

// scaled returns n, or a tenth of it in short mode.
func scaled(n int) int {
	if testing.Short() {
		return n / 10
	}
	return n
}

// anyWriter is what an index, a layer, a batch and an editor share.
type anyWriter interface {
	Add(uint64, geom.Box, ...uint64) error
	Update(uint64, geom.Box, ...uint64) error
	Put(uint64, geom.Box, ...uint64) error
	Place(uint64, geom.Box, ...uint64) error
	Move(uint64, geom.Box) error
	Teleport(uint64, geom.Box) error
	Remove(uint64) error
	TryRemove(uint64) error
	Disable(uint64) error
	Enable(uint64) error
}

func sendWrite(to anyWriter, w twin.Write) error {
	switch w.Op {
	case twin.Add:
		return to.Add(w.ID, w.Box, w.Categories)
	case twin.Update:
		return to.Update(w.ID, w.Box, w.Categories)
	case twin.Put:
		return to.Put(w.ID, w.Box, w.Categories&1, w.Categories&^1)
	case twin.Move:
		return to.Move(w.ID, w.Box)
	case twin.Place:
		return to.Place(w.ID, w.Box, w.Categories)
	case twin.Teleport:
		return to.Teleport(w.ID, w.Box)
	case twin.Remove:
		return to.Remove(w.ID)
	case twin.TryRemove:
		return to.TryRemove(w.ID)
	case twin.Disable:
		return to.Disable(w.ID)
	}
	return to.Enable(w.ID)
}

// snapSubject puts a snapshot's queries in the twin's terms.
type snapSubject struct {
	zones.Snapshot
	parallel *zones.Index // if set, it is in the same state, and finds the pairs
}

func zonesFilter(f twin.Filter) zones.Filter {
	return zones.Filter{Any: f.Any, All: f.All, None: f.None, Layers: zones.LayerSet(f.Layers), SkipDisabled: f.SkipDisabled}
}

func twinKey(h zones.Hit) twin.Key { return twin.Key{ID: h.ID, Layer: uint8(h.Layer)} }

func twinEntry(e zones.Entry) twin.Entry {
	return twin.Entry{Key: twinKey(e.Hit), Box: e.Box, Categories: e.Categories, Disabled: e.Disabled}
}

func twinNeighbors(list ...zones.Neighbor) (out []twin.Neighbor) {
	for _, n := range list {
		out = append(out, twin.Neighbor{Key: twinKey(n.Hit), Distance: n.Distance})
	}
	return out
}

func (s snapSubject) Get(k twin.Key) (twin.Entry, bool) {
	e, err := s.Snapshot.Get(zones.Hit{ID: k.ID, Layer: zones.LayerID(k.Layer)})
	return twinEntry(e), err == nil
}

func (s snapSubject) Bounds() (geom.Box, bool) {
	b, err := s.Snapshot.Bounds(0)
	return b, err == nil
}

func (s snapSubject) All() []twin.Entry {
	out := make([]twin.Entry, 0, s.Len())
	for e, err := range s.Snapshot.All(zones.Filter{}) {
		out = append(out, twinEntry(sure(e, err)))
	}
	return out
}

func (s snapSubject) Append(shape geom.Shape, f twin.Filter) (out []twin.Key) {
	for _, h := range sure(s.Snapshot.Append(make([]zones.Hit, 1), shape, zonesFilter(f)))[1:] {
		out = append(out, twinKey(h))
	}
	return out
}

func (s snapSubject) Search(shape geom.Shape, f twin.Filter) []twin.Entry {
	out := make([]twin.Entry, 0, s.Count(shape, f))
	for e, err := range s.Snapshot.Search(shape, zonesFilter(f)) {
		out = append(out, twinEntry(sure(e, err)))
	}
	return out
}

func (s snapSubject) Count(shape geom.Shape, f twin.Filter) int {
	return sure(s.Snapshot.Count(shape, zonesFilter(f)))
}

func (s snapSubject) Any(shape geom.Shape, f twin.Filter) bool {
	return sure(s.Snapshot.Any(shape, zonesFilter(f)))
}

func (s snapSubject) Visit(f twin.Filter, enter func(geom.Box) bool) (out []twin.Entry) {
	err := s.Snapshot.Visit(zonesFilter(f), func(b geom.Box, _ int) bool { return enter(b) }, func(e zones.Entry) bool {
		out = append(out, twinEntry(e))
		return true
	})
	return sure(out, err)
}

func (s snapSubject) Nearest(p geom.Vec, k int, limit float64, f twin.Filter) []twin.Neighbor {
	return twinNeighbors(sure(s.Snapshot.Nearest([]zones.Neighbor{{Distance: math.Inf(1)}}, p, k, limit, zonesFilter(f)))[1:]...)
}

func (s snapSubject) Cast(ray geom.Ray, f twin.Filter) []twin.Neighbor {
	return twinNeighbors(sure(s.Snapshot.Cast(nil, ray, zonesFilter(f)))...)
}

func (s snapSubject) FirstHit(ray geom.Ray, f twin.Filter) (twin.Neighbor, bool) {
	n, ok, err := s.Snapshot.FirstHit(ray, zonesFilter(f))
	return twinNeighbors(sure(n, err))[0], ok
}

func (s snapSubject) Pairs(f twin.Filter) (out []twin.Pair) {
	pairs := make([]zones.Pair, 1)
	if s.parallel != nil {
		err := s.parallel.FindPairs(&pairs, zonesFilter(f)).Wait()
		pairs = sure(pairs, err)
	} else {
		pairs = sure(s.AppendPairs(pairs, zonesFilter(f)))
	}
	for _, p := range pairs[1:] {
		out = append(out, twin.Pair{twinKey(p.A), twinKey(p.B)})
	}
	return out
}
