package trigger_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

var axes = map[string]geom.Vec{"X": {X: 1}, "Y": {Y: 1}, "Z": {Z: 1}, "diagonal": {X: -1, Y: 1, Z: -1}}

func TestASweepIsRelativeToTheRegion(t *testing.T) {
	for name, axis := range axes {
		for _, c := range []struct {
			name            string
			region, entry   [2]float64
			static, jumping bool
			want            string
		}{
			{name: "over a point", region: [2]float64{-5, 5}, want: "enter 2, leave 2"},
			{name: "over a wall", region: [2]float64{-5, 5}, static: true, want: "enter 2, leave 2"},
			{name: "head on", region: [2]float64{-5, 20}, entry: [2]float64{5, -20}, want: "enter 2, leave 2"},
			{name: "in convoy", region: [2]float64{0, 10}, entry: [2]float64{5, 15}},
			{name: "teleported", region: [2]float64{-5, 5}, jumping: true},
		} {
			t.Run(name+"/"+c.name, func(t *testing.T) {
				r := newRegionRig(t)
				layer, err := r.AddLayer(zones.LayerOptions{Name: "other", Static: c.static})
				at := func(d float64) geom.Box { return geom.Point(axis.Scale(d)) }
				r.ok(err, r.Add(1, at(c.region[0])), layer.Add(2, at(c.entry[0])))
				r.create(trigger.Region{Shape: geom.Sphere(geom.Vec{}, 1), Follow: &zones.Hit{ID: 1}, SkipFollowed: true, Swept: true, Target: trigger.Both})
				r.step("")
				move := r.Move
				if c.jumping {
					move = r.Teleport
				}
				if r.ok(move(1, at(c.region[1]))); c.entry[0] != c.entry[1] {
					r.ok(layer.Move(2, at(c.entry[1])))
				}
				r.step(c.want)
				r.step("")
			})
		}
	}
}

// Three large commits outrun what a layer remembers of which slots changed.
func TestASweepSeesAMoveAmongSeveralCommits(t *testing.T) {
	r := newRegionRig(t)
	layer, err := r.AddLayer(zones.LayerOptions{Name: "versioned", Mode: zones.Versioned})
	commit := func(first, end uint64, x float64) {
		batch := layer.Batch()
		for id := first; id < end; id++ {
			r.ok(batch.Put(id, dot(x, float64(id)*10)))
		}
		r.ok(batch.Commit())
	}
	r.ok(err)
	commit(0, 600, -5)
	r.create(trigger.Region{Shape: geom.Circle(geom.Vec{Y: 2000}, 1), Swept: true})
	r.step("")
	for _, x := range []float64{-4, 4, 5} {
		commit(100, 400, x)
	}
	r.step("enter 200, leave 200")
}

// planes give a point from two ground coordinates.
var planes = map[string]func(a, b float64) geom.Vec{
	"XY": func(a, b float64) geom.Vec { return geom.Vec{X: a, Y: b} },
	"XZ": func(a, b float64) geom.Vec { return geom.Vec{X: -a, Z: b} },
	"YZ": func(a, b float64) geom.Vec { return geom.Vec{Y: a, Z: -b} },
}

func TestALongDiagonalCostsItsPath(t *testing.T) {
	const side = 50
	for name, at := range planes {
		for _, projectile := range []bool{false, true} {
			t.Run(fmt.Sprint(name, "/", projectile), func(t *testing.T) {
				r, counter := newRegionRig(t), new(fault)
				around := func(p geom.Vec) trigger.Region {
					return trigger.Region{Shape: geom.Custom(fragile{geom.Point(p).Grow(0.25), counter}), Swept: true}
				}
				for i := range uint64(side * side) {
					if p := at(float64(i%side), float64(i/side)); projectile {
						r.ok(r.Add(10+i, geom.Point(p)))
					} else {
						r.create(around(p))
					}
				}
				if def := around(geom.Vec{}); projectile {
					def.Follow, def.SkipFollowed = &zones.Hit{ID: 1}, true
					r.create(def)
				}
				r.ok(r.Add(1, geom.Point(at(-1, -1))))
				r.step("")
				counter.calls.Store(0)
				r.ok(r.Move(1, geom.Point(at(side, side))), r.advance())
				if events, calls := len(slices.Collect(r.regions.Events())), counter.calls.Load(); events != 2*side || calls > 6*side {
					t.Errorf("%d events from %d calls, for %d passes", events, calls, side)
				}
			})
		}
	}
}

// Enough regions and entries lie around each move for the search to follow its path.
func TestLongSweepsMatchBruteForce(t *testing.T) {
	for _, scale := range []float64{1, 0x1p900, 0x1p-900} {
		r, rng := newRegionRig(t), rand.New(rand.NewPCG(1, 2))
		box := func() geom.Box {
			p := geom.Vec{X: float64(rng.IntN(60)), Y: float64(rng.IntN(60)), Z: float64(rng.IntN(4))}
			return geom.Box{Min: p.Scale(scale), Max: p.Add(geom.Vec{X: float64(rng.IntN(3)), Y: float64(rng.IntN(3))}).Scale(scale)}
		}
		now, twins := worldTwin{}, map[trigger.Handle]*regionTwin{}
		for i := range uint64(300) {
			def := trigger.Region{Shape: box().Shape(), Swept: true, Filter: zones.Filter{Any: uint64(rng.IntN(3)) << (i % 63), None: 1 << (i % 64) &^ 1}}
			if i%10 == 0 {
				def.Shape, def.Follow = geom.Circle(geom.Vec{}, scale).On(geom.Plane(i/10%2)), &zones.Hit{ID: i / 10}
			}
			twins[r.create(def)] = &regionTwin{def: def, inside: map[zones.Hit]*stayTwin{}, passed: map[zones.Hit]bool{}}
		}
		for tick := range 3 {
			before := maps.Clone(now)
			for id := range uint64(300 - 250*min(tick, 1)) {
				e := zones.Entry{Hit: zones.Hit{ID: id}, Box: box(), Categories: id * 0x9e3779b97f4a7c15}
				now[e.Hit] = entryTwin{Entry: e}
				r.ok(r.Put(id, e.Box, e.Categories))
			}
			r.ok(r.advance())
			var want []trigger.Event
			for _, h := range slices.Sorted(maps.Keys(twins)) {
				twins[h].sweep(before, now)
				want = append(want, twins[h].evaluate(h, r.tick, now)...)
			}
			if got := slices.Collect(r.regions.Events()); !slices.Equal(got, want) || len(want) < 20 {
				t.Fatalf("scale %v, tick %d: %d events, want %d", scale, tick, len(got), len(want))
			}
		}
	}
}

func BenchmarkSweepAcrossTheWorld(b *testing.B) {
	const side = 173
	for _, kind := range []string{"level", "diagonal", "filtered"} {
		b.Run(kind, func(b *testing.B) {
			r := newRegionRig(b)
			for i := range side * side {
				r.create(trigger.Region{Shape: geom.Circle(geom.Vec{X: float64(i % side), Y: float64(i / side)}, 0.25), Swept: true, Filter: zones.Filter{Any: 1}})
			}
			tick := func() {
				for id := range uint64(300) {
					x := float64(r.tick%2)*(side+1) - 1
					y, category := x+float64(id)/300, uint64(1)
					switch kind {
					case "level":
						y = float64(id) / 2
					case "filtered":
						category = 2
					}
					r.ok(r.Put(id, dot(x, y), category))
				}
				r.ok(r.advance())
			}
			for tick(); b.Loop(); {
				tick()
			}
		})
	}
}
