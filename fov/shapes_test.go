package fov_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const wall = 1 << 5

func (r *rig) volumes() *trigger.Volumes {
	vs, err := trigger.NewVolumes(r.index, zones.DefaultLayer)
	r.ok(err)
	return vs
}

// The brute force casts every line of sight at every wall, by a test that geom checks
// against its own twin.
func TestLinesOfSightAgreeWithBruteForce(t *testing.T) {
	var hidden, seen int
	for seed := range uint64(12) {
		r, rng := newRig(t), rand.New(rand.NewPCG(seed, 4))
		unit := 1.0
		if seed == 11 { // where floats decide nothing
			unit = 0x1p-200
		}
		upTo := func(n int) float64 {
			if seed/2%2 == 0 { // where lines graze corners and run along walls
				return float64(rng.IntN(n + 1))
			}
			return rng.Float64() * float64(n)
		}
		vec := func(across, up int) geom.Vec {
			return geom.Vec{X: upTo(across), Y: upTo(across), Z: upTo(up * int(seed%2))}.Scale(unit)
		}
		vs, boxes, walls := r.volumes(), make([]geom.Box, 300), map[uint64]geom.Shape{}
		for id := range uint64(len(boxes)) {
			at := vec(30, 3)
			switch boxes[id] = (geom.Box{Min: at, Max: at.Add(vec(2, 2))}); id % 24 {
			case 0:
				walls[id] = boxes[id].Shape()
				r.ok(r.index.Put(id, boxes[id], wall))
			case 1, 2:
				v := trigger.Volume{ID: id, Shape: trigger.VolumeShape(rng.IntN(3)), Size: vec(2, 2).Add(geom.Vec{X: 2, Z: float64(seed % 2)}.Scale(unit)), Categories: wall}
				v.Transform = geom.Transform{Position: at, Rotation: geom.AxisAngle(geom.Vec{X: upTo(int(seed % 2)), Z: 1}, upTo(8)*math.Pi/4)}
				boxes[id], walls[id] = v.Bounds(), v.Placed()
				r.ok(vs.Put(v))
			default:
				r.ok(r.index.Put(id, boxes[id]))
			}
		}
		observers := make([]fov.Observer, 6)
		for i := range observers {
			o := fov.Observer{Shape: geom.Circle(geom.Vec{}, 12*unit), Follow: &zones.Hit{ID: uint64(i)}, Occluders: &zones.Filter{Any: wall}, Nearest: i % 3 / 2 * 5}
			observers[i] = o
			r.ok(r.Put(uint64(i), o))
		}
		r.ok(errors.Join(r.try(), r.try())) // the second starts from the first's guess of the nearest
		for i, o := range observers {
			eye := boxes[i].Center()
			var want, got []uint64
			for id := range uint64(len(boxes)) {
				visible := o.Shape.Translate(eye).Overlaps(boxes[id])
				for other, shape := range walls {
					if body, _ := shape.Body(); visible && other != id && other != uint64(i) {
						if _, hit := new(geom.Body).Cast(geom.Segment(eye, boxes[id].Center()), &body); hit {
							visible, hidden = false, hidden+1
						}
					}
				}
				if visible {
					want, seen = append(want, id), seen+1
				}
			}
			if o.Nearest > 0 {
				slices.SortStableFunc(want, func(a, b uint64) int {
					return slices.Compare([]float64{boxes[a].Distance(eye)}, []float64{boxes[b].Distance(eye)})
				})
				want = slices.Sorted(slices.Values(want[:min(len(want), o.Nearest)]))
			}
			result, _ := r.Result(uint64(i))
			for _, s := range result.Seen {
				got = append(got, s.ID)
			}
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, observer %d: sees %v, want %v", seed, i, got, want)
			}
		}
	}
	if min(hidden, seen) < 1000 {
		t.Errorf("only %d were hidden and %d seen", hidden, seen)
	}
}

