package fov_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/simd"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// Views of hundreds of entries in two layers, while walls move and the kept bodies go stale.
func TestLinesOfSightInACrowd(t *testing.T) {
	for _, set := range []simd.Set{simd.Go, simd.NEON, simd.AVX2, simd.AVX512} {
		for seed := range uint64(4) {
			if set.Supported() && (!testing.Short() || seed == uint64(set)) {
				r := newRig(t)
				r.index = zones.New(r.sched, zones.WithSIMD(set))
				r.Views = fov.New(r.index)
				checkCrowd(r, rand.New(rand.NewPCG(seed, uint64(set))), float64(seed%2), seed < 2)
			}
		}
	}
}

func checkCrowd(r *rig, rng *rand.Rand, up float64, whole bool) {
	upTo := func(n float64) float64 {
		if whole { // where lines graze corners and run along walls
			return float64(rng.IntN(int(n) + 1))
		}
		return rng.Float64() * n
	}
	vec := func(across float64) geom.Vec { return geom.Vec{X: upTo(across), Y: upTo(across), Z: up * upTo(4)} }
	upper, err := r.index.AddLayer(zones.LayerOptions{Name: "upper", Mode: zones.Versioned})
	r.ok(err)
	vs, boxes, walls := r.volumes(), map[zones.Hit]geom.Box{}, map[zones.Hit]geom.Shape{}
	put := func(id uint64) {
		h, at, to := zones.Hit{ID: id / 2, Layer: zones.LayerID(id % 2)}, vec(40), r.index.Put
		if h.Layer == upper.ID() {
			to = upper.Put
		}
		switch boxes[h] = (geom.Box{Min: at, Max: at.Add(vec(3))}); {
		case id >= 16:
			r.ok(to(h.ID, boxes[h]))
		case h.Layer == upper.ID():
			walls[h] = boxes[h].Shape()
			r.ok(to(h.ID, boxes[h], wall))
		default:
			v := trigger.Volume{ID: h.ID, Shape: trigger.VolumeShape(id / 2 % 3), Size: vec(3).Add(geom.Vec{X: 2, Z: up}), Categories: wall}
			v.Transform = geom.Transform{Position: at, Rotation: geom.AxisAngle(geom.Vec{X: up * upTo(1), Z: 1}, upTo(3))}
			boxes[h], walls[h] = v.Bounds(), v.Placed()
			r.ok(vs.Put(v))
		}
	}
	for id := range uint64(600) {
		put(id)
	}
	hidden, seen := 0, 0
	for tick := range 6 {
		if tick > 3 {
			put(rng.Uint64N(8) * 2)
			put(rng.Uint64N(8)*2 + 1)
		}
		eye := vec(40)
		o := fov.Observer{Shape: geom.Circle(eye, 35), Eye: &eye, Occluders: &zones.Filter{Any: wall}, ExitMargin: float64(tick % 2 * 3)}
		r.ok(errors.Join(r.Put(uint64(tick), o), r.try()))
		var got, want []zones.Hit
		for h, box := range boxes {
			visible := o.Shape.Overlaps(box)
			for other, shape := range walls {
				if body, _ := shape.Body(); visible && other != h {
					if _, hit := new(geom.Body).Cast(geom.Segment(eye, box.Center()), &body); hit {
						visible, hidden = false, hidden+1
					}
				}
			}
			if visible {
				want, seen = append(want, h), seen+1
			}
		}
		result, _ := r.Result(uint64(tick))
		for _, s := range result.Seen {
			got = append(got, s.Hit)
		}
		if slices.SortFunc(want, zones.Hit.Compare); !slices.Equal(got, want) {
			r.Fatalf("%s, tick %d: sees %v, want %v", r.index.SIMD(), tick, got, want)
		}
	}
	if min(hidden, seen) < 200 {
		r.Errorf("only %d were hidden and %d seen", hidden, seen)
	}
}

// Entry 3 takes the search for occluders down to the circle, whose sphere reaches the other lines.
func TestACircleBlocksSightOnlyWhereItIsFlat(t *testing.T) {
	r := newRig(t)
	r.ok(r.volumes().Put(trigger.Volume{ID: 9, Shape: trigger.SphereVolume, Size: geom.Vec{X: 2, Y: 2}, Categories: wall}))
	for id, at := range []geom.Vec{1: {X: 4, Z: 0.5}, 2: {X: 4, Z: -0.5}, 3: {Y: 8, Z: -3}, 4: {X: 4, Z: 0.1}, 5: {X: 4, Z: -0.1}} {
		if id > 0 {
			r.ok(r.index.Put(uint64(id), geom.Point(at)))
		}
	}
	r.ok(r.Put(1, fov.Observer{Shape: around, Eye: &geom.Vec{X: -4, Z: 0.5}, Filter: zones.Filter{None: wall}, Occluders: &zones.Filter{Any: wall}}))
	r.sees(1, 3, 4, 5)
}

func TestLinesOfSightAtTheEndOfTheFloats(t *testing.T) {
	r, eye := newRig(t), geom.Vec{X: 1.7e308}
	r.at(1, 1e308, 0)
	r.at(2, 1.6e308, 0)
	r.ok(r.index.Put(9, geom.Rect(1.2e308, -1, 1.3e308, 1), wall))
	r.ok(r.Put(1, fov.Observer{Shape: geom.Area(0, -1, eye.X, 1), Eye: &eye, Occluders: &zones.Filter{Any: wall}}))
	r.sees(2, 9)
}
