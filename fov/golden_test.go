package fov_test

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/zones"
)

// golden was written by format 1's first build. Every later build must open it,
// so it must never be written again.
const golden = "testdata/views_v1.bin"

// goldenState has each kind of field that a rule's state can have.
type goldenState struct {
	On     bool
	Level  int
	Small  uint8
	Gain   float32
	Range  float64
	Name   string
	Hidden []uint64
	Key    []byte
	Band   [2]int16
}

// goldenObservers registers the file's rule, and returns its observers by ID.
func goldenObservers(r *rig) map[uint64]fov.Observer {
	state := goldenState{true, -3, 200, 0.5, 1e100, "radar", []uint64{3}, []byte{0, 255}, [2]int16{-7, 7}}
	rule, err := fov.AddRule(r.Views, "hide", fov.Nothing, func(c *fov.Candidate, s goldenState) fov.Selection {
		if !reflect.DeepEqual(s, state) || slices.Contains(s.Hidden, c.ID) {
			return fov.Nothing
		}
		return fov.Bare
	})
	r.ok(err)
	return map[uint64]fov.Observer{
		1: {
			Shape: around, Filter: zones.Filter{Any: 3, All: 1, None: 8, Layers: zones.Only(0), SkipDisabled: true},
			Predicate: rule.With(state), Frequency: fov.Every(3), Start: 2, Follow: &zones.Hit{ID: 1}, SkipFollowed: true,
			ExitMargin: 1.5, Nearest: 4, Eye: &geom.Vec{X: 1, Y: 2, Z: 3},
		},
		2:         {Shape: geom.Custom(halfPlane(5)), Frequency: fov.Every(0)},
		1<<64 - 1: {Shape: geom.Polygon([]geom.Vec{{}, {X: 9}, {Y: 9}})},
	}
}

func TestFormat1Loads(t *testing.T) {
	r, shapes := newRig(t), new(geom.Registry)
	observers := goldenObservers(r)
	r.ok(shapes.Register("half", func(data []byte) (geom.CustomShape, error) { return halfPlane(data[0]), nil }))
	data, err := os.ReadFile(golden)
	r.ok(err)
	r.tick, err = r.index.Load(bytes.NewReader(data), r.Section("views", shapes))
	r.ok(err)
	for id, want := range observers {
		got, err := r.Get(id)
		r.ok(err)
		same := got.Shape.Equal(want.Shape)
		if got.Shape = want.Shape; !same || !reflect.DeepEqual(got.Observer, want) {
			t.Errorf("observer %d is %+v, want %+v", id, got.Observer, want)
		}
	}
	if info, _ := r.Get(1); r.tick != 41 || info.Seen != 3 || !info.Placed.Equal(around.Translate(geom.Vec{X: 100})) {
		t.Errorf("tick %d, %+v", r.tick, info)
	}

	// Observer 1 last saw 2, 4 and 5. Its turn at 44 is skipped, so it is due at 45.
	r.ok(errors.Join(r.index.Move(4, geom.Point(geom.Vec{X: 111})), r.index.Remove(5)))
	r.tick = 44
	got := r.sees(2, 4)
	if got.Seen[0].Change != fov.Unchanged || got.Seen[1].Change != fov.Moved || !slices.Equal(got.Disappeared, []zones.Hit{{ID: 5}}) {
		t.Errorf("got %+v", got)
	}
}

// golden2 was written by format 2's first build, and must never be written again
// either. It has entry 5 at (1, 1), and these observers, of which 1 is overdue.
const golden2 = "testdata/views_v2.bin"

func goldenObservers2(r *rig, decide func(*fov.Candidate, struct{}) fov.Selection) []fov.Observer {
	rule, err := fov.AddRule(r.Views, "rule", fov.Nothing, decide)
	r.ok(err)
	triangle := geom.Polygon([]geom.Vec{{}, {X: 9}, {Y: 9}})
	return []fov.Observer{
		{Shape: triangle}, {Shape: triangle, Predicate: rule.With(struct{}{}), Frequency: fov.Every(10), Start: 1},
		{Shape: triangle.Translate(geom.Vec{X: 20})}, {Shape: around},
	}
}

func TestFormat2Loads(t *testing.T) {
	r := newRig(t)
	observers := goldenObservers2(r, func(*fov.Candidate, struct{}) fov.Selection { return fov.Bare })
	var err error
	r.tick, err = r.index.LoadFile(golden2, r.Section("views", nil))
	r.ok(err)
	for id, want := range observers {
		if got, err := r.Get(uint64(id)); err != nil || !got.Shape.Equal(want.Shape) || got.Frequency != want.Frequency {
			t.Errorf("observer %d is %+v, %v", id, got, err)
		}
	}
	if r.sees(5); r.Stats().Appeared != 1 {
		t.Errorf("%+v", r.Stats())
	}
}

func TestANewerOrDamagedSectionIsRefused(t *testing.T) {
	r := newRig(t)
	_, err := r.Section("views", nil).Load([]byte{4})
	r.is(err, zones.ErrVersion)
	for _, data := range [][]byte{nil, {0, 0, 0, 0}, {1, 0, 0}, {1, 0, 0, 0, 0}} {
		_, err = r.Section("views", nil).Load(data)
		r.is(err, zones.ErrCorrupt)
	}
}