func TestObserversTurn(t *testing.T) {
	r := newRig(t)
	vs, quarter := r.volumes(), geom.Yaw(math.Pi/2)
	r.ok(vs.Put(trigger.Volume{ID: 9, Transform: geom.Transform{Position: geom.Vec{X: 100}}}))
	r.at(1, 105, 0)
	r.at(2, 100, 5)
	r.at(3, 95, 0)
	guard := fov.Observer{Shape: geom.Sector(geom.Vec{}, 0, 1, 10), Follow: &zones.Hit{ID: 9}, SkipFollowed: true, FollowRotation: true}
	r.ok(r.Put(1, guard))
	r.sees(1)
	r.ok(vs.Move(9, geom.Transform{Position: geom.Vec{X: 100}, Rotation: quarter})) // its box stays the same
	r.sees(2)
	r.ok(r.SetHeading(1, quarter))
	r.sees(3)
	r.saveAndLoad()
	if info, _ := r.Get(1); info.Heading != quarter || !info.Placed.Overlaps(geom.Point(geom.Vec{X: 95})) {
		t.Errorf("%+v", info)
	}
	r.sees(3)

	// The eye turns too: ahead of the wall it sees, and beside it not.
	r.ok(r.index.Put(8, geom.Rect(99, 2, 101, 2.5), wall))
	r.ok(r.Put(1, fov.Observer{Shape: geom.Circle(geom.Vec{Y: 5}, 1).Rotate(quarter.Inverse()), Follow: guard.Follow, Heading: quarter, Eye: &geom.Vec{X: 3}, Occluders: &zones.Filter{Any: wall}}))
	r.sees(2)
	if n := testing.AllocsPerRun(5, func() { r.ok(r.SetHeading(1, quarter)) }); n != 0 {
		t.Errorf("a heading takes %v allocations", n)
	}
}

func (r *rig) saveAndLoad() {
	var file bytes.Buffer
	r.ok(r.index.Save(&file, r.Section("views", nil)))
	_, err := r.index.Load(&file, r.Section("views", nil))
	r.ok(err)
}

