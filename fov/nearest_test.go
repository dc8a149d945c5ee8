package fov_test

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	model "github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// nearWatcher is an observer of the nearest, whose predicate passes one entry in so many.
type nearWatcher struct {
	fov.Observer
	oneIn uint64
	last  []zones.Hit
}

func passes(h zones.Hit, oneIn uint64) bool { return (h.ID*0x9e3779b97f4a7c15>>40)%oneIn == 0 }

func (r *rig) oneInRule() *fov.Rule[uint64] {
	rule, err := fov.AddRule(r.Views, "some", fov.Nothing, func(c *fov.Candidate, oneIn uint64) fov.Selection {
		if passes(c.Hit, oneIn) {
			return fov.Bare
		}
		return fov.Nothing
	})
	r.ok(err)
	return rule
}

func (o *nearWatcher) look(world []zones.Entry) {
	shape, eye := o.Shape, *o.Eye
	if o.Follow != nil {
		centre := world[slices.IndexFunc(world, func(e zones.Entry) bool { return e.Hit == *o.Follow })].Box.Center()
		shape, eye = shape.Translate(centre), eye.Add(centre)
	}
	var seen []zones.Neighbor
	for _, e := range world {
		if passes(e.Hit, o.oneIn) && e.Categories&o.Filter.None == 0 && (o.Filter.Layers == 0 || o.Filter.Layers&zones.Only(e.Layer) != 0) &&
			(!o.SkipFollowed || e.Hit != *o.Follow) && (shape.Overlaps(e.Box) || slices.Contains(o.last, e.Hit) && shape.Near(e.Box, o.ExitMargin)) {
			seen = append(seen, zones.Neighbor{Hit: e.Hit, Distance: e.Box.Distance(eye)})
		}
	}
	slices.SortFunc(seen, func(a, b zones.Neighbor) int {
		return cmp.Or(cmp.Compare(a.Distance, b.Distance), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Layer, b.Layer))
	})
	o.last = nil
	for _, n := range seen[:min(len(seen), o.Nearest)] {
		o.last = append(o.last, n.Hit)
	}
	slices.SortFunc(o.last, zones.Hit.Compare)
}

