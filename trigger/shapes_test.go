package trigger_test

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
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

func xy(x, y float64) geom.Vec { return geom.Vec{X: x, Y: y} }

func ball(id uint64, x, y, radius float64) trigger.Volume {
	return trigger.Volume{ID: id, Shape: trigger.SphereVolume, Size: xy(2*radius, 2*radius), Transform: geom.Transform{Position: xy(x, y)}}
}

func bodyOf(s geom.Shape) *geom.Body {
	b, err := s.Body()
	if err != nil {
		panic(err)
	}
	return &b
}

func TestRoundVolumesTakeTheirMeasuresFromTheBox(t *testing.T) {
	at := geom.Vec{X: 10, Z: 1}
	for name, c := range map[string]struct {
		v      trigger.Volume
		shape  geom.Shape
		bounds geom.Box
	}{
		"unit sphere": {
			trigger.Volume{Shape: trigger.SphereVolume}, geom.Sphere(geom.Vec{}, 0.5), geom.Point(geom.Vec{}).Grow(0.5),
		},
		"scaled circle": {
			trigger.Volume{Shape: trigger.SphereVolume, Size: xy(2, 2), Transform: geom.Transform{Scale: xy(-1, 3), Rotation: geom.Yaw(1)}},
			geom.Sphere(geom.Vec{}, 3), geom.Rect(-3, -3, 3, 3),
		},
		"turned 2D capsule": {
			trigger.Volume{Shape: trigger.CapsuleVolume, Size: xy(6, 2), Transform: geom.Transform{Rotation: geom.Yaw(math.Pi / 2)}},
			geom.Capsule(xy(0, -2), xy(0, 2), 1), geom.Rect(-1, -3, 1, 3),
		},
		"standing capsule": {
			trigger.Volume{Shape: trigger.CapsuleVolume, Center: at, Size: geom.Vec{X: 1, Y: 0.5, Z: 2}},
			geom.Capsule(geom.Vec{Z: -0.5}, geom.Vec{Z: 0.5}, 0.5).Translate(at),
			geom.Box{Min: xy(9.5, -0.5), Max: geom.Vec{X: 10.5, Y: 0.5, Z: 2}},
		},
	} {
		if !c.v.Placed().Equal(c.shape) || c.v.Bounds() != c.bounds {
			t.Errorf("%s: %v in %v", name, c.v.Placed(), c.v.Bounds())
		}
	}
	r := newPairRig(t, pairScheduler(t))
	for want, v := range map[string]trigger.Volume{
		"size X -2 is negative": ball(1, 0, 0, -1), "NaN": ball(1, math.NaN(), 0, 1), "unknown Shape 3": {Shape: 3},
		"+Inf": {Shape: trigger.SphereVolume, Center: xy(0, 1.7e308), Size: xy(1e308, 0)},
	} {
		if err := r.volumes.Put(v); !errors.Is(err, trigger.ErrVolume) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// shapeWorld is volumes of every kind among plain entries, with what brute force needs.
type shapeWorld struct {
	*pairRig
	*rand.Rand
	flat, grid bool
	side       int
	bodies     map[zones.Hit]*geom.Body
	boxes      map[zones.Hit]geom.Box
}

func newShapeWorld(t *testing.T, sched *jobs.Scheduler, seed uint64, entries int) *shapeWorld {
	w := &shapeWorld{
		pairRig: newPairRig(t, sched), Rand: rand.New(rand.NewPCG(seed, 17)), flat: seed%2 == 0, grid: seed%4 < 2,
		side: 3 * int(math.Sqrt(float64(entries))), bodies: map[zones.Hit]*geom.Body{}, boxes: map[zones.Hit]geom.Box{},
	}
	for id := range uint64(entries) {
		w.write(id)
	}
	return w
}

func (w *shapeWorld) upTo(n int) float64 {
	if w.grid {
		return float64(w.IntN(n + 1))
	}
	return w.Float64() * float64(n)
}

func (w *shapeWorld) vec(across, up int) geom.Vec {
	v := xy(w.upTo(across), w.upTo(across))
	if !w.flat {
		v.Z = w.upTo(up)
	}
	return v
}

func (w *shapeWorld) rotation() geom.Rotation {
	if w.flat {
		return geom.Yaw(w.upTo(8) * math.Pi / 4)
	}
	return geom.Quaternion(w.upTo(1), w.upTo(1), w.upTo(1), 1)
}

// write puts a plain entry in some layer, or puts a volume, or turns one where it stands.
func (w *shapeWorld) write(id uint64) {
	h, at := zones.Hit{ID: id}, w.vec(w.side, 3)
	if id%4 == 0 {
		h.Layer = zones.LayerID(id / 4 % 3)
		w.boxes[h] = geom.Box{Min: at, Max: at.Add(w.vec(2, 2))}
		w.bodies[h] = bodyOf(w.boxes[h].Shape())
		w.ok(w.index.Layers()[h.Layer].Put(id, w.boxes[h]))
		return
	}
	v, err := w.volumes.Get(id)
	if v.Transform.Rotation = w.rotation(); err != nil || w.IntN(2) == 0 {
		v.ID, v.Shape, v.Size, v.Transform.Position = id, trigger.VolumeShape(w.IntN(3)), w.vec(3, 3).Add(xy(1, 0)), at
	}
	if !w.flat {
		v.Size.Z = max(v.Size.Z, 1) // with none it would be a 2D volume
	}
	w.ok(w.volumes.Put(v))
	w.boxes[h], w.bodies[h] = v.Bounds(), bodyOf(v.Placed())
}

func (w *shapeWorld) hits() []zones.Hit {
	return slices.SortedFunc(maps.Keys(w.boxes), zones.Hit.Compare)
}

func TestExactPairsAgreeWithBruteForce(t *testing.T) {
	sched, pairs, apart := pairScheduler(t), 0, 0
	for seed := range uint64(8) {
		const entries = 200
		w := newShapeWorld(t, sched, seed, entries)
		test := func(a, b zones.Hit) bool { return seed < 4 || (a.ID+2*b.ID+w.tick)%3 != 0 }
		o := trigger.PairOptions{Oriented: []*trigger.Volumes{w.volumes}}
		if seed >= 4 {
			o.Test = func(a, b zones.Entry) bool {
				return a.Box == w.boxes[a.Hit] && b.Box == w.boxes[b.Hit] && test(a.Hit, b.Hit)
			}
		}
		w.ok(w.pairs.SetOptions(o))
		told := map[zones.Pair]bool{}
		for _, changes := range []int{0, 2, 0, 100, 1, 3, 2} {
			for range changes {
				w.write(w.Uint64N(entries))
			}
			if changes == 3 { // with changes that no fence has shown
				var file bytes.Buffer
				w.ok(w.index.Save(&file, w.sections()...))
				_, err := w.index.Load(&file, w.sections()...)
				w.ok(err)
				for h, box := range w.boxes { // a load drops staged writes
					if h.ID%4 == 0 {
						w.ok(w.index.Layers()[h.Layer].Put(h.ID, box))
					}
				}
			}
			for _, e := range w.step() {
				if told[e.Pair] == (e.Kind == trigger.Enter) {
					t.Fatalf("seed %d: %v again", seed, e)
				}
				told[e.Pair] = e.Kind == trigger.Enter
			}
			hits := w.hits()
			for i, b := range hits {
				for _, a := range hits[:i] {
					near := w.boxes[a].Overlaps(w.boxes[b])
					want := near && w.bodies[a].Overlaps(w.bodies[b]) && test(a, b)
					if told[zones.Pair{A: a, B: b}] != want {
						t.Fatalf("seed %d, tick %d: %v and %v should be a pair: %v", seed, w.tick, a, b, want)
					} else if want {
						pairs++
					} else if near {
						apart++
					}
				}
			}
		}
	}
	if pairs < 1000 || apart < 1000 {
		t.Errorf("only %d pairs, and %d whose boxes alone met", pairs, apart)
	}
}

func TestAFailedPairTestCostsOnlyItsPair(t *testing.T) {
	for want, fail := range map[string]func(){"broken": func() { panic("broken") }, "Goexit": runtime.Goexit} {
		r, failing, answer := newPairRig(t, pairScheduler(t)), false, true
		r.ok(r.pairs.SetOptions(trigger.PairOptions{Test: func(a, _ zones.Entry) bool {
			if failing && a.ID != 3 {
				fail()
			}
			return answer
		}}))
		for id := range uint64(4) {
			r.ok(r.volumes.Put(ball(id+1, float64(id/2*10), 0, 1)))
		}
		r.expect(pairEvent(trigger.Enter, 1, 2), pairEvent(trigger.Enter, 3, 4))
		r.ok(errors.Join(r.volumes.Put(ball(5, 50, 0, 1)), r.volumes.Put(ball(6, 50, 0, 1))))
		failing, answer = true, false
		err := r.pairs.Evaluate(r.tick, r.index.Fence(r.tick)).Wait()
		if got := slices.Collect(r.pairs.Events()); err == nil || !strings.Contains(err.Error(), want) || !slices.Equal(got, []trigger.PairEvent{pairEvent(trigger.Leave, 3, 4)}) {
			t.Fatalf("%v, %v", got, err)
		}
		failing, answer = false, true
		r.expect(pairEvent(trigger.Enter, 3, 4), pairEvent(trigger.Enter, 5, 6))
	}
}

func TestCastsAgreeWithBruteForce(t *testing.T) {
	sched, total := pairScheduler(t), 0
	for seed := range uint64(8) {
		w := newShapeWorld(t, sched, seed, 600)
		w.ok(w.index.Fence(1).Wait())
		snap, hits := w.index.Snapshot(), w.hits()
		for round := range 30 {
			from, to := w.vec(w.side, 3), w.vec(w.side, 3)
			ray := []geom.Ray{geom.Segment(from, to), geom.NewRay(from, to.Sub(from).Add(xy(0.5, 0))), geom.Segment(from, from), geom.Segment(from, from.Add(w.vec(4, 1)))}[round%4]
			shape := []geom.Shape{
				{}, geom.Sphere(geom.Vec{}, w.upTo(2)), geom.Box{Min: w.vec(1, 1).Scale(-1), Max: w.vec(2, 1)}.Shape(),
				geom.Capsule(w.vec(1, 1), w.vec(2, 1), w.upTo(1)), geom.Cuboid(geom.Vec{}, w.rotation(), w.vec(3, 2)),
			}[round%5]
			o, mover := zones.CastOptions{Shape: shape, Volumes: round%3 > 0}, new(geom.Body)
			if round%5 > 0 {
				mover = bodyOf(shape)
			}
			if round%7 == 0 {
				o.Test = func(e zones.Entry, c geom.Contact) (geom.Contact, bool) {
					c.Distance += float64(e.ID % 5)
					return c, e.ID%2 == 0 && e.Box == w.boxes[e.Hit]
				}
			}
			want := map[zones.Hit]float64{}
			for _, h := range hits {
				c, ok := mover.Cast(ray, bodyOf(w.boxes[h].Shape()))
				if ok && o.Volumes {
					c, ok = mover.Cast(ray, w.bodies[h])
				}
				if ok && o.Test != nil {
					c, ok = o.Test(zones.Entry{Hit: h, Box: w.boxes[h]}, c)
				}
				if ok && len(o.Skip) == 0 && round%2 == 0 {
					o.Skip = []zones.Hit{h}
				} else if ok {
					want[h] = c.Distance
				}
			}
			got, err := snap.Impacts(nil, ray, o)
			w.ok(err)
			inOrder := slices.IsSortedFunc(got, func(a, b zones.Impact) int {
				return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID))
			})
			if total += len(got); len(got) != len(want) || !inOrder {
				t.Fatalf("seed %d, round %d: %d impacts, want %d; in order: %v", seed, round, len(got), len(want), inOrder)
			}
			for _, i := range got {
				if d, ok := want[i.Hit]; !ok || math.Abs(d-i.Distance) > 1e-6 {
					t.Fatalf("seed %d, round %d: %+v, want distance %v", seed, round, i, d)
				}
				delete(want, i.Hit)
			}
			if first, found, err := snap.FirstImpact(ray, o); err != nil || found != (len(got) > 0) || found && first != got[0] {
				t.Fatalf("seed %d, round %d: the first is %+v, %v", seed, round, first, err)
			}
		}
		snap.Release()
	}
	if total < 1000 {
		t.Errorf("only %d impacts", total)
	}
}

