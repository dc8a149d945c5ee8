package trigger_test

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// earthRig ticks regions, and gives each event as "key ID kind", with a Leave's reason.
type earthRig struct{ *regionRig }

func newEarthRig(t *testing.T, defs ...trigger.Region) *earthRig {
	r := &earthRig{newRegionRig(t, jobs.WithWorkers(2))}
	r.regions.TrackReasons()
	for i, def := range defs {
		def.Key = uint64(i)
		r.create(def)
	}
	return r
}

func (r *earthRig) step(want ...string) {
	r.Helper()
	r.ok(r.advance())
	var got []string
	for e := range r.regions.Events() {
		got = append(got, fmt.Sprint(e.Key, " ", e.ID, " ", e.Kind))
		if reason := r.regions.Reason(e); reason != 0 {
			got[len(got)-1] += ": " + reason.String()
		}
	}
	if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		r.Fatalf("tick %d: got %q, want %q", r.tick, got, want)
	}
}

func TestHopAcrossTheAntimeridian(t *testing.T) {
	r := newEarthRig(t, trigger.Region{Shape: geom.GeoCircle(57, 0, 5000), Swept: true},
		trigger.Region{Shape: geom.GeoCircle(-179.995, 0, 100), Swept: true},
		trigger.Region{Shape: geom.Circle(geom.Vec{X: 57}, 1), Swept: true})
	r.ok(r.Add(1, dot(179.99, 0)))
	r.step()
	r.ok(r.Move(1, dot(-179.99, 0)))
	r.step("1 1 enter", "1 1 leave: moved out", "2 1 enter", "2 1 leave: moved out") // a planar shape keeps its meaning
}

func TestExitMarginInMetres(t *testing.T) {
	east := func(metres float64) geom.Box {
		return dot(10+metres/geom.GeoDistance(geom.Vec{Y: 60}, geom.Vec{X: 1e-3, Y: 60})*1e-3, 60)
	}
	r := newEarthRig(t, trigger.Region{Shape: geom.GeoCircle(10, 60, 100), ExitMargin: 30})
	r.ok(r.Add(1, east(95)))
	r.step("0 1 enter")
	for _, metres := range []float64{120, 95, 120, 95, 129} {
		r.ok(r.Move(1, east(metres)))
		r.step()
	}
	r.ok(r.Move(1, east(140)))
	r.step("0 1 leave: moved out")
}

// The twin asks each shape about every entry. Entries roam around the antimeridian, and
// near a pole, with a few or with all of them moving.
func TestGeoRegionsAgreeWithTheirShapes(t *testing.T) {
	events := 0
	for seed := range uint64(6) {
		rng, latitude := rand.New(rand.NewPCG(seed, 3)), []float64{-17, 70, 89}[seed%3]
		place := func() geom.Vec {
			return geom.Vec{X: math.Remainder(180+(rng.Float64()-0.5)/math.Cos(latitude*math.Pi/180), 360), Y: latitude + rng.Float64()/2}
		}
		defs := make([]trigger.Region, 24)
		for i := range defs {
			p := place()
			shapes := []geom.Shape{geom.GeoCircle(p.X, p.Y, 6000), geom.GeoCorridor(2000, []geom.Vec{p, place()}), geom.GeoPolygon([]geom.Vec{p, place(), place()}), geom.GeoCircle(0, 0, 5000)}
			if defs[i] = (trigger.Region{Shape: shapes[i%4], ExitMargin: float64(rng.IntN(2)) * 4000, Swept: rng.IntN(2) == 0}); i%4 == 3 {
				defs[i].Follow = &zones.Hit{ID: uint64(i)}
			}
		}
		r, now, inside := newEarthRig(t, defs...), map[uint64]geom.Box{}, map[[2]uint64]bool{}
		for tick := range 15 {
			before := maps.Clone(now)
			for id := range uint64(50) {
				if tick%5 == 0 || rng.IntN(12) == 0 {
					now[id] = geom.Point(place())
					r.ok(r.Place(id, now[id]))
				}
			}
			var want []string
			for key, def := range defs {
				shape, shift := def.Shape, geom.Vec{}
				if def.Follow != nil {
					shape, shift = shape.Translate(now[def.Follow.ID].Min), now[def.Follow.ID].Min.Sub(before[def.Follow.ID].Min)
				}
				for id, box := range now {
					start := before[id].Min.Add(shift)
					start.X = math.Remainder(start.X, 360)
					was := inside[[2]uint64{uint64(key), id}]
					is := shape.Overlaps(box) || was && shape.Near(box, def.ExitMargin)
					passed := !was && !is && def.Swept && tick > 0 && shape.Crosses(geom.Point(start), box)
					if inside[[2]uint64{uint64(key), id}] = is; is && !was || passed {
						want = append(want, fmt.Sprint(key, " ", id, " enter"))
					}
					if was && !is || passed {
						want = append(want, fmt.Sprint(key, " ", id, " leave: moved out"))
					}
				}
			}
			r.step(want...)
			events += len(want)
		}
	}
	if events < 1000 {
		t.Errorf("only %d events", events)
	}
}