func oneOf[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func newNearWatcher(g model.Gen, world []zones.Entry) *nearWatcher {
	rng, spot := g.Rand, func() geom.Vec {
		if p := oneOf(g.Rand, world...).Box.Min; p.Len() < 1e20 {
			return p
		}
		return geom.Vec{}
	}
	o := &nearWatcher{oneIn: oneOf[uint64](rng, 1, 1, 2, 30, 1000)}
	o.Nearest, o.ExitMargin = oneOf(rng, 1, 2, 8, 40), oneOf(rng, 0, 0, 2, 60.0)
	o.Filter = oneOf(rng, zones.Filter{}, zones.Filter{}, zones.Filter{None: 1}, zones.Filter{Layers: 1})
	p, r, angle := spot(), oneOf(rng, 40, 400, 3000, 1e6), 7*rng.Float64()
	o.Eye = new(oneOf(rng, p, p, spot(), p.Add(geom.Vec{X: -3 * r, Z: 1}), geom.Vec{Y: 1e300}))
	if e := oneOf(rng, world...); rng.IntN(3) == 0 && e.Box.Min.Len() < 1e20 {
		o.Follow, o.SkipFollowed, o.Eye, p = &e.Hit, rng.IntN(2) == 0, new(o.Eye.Sub(p)), geom.Vec{}
	}
	o.Shape = oneOf(rng,
		geom.Circle(p, r), geom.Sphere(p, r), geom.Area(p.X, p.Y, p.X+r, math.Inf(1)), model.Everything().Shape(), geom.Circle(p, r).On(geom.XZ),
		geom.Sector(p, angle, 4, r), geom.Trapezoid(p, angle, 2, r/20, r), geom.Frustum(p, geom.Yaw(angle), 2, r/20, r, 1),
		geom.Polygon([]geom.Vec{p, p.Add(geom.Vec{X: r, Y: -r}), p.Add(geom.Vec{X: r / 2}), p.Add(geom.Vec{X: r, Y: r})}),
	)
	return o
}

// checkNearest runs a tick, and checks what each watcher saw.
func (r *rig) checkNearest(seed uint64, watchers []*nearWatcher, world []zones.Entry) {
	r.Helper()
	r.ok(r.try())
	for id, o := range watchers {
		result, err := r.Result(uint64(id))
		r.ok(err)
		if o.look(world); !slices.EqualFunc(result.Seen, o.last, func(s fov.Seen, h zones.Hit) bool { return s.Hit == h }) {
			r.Fatalf("seed %d, tick %d, observer %d: sees %v, want %v", seed, r.tick, id, result.Seen, o.last)
		}
	}
}

// The shapes hold far more than their observers keep, so these look outward from the eye.
func TestNearestInLargeShapes(t *testing.T) {
	for seed := range 2 * int(model.Terrains) {
		g, r := model.Gen{Terrain: model.Terrain(seed) % model.Terrains, Is3D: seed/int(model.Terrains)%2 == 1}.Seeded(uint64(seed)), newRig(t)
		_, err := r.index.AddLayer(zones.LayerOptions{Name: "versioned", Mode: zones.Versioned})
		r.ok(err)
		rule := r.oneInRule()
		world, watchers := make([]zones.Entry, 900), make([]*nearWatcher, 14)
		for i := range world {
			world[i] = zones.Entry{Hit: zones.Hit{ID: model.ID(i % 700), Layer: zones.LayerID(i / 700)}, Box: g.Box(), Categories: g.Uint64N(2)}
		}
		for id := range watchers {
			if watchers[id] = newNearWatcher(g, world); watchers[id].oneIn > 1 {
				watchers[id].Predicate = rule.With(watchers[id].oneIn)
			}
			r.ok(r.Put(uint64(id), watchers[id].Observer))
		}
		for range 3 {
			for i := range world {
				e := &world[i]
				e.Box = e.Box.Translate(geom.Vec{X: float64(g.IntN(3) - 1), Y: float64(g.IntN(3) - 1)})
				r.ok(r.index.Layers()[e.Layer].Put(e.ID, e.Box, e.Categories))
			}
			r.checkNearest(uint64(seed), watchers, world)
		}
	}
}

// counted is a box as a custom shape, which calls a function for each test.
type counted struct {
	box  geom.Box
	call func()
}

func (c counted) Bounds() geom.Box         { return c.box }
func (c counted) Overlaps(b geom.Box) bool { c.call(); return c.box.Overlaps(b) }

func TestAnObserverOfTheNearestPaysForAboutThatMany(t *testing.T) {
	const side, nearest = 200, 10
	r := newRig(t)
	for id := range uint64(side * side) {
		r.at(id, float64(id%side), float64(id/side))
	}
	var asked, tested atomic.Int64
	even, err := fov.AddRule(r.Views, "even", fov.Nothing, func(c *fov.Candidate, _ int) fov.Selection {
		asked.Add(1)
		return []fov.Selection{fov.Bare, fov.Nothing}[c.ID%2]
	})
	r.ok(err)
	shape := geom.Custom(counted{geom.Rect(20, 20, 1e9, 1e9), func() { tested.Add(1) }})
	for _, outlier := range []float64{0, 1e8} {
		r.at(side*side, outlier, outlier)
		for _, eye := range []geom.Vec{{X: 100, Y: 100}, {X: 17, Y: 100}, {X: 205, Y: 205}} {
			asked.Store(0)
			tested.Store(0)
			r.ok(r.Put(1, fov.Observer{Shape: shape, Eye: &eye, Nearest: nearest, Predicate: even.With(0)}))
			if r.ok(r.try()); r.Stats().Seen != nearest || asked.Load() > 4*nearest || tested.Load() > side*side/20 {
				t.Errorf("from %v, outlier at %v: %d calls of the rule and %d of the shape to see %d", eye, outlier, asked.Load(), tested.Load(), r.Stats().Seen)
			}
		}
	}
}

// All of a pile ties, so the lowest IDs win. A nearer pile lies outside the shape.
func TestAnObserverOfTheNearestReadsLittleOfAPile(t *testing.T) {
	const pile = 20_000
	r := newRig(t)
	for id := range uint64(pile) {
		r.at(pile+id, 50, 50)
		r.at(id, 10, 50)
	}
	odd, err := fov.AddRule(r.Views, "odd", fov.Nothing, func(c *fov.Candidate, _ int) fov.Selection {
		return []fov.Selection{fov.Nothing, fov.Bare}[c.ID%2]
	})
	r.ok(err)
	var tested atomic.Int64
	shape := geom.Custom(counted{geom.Rect(20, 20, 99, 99), func() { tested.Add(1) }})
	for _, eye := range []geom.Vec{{X: 50, Y: 50}, {X: 53, Y: 46}, {X: 10, Y: 50}} {
		r.ok(r.Put(1, fov.Observer{Shape: shape, Eye: &eye, Nearest: 3, Predicate: odd.With(0)}))
		for range 2 {
			tested.Store(0)
			if r.sees(pile+1, pile+3, pile+5); tested.Load() > pile/8 {
				t.Errorf("from %v: %d calls of the shape", eye, tested.Load())
			}
		}
	}
}

func TestNearestAmongPiles(t *testing.T) {
	for seed := range uint64(6) {
		g, r := model.Gen{}.Seeded(seed), newRig(t)
		_, err := r.index.AddLayer(zones.LayerOptions{Name: "versioned", Mode: zones.Versioned})
		r.ok(err)
		rule := r.oneInRule()
		world, watchers := make([]zones.Entry, 1500), make([]*nearWatcher, 14)
		scatter := func(every int) {
			for i := 0; i < len(world); i += every {
				at := geom.Vec{X: oneOf(g.Rand, 0, 41, -41, 99*g.Float64()), Y: 7}
				world[i] = zones.Entry{Hit: zones.Hit{ID: model.ID(i % 900), Layer: zones.LayerID(i / 900)}, Box: geom.Point(at), Categories: g.Uint64N(2)}
				r.ok(r.index.Layers()[world[i].Layer].Put(world[i].ID, world[i].Box, world[i].Categories))
			}
		}
		scatter(1)
		for id := range watchers {
			watchers[id] = newNearWatcher(g, world)
			watchers[id].Predicate = rule.With(watchers[id].oneIn)
			r.ok(r.Put(uint64(id), watchers[id].Observer))
		}
		for range 3 {
			r.checkNearest(seed, watchers, world)
			scatter(3)
		}
	}
}

// A worker searches for the next observer before it has finished the present one.
func TestAFailureIsPutDownToItsOwnObserver(t *testing.T) {
	const observers = 60
	for seed := range uint64(12) {
		r, rng := newRig(t), rand.New(rand.NewPCG(seed, 1))
		fail := oneOf(rng, func() { panic("broken") }, runtime.Goexit)
		rule, err := fov.AddRule(r.Views, "broken", fov.Nothing, func(*fov.Candidate, int) fov.Selection { fail(); return fov.Bare })
		r.ok(err)
		var good, bad []uint64
		for id, place := range rng.Perm(observers) {
			x := float64(10 * place)
			o := fov.Observer{Shape: geom.Area(x, 0, x+1, 1)}
			switch r.at(uint64(id), x, 0); rng.IntN(8) {
			case 0:
				o.Predicate, bad = rule.With(0), append(bad, uint64(id))
			case 1:
				o.Shape, bad = geom.Custom(counted{geom.Rect(x, 0, x+1, 1), fail}), append(bad, uint64(id))
			case 2:
				o.Shape = geom.Custom(counted{geom.Rect(x, 0, x+1, 1), func() {}})
				fallthrough
			default:
				good = append(good, uint64(id))
			}
			r.ok(r.Put(uint64(id), o))
		}
		for range 2 {
			err, name := r.try(), fmt.Sprintf(`"fov observer %d"`, bad[0])
			if _, panicked := errors.AsType[*jobs.PanicError](err); !panicked && !errors.Is(err, jobs.ErrGoexit) || !strings.Contains(err.Error(), name) {
				t.Fatalf("seed %d: got %v, want the failure of %s", seed, err, name)
			}
			var fresh []uint64
			for result := range r.Results() {
				if fresh = append(fresh, result.Observer); len(result.Seen) != 1 || result.Seen[0].ID != result.Observer {
					t.Fatalf("seed %d: observer %d sees %v", seed, result.Observer, result.Seen)
				}
			}
			if !slices.Equal(fresh, good) {
				t.Fatalf("seed %d: results for %v, want %v", seed, fresh, good)
			}
		}
	}
}

// An observer looks first where its nearest were the last time.
func TestNearestWhileTheCrowdChanges(t *testing.T) {
	crowds := []struct {
		n          int
		at, spread float64
		categories uint64
	}{
		{600, 500, 100, 0}, {30, 500, 2000, 0}, {600, 500, 0.01, 0}, {600, 9000, 100, 0}, {600, 500, 0, 0},
		{3, 500, 100, 0}, {600, 500, 100, 0}, {0, 0, 0, 0}, {600, 500, 100, 0}, {600, -9000, 100, 1},
	}
	for seed := range uint64(4) {
		g, r := model.Gen{}.Seeded(seed), newRig(t)
		var world []zones.Entry
		var watchers []*nearWatcher
		for _, shape := range []geom.Shape{model.Everything().Shape(), geom.Circle(geom.Vec{X: 500, Y: 500}, 300)} {
			for _, nearest := range []int{1, 5, 40} {
				for _, filter := range []zones.Filter{{}, {None: 1}} {
					eye := geom.Vec{X: 500 + 20*g.Float64(), Y: 500}
					o := fov.Observer{Shape: shape, Eye: &eye, Nearest: nearest, Filter: filter, ExitMargin: oneOf(g.Rand, 0, 50.0)}
					r.ok(r.Put(uint64(len(watchers)), o))
					watchers = append(watchers, &nearWatcher{Observer: o, oneIn: 1})
				}
			}
		}
		for _, crowd := range crowds {
			for _, e := range world[min(crowd.n, len(world)):] {
				r.ok(r.index.Remove(e.ID))
			}
			world = world[:0]
			for id := range uint64(crowd.n) {
				at := geom.Vec{X: crowd.at + crowd.spread*g.NormFloat64(), Y: crowd.at + crowd.spread*g.NormFloat64()}
				world = append(world, zones.Entry{Hit: zones.Hit{ID: id}, Box: geom.Point(at), Categories: crowd.categories})
				r.ok(r.index.Put(id, geom.Point(at), crowd.categories))
			}
			r.checkNearest(seed, watchers, world)
		}
		g.Shuffle(len(crowds), func(i, j int) { crowds[i], crowds[j] = crowds[j], crowds[i] })
	}
}

func TestNearestOfAGeographicShapeIsInMetres(t *testing.T) {
	for seed, centre := range []geom.Vec{{X: 15, Y: 78}, {X: 179.9, Y: -17}, {X: -60, Y: 89.8}, {X: -180, Y: 60}} {
		rng, r, plane := rand.New(rand.NewPCG(uint64(seed), 7)), newRig(t), geom.XY
		lay := func(p geom.Vec) geom.Vec { return p }
		if seed == 3 {
			plane, lay = geom.XZ, func(p geom.Vec) geom.Vec { return geom.Vec{X: p.X, Y: p.Z, Z: p.Y} }
		}
		anywhere := func() geom.Vec {
			return geom.Vec{X: math.Remainder(centre.X+8*rng.NormFloat64(), 360), Y: centre.Y + 0.2 - rng.Float64(), Z: float64(seed % 2 * rng.IntN(99))}
		}
		observers, places := make([]fov.Observer, 12), make([]geom.Vec, 900)
		for id := range observers {
			shape := geom.GeoCircle(centre.X, centre.Y, oneOf(rng, 2e4, 1e5, 3e7))
			observers[id] = fov.Observer{Shape: shape.On(plane), Eye: new(lay(oneOf(rng, centre, anywhere()))), Nearest: oneOf(rng, 1, 5, 40)}
			r.ok(r.Put(uint64(id), observers[id]))
		}
		for round := range 4 {
			for id := range places {
				if places[id] = anywhere(); round == 3 && id > 2 && id%9 != 0 { // two piles
					places[id] = []geom.Vec{centre, places[0]}[id%2]
				}
				r.ok(r.index.Put(uint64(id), geom.Point(lay(places[id]))))
			}
			r.ok(r.try())
			for id, o := range observers {
				var want []uint64
				metres := make([]float64, len(places))
				for i, p := range places {
					if o.Shape.Overlaps(geom.Point(lay(p))) {
						want, metres[i] = append(want, uint64(i)), geom.GeoDistance(lay(*o.Eye), p)
					}
				}
				slices.SortStableFunc(want, func(a, b uint64) int { return cmp.Compare(metres[a], metres[b]) })
				want = want[:min(len(want), o.Nearest)]
				slices.Sort(want)
				result, err := r.Result(uint64(id))
				if r.ok(err); !slices.EqualFunc(result.Seen, want, func(s fov.Seen, id uint64) bool { return s.ID == id }) {
					t.Fatalf("around %v, tick %d, observer %d: sees %v, want %v", centre, r.tick, id, result.Seen, want)
				}
			}
		}
	}
}
