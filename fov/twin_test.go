package fov_test

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// sight is a fov.Seen with its components, as plain values.
type sight struct {
	zones.Hit
	Box        geom.Box
	Categories uint64
	Change     fov.Change
	Level      int    // 0 if left out
	Name       string // likewise
}

// watcher is the twin's observer.
type watcher struct {
	fov.Observer
	strength int // 0 without a predicate
	last     []sight
	overdue  bool
}

// twin is the same world by brute force, and the subject that must agree with it.
type twin struct {
	t       *rapid.T
	sched   *jobs.Scheduler
	entries map[zones.Hit]zones.Entry
	levels  map[zones.Hit]int
	watch   map[uint64]*watcher
	tick    uint64
	begun   bool
	loaded  bool     // since the last evaluation
	failed  sync.Map // of their IDs
	fail    func()   // if not nil, the rule calls it for every third observer

	index *zones.Index
	views *fov.Views
	level *fov.Component[int]
	name  *fov.Component[string]
	radar *fov.Rule[int]
}

func nameOf(h zones.Hit) (string, bool) { return string(rune('a' + h.ID%26)), h.ID%4 != 0 }

func (w *twin) ok(err error) {
	if err != nil {
		w.t.Helper()
		w.t.Fatal(err)
	}
}

// open replaces the subject with an empty one.
func (w *twin) open() {
	var err error
	w.index = zones.New(w.sched)
	_, err = w.index.AddLayer(zones.LayerOptions{Name: "static", Static: true})
	w.ok(err)
	_, err = w.index.AddLayer(zones.LayerOptions{Name: "versioned", Mode: zones.Versioned})
	w.ok(err)
	w.views = fov.New(w.index)
	w.level, err = fov.AddComponent(w.views, fov.Accessor[int]{Name: "level", Get: func(h zones.Hit) (int, bool) {
		return w.levels[h], w.levels[h] != 0
	}})
	w.ok(err)
	w.name, err = fov.AddComponent(w.views, fov.Accessor[string]{Name: "name", Get: nameOf})
	w.ok(err)
	w.radar, err = fov.AddRule(w.views, "radar", w.level.Select(), func(c *fov.Candidate, strength int) fov.Selection {
		if w.fail != nil && c.Observer%3 == 0 {
			w.failed.Store(c.Observer, true)
			w.fail()
		}
		level, _ := w.level.Get(c.Hit)
		if _, jammed := c.Get(zones.Hit{ID: 1}); jammed {
			level++
		}
		return []fov.Selection{fov.Nothing, fov.Bare, w.name.Select(), fov.Everything}[min(max(strength-level+1, 0), 3)]
	})
	w.ok(err)
}

func (w *twin) present(h zones.Hit) bool {
	e, ok := w.entries[h]
	return ok && !e.Disabled
}

func (w *twin) sees(o *watcher) (list []sight) {
	shape, eye := o.Shape, geom.Vec{}
	if o.Eye != nil {
		eye = *o.Eye
	}
	if o.Follow != nil {
		if !w.present(*o.Follow) {
			return nil
		}
		centre := w.entries[*o.Follow].Box.Center()
		shape, eye = shape.Translate(centre), eye.Add(centre)
	}
	for h, e := range w.entries {
		was := slices.IndexFunc(o.last, func(s sight) bool { return s.Hit == h })
		f := o.Filter
		switch {
		case e.Disabled, o.SkipFollowed && o.Follow != nil && *o.Follow == h,
			f.Any != 0 && e.Categories&f.Any == 0, e.Categories&f.None != 0, f.Layers != 0 && f.Layers&zones.Only(h.Layer) == 0,
			!shape.Overlaps(e.Box) && (was < 0 || !shape.Near(e.Box, o.ExitMargin)):
			continue
		}
		s := sight{Hit: h, Box: e.Box, Categories: e.Categories, Level: w.levels[h]}
		if name, ok := nameOf(h); ok {
			s.Name = name
		}
		if spare := o.strength - s.Level; o.strength > 0 {
			if w.present(zones.Hit{ID: 1}) {
				spare--
			}
			if s.Level == 0 || spare < 0 {
				continue
			}
			if spare < 2 {
				s.Level = 0
			}
			if spare < 1 {
				s.Name = ""
			}
		}
		if was < 0 {
			s.Change = fov.Appeared
		} else if o.last[was].Box != e.Box {
			s.Change = fov.Moved
		}
		list = append(list, s)
	}
	if o.Nearest > 0 {
		slices.SortFunc(list, func(a, b sight) int {
			return cmp.Or(cmp.Compare(a.Box.Distance(eye), b.Box.Distance(eye)), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Layer, b.Layer))
		})
		list = list[:min(len(list), o.Nearest)]
	}
	slices.SortFunc(list, func(a, b sight) int { return a.Compare(b.Hit) })
	return list
}

func (w *twin) sights(seen []fov.Seen) (list []sight) {
	for _, s := range seen {
		level, _ := w.level.Of(s)
		name, _ := w.name.Of(s)
		list = append(list, sight{s.Hit, s.Box, s.Categories, s.Change, level, name})
	}
	return list
}