func TestCastsFromAboveSeeFlatCircles(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.ok(errors.Join(r.volumes.Put(ball(1, 0, 0, 1)), r.index.Fence(1).Wait()))
	snap := r.index.Snapshot()
	defer snap.Release()
	for target, want := range map[geom.Vec]bool{xy(0.5, 0.5): true, xy(0.9, 0.9): false, xy(1.1, 0): false} {
		for _, eye := range []geom.Vec{target.Add(geom.Vec{Z: 9}), {X: -3, Y: -3, Z: 3}, {X: 3, Y: 3, Z: 1}} {
			i, found, err := snap.FirstImpact(geom.NewRay(eye, target.Sub(eye)), zones.CastOptions{Volumes: true})
			if r.ok(err); found != want || found && (i.Point.Sub(target).Len() > 1e-12 || i.Normal != geom.Vec{Z: 1}) {
				t.Errorf("from %v to %v: %+v, %v", eye, target, i, found)
			}
		}
	}
}

func TestBadCastsAreRefused(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.ok(errors.Join(r.volumes.Put(ball(1, 5, 0, 1)), r.index.Fence(1).Wait()))
	snap, east := r.index.Snapshot(), geom.NewRay(geom.Vec{}, xy(1, 0))
	try := func(ray geom.Ray, o zones.CastOptions) error {
		got, err := snap.Impacts(nil, ray, o)
		if _, found, same := snap.FirstImpact(ray, o); len(got) > 0 || found || same == nil {
			t.Errorf("%v came with results", err)
		}
		return err
	}
	for want, err := range map[string]error{
		"direction (0, 0, 0) is zero": try(geom.NewRay(xy(1, 1), geom.Vec{}), zones.CastOptions{Shape: geom.Sphere(geom.Vec{}, 1)}),
		"start (NaN, 0, 0)":           try(geom.Segment(xy(math.NaN(), 0), geom.Vec{}), zones.CastOptions{}),
		"radius -3 is negative":       try(east, zones.CastOptions{Shape: geom.Sphere(geom.Vec{}, -3)}),
		"use a Sphere":                try(east, zones.CastOptions{Shape: geom.Circle(geom.Vec{}, 3)}),
		"entry 1 the distance NaN": try(east, zones.CastOptions{Test: func(zones.Entry, geom.Contact) (geom.Contact, bool) {
			return geom.Contact{Distance: math.NaN()}, true
		}}),
	} {
		if !errors.Is(err, geom.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if snap.Release(); !errors.Is(try(east, zones.CastOptions{Shape: geom.Sphere(geom.Vec{}, 1)}), zones.ErrReleased) {
		t.Error("a released snapshot was cast on")
	}
}

// A cast sees a volume as it was at its snapshot, or says that it cannot.
func TestCastsOnOldSnapshots(t *testing.T) {
	ray, o := geom.NewRay(xy(-5, 0.6), xy(1, 0)), zones.CastOptions{Volumes: true}
	for name, change := range map[string]func(*pairRig) error{
		"moved": func(r *pairRig) error { return r.volumes.Put(ball(1, 0, float64(r.tick), 1)) },
		"removed": func(r *pairRig) error {
			_ = r.volumes.Remove(1) // it is there only the first time
			return nil
		},
	} {
		r := newPairRig(t, pairScheduler(t))
		r.ok(r.volumes.Put(ball(1, 0, 0, 1)))
		r.step()
		snap := r.index.Snapshot()
		for _, want := range []error{nil, nil, zones.ErrOldSnapshot} {
			if i, _, err := snap.FirstImpact(ray, o); !errors.Is(err, want) || err == nil && math.Abs(i.Distance-4.2) > 1e-12 {
				t.Errorf("%s, tick %d: %+v, %v", name, r.tick, i, err)
			}
			r.ok(change(r))
			r.step()
		}
		snap.Release()
	}
}

func TestCastsWhileTicksRun(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.ok(r.volumes.Put(ball(1, 0, 0, 1)))
	r.step()
	var casters sync.WaitGroup
	defer casters.Wait()
	casters.Go(func() {
		for range 2000 {
			snap := r.index.Snapshot()
			i, _, err := snap.FirstImpact(geom.NewRay(xy(-5, 0.6), xy(1, 0)), zones.CastOptions{Volumes: true})
			if snap.Release(); err == nil && math.Abs(i.Distance-4.2-float64(snap.Tick()-1)) > 1e-9 || err != nil && !errors.Is(err, zones.ErrOldSnapshot) {
				t.Errorf("tick %d: %+v, %v", snap.Tick(), i, err)
				return
			}
		}
	})
	for range 200 {
		r.ok(r.volumes.Put(ball(1, float64(r.tick), 0, 1)))
		r.step()
	}
}

func TestCastsDoNotAllocate(t *testing.T) {
	w := newShapeWorld(t, pairScheduler(t), 2, 300)
	w.ok(w.index.Fence(1).Wait())
	snap, room := w.index.Snapshot(), make([]zones.Impact, 0, 300)
	defer snap.Release()
	for _, shape := range []geom.Shape{{}, geom.Sphere(geom.Vec{}, 0.7), geom.Rect(-0.3, -0.3, 0.3, 0.3).Shape()} {
		if n := testing.AllocsPerRun(2, func() {
			o := zones.CastOptions{Shape: shape, Volumes: true, Skip: []zones.Hit{{ID: 1}}}
			_, _, _ = snap.FirstImpact(geom.Segment(xy(0.1, 0.2), xy(50, 41)), o)
			room, _ = snap.Impacts(room[:0], geom.Segment(xy(0.1, 0.2), xy(50, 41)), o)
		}); n != 0 || len(room) == 0 {
			t.Errorf("%v allocations for %d impacts", n, len(room))
		}
	}
}

// volumesGolden was written by the first build of the volumes' format 2, and must never be
// written again. It has a circle and a capsule whose boxes alone meet, and the circle
// waits to become a box.
const volumesGolden = "testdata/volumes_v2.bin"

func TestVolumesOfFormat2Load(t *testing.T) {
	r := newPairRig(t, pairScheduler(t))
	r.orient()
	var err error
	r.tick, err = r.index.LoadFile(volumesGolden, r.sections()...)
	r.ok(err)
	if v, err := r.volumes.Get(2); v.Shape != trigger.CapsuleVolume || v.Size != xy(6, 2) {
		t.Errorf("%+v, %v", v, err)
	}
	if r.ok(r.pairs.Evaluate(r.tick).Wait()); r.pairs.Stats().Pairs != 0 {
		t.Error("the saved tick has a pair")
	}
	r.expect(pairEvent(trigger.Enter, 1, 2))
}

func (r *pairRig) regionStep(rs *trigger.Regions, want ...uint64) {
	r.t.Helper()
	r.tick++
	r.ok(rs.Evaluate(r.tick, r.index.Fence(r.tick)).Wait())
	var got []uint64
	for e := range rs.Events() {
		if e.Kind == trigger.Enter {
			got = append(got, e.ID)
		}
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("tick %d: %v entered, want %v", r.tick, got, want)
	}
}

// guardedRig has a round guard with points to its east, north, west and south, and a cone that turns with it.
func guardedRig(t *testing.T) (*pairRig, *trigger.Regions, trigger.Handle) {
	r := newPairRig(t, pairScheduler(t))
	rs := trigger.NewRegions(r.index)
	r.ok(r.volumes.Put(ball(9, 100, 0, 1)))
	for i, p := range []geom.Vec{xy(105, 0), xy(100, 5), xy(95, 0), xy(100, -5)} {
		r.ok(r.index.Put(uint64(i+1), geom.Point(p)))
	}
	for id := range uint64(500) { // so that one change is few
		r.ok(r.index.Put(100+id, geom.Point(xy(float64(id), 50))))
	}
	h, err := rs.Create(trigger.Region{Shape: geom.Sector(geom.Vec{}, 0, 1, 10), Follow: &zones.Hit{ID: 9}, SkipFollowed: true, FollowRotation: true})
	r.ok(err)
	return r, rs, h
}

func TestRegionsTurn(t *testing.T) {
	r, rs, h := guardedRig(t)
	quarter := geom.Yaw(math.Pi / 2)
	r.regionStep(rs, 1)
	r.ok(r.volumes.Move(9, geom.Transform{Position: xy(100, 0), Rotation: quarter})) // its box stays the same
	r.regionStep(rs, 2)
	r.ok(rs.SetHeading(h, quarter))
	r.regionStep(rs, 3)
	if in, err := rs.At(nil, geom.Point(xy(92, 0))); err != nil || len(in) != 1 {
		t.Errorf("a lookup found %v, %v", in, err)
	}
	r.regionStep(rs)
	r.ok(rs.SetHeading(h, geom.Yaw(math.Pi)))
	r.regionStep(rs, 4)
	if n := testing.AllocsPerRun(1, func() { r.ok(rs.SetHeading(h, quarter)) }); n != 0 {
		t.Errorf("a heading takes %v allocations", n)
	}
	_, unfollowing := rs.Create(trigger.Region{Shape: geom.Circle(geom.Vec{}, 1), Heading: quarter})
	for want, err := range map[string]error{"angle NaN": rs.SetHeading(h, geom.Yaw(math.NaN())), "need Follow": unfollowing, "no such region": rs.SetHeading(h+1, quarter)} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// regionsGolden3 was written by the first build of the regions' format 3, and must never be
// written again. It is guardedRig, with the guard and the heading each a quarter turned.
const regionsGolden3 = "testdata/regions_v3.bin"

func TestRegionsOfFormat3Load(t *testing.T) {
	r, rs, h := guardedRig(t)
	var err error
	r.tick, err = r.index.LoadFile(regionsGolden3, rs.Section("regions", nil), r.volumes.Section("volumes"))
	r.ok(err)
	if info, err := rs.Get(h); !info.FollowRotation || info.Heading != geom.Yaw(math.Pi/2) || !info.Placed.Overlaps(geom.Point(xy(95, 0))) {
		t.Errorf("%+v, %v", info, err)
	}
	r.regionStep(rs)
	r.ok(rs.SetHeading(h, geom.Rotation{}))
	r.regionStep(rs, 2)
}