func TestReasonsForLeaving(t *testing.T) {
	def := trigger.Region{Shape: geom.Circle(geom.Vec{}, 5), Filter: zones.Filter{Any: 1}}
	r := newEarthRig(t, def)
	for id := range uint64(6) {
		r.ok(r.Add(id, dot(float64(id), 0), 1))
	}
	r.step("0 0 enter", "0 1 enter", "0 2 enter", "0 3 enter", "0 4 enter", "0 5 enter")
	r.ok(r.Move(1, dot(9, 9)), r.Remove(2), r.Disable(3), r.Update(4, dot(0, 0), 2))
	r.step("0 1 leave: moved out", "0 2 leave: removed", "0 3 leave: disabled", "0 4 leave: filtered")
	var h trigger.Handle
	for h = range r.regions.Evaluated() {
		def.Shape = geom.Circle(geom.Vec{}, 1)
		r.ok(r.regions.Update(h, def), r.Move(1, dot(0, 0)))
	}
	r.step("0 1 enter", "0 5 leave: region changed")
	r.ok(r.Move(1, dot(9, 9)))
	r.step("0 1 leave: moved out")
	r.ok(r.regions.Destroy(h))
	r.step("0 0 leave: region changed")
	for _, e := range []trigger.Event{{Kind: trigger.Leave}, {Region: h, Hit: zones.Hit{ID: 7}, Kind: trigger.Leave}, {Region: 1 << 60, Kind: trigger.Leave}} {
		if reason := r.regions.Reason(e); reason != 0 {
			t.Errorf("%v, which never happened, has reason %v", e, reason)
		}
	}
}

// A slow region learns of an expiry several fences later, and after a load too.
func TestExpiredIsToldFromRemoved(t *testing.T) {
	start := func(defs ...trigger.Region) (*earthRig, []zones.Section) {
		r := newEarthRig(t, defs...)
		expiry, err := zones.NewExpiry(r.Index, zones.DefaultLayer, 1)
		r.ok(err)
		return r, []zones.Section{expiry.Section("expiry"), r.regions.Section("regions", nil)}
	}
	r, sections := start(trigger.Region{Shape: geom.Circle(geom.Vec{}, 5), Every: 4, PinPhase: true})
	r.ok(r.Add(1, dot(0, 0)), r.Add(2, dot(0, 0)), r.Add(3, dot(0, 0)))
	r.step("0 1 enter", "0 2 enter", "0 3 enter")
	r.ok(r.Remove(2))
	r.step()
	var save bytes.Buffer
	r.ok(r.Save(&save, sections...))
	r, sections = start()
	tick, err := r.Load(&save, sections...)
	r.tick = tick
	r.ok(err, r.Add(3, dot(0, 0)))
	r.step()
	r.ok(r.Remove(3))
	r.step()
	r.step("0 1 leave: expired", "0 2 leave: removed", "0 3 leave: removed")
}