func (w *twin) step(t *rapid.T) {
	from, tick := w.tick+1, w.tick+rapid.SampledFrom([]uint64{1, 1, 1, 1, 0, 2, 5}).Draw(t, "advance")
	if !w.begun || tick == w.tick {
		from = tick
	}
	w.tick, w.begun, w.loaded = tick, true, false
	w.fail = rapid.SampledFrom([]func(){nil, nil, nil, func() { panic("broken") }, runtime.Goexit}).Draw(t, "fail")
	w.failed.Clear()
	failure, failures := w.views.Evaluate(tick, w.index.Fence(tick)).Wait(), 0
	var fresh, yielded []uint64
	for _, id := range slices.Sorted(maps.Keys(w.watch)) {
		o, due := w.watch[id], false
		for at, n := from, uint64(o.Frequency.Ticks()); at <= tick; at++ {
			due = due || n > 0 && at >= o.Start && (at-o.Start)%n == 0
		}
		due = due || o.overdue && o.Frequency.Ticks() > 0 && tick >= o.Start
		if _, failed := w.failed.Load(id); due {
			if o.overdue, due = failed, !failed; failed {
				failures++
			}
		}
		var want []sight
		var gone []zones.Hit
		if due {
			want = w.sees(o)
			for _, s := range o.last {
				if !slices.ContainsFunc(want, func(n sight) bool { return n.Hit == s.Hit }) {
					gone = append(gone, s.Hit)
				}
			}
			o.last, fresh = want, append(fresh, id)
		}
		r, err := w.views.Result(id)
		w.ok(err)
		if got := w.sights(r.Seen); r.Fresh != due || due && r.Tick != tick || !slices.Equal(got, want) || !slices.Equal(r.Disappeared, gone) {
			t.Fatalf("observer %d: fresh %v, sees %v, lost %v; want %v, %v, %v", id, r.Fresh, got, r.Disappeared, due, want, gone)
		}
		only := func(c fov.Change) []sight {
			return slices.DeleteFunc(slices.Clone(want), func(s sight) bool { return s.Change != c })
		}
		if c := r.Changes(); !slices.Equal(w.sights(c.Appeared), only(fov.Appeared)) || !slices.Equal(w.sights(c.Moved), only(fov.Moved)) || !slices.Equal(c.Disappeared, gone) {
			t.Fatalf("observer %d: changes %+v for %v", id, c, want)
		}
	}
	if (failure != nil) != (failures > 0) {
		t.Fatalf("%d observers failed, and the job gave %v", failures, failure)
	}
	for r := range w.views.Results() {
		yielded = append(yielded, r.Observer)
	}
	if s := w.views.Stats(); !slices.Equal(yielded, fresh) || s.Refreshed != len(fresh) || s.Observers != len(w.watch) {
		t.Fatalf("results for %v, want %v; %+v", yielded, fresh, s)
	}
}

// refuse has an evaluation skipped, or refused for its tick.
func (w *twin) refuse(t *rapid.T) {
	if !w.begun {
		t.Skip()
	}
	tick, after, want := w.tick+1, failedJob(), jobs.ErrSkipped
	if !w.loaded && w.tick > 0 && rapid.Bool().Draw(t, "back") {
		tick, after, want = w.tick-1, jobs.Handle{}, zones.ErrTick
	}
	err := w.views.Evaluate(tick, after).Wait()
	if fresh := slices.Collect(w.views.Results()); !errors.Is(err, want) || fresh != nil {
		t.Fatalf("%v with %d fresh results, want %v", err, len(fresh), want)
	}
}

func drawHit(t *rapid.T) zones.Hit {
	id := rapid.SampledFrom([]uint64{0, 1, 2, 3, 4, 5, 6, 7, 1 << 43, 1<<64 - 1}).Draw(t, "id")
	return zones.Hit{ID: id, Layer: zones.LayerID(rapid.IntRange(0, 2).Draw(t, "layer"))}
}

// Whole coordinates make ties and touching common.
func drawVec(t *rapid.T) geom.Vec {
	return geom.Vec{X: float64(rapid.IntRange(-6, 6).Draw(t, "x")), Y: float64(rapid.IntRange(-6, 6).Draw(t, "y"))}
}

func (w *twin) write(t *rapid.T) {
	h, p := drawHit(t), drawVec(t)
	layer, e := w.index.Layers()[h.Layer], w.entries[h]
	switch _, there := w.entries[h]; {
	case there && rapid.IntRange(0, 4).Draw(t, "remove") == 0:
		delete(w.entries, h)
		w.ok(layer.Remove(h.ID))
		return
	case there && rapid.IntRange(0, 4).Draw(t, "toggle") == 0:
		w.ok(map[bool]func(uint64) error{true: layer.Enable, false: layer.Disable}[e.Disabled](h.ID))
		e.Disabled = !e.Disabled
	default:
		size := rapid.SampledFrom([]geom.Vec{{}, {X: 1, Y: 1}, {X: 2, Y: 1, Z: 3}}).Draw(t, "size")
		e.Box, e.Categories = geom.Box{Min: p, Max: p.Add(size)}, rapid.Uint64Range(0, 3).Draw(t, "categories")
		w.ok(layer.Put(h.ID, e.Box, e.Categories))
	}
	w.entries[h], w.levels[h] = e, rapid.IntRange(0, 4).Draw(t, "level")
}