func TestBadTurningAndOccludersAreRefused(t *testing.T) {
	r, follow := newRig(t), new(zones.Hit)
	r.ok(errors.Join(r.Put(1, fov.Observer{Shape: around, Follow: follow}), r.Put(2, fov.Observer{Shape: around})))
	for want, err := range map[string]error{
		"angle NaN":           r.SetHeading(1, geom.Yaw(math.NaN())),
		"need Follow":         r.SetHeading(2, geom.Yaw(1)),
		"cannot be rotated":   r.Put(1, fov.Observer{Shape: geom.Custom(halfPlane(1)), Follow: follow, FollowRotation: true}),
		"where to look from":  r.Put(1, fov.Observer{Shape: around, Occluders: new(zones.Filter)}),
		"no such observer: 3": r.SetHeading(3, geom.Yaw(1)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The model remembers, for each observer, what it was last told and what has jumped since.
func TestDetailedChangesAgreeWithAModel(t *testing.T) {
	type state struct {
		x, health  int
		categories uint64
	}
	counts := map[string]int{}
	for seed := range uint64(6) {
		r, rng := newRig(t), rand.New(rand.NewPCG(seed, 6))
		layer, err := r.index.AddLayer(zones.LayerOptions{Name: "players", Mode: []zones.Mode{zones.SingleVersion, zones.Versioned}[seed%2]})
		r.ok(err)
		now := map[uint64]state{}
		health, err := fov.AddComponent(r.Views, fov.Accessor[int]{Name: "health", Get: func(h zones.Hit) (int, bool) { return now[h.ID].health % 3, now[h.ID].health%3 > 0 }})
		r.ok(err)
		_, err = fov.AddComponent(r.Views, fov.Accessor[[]int]{Name: "wounds", Get: func(h zones.Hit) ([]int, bool) { return []int{now[h.ID].health / 3}, true }})
		r.ok(err)
		var told [3]map[uint64]state
		jumped := [3]map[uint64]bool{{}, {}, {}}
		for i := range told {
			r.ok(r.Put(uint64(i), fov.Observer{Shape: around, Detailed: i > 0, Frequency: fov.Every(1 + i/2*3)}))
		}
		for range 80 {
			for range 6 {
				id := rng.Uint64N(8)
				s, had := now[id]
				switch op := rng.IntN(6); {
				case op == 0 && had:
					delete(now, id)
					r.ok(layer.Remove(id))
					continue
				case op == 1 && had:
					s.x = rng.IntN(2)
					r.ok(layer.Teleport(id, geom.Point(geom.Vec{X: float64(s.x)})))
					had = false
				case op == 2 && had:
					s.health = rng.IntN(6)
				default:
					s.x, s.categories = rng.IntN(2), rng.Uint64N(9)/8
					r.ok(layer.Put(id, geom.Point(geom.Vec{X: float64(s.x)}), s.categories))
				}
				now[id], jumped[1][id], jumped[2][id] = s, jumped[1][id] || !had, jumped[2][id] || !had
			}
			if rng.IntN(4) == 0 { // a fence that no evaluation follows
				if r.ok(r.index.Fence(r.tick).Wait()); rng.IntN(2) == 0 {
					r.saveAndLoad()
				}
				continue
			}
			r.ok(r.try())
			for result := range r.Results() {
				i := result.Observer
				var got, want []string
				for id, s := range now {
					switch before, had := told[i][id]; {
					case !had:
						want = append(want, fmt.Sprint("appeared ", id, s.health%3))
						continue
					case jumped[i][id]:
						want = append(want, fmt.Sprint("teleported ", id, s.health%3))
					case before.x != s.x:
						want = append(want, fmt.Sprint("moved ", id, s.health%3))
					}
					if before := told[i][id]; i > 0 && (before.health != s.health || before.categories != s.categories) {
						want = append(want, fmt.Sprint("updated ", id, s.health%3))
					}
				}
				c := result.Changes()
				for name, list := range map[string][]fov.Seen{"appeared ": c.Appeared, "moved ": c.Moved, "teleported ": c.Teleported, "updated ": c.Updated} {
					for _, s := range list {
						value, _ := health.Of(s)
						got, counts[name] = append(got, fmt.Sprint(name, s.ID, value)), counts[name]+1
					}
				}
				slices.Sort(got)
				if slices.Sort(want); !slices.Equal(got, want) {
					t.Fatalf("seed %d, tick %d, observer %d: got %q, want %q", seed, r.tick, i, got, want)
				}
				told[i], jumped[i] = map[uint64]state{}, map[uint64]bool{}
				for id, s := range now {
					told[i][id] = s
				}
			}
		}
	}
	if counts["teleported "] < 100 || counts["updated "] < 100 {
		t.Errorf("too few cases: %v", counts)
	}
}

// golden3 was written by format 3's first build, and must never be written again. Its
// observer saw entry 2 with health 7, and the entry has teleported since.
const golden3 = "testdata/views_v3.bin"

func goldenObserver3(r *rig) fov.Observer {
	_, err := fov.AddComponent(r.Views, fov.Accessor[int]{Name: "health", Get: func(zones.Hit) (int, bool) { return 7, true }})
	r.ok(err)
	return fov.Observer{
		Shape: geom.Stadium(geom.Vec{}, geom.Vec{X: 9}, 1), Follow: &zones.Hit{ID: 1}, SkipFollowed: true,
		Heading: geom.Yaw(math.Pi / 2), FollowRotation: true, Occluders: &zones.Filter{Any: wall}, Detailed: true,
	}
}

func TestFormat3Loads(t *testing.T) {
	r := newRig(t)
	want := goldenObserver3(r)
	var err error
	r.tick, err = r.index.LoadFile(golden3, r.Section("views", nil))
	r.ok(err)
	if got, _ := r.Get(1); !got.Shape.Equal(want.Shape) || got.Heading != want.Heading || !got.FollowRotation || *got.Occluders != *want.Occluders {
		t.Errorf("%+v", got)
	}
	if s := r.sees(2).Seen[0]; s.Change != fov.Teleported || s.Updated {
		t.Errorf("%+v", s)
	}
}

func TestOccludersThatChange(t *testing.T) {
	r := newRig(t)
	layer, err := r.index.AddLayer(zones.LayerOptions{Name: "walls", Static: true})
	r.ok(err)
	walls, err := trigger.NewVolumes(r.index, layer.ID())
	r.ok(err)
	door := trigger.Volume{Size: geom.Vec{X: 2, Y: 2}, Shape: trigger.SphereVolume, Transform: geom.Transform{Position: geom.Vec{X: 5}}}
	r.ok(walls.Put(door))
	r.at(1, 7, 1.6) // behind a corner of its box
	r.ok(r.Put(1, fov.Observer{Shape: around, Eye: new(geom.Vec), Filter: zones.Filter{Layers: zones.Only(0)}, Occluders: &zones.Filter{Layers: zones.Only(layer.ID())}}))
	for range 3 {
		r.sees(1)
	}
	door.Shape = trigger.BoxVolume // and the layer stays the same
	r.ok(walls.Put(door))
	r.sees()
	r.ok(layer.Disable(door.ID))
	r.sees(1)
	r.ok(errors.Join(layer.Enable(door.ID), layer.Move(door.ID, geom.Rect(4, -3, 6, -1))))
	r.sees(1)
}
