package trigger_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// goldenRegions is goldenWorld as format 1's first build saved it. It must never
// be regenerated.
const goldenRegions = "testdata/regions_v1.bin"

// goldenWorld uses every built-in shape and option, and leaves regions in every
// state: evaluated, edited, destroyed, new and free.
func goldenWorld(t *testing.T) *regionRig {
	r := newRegionRig(t)
	walls, err := r.AddLayer(zones.LayerOptions{Name: "walls", Static: true})
	r.ok(err)
	r.ok(r.Add(1, dot(1, 1), 3), r.Add(math.MaxUint64, dot(2, 0), 1), walls.Add(1, geom.Rect(0, 0, 3, 3), 3))
	var origin geom.Vec
	square := func(s float64) []geom.Vec {
		return []geom.Vec{{X: -s, Y: -s}, {X: s, Y: -s}, {X: s, Y: s}, {X: -s, Y: s}}
	}
	var handles []trigger.Handle
	for key, def := range []trigger.Region{
		{Shape: geom.Area(0, 0, 5, 5)},
		{Shape: geom.Sphere(origin, 5), Target: trigger.Static},
		{Shape: geom.RotatedRect(origin, 0.5, 8, 9)},
		{Shape: geom.Circle(origin, 4).On(geom.XZ).Heights(-1, 8), Target: trigger.Both, Dwell: 4},
		{Shape: geom.Polygon(square(9), square(0.5)), Every: 3, ExitMargin: 1.5},
		{Shape: geom.Sector(origin, 0, 3, 6), Every: 3, Filter: zones.Filter{Any: 3, All: 1, None: 4, Layers: zones.Only(0), SkipDisabled: true}},
		{Shape: geom.Trapezoid(origin, 0, 2, 0.5, 6), Every: 3, PinPhase: true},
		{Shape: geom.Cuboid(origin, geom.Yaw(1), geom.Vec{X: 6, Y: 6, Z: 6}), Follow: &zones.Hit{ID: 1}, SkipFollowed: true},
		{Shape: geom.Frustum(origin, geom.Yaw(0), 2, 0.5, 9, 1)},
		{Shape: geom.Area(20, -50, 21, 50), Swept: true},
	} {
		def.Key = uint64(key)
		handles = append(handles, r.create(def))
	}
	spare := r.create(trigger.Region{Shape: geom.Area(0, 0, 1, 1)})
	r.ok(r.advance(), r.regions.Destroy(spare), r.regions.Destroy(handles[0]), r.advance())
	r.create(trigger.Region{Key: 10, Shape: geom.Area(0, 0, math.Inf(1), 9), Every: 3})
	r.ok(r.regions.Destroy(handles[1]), r.regions.Update(handles[2], trigger.Region{Key: 11, Shape: geom.Circle(origin, 1.5)}))
	return r
}

// goldenSequel plays on from goldenWorld, and tells all that can be seen.
func goldenSequel(r *regionRig) (story []string) {
	r.create(trigger.Region{Key: 12, Shape: geom.Area(0, 0, 99, 99)})
	for _, x := range []float64{1, 1, 10, 10, 10, 30, 30, 30, 30} {
		for h, info := range r.regions.All() {
			status, err := r.regions.Status(h)
			r.ok(err)
			follow := info.Follow
			info.Shape, info.Follow = geom.Shape{}, nil
			b := info.Placed.Bounds() // in float32, since processors differ in a sine's last bit
			sides := []float32{float32(b.Min.X), float32(b.Min.Y), float32(b.Min.Z), float32(b.Max.X), float32(b.Max.Y), float32(b.Max.Z)}
			story = append(story, fmt.Sprint(h, info.Region, follow, sides, info.Occupants, status))
		}
		r.ok(r.Move(1, dot(x, 1)), r.advance())
		for e := range r.regions.Events() {
			story = append(story, fmt.Sprint(r.tick, e.Region, e.Key, e.Hit, e.Kind))
		}
	}
	return story
}

// goldenRegions2 is goldenWorld2 as format 2's first build saved it. It must never
// be regenerated.
const goldenRegions2 = "testdata/regions_v2.bin"

// goldenWorld2 adds shared shapes, slots that were dropped, and passes that wait
// for an evaluation, one of them untested.
func goldenWorld2(t *testing.T) *regionRig {
	r, broken := goldenWorld(t), new(fault)
	triangle := geom.Polygon([]geom.Vec{{}, {X: 9}, {Y: 9}})
	for _, shape := range []geom.Shape{triangle, triangle, triangle.Translate(geom.Vec{X: 8}), geom.Custom(fragile{geom.Rect(22, 0, 23, 9), broken})} {
		r.create(trigger.Region{Key: 13, Shape: shape, Swept: true})
	}
	var many []trigger.Handle
	for range 2000 {
		many = append(many, r.create(trigger.Region{Shape: triangle}))
	}
	for _, h := range many {
		r.ok(r.regions.Destroy(h))
	}
	r.ok(r.Add(7, dot(25, 2)), r.advance(), r.Move(7, dot(-5, 2)))
	broken.Store(&faults[0])
	if err := r.regions.Evaluate(r.tick, r.Fence(r.tick), failedJob()).Wait(); !errors.Is(err, errPrerequisite) {
		t.Fatal(err)
	}
	broken.Store(nil)
	return r
}

func TestRegionsFormatOneStillLoads(t *testing.T) { expectGolden(t, goldenRegions, goldenWorld(t)) }
func TestRegionsFormatTwoStillLoads(t *testing.T) { expectGolden(t, goldenRegions2, goldenWorld2(t)) }

func expectGolden(t *testing.T, file string, original *regionRig) {
	r := newRegionRig(t)
	tick, err := r.LoadFile(file, r.regions.Section("regions", fragileShapes(new(fault))))
	r.ok(err)
	r.tick = tick
	got, want := goldenSequel(r), goldenSequel(original)
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("the loaded world tells\n%s, and the original\n%s", got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d lines, want %d", len(got), len(want))
	}
}

func TestRegionSectionSaysWhyItRefuses(t *testing.T) {
	section := goldenWorld(t).regions.Section("regions", nil)
	data, err := section.Save()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		data []byte
		want error
	}{
		{slices.Concat([]byte{4}, data[1:]), zones.ErrVersion},
		{slices.Concat([]byte{0}, data[1:]), zones.ErrCorrupt},
		{data[:len(data)-1], zones.ErrCorrupt},
		{nil, zones.ErrCorrupt},
	} {
		if _, err := section.Load(c.data); !errors.Is(err, c.want) {
			t.Errorf("%v, want %v", err, c.want)
		}
	}
}