func (w *twin) put(t *rapid.T) {
	id, p, angle := rapid.Uint64Range(0, 11).Draw(t, "observer"), drawVec(t), rapid.Float64Range(0, 6).Draw(t, "angle")
	shapes := []geom.Shape{
		geom.Circle(p, 5), geom.Area(p.X-4, p.Y-4, p.X+4, p.Y+4), geom.Area(-1e300, -1e300, 1e300, 1e300),
		geom.Sector(p, angle, 4, 7), geom.Trapezoid(p, angle, 1.5, 1, 9), geom.RotatedRect(p, angle, 4, 12),
		geom.Polygon([]geom.Vec{p, {X: 9, Y: 9}, {X: -9, Y: 8}}), geom.Sphere(p, 5),
		geom.Cuboid(p, geom.Yaw(angle), geom.Vec{X: 9, Y: 5, Z: 2}), geom.Frustum(p, geom.Yaw(angle), 1.5, 0, 9, 1),
	}
	pick := func(name string, from ...int) int { return rapid.SampledFrom(from).Draw(t, name) }
	o := &watcher{strength: pick("strength", 0, 0, 2, 4), Observer: fov.Observer{
		Shape:     shapes[rapid.IntRange(0, len(shapes)-1).Draw(t, "shape")],
		Filter:    zones.Filter{Any: uint64(pick("any", 0, 0, 0, 1)), None: uint64(pick("none", 0, 0, 0, 2)), Layers: zones.LayerSet(pick("layers", 0, 0, 0, 5))},
		Frequency: fov.Every(pick("every", 1, 1, 1, 0, 2, 3)), Start: uint64(pick("start", 0, 0, 1, 7)),
		ExitMargin: float64(pick("margin", 0, 3)), Nearest: pick("nearest", 0, 0, 1, 3), SkipFollowed: pick("skip", 0, 1) == 1,
	}}
	if pick("follow", 0, 0, 1) == 1 {
		o.Follow = new(drawHit(t))
	}
	if o.Follow == nil || pick("eye", 0, 1) == 1 {
		o.Eye = &p
	}
	if o.strength > 0 {
		o.Predicate = w.radar.With(o.strength)
	}
	if old := w.watch[id]; old != nil {
		o.last, o.overdue = old.last, old.overdue
	}
	w.watch[id] = o
	w.ok(w.views.Put(id, o.Observer))
}

func (w *twin) remove(t *rapid.T) {
	id := rapid.Uint64Range(0, 11).Draw(t, "observer")
	if err := w.views.Remove(id); (err == nil) != (w.watch[id] != nil) {
		t.Fatalf("Remove(%d): %v", id, err)
	}
	delete(w.watch, id)
}

// reload saves with whatever edits are pending, and goes on from the save.
func (w *twin) reload(t *rapid.T) {
	var save bytes.Buffer
	w.ok(w.index.Fence(w.tick).Wait())
	w.ok(w.index.Save(&save, w.views.Section("views", nil)))
	if rapid.Bool().Draw(t, "elsewhere") {
		w.open()
	}
	w.ok(w.views.Put(99, fov.Observer{Shape: geom.Circle(geom.Vec{}, 1)})) // for the load to drop
	_, err := w.index.Load(&save, w.views.Section("views", nil))
	w.ok(err)
	w.loaded = true
	for id, info := range w.views.All() {
		want := w.watch[id].Observer
		if !info.Shape.Equal(want.Shape) || info.Seen != len(w.watch[id].last) {
			t.Fatalf("observer %d is loaded as %+v", id, info)
		}
		if info.Shape = want.Shape; !reflect.DeepEqual(info.Observer, want) {
			t.Fatalf("observer %d is loaded as %+v, want %+v", id, info.Observer, want)
		}
	}
}

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.nofailfile", "true"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestAgainstBruteForce(t *testing.T) {
	for _, workers := range []int{1, 64} {
		sched := jobs.New(jobs.WithWorkers(workers))
		defer sched.Close()
		rapid.Check(t, func(t *rapid.T) {
			w := &twin{t: t, sched: sched, entries: map[zones.Hit]zones.Entry{}, levels: map[zones.Hit]int{}, watch: map[uint64]*watcher{}}
			w.open()
			for range 16 {
				w.write(t)
				w.put(t)
			}
			tick := func(t *rapid.T) {
				for range rapid.IntRange(0, 8).Draw(t, "writes") {
					w.write(t)
				}
				w.step(t)
			}
			t.Repeat(map[string]func(*rapid.T){"tick": tick, "tock": tick, "put": w.put, "remove": w.remove, "reload": w.reload, "refuse": w.refuse})
		})
	}
}
