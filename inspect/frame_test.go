package inspect

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const everything = "&show=entries,nodes,regions,pairs,views,oriented"

func TestFrameShowsEachPart(t *testing.T) {
	r := newRig(t)
	r.Populate()
	r.OK(r.Index.Disable(1))
	r.OK(r.Index.Remove(math.MaxUint64))
	r.Tick()
	f := r.frame(view + everything)
	want(t, "in view", f.InView, 4)
	want(t, "an empty region", f.Regions.Boxes, []int{0, 960, 640, 1600, 0})
	want(t, "seen", f.Views.Outlines[0].Count, 1)
	states := func(f frame) (all []string) {
		for _, g := range f.Entries {
			all = append(all, fmt.Sprint(g.Layer, g.State, len(g.Boxes)/4, len(g.Rings)))
		}
		slices.Sort(all)
		return all
	}
	want(t, "oriented", states(f), "[0disabled1 0 0plain1 0 1paired0 2]")
	want(t, "detection boxes", states(r.frame(view+"&show=entries&hide=1")), "[1plain2 0]")
	want(t, "every layer hidden", states(r.frame(view+everything+"&hide=18446744073709551615")), "[]")
	ids := map[string]int{}
	for _, g := range f.Entries {
		for _, id := range slices.Concat(g.BoxIDs, g.RingIDs) {
			ids[id] = int(g.Layer)
		}
	}
	want(t, "IDs", ids, "map[1:0 3:0 8:1 9:1]")
	if len(f.Nodes) == 0 {
		t.Error("no tree nodes")
	}
	want(t, "snapshots held", r.world().Stats().Index.Snapshots, 0)
}

func TestEntriesInViewMatchBruteForce(t *testing.T) {
	r, rng := newRig(t), rand.New(rand.NewPCG(1, 1))
	versioned := sure(r.Index.AddLayer(zones.LayerOptions{Name: "versioned", Mode: zones.Versioned}))
	var boxes []geom.Box
	for id := range uint64(3000) {
		at := geom.Vec{X: float64(rng.IntN(1000)), Y: float64(rng.IntN(1000)), Z: float64(rng.IntN(1000))}
		boxes = append(boxes, geom.Point(at).Grow(float64(rng.IntN(8))))
		r.OK([]*zones.Layer{r.Index.Layer("default"), versioned}[id%10/9].Put(id, boxes[id]))
	}
	r.Tick()
	rapid.Check(t, func(rt *rapid.T) {
		plane := rapid.SampledFrom([]geom.Plane{geom.XY, geom.XZ}).Draw(rt, "plane")
		u, v := float64(rapid.IntRange(-100, 1100).Draw(rt, "u")), float64(rapid.IntRange(-100, 1100).Draw(rt, "v"))
		scale := math.Ldexp(1, rapid.IntRange(-3, 4).Draw(rt, "zoom"))
		area, n := geom.Area(u-64*scale, v-32*scale, u+64*scale, v+32*scale).On(plane), 0
		for _, b := range boxes {
			if area.Overlaps(b) {
				n++
			}
		}
		f, drawn := r.frame(fmt.Sprintf("show=entries&w=128&h=64&plane=%v&u=%v&v=%v&scale=%v", plane, u, v, scale)), 0
		for _, g := range f.Entries {
			drawn += len(g.Boxes) / 4
		}
		if drawn != n || f.InView != n || f.Estimated {
			rt.Fatalf("drew %d and counted %d of %d", drawn, f.InView, n)
		}
	})
}

// crowd puts n points on the square from 0 to 100, a quarter of them in its right half.
func (r *rig) crowd(n int) {
	rng, batch := rand.New(rand.NewPCG(2, 2)), r.Index.Batch()
	for id := range uint64(n) {
		r.OK(batch.Add(id, geom.Point(geom.Vec{X: 50 * (rng.Float64() + float64(id%4/3)), Y: 100 * rng.Float64()})))
	}
	r.OK(batch.Commit())
	r.Tick()
}

