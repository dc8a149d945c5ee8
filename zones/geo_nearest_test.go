package zones_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/quadtree"
	"github.com/vicinity/vicinity/zones"
)

func TestGeoNearestIsInMetres(t *testing.T) {
	r := newRig(t)
	for id, p := range []geom.Vec{{X: 15, Y: 78.5}, {X: 16, Y: 78}, {X: 178, Y: -17}, {X: -179.9, Y: -17}} {
		r.ok(r.Add(uint64(id), geom.Point(p)))
	}
	r.step()
	snap := r.Snapshot()
	defer snap.Release()
	for p, want := range map[geom.Vec]string{{X: 15, Y: 78}: "1 at 23118", {X: 179.9, Y: -17}: "3 at 21267", {X: -180.1, Y: -17}: "3 at 21267"} {
		found := sure(snap.GeoNearest(nil, p, 2, 25_000, zones.Filter{}))
		if len(found) != 1 || fmt.Sprint(found[0].ID, " at ", int(found[0].Distance)) != want {
			t.Errorf("from %v: %v, want %s", p, found, want)
		}
	}
	if _, err := snap.GeoNearest(nil, geom.Vec{X: 37, Y: -122}, 1, 1, zones.Filter{}); !strings.Contains(fmt.Sprint(err), "swapped") {
		t.Errorf("latitude -122 gave %v", err)
	}
	dst := make([]zones.Neighbor, 0, 4)
	if n := testing.AllocsPerRun(5, func() { sure(snap.GeoNearest(dst, geom.Vec{}, 4, math.Inf(1), zones.Filter{})) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestGeoNearestAgreesWithAScan(t *testing.T) {
	for seed := range uint64(6) {
		rng, r := rand.New(rand.NewPCG(seed, 2)), newRig(t)
		live, tree := r.layer("live", zones.Versioned), new(quadtree.Tree)
		place := func() geom.Vec {
			spread := []float64{0, 1e-6, 0.01, 5, 200}[rng.IntN(5)]
			p := []geom.Vec{{X: 180, Y: -17}, {Y: 90}, {X: 10, Y: -89.9}, {X: -74, Y: 40.7}}[rng.IntN(4)]
			return geom.Vec{X: math.Remainder(p.X+spread*rng.NormFloat64(), 360), Y: min(max(p.Y+spread*rng.NormFloat64()/4, -90), 90)}
		}
		for id := range uint64(3000) {
			b, categories := geom.Point(place()), rng.Uint64N(4)
			if seed%2 == 1 && id%50 == 0 { // boxes, some partly or far off the map
				b.Max = b.Max.Add(geom.Vec{X: 30 * rng.Float64(), Y: 10 * rng.Float64(), Z: 5})
				b = b.Translate(geom.Vec{X: []float64{0, 0, 1e300}[rng.IntN(3)], Y: []float64{0, 0, -1e9}[rng.IntN(3)]})
			}
			if id%10 == 0 {
				r.ok(live.Add(id/10, b, categories))
			} else {
				succeed(t, r.Add(id, b, categories), tree.Add(id, b, categories))
			}
		}
		r.step()
		snap, world := r.Snapshot(), worldIn(t, r.Index)
		for range 25 {
			p, k, limit, f := place(), 1+rng.IntN(40), []float64{math.Inf(1), 0, 700, 2e6}[rng.IntN(4)], zones.Filter{Any: rng.Uint64N(3), Layers: zones.LayerSet(rng.IntN(2))}
			var want []zones.Neighbor
			for h, e := range world {
				if d := e.Box.GeoDistance(p); d <= limit && d < 1e9 && (f.Any == 0 || f.Any&e.Categories != 0) && (f.Layers == 0 || h.Layer == 0) {
					want = append(want, zones.Neighbor{Hit: h, Distance: d})
				}
			}
			slices.SortFunc(want, func(a, b zones.Neighbor) int {
				return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID), a.Compare(b.Hit))
			})
			want = want[:min(k, len(want))]
			if got := sure(snap.GeoNearest(nil, p, k, limit, f)); !slices.Equal(got, want) {
				t.Fatalf("seed %d: within %v of %v:\n%v, want\n%v", seed, limit, p, got, want)
			}
			alone := sure(tree.GeoNearest(nil, p, k, limit, quadtree.Filter{Any: f.Any}))
			if f.Layers != 0 && !slices.EqualFunc(alone, want, func(a quadtree.Neighbor, b zones.Neighbor) bool { return a.ID == b.ID && a.Distance == b.Distance }) {
				t.Fatalf("seed %d: a tree alone gives %v, want %v", seed, alone, want)
			}
		}
		snap.Release()
	}
}