func TestCrowdBecomesDensity(t *testing.T) {
	n := 1_000_000
	if testing.Short() {
		n = 300_000
	}
	r := newRig(t)
	r.OK(r.Volumes[0].Put(trigger.Volume{ID: 1}))
	r.crowd(n)

	w := r.get("map.json?u=50&v=50&scale=0.1&w=1000&h=1000" + everything)
	if w.Body.Len() > 300<<10 {
		t.Errorf("a frame took %d bytes", w.Body.Len())
	}
	f := decode[frame](t, w)
	if !f.Estimated || f.Density == nil || len(f.Entries) != 1 || len(f.Nodes) == 0 || len(f.Nodes) > 5*maxNodes {
		t.Fatalf("estimated %v, %d groups, %d nodes", f.Estimated, len(f.Entries), len(f.Nodes)/5)
	}
	var halves [2]float64
	for i, shade := range f.Density.Shades {
		halves[i%f.Density.Cols*2/f.Density.Cols] += f.Density.Peak * math.Pow(float64(shade)/255, 2)
	}
	near := func(got, wanted, share float64) bool { return math.Abs(got-wanted) <= share*wanted }
	if !near(halves[0], 0.75*float64(n), 0.2) || !near(halves[1], 0.25*float64(n), 0.2) {
		t.Errorf("the halves show %.0f of %d entries", halves, n)
	}

	// Smaller budgets stand for larger worlds.
	snap, walks := r.Index.Snapshot(), new(walker)
	defer snap.Release()
	cam := &camera{u: 50, v: 50, scale: 0.11, w: 1000, h: 1000}
	for _, budget := range []int{maxSteps, maxSteps / 8, maxSteps / 64} {
		s := sure(walks.run(snap, 0, cam, budget, maxEntries))
		t.Logf("budget %d: grain %d, %d steps, %.0f entries", budget, s.grain, s.steps, s.heat.total)
		if s.steps > budget || !near(s.heat.total, float64(n), 0.35) {
			t.Errorf("with a budget of %d: %d steps, and %.0f of %d entries", budget, s.steps, s.heat.total, n)
		}
	}

	f = r.frame("u=20&v=20&scale=0.02&w=200&h=200" + everything)
	if count := sure(snap.Count(geom.Area(18, 18, 22, 22), zones.Filter{})); f.Density != nil || len(f.Entries[0].Boxes) != 4*count {
		t.Errorf("zoomed in, %d of %d entries are drawn", len(f.Entries[0].Boxes)/4, count)
	}
}

func TestFitLeavesOutAFarOutlier(t *testing.T) {
	r := newRig(t)
	r.OK(r.Index.Put(1<<40, geom.Point(geom.Vec{X: 1e23})))
	r.crowd(1000)
	if e := r.frame(view + "&fit").Extent; e[0] > 0 || e[1] > 0 || e[2] < 100 || e[2] > 200 || e[3] < 100 {
		t.Errorf("the extent is %v", e)
	}
}

func TestManyRegionsAreShownAroundTheCentre(t *testing.T) {
	r := newRig(t)
	for i := range 150 * 150 {
		x, y := float64(i%150), float64(i/150)
		sure(r.Regions.Create(trigger.Region{Shape: geom.Area(x+0.25, y+0.25, x+0.75, y+0.75)}))
	}
	r.Tick()
	if s := r.frame("u=75&v=75&scale=1&w=200&h=200&show=regions").Regions; !s.Partial || len(s.Boxes) == 0 || len(s.Boxes) > 5*2*maxLocated {
		t.Errorf("zoomed out: %d regions, partial %v", len(s.Boxes)/5, s.Partial)
	}
	s := r.frame("u=145&v=145&scale=0.1&w=100&h=100&show=regions").Regions
	want(t, "zoomed in on the last ones made", []any{len(s.Boxes) / 5, s.Partial}, "[100 false]")
}

func TestEndsOfTheRange(t *testing.T) {
	r, inf, top := newRig(t), math.Inf(1), math.MaxFloat64
	r.OK(r.Index.Put(1, geom.Rect(-top, -top, top, top)))
	r.OK(r.Index.Put(2, geom.Point(geom.Vec{X: top, Z: -top})))
	items := []string{"entry:0:1", "entry:0:2"}
	for _, s := range []geom.Shape{geom.Area(-inf, 0, inf, inf), geom.Circle(geom.Vec{}, 1e300), geom.Sector(geom.Vec{}, 1, 2, 1e-300)} {
		items = append(items, regionItem(sure(r.Regions.Create(trigger.Region{Shape: s}))))
	}
	items = append(items, regionItem(sure(r.Regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{}, 1), Follow: &zones.Hit{ID: 99}}))))
	r.Tick()
	for _, query := range []string{view, "u=1e150&v=-1e150&scale=1e150&w=8192&h=1", "u=0&v=0&scale=1e-150&w=1&h=1&plane=XZ"} {
		decode[[]picked](t, r.get("pick.json?"+query+everything))
		for _, it := range items {
			if f := r.frame(query + everything + "&fit&select=" + it); f.InView == 0 || f.Selected.Gone {
				t.Errorf("%s of %s: %d in view, gone %v", query, it, f.InView, f.Selected.Gone)
			}
		}
	}
}

func TestOutlinesAreClippedAndBounded(t *testing.T) {
	r := newRig(t)
	sure(r.Regions.Create(trigger.Region{Shape: geom.Polygon([]geom.Vec{{X: -1e6, Y: -1e6}, {X: 1e6, Y: 1e6}, {X: 1e6, Y: -1e6}})}))
	ring := r.frame(view + everything).Regions.Outlines[0].Rings[0]
	for i := 0; i < len(ring); i += 2 {
		if x, y := ring[i], ring[i+1]; x+y != 200*subpixels && (x != y || x != (200+bleed)*subpixels) {
			t.Errorf("the diagonal has moved: %v", ring)
		}
	}
	for range 5000 {
		sure(r.Regions.Create(trigger.Region{Shape: geom.Circle(geom.Vec{X: 50, Y: 50}, 40)}))
	}
	s, corners := r.frame(view+everything).Regions, 0
	for _, o := range s.Outlines {
		corners += len(o.Rings[0]) / 2
	}
	if corners > maxCorners || len(s.Outlines)+len(s.Boxes)/5 != 5001 {
		t.Errorf("%d corners in %d outlines, and %d boxes", corners, len(s.Outlines), len(s.Boxes)/5)
	}
}

func TestPickAndDescribe(t *testing.T) {
	r := newRig(t)
	h := r.Populate()
	for at, rows := range map[string][][2]string{
		"u=21&v=21": {{"Entry 18446744073709551615", "[Categories 0x5]"}, {"Region 7", "[Occupants 2]"}},
		"u=81&v=21": {{"Entry 3", "[X 80 to 82]"}, {"View 4", "[Sees 1]"}},
		"u=45&v=65": {{"Entry 8", "[Oriented 20, 4, 0]"}},
		"u=5&v=95":  {},
	} {
		all := decode[[]picked](t, r.get("pick.json?scale=0.5&w=4&h=4&"+at+everything))
		if len(all) != len(rows) {
			t.Fatalf("%s: picked %v", at, all)
		}
		for i, p := range all {
			d := r.frame(view + "&select=" + p.Item).Selected
			if p.Label != rows[i][0] || !slices.ContainsFunc(d.Rows, func(row [2]string) bool { return fmt.Sprint(row) == rows[i][1] }) {
				t.Errorf("%s: %s has %v, want %v", at, p.Label, d.Rows, rows[i])
			}
		}
	}
	selected := view + "&select=" + regionItem(h)
	want(t, "fields", r.frame(selected).Selected.Fields, "[{Min [0 0 -Inf]} {Max [40 40 +Inf]}]")
	r.handler = Handler(r.world(), Options{})
	want(t, "fields without Edit", r.frame(selected).Selected.Fields, "[]")
	r.OK(r.Regions.Destroy(h))
	want(t, "gone", r.frame(selected).Selected.Gone, true)
}

func BenchmarkFrame(b *testing.B) {
	r := newRig(b)
	r.crowd(1_000_000)
	for _, scale := range []string{"0.1", "0.03", "0.008"} {
		b.Run("scale="+scale, func(b *testing.B) {
			var size int
			for b.Loop() {
				size = r.get("map.json?u=25&v=50&w=1400&h=1000&show=entries&scale=" + scale).Body.Len()
			}
			b.ReportMetric(float64(size), "bytes/frame")
		})
	}
}
